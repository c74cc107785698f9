//! What stays of a plugin after it is unmounted or swapped out, and is in force again if it comes back.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use insula_core::{Error, MountSpec, PERSONA, Result, ToolPolicy, Write};
use insula_sandbox::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::files::{self, explain};

/// Where the chat Worlds keep whom the operator let in on their page.
const ROSTER: &str = "roster";
/// Beside a mount's state are the copies that upgrades make of it.
const STATE_COPIES: [&str; 4] = ["", "/previous", "/attempt", "/trial"];

#[derive(Default, Deserialize)]
struct Roster {
    added: Vec<LetIn>,
}

/// A person or a chat that a chat World listens to, although its settings do not list it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct LetIn {
    id: String,
    /// Empty if unknown.
    #[serde(default)]
    name: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    /// How many entries its key-value state has.
    state_entries: usize,
    let_in: Vec<LetIn>,
    /// Whether its private folder, or its programs' home, has files.
    private_files: bool,
    /// The operator's versions of its prompts, by key.
    prompts: BTreeMap<String, String>,
    /// The names of its secrets that have a value.
    secrets: Vec<String>,
    /// The settings of a Persona that was swapped out.
    #[schema(value_type = Object, additional_properties)]
    config: Map<String, Value>,
    /// The policies of such a Persona.
    tools: BTreeMap<String, ToolPolicy>,
    /// The grants that were taken from such a Persona.
    revoked: Vec<String>,
}

/// Both become parts of paths.
fn check_ids(id: &str, plugin: &str) -> Result<()> {
    MountSpec::check_id(plugin).and_then(|()| if id == PERSONA { Ok(()) } else { MountSpec::check_id(id) })
}

impl Bot {
    /// Its own, and the home of its programs.
    fn private_folders(&self, id: &str, plugin: &str) -> [PathBuf; 2] {
        let own = self.shared.private_folder(&self.name, id, plugin);
        [own.with_extension("programs"), own]
    }

    /// Until something has run under an id, the secrets and prompts there are meant for the plugin that its table names.
    fn is_reserved_for_another(&self, id: &str, plugin: &str) -> bool {
        self.belongings.last_under(id).is_none() && self.wanted(id).is_some_and(|mount| mount.plugin_of(id) != plugin)
    }

    /// The folder in `prompts` that is the plugin's own.
    fn own_prompts(&self, id: &str, plugin: &str) -> Option<String> {
        (!self.is_reserved_for_another(id, plugin)).then(|| self.belongings.prompts_of(id, plugin))
    }

    /// The names of the plugin's secrets that have a value.
    fn own_secrets(&self, id: &str, plugin: &str) -> Vec<String> {
        let manifest = self.shared.library.find(plugin, None).and_then(|file| file.manifest.clone());
        let manifest = manifest.ok().filter(|_| !self.is_reserved_for_another(id, plugin));
        let secrets = self.belongings.secrets_of(id, plugin);
        let declared = manifest.iter().flat_map(|manifest| manifest.secrets.keys());
        declared.filter(|name| secrets.get(name).is_some()).cloned().collect()
    }

    /// What a plugin would find if it were mounted under this id.
    pub async fn kept(&self, id: &str, plugin: &str) -> Result<Kept> {
        check_ids(id, plugin)?;
        let (store, owner) = (self.core.store(), format!("{id}/{plugin}"));
        let state_entries = store.keys(owner.clone(), String::new()).await?.len();
        let roster = store.get(owner, ROSTER.into()).await?;
        let roster: Roster = roster.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        let has_files = |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some());
        let settings = self.settings().personas.remove(plugin).filter(|_| id == PERSONA).unwrap_or_default();
        Ok(Kept {
            state_entries,
            let_in: roster.added,
            private_files: self.private_folders(id, plugin).iter().any(has_files),
            prompts: self
                .own_prompts(id, plugin)
                .map(|folder| self.prompt_files.in_folder(&folder))
                .unwrap_or_default(),
            secrets: self.own_secrets(id, plugin),
            config: settings.config,
            tools: settings.tools,
            revoked: settings.revoked,
        })
    }

    /// Deletes all that, so that the plugin starts afresh.
    pub async fn forget(&self, id: &str, plugin: &str) -> Result<()> {
        check_ids(id, plugin)?;
        let (_changing, saved) = self.begin_change().await?;
        let mounts = Vec::from_iter(saved.mount(id).into_iter().chain(self.slot(id).ok().map(|slot| slot.settings)));
        if mounts.iter().any(|mount| mount.plugin_of(id) == plugin) {
            return Err(Error::conflict(format!("`{plugin}` is mounted as {id:?}; unmount it first")));
        }
        let emptied =
            STATE_COPIES.map(|copy| Write::CopyState { from: String::new(), to: format!("{id}/{plugin}{copy}") });
        self.core.store().commit(emptied.into()).await?;
        self.belongings.delete_secrets_aside(id, plugin)?;
        if id == PERSONA {
            self.save_aside(plugin, None)?;
        } else if mounts.is_empty() {
            let (in_place, names) = (self.belongings.in_place(id), self.own_secrets(id, plugin));
            self.shared.secrets.change(&Vec::from_iter(names.iter().map(|name| (in_place.full_name(name), None))))?;
            if self.belongings.last_under(id).is_none_or(|last| last == plugin) {
                self.take_down(id).await;
            }
        }
        let prompts = self.own_prompts(id, plugin).map(|folder| self.prompt_files.directory.join(folder));
        let folders = self.private_folders(id, plugin);
        files::blocking(move || {
            folders.iter().chain(&prompts).try_for_each(|folder| match fs::remove_dir_all(folder) {
                Err(why) if why.kind() != ErrorKind::NotFound => Err(explain(folder, why)),
                _ => Ok(()),
            })
        })
        .await?;
        self.shared.changed();
        self.reload_prompts()
    }
}

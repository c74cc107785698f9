//! What stays of a plugin after it is unmounted or swapped out, and is in force again if it comes back.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use insula_core::{ConversationId, Error, MountSpec, PERSONA, Result, ToolPolicy, Write};
use insula_sandbox::Secrets;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::files;
use crate::home::guests;
use crate::mount::apply;
use crate::mount::table::Mounts;

/// Where the chat Worlds keep whom the operator let in on their page.
const ROSTER: &str = "roster";
/// Beside a mount's state are the copies that upgrades make of it.
const STATE_COPIES: [&str; 4] = ["", "/previous", "/attempt", "/trial"];

#[derive(Default, Deserialize)]
struct Roster {
    added: Vec<LetIn>,
}

/// A person or a chat that a chat World listens to, although its settings do not list it.
#[derive(Deserialize)]
pub struct LetIn {
    pub id: String,
    /// Empty if unknown.
    #[serde(default)]
    pub name: String,
}

pub struct Kept {
    /// How many entries its key-value state has.
    pub state_entries: usize,
    pub let_in: Vec<LetIn>,
    /// Whether its private folder, or its programs' home, has files.
    pub private_files: bool,
    /// The operator's versions of its prompts, by key.
    pub prompts: BTreeMap<String, String>,
    /// The names of its secrets that have a value.
    pub secrets: Vec<String>,
    /// The settings of a Persona that was swapped out.
    pub config: Map<String, Value>,
    /// The policies of such a Persona.
    pub tools: BTreeMap<String, ToolPolicy>,
    /// The grants that were taken from such a Persona.
    pub revoked: Vec<String>,
}

/// Both become parts of paths.
fn check_ids(id: &str, plugin: &str) -> Result<()> {
    MountSpec::check_id(plugin).and_then(|()| if id == PERSONA { Ok(()) } else { MountSpec::check_id(id) })
}

/// Its own, and the home of its programs.
fn private_folders(mounts: &Mounts, id: &str, plugin: &str) -> [PathBuf; 2] {
    let own = mounts.place(id).private_folder(plugin);
    [own.with_extension("programs"), own]
}

/// Until something has run under an id, the secrets and prompts there are meant for the plugin that its table names.
fn is_reserved_for_another(mounts: &Mounts, id: &str, plugin: &str) -> bool {
    mounts.belongings.last_under(id).is_none()
        && mounts.settings.mount(id).is_some_and(|mount| mount.plugin_of(id) != plugin)
}

/// The folder in `prompts` that is the plugin's own.
fn own_prompts(mounts: &Mounts, id: &str, plugin: &str) -> Option<String> {
    (!is_reserved_for_another(mounts, id, plugin)).then(|| mounts.belongings.prompts_of(id, plugin))
}

/// The names of the plugin's secrets that have a value.
fn own_secrets(mounts: &Mounts, id: &str, plugin: &str) -> Vec<String> {
    let manifest = mounts.shared.library.find(plugin, None).and_then(|file| file.manifest.clone());
    let manifest = manifest.ok().filter(|_| !is_reserved_for_another(mounts, id, plugin));
    let secrets = mounts.belongings.secrets_of(id, plugin);
    let declared = manifest.iter().flat_map(|manifest| manifest.secrets.keys());
    declared.filter(|name| secrets.get(name).is_some()).cloned().collect()
}

/// What a plugin would find if it were mounted under this id.
pub(crate) async fn kept(mounts: &Mounts, id: &str, plugin: &str) -> Result<Kept> {
    check_ids(id, plugin)?;
    let (store, owner) = (&mounts.store, format!("{id}/{plugin}"));
    let state_entries = store.keys(ConversationId::MAIN, owner.clone(), String::new()).await?.len();
    let roster = store.get(ConversationId::MAIN, owner, ROSTER.into()).await?;
    let roster: Roster = roster.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let has_files = |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some());
    let settings = mounts.settings.get().personas.remove(plugin).filter(|_| id == PERSONA).unwrap_or_default();
    Ok(Kept {
        state_entries,
        let_in: roster.added,
        private_files: private_folders(mounts, id, plugin).iter().any(has_files),
        prompts: own_prompts(mounts, id, plugin).map(|folder| mounts.prompts.in_folder(&folder)).unwrap_or_default(),
        secrets: own_secrets(mounts, id, plugin),
        config: settings.config,
        tools: settings.tools,
        revoked: settings.revoked,
    })
}

/// Deletes all that, so that the plugin starts afresh.
pub(crate) async fn forget(mounts: &Mounts, id: &str, plugin: &str) -> Result<()> {
    check_ids(id, plugin)?;
    let saved = mounts.begin_change()?;
    let tables = Vec::from_iter(saved.mount(id).into_iter().chain(mounts.slot(id).ok().map(|slot| slot.settings)));
    if tables.iter().any(|mount| mount.plugin_of(id) == plugin) {
        return Err(Error::conflict(format!("`{plugin}` is mounted as {id:?}; unmount it first")));
    }
    let emptied = STATE_COPIES.map(|copy| Write::CopyState { from: String::new(), to: format!("{id}/{plugin}{copy}") });
    mounts.core.write(emptied.into()).await?;
    mounts.belongings.delete_secrets_aside(id, plugin)?;
    if id == PERSONA {
        mounts.settings.save_aside(plugin, None).await?;
    } else if tables.is_empty() {
        let (in_place, names) = (mounts.belongings.in_place(id), own_secrets(mounts, id, plugin));
        mounts.shared.secrets.change(&Vec::from_iter(names.iter().map(|name| (in_place.full_name(name), None))))?;
        if mounts.belongings.last_under(id).is_none_or(|last| last == plugin) {
            apply::take_down(mounts, id).await;
        }
    }
    let (prompts, folders) = (own_prompts(mounts, id, plugin), private_folders(mounts, id, plugin));
    let (catalog, bot) = (mounts.shared.catalog.clone(), mounts.belongings.bot.clone());
    let (directory, persona) = (mounts.shared.home.bot_directory(&bot), (id == PERSONA).then(|| plugin.to_owned()));
    files::blocking(move || {
        persona.map_or(Ok(()), |plugin| guests::remove_private_folders(&directory, &plugin))?;
        folders.iter().try_for_each(|folder| files::remove_directory(folder))?;
        prompts.map_or(Ok(()), |folder| catalog.remove_prompts(&bot, &folder))
    })
    .await?;
    mounts.shared.changed();
    mounts.reload_prompts().await
}

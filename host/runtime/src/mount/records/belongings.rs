//! Secrets and prompts are kept under a mount's id, but belong to the plugin that they were made for. When another
//! plugin takes the id they are set aside, and they come back when their own plugin does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::{Manifest, Secrets};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, MountSecrets, Vault};
use crate::files;
use crate::shared::Shared;

/// In a bot's directory.
const RECORD: &str = "data/mounts.json";

/// The plugin that ran last under an id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Holder {
    plugin: String,
    /// Once it is not, its secrets have been set aside. Its prompts stay until their place is needed.
    mounted: bool,
    /// The names that it declares.
    secrets: BTreeSet<String>,
}

type Holders = BTreeMap<String, Holder>;

pub(crate) struct Belongings {
    pub bot: String,
    record: PathBuf,
    catalog: Arc<dyn Catalog>,
    vault: Arc<Vault>,
    /// By id. What is under an id that has no holder goes to the first plugin that starts there.
    holders: Mutex<Holders>,
}

/// No id has a dot, so this is no mount's folder.
fn prompts_aside(id: &str, plugin: &str) -> String {
    format!("{id}.{plugin}")
}

impl Belongings {
    pub fn open(shared: &Shared, bot: &str) -> Result<Arc<Self>> {
        let path = shared.home.bot_directory(bot).join(RECORD);
        let holders: Option<Holders> =
            files::read_text(&path)?.map(|text| serde_json::from_str(&text)).transpose().map_err(|why| {
                let advice = "delete it, and each mount keeps the secrets and prompts that are under its id";
                Error::invalid(format!("{} is damaged: {why}; {advice}", path.display()))
            })?;
        let holders = Mutex::new(holders.unwrap_or_default());
        let (catalog, vault) = (shared.catalog.clone(), shared.secrets.clone());
        Ok(Arc::new(Self { bot: bot.into(), record: path, catalog, vault, holders }))
    }

    pub fn in_place(&self, id: &str) -> MountSecrets {
        MountSecrets::new(&self.vault, &self.bot, id)
    }

    /// No id starts with `_`, so these are no mount's secrets.
    fn aside(&self, id: &str, plugin: &str) -> MountSecrets {
        MountSecrets::new(&self.vault, &self.bot, &format!("_{id}.{plugin}"))
    }

    pub fn secrets_of(self: &Arc<Self>, id: &str, plugin: &str) -> PluginSecrets {
        PluginSecrets { belongings: self.clone(), id: id.into(), plugin: plugin.into() }
    }

    /// The folder in `prompts` that has a plugin's overrides just now.
    pub fn prompts_of(&self, id: &str, plugin: &str) -> String {
        let is_anothers = self.holders.lock().get(id).is_some_and(|holder| holder.plugin != plugin);
        if is_anothers { prompts_aside(id, plugin) } else { id.into() }
    }

    /// The plugin that ran last under an id.
    pub fn last_under(&self, id: &str) -> Option<String> {
        self.holders.lock().get(id).map(|holder| holder.plugin.clone())
    }

    /// The same, unless it has been released.
    pub fn mounted_as(&self, id: &str) -> Option<String> {
        self.holders.lock().get(id).filter(|holder| holder.mounted).map(|holder| holder.plugin.clone())
    }

    pub fn mounted_ids(&self) -> Vec<String> {
        self.holders.lock().iter().filter(|(_, holder)| holder.mounted).map(|(id, _)| id.clone()).collect()
    }

    /// Gives the id to a plugin. Each step can be repeated, so the next call finishes one that was cut short.
    pub fn claim(&self, id: &str, manifest: &Manifest) -> Result<()> {
        let mut holders = self.holders.lock();
        let (plugin, mut secrets) = (&manifest.id, BTreeSet::from_iter(manifest.secrets.keys().cloned()));
        match holders.get(id) {
            Some(old) if old.plugin == *plugin => secrets.extend(old.secrets.iter().cloned()),
            Some(old) => {
                if old.mounted {
                    self.set_secrets_aside(id, &old.plugin, &(&secrets - &old.secrets))?;
                }
                self.catalog.move_prompts(&self.bot, id, &prompts_aside(id, &old.plugin))?;
            }
            None => {}
        }
        self.record(&mut holders, id, Holder { plugin: plugin.clone(), mounted: true, secrets })?;

        let (in_place, aside) = (self.in_place(id), self.aside(id, plugin));
        let mut changes = aside.removals();
        let missing = aside.names().into_iter().filter(|name| in_place.get(name).is_none());
        changes.extend(missing.map(|name| (in_place.full_name(&name), aside.get(&name))));
        self.vault.change(&changes)?;
        self.catalog.move_prompts(&self.bot, &prompts_aside(id, plugin), id)
    }

    /// For a mount that is gone. `plugin` owns its secrets if none has run under the id.
    pub fn release(&self, id: &str, plugin: &str) -> Result<()> {
        let mut holders = self.holders.lock();
        let holder = holders.get(id).filter(|holder| holder.mounted).cloned();
        self.set_secrets_aside(id, holder.as_ref().map_or(plugin, |holder| &holder.plugin), &BTreeSet::new())?;
        holder.map_or(Ok(()), |holder| self.record(&mut holders, id, Holder { mounted: false, ..holder }))
    }

    pub fn delete_secrets_aside(&self, id: &str, plugin: &str) -> Result<()> {
        self.vault.change(&self.aside(id, plugin).removals())
    }

    fn set_secrets_aside(&self, id: &str, plugin: &str, except: &BTreeSet<String>) -> Result<()> {
        let (in_place, aside) = (self.in_place(id), self.aside(id, plugin));
        let names = in_place.names().into_iter().filter(|name| !except.contains(name));
        let moves =
            names.flat_map(|name| [(aside.full_name(&name), in_place.get(&name)), (in_place.full_name(&name), None)]);
        self.vault.change(&Vec::from_iter(moves))
    }

    fn record(&self, holders: &mut Holders, id: &str, holder: Holder) -> Result<()> {
        if holders.get(id) != Some(&holder) {
            let mut changed = holders.clone();
            changed.insert(id.into(), holder);
            let text = serde_json::to_vec(&changed).map_err(|why| Error::failed(why.to_string()))?;
            files::write(&self.record, text)?;
            *holders = changed;
        }
        Ok(())
    }
}

/// What one plugin can reach under one id, wherever that is just now. So a plugin can try to start before anything
/// has been moved, and if it fails there is nothing to undo.
pub(crate) struct PluginSecrets {
    belongings: Arc<Belongings>,
    id: String,
    plugin: String,
}

impl PluginSecrets {
    fn at_place_of<T>(&self, name: &str, use_it: impl FnOnce(MountSecrets) -> T) -> T {
        let holders = self.belongings.holders.lock();
        let is_anothers = holders
            .get(&self.id)
            .is_some_and(|holder| holder.mounted && holder.plugin != self.plugin && holder.secrets.contains(name));
        let (in_place, aside) = (self.belongings.in_place(&self.id), self.belongings.aside(&self.id, &self.plugin));
        let is_aside = is_anothers || (in_place.get(name).is_none() && aside.get(name).is_some());
        use_it(if is_aside { aside } else { in_place })
    }

    pub fn full_name(&self, name: &str) -> String {
        self.at_place_of(name, |place| place.full_name(name))
    }

    /// Of those that the plugin declares.
    pub fn values(&self, manifest: &Manifest) -> BTreeMap<String, SecretString> {
        manifest.secrets.keys().filter_map(|name| Some((name.clone(), self.get(name)?))).collect()
    }

    /// Changes when one that the plugin declares does.
    pub fn fingerprint(&self, manifest: &Manifest) -> String {
        let of = |name: &String| Some(format!("{name}={}", files::revision(self.get(name)?.expose_secret())));
        manifest.secrets.keys().filter_map(of).collect()
    }
}

impl Secrets for PluginSecrets {
    fn get(&self, name: &str) -> Option<SecretString> {
        self.at_place_of(name, |place| place.get(name))
    }

    fn set(&self, name: &str, value: SecretString) -> Result<()> {
        self.at_place_of(name, |place| place.set(name, value))
    }
}

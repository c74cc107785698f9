//! The copies that a mount keeps of its plugin, so that what serves does not depend on the file or on the cache, and
//! what the version before the last upgrade was given.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::Result;
use insula_sandbox::{Library, PluginFile};
use serde_json::{Map, Value};

use crate::catalog::{MountSecrets, Vault};
use crate::files::{self, explain};
use crate::mount::serving::Given;
use crate::shared::Shared;

const SERVING: &str = "serving.wasm";
const PREVIOUS: &str = "previous.wasm";
const PREVIOUS_CONFIG: &str = "previous-config.json";
/// The digest of the file that the operator rolled back from.
const DECLINED: &str = "declined";

/// The name under which a secret's value from before the last upgrade is kept.
pub(crate) fn name_of_previous(full_name: &str) -> String {
    full_name.replacen('.', ".__", 1)
}

pub(crate) struct Versions {
    directory: PathBuf,
    vault: Arc<Vault>,
    pub previous_secrets: MountSecrets,
}

impl Versions {
    pub fn of(shared: &Shared, bot: &str, id: &str) -> Self {
        let directory = shared.home.bot_directory(bot).join("data/versions").join(id);
        // No id starts with `_`, so these are no mount's secrets.
        let previous_secrets = MountSecrets::new(&shared.secrets, bot, &format!("__{id}"));
        Self { directory, vault: shared.secrets.clone(), previous_secrets }
    }

    /// Each that there can be, by name.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        [SERVING, PREVIOUS, PREVIOUS_CONFIG, DECLINED].into_iter().map(|name| (name, self.directory.join(name)))
    }

    pub fn previous_config(&self) -> Option<Map<String, Value>> {
        serde_json::from_slice(&fs::read(self.directory.join(PREVIOUS_CONFIG)).ok()?).ok()
    }

    pub fn keep_previous_terms(&self, given: &Given) -> Result<()> {
        let mut changes = self.previous_secrets.removals();
        let copies = given.secret_values.iter();
        changes.extend(copies.map(|(name, value)| (self.previous_secrets.full_name(name), Some(value.clone()))));
        self.vault.change(&changes)?;
        files::write(&self.directory.join(PREVIOUS_CONFIG), Value::from(given.config.clone()).to_string())
    }

    /// A secret that the operator deletes must not live on as a copy.
    pub fn forget_deleted_secrets(&self, before: &Given, now: &Given) -> Result<()> {
        let mut kept = self.previous_secrets.names();
        kept.retain(|name| before.secret_values.contains_key(name) && !now.secret_values.contains_key(name));
        self.vault.change(&Vec::from_iter(kept.iter().map(|name| (self.previous_secrets.full_name(name), None))))
    }

    pub fn forget_previous_terms(&self) {
        let _there_may_be_none = fs::remove_file(self.directory.join(PREVIOUS_CONFIG));
        if let Err(why) = self.vault.change(&self.previous_secrets.removals()) {
            tracing::warn!("the secrets that were kept for a rollback could not be deleted: {why}");
        }
    }

    pub fn serving(&self, library: &Library, name: &str) -> Option<Arc<PluginFile>> {
        library.kept(name, &self.directory.join(SERVING))
    }

    pub fn previous(&self, library: &Library, name: &str) -> Option<Arc<PluginFile>> {
        library.kept(name, &self.directory.join(PREVIOUS))
    }

    pub fn can_roll_back(&self) -> bool {
        self.directory.join(PREVIOUS).exists()
    }

    pub fn is_declined(&self, file: &PluginFile) -> bool {
        fs::read_to_string(self.directory.join(DECLINED)).is_ok_and(|digest| digest == file.digest)
    }

    /// For a mount that starts with this file and has no past.
    pub fn begin_with(&self, file: &PluginFile) -> Result<()> {
        if file.bundled {
            self.forget();
        } else if !fs::read(self.directory.join(SERVING)).is_ok_and(|kept| kept == file.bytes) {
            self.forget();
            files::write(&self.directory.join(SERVING), &file.bytes)?;
        } else if !self.can_roll_back() {
            // A host that was killed during a rollback has left them.
            self.forget_previous_terms();
        }
        Ok(())
    }

    pub fn upgraded(&self, from: &PluginFile, to: &PluginFile) -> Result<()> {
        files::write(&self.directory.join(PREVIOUS), &from.bytes)?;
        files::write(&self.directory.join(SERVING), &to.bytes)?;
        let _there_may_be_none = fs::remove_file(self.directory.join(DECLINED));
        Ok(())
    }

    pub fn rolled_back(&self, from: &PluginFile) -> Result<()> {
        files::write(&self.directory.join(DECLINED), &from.digest)?;
        files::rename(&self.directory.join(PREVIOUS), &self.directory.join(SERVING))
            .map_err(|why| explain(&self.directory, why))
    }

    pub fn forget(&self) {
        self.forget_previous_terms();
        let _there_may_be_none = fs::remove_dir_all(&self.directory);
    }
}

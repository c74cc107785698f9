//! The home's secrets: providers' keys under the names that their settings give, and mounts' as `BOT.WORLD.NAME`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::Secrets;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::contract::{Catalog, Entry};
use super::secret_lines::{SecretChange, parse_new_secrets, with_changes};
use crate::files;

/// A plugin can replace a secret without end, so only this many of the values that it stored stay masked.
const STORED_VALUES_MASKED: usize = 16;

pub(crate) fn exposed(secret: &Option<SecretString>) -> Option<&str> {
    secret.as_ref().map(|secret| secret.expose_secret())
}

/// The catalog's secrets as they were last read, so that a plugin's use of one waits for nothing.
pub(crate) struct Vault {
    catalog: Arc<dyn Catalog>,
    values: Mutex<BTreeMap<String, SecretString>>,
    /// The revision of the text that `values` are from. Held from reading the catalog until they agree with it.
    editing: Mutex<String>,
    /// What plugins have stored under each name, newest last.
    stored: Mutex<BTreeMap<String, VecDeque<SecretString>>>,
}

impl Vault {
    /// It is empty until `reload`.
    pub fn new(catalog: Arc<dyn Catalog>) -> Arc<Self> {
        Arc::new(Self { catalog, values: Mutex::default(), editing: Mutex::default(), stored: Mutex::default() })
    }

    /// After an error the values stay as they were.
    pub fn reload(&self) -> Result<()> {
        let mut editing = self.editing.lock();
        self.take_in(&mut editing, &self.catalog.text(Entry::Secrets)?)
    }

    /// There may be ten thousand, so what is known is neither parsed nor masked again.
    fn take_in(&self, known: &mut String, text: &str) -> Result<()> {
        let revision = files::revision(text);
        if *known != revision {
            let is_masked = |name: &str, value: &str| exposed(&self.get(name)) == Some(value);
            let values = parse_new_secrets(&self.catalog.place(Entry::Secrets), text, is_masked)?;
            *self.values.lock() = values;
            *known = revision;
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<SecretString> {
        self.values.lock().get(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.values.lock().keys().cloned().collect()
    }

    /// The rest of each name that starts so.
    pub fn names_after(&self, start: &str) -> Vec<String> {
        let values = self.values.lock();
        values.range(start.to_owned()..).map_while(|(name, _)| Some(name.strip_prefix(start)?.into())).collect()
    }

    /// For a value from a plugin.
    fn store(&self, name: String, value: SecretString) -> Result<()> {
        self.change(&[(name.clone(), Some(value.clone()))])?;
        let mut stored = self.stored.lock();
        let values = stored.entry(name).or_default();
        values.push_back(value);
        if values.len() > STORED_VALUES_MASKED
            && let Some(oldest) = values.pop_front()
        {
            let current: Vec<_> = self.values.lock().values().cloned().collect();
            let kept = stored.values().flatten().chain(&current).map(|value| value.expose_secret());
            insula_masking::forget(oldest.expose_secret(), kept);
        }
        Ok(())
    }

    /// Sets or, with none, removes each. Other lines and comments stay.
    pub fn change(&self, changes: &[SecretChange]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut editing = self.editing.lock();
        let text = self.catalog.change(Entry::Secrets, |text| {
            self.take_in(&mut editing, text)
                .map_err(|why| Error::conflict(format!("mend the secrets first: {why}")))?;
            with_changes(text, changes).map(|text| (text.clone(), text))
        })?;
        self.take_in(&mut editing, &text)
    }
}

/// The part of the vault that one mount can reach.
pub(crate) struct MountSecrets {
    vault: Arc<Vault>,
    prefix: String,
}

impl MountSecrets {
    pub fn new(vault: &Arc<Vault>, bot: &str, mount: &str) -> Self {
        Self { vault: vault.clone(), prefix: format!("{bot}.{mount}.") }
    }

    pub fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn names(&self) -> Vec<String> {
        self.vault.names_after(&self.prefix)
    }

    /// The changes that would remove them all.
    pub fn removals(&self) -> Vec<SecretChange> {
        self.names().iter().map(|name| (self.full_name(name), None)).collect()
    }

    /// The changes that would make these the same as the others.
    pub fn copy_of(&self, others: &Self) -> Vec<SecretChange> {
        let copies = others.names().into_iter().map(|name| (self.full_name(&name), others.get(&name)));
        self.removals().into_iter().chain(copies).collect()
    }
}

impl Secrets for MountSecrets {
    fn get(&self, name: &str) -> Option<SecretString> {
        self.vault.get(&self.full_name(name))
    }

    fn set(&self, name: &str, value: SecretString) -> Result<()> {
        self.vault.store(self.full_name(name), value)
    }
}

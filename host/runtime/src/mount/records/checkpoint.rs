//! A mount's code, secrets and settings are in different files, and must change as one. So the first two are noted
//! before a change, `bot.toml` is written last, and a host that was killed before that puts them back when it starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::Secrets;
use insula_store::sync_directory;
use serde::{Deserialize, Serialize};

use super::versions::Versions;
use crate::catalog::{MountSecrets, SecretChange, Vault, exposed};
use crate::files::{self, explain};
use crate::settings::{BotSettings, MountSettings};
use crate::shared::Shared;

/// In a bot's directory, with a folder for each mount that is being changed.
const UNFINISHED: &str = "data/unfinished";
/// Written last and removed first, so the rest counts only while it is there.
const RECORD: &str = "change.json";

#[derive(Serialize, Deserialize)]
struct Record {
    /// If the mount's table has these terms, the change was saved. None if it leaves them as they are.
    terms: Option<String>,
    /// The full names of those that change.
    secrets: Vec<String>,
}

fn terms(mount: &MountSettings) -> String {
    files::revision_of(&(&mount.config, &mount.approved))
}

pub(crate) struct Checkpoint {
    id: String,
    directory: PathBuf,
    versions: Versions,
    vault: Arc<Vault>,
    /// By their places in the record, the secrets before and after the change.
    old: MountSecrets,
    new: MountSecrets,
    /// Copies of those that are kept for a rollback.
    previous: MountSecrets,
}

impl Checkpoint {
    pub fn of(shared: &Shared, bot: &str, id: &str) -> Self {
        // No id starts with `_`, so these are no mount's secrets.
        let part = |name: &str| MountSecrets::new(&shared.secrets, bot, &format!("___{id}.{name}"));
        Self {
            id: id.into(),
            directory: shared.home.bot_directory(bot).join(UNFINISHED).join(id),
            versions: Versions::of(shared, bot, id),
            vault: shared.secrets.clone(),
            old: part("old"),
            new: part("new"),
            previous: part("previous"),
        }
    }

    /// Settles each change that a bot's last run left unfinished.
    pub fn recover_all(shared: &Shared, bot: &str, saved: &BotSettings) -> Result<()> {
        for entry in fs::read_dir(shared.home.bot_directory(bot).join(UNFINISHED)).into_iter().flatten().flatten() {
            // With a mistake in that file, the values to put back would seem to be none.
            shared.secrets.reload()?;
            let checkpoint = Self::of(shared, bot, &entry.file_name().to_string_lossy());
            let now = saved.mount(&checkpoint.id).as_ref().map(terms);
            if checkpoint.record()?.is_some_and(|record| record.terms.is_none() || record.terms != now) {
                checkpoint.restore()?;
                tracing::warn!(mount = checkpoint.id, "the host ended during a change of it, which is now undone");
            }
            checkpoint.end()?;
        }
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        self.directory.join(RECORD).exists()
    }

    fn record(&self) -> Result<Option<Record>> {
        let path = self.directory.join(RECORD);
        let record = files::read_text(&path)?.map(|text| serde_json::from_str(&text)).transpose();
        record.map_err(|why| Error::invalid(format!("{}: {why}", path.display())))
    }

    /// Before a change to `mount` with these secrets. `saved` is the table that it replaces, if it will be saved.
    pub fn begin(&self, saved: Option<MountSettings>, mount: &MountSettings, secrets: &[SecretChange]) -> Result<()> {
        self.end()?;
        let begun = self.write(saved, mount, secrets);
        if begun.is_err() {
            self.end()?;
        }
        begun
    }

    fn write(&self, saved: Option<MountSettings>, mount: &MountSettings, secrets: &[SecretChange]) -> Result<()> {
        fs::create_dir_all(&self.directory).map_err(|why| explain(&self.directory, why))?;
        let mut above = self.directory.ancestors().skip(1).take(2);
        above.try_for_each(sync_directory).map_err(|why| explain(&self.directory, why))?;
        for (file, copy) in self.copies().filter(|(file, _)| file.exists()) {
            // These files are only ever replaced, so a link is as good as a copy.
            fs::hard_link(&file, &copy).or_else(|_| copy_file(&file, &copy))?;
        }
        let mut copies = self.previous.copy_of(&self.versions.previous_secrets);
        for (place, (name, value)) in secrets.iter().enumerate() {
            copies.push((self.old.full_name(&place.to_string()), self.vault.get(name)));
            copies.push((self.new.full_name(&place.to_string()), value.clone()));
        }
        self.vault.change(&copies)?;
        let record = Record {
            terms: Some(terms(mount)).filter(|new| saved.is_some_and(|old| terms(&old) != *new)),
            secrets: secrets.iter().map(|(name, _)| name.clone()).collect(),
        };
        let text = serde_json::to_vec(&record).map_err(|why| Error::failed(why.to_string()))?;
        files::write(&self.directory.join(RECORD), text)
    }

    /// Each of the mount's kept files, with the place of its copy.
    fn copies(&self) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        self.versions.files().map(|(name, file)| (file, self.directory.join(name)))
    }

    /// Puts the code and the secrets back. It can be repeated.
    pub fn restore(&self) -> Result<()> {
        let Some(record) = self.record()? else { return Ok(()) };
        let put_back = |(place, name): (usize, String)| -> Option<SecretChange> {
            // A third value was set since, by the operator or by the plugin, and is the one to keep.
            let is_as_set = exposed(&self.vault.get(&name)) == exposed(&self.new.get(&place.to_string()));
            is_as_set.then(|| (name, self.old.get(&place.to_string())))
        };
        self.vault.change(&Vec::from_iter(record.secrets.into_iter().enumerate().filter_map(put_back)))?;
        self.restore_versions()
    }

    /// Puts back only the code, and what is kept for a rollback.
    pub fn restore_versions(&self) -> Result<()> {
        self.vault.change(&self.versions.previous_secrets.copy_of(&self.previous))?;
        for (file, copy) in self.copies().filter(|(file, copy)| fs::read(file).ok() != fs::read(copy).ok()) {
            if copy.exists() {
                copy_file(&copy, &file)?;
            } else {
                files::remove(&file)?;
            }
        }
        Ok(())
    }

    /// What is on disk now stays.
    pub fn end(&self) -> Result<()> {
        if self.is_open() {
            files::remove(&self.directory.join(RECORD))?;
        }
        match self.vault.change(&[self.old.removals(), self.new.removals(), self.previous.removals()].concat()) {
            Ok(()) => drop(fs::remove_dir_all(&self.directory)),
            // The folder stays, so the next start tries again.
            Err(why) => tracing::warn!("the secrets that were kept for a rollback could not be deleted: {why}"),
        }
        Ok(())
    }
}

fn copy_file(from: &Path, to: &Path) -> Result<()> {
    files::write(to, fs::read(from).map_err(|why| explain(from, why))?)
}

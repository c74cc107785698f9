//! Which file of a home holds each entry.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use futures::stream::BoxStream;
use insula_core::{Result, limits};
use parking_lot::{Condvar, Mutex};

use super::watch::Watches;
use crate::catalog::contract::{Catalog, Changes, Document, Entry, NOTHING, Presence, PromptTexts};
use crate::files::{self, explain, inside};
use crate::random::random_hex;

pub(crate) struct FileCatalog {
    home: PathBuf,
    /// The files that are being replaced. One lock for all would have each bot wait for the others' syncs.
    replacing: Mutex<BTreeSet<PathBuf>>,
    replaced: Condvar,
    watches: Arc<Watches>,
}

impl FileCatalog {
    pub fn at(home: PathBuf) -> Self {
        Self { home, replacing: Mutex::default(), replaced: Condvar::new(), watches: Arc::default() }
    }

    fn bot_directory(&self, bot: &str) -> PathBuf {
        self.home.join("bots").join(bot)
    }

    fn prompt_folders(&self, bot: &str) -> PathBuf {
        self.bot_directory(bot).join("prompts")
    }

    fn path(&self, entry: Entry<'_>) -> PathBuf {
        match entry {
            Entry::Host => self.home.join("insula.toml"),
            Entry::Secrets => self.home.join("secrets.env"),
            Entry::Bot(bot) => self.bot_directory(bot).join("bot.toml"),
            Entry::Prompt { bot, folder, key } => self.prompt_folders(bot).join(folder).join(format!("{key}.md")),
        }
    }

    fn compare_and_write(&self, entry: Entry<'_>, expected: Option<&str>, text: Option<&str>) -> Result<bool> {
        let path = self.path(entry);
        let is_as_expected = match expected {
            None => true,
            Some(NOTHING) => !path.exists(),
            Some(revision) => self.read(entry)?.is_some_and(|now| now.revision == revision),
        };
        if is_as_expected {
            text.map_or_else(|| files::remove(&path), |text| files::write(&path, text))?;
        }
        Ok(is_as_expected)
    }
}

#[async_trait]
impl Catalog for FileCatalog {
    fn place(&self, entry: Entry<'_>) -> String {
        self.path(entry).display().to_string()
    }

    fn read(&self, entry: Entry<'_>) -> Result<Option<Document>> {
        Ok(files::read_text(&self.path(entry))?.map(|text| Document { revision: files::revision(&text), text }))
    }

    /// An editor takes no lock, so a save of its own can still be lost while this one is being synced.
    fn replace(&self, entry: Entry<'_>, expected: Option<&str>, text: Option<&str>) -> Result<bool> {
        let path = self.path(entry);
        let mut replacing = self.replacing.lock();
        while !replacing.insert(path.clone()) {
            self.replaced.wait(&mut replacing);
        }
        drop(replacing);
        let written = self.compare_and_write(entry, expected, text);
        self.replacing.lock().remove(&path);
        self.replaced.notify_all();
        written
    }

    fn bots(&self) -> Vec<String> {
        let bots = inside(&self.home.join("bots")).filter(|bot| bot.join("bot.toml").exists());
        let mut names: Vec<String> = bots.filter_map(|bot| Some(bot.file_name()?.to_str()?.to_owned())).collect();
        names.sort();
        names
    }

    fn presence(&self, bot: &str) -> Presence {
        if !bot.starts_with('.') && self.path(Entry::Bot(bot)).exists() {
            Presence::Listed
        } else if self.bot_directory(bot).exists() {
            Presence::Unsettled
        } else {
            Presence::Gone
        }
    }

    /// Its whole directory goes to `removed/` in the home.
    fn remove_bot(&self, bot: &str) -> Result<String> {
        let bin = self.home.join("removed");
        let target = bin.join(format!("{bot}-{}-{}", Utc::now().format("%Y%m%d-%H%M%S"), random_hex::<2>()?));
        let moved = fs::create_dir_all(&bin).and_then(|()| files::rename(&self.bot_directory(bot), &target));
        moved.map(|()| target.display().to_string()).map_err(|why| explain(&target, why))
    }

    fn prompts(&self, bot: &str) -> Result<PromptTexts> {
        let name = |name: Option<&OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
        let mut texts = PromptTexts::new();
        for folder in inside(&self.prompt_folders(bot)) {
            for file in inside(&folder).filter(|file| name(file.extension()) == "md" && file.is_file()) {
                let text = files::read_text(&file)?.unwrap_or_default();
                limits::fits(&file.display().to_string(), text.len(), limits::PROMPT_BYTES)?;
                texts.insert((name(folder.file_name()), name(file.file_stem())), text.trim_end().into());
            }
        }
        Ok(texts)
    }

    fn move_prompts(&self, bot: &str, from: &str, to: &str) -> Result<()> {
        let [from, to] = [from, to].map(|folder| self.prompt_folders(bot).join(folder));
        if inside(&from).next().is_some() {
            files::rename(&from, &to).map_err(|why| explain(&to, why))?;
            tracing::info!("the prompts in {} are now in {}", from.display(), to.display());
        }
        Ok(())
    }

    fn remove_prompts(&self, bot: &str, folder: &str) -> Result<()> {
        files::remove_directory(&self.prompt_folders(bot).join(folder))
    }

    fn set_watched(&self, bot: &str, is_watched: bool) {
        self.watches.set_watched(bot, is_watched);
    }

    async fn changes(&self) -> BoxStream<'static, Changes> {
        self.watches.clone().changes_in(&self.home).await
    }
}

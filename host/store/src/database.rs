//! Where a bot's store is, and the one way to open it.

use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use insula_core::{Error, Result};

use crate::bot_store::BotStore;
use crate::sqlite::{self, SqliteStore};

const FILE: &str = "bot.sqlite";

/// A store that need not be open, or exist yet. It is shown as the operator would look for it.
#[derive(Clone, Debug)]
pub struct Database {
    file: PathBuf,
}

impl Database {
    /// Takes a bot's `data/`.
    pub fn in_directory(directory: &Path) -> Self {
        Self { file: directory.join(FILE) }
    }

    pub fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Creates it if there is none, and migrates an old one. One that is damaged or too new is refused and left as it
    /// is.
    pub async fn open(&self) -> Result<Arc<dyn BotStore>> {
        let file = self.file.clone();
        let opened = tokio::task::spawn_blocking(move || SqliteStore::open(&file)).await;
        let store = opened.map_err(|why| Error::failed(why.to_string()))?.map_err(|why| why.context(self))?;
        Ok(Arc::new(store))
    }

    /// Differs once anything has been written to a database that was closed. Empty if there is none. Blocks.
    pub fn stamp(&self) -> String {
        sqlite::stamp(&self.file)
    }

    /// Reads all of it and compares its indexes with its tables, without changing it. Blocks.
    pub fn check(&self) -> Result<()> {
        sqlite::check(&self.file)
    }

    /// Copies one moment of it into a directory, where it can then be opened. It may be in use. Returns the files that
    /// it made, which are none if there is no database. Blocks.
    pub fn copy_into(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        if self.file.symlink_metadata().is_err_and(|why| why.kind() == ErrorKind::NotFound) {
            return Ok(Vec::new());
        }
        let copy = directory.join(FILE);
        sqlite::copy(&self.file, &copy).map(|()| vec![copy])
    }

    /// Whether an entry of `data/` is the database's. Those cannot be copied as files while it is in use.
    pub fn owns(name: &str) -> bool {
        name.starts_with(FILE)
    }

    /// Whether an error's message is about a database.
    pub fn is_named_in(message: &str) -> bool {
        message.contains(FILE)
    }

    /// Whether an error's message says that a database could not be opened, without the system's reason.
    pub fn failed_to_open_in(message: &str) -> bool {
        message.contains("unable to open database file")
    }
}

impl Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.file.display().fmt(formatter)
    }
}

/// For tests and simulations: nothing is synced and no other thread is involved, so a run repeats exactly.
pub fn in_memory() -> Result<Arc<dyn BotStore>> {
    Ok(Arc::new(SqliteStore::in_memory()?))
}

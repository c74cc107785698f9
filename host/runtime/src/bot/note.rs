//! What a sleeping bot leaves on disk, so that it sleeps on through a restart of the host.
//!
//! A note counts only while all that it was made from is as it was, the database included. Without one a bot starts
//! in full, which is always right, so writing it needs no sync. Its removal has one.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use insula_core::{Millis, Result};
use insula_store::sync_directory;
use serde::{Deserialize, Serialize};

use crate::files::explain;
use crate::home::data::NOTE;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Note {
    /// The host's.
    pub version: String,
    /// The revision of its settings, its prompts and the names of its secrets.
    pub wanted: String,
    /// The stamp of its database, once that was closed.
    pub database: String,
    pub provider: String,
    pub fallback: Option<String>,
    /// The Persona included.
    pub mounts: Vec<NotedMount>,
    pub is_paused: bool,
    /// How many wait for the operator.
    pub questions: usize,
    pub wake_at: Option<Millis>,
    /// When its old data was last deleted, and when that is next due.
    pub retained_at: Millis,
    pub retention_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NotedMount {
    pub id: String,
    pub plugin: String,
    /// The file that it is bound to, if it is.
    pub file: Option<String>,
    /// Of the code that served.
    pub digest: String,
    pub revoked: Vec<String>,
}

fn path(bot: &Path) -> PathBuf {
    bot.join("data").join(NOTE)
}

impl Note {
    /// Takes a bot's directory, as do the others here. None too if it is damaged.
    pub fn read(bot: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path(bot)).ok()?).ok()
    }

    pub fn write(&self, bot: &Path) -> Result<()> {
        let path = path(bot);
        let text = serde_json::to_vec(self).map_err(std::io::Error::from);
        text.and_then(|text| fs::write(&path, text)).map_err(|why| explain(&path, why))
    }

    /// Returns whether there was one. This outlasts a kill, and after `sync_removal` a power cut.
    pub fn remove(bot: &Path) -> Result<bool> {
        match fs::remove_file(path(bot)) {
            Ok(()) => Ok(true),
            Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
            Err(why) => Err(explain(&path(bot), why)),
        }
    }

    pub fn sync_removal(bot: &Path) -> Result<()> {
        let data = bot.join("data");
        sync_directory(&data).map_err(|why| explain(&data, why))
    }
}

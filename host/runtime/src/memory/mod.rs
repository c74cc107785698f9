//! A bot's Memory: a directory of plain files, with a history that is kept beside it.

mod directory;
mod history;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use insula_core::{Blob, Error, Memory, MemoryFile, Result, limits};
use parking_lot::Mutex;

pub use history::{MemoryChange, MemoryVersion};

use self::directory::{Directory, tidy_path};
use self::history::History;
use crate::files;

const BY_HAND: &str = "Keep changes made outside the bot";

pub struct FileMemory {
    path: PathBuf,
    /// Also held through each change, so that changes and their versions are in one order.
    history: Arc<Mutex<History>>,
}

impl FileMemory {
    pub(crate) fn new(path: PathBuf, repository: PathBuf) -> Self {
        Self { path, history: Arc::new(Mutex::new(History::new(repository))) }
    }

    /// When each of these files last changed.
    pub(crate) fn changed(&self, paths: &[String]) -> Vec<Option<SystemTime>> {
        let changed = |path: &String| self.path.join(tidy_path(path).ok()?).metadata().ok()?.modified().ok();
        paths.iter().map(changed).collect()
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Directory, &mut History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (path, history) = (self.path.clone(), self.history.clone());
        files::blocking(move || work(&Directory::open(&path)?, &mut history.lock())).await
    }

    /// What a person changed gets a version first, so that the bot cannot overwrite it unrecorded.
    /// Trouble with the history never costs the bot its Memory.
    async fn change(
        &self,
        message: String,
        work: impl FnOnce(&Directory, &mut History) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.with(move |directory, history| {
            let warn = |why: Error| tracing::warn!("Memory's history was not kept: {why}");
            history.record(directory, BY_HAND).unwrap_or_else(warn);
            work(directory, history)?;
            history.record(directory, &message).unwrap_or_else(warn);
            Ok(())
        })
        .await
    }

    /// The operator's change: with no bytes, a deletion. With a revision, only if the file is still at that.
    pub async fn edit(&self, path: &str, bytes: Option<Bytes>, revision: Option<String>) -> Result<()> {
        let path = tidy_path(path)?;
        let message = format!("{} {path}, by the operator", if bytes.is_some() { "Write" } else { "Delete" });
        self.change(message, move |directory, _| {
            files::refuse_stale(&path, directory.read(&path).ok().as_deref(), revision.as_deref())?;
            bytes.map_or_else(|| directory.delete(&path), |bytes| directory.write(&path, &bytes))
        })
        .await
    }

    /// Newest first, starting below the version `before`. With a path, only those that changed that file.
    pub async fn versions(
        &self,
        before: Option<String>,
        path: Option<&str>,
        limit: usize,
    ) -> Result<Vec<MemoryVersion>> {
        limits::at_most("versions asked for", limit, limits::QUERY_EVENTS)?;
        let path = path.map(tidy_path).transpose()?;
        self.with(move |directory, history| {
            history.record(directory, BY_HAND)?;
            history.versions(before.as_deref(), path.as_deref(), limit)
        })
        .await
    }

    pub async fn read_version(&self, version: String, path: &str) -> Result<Blob> {
        let path = tidy_path(path)?;
        self.with(move |_, history| {
            let id = *history
                .files(&version)?
                .get(&path)
                .ok_or_else(|| Error::not_found(format!("that version has no {path}")))?;
            Ok(blob(&path, history.content(id)?))
        })
        .await
    }

    /// Brings back one file, or all of Memory, as it was. That is a new version, so it can be undone.
    pub async fn restore(&self, version: String, path: Option<&str>) -> Result<()> {
        let only = path.map(tidy_path).transpose()?;
        let message = format!("Restore {} to {version}", only.as_deref().unwrap_or("Memory"));
        self.change(message, move |directory, history| {
            // Unlike a write, this destroys what is there, so that must be in the history.
            history.record(directory, BY_HAND)?;
            let mut then = history.files(&version)?;
            match &only {
                Some(path) if !then.contains_key(path) => {
                    return Err(Error::not_found(format!("that version has no {path}")));
                }
                Some(path) => then.retain(|kept, _| kept == path),
                None => {
                    let newer = directory.files()?.into_iter().filter(|file| !then.contains_key(&file.path));
                    newer.filter(History::keeps).try_for_each(|file| directory.delete(&file.path))?;
                }
            }
            then.into_iter().try_for_each(|(path, id)| directory.write(&tidy_path(&path)?, &history.content(id)?))
        })
        .await
    }
}

fn blob(path: &str, bytes: Vec<u8>) -> Blob {
    Blob { mime: mime_guess::from_path(path).first_or_octet_stream().essence_str().into(), bytes: bytes.into() }
}

#[async_trait]
impl Memory for FileMemory {
    async fn files(&self) -> Result<Vec<MemoryFile>> {
        self.with(|directory, _| directory.files()).await
    }

    async fn read(&self, path: &str) -> Result<Blob> {
        let path = tidy_path(path)?;
        self.with(move |directory, _| Ok(blob(&path, directory.read(&path)?))).await
    }

    async fn read_text(&self, path: &str) -> Result<String> {
        files::decode(&self.read(path).await?.bytes).map_err(|why| why.context(path))
    }

    async fn write(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = tidy_path(path)?;
        self.change(format!("Write {path}"), move |directory, _| directory.write(&path, &bytes)).await
    }

    async fn rename(&self, path: &str, to: &str) -> Result<()> {
        let (path, to) = (tidy_path(path)?, tidy_path(to)?);
        self.change(format!("Move {path} to {to}"), move |directory, _| directory.rename(&path, &to)).await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        let path = tidy_path(path)?;
        self.change(format!("Delete {path}"), move |directory, _| directory.delete(&path)).await
    }
}

//! One conversation's own Memory, as Core and the operator use it.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;
use insula_core::{Blob, Error, Memory, MemoryFile, Millis, Result, limits};
use insula_store::{MemoryHistory, MemorySize, MemoryVersion, Replayed};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::directory::{Root, in_directory, tidy_path};
use super::recorder::{Change, Recorder};
use super::to_git;
use crate::files;
use crate::home::data;

pub struct FileMemory {
    /// The bot's directory.
    bot: PathBuf,
    root: Root,
    history: Arc<dyn MemoryHistory>,
    /// Held through each change, so that changes and their versions are in one order. No read takes it.
    recorder: Arc<Mutex<Recorder>>,
}

impl FileMemory {
    pub(super) fn new(
        bot: PathBuf,
        root: Root,
        history: Arc<dyn MemoryHistory>,
        recorder: Arc<Mutex<Recorder>>,
    ) -> Self {
        Self { bot, root, history, recorder }
    }

    /// Those that a kill left half written. It fails if the directory cannot be opened.
    pub(crate) async fn remove_drafts(&self) -> Result<()> {
        self.recorder.lock().await.remove_drafts().await
    }

    /// Those in one folder, and those of the named ones that exist.
    pub(super) async fn some_files(&self, folder: &'static str, named: Vec<String>) -> Result<Vec<MemoryFile>> {
        in_directory(self.root.clone(), move |directory| directory.some_files(folder, &named)).await
    }

    /// When each of these files last changed.
    pub(crate) fn changed(&self, paths: &[String]) -> Vec<Option<SystemTime>> {
        let changed = |path: &String| self.root.path.join(tidy_path(path).ok()?).metadata().ok()?.modified().ok();
        paths.iter().map(changed).collect()
    }

    /// Once begun, the work is finished even if its caller goes away.
    async fn exclusively<T, F>(&self, work: impl FnOnce(OwnedMutexGuard<Recorder>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let recorder = self.recorder.clone().lock_owned().await;
        recorder.refuse_closed()?;
        tokio::spawn(work(recorder)).await.map_err(|why| Error::failed(why.to_string()))?
    }

    async fn change(&self, message: String, change: Change) -> Result<()> {
        self.exclusively(|mut recorder| async move { recorder.change(change, &message).await }).await
    }

    /// Gives what a person has changed a version. The bot can write between its steps.
    async fn record_edits(&self) -> Result<()> {
        let files = self.files().await?;
        let mut edited = self.recorder.lock().await.unrecorded(&files).await?;
        while !edited.is_empty() {
            edited = self.exclusively(|mut recorder| async move { recorder.record_some_edits(edited).await }).await?;
        }
        Ok(())
    }

    /// The operator's change: with no bytes, a deletion. With a revision, only if the file is still at that.
    pub async fn edit(&self, path: &str, bytes: Option<Bytes>, revision: Option<String>) -> Result<()> {
        let path = tidy_path(path)?;
        let message = format!("{} {path}, by the operator", if bytes.is_some() { "Write" } else { "Delete" });
        self.change(message, Change::Put { path, bytes, revision }).await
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
        // On a full disk the history can still be read.
        self.record_edits().await.unwrap_or_else(|why| tracing::warn!("edits to Memory have no version yet: {why}"));
        self.history.versions(before, path, limit).await
    }

    pub async fn read_version(&self, version: String, path: &str) -> Result<Blob> {
        let path = tidy_path(path)?;
        Ok(blob(&path, self.history.content(version, path.clone()).await?))
    }

    /// Brings back one file, or all of Memory, as it was. That is a new version, so it can be undone.
    pub async fn restore(&self, version: String, path: Option<&str>) -> Result<()> {
        let only = path.map(tidy_path).transpose()?;
        let message = format!("Restore {} to {version}", only.as_deref().unwrap_or("Memory"));
        if let Some(path) = only {
            let bytes = Some(self.history.content(version, path.clone()).await?.into());
            return self.change(message, Change::Put { path, bytes, revision: None }).await;
        }
        self.record_edits().await?;
        self.exclusively(|mut recorder| async move { recorder.restore(version, &message).await }).await
    }

    /// Deletes a file and all its versions. Returns how many those were.
    pub async fn forget(&self, path: &str) -> Result<u64> {
        let path = tidy_path(path)?;
        // A move by hand has to be known for the former name to go too.
        self.record_edits().await?;
        // The copies first: after a kill, a second try would find nothing to forget, and leave them.
        if self.history.knows(path.clone()).await? {
            self.remove_copies().await?;
        }
        self.exclusively(|mut recorder| async move { recorder.forget(path).await }).await
    }

    /// Deletes the versions before a time but the last of them. Returns how many went.
    pub(crate) async fn delete_before(&self, time: Millis) -> Result<u64> {
        // On a full disk this is what makes room.
        self.record_edits().await.unwrap_or_else(|why| tracing::warn!("edits to Memory have no version yet: {why}"));
        let versions = self.history.delete_before(time).await?;
        if versions > 0 {
            self.remove_copies().await?;
        }
        Ok(versions)
    }

    /// Only `main` ever had its history in a git repository.
    fn bot_with_repositories(&self) -> Option<PathBuf> {
        (!self.root.is_guests).then(|| self.bot.clone())
    }

    async fn remove_copies(&self) -> Result<()> {
        let Some(bot) = self.bot_with_repositories() else { return Ok(()) };
        files::blocking(move || data::remove_copies(&bot)).await
    }

    /// Where deleted versions may still be.
    pub fn leftovers(&self) -> Vec<String> {
        let leftovers = self.bot_with_repositories().map(|bot| data::leftovers(&bot)).unwrap_or_default();
        leftovers.iter().map(|leftover| leftover.path.display().to_string()).collect()
    }

    pub async fn size(&self) -> Result<MemorySize> {
        self.history.size().await
    }

    pub(crate) async fn adopted(&self) -> Result<Millis> {
        self.history.adopted().await
    }

    /// Hands `work` all of the history, with the files as they are now at its end. It may block.
    pub(crate) async fn replay<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Iterator<Item = Result<Replayed>>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.record_edits().await?;
        self.history.replay(work).await
    }

    /// A tar file with no name, which holds the history as a bare git repository.
    pub async fn export(&self) -> Result<File> {
        let scratch = self.bot.join("data");
        self.replay(move |steps| to_git::pack_repository(steps, &scratch)).await
    }
}

fn blob(path: &str, bytes: Vec<u8>) -> Blob {
    Blob { mime: mime_guess::from_path(path).first_or_octet_stream().essence_str().into(), bytes: bytes.into() }
}

#[async_trait]
impl Memory for FileMemory {
    async fn files(&self) -> Result<Vec<MemoryFile>> {
        in_directory(self.root.clone(), |directory| directory.files()).await
    }

    async fn read(&self, path: &str) -> Result<Blob> {
        let path = tidy_path(path)?;
        in_directory(self.root.clone(), move |directory| Ok(blob(&path, directory.read(&path)?))).await
    }

    async fn read_text(&self, path: &str) -> Result<String> {
        files::decode(&self.read(path).await?.bytes).map_err(|why| why.context(path))
    }

    async fn write(&self, path: &str, bytes: Bytes) -> Result<()> {
        let path = tidy_path(path)?;
        self.change(format!("Write {path}"), Change::Put { path, bytes: Some(bytes), revision: None }).await
    }

    async fn rename(&self, path: &str, to: &str) -> Result<()> {
        let (path, to) = (tidy_path(path)?, tidy_path(to)?);
        self.change(format!("Move {path} to {to}"), Change::Move { path, to }).await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        let path = tidy_path(path)?;
        self.change(format!("Delete {path}"), Change::Put { path, bytes: None, revision: None }).await
    }
}

//! Memory as a guest's conversation sees it: its own files, with a part of `main`'s laid over them to be read.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use insula_core::{Blob, Error, ErrorKind, Memory, MemoryFile, Result};
use parking_lot::RwLock;

use super::directory::tidy_path;
use super::file_memory::FileMemory;
use crate::files;

const SHARED: &str = "shared";

/// Some file systems take all of these spellings for one.
fn folded(path: &str) -> String {
    path.to_uppercase().to_lowercase()
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// What guests can read of `main`'s Memory: the files that the Persona protects, and `shared/`.
pub(super) struct Overlay {
    main: Arc<FileMemory>,
    protected: RwLock<Vec<String>>,
}

impl Overlay {
    pub fn of(main: Arc<FileMemory>) -> Self {
        Self { main, protected: RwLock::default() }
    }

    pub fn protect(&self, paths: &[String]) {
        *self.protected.write() = paths.iter().filter_map(|path| tidy_path(path).ok()).collect();
    }

    fn protected_as(&self, path: &str) -> Option<String> {
        let path = folded(path);
        self.protected.read().iter().find(|known| folded(known) == path).cloned()
    }

    /// In its one true spelling, since under another `main` may have a file that is not for guests.
    fn path_in_main(&self, path: &str) -> Option<String> {
        let shared = path.split_once('/').filter(|(first, _)| folded(first) == SHARED);
        self.protected_as(path).or_else(|| shared.map(|(_, rest)| format!("{SHARED}/{rest}")))
    }

    /// Also what would make a file of one of its folders, or a folder of one of its files.
    fn covers(&self, path: &str) -> bool {
        let path = folded(path);
        let meets = |known: String| is_within(&path, &known) || is_within(&known, &path);
        is_within(&path, SHARED) || self.protected.read().iter().map(|known| folded(known)).any(meets)
    }

    pub fn refuse_change(&self, path: &str) -> Result<()> {
        let path = tidy_path(path)?;
        if self.covers(&path) {
            return Err(Error::denied(format!(
                "{path} is read-only here: only the owner's conversation can change it"
            )));
        }
        Ok(())
    }

    async fn lacks_protected(&self, path: &str) -> bool {
        let Some(path) = self.protected_as(path) else { return false };
        self.main.read(&path).await.is_err_and(|why| why.kind == ErrorKind::NotFound)
    }

    async fn files(&self) -> Result<Vec<MemoryFile>> {
        let protected = self.protected.read().clone();
        self.main.some_files(SHARED, protected).await
    }
}

pub(super) struct GuestMemory {
    pub own: FileMemory,
    pub overlay: Arc<Overlay>,
}

#[async_trait]
impl Memory for GuestMemory {
    async fn files(&self) -> Result<Vec<MemoryFile>> {
        let (mut files, of_main) = futures::try_join!(self.own.files(), self.overlay.files())?;
        files.retain(|file| !self.overlay.covers(&file.path));
        files.extend(of_main);
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    async fn read(&self, path: &str) -> Result<Blob> {
        let path = tidy_path(path)?;
        match self.overlay.path_in_main(&path) {
            Some(path) => self.overlay.main.read(&path).await,
            None => self.own.read(&path).await,
        }
    }

    async fn read_text(&self, path: &str) -> Result<String> {
        files::decode(&self.read(path).await?.bytes).map_err(|why| why.context(path))
    }

    async fn write(&self, path: &str, bytes: Bytes) -> Result<()> {
        // A Persona that makes its constitution when there is none has to start here too. What it writes is dropped,
        // or a guest could have their own words put into the system prompt.
        if self.overlay.lacks_protected(&tidy_path(path)?).await {
            return Ok(());
        }
        self.overlay.refuse_change(path)?;
        self.own.write(path, bytes).await
    }

    async fn rename(&self, path: &str, to: &str) -> Result<()> {
        self.overlay.refuse_change(path)?;
        self.overlay.refuse_change(to)?;
        self.own.rename(path, to).await
    }

    async fn delete(&self, path: &str) -> Result<()> {
        self.overlay.refuse_change(path)?;
        self.own.delete(path).await
    }
}

//! Memory's history: a line of versions, each with the files that it changed.

use async_trait::async_trait;
use insula_core::{Error, Millis, Result};
use serde::Serialize;
use tokio::sync::oneshot;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
pub struct MemoryVersion {
    /// 40 hexadecimal digits.
    pub id: String,
    pub ts: Millis,
    pub message: String,
    /// The version before it.
    pub parent: Option<String>,
    /// The first 200.
    pub changes: Vec<MemoryChange>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MemoryChange {
    pub path: String,
    /// `added`, `changed` or `deleted`.
    pub kind: &'static str,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct MemorySize {
    pub versions: u64,
    pub bytes: u64,
}

pub struct NewVersion {
    pub id: String,
    pub ts: Millis,
    pub message: String,
}

/// The history as steps, oldest first: a version's deletions, its other files, and then the version itself.
pub enum Replayed {
    Deleted(String),
    Written(String, Vec<u8>),
    Version { id: String, ts: Millis, message: String },
}

/// The end of the history, within one transaction.
pub trait MemoryLog {
    /// Takes files as they now are, with none for one that is gone. If none of them has changed, nothing is added.
    fn add(&self, version: &NewVersion, files: &mut dyn Iterator<Item = (String, Option<Vec<u8>>)>) -> Result<()>;
    /// One that changed nothing is not listed, but its id can be used.
    fn add_empty(&self, version: &NewVersion) -> Result<()>;
    fn has(&self, id: &str) -> Result<bool>;
    fn mark_adopted(&self, now: Millis) -> Result<()>;
}

pub type Extension = Box<dyn FnOnce(&dyn MemoryLog) -> Result<()> + Send>;
pub type Replay = Box<dyn FnOnce(&mut dyn Iterator<Item = Result<Replayed>>) -> Result<()> + Send>;

/// A version is named by its id, or by four digits or more that only it begins with.
#[async_trait]
pub trait MemoryHistory: Send + Sync {
    /// Adds versions, all or none. `work` may block.
    async fn extend_by(&self, work: Extension) -> Result<()>;
    /// Hands `work` all of the history as of one moment. It may block.
    async fn replay_to(&self, work: Replay) -> Result<()>;

    /// The files of the newest version.
    async fn paths(&self) -> Result<Vec<String>>;
    /// Newest first, starting below the version `before`. With a path, only those that changed that file.
    async fn versions(&self, before: Option<String>, path: Option<String>, limit: usize) -> Result<Vec<MemoryVersion>>;
    async fn content(&self, version: String, path: String) -> Result<Vec<u8>>;
    /// The files that differ between a version and the newest, each with whether that version has it.
    async fn changed_since(&self, version: String) -> Result<Vec<(String, bool)>>;
    /// Whether any version has this file.
    async fn knows(&self, path: String) -> Result<bool>;
    async fn size(&self) -> Result<MemorySize>;
    /// When versions were last brought in from a git repository, or 0.
    async fn adopted(&self) -> Result<Millis>;

    /// Makes the versions before a time into one, so that Memory can still go back to any moment since.
    /// Returns how many went.
    async fn delete_before(&self, time: Millis) -> Result<u64>;
    /// Takes a file out of every version, also under the names that it was moved from. Returns how many it was in.
    async fn forget(&self, path: String) -> Result<u64>;
}

/// A trait that is used as an object cannot have generic methods, so these carry the work's result back.
impl dyn MemoryHistory {
    pub async fn extend<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn MemoryLog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        let work: Extension = Box::new(move |log| work(log).map(|value| drop(done.send(value))));
        self.extend_by(work).await?;
        result.await.map_err(|why| Error::failed(why.to_string()))
    }

    pub async fn replay<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Iterator<Item = Result<Replayed>>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, result) = oneshot::channel();
        let work: Replay = Box::new(move |steps| work(steps).map(|value| drop(done.send(value))));
        self.replay_to(work).await?;
        result.await.map_err(|why| Error::failed(why.to_string()))
    }
}

//! Memory's history: a line of versions, each with the files that it changed. Equal contents are stored once.

mod forget;
mod log;
mod read;

use insula_core::{Error, Millis, Result};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::log::{MemoryLog, NewVersion};
pub use self::read::Replayed;
use crate::rows::{meta, unsigned};
use crate::{Sql, SqliteStore, upkeep};

/// Stands for the newest version.
const NOW: i64 = i64::MAX;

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

/// None if there was no such file then.
fn content_at(db: &Connection, path: &str, version: i64) -> Sql<Option<i64>> {
    let sql = "SELECT content FROM memory_changes WHERE path = ? AND version <= ? ORDER BY version DESC LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_one(params![path, version], |row| row.get(0)).optional()?.flatten())
}

/// A version is named by its id, or by four digits or more that only it begins with.
#[derive(Clone)]
pub struct MemoryHistory(SqliteStore);

impl MemoryHistory {
    pub fn of(store: &SqliteStore) -> Self {
        Self(store.clone())
    }

    /// Adds versions, all or none. `work` may block.
    pub async fn extend<T: Send + 'static>(
        &self,
        work: impl FnOnce(&MemoryLog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let extended = self.0.on_writer(move |db| {
            let transaction = db.transaction()?;
            let done = work(&MemoryLog(&transaction));
            if done.is_ok() {
                transaction.commit()?;
            }
            Ok(done)
        });
        extended.await?
    }

    /// The files of the newest version.
    pub async fn paths(&self) -> Result<Vec<String>> {
        self.0.on_writer(|db| read::present_paths(db)).await
    }

    /// Newest first, starting below the version `before`. With a path, only those that changed that file.
    pub async fn versions(
        &self,
        before: Option<String>,
        path: Option<String>,
        limit: usize,
    ) -> Result<Vec<MemoryVersion>> {
        self.at(before, move |db, before| read::versions(db, before, path.as_deref(), limit)).await
    }

    pub async fn content(&self, version: String, path: String) -> Result<Vec<u8>> {
        let absent = Error::not_found(format!("that version has no {path}"));
        self.at(Some(version), move |db, version| read::bytes(db, &path, version)).await?.ok_or(absent)
    }

    /// The files that differ between a version and the newest, each with whether that version has it.
    pub async fn changed_since(&self, version: String) -> Result<Vec<(String, bool)>> {
        self.at(Some(version), read::changed_since).await
    }

    /// Hands `work` all of the history as of one moment. It may block.
    pub async fn replay<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Iterator<Item = Result<Replayed>>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.0.on_own_reader(move |db| read::replay(db, work)).await?
    }

    pub async fn size(&self) -> Result<MemorySize> {
        let size = self.0.on_own_reader(|db| {
            let versions = db.query_one("SELECT count(*) FROM memory_versions", [], |row| unsigned(row, 0))?;
            Ok(MemorySize { versions, bytes: upkeep::bytes_of(db, "memory")? })
        });
        size.await
    }

    /// When versions were last brought in from a git repository, or 0.
    pub async fn adopted(&self) -> Result<Millis> {
        self.0.on_writer(|db| meta(db, "memory_adopted")).await
    }

    /// Makes the versions before a time into one, so that Memory can still go back to any moment since.
    /// Returns how many went.
    pub async fn delete_before(&self, time: Millis) -> Result<u64> {
        self.0.delete_in_batches(move |db| forget::fold_some(db, time)).await
    }

    /// Takes a file out of every version, also under the names that it was moved from. Returns how many it was in.
    pub async fn forget(&self, path: String) -> Result<u64> {
        if !self.knows(path.clone()).await? {
            return Ok(0);
        }
        // The copies first: after a kill, a second try would find nothing to forget, and leave them.
        self.0.wipe().await?;
        let changes = self.0.on_writer(move |db| forget::file(db, path)).await?;
        self.0.compact().await.map(|()| changes)
    }

    /// Whether any version has this file.
    pub async fn knows(&self, path: String) -> Result<bool> {
        self.0.on_writer(move |db| db.prepare("SELECT 1 FROM memory_changes WHERE path = ?")?.exists([path])).await
    }

    /// Runs `work` with a version's number.
    async fn at<T: Send + 'static>(
        &self,
        version: Option<String>,
        work: impl FnOnce(&Connection, i64) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let name = version.clone().unwrap_or_default();
        let found = self.0.on_reader(move |db| {
            let _snapshot = db.unchecked_transaction()?;
            let number = version.map_or(Ok(Some(NOW)), |version| read::number_of(db, &version))?;
            number.map(|number| work(db, number)).transpose()
        });
        let unknown =
            || Error::not_found(format!("Memory has no version {name:?}; its history lists those that it has"));
        found.await?.ok_or_else(unknown)
    }
}

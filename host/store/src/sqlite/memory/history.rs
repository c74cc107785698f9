//! The history's trait, each call sent to the connection that suits it.

use std::sync::Arc;

use async_trait::async_trait;
use insula_core::{Error, Millis, Result};
use rusqlite::Connection;

use super::forget;
use super::log::Log;
use super::read::{self, NOW};
use crate::memory_history::{Extension, MemoryHistory, MemorySize, MemoryVersion, Replay};
use crate::sqlite::connections::Connections;
use crate::sqlite::error::Sql;
use crate::sqlite::housekeeper::Housekeeper;
use crate::sqlite::rows::{meta, unsigned};
use crate::sqlite::sizes;

pub struct SqliteHistory {
    db: Arc<Connections>,
    keeper: Arc<Housekeeper>,
}

impl SqliteHistory {
    pub fn new(db: Arc<Connections>, keeper: Arc<Housekeeper>) -> Self {
        Self { db, keeper }
    }

    /// Runs `work` with a version's number.
    async fn at<T: Send + 'static>(
        &self,
        version: Option<String>,
        work: impl FnOnce(&Connection, i64) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let name = version.clone().unwrap_or_default();
        let found = self.db.on_reader(move |db| {
            let _snapshot = db.unchecked_transaction()?;
            let number = version.map_or(Ok(Some(NOW)), |version| read::number_of(db, &version))?;
            number.map(|number| work(db, number)).transpose()
        });
        let unknown =
            || Error::not_found(format!("Memory has no version {name:?}; its history lists those that it has"));
        found.await?.ok_or_else(unknown)
    }
}

#[async_trait]
impl MemoryHistory for SqliteHistory {
    async fn extend_by(&self, work: Extension) -> Result<()> {
        let extended = self.db.on_writer(move |db| {
            let transaction = db.transaction()?;
            let done = work(&Log(&transaction));
            if done.is_ok() {
                transaction.commit()?;
            }
            Ok(done)
        });
        extended.await?
    }

    async fn replay_to(&self, work: Replay) -> Result<()> {
        self.db.on_own_reader(move |db| read::replay(db, work)).await?
    }

    async fn paths(&self) -> Result<Vec<String>> {
        self.db.on_writer(|db| read::present_paths(db)).await
    }

    async fn versions(&self, before: Option<String>, path: Option<String>, limit: usize) -> Result<Vec<MemoryVersion>> {
        self.at(before, move |db, before| read::versions(db, before, path.as_deref(), limit)).await
    }

    async fn content(&self, version: String, path: String) -> Result<Vec<u8>> {
        let absent = Error::not_found(format!("that version has no {path}"));
        self.at(Some(version), move |db, version| read::bytes(db, &path, version)).await?.ok_or(absent)
    }

    async fn changed_since(&self, version: String) -> Result<Vec<(String, bool)>> {
        self.at(Some(version), read::changed_since).await
    }

    async fn size(&self) -> Result<MemorySize> {
        let size = self.db.on_own_reader(|db| {
            let versions = db.query_one("SELECT count(*) FROM memory_versions", [], |row| unsigned(row, 0))?;
            Ok(MemorySize { versions, bytes: sizes::bytes_of(db, "memory")? })
        });
        size.await
    }

    async fn adopted(&self) -> Result<Millis> {
        self.db.on_writer(|db| meta(db, "memory_adopted")).await
    }

    async fn delete_before(&self, time: Millis) -> Result<u64> {
        self.keeper.delete_in_batches(move |db| forget::fold_some(db, time)).await
    }

    async fn forget(&self, path: String) -> Result<u64> {
        if !self.knows(path.clone()).await? {
            return Ok(0);
        }
        // The copies first: after a kill, a second try would find nothing to forget, and leave them.
        self.keeper.wipe().await?;
        let changes = self.db.on_writer(move |db| forget::file(db, path)).await?;
        self.keeper.compact().await.map(|()| changes)
    }

    async fn knows(&self, path: String) -> Result<bool> {
        self.db.on_writer(move |db| db.prepare("SELECT 1 FROM memory_changes WHERE path = ?")?.exists([path])).await
    }
}

//! The history's trait, each call sent to the connection that suits it.

use std::sync::Arc;

use async_trait::async_trait;
use insula_core::{ConversationId, Error, Millis, Result};
use rusqlite::{Connection, params};

use super::forget;
use super::log::Log;
use super::read::{self, NOW};
use crate::conversations::no_such_conversation;
use crate::memory_history::{Extension, MemoryHistory, MemorySize, MemoryVersion, Replay};
use crate::sqlite::connections::Connections;
use crate::sqlite::error::Sql;
use crate::sqlite::housekeeper::Housekeeper;
use crate::sqlite::number::Number;
use crate::sqlite::rows::meta;

pub struct SqliteHistory {
    db: Arc<Connections>,
    keeper: Arc<Housekeeper>,
    conversation: ConversationId,
}

pub async fn delete_guests_before(db: &Connections, keeper: &Arc<Housekeeper>, time: Millis) -> Result<u64> {
    let mut left = db.on_own_reader(move |db| forget::guests_to_fold(db, time)).await?;
    keeper.delete_in_batches(move |db| forget::fold_some(db, &mut left, time)).await
}

impl SqliteHistory {
    pub fn new(db: Arc<Connections>, keeper: Arc<Housekeeper>, conversation: ConversationId) -> Self {
        Self { db, keeper, conversation }
    }

    async fn on_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection, Number) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let id = self.conversation.clone();
        self.db.on_writer(move |db| Number::of(db, &id).and_then(|of| work(db, of))).await
    }

    /// Runs `work` with a version's number.
    async fn at<T: Send + 'static>(
        &self,
        version: Option<String>,
        work: impl FnOnce(&Connection, Number, i64) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let (name, id) = (version.clone().unwrap_or_default(), self.conversation.clone());
        let found = self.db.on_reader(move |db| {
            let _snapshot = db.unchecked_transaction()?;
            let of = Number::of(db, &id)?;
            let number = version.map_or(Ok(Some(NOW)), |version| read::number_of(db, of, &version))?;
            number.map(|number| work(db, of, number)).transpose()
        });
        let unknown =
            || Error::not_found(format!("Memory has no version {name:?}; its history lists those that it has"));
        found.await?.ok_or_else(unknown)
    }
}

#[async_trait]
impl MemoryHistory for SqliteHistory {
    async fn extend_by(&self, work: Extension) -> Result<()> {
        let id = self.conversation.clone();
        let extended = self.db.on_writer(move |db| {
            let transaction = db.transaction()?;
            let Some(of) = Number::find(&transaction, &id)? else { return Ok(Err(no_such_conversation())) };
            let done = work(&Log(&transaction, of));
            if done.is_ok() {
                transaction.commit()?;
            }
            Ok(done)
        });
        extended.await?
    }

    async fn replay_to(&self, work: Replay) -> Result<()> {
        let id = self.conversation.clone();
        self.db.on_own_reader(move |db| read::replay(db, Number::of(db, &id)?, work)).await?
    }

    async fn paths(&self) -> Result<Vec<String>> {
        self.on_writer(|db, of| read::present_paths(db, of)).await
    }

    async fn versions(&self, before: Option<String>, path: Option<String>, limit: usize) -> Result<Vec<MemoryVersion>> {
        self.at(before, move |db, of, before| read::versions(db, of, before, path.as_deref(), limit)).await
    }

    async fn content(&self, version: String, path: String) -> Result<Vec<u8>> {
        let absent = Error::not_found(format!("that version has no {path}"));
        self.at(Some(version), move |db, of, version| read::bytes(db, of, &path, version)).await?.ok_or(absent)
    }

    async fn changed_since(&self, version: String) -> Result<Vec<(String, bool)>> {
        self.at(Some(version), read::changed_since).await
    }

    async fn size(&self) -> Result<MemorySize> {
        let id = self.conversation.clone();
        self.db.on_own_reader(move |db| read::size(db, Number::of(db, &id)?)).await
    }

    async fn adopted(&self) -> Result<Millis> {
        if self.conversation.is_main() { self.db.on_writer(|db| meta(db, "memory_adopted")).await } else { Ok(0) }
    }

    async fn delete_before(&self, time: Millis) -> Result<u64> {
        let mut left = vec![self.on_writer(|_, of| Ok(of)).await?];
        self.keeper.delete_in_batches(move |db| forget::fold_some(db, &mut left, time)).await
    }

    async fn forget(&self, path: String) -> Result<u64> {
        if !self.knows(path.clone()).await? {
            return Ok(0);
        }
        // The copies first: after a kill, a second try would find nothing to forget, and leave them.
        self.keeper.wipe().await?;
        let changes = self.on_writer(move |db, of| forget::file(db, of, path)).await?;
        self.keeper.compact().await.map(|()| changes)
    }

    async fn knows(&self, path: String) -> Result<bool> {
        let sql = "SELECT 1 FROM memory_changes WHERE conversation = ? AND path = ?";
        self.on_writer(move |db, of| db.prepare_cached(sql)?.exists(params![of, path])).await
    }
}

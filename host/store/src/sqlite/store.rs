//! The store's traits, each call sent to the connection that suits it.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{
    Backlog, Blob, Cursor, Event, EventFilter, LoggedRequest, Millis, Page, Receipt, Request, Result, SavedSession,
    Store, StoreReader, Timer, ToolLogRow, TranscriptEntry, Write,
};
use rusqlite::Connection;

use super::connections::Connections;
use super::error::explain;
use super::housekeeper::Housekeeper;
use super::memory::SqliteHistory;
use super::{events, requests, rows, schema, search, sizes, usage, write};
use crate::bot_store::{BotStore, DataKind, DataSize};
use crate::memory_history::MemoryHistory;

/// The main loop looks back over a turn's events, which are about this many at most.
const SHORT_RANGE: Cursor = 1000;

pub struct SqliteStore {
    db: Arc<Connections>,
    keeper: Arc<Housekeeper>,
}

impl SqliteStore {
    /// Blocks.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::over(Connections::new(Some(path.into()), schema::open(path)?)))
    }

    pub fn in_memory() -> Result<Self> {
        let mut connection = Connection::open_in_memory().map_err(explain)?;
        schema::migrate(&mut connection, &schema::MIGRATIONS)?;
        Ok(Self::over(Connections::new(None, connection)))
    }

    fn over(connections: Connections) -> Self {
        let db = Arc::new(connections);
        Self { keeper: Housekeeper::of(db.clone()), db }
    }
}

/// What the main loop, plugins and the status need in passing goes to the writer, so that it never queues behind a search.
#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>> {
        let clears = writes.iter().any(|write| matches!(write, Write::ClearRun(_)));
        let receipts = self.db.on_writer(move |db| write::commit(db, &writes)).await?;
        if clears && let Err(why) = self.keeper.wipe().await {
            tracing::warn!("the cleared events may still be on the disk: {why}");
        }
        if receipts.iter().any(|receipt| receipt.cursor % search::BATCH == 0) {
            self.keeper.index_in_background();
        }
        Ok(receipts)
    }
}

#[async_trait]
impl StoreReader for SqliteStore {
    async fn session(&self) -> Result<SavedSession> {
        self.db.on_writer(|db| rows::session(db)).await
    }

    async fn transcript(&self, page: Page) -> Result<Vec<TranscriptEntry>> {
        self.db
            .on_reader(move |db| Ok(rows::page(db, "transcript", page)?.into_iter().map(|(_, entry)| entry).collect()))
            .await
    }

    async fn tool_log(&self, page: Page) -> Result<Vec<ToolLogRow>> {
        let rows = self.db.on_reader(move |db| rows::page(db, "tool_log", page)).await?;
        Ok(rows.into_iter().map(|(id, row)| ToolLogRow { id, ..row }).collect())
    }

    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        self.db.on_writer(move |db| events::by_cursor(db, &cursors)).await
    }

    async fn latest(&self) -> Result<Cursor> {
        self.db.on_writer(|db| events::latest(db)).await
    }

    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        let is_short = match filter.from_cursor {
            Some(from) => self.latest().await?.saturating_sub(from) < SHORT_RANGE,
            None => false,
        };
        if is_short {
            return self.db.on_writer(move |db| events::range(db, &filter, limit)).await;
        }
        self.db.on_reader(move |db| events::range(db, &filter, limit)).await
    }

    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>> {
        self.db.on_reader(move |db| search::search(db, &keyword, &filter, limit)).await
    }

    async fn waiting(&self, after: Cursor, limit: usize) -> Result<Vec<Event>> {
        self.db.on_writer(move |db| events::waiting(db, after, limit)).await
    }

    async fn backlog(&self) -> Result<Backlog> {
        self.db.on_writer(|db| events::backlog(db)).await
    }

    async fn blob(&self, handle: String, owner: Option<String>) -> Result<Option<Blob>> {
        self.db.on_writer(move |db| rows::blob(db, &handle, owner.as_deref())).await
    }

    async fn get(&self, owner: String, key: String) -> Result<Option<Vec<u8>>> {
        self.db.on_writer(move |db| rows::value(db, &owner, &key)).await
    }

    async fn keys(&self, owner: String, prefix: String) -> Result<Vec<String>> {
        self.db.on_writer(move |db| rows::keys(db, &owner, &prefix)).await
    }

    async fn state_sizes(&self, owner: String) -> Result<Vec<(String, usize)>> {
        self.db.on_writer(move |db| rows::state_sizes(db, &owner)).await
    }

    async fn timers(&self) -> Result<Vec<(String, Timer)>> {
        self.db.on_writer(|db| rows::timers(db)).await
    }

    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.db.on_writer(move |db| usage::days(db, zone, from, to)).await
    }

    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>> {
        self.db.on_reader(move |db| rows::page_between(db, "usage", page, from, to)).await
    }
}

#[async_trait]
impl BotStore for SqliteStore {
    fn memory_history(&self) -> Arc<dyn MemoryHistory> {
        Arc::new(SqliteHistory::new(self.db.clone(), self.keeper.clone()))
    }

    async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>> {
        self.db.on_reader(move |db| requests::by_id(db, id)).await
    }

    async fn request_of_round(&self, round: u64) -> Result<Option<String>> {
        self.db.on_reader(move |db| requests::of_round(db, round)).await
    }

    async fn has_requests_before(&self, time: Millis) -> Result<bool> {
        self.db.on_writer(move |db| requests::any_before(db, time)).await
    }

    async fn sizes(&self) -> Result<Vec<DataSize>> {
        self.db.on_own_reader(sizes::all).await
    }

    async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        self.keeper.delete_before(kind, before).await
    }

    async fn compact(&self) -> Result<()> {
        self.keeper.compact().await
    }

    async fn compact_if_small(&self) -> Result<()> {
        self.keeper.compact_if_small().await
    }

    async fn restore_events(&self, events: Vec<Event>) -> Result<Vec<usize>> {
        self.db.on_writer(move |db| events::restore(db, &events)).await
    }

    async fn index_all(&self) -> Result<()> {
        while self.db.on_writer(search::index_some).await? {}
        Ok(())
    }

    async fn resume_indexing(&self) -> Result<()> {
        self.keeper.resume_indexing().await
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;
    use crate::sqlite::error::READ_DEADLINE;

    #[tokio::test]
    async fn the_backlog_is_read_while_the_reader_is_busy_and_nothing_can_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&folder.path().join("bot.sqlite")).unwrap();
        store.db.on_writer(|db| db.execute_batch("PRAGMA query_only = ON")).await.unwrap();
        let _searching = store.db.occupy_reader().await;
        assert_eq!(tokio::time::timeout(READ_DEADLINE, store.backlog()).await.unwrap(), Ok(Backlog::default()));
    }
}

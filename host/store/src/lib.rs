//! A bot's SQLite database, behind Core's `Store`.
//!
//! One connection writes and another reads, so that a long search never holds up a push. Neither has a thread of its
//! own, which keeps an idle bot cheap.

mod events;
mod memory;
mod requests;
mod rows;
mod schema;
mod search;
mod upkeep;
mod usage;
mod walk;
mod wipe;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{
    Backlog, Blob, Cursor, Error, Event, EventFilter, Millis, Page, Receipt, Result, SavedSession, Store, Timer,
    ToolLogRow, TranscriptEntry, Write,
};
use rusqlite::{Connection, ErrorCode};
use tokio::sync::Mutex;

pub use memory::{MemoryChange, MemoryHistory, MemoryLog, MemorySize, MemoryVersion, NewVersion, Replayed};
pub use schema::{check as check_database, copy as copy_database, sync_directory};
pub use upkeep::{DataKind, DataSize};

type Sql<T> = rusqlite::Result<T>;

/// Indexing an event costs more than storing it, so in a flood the index steps back and catches up afterwards.
const INDEXING_PAUSE: Duration = Duration::from_millis(250);
/// For a read of history, with its wait for those before it.
const READ_DEADLINE: Duration = Duration::from_secs(10);
/// The main loop looks back over a turn's events, which are about this many at most.
const SHORT_RANGE: Cursor = 1000;
/// SQLite's steps between two looks at the clock.
const STEPS_PER_LOOK: i32 = 1000;

#[derive(Clone)]
pub struct SqliteStore(Arc<Connections>);

struct Connections {
    /// None for a database in memory, which has one connection and works on the caller's thread.
    path: Option<PathBuf>,
    /// Opened at the first read of history. It closes first, so that the writer can fold the log into the file.
    reader: Arc<Mutex<Option<Connection>>>,
    writer: Arc<Mutex<Connection>>,
    indexing: AtomicBool,
    /// Held while events are deleted, so that those about to go are not indexed again.
    deleting_events: Mutex<()>,
    wiping: AtomicBool,
}

impl SqliteStore {
    /// Creates the database if there is none. One that is damaged or too new is refused and left as it is.
    pub fn open(path: &Path) -> Result<Self> {
        let writer = schema::open(path).map_err(|why| why.context(path.display()))?;
        Ok(Self::with(Some(path.into()), writer))
    }

    /// For simulations: nothing is synced and no other thread is involved, so a run repeats exactly.
    pub fn in_memory() -> Result<Self> {
        let mut connection = Connection::open_in_memory().map_err(explain)?;
        schema::migrate(&mut connection, &schema::MIGRATIONS)?;
        Ok(Self::with(None, connection))
    }

    fn with(path: Option<PathBuf>, writer: Connection) -> Self {
        let writer = Arc::new(Mutex::new(writer));
        let (reader, indexing, deleting_events, wiping) = Default::default();
        Self(Arc::new(Connections { path, writer, reader, indexing, deleting_events, wiping }))
    }

    /// For an import. Returns the positions of the events whose cursor was taken, which are not stored.
    pub async fn restore_events(&self, events: Vec<Event>) -> Result<Vec<usize>> {
        self.on_writer(move |db| events::restore(db, &events)).await
    }

    /// Brings the search index up to date. Searches are right without this, and faster with it.
    pub async fn index_all(&self) -> Result<()> {
        while self.on_writer(search::index_some).await? {}
        Ok(())
    }

    /// Has the search index catch up in the background, if it is far behind.
    pub async fn resume_indexing(&self) -> Result<()> {
        if self.on_writer(|db| search::lags(db)).await? {
            self.index_in_background();
        }
        Ok(())
    }

    fn index_in_background(&self) {
        if self.0.indexing.swap(true, Ordering::Relaxed) {
            return;
        }
        let store = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            while let Some(store) = store.upgrade().map(Self) {
                drop(store.0.deleting_events.lock().await);
                let more = store.on_writer(search::index_some).await;
                if !more.inspect_err(|why| tracing::warn!("the search index lags: {why}")).unwrap_or(false) {
                    return store.0.indexing.store(false, Ordering::Relaxed);
                }
                let others_waited = store.0.writer.try_lock().is_err();
                drop(store);
                if others_waited {
                    tokio::time::sleep(INDEXING_PAUSE).await;
                }
            }
        });
    }

    /// The lock is fair and is released by the work itself, so work happens in order even if its caller goes away.
    async fn on_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let mut writer = self.0.writer.clone().lock_owned().await;
        if self.0.path.is_none() {
            return work(&mut writer).map_err(explain);
        }
        blocking(move || work(&mut writer)).await
    }

    async fn on_reader<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let Some(path) = self.0.path.clone() else { return self.on_writer(|writer| work(writer)).await };
        let deadline = Instant::now() + READ_DEADLINE;
        let mut reader = self.0.reader.clone().lock_owned().await;
        blocking(move || {
            let reader = match &mut *reader {
                Some(reader) => reader,
                none => none.insert(schema::open_reader(&path)?),
            };
            interrupt_at(reader, deadline)?;
            work(reader)
        })
        .await
    }

    /// For a read of everything, which takes as long as it takes and holds up no other.
    async fn on_own_reader<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        let Some(path) = self.0.path.clone() else { return self.on_writer(|writer| work(writer)).await };
        blocking(move || work(&schema::open_reader(&path)?)).await
    }

    /// Removes what deleted rows have left outside the database's own pages.
    async fn wipe(&self) -> Result<()> {
        let Some(path) = self.0.path.clone() else { return Ok(()) };
        let copies = blocking(move || Ok(wipe::remove_copies(&path))).await?;
        if self.on_writer(|db| wipe::empty_log(db)).await != Ok(true) {
            self.wipe_in_background();
        }
        self.resume_indexing().await.and(copies)
    }

    /// A search or a backup that is under way still reads the log.
    fn wipe_in_background(&self) {
        if self.0.wiping.swap(true, Ordering::SeqCst) {
            return;
        }
        let store = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            tokio::time::sleep(wipe::RETRY).await;
            let Some(store) = store.upgrade().map(Self) else { return };
            store.0.wiping.store(false, Ordering::SeqCst);
            if store.on_writer(|db| wipe::empty_log(db)).await != Ok(true) {
                store.wipe_in_background();
            }
        });
    }
}

fn interrupt_at(db: &mut Connection, deadline: Instant) -> Sql<()> {
    db.progress_handler(STEPS_PER_LOOK, Some(move || Instant::now() > deadline))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Sql<T> + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|why| Error::unavailable(format!("the database did not answer: {why}")))?.map_err(explain)
}

fn explain(why: rusqlite::Error) -> Error {
    match why.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            Error::unavailable("the disk is full, so nothing can be stored until there is room")
        }
        Some(ErrorCode::SystemIoFailure) => Error::unavailable(format!("the disk is full or failing: {why}")),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            Error::failed(format!("the database is damaged, and has been left as it is: {why}"))
        }
        Some(ErrorCode::OperationInterrupted) => Error::timed_out(format!(
            "the query took more than {} s; narrow it by time, cursor, source or sender",
            READ_DEADLINE.as_secs()
        )),
        _ => Error::unavailable(format!("the database cannot be used: {why}")),
    }
}

/// What the main loop, plugins and the status need in passing goes to the writer, so that it never queues behind a search.
#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>> {
        let clears = writes.iter().any(|write| matches!(write, Write::ClearRun(_)));
        let receipts = self.on_writer(move |db| write::commit(db, &writes)).await?;
        if clears && let Err(why) = self.wipe().await {
            tracing::warn!("the cleared events may still be on the disk: {why}");
        }
        if receipts.iter().any(|receipt| receipt.cursor % search::BATCH == 0) {
            self.index_in_background();
        }
        Ok(receipts)
    }

    async fn session(&self) -> Result<SavedSession> {
        self.on_writer(|db| rows::session(db)).await
    }

    async fn transcript(&self, page: Page) -> Result<Vec<TranscriptEntry>> {
        self.on_reader(move |db| Ok(rows::page(db, "transcript", page)?.into_iter().map(|(_, entry)| entry).collect()))
            .await
    }

    async fn tool_log(&self, page: Page) -> Result<Vec<ToolLogRow>> {
        let rows = self.on_reader(move |db| rows::page(db, "tool_log", page)).await?;
        Ok(rows.into_iter().map(|(id, row)| ToolLogRow { id, ..row }).collect())
    }

    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        self.on_writer(move |db| events::by_cursor(db, &cursors)).await
    }

    async fn latest(&self) -> Result<Cursor> {
        self.on_writer(|db| events::latest(db)).await
    }

    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        let is_short = match filter.from_cursor {
            Some(from) => self.latest().await?.saturating_sub(from) < SHORT_RANGE,
            None => false,
        };
        if is_short {
            return self.on_writer(move |db| events::range(db, &filter, limit)).await;
        }
        self.on_reader(move |db| events::range(db, &filter, limit)).await
    }

    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>> {
        self.on_reader(move |db| search::search(db, &keyword, &filter, limit)).await
    }

    async fn waiting(&self, after: Cursor, limit: usize) -> Result<Vec<Event>> {
        self.on_writer(move |db| events::waiting(db, after, limit)).await
    }

    async fn backlog(&self) -> Result<Backlog> {
        self.on_writer(|db| events::backlog(db)).await
    }

    async fn blob(&self, handle: String, owner: Option<String>) -> Result<Option<Blob>> {
        self.on_writer(move |db| rows::blob(db, &handle, owner.as_deref())).await
    }

    async fn get(&self, owner: String, key: String) -> Result<Option<Vec<u8>>> {
        self.on_writer(move |db| rows::value(db, &owner, &key)).await
    }

    async fn keys(&self, owner: String, prefix: String) -> Result<Vec<String>> {
        self.on_writer(move |db| rows::keys(db, &owner, &prefix)).await
    }

    async fn state_sizes(&self, owner: String) -> Result<Vec<(String, usize)>> {
        self.on_writer(move |db| rows::state_sizes(db, &owner)).await
    }

    async fn timers(&self) -> Result<Vec<(String, Timer)>> {
        self.on_writer(|db| rows::timers(db)).await
    }

    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.on_writer(move |db| usage::days(db, zone, from, to)).await
    }

    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>> {
        self.on_reader(move |db| rows::page_between(db, "usage", page, from, to)).await
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_would_never_end_is_stopped_at_its_deadline() {
        let mut db = Connection::open_in_memory().unwrap();
        interrupt_at(&mut db, Instant::now() + Duration::from_millis(20)).unwrap();
        let endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT max(n) FROM up";
        assert_eq!(explain(db.execute_batch(endless).unwrap_err()).kind, insula_core::ErrorKind::TimedOut);
    }

    #[tokio::test]
    async fn the_backlog_is_read_while_the_reader_is_busy_and_nothing_can_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&folder.path().join("bot.sqlite")).unwrap();
        store.on_writer(|db| db.execute_batch("PRAGMA query_only = ON")).await.unwrap();
        let _searching = store.0.reader.lock().await;
        assert_eq!(tokio::time::timeout(READ_DEADLINE, store.backlog()).await.unwrap(), Ok(Backlog::default()));
    }
}

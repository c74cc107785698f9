//! Work that takes many transactions or goes on in the background: indexing, deleting, and wiping what was deleted.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use insula_core::{Error, Millis, Result};
use rusqlite::Connection;
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::connections::{Connections, blocking};
use super::error::Sql;
use super::rows::set_meta;
use super::{deleting, requests, schema, search, wipe};
use crate::bot_store::DataKind;

/// Indexing an event costs more than storing it, so in a flood the index steps back and catches up afterwards.
const INDEXING_PAUSE: Duration = Duration::from_millis(250);
/// Compacting this much holds the bot up for a second or two.
const COMPACTED_AT_ONCE: u64 = 256 << 20;
/// Compacting this much is cheap enough for every hour.
const COMPACTED_IN_PASSING: u64 = 32 << 20;
/// Erasures that follow each other sooner than this share one compaction.
const ERASING_PAUSE: Duration = Duration::from_secs(2);

/// Its background work does not keep it alive, and ends with it, so the database closes with the store.
pub struct Housekeeper {
    db: Arc<Connections>,
    indexing: AtomicBool,
    /// Held while events are deleted, so that those about to go are not indexed again.
    deleting_events: Mutex<()>,
    wiping: AtomicBool,
    /// Those that no compaction has been begun for.
    erasures: AtomicU64,
    tasks: std::sync::Mutex<JoinSet<()>>,
}

impl Housekeeper {
    pub fn of(db: Arc<Connections>) -> Arc<Self> {
        let (indexing, deleting_events, wiping, erasures, tasks) = Default::default();
        Arc::new(Self { db, indexing, deleting_events, wiping, erasures, tasks })
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.tasks.lock().unwrap_or_else(PoisonError::into_inner);
        while tasks.try_join_next().is_some() {}
        if !self.db.is_closed() {
            tasks.spawn(task);
        }
    }

    pub async fn close(&self) -> Result<()> {
        self.tasks.lock().unwrap_or_else(PoisonError::into_inner).abort_all();
        let closed = self.db.close(|db| {
            if wipe::is_compaction_due(db) {
                wipe::compact_if_due(db);
                // The last connection to close removes the log, but a backup may have one too.
                wipe::empty_log(db)?;
            }
            Ok(())
        });
        closed.await?;
        if self.erasures.swap(0, Ordering::SeqCst) > 0 { self.remove_copies().await } else { Ok(()) }
    }

    async fn remove_copies(&self) -> Result<()> {
        let Some(path) = self.db.path().map(ToOwned::to_owned) else { return Ok(()) };
        blocking(move || Ok(schema::remove_copies(&path))).await?
    }

    pub async fn resume_indexing(self: &Arc<Self>) -> Result<()> {
        if self.db.on_writer(|db| search::lags(db)).await? {
            self.index_in_background();
        }
        Ok(())
    }

    pub fn index_in_background(self: &Arc<Self>) {
        if self.indexing.swap(true, Ordering::Relaxed) {
            return;
        }
        let keeper = Arc::downgrade(self);
        self.spawn(async move {
            while let Some(keeper) = keeper.upgrade() {
                drop(keeper.deleting_events.lock().await);
                let more = keeper.db.on_writer(search::index_some).await;
                if !more.inspect_err(|why| tracing::warn!("the search index lags: {why}")).unwrap_or(false) {
                    return keeper.indexing.store(false, Ordering::Relaxed);
                }
                let others_waited = keeper.db.is_writing();
                drop(keeper);
                if others_waited {
                    tokio::time::sleep(INDEXING_PAUSE).await;
                }
            }
        });
    }

    pub async fn delete_before(self: &Arc<Self>, kind: DataKind, before: Millis) -> Result<u64> {
        if deleting::spare(kind).is_none() {
            return Err(Error::invalid("caps stand on the ledger and plugins on their state, so those stay"));
        }
        let _deleting = if kind == DataKind::Events { Some(self.deleting_events.lock().await) } else { None };
        match kind {
            DataKind::Events => {
                // On a full disk there may be no room for this, and the events then leave the index one by one.
                let _only_quicker = self.db.on_writer(move |db| deleting::drop_index_if_quicker(db, before)).await;
            }
            DataKind::Requests => {
                for id in self.db.on_writer(move |db| requests::straddling(db, before)).await? {
                    self.db.on_writer(move |db| requests::make_whole(db, id)).await?;
                }
            }
            _ => {}
        }
        let mut place = i64::MIN;
        self.delete_in_batches(move |db| deleting::delete_some(db, kind, before, &mut place)).await
    }

    /// Until a batch deletes nothing. What has gone is wiped even if a later batch fails.
    pub async fn delete_in_batches(
        self: &Arc<Self>,
        mut batch: impl FnMut(&mut Connection) -> Sql<u64> + Send + 'static,
    ) -> Result<u64> {
        let mut deleted = 0;
        let done = loop {
            match self.db.on_writer(move |db| Ok((batch(db)?, batch))).await {
                Ok((0, _)) => break Ok(deleted),
                Ok((some, next)) => (deleted, batch) = (deleted + some, next),
                Err(why) => break Err(why),
            }
        };
        if deleted > 0 {
            self.wipe().await?;
        }
        done
    }

    /// Writes the file anew, or if it is large has `close` or the next start do that.
    pub async fn compact(self: &Arc<Self>) -> Result<()> {
        let compacted = self.db.on_writer(|db| {
            set_meta(db, "compaction_due", true)?;
            if wipe::size(db)? <= COMPACTED_AT_ONCE {
                wipe::compact_if_due(db);
            }
            Ok(())
        });
        compacted.await?;
        self.wipe().await
    }

    /// In a large file a stray copy of a row goes with its neighbours, which are about as old.
    pub async fn compact_if_small(self: &Arc<Self>) -> Result<()> {
        let is_small = self.db.on_writer(|db| wipe::size(db)).await? <= COMPACTED_IN_PASSING;
        if is_small { self.compact().await } else { Ok(()) }
    }

    /// After a guest was erased. A file that is too large to compact in passing waits for `close`.
    pub fn compact_soon(self: &Arc<Self>) {
        if self.db.path().is_none() || self.erasures.fetch_add(1, Ordering::SeqCst) > 0 {
            return;
        }
        let (keeper, mut seen) = (Arc::downgrade(self), 1);
        self.spawn(async move {
            let keeper = loop {
                tokio::time::sleep(ERASING_PAUSE).await;
                let Some(keeper) = keeper.upgrade() else { return };
                match keeper.erasures.compare_exchange(seen, 0, Ordering::SeqCst, Ordering::SeqCst) {
                    Ok(_) => break keeper,
                    Err(more) => seen = more,
                }
            };
            let compacted = keeper.db.on_writer(|db| {
                if wipe::size(db)? <= COMPACTED_IN_PASSING {
                    wipe::compact_if_due(db);
                }
                Ok(())
            });
            if let Err(why) = compacted.await.and(keeper.wipe().await) {
                tracing::warn!("the database could not be compacted: {why}");
            }
        });
    }

    /// Removes what deleted rows have left outside the database's own pages.
    pub async fn wipe(self: &Arc<Self>) -> Result<()> {
        if self.db.path().is_none() {
            return Ok(());
        }
        let copies = self.remove_copies().await;
        if self.db.on_writer(|db| wipe::empty_log(db)).await != Ok(true) {
            self.wipe_in_background();
        }
        self.resume_indexing().await.and(copies)
    }

    /// A search or a backup that is under way still reads the log.
    fn wipe_in_background(self: &Arc<Self>) {
        if self.wiping.swap(true, Ordering::SeqCst) {
            return;
        }
        let keeper = Arc::downgrade(self);
        self.spawn(async move {
            tokio::time::sleep(wipe::RETRY).await;
            let Some(keeper) = keeper.upgrade() else { return };
            keeper.wiping.store(false, Ordering::SeqCst);
            if keeper.db.on_writer(|db| wipe::empty_log(db)).await != Ok(true) {
                keeper.wipe_in_background();
            }
        });
    }
}

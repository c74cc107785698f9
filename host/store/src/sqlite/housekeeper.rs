//! Work that takes many transactions or goes on in the background: indexing, deleting, and wiping what was deleted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use insula_core::{Error, Millis, Result};
use rusqlite::Connection;
use tokio::sync::Mutex;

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

/// Its background work does not keep it alive, so the database closes with the store.
pub struct Housekeeper {
    db: Arc<Connections>,
    indexing: AtomicBool,
    /// Held while events are deleted, so that those about to go are not indexed again.
    deleting_events: Mutex<()>,
    wiping: AtomicBool,
}

impl Housekeeper {
    pub fn of(db: Arc<Connections>) -> Arc<Self> {
        let (indexing, deleting_events, wiping) = Default::default();
        Arc::new(Self { db, indexing, deleting_events, wiping })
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
        tokio::spawn(async move {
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
        let kept = || Error::invalid("caps stand on the ledger and plugins on their state, so those stay");
        let spare = deleting::spare(kind).ok_or_else(kept)?;
        let _deleting = if kind == DataKind::Events { Some(self.deleting_events.lock().await) } else { None };
        match kind {
            DataKind::Events => {
                // On a full disk there may be no room for this, and the events then leave the index one by one.
                let _only_quicker =
                    self.db.on_writer(move |db| deleting::drop_index_if_quicker(db, spare, before)).await;
            }
            DataKind::Requests => {
                for id in self.db.on_writer(move |db| requests::straddling(db, before)).await? {
                    self.db.on_writer(move |db| requests::make_whole(db, id)).await?;
                }
            }
            _ => {}
        }
        self.delete_in_batches(move |db| deleting::delete_some(db, kind, spare, before)).await
    }

    /// Until a batch deletes nothing. What has gone is wiped even if a later batch fails.
    pub async fn delete_in_batches(
        self: &Arc<Self>,
        batch: impl FnOnce(&mut Connection) -> Sql<u64> + Copy + Send + 'static,
    ) -> Result<u64> {
        let mut deleted = 0;
        let done = loop {
            match self.db.on_writer(batch).await {
                Ok(0) => break Ok(deleted),
                Ok(some) => deleted += some,
                Err(why) => break Err(why),
            }
        };
        if deleted > 0 {
            self.wipe().await?;
        }
        done
    }

    /// Writes the file anew, or if it is large has the next start do that.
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

    /// Removes what deleted rows have left outside the database's own pages.
    pub async fn wipe(self: &Arc<Self>) -> Result<()> {
        let Some(path) = self.db.path().map(ToOwned::to_owned) else { return Ok(()) };
        let copies = blocking(move || Ok(schema::remove_copies(&path))).await?;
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
        tokio::spawn(async move {
            tokio::time::sleep(wipe::RETRY).await;
            let Some(keeper) = keeper.upgrade() else { return };
            keeper.wiping.store(false, Ordering::SeqCst);
            if keeper.db.on_writer(|db| wipe::empty_log(db)).await != Ok(true) {
                keeper.wipe_in_background();
            }
        });
    }
}

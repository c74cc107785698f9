//! How much of each kind of data a bot has, and deleting what is old.

use insula_core::{Millis, Result, limits};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::rows::{set_meta, unsigned};
use crate::{Sql, SqliteStore, requests, search, wipe};

/// Rows deleted in one transaction, which pushes have to wait for.
const BATCH: usize = 500;
/// The text that one transaction takes out of the search index, which is slow.
const UNINDEXED_BYTES: usize = 4 << 10;
/// Compacting this much holds the bot up for a second or two.
const COMPACTED_AT_ONCE: u64 = 256 << 20;
/// Compacting this much is cheap enough for every hour.
const COMPACTED_IN_PASSING: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DataKind {
    Events,
    Attachments,
    Transcript,
    ToolLog,
    Requests,
    Usage,
    State,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DataSize {
    pub kind: DataKind,
    pub rows: u64,
    pub bytes: u64,
    /// Caps stand on the ledger and plugins on their state, so those are not.
    pub clearable: bool,
}

impl DataKind {
    const ALL: [Self; 7] =
        [Self::Events, Self::Attachments, Self::Transcript, Self::ToolLog, Self::Requests, Self::Usage, Self::State];

    /// Its table, and how the names of all its tables and indexes begin.
    fn table(self) -> (&'static str, &'static str) {
        match self {
            Self::Events => ("events", "event"),
            Self::Attachments => ("blobs", "blob"),
            Self::Transcript => ("transcript", "transcript"),
            Self::ToolLog => ("tool_log", "tool_log"),
            Self::Requests => ("requests", "requests"),
            Self::Usage => ("usage", "usage"),
            Self::State => ("state", "state"),
        }
    }

    /// The column that takes most of a row's room.
    fn bulk(self) -> &'static str {
        match self {
            Self::Events => "text",
            Self::Attachments => "bytes",
            Self::State => "value",
            Self::Transcript | Self::ToolLog | Self::Requests | Self::Usage => "body",
        }
    }

    /// Which old rows can go. Those that the bot still needs never do.
    fn spare(self) -> Option<&'static str> {
        Some(match self {
            Self::Events => "state > 1",
            Self::Attachments => {
                "handle NOT IN (SELECT value ->> 'handle' FROM events, json_each(blobs) WHERE state <= 1
                  UNION SELECT value ->> 'handle' FROM session CROSS JOIN transcript USING (id), json_each(body, '$.record.blobs'))"
            }
            // The last row holds the count that new ids go on from.
            Self::Transcript => "id NOT IN session AND id < (SELECT max(id) FROM transcript)",
            Self::ToolLog | Self::Requests => "true",
            Self::Usage | Self::State => return None,
        })
    }
}

/// Deleted rows are overwritten by way of the log, so a batch is small in bytes too: the disk may be nearly full.
fn delete_some(db: &mut Connection, kind: DataKind, spare: &str, before: Millis) -> Sql<u64> {
    let (transaction, (table, _), bulk) = (db.transaction()?, kind.table(), kind.bulk());
    let old = format!("SELECT rowid, octet_length({bulk}) FROM {table} WHERE ts < ? AND {spare} LIMIT {BATCH}");
    let rows: Vec<(i64, u64)> = transaction
        .prepare(&old)?
        .query_map([before], |row| Ok((row.get(0)?, unsigned(row, 1)?)))?
        .collect::<Sql<_>>()?;
    let (mut deleted, mut bytes, mut unindexed) = (0, 0, 0);
    for (row, size) in rows {
        match kind {
            DataKind::Events => unindexed += search::unindex(&transaction, row)?,
            DataKind::Attachments => {
                let owners = "DELETE FROM blob_owners WHERE handle = (SELECT handle FROM blobs WHERE rowid = ?)";
                transaction.prepare_cached(owners)?.execute([row])?;
            }
            _ => {}
        }
        transaction.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?.execute([row])?;
        (deleted, bytes) = (deleted + 1, bytes + size);
        if bytes > limits::PAGE_BYTES as u64 || unindexed > UNINDEXED_BYTES {
            break;
        }
    }
    wipe::release_pages(&transaction)?;
    transaction.commit().map(|()| deleted)
}

fn drop_index_if_quicker(db: &mut Connection, spare: &str, before: Millis) -> Sql<()> {
    let transaction = db.transaction()?;
    let doomed = format!("SELECT count(*) FROM events WHERE ts < ? AND {spare}");
    search::drop_index_if_quicker(&transaction, transaction.query_one(&doomed, [before], |row| row.get(0))?)?;
    transaction.commit()
}

/// The room that the tables whose names begin so take, with their indexes. Reads all their pages.
pub fn bytes_of(db: &Connection, family: &str) -> Sql<u64> {
    let pages = "SELECT coalesce(sum((SELECT pgsize FROM dbstat(?2, 1) WHERE name = known.name)), 0)
                 FROM sqlite_schema AS known WHERE tbl_name LIKE ?1 || '%' AND rootpage > 0";
    db.query_one(pages, [family, "main"], |row| unsigned(row, 0))
}

impl SqliteStore {
    /// Reads every page of the database.
    pub async fn sizes(&self) -> Result<Vec<DataSize>> {
        let size = |db: &Connection, kind: DataKind| {
            let (table, family) = kind.table();
            let bytes = bytes_of(db, family)?;
            let rows = db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| unsigned(row, 0))?;
            Ok(DataSize { kind, rows, bytes, clearable: kind.spare().is_some() })
        };
        self.on_own_reader(move |db| DataKind::ALL.into_iter().map(|kind| size(db, kind)).collect()).await
    }

    /// Returns how many rows went. Waiting events, the session and their attachments stay.
    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        let kept = || insula_core::Error::invalid("caps stand on the ledger and plugins on their state, so those stay");
        let spare = kind.spare().ok_or_else(kept)?;
        let _deleting = if kind == DataKind::Events { Some(self.0.deleting_events.lock().await) } else { None };
        match kind {
            DataKind::Events => {
                // On a full disk there may be no room for this, and the events then leave the index one by one.
                let _only_quicker = self.on_writer(move |db| drop_index_if_quicker(db, spare, before)).await;
            }
            DataKind::Requests => {
                for id in self.on_writer(move |db| requests::straddling(db, before)).await? {
                    self.on_writer(move |db| requests::make_whole(db, id)).await?;
                }
            }
            _ => {}
        }
        self.delete_in_batches(move |db| delete_some(db, kind, spare, before)).await
    }

    /// After the operator has deleted something: writes the file anew, or if it is large has the next start do that.
    pub async fn compact(&self) -> Result<()> {
        self.on_writer(|db| {
            set_meta(db, "compaction_due", true)?;
            if wipe::size(db)? <= COMPACTED_AT_ONCE {
                wipe::compact_if_due(db);
            }
            Ok(())
        })
        .await?;
        self.wipe().await
    }

    /// After retention. In a large file a stray copy of a row goes with its neighbours, which are about as old.
    pub async fn compact_if_small(&self) -> Result<()> {
        if self.on_writer(|db| wipe::size(db)).await? <= COMPACTED_IN_PASSING { self.compact().await } else { Ok(()) }
    }

    /// Until a batch deletes nothing. What has gone is wiped even if a later batch fails.
    pub(crate) async fn delete_in_batches(
        &self,
        batch: impl FnOnce(&mut Connection) -> Sql<u64> + Copy + Send + 'static,
    ) -> Result<u64> {
        let mut deleted = 0;
        let done = loop {
            match self.on_writer(batch).await {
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
}

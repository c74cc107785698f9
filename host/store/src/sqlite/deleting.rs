//! Which rows can go, and deleting them.

use insula_core::{Millis, limits};
use rusqlite::{Connection, OptionalExtension};

use super::error::Sql;
use super::rows::{signed, unsigned};
use super::{search, wipe};
use crate::bot_store::DataKind;

/// Rows deleted in one transaction, which pushes have to wait for.
const BATCH: usize = 500;
/// The text that one transaction takes out of the search index, which is slow.
const UNINDEXED_BYTES: usize = 4 << 10;

/// Its table, and how the names of all its tables and indexes begin.
pub fn table(kind: DataKind) -> (&'static str, &'static str) {
    match kind {
        DataKind::Events => ("events", "event"),
        DataKind::Attachments => ("blobs", "blob"),
        DataKind::Transcript => ("transcript", "transcript"),
        DataKind::ToolLog => ("tool_log", "tool_log"),
        DataKind::Requests => ("requests", "requests"),
        DataKind::Usage => ("usage", "usage"),
        DataKind::State => ("state", "state"),
    }
}

/// The column that takes most of a row's room.
fn bulk(kind: DataKind) -> &'static str {
    match kind {
        DataKind::Events => "text",
        DataKind::Attachments => "bytes",
        DataKind::State => "value",
        DataKind::Transcript | DataKind::ToolLog | DataKind::Requests | DataKind::Usage => "body",
    }
}

/// Which old rows can go. Those that the bot still needs never do.
pub fn spare(kind: DataKind) -> Option<&'static str> {
    Some(match kind {
        DataKind::Events => "state > 1",
        DataKind::Attachments => {
            "handle NOT IN (SELECT value ->> 'handle' FROM events, json_each(blobs) WHERE state <= 1
              UNION SELECT value ->> 'handle' FROM session CROSS JOIN transcript USING (id), json_each(body, '$.record.blobs'))"
        }
        // The last row holds the count that new ids go on from.
        DataKind::Transcript => "id NOT IN session AND id < (SELECT max(id) FROM transcript)",
        DataKind::ToolLog | DataKind::Requests => "true",
        DataKind::Usage | DataKind::State => return None,
    })
}

/// Deleted rows are overwritten by way of the log, so a batch is small in bytes too: the disk may be nearly full.
pub fn delete_some(db: &mut Connection, kind: DataKind, spare: &str, before: Millis) -> Sql<u64> {
    let (transaction, (table, _), bulk) = (db.transaction()?, table(kind), bulk(kind));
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

pub fn drop_index_if_quicker(db: &mut Connection, spare: &str, before: Millis) -> Sql<()> {
    let transaction = db.transaction()?;
    let doomed = format!("SELECT count(*) FROM events WHERE ts < ? AND {spare}");
    search::drop_index_if_quicker(&transaction, transaction.query_one(&doomed, [before], |row| row.get(0))?)?;
    transaction.commit()
}

/// The current run's events are the newest.
pub fn clear_run(db: &Connection, run: &str) -> Sql<()> {
    let earlier = "SELECT cursor FROM events WHERE run != ? ORDER BY cursor DESC LIMIT 1";
    let kept: i64 = db.query_one(earlier, [run], |row| row.get(0)).optional()?.unwrap_or(0);
    let mut doomed = db.prepare("SELECT cursor FROM events WHERE cursor > ?")?;
    let doomed: Vec<i64> = doomed.query_map([kept], |row| row.get(0))?.collect::<Sql<_>>()?;
    search::drop_index_if_quicker(db, signed(doomed.len()))?;
    doomed.into_iter().try_for_each(|cursor| search::unindex(db, cursor).map(drop))?;
    db.execute("DELETE FROM events WHERE cursor > ?", [kept])?;
    wipe::release_pages(db)
}

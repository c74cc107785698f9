//! Which rows can go, and deleting them.

use insula_core::{Millis, limits};
use rusqlite::{Connection, OptionalExtension};

use super::error::Sql;
use super::number::{COUNT_BITS, LAST_COUNT};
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

/// Which rows from before `?1` can go. Those that the bot still needs never do.
pub fn spare(kind: DataKind) -> Option<String> {
    Some(match kind {
        DataKind::Events => "state > 1".into(),
        // Of the sessions, only `main`'s and those of the guests that hold an old attachment are read.
        DataKind::Attachments => format!(
            "handle NOT IN (
                 SELECT value ->> 'handle' FROM events, json_each(blobs) WHERE state <= 1
                 UNION SELECT value ->> 'handle' FROM (
                     SELECT 0 AS base
                     UNION SELECT conversation << {COUNT_BITS} FROM blobs CROSS JOIN blob_owners USING (handle)
                     WHERE ts < ?1
                 )
                 CROSS JOIN session ON session.id > base AND session.id < base + {LAST_COUNT}
                 CROSS JOIN transcript ON transcript.id = session.id, json_each(body, '$.record.blobs')
             )"
        ),
        // A conversation's last row holds the count that its new ids go on from.
        DataKind::Transcript => format!(
            "id NOT IN session AND EXISTS (
                 SELECT 1 FROM transcript AS later WHERE later.id > transcript.id AND later.id < (transcript.id | {LAST_COUNT})
             )"
        ),
        DataKind::ToolLog | DataKind::Requests => "true".into(),
        DataKind::Usage | DataKind::State => return None,
    })
}

/// Deleted rows are overwritten by way of the log, so a batch is small in bytes too: the disk may be nearly full.
/// `place` is where the last batch ended, so that the rows which stay are passed over only once.
pub fn delete_some(db: &mut Connection, kind: DataKind, before: Millis, place: &mut i64) -> Sql<u64> {
    let Some(spare) = spare(kind) else { return Ok(0) };
    let (transaction, (table, _), bulk) = (db.transaction()?, table(kind), bulk(kind));
    let order = if kind == DataKind::Events { "ts" } else { "rowid" };
    let old = format!(
        "SELECT rowid, octet_length({bulk}), {order} FROM {table} WHERE ts < ?1 AND {order} >= ?2 AND {spare}
         ORDER BY {order} LIMIT {BATCH}"
    );
    let rows: Vec<(i64, u64, i64)> = transaction
        .prepare(&old)?
        .query_map([before, *place], |row| Ok((row.get(0)?, unsigned(row, 1)?, row.get(2)?)))?
        .collect::<Sql<_>>()?;
    let (mut deleted, mut bytes, mut unindexed) = (0, 0, 0);
    for (row, size, at) in rows {
        *place = at;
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

pub fn drop_index_if_quicker(db: &mut Connection, before: Millis) -> Sql<()> {
    let transaction = db.transaction()?;
    let doomed = "SELECT count(*) FROM events WHERE ts < ? AND state > 1";
    search::drop_index_if_quicker(&transaction, transaction.query_one(doomed, [before], |row| row.get(0))?)?;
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

//! Gets deleted text off the disk. SQLite overwrites it in the database's pages; these are the other places.

use std::time::Duration;

use rusqlite::Connection;

use super::error::{BUSY_TIMEOUT, Sql, explain};
use super::rows::{meta, set_meta, unsigned};

pub const RETRY: Duration = Duration::from_secs(2);
/// For readers of the log. Pushes wait meanwhile.
const PATIENCE: Duration = Duration::from_millis(100);

/// Gives the free pages back to the system when the transaction commits.
pub fn release_pages(db: &Connection) -> Sql<()> {
    db.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.collect()
}

pub fn size(db: &Connection) -> Sql<u64> {
    db.query_one("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", [], |row| unsigned(row, 0))
}

/// When SQLite moves a row between pages it now and then leaves a stray copy, which only writing the file anew removes.
pub fn compact_if_due(db: &Connection) {
    if is_compaction_due(db)
        && let Err(why) = db.execute_batch("VACUUM").and_then(|()| set_meta(db, "compaction_due", false))
    {
        tracing::warn!("bits of deleted text may stay in the database until the next start: {}", explain(why));
    }
}

pub fn is_compaction_due(db: &Connection) -> bool {
    meta(db, "compaction_due").unwrap_or(false)
}

/// The write-ahead log holds pages as they were. Returns false if it is still being read.
pub fn empty_log(db: &Connection) -> Sql<bool> {
    db.busy_timeout(PATIENCE)?;
    let is_busy = db.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    db.busy_timeout(BUSY_TIMEOUT)?;
    Ok(!is_busy?)
}

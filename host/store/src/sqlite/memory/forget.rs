//! Takes old versions, one file or a whole guest out of the history.

use insula_core::{Millis, limits};
use rusqlite::{Connection, OptionalExtension, params};

use super::read::NOW;
use crate::sqlite::error::Sql;
use crate::sqlite::number::Number;
use crate::sqlite::rows::{run, set_meta, unsigned};
use crate::sqlite::wipe;

/// Versions deleted in one transaction, which pushes have to wait for.
const BATCH: u64 = 200;
const FOLDED: &str = "Memory as it was then; earlier versions have been deleted";
const NAMED_THE_FORGOTTEN: &str = "A change that named a file since forgotten";

/// Returns the bytes that it freed.
fn delete_change(db: &Connection, of: Number, path: &str, version: i64) -> Sql<u64> {
    let sql = "DELETE FROM memory_changes WHERE conversation = ? AND path = ? AND version = ? RETURNING content";
    let mut delete = db.prepare_cached(sql)?;
    let content: Option<i64> = delete.query_one(params![of, path, version], |row| row.get(0)).optional()?.flatten();
    let unused = "SELECT length(bytes) FROM memory_contents
                  WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM memory_changes WHERE content = ?1)";
    let Some(bytes) = db.prepare_cached(unused)?.query_one([content], |row| unsigned(row, 0)).optional()? else {
        return Ok(0);
    };
    db.prepare_cached("DELETE FROM memory_contents WHERE id = ?")?.execute([content]).map(|_| bytes)
}

/// The first row takes on the second's changes and id, so that files which never change are never moved.
/// Returns the bytes that it freed, or none if the two oldest versions are not both from before the time.
fn fold_one(db: &Connection, of: Number, time: Millis) -> Sql<Option<u64>> {
    let mut oldest =
        db.prepare_cached("SELECT number, ts, id FROM memory_versions WHERE conversation = ? ORDER BY number LIMIT 2")?;
    let oldest: Vec<(i64, Millis, String)> =
        oldest.query_map([of], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?.collect::<Sql<_>>()?;
    let [(first, first_ts, _), (second, ts, id)] = &oldest[..] else { return Ok(None) };
    if *first_ts.max(ts) >= time {
        return Ok(None);
    }
    let mut changes = db.prepare_cached("SELECT path, content IS NULL FROM memory_changes WHERE version = ?")?;
    let changes: Vec<(String, bool)> =
        changes.query_map([second], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Sql<_>>()?;
    let mut freed = 0;
    for (path, is_deleted) in changes {
        freed += delete_change(db, of, &path, *first)?;
        if is_deleted {
            delete_change(db, of, &path, *second)?;
        }
    }
    db.prepare_cached("UPDATE memory_changes SET version = ? WHERE version = ?")?.execute([first, second])?;
    db.prepare_cached("DELETE FROM memory_versions WHERE number = ?")?.execute([second])?;
    let mut rename = db.prepare_cached("UPDATE memory_versions SET id = ?, ts = ?, message = ? WHERE number = ?")?;
    rename.execute(params![id, ts, FOLDED, first]).map(|_| Some(freed))
}

/// The guests that have two versions from before a time.
pub fn guests_to_fold(db: &Connection, time: Millis) -> Sql<Vec<Number>> {
    let sql = "SELECT conversation FROM memory_versions WHERE conversation > 0 AND ts < ?
               GROUP BY conversation HAVING count(*) > 1";
    db.prepare(sql)?.query_map([time], |row| row.get(0))?.collect()
}

/// Takes those that are done off `left`.
pub fn fold_some(db: &mut Connection, left: &mut Vec<Number>, time: Millis) -> Sql<u64> {
    let (transaction, mut folded, mut bytes) = (db.transaction()?, 0, 0);
    while folded < BATCH
        && bytes <= limits::PAGE_BYTES as u64
        && let Some(of) = left.last()
    {
        match fold_one(&transaction, *of, time)? {
            Some(freed) => (folded, bytes) = (folded + 1, bytes + freed),
            None => left.truncate(left.len() - 1),
        }
    }
    wipe::release_pages(&transaction)?;
    transaction.commit().map(|()| folded)
}

pub fn erase(db: &Connection, guest: Number) -> Sql<()> {
    let mut own = db.prepare_cached("SELECT path, version FROM memory_changes WHERE conversation = ?")?;
    let changes: Vec<(String, i64)> =
        own.query_map([guest], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Sql<_>>()?;
    changes.iter().try_for_each(|(path, version)| delete_change(db, guest, path, *version).map(drop))?;
    run(db, "DELETE FROM memory_versions WHERE conversation = ?", [guest])
}

/// A path, with the first and the last version in which it stood for some file.
type Life = (String, i64, i64);

/// A move is a version that deletes one file and gives another its content. The halves of a move by hand can also be
/// found at different times, and are then a deletion and a new file in two versions with the same message.
fn moved_from(db: &Connection, of: Number, content: i64, version: i64, is_new: bool) -> Sql<Vec<Life>> {
    let sql = "SELECT held.path, 1 + coalesce((SELECT max(version) FROM memory_changes
                   WHERE conversation = ?4 AND path = held.path AND version < held.version AND content IS NULL), 0),
                   gone.version
               FROM memory_changes AS held INDEXED BY memory_changes_by_content CROSS JOIN memory_changes AS gone
               ON gone.conversation = ?4 AND gone.path = held.path AND gone.version = (SELECT min(version)
                   FROM memory_changes WHERE conversation = ?4 AND path = held.path AND version > held.version)
               WHERE held.conversation = ?4 AND held.content = ?1 AND held.version < ?2 AND gone.content IS NULL
               AND (gone.version = ?2 OR ?3 AND (SELECT message FROM memory_versions WHERE number = gone.version)
                   = (SELECT message FROM memory_versions WHERE number = ?2))
               AND (SELECT length(bytes) FROM memory_contents WHERE id = ?1) > 0";
    let mut statement = db.prepare_cached(sql)?;
    let values = params![content, version, is_new, of];
    let lives = statement.query_map(values, |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    lives.collect()
}

pub fn file(db: &mut Connection, of: Number, path: String) -> Sql<u64> {
    let transaction = db.transaction()?;
    let (mut lives, mut versions) = (vec![(path, 0, NOW)], std::collections::BTreeSet::new());
    while let Some((path, first, last)) = lives.pop() {
        let sql = "SELECT version, content FROM memory_changes
                   WHERE conversation = ? AND path = ? AND version BETWEEN ? AND ? ORDER BY 1";
        let changes: Vec<(i64, Option<i64>)> = transaction
            .prepare_cached(sql)?
            .query_map(params![of, path, first, last], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Sql<_>>()?;
        let mut is_new = true;
        for (version, content) in changes {
            if let Some(content) = content {
                lives.extend(moved_from(&transaction, of, content, version, is_new)?);
            }
            is_new = content.is_none();
            delete_change(&transaction, of, &path, version)?;
            let unname = "UPDATE memory_versions SET message = ? WHERE number = ? AND instr(message, ?)";
            transaction.prepare_cached(unname)?.execute(params![NAMED_THE_FORGOTTEN, version, path])?;
            versions.insert(version);
        }
    }
    let emptied = "DELETE FROM memory_versions
                   WHERE number = ?1 AND NOT EXISTS (SELECT 1 FROM memory_changes WHERE version = ?1)";
    versions.iter().try_for_each(|version| transaction.prepare_cached(emptied)?.execute([version]).map(drop))?;
    set_meta(&transaction, "compaction_due", true)?;
    wipe::release_pages(&transaction)?;
    transaction.commit().map(|()| versions.len() as u64)
}

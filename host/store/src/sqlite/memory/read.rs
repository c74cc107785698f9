//! Reads versions. Each question costs what its answer holds, and not what the history does.

use insula_core::{Result, limits};
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::memory_history::{MemoryChange, MemorySize, MemoryVersion, Replayed};
use crate::sqlite::error::{Sql, explain};
use crate::sqlite::number::Number;
use crate::sqlite::rows::{signed, unsigned};
use crate::sqlite::sizes;

/// Stands for the newest version.
pub const NOW: i64 = i64::MAX;
const SHORTEST_PREFIX: usize = 4;
const LISTED_CHANGES: usize = 200;
/// A message that came from a git repository can be of any length.
const LISTED_MESSAGE_CHARS: usize = limits::PAGE_BYTES / limits::QUERY_EVENTS;

/// None if there was no such file then.
pub fn content_at(db: &Connection, of: Number, path: &str, version: i64) -> Sql<Option<i64>> {
    let sql = "SELECT content FROM memory_changes WHERE conversation = ? AND path = ? AND version <= ?
               ORDER BY version DESC LIMIT 1";
    Ok(db.prepare_cached(sql)?.query_one(params![of, path, version], |row| row.get(0)).optional()?.flatten())
}

pub fn number_of(db: &Connection, of: Number, prefix: &str) -> Sql<Option<i64>> {
    let sql = "SELECT number FROM memory_versions WHERE id >= ?1 AND id < ?1 || 'g' AND +conversation = ?2 LIMIT 2";
    let mut statement = db.prepare_cached(sql)?;
    let found: Vec<i64> =
        statement.query_map(params![prefix.to_lowercase(), of], |row| row.get(0))?.collect::<Sql<_>>()?;
    Ok(found.first().copied().filter(|_| found.len() == 1 && prefix.len() >= SHORTEST_PREFIX))
}

pub fn present_paths(db: &Connection, of: Number) -> Sql<Vec<String>> {
    let sql = "SELECT path FROM (
                   SELECT path, content, max(version) FROM memory_changes WHERE conversation = ? GROUP BY path
               ) WHERE content IS NOT NULL";
    db.prepare_cached(sql)?.query_map([of], |row| row.get(0))?.collect()
}

pub fn bytes(db: &Connection, of: Number, path: &str, version: i64) -> Sql<Option<Vec<u8>>> {
    let Some(content) = content_at(db, of, path, version)? else { return Ok(None) };
    db.prepare_cached("SELECT bytes FROM memory_contents WHERE id = ?")?
        .query_one([content], |row| row.get(0))
        .optional()
}

pub fn changed_since(db: &Connection, of: Number, version: i64) -> Sql<Vec<(String, bool)>> {
    let sql = "SELECT DISTINCT path FROM memory_versions CROSS JOIN memory_changes ON version = number
               WHERE memory_versions.conversation = ? AND number > ?";
    let mut touched = db.prepare(sql)?;
    let mut changed = Vec::new();
    for path in touched.query_map(params![of, version], |row| row.get::<_, String>(0))? {
        let path = path?;
        let then = content_at(db, of, &path, version)?;
        if then != content_at(db, of, &path, NOW)? {
            changed.push((path, then.is_some()));
        }
    }
    Ok(changed)
}

pub fn versions(db: &Connection, of: Number, before: i64, path: Option<&str>, limit: usize) -> Sql<Vec<MemoryVersion>> {
    let sql = match path {
        Some(_) => {
            "SELECT version FROM memory_changes WHERE conversation = ?4 AND path = ?1 AND version < ?2
             ORDER BY version DESC LIMIT ?3"
        }
        None => {
            "SELECT number FROM memory_versions WHERE conversation = ?4 AND number < ?2
             AND EXISTS (SELECT 1 FROM memory_changes WHERE version = number) ORDER BY number DESC LIMIT ?3"
        }
    };
    let mut statement = db.prepare_cached(sql)?;
    let numbers = statement.query_map(params![path, before, signed(limit), of], |row| row.get::<_, i64>(0))?;
    numbers.map(|number| version(db, of, number?, path)).collect()
}

fn version(db: &Connection, of: Number, number: i64, only: Option<&str>) -> Sql<MemoryVersion> {
    let sql = match only {
        Some(_) => {
            "SELECT path, content IS NULL FROM memory_changes WHERE conversation = ?4 AND version = ?1 AND path = ?2
             LIMIT ?3"
        }
        None => {
            "SELECT path, content IS NULL FROM memory_changes INDEXED BY memory_changes_by_version
             WHERE conversation = ?4 AND version = ?1 ORDER BY path LIMIT ?3"
        }
    };
    let change = |row: &Row| {
        let (path, is_deleted): (String, bool) = (row.get(0)?, row.get(1)?);
        let kind = match content_at(db, of, &path, number - 1)? {
            _ if is_deleted => "deleted",
            Some(_) => "changed",
            None => "added",
        };
        Ok(MemoryChange { path, kind })
    };
    let mut listed = db.prepare_cached(sql)?;
    let mut changes: Vec<MemoryChange> =
        listed.query_map(params![number, only, signed(LISTED_CHANGES), of], change)?.collect::<Sql<_>>()?;
    changes.sort_by_key(|change| change.kind == "deleted");
    let sql = "SELECT id, ts, substr(message, 1, ?2),
                      (SELECT id FROM memory_versions WHERE conversation = ?3 AND number < ?1 ORDER BY number DESC LIMIT 1)
               FROM memory_versions WHERE number = ?1";
    db.prepare_cached(sql)?.query_one(params![number, signed(LISTED_MESSAGE_CHARS), of], |row| {
        Ok(MemoryVersion { id: row.get(0)?, ts: row.get(1)?, message: row.get(2)?, parent: row.get(3)?, changes })
    })
}

/// For `main` the bytes are all the room that the history takes, with the guests'. For a guest they are its contents.
pub fn size(db: &Connection, of: Number) -> Sql<MemorySize> {
    let number = |sql: &str| db.query_one(sql, [of], |row| unsigned(row, 0));
    let contents = "SELECT coalesce(sum(length(bytes)), 0) FROM memory_contents
                    WHERE id IN (SELECT content FROM memory_changes WHERE conversation = ?)";
    Ok(MemorySize {
        versions: number("SELECT count(*) FROM memory_versions WHERE conversation = ?")?,
        bytes: if of == Number::MAIN { sizes::bytes_of(db, "memory")? } else { number(contents)? },
    })
}

pub fn replay<T>(
    db: &Connection,
    of: Number,
    work: impl FnOnce(&mut dyn Iterator<Item = Result<Replayed>>) -> T,
) -> Sql<T> {
    let _snapshot = db.unchecked_transaction()?;
    let sql = "SELECT version, content IS NOT NULL, path, NULL, NULL FROM memory_changes WHERE conversation = ?1
               UNION ALL SELECT number, 2, id, ts, message FROM memory_versions WHERE conversation = ?1 ORDER BY 1, 2";
    let step = |row: &Row| {
        let name: String = row.get(2)?;
        Ok(match row.get::<_, u8>(1)? {
            0 => Replayed::Deleted(name),
            1 => {
                let bytes = bytes(db, of, &name, row.get(0)?)?.unwrap_or_default();
                Replayed::Written(name, bytes)
            }
            _ => Replayed::Version { id: name, ts: row.get(3)?, message: row.get(4)? },
        })
    };
    let mut statement = db.prepare(sql)?;
    let mut steps = statement.query_map([of], step)?.map(|step| step.map_err(explain));
    Ok(work(&mut steps))
}

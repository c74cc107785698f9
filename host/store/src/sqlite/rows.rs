//! Reads the tables that need no logic of their own, and converts between Rust's values and SQLite's.

use std::ops::Range;

use insula_core::{Blob, Millis, Page, SavedSession, Timer, TranscriptEntry, limits};
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, Error, OptionalExtension, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::Sql;

/// SQLite's integers are signed. A larger bound is as good as no bound.
pub fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub fn unsigned(row: &Row, column: usize) -> Sql<u64> {
    Ok(row.get::<_, i64>(column)?.max(0).unsigned_abs())
}

pub fn to_json(value: &impl Serialize) -> Sql<String> {
    serde_json::to_string(value).map_err(|why| Error::ToSqlConversionFailure(why.into()))
}

/// A null column reads as JSON's null.
pub fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> Sql<T> {
    let text = row.get_ref(column)?.as_str_or_null()?.unwrap_or("null");
    serde_json::from_str(text).map_err(|why| Error::FromSqlConversionFailure(column, Type::Text, why.into()))
}

pub fn meta<T: FromSql>(db: &Connection, key: &str) -> Sql<T> {
    db.prepare_cached("SELECT value FROM meta WHERE key = ?")?.query_one([key], |row| row.get(0))
}

pub fn set_meta(db: &Connection, key: &str, value: impl rusqlite::ToSql) -> Sql<()> {
    db.prepare_cached("UPDATE meta SET value = ? WHERE key = ?")?.execute(params![value, key]).map(drop)
}

pub fn page<T: DeserializeOwned>(db: &Connection, table: &'static str, page: Page) -> Sql<Vec<(u64, T)>> {
    read_ids(db, table, page, 0..i64::MAX, "")
}

/// The index on time narrows the ids first, so that a short span of a long table is quick.
pub fn page_between<T: DeserializeOwned>(
    db: &Connection,
    table: &'static str,
    page: Page,
    from: Millis,
    to: Millis,
) -> Sql<Vec<(u64, T)>> {
    if (from, to) == (Millis::MIN, Millis::MAX) {
        return self::page(db, table, page);
    }
    let mut bounds =
        db.prepare_cached(&format!("SELECT min(id) - 1, max(id) + 1 FROM {table} WHERE ts BETWEEN ? AND ?"))?;
    let (low, high): (Option<i64>, Option<i64>) = bounds.query_one([from, to], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let Some((low, high)) = low.zip(high) else { return Ok(Vec::new()) };
    read_ids(db, table, page, low..high, &format!("AND +ts BETWEEN {from} AND {to}"))
}

/// SQLite seeks by one pair of bounds only, so the page's and those of `ids`, both exclusive, are made one.
fn read_ids<T: DeserializeOwned>(
    db: &Connection,
    table: &str,
    page: Page,
    ids: Range<i64>,
    also: &str,
) -> Sql<Vec<(u64, T)>> {
    let order = if page.after.is_some() { "ASC" } else { "DESC" };
    let sql = format!("SELECT id, body FROM {table} WHERE id > ? AND id < ? {also} ORDER BY id {order} LIMIT ?");
    let (after, before) = (signed(page.after.unwrap_or(0)), signed(page.before.unwrap_or(u64::MAX)));
    let bounds = [after.max(ids.start), before.min(ids.end), signed(page.limit)];
    let mut statement = db.prepare(&sql)?;
    let (mut found, mut rows, mut bytes) = (statement.query(bounds)?, Vec::new(), 0);
    while bytes <= limits::QUERY_BYTES
        && let Some(row) = found.next()?
    {
        bytes += row.get_ref(1)?.as_bytes()?.len();
        rows.push((unsigned(row, 0)?, from_json::<T>(row, 1)?));
    }
    rows.sort_by_key(|(id, _)| *id);
    Ok(rows)
}

pub fn session(db: &Connection) -> Sql<SavedSession> {
    let mut live = db.prepare("SELECT body FROM session CROSS JOIN transcript USING (id) ORDER BY session.id")?;
    let entries: Vec<TranscriptEntry> = live.query_map([], |row| from_json(row, 0))?.collect::<Sql<_>>()?;
    let mut journal = db.prepare("SELECT body FROM journal ORDER BY id")?;
    Ok(SavedSession {
        records: entries.into_iter().filter_map(|entry| Some((entry.id, entry.record?))).collect(),
        last_transcript_id: db.query_one("SELECT coalesce(max(id), 0) FROM transcript", [], |row| unsigned(row, 0))?,
        open_round: journal.query_map([], |row| from_json(row, 0))?.collect::<Sql<_>>()?,
    })
}

pub fn blob(db: &Connection, handle: &str, owner: Option<&str>) -> Sql<Option<Blob>> {
    let sql = "SELECT mime, bytes FROM blobs WHERE handle = ?1
               AND (?2 IS NULL OR EXISTS (SELECT 1 FROM blob_owners WHERE handle = ?1 AND owner = ?2))";
    let blob = |row: &Row| Ok(Blob { mime: row.get(0)?, bytes: row.get::<_, Vec<u8>>(1)?.into() });
    db.prepare_cached(sql)?.query_one(params![handle, owner], blob).optional()
}

pub fn value(db: &Connection, owner: &str, key: &str) -> Sql<Option<Vec<u8>>> {
    let mut statement = db.prepare_cached("SELECT value FROM state WHERE owner = ? AND key = ?")?;
    statement.query_one([owner, key], |row| row.get(0)).optional()
}

pub fn keys(db: &Connection, owner: &str, prefix: &str) -> Sql<Vec<String>> {
    let mut statement = db.prepare_cached("SELECT key FROM state WHERE owner = ? AND key >= ? ORDER BY key")?;
    let keys = statement.query_map([owner, prefix], |row| row.get::<_, String>(0))?;
    keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(prefix))).collect()
}

pub fn timers(db: &Connection) -> Sql<Vec<(String, Timer)>> {
    let timer = |row: &Row| Ok((row.get(0)?, Timer { id: row.get(1)?, at: row.get(2)?, payload: row.get(3)? }));
    db.prepare("SELECT owner, id, at, payload FROM timers")?.query_map([], timer)?.collect()
}

pub fn state_sizes(db: &Connection, owner: &str) -> Sql<Vec<(String, usize)>> {
    let size = |row: &Row| Ok((row.get(0)?, unsigned(row, 1)? as usize));
    db.prepare("SELECT key, length(value) FROM state WHERE owner = ?")?.query_map([owner], size)?.collect()
}

//! Reads the tables that need no logic of their own, and converts between Rust's values and SQLite's.

use std::ops::Range;

use insula_core::{Blob, Page, SavedSession, Timer, TranscriptEntry, limits};
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, Error, OptionalExtension, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::Sql;
use super::number::Number;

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

pub fn run(db: &Connection, sql: &str, values: impl Params) -> Sql<()> {
    db.prepare_cached(sql)?.execute(values).map(drop)
}

pub fn meta<T: FromSql>(db: &Connection, key: &str) -> Sql<T> {
    db.prepare_cached("SELECT value FROM meta WHERE key = ?")?.query_one([key], |row| row.get(0))
}

pub fn set_meta(db: &Connection, key: &str, value: impl rusqlite::ToSql) -> Sql<()> {
    db.prepare_cached("UPDATE meta SET value = ? WHERE key = ?")?.execute(params![value, key]).map(drop)
}

/// In a table where each conversation counts its own rows.
pub fn last_count(db: &Connection, table: &'static str, of: Number) -> Sql<u64> {
    let sql = format!("SELECT coalesce(max(id), ?1) - ?1 FROM {table} WHERE id > ?1 AND id < ?2");
    db.prepare_cached(&sql)?.query_one(of.bounds(), |row| unsigned(row, 0))
}

/// Of such a table, with the counts as ids.
pub fn own_page<T: DeserializeOwned>(
    db: &Connection,
    table: &'static str,
    of: Number,
    Page { before, after, limit }: Page,
) -> Sql<Vec<(u64, T)>> {
    let Ok(first) = u64::try_from(of.ids().start) else { return Ok(Vec::new()) };
    let [before, after] = [before, after].map(|count| count.map(|count| count.saturating_add(first)));
    let rows = page(db, table, Page { before, after, limit }, of.ids(), "")?;
    Ok(rows.into_iter().map(|(id, row)| (id - first, row)).collect())
}

/// SQLite seeks by one pair of bounds only, so the page's and those of `ids`, both exclusive, are made one.
pub fn page<T: DeserializeOwned>(
    db: &Connection,
    table: &'static str,
    page: Page,
    ids: Range<i64>,
    also: &str,
) -> Sql<Vec<(u64, T)>> {
    let order = if page.after.is_some() { "ASC" } else { "DESC" };
    let sql =
        format!("SELECT rowid, body FROM {table} WHERE rowid > ? AND rowid < ? {also} ORDER BY 1 {order} LIMIT ?");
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

pub fn session(db: &Connection, of: Number) -> Sql<SavedSession> {
    let live = "SELECT body FROM session CROSS JOIN transcript USING (id)
                WHERE session.id > ? AND session.id < ? ORDER BY session.id";
    let entries: Vec<TranscriptEntry> =
        db.prepare_cached(live)?.query_map(of.bounds(), |row| from_json(row, 0))?.collect::<Sql<_>>()?;
    let mut journal = db.prepare_cached("SELECT body FROM journal WHERE id > ? AND id < ? ORDER BY id")?;
    Ok(SavedSession {
        records: entries.into_iter().filter_map(|entry| Some((entry.id, entry.record?))).collect(),
        last_transcript_id: last_count(db, "transcript", of)?,
        open_round: journal.query_map(of.bounds(), |row| from_json(row, 0))?.collect::<Sql<_>>()?,
    })
}

pub fn blob(db: &Connection, of: Option<Number>, handle: &str, owner: Option<&str>) -> Sql<Option<Blob>> {
    let held = match (of, owner) {
        (None, None) => "coalesce(?2, ?3) IS NULL",
        (None, Some(_)) => "EXISTS (SELECT 1 FROM blob_owners WHERE handle = ?1 AND owner = ?3)",
        (Some(_), _) => {
            "EXISTS (SELECT 1 FROM blob_owners WHERE handle = ?1 AND conversation = ?2 AND owner = coalesce(?3, owner))"
        }
    };
    let blob = |row: &Row| Ok(Blob { mime: row.get(0)?, bytes: row.get::<_, Vec<u8>>(1)?.into() });
    let mut statement = db.prepare_cached(&format!("SELECT mime, bytes FROM blobs WHERE handle = ?1 AND {held}"))?;
    statement.query_one(params![handle, of, owner], blob).optional()
}

pub fn value(db: &Connection, of: Number, owner: &str, key: &str) -> Sql<Option<Vec<u8>>> {
    let mut statement =
        db.prepare_cached("SELECT value FROM state WHERE conversation = ? AND owner = ? AND key = ?")?;
    statement.query_one(params![of, owner, key], |row| row.get(0)).optional()
}

pub fn keys(db: &Connection, of: Number, owner: &str, prefix: &str) -> Sql<Vec<String>> {
    let mut statement =
        db.prepare_cached("SELECT key FROM state WHERE conversation = ? AND owner = ? AND key >= ? ORDER BY key")?;
    let keys = statement.query_map(params![of, owner, prefix], |row| row.get::<_, String>(0))?;
    keys.take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(prefix))).collect()
}

pub fn timers(db: &Connection, of: Number) -> Sql<Vec<(String, Timer)>> {
    let timer = |row: &Row| Ok((row.get(0)?, Timer { id: row.get(1)?, at: row.get(2)?, payload: row.get(3)? }));
    let sql = "SELECT owner, id, at, payload FROM timers WHERE conversation = ?";
    db.prepare_cached(sql)?.query_map([of], timer)?.collect()
}

pub fn state_sizes(db: &Connection, of: Number, owner: &str) -> Sql<Vec<(String, usize)>> {
    let size = |row: &Row| Ok((row.get(0)?, unsigned(row, 1)? as usize));
    let sql = "SELECT key, length(value) FROM state WHERE conversation = ? AND owner = ?";
    db.prepare_cached(sql)?.query_map(params![of, owner], size)?.collect()
}

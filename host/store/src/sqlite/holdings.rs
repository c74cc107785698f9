//! Counts and lists what is stored of one conversation.

use insula_core::limits;
use rusqlite::{Connection, Row, params};

use super::conversations::guests_since;
use super::error::Sql;
use super::number::Number;
use super::rows::{signed, unsigned};
use crate::conversations::{HeldAttachment, HeldValue, Holdings};

pub fn count(db: &Connection, of: Number) -> Sql<Holdings> {
    let _snapshot = db.unchecked_transaction()?;
    let counted = |row: &Row| unsigned(row, 0);
    let by_column = |what: &str, table: &str| {
        db.query_one(&format!("SELECT count({what}) FROM {table} WHERE conversation = ?"), [of], counted)
    };
    let by_id = |table: &str| {
        db.query_one(&format!("SELECT count(*) FROM {table} WHERE id > ? AND id < ?"), of.bounds(), counted)
    };
    let unnumbered = match guests_since(db)? {
        _ if of != Number::MAIN => 0,
        None => db.query_one("SELECT count(*) FROM events", [], counted)?,
        Some(_) => {
            let sql = "SELECT (SELECT count(*) FROM events) - (SELECT count(*) FROM events WHERE conversation >= 0)";
            db.query_one(sql, [], counted)?
        }
    };
    Ok(Holdings {
        events: unnumbered + by_column("*", "events")?,
        transcript: by_id("transcript")?,
        tool_log: by_id("tool_log")?,
        requests: by_column("*", "requests")?,
        attachments: by_column("DISTINCT handle", "blob_owners")?,
        state: by_column("*", "state")?,
        timers: by_column("*", "timers")?,
        usage: by_column("*", "usage")?,
        memory_versions: by_column("*", "memory_versions")?,
    })
}

pub fn attachments(db: &Connection, of: Number, after: Option<String>, limit: usize) -> Sql<Vec<HeldAttachment>> {
    let sql = "SELECT handle, mime, length(bytes) FROM blobs WHERE handle IN (
                   SELECT DISTINCT handle FROM blob_owners WHERE conversation = ? AND handle > ? ORDER BY handle LIMIT ?
               ) ORDER BY handle";
    let read = |row: &Row| Ok(HeldAttachment { handle: row.get(0)?, mime: row.get(1)?, bytes: unsigned(row, 2)? });
    db.prepare(sql)?.query_map(params![of, after.unwrap_or_default(), signed(limit)], read)?.collect()
}

pub fn state(db: &Connection, of: Number, after: Option<(String, String)>, limit: usize) -> Sql<Vec<HeldValue>> {
    let sql = "SELECT owner, key, value FROM state WHERE conversation = ? AND (owner, key) > (?, ?)
               ORDER BY owner, key LIMIT ?";
    let ((owner, key), mut statement) = (after.unwrap_or_default(), db.prepare(sql)?);
    let (mut rows, mut values, mut bytes) = (statement.query(params![of, owner, key, signed(limit)])?, Vec::new(), 0);
    while bytes <= limits::PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let held = HeldValue { owner: row.get(0)?, key: row.get(1)?, value: row.get(2)? };
        bytes += held.value.len();
        values.push(held);
    }
    Ok(values)
}

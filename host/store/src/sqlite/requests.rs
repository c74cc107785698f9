//! Puts a logged request together again from its chain of differences.

use insula_core::{LoggedRequest, Millis, Page, Request};
use rusqlite::{Connection, OptionalExtension, params};

use super::error::Sql;
use super::number::Number;
use super::rows::{self, from_json, signed, to_json};

/// Holds one difference at a time, since a day's chain can be far larger than any of its requests.
fn rebuild(db: &Connection, id: String) -> Sql<Option<(LoggedRequest, Request)>> {
    let mut whose = db.prepare_cached("SELECT conversation FROM requests WHERE id = ?")?;
    let Some(of) = whose.query_one([&id], |row| row.get::<_, Number>(0)).optional()? else { return Ok(None) };
    let sql = "SELECT rowid, base FROM requests WHERE id = ? AND conversation = ?";
    let mut link = db.prepare_cached(sql)?;
    let (mut chain, mut next) = (Vec::<i64>::new(), Some(id));
    while let Some(id) = next {
        let found = link.query_one(params![id, of], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
        // Schema 1 could give one id twice, and so close a chain into a ring.
        let Some((row, base)) = found.filter(|(row, _)| !chain.contains(row)) else { return Ok(None) };
        chain.push(row);
        next = base;
    }
    let mut read = db.prepare_cached("SELECT body FROM requests WHERE rowid = ?")?;
    let mut built: Option<(LoggedRequest, Request)> = None;
    for row in chain.into_iter().rev() {
        let logged: LoggedRequest = read.query_one([row], |row| from_json(row, 0))?;
        let request = logged.apply(built.map(|(_, base)| base).unwrap_or_default());
        built = Some((logged, request));
    }
    Ok(built)
}

/// The requests from a time on that build directly on one from before it.
pub fn straddling(db: &Connection, time: Millis) -> Sql<Vec<String>> {
    let sql = "SELECT id FROM requests WHERE ts >= ?1 AND base IN (SELECT id FROM requests WHERE ts < ?1)";
    db.prepare(sql)?.query_map([time], |row| row.get(0))?.collect()
}

pub fn make_whole(db: &Connection, id: String) -> Sql<()> {
    let Some((logged, request)) = rebuild(db, id.clone())? else { return Ok(()) };
    db.execute("UPDATE requests SET base = NULL, body = ? WHERE id = ?", [to_json(&logged.whole(request))?, id])
        .map(drop)
}

pub fn by_id(db: &Connection, id: String) -> Sql<Option<(LoggedRequest, Request)>> {
    let _snapshot = db.unchecked_transaction()?;
    rebuild(db, id)
}

pub fn of_round(db: &Connection, of: Number, round: u64) -> Sql<Option<String>> {
    let sql = "SELECT id FROM requests INDEXED BY requests_by_round WHERE conversation = ? AND round = ?
               ORDER BY rowid DESC LIMIT 1";
    db.query_one(sql, params![of, signed(round)], |row| row.get(0)).optional()
}

pub fn page(db: &Connection, of: Number, page: Page) -> Sql<Vec<(u64, LoggedRequest)>> {
    rows::page(db, "requests", page, 0..i64::MAX, &format!("AND conversation = {of}"))
}

pub fn any_before(db: &Connection, time: Millis) -> Sql<bool> {
    db.prepare("SELECT 1 FROM requests WHERE ts < ?")?.exists([time])
}

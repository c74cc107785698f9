//! The ledger's rows.

use insula_core::usage::UsageRow;
use insula_core::{ConversationId, Millis, Page};
use rusqlite::{Connection, params};

use super::error::Sql;
use super::number::Number;
use super::rows::{self, from_json, run, to_json};
use super::{conversations, sums};

/// What sums need stays. All that a guest could be known by, or could have said, goes.
fn erased(row: UsageRow) -> UsageRow {
    UsageRow {
        conversation: ConversationId::MAIN,
        erased: true,
        session: String::new(),
        label: String::new(),
        round: None,
        request: None,
        prefix_hash: None,
        error: None,
        ..row
    }
}

pub fn add(db: &Connection, row: &UsageRow) -> Sql<()> {
    let (of, body) = match Number::find(db, &row.conversation)?.filter(|_| !row.erased) {
        Some(of) => (of, to_json(row)?),
        None => (Number::ERASED, to_json(&erased(row.clone()))?),
    };
    run(db, "INSERT INTO usage (ts, body, conversation) VALUES (?, ?, ?)", params![row.ts, body, of])?;
    if of.is_guest() { conversations::charge(db, of, &row.tally()) } else { Ok(()) }
}

/// Makes a guest's rows and sums those of the erased.
pub fn disown(db: &Connection, guest: Number) -> Sql<()> {
    let mut own = db.prepare_cached("SELECT id FROM usage WHERE conversation = ?")?;
    let ids: Vec<i64> = own.query_map([guest], |row| row.get(0))?.collect::<Sql<_>>()?;
    for id in ids {
        let row = db.prepare_cached("SELECT body FROM usage WHERE id = ?")?.query_one([id], |row| from_json(row, 0))?;
        let values = params![to_json(&erased(row))?, Number::ERASED, id];
        run(db, "UPDATE usage SET body = ?, conversation = ? WHERE id = ?", values)?;
    }
    sums::disown(db, guest)
}

/// The index on time narrows the ids first, so that a short span of a long ledger is quick. A guest's own index does
/// that better.
pub fn page(db: &Connection, only: Option<Number>, from: Millis, to: Millis, page: Page) -> Sql<Vec<(u64, UsageRow)>> {
    let mut ids = 0..i64::MAX;
    if (from, to) != (Millis::MIN, Millis::MAX) && only.is_none_or(|only| only == Number::MAIN) {
        let mut bounds = db.prepare_cached("SELECT min(id) - 1, max(id) + 1 FROM usage WHERE ts BETWEEN ? AND ?")?;
        let (low, high): (Option<i64>, Option<i64>) =
            bounds.query_one([from, to], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let Some((low, high)) = low.zip(high) else { return Ok(Vec::new()) };
        ids = low..high;
    }
    let own = only.map(|only| format!("AND conversation = {only}")).unwrap_or_default();
    rows::page(db, "usage", page, ids, &format!("AND +ts BETWEEN {from} AND {to} {own}"))
}

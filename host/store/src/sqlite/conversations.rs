//! A guest's own row: making it, and keeping it up to date.

use std::collections::BTreeMap;

use insula_core::usage::{Basis, Tally};
use insula_core::{ConversationId, Event};
use rusqlite::{Connection, OptionalExtension, params};
use rust_decimal::Decimal;

use super::error::Sql;
use super::number::Number;
use super::rows::{from_json, meta, signed, to_json, unsigned};

/// The first cursor that may be a guest's. None if there has never been one.
pub fn guests_since(db: &Connection) -> Sql<Option<i64>> {
    meta(db, "guests_since")
}

pub fn find_or_make(db: &Connection, id: &ConversationId) -> Sql<Number> {
    if let Some(number) = Number::find(db, id)? {
        return Ok(number);
    }
    let first = "UPDATE meta SET value = 1 + coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0)
                 WHERE key = 'guests_since' AND value IS NULL";
    db.prepare_cached(first)?.execute([])?;
    let make = "INSERT INTO conversations (id, created, active) VALUES (?, unixepoch() * 1000, unixepoch() * 1000)";
    db.prepare_cached(make)?.execute([id.as_str()])?;
    Number::of(db, id)
}

pub fn meet(db: &Connection, id: &ConversationId, name: &str) -> Sql<()> {
    let number = find_or_make(db, id)?;
    let rename = "UPDATE conversations SET name = ?1 WHERE number = ?2 AND ?1 NOT IN ('', name)";
    db.prepare_cached(rename)?.execute(params![name, number]).map(drop)
}

pub fn name_of(db: &Connection, id: &ConversationId) -> Sql<Option<String>> {
    let mut statement = db.prepare_cached("SELECT name FROM conversations WHERE id = ?")?;
    statement.query_one([id.as_str()], |row| row.get(0)).optional()
}

pub fn note_event(db: &Connection, guest: Number, event: &Event) -> Sql<()> {
    let sql = "UPDATE conversations SET created = iif(has_events, created, ?1), active = ?1, has_events = 1,
                   due_since = coalesce(due_since, iif(?2, ?1, NULL))
               WHERE number = ?3";
    let wakes = event.delivery.is_waiting() && !event.quiet;
    db.prepare_cached(sql)?.execute(params![event.ts, wakes, guest]).map(drop)
}

/// What a list shows of a conversation's part of the ledger.
#[derive(Default)]
pub struct Total {
    pub tokens: u64,
    pub cost: BTreeMap<String, Decimal>,
}

impl Total {
    pub fn tokens_of(tally: &Tally) -> u64 {
        tally.meters.input.unwrap_or(0).saturating_add(tally.meters.output.unwrap_or(0))
    }

    pub fn add(&mut self, tally: &Tally) {
        self.tokens = self.tokens.saturating_add(Self::tokens_of(tally));
        for ledger in tally.ledgers.iter().filter(|ledger| ledger.sum.basis == Basis::Marginal) {
            *self.cost.entry(ledger.sum.currency.clone()).or_default() += ledger.sum.known_amount();
        }
    }
}

pub fn charge(db: &Connection, guest: Number, tally: &Tally) -> Sql<()> {
    let mut read = db.prepare_cached("SELECT tokens, cost FROM conversations WHERE number = ?")?;
    let mut total = read.query_one([guest], |row| Ok(Total { tokens: unsigned(row, 0)?, cost: from_json(row, 1)? }))?;
    total.add(tally);
    let mut write = db.prepare_cached("UPDATE conversations SET tokens = ?, cost = ? WHERE number = ?")?;
    write.execute(params![signed(total.tokens), to_json(&total.cost)?, guest]).map(drop)
}

//! Lists conversations.

use insula_core::{CORE, ConversationId, Error, EventFilter, Millis, PAUSED, Result, limits};
use rusqlite::{Connection, OptionalExtension, Row, params};
use rust_decimal::prelude::ToPrimitive;

use super::conversations::Total;
use super::error::Sql;
use super::number::{Number, read_id};
use super::rows::{self, from_json, signed, unsigned};
use super::search::fold;
use super::sums;
use super::walk::Walk;
use crate::conversations::{ConversationCost, ConversationPage, ConversationQuery, ConversationSummary};

const SELECT: &str = "SELECT id, name, created, active, tokens, cost, number FROM conversations";

/// A guest's last activity and number, which a page goes on below.
type Place = (Millis, i64);
const TOP: Place = (Millis::MAX, i64::MAX);

pub struct Listing {
    folded_search: String,
    /// None for the first page.
    below: Option<Place>,
    limit: usize,
}

impl Listing {
    pub fn of(ConversationQuery { search, before, limit }: ConversationQuery) -> Result<Self> {
        limits::fits("the keyword", search.len(), limits::CONVERSATION_ID_BYTES)?;
        let place = |text: String| {
            let place = text.split_once('_').and_then(|(time, number)| time.parse().ok().zip(number.parse().ok()));
            place.ok_or_else(|| Error::invalid("`before` must be the `next` of an earlier page"))
        };
        Ok(Self { folded_search: fold(&search), below: before.map(place).transpose()?, limit })
    }

    fn wants(&self, id: &ConversationId, name: &str) -> bool {
        let has = |text: &str| fold(text).contains(&self.folded_search);
        has(id.as_str()) || has(name) || id.router_and_key().is_some_and(|(_, key)| has(&key))
    }

    pub fn read(&self, db: &Connection) -> Sql<ConversationPage> {
        let _snapshot = db.unchecked_transaction()?;
        let (mut conversations, mut last) = (Vec::new(), self.below.unwrap_or(TOP));
        if self.below.is_none() && self.limit > 0 && self.wants(&ConversationId::MAIN, "") {
            conversations.push(main(db)?);
        }
        // In two parts, since SQLite would seek by the time alone, which many can share.
        let sql = format!(
            "{SELECT} WHERE active = ?1 AND number < ?2 UNION ALL {SELECT} WHERE active < ?1
             ORDER BY active DESC, number DESC"
        );
        let mut statement = db.prepare_cached(&sql)?;
        let mut rows = statement.query([last.0, last.1])?;
        while let Some(row) = rows.next()? {
            if !self.wants(&read_id(row, 0)?, row.get_ref(1)?.as_str()?) {
                continue;
            }
            if conversations.len() == self.limit {
                return Ok(ConversationPage { conversations, next: Some(format!("{}_{}", last.0, last.1)) });
            }
            conversations.push(guest(db, row)?);
            last = (row.get(3)?, row.get(6)?);
        }
        Ok(ConversationPage { conversations, next: None })
    }
}

fn costs(total: Total) -> Vec<ConversationCost> {
    let cost = total.cost.into_iter();
    cost.map(|(currency, amount)| ConversationCost { currency, amount: amount.to_f64().unwrap_or(0.0) }).collect()
}

fn is_paused(db: &Connection, of: Number) -> Sql<bool> {
    Ok(rows::value(db, of, CORE, PAUSED)?.is_some_and(|saved| saved == b"true"))
}

fn guest(db: &Connection, row: &Row) -> Sql<ConversationSummary> {
    let total = Total { tokens: unsigned(row, 4)?, cost: from_json(row, 5)? };
    Ok(ConversationSummary {
        id: read_id(row, 0)?,
        name: row.get(1)?,
        paused: is_paused(db, row.get(6)?)?,
        created: row.get(2)?,
        last_activity: row.get(3)?,
        tokens: total.tokens,
        cost: costs(total),
    })
}

/// It has no row, so that its events and calls cost no further write.
fn main(db: &Connection) -> Sql<ConversationSummary> {
    let own = EventFilter { conversation: Some(ConversationId::MAIN), ..EventFilter::default() };
    let time_at_end = |ascending: bool| -> Sql<Option<Millis>> {
        let (mut walk, mut time) = (Walk::new(db, "SELECT ts FROM events", &own, ascending)?, None);
        walk.visit(walk.cursors(), |row| {
            time = row.get(0)?;
            Ok(false)
        })?;
        Ok(time)
    };
    let mut total = Total::default();
    total.add(&sums::total(db, Number::MAIN)?);
    Ok(ConversationSummary {
        id: ConversationId::MAIN,
        name: String::new(),
        paused: is_paused(db, Number::MAIN)?,
        created: time_at_end(true)?,
        last_activity: time_at_end(false)?,
        tokens: total.tokens,
        cost: costs(total),
    })
}

pub fn one(db: &Connection, id: &ConversationId) -> Sql<Option<ConversationSummary>> {
    let _snapshot = db.unchecked_transaction()?;
    if id.is_main() {
        return main(db).map(Some);
    }
    db.prepare_cached(&format!("{SELECT} WHERE id = ?"))?.query_one([id.as_str()], |row| guest(db, row)).optional()
}

pub fn guest_count(db: &Connection) -> Sql<u64> {
    db.query_one("SELECT count(*) FROM conversations", [], |row| unsigned(row, 0))
}

pub fn idle(db: &Connection, before: Millis, after: Option<ConversationId>, limit: usize) -> Sql<Vec<ConversationId>> {
    let sql = "SELECT id FROM conversations WHERE +active < ? AND due_since IS NULL AND id > ? ORDER BY id LIMIT ?";
    let values = params![before, after.map(String::from).unwrap_or_default(), signed(limit)];
    db.prepare(sql)?.query_map(values, |row| read_id(row, 0))?.collect()
}

//! Reads the events that pass a filter, along the log or one index, in cursor order.

use insula_core::{Delivery, EventFilter, Origin};
use rusqlite::types::Value;
use rusqlite::{CachedStatement, Connection, Row, params_from_iter};

use super::delivery::code;
use super::error::Sql;
use super::rows::signed;

/// The senders' index is divided into spans of cursors that agree above this many bits, as in `schema.sql`.
const SPAN_BITS: u32 = 14;
const WITHIN_SPAN: i64 = (1 << SPAN_BITS) - 1;

/// The first and the last of some cursors.
type Cursors = (i64, i64);

pub struct Walk<'a> {
    db: &'a Connection,
    filter: &'a EventFilter,
    statement: CachedStatement<'a>,
    values: Vec<Value>,
    ascending: bool,
    in_spans: bool,
}

/// An index of the few events that are not external and delivered, with the condition that it was made on.
fn index_of_the_rare(filter: &EventFilter) -> Option<&'static str> {
    match (filter.delivery, filter.origin) {
        _ if filter.source.is_some() => None,
        (Some(Delivery::Pending | Delivery::Candidate), _) => Some("events_waiting WHERE state <= 1"),
        (Some(Delivery::Delivered) | None, Some(Origin::Internal)) => Some("events_internal WHERE internal = 1"),
        (Some(Delivery::Delivered) | None, _) => None,
        (Some(_), _) => Some("events_undelivered WHERE state > 2"),
    }
}

impl<'a> Walk<'a> {
    /// `select` ends with the table's name.
    pub fn new(db: &'a Connection, select: &str, filter: &'a EventFilter, ascending: bool) -> Sql<Self> {
        let in_spans = filter.sender.is_some();
        let mut sql = match index_of_the_rare(filter) {
            _ if in_spans => {
                format!("{select} INDEXED BY events_by_sender WHERE cursor >> {SPAN_BITS} = ?1 >> {SPAN_BITS} AND")
            }
            Some(index) => format!("{select} INDEXED BY {index} AND"),
            None => format!("{select} WHERE"),
        };
        sql.push_str(" cursor BETWEEN ?1 AND ?2");
        let tests = [
            ("+ts >= ?", filter.from_ts.map(Value::from)),
            ("+ts <= ?", filter.to_ts.map(Value::from)),
            ("sender = ?", filter.sender.clone().map(Value::from)),
            ("source = ?", filter.source.clone().map(Value::from)),
            ("internal = ?", filter.origin.map(|origin| Value::from(origin == Origin::Internal))),
            ("type = ?", filter.kind.clone().map(Value::from)),
            ("state = ?", filter.delivery.map(code).map(Value::from)),
        ];
        let mut values = Vec::new();
        for (test, value) in tests.into_iter().filter_map(|(test, value)| Some((test, value?))) {
            sql.extend([" AND ", test]);
            values.push(value);
        }
        sql.push_str(if ascending { " ORDER BY cursor" } else { " ORDER BY cursor DESC" });
        Ok(Self { db, filter, statement: db.prepare_cached(&sql)?, values, ascending, in_spans })
    }

    /// No event outside these passes.
    pub fn cursors(&self) -> Cursors {
        (signed(self.filter.from_cursor.unwrap_or(0)), signed(self.filter.to_cursor.unwrap_or(u64::MAX)))
    }

    /// The clock can be set back, so times only narrow the cursors, and each row is still checked.
    pub fn narrow_by_time(&self, (first, last): Cursors) -> Sql<Cursors> {
        let (from, to) = (self.filter.from_ts, self.filter.to_ts);
        if from.or(to).is_none() {
            return Ok((first, last));
        }
        let times = [from.unwrap_or(i64::MIN), to.unwrap_or(i64::MAX)];
        let sql = "SELECT coalesce(min(cursor), 1), coalesce(max(cursor), 0) FROM events INDEXED BY events_by_time
                   WHERE ts BETWEEN ? AND ?";
        let (low, high): Cursors =
            self.db.prepare_cached(sql)?.query_one(times, |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok((first.max(low), last.min(high)))
    }

    /// Shows `take` each event that passes, for as long as it wants more. Returns whether it still does.
    pub fn visit(&mut self, cursors: Cursors, mut take: impl FnMut(&Row) -> Sql<bool>) -> Sql<bool> {
        for (mut first, mut last) in self.without_exceptions(cursors) {
            while let Some((low, high)) = self.next_stretch(first, last)? {
                let values = [low.into(), high.into()].into_iter().chain(self.values.iter().cloned());
                let mut rows = self.statement.query(params_from_iter(values))?;
                while let Some(row) = rows.next()? {
                    if !take(row)? {
                        return Ok(false);
                    }
                }
                match self.ascending {
                    true if high < last => first = high + 1,
                    false if low > first => last = low - 1,
                    _ => break,
                }
            }
        }
        Ok(true)
    }

    /// In the order of the walk.
    fn without_exceptions(&self, cursors: Cursors) -> Vec<Cursors> {
        let mut left = vec![cursors];
        for (from, to) in self.filter.except.iter().filter(|(from, to)| from <= to) {
            let (below, above) = (signed(*from) - 1, signed(*to).saturating_add(1));
            let around = |(first, last): Cursors| [(first, last.min(below)), (first.max(above), last)];
            left = left.into_iter().flat_map(around).filter(|(first, last)| first <= last).collect();
        }
        if !self.ascending {
            left.reverse();
        }
        left
    }

    /// As much of these cursors as one query can read. Spans without events are jumped, as an import may leave many.
    fn next_stretch(&self, first: i64, last: i64) -> Sql<Option<(i64, i64)>> {
        if !self.in_spans || first == last {
            return Ok(Some((first, last)));
        }
        let end = if self.ascending { "min" } else { "max" };
        let sql = format!("SELECT {end}(cursor) FROM events WHERE cursor BETWEEN ? AND ?");
        let nearest: Option<i64> = self.db.prepare_cached(&sql)?.query_one([first, last], |row| row.get(0))?;
        Ok(nearest.map(|cursor| (first.max(cursor & !WITHIN_SPAN), last.min(cursor | WITHIN_SPAN))))
    }
}

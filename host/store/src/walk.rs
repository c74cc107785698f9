//! Reads the events that pass a filter, along the log or one index, in cursor order.

use insula_core::{EventFilter, Origin};
use rusqlite::types::Value;
use rusqlite::{CachedStatement, Connection, Row, params_from_iter};

use crate::Sql;
use crate::events::code;
use crate::rows::signed;

/// The senders' index is divided into spans of cursors that agree above this many bits, as in `schema.sql`.
const SPAN_BITS: u32 = 14;
const WITHIN_SPAN: i64 = (1 << SPAN_BITS) - 1;

pub struct Walk<'db> {
    /// No event outside these cursors passes.
    pub first: i64,
    pub last: i64,
    db: &'db Connection,
    statement: CachedStatement<'db>,
    values: Vec<Value>,
    ascending: bool,
    in_spans: bool,
}

impl<'db> Walk<'db> {
    /// `select` ends with the table's name.
    pub fn new(db: &'db Connection, select: &str, filter: &EventFilter, ascending: bool) -> Sql<Self> {
        let in_spans = filter.sender.is_some();
        let mut sql = match in_spans {
            true => format!("{select} INDEXED BY events_by_sender WHERE cursor >> {SPAN_BITS} = ?1 >> {SPAN_BITS} AND"),
            false => format!("{select} WHERE"),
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
        let (first, last) = bounds(db, filter)?;
        Ok(Self { first, last, db, statement: db.prepare_cached(&sql)?, values, ascending, in_spans })
    }

    /// Adds what `pick` makes of the events between two cursors to `found`, until that holds `limit`.
    pub fn gather<T>(
        &mut self,
        (mut first, mut last): (i64, i64),
        found: &mut Vec<T>,
        limit: usize,
        pick: impl Fn(&Row) -> Sql<Option<T>>,
    ) -> Sql<()> {
        while found.len() < limit
            && let Some((low, high)) = self.next_stretch(first, last)?
        {
            let values = [low.into(), high.into()].into_iter().chain(self.values.iter().cloned());
            let mut rows = self.statement.query(params_from_iter(values))?;
            while found.len() < limit
                && let Some(row) = rows.next()?
            {
                found.extend(pick(row)?);
            }
            match self.ascending {
                true if high < last => first = high + 1,
                false if low > first => last = low - 1,
                _ => break,
            }
        }
        Ok(())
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

/// The clock can be set back, so times only narrow the cursors, and each row is still checked.
fn bounds(db: &Connection, filter: &EventFilter) -> Sql<(i64, i64)> {
    let (first, last) = (signed(filter.from_cursor.unwrap_or(0)), signed(filter.to_cursor.unwrap_or(u64::MAX)));
    if filter.from_ts.or(filter.to_ts).is_none() {
        return Ok((first, last));
    }
    let times = [filter.from_ts.unwrap_or(i64::MIN), filter.to_ts.unwrap_or(i64::MAX)];
    let sql = "SELECT coalesce(min(cursor), 1), coalesce(max(cursor), 0) FROM events INDEXED BY events_by_time
               WHERE ts BETWEEN ? AND ?";
    let (low, high): (i64, i64) = db.prepare_cached(sql)?.query_one(times, |row| Ok((row.get(0)?, row.get(1)?)))?;
    Ok((first.max(low), last.min(high)))
}

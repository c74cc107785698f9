//! Reads the events that pass a filter, along the log or one index, in cursor order.

use insula_core::{Delivery, EventFilter, Origin};
use rusqlite::types::Value;
use rusqlite::{CachedStatement, Connection, Row, params, params_from_iter};

use super::conversations::guests_since;
use super::delivery::code;
use super::error::Sql;
use super::number::Number;
use super::rows::signed;

/// The senders' index is divided into spans of cursors that agree above this many bits, as in `schema.sql`.
const SPAN_BITS: u32 = 14;
const WITHIN_SPAN: i64 = (1 << SPAN_BITS) - 1;
/// Reading this many events of one conversation is quicker than sifting them from all in another index.
const FEW: i64 = 2000;

/// The first and the last of some cursors.
type Cursors = (i64, i64);

pub struct Walk<'a> {
    db: &'a Connection,
    filter: &'a EventFilter,
    /// In the order of the walk.
    legs: Vec<Leg<'a>>,
    ascending: bool,
    /// None if the filter names no conversation.
    of: Option<Number>,
}

/// A part of the log that one query reads. `main` has two, if there are guests: from before the first, and since.
struct Leg<'a> {
    cursors: Cursors,
    statement: CachedStatement<'a>,
    values: Vec<Value>,
    in_spans: bool,
}

#[derive(Clone, Copy)]
enum Way {
    /// Whatever conversation an event is in.
    All,
    /// By the filter's best index, leaving out those of other conversations.
    Sifted(Number),
    /// By the conversation's index, which touches no other's events.
    Own(Number),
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

fn has_few_numbered(db: &Connection, of: Number) -> Sql<bool> {
    let sql = "SELECT 1 FROM events INDEXED BY events_by_conversation WHERE conversation = ? LIMIT 1 OFFSET ?";
    Ok(!db.prepare_cached(sql)?.exists(params![of, FEW])?)
}

fn ways(db: &Connection, filter: &EventFilter, of: Option<Number>) -> Sql<Vec<(Cursors, Way)>> {
    let Some(of) = of else { return Ok(vec![((0, i64::MAX), Way::All)]) };
    if of != Number::MAIN {
        return Ok(vec![((0, i64::MAX), Way::Own(of))]);
    }
    let Some(since) = guests_since(db)? else { return Ok(vec![((0, i64::MAX), Way::All)]) };
    let has_index = filter.sender.is_some() || filter.source.is_some() || index_of_the_rare(filter).is_some();
    let way = if has_index && !has_few_numbered(db, of)? { Way::Sifted(of) } else { Way::Own(of) };
    Ok(vec![((0, since - 1), Way::All), ((since, i64::MAX), way)])
}

impl<'a> Leg<'a> {
    fn new(db: &'a Connection, select: &str, filter: &EventFilter, part: (Cursors, Way), ascending: bool) -> Sql<Self> {
        let (cursors, way) = part;
        let in_spans = filter.sender.is_some() && !matches!(way, Way::Own(_));
        let mut sql = match (way, index_of_the_rare(filter)) {
            (Way::Own(_), _) => format!("{select} INDEXED BY events_by_conversation WHERE"),
            _ if in_spans => {
                format!("{select} INDEXED BY events_by_sender WHERE cursor >> {SPAN_BITS} = ?1 >> {SPAN_BITS} AND")
            }
            (_, Some(index)) => format!("{select} INDEXED BY {index} AND"),
            (_, None) => format!("{select} WHERE"),
        };
        sql.push_str(" cursor BETWEEN ?1 AND ?2");
        let tests = [
            match way {
                Way::All => ("", None),
                Way::Sifted(of) => ("+conversation = ?", Some(Value::from(of))),
                Way::Own(of) => ("conversation = ?", Some(Value::from(of))),
            },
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
        Ok(Self { cursors, statement: db.prepare_cached(&sql)?, values, in_spans })
    }

    fn visit(
        &mut self,
        db: &Connection,
        (first, last): Cursors,
        ascending: bool,
        take: &mut impl FnMut(&Row) -> Sql<bool>,
    ) -> Sql<bool> {
        let (mut first, mut last) = (first.max(self.cursors.0), last.min(self.cursors.1));
        while let Some((low, high)) = self.next_stretch(db, (first, last), ascending)? {
            let values = [low.into(), high.into()].into_iter().chain(self.values.iter().cloned());
            let mut rows = self.statement.query(params_from_iter(values))?;
            while let Some(row) = rows.next()? {
                if !take(row)? {
                    return Ok(false);
                }
            }
            match ascending {
                true if high < last => first = high + 1,
                false if low > first => last = low - 1,
                _ => break,
            }
        }
        Ok(true)
    }

    /// As much of these cursors as one query can read. Spans without events are jumped, as an import may leave many.
    fn next_stretch(&self, db: &Connection, (first, last): Cursors, ascending: bool) -> Sql<Option<Cursors>> {
        if !self.in_spans || first >= last {
            return Ok((first <= last).then_some((first, last)));
        }
        let end = if ascending { "min" } else { "max" };
        let sql = format!("SELECT {end}(cursor) FROM events WHERE cursor BETWEEN ? AND ?");
        let nearest: Option<i64> = db.prepare_cached(&sql)?.query_one([first, last], |row| row.get(0))?;
        Ok(nearest.map(|cursor| (first.max(cursor & !WITHIN_SPAN), last.min(cursor | WITHIN_SPAN))))
    }
}

impl<'a> Walk<'a> {
    /// `select` ends with the table's name.
    pub fn new(db: &'a Connection, select: &str, filter: &'a EventFilter, ascending: bool) -> Sql<Self> {
        let of = filter.conversation.as_ref().map(|id| Number::of(db, id)).transpose()?;
        let legs = ways(db, filter, of)?.into_iter().map(|part| Leg::new(db, select, filter, part, ascending));
        let mut legs: Vec<Leg> = legs.collect::<Sql<_>>()?;
        if !ascending {
            legs.reverse();
        }
        Ok(Self { db, filter, legs, ascending, of })
    }

    pub fn is_a_guests(&self) -> bool {
        self.of.is_some_and(|of| of != Number::MAIN)
    }

    /// Whether it keeps to one conversation among others, and that has so few events that all can be read.
    pub fn is_short(&self) -> Sql<bool> {
        let Some((of, since)) = self.of.zip(guests_since(self.db)?) else { return Ok(false) };
        let earlier = "SELECT 1 FROM events WHERE cursor < ? LIMIT 1 OFFSET ?";
        let has_many_earlier = of == Number::MAIN && self.db.prepare_cached(earlier)?.exists([since, FEW])?;
        Ok(!has_many_earlier && has_few_numbered(self.db, of)?)
    }

    /// No event outside these passes.
    pub fn cursors(&self) -> Cursors {
        (signed(self.filter.from_cursor.unwrap_or(0)), signed(self.filter.to_cursor.unwrap_or(u64::MAX)))
    }

    /// The clock can be set back, so times only narrow the cursors, and each row is still checked. The index of times
    /// has everyone's events, so a guest goes without.
    pub fn narrow_by_time(&self, (first, last): Cursors) -> Sql<Cursors> {
        let (from, to) = (self.filter.from_ts, self.filter.to_ts);
        if from.or(to).is_none() || self.is_a_guests() {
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
        for cursors in self.without_exceptions(cursors) {
            for leg in &mut self.legs {
                if !leg.visit(self.db, cursors, self.ascending, &mut take)? {
                    return Ok(false);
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
}

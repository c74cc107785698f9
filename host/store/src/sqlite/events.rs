//! The event log.

use insula_core::{Backlog, Cursor, Delivery, Event, EventFilter, EventTag, Origin, limits};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, ToSql, params};

use super::conversations::guests_since;
use super::delivery::{STATES, code};
use super::error::Sql;
use super::number::{Number, read_id};
use super::rows::{from_json, signed, to_json, unsigned};
use super::walk::Walk;

const SNAPSHOT: u8 = 1;
const SPEAK: u8 = 1 << 1;
const ARCHIVE_ONLY: u8 = 1 << 2;
const DURABLE: u8 = 1 << 3;
const EPHEMERAL: u8 = 1 << 4;
const OPERATOR_LINE: u8 = 1 << 5;
pub const QUIET: u8 = 1 << 6;

/// How far back from the end a query by time looks before it turns to the index of times.
const RECENT: i64 = 2048;

const SELECT: &str = "SELECT cursor, ts, state, internal, flags, run, type, source, sender, text, meta, blobs,
    CASE WHEN conversation > 0 THEN (SELECT id FROM conversations WHERE number = conversation) END FROM events";

fn read(row: &Row) -> Sql<Event> {
    let flags: u8 = row.get(4)?;
    let has = |flag: u8| flags & flag != 0;
    let tags = [(SNAPSHOT, EventTag::Snapshot), (SPEAK, EventTag::Speak)];
    let state: u8 = row.get(2)?;
    Ok(Event {
        cursor: unsigned(row, 0)?,
        conversation: read_id(row, 12)?,
        ts: row.get(1)?,
        delivery: *STATES.get(usize::from(state)).ok_or(rusqlite::Error::IntegralValueOutOfRange(2, state.into()))?,
        origin: if row.get(3)? { Origin::Internal } else { Origin::External },
        run: row.get(5)?,
        kind: row.get(6)?,
        source: row.get(7)?,
        sender: row.get(8)?,
        text: row.get(9)?,
        meta: from_json(row, 10)?,
        blobs: from_json::<Option<_>>(row, 11)?.unwrap_or_default(),
        tags: tags.into_iter().filter(|(flag, _)| has(*flag)).map(|(_, tag)| tag).collect(),
        archive_only: has(ARCHIVE_ONLY),
        durable: has(DURABLE),
        ephemeral: has(EPHEMERAL),
        operator_line: has(OPERATOR_LINE),
        quiet: has(QUIET),
    })
}

/// The event with which a source first used a dedupe key.
pub fn first_with(db: &Connection, source: &str, dedupe_key: &str) -> Sql<Option<Cursor>> {
    let mut first = db.prepare_cached("SELECT cursor FROM events WHERE source = ? AND dedupe_key = ?")?;
    first.query_one([source, dedupe_key], |row| unsigned(row, 0)).optional()
}

/// `of` is none until the bot has had a guest.
pub fn append(db: &Connection, of: Option<Number>, event: &Event, dedupe_key: Option<&str>) -> Sql<Cursor> {
    insert(db, None, of, event, dedupe_key)
}

/// Stores events under their own cursors. Returns the positions of those whose cursor was taken, which are not stored.
pub fn restore(db: &mut Connection, events: &[Event]) -> Sql<Vec<usize>> {
    let (transaction, mut taken) = (db.transaction()?, Vec::new());
    let of = guests_since(&transaction)?.map(|_| Number::MAIN);
    for (position, event) in events.iter().enumerate() {
        match insert(&transaction, Some(signed(event.cursor)), of, event, None) {
            Err(why) if why.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => taken.push(position),
            inserted => drop(inserted?),
        }
    }
    transaction.commit().map(|()| taken)
}

fn insert(
    db: &Connection,
    cursor: Option<i64>,
    of: Option<Number>,
    event: &Event,
    dedupe_key: Option<&str>,
) -> Sql<Cursor> {
    let flags = [
        (SNAPSHOT, event.tags.contains(&EventTag::Snapshot)),
        (SPEAK, event.tags.contains(&EventTag::Speak)),
        (ARCHIVE_ONLY, event.archive_only),
        (DURABLE, event.durable),
        (EPHEMERAL, event.ephemeral),
        (OPERATOR_LINE, event.operator_line),
        (QUIET, event.quiet),
    ];
    let sql = "INSERT INTO events
        (cursor, conversation, ts, state, internal, flags, run, type, source, sender, dedupe_key, text, meta, blobs)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let cursor = db.prepare_cached(sql)?.insert(params![
        cursor,
        of,
        event.ts,
        code(event.delivery),
        event.origin == Origin::Internal,
        flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum::<u8>(),
        &*event.run,
        event.kind,
        event.source,
        event.sender,
        dedupe_key,
        event.text,
        event.meta.as_ref().map(to_json).transpose()?,
        (!event.blobs.is_empty()).then(|| to_json(&event.blobs)).transpose()?,
    ])?;
    Ok(cursor.unsigned_abs())
}

pub fn settle(db: &Connection, cursors: &[Cursor], to: Delivery) -> Sql<()> {
    let mut statement = db.prepare_cached("UPDATE events SET state = ? WHERE cursor = ? AND state <= 1")?;
    cursors.iter().try_for_each(|cursor| statement.execute([code(to), signed(*cursor)]).map(drop))
}

pub fn by_cursor(db: &Connection, cursors: &[Cursor]) -> Sql<Vec<Event>> {
    let mut statement = db.prepare_cached(&format!("{SELECT} WHERE cursor = ?"))?;
    cursors.iter().filter_map(|cursor| statement.query_one([signed(*cursor)], read).optional().transpose()).collect()
}

pub fn latest(db: &Connection) -> Sql<Cursor> {
    let mut statement = db.prepare_cached("SELECT seq FROM sqlite_sequence WHERE name = 'events'")?;
    Ok(statement.query_one([], |row| unsigned(row, 0)).optional()?.unwrap_or(0))
}

struct Found {
    events: Vec<Event>,
    bytes: usize,
    limit: usize,
    most_bytes: usize,
}

impl Found {
    /// Returns whether there is room for more.
    fn add(&mut self, row: &Row) -> Sql<bool> {
        let event = read(row)?;
        self.bytes += event.bytes();
        self.events.push(event);
        Ok(self.events.len() < self.limit && self.bytes <= self.most_bytes)
    }
}

pub fn waiting(db: &Connection, only: Option<Number>, after: Cursor, limit: usize) -> Sql<Vec<Event>> {
    let mut found = Found { events: Vec::new(), bytes: 0, limit, most_bytes: limits::PAGE_BYTES };
    let mut read = |index: &str, test: &str, after: i64, value: &dyn ToSql| -> Sql<bool> {
        let sql = format!("{SELECT} INDEXED BY {index} WHERE state <= 1 AND cursor > ? AND {test} ORDER BY cursor");
        let mut statement = db.prepare_cached(&sql)?;
        let mut rows = statement.query(params![after, value])?;
        while let Some(row) = rows.next()? {
            if !found.add(row)? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let (after, mut has_room) = (signed(after), limit > 0);
    let since = if only.is_some() { guests_since(db)? } else { None };
    if has_room && only.is_none_or(|only| only == Number::MAIN) {
        has_room = read("events_waiting", "cursor < ?", after, &since.unwrap_or(i64::MAX))?;
    }
    if has_room && let Some((only, since)) = only.zip(since) {
        read("events_waiting_by_conversation", "conversation = ?", after.max(since - 1), &only)?;
    }
    Ok(found.events)
}

/// A guest's quiet event waits for as long as the guest is silent, so it holds nothing back.
pub fn backlog(db: &Connection) -> Sql<Backlog> {
    let sql = format!(
        "SELECT coalesce(min(cursor) - 1, (SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0),
                count(*) FILTER (WHERE state = 0 AND NOT internal)
         FROM (
             SELECT cursor, state, internal FROM events INDEXED BY events_waiting WHERE state <= 1 AND cursor < ?1
             UNION ALL SELECT cursor, state, internal FROM events INDEXED BY events_behind WHERE cursor >= ?1
             AND conversation IS NOT NULL AND state <= 1 AND (conversation = 0 OR flags & {QUIET} = 0)
         )"
    );
    let read = |row: &Row| Ok(Backlog { watermark: unsigned(row, 0)?, behind: unsigned(row, 1)? });
    db.prepare_cached(&sql)?.query_one([guests_since(db)?.unwrap_or(i64::MAX)], read)
}

pub fn range(db: &Connection, filter: &EventFilter, limit: usize) -> Sql<Vec<Event>> {
    let _snapshot = db.unchecked_transaction()?;
    let mut walk = Walk::new(db, SELECT, filter, filter.from_start)?;
    let mut found = Found { events: Vec::new(), bytes: 0, limit, most_bytes: filter.most_bytes.unwrap_or(usize::MAX) };
    let (first, mut last) = walk.cursors();
    let mut has_room = limit > 0;
    // Narrowing by time costs as much as there are events since, and the newest mostly fill the answer.
    if has_room && filter.from_ts.is_some() && !filter.from_start {
        let older = last.min(signed(latest(db)?)) - RECENT;
        has_room = walk.visit((first.max(older + 1), last), |row| found.add(row))?;
        last = older;
    }
    if has_room {
        walk.visit(walk.narrow_by_time((first, last))?, |row| found.add(row))?;
    }
    found.events.sort_by_key(|event| event.cursor);
    Ok(found.events)
}

//! Which guests have something to do. One that is asleep is nowhere but here.

use insula_core::{ConversationId, Cursor, Due, Millis};
use rusqlite::{Connection, params};

use super::error::Sql;
use super::events::QUIET;
use super::number::read_id;
use super::rows::signed;

pub fn rouse(db: &Connection, id: &ConversationId) -> Sql<()> {
    let sql = "UPDATE conversations SET due_since = active WHERE id = ? AND due_since IS NULL";
    db.prepare_cached(sql)?.execute([id.as_str()]).map(drop)
}

pub fn rest(db: &Connection, id: &ConversationId, wake_at: Option<Millis>, through: Cursor) -> Sql<()> {
    let sql = "UPDATE conversations SET wake_at = ?2, due_since = (
                   SELECT ts FROM events INDEXED BY events_waiting_by_conversation
                   WHERE conversation = number AND state <= 1 AND cursor > ?3 AND flags & ?4 = 0 ORDER BY cursor LIMIT 1
               ) WHERE id = ?1";
    db.prepare_cached(sql)?.execute(params![id.as_str(), wake_at, signed(through), QUIET]).map(drop)
}

pub fn at(db: &Connection, now: Millis) -> Sql<Due> {
    let due = "SELECT id, min(due_since, coalesce(wake_at, due_since)), number
               FROM conversations INDEXED BY conversations_due WHERE due_since IS NOT NULL
               UNION ALL SELECT id, wake_at, number
               FROM conversations INDEXED BY conversations_by_waking WHERE wake_at <= ? AND due_since IS NULL
               ORDER BY 2, 3";
    let next = "SELECT min(wake_at)
                FROM conversations INDEXED BY conversations_by_waking WHERE wake_at > ? AND due_since IS NULL";
    Ok(Due {
        now: db.prepare_cached(due)?.query_map([now], |row| read_id(row, 0))?.collect::<Sql<_>>()?,
        next: db.prepare_cached(next)?.query_one([now], |row| row.get(0))?,
    })
}

//! Applies a transaction.

use insula_core::{ConversationId, Event, Receipt, Write};
use rusqlite::{Connection, TransactionBehavior, params};

use super::error::Sql;
use super::number::Number;
use super::rows::{last_count, run, signed, to_json};
use super::{conversations, deleting, due, erase, events, sums, usage};

#[derive(Default)]
pub struct Committed {
    pub receipts: Vec<Receipt>,
    pub has_cleared: bool,
    pub has_erased: bool,
}

struct Commit<'db> {
    db: &'db Connection,
    done: Committed,
    has_had_guests: bool,
    has_spent: bool,
}

pub fn commit(db: &mut Connection, writes: &[Write]) -> Sql<Committed> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let has_had_guests = conversations::guests_since(&transaction)?.is_some();
    let mut commit = Commit { db: &transaction, done: Committed::default(), has_had_guests, has_spent: false };
    writes.iter().try_for_each(|write| commit.apply(write))?;
    let Commit { done, has_spent, .. } = commit;
    if has_spent {
        sums::sum_if_far_behind(&transaction)?;
    }
    transaction.commit().map(|()| done)
}

impl Commit<'_> {
    /// Does nothing for a guest that does not exist.
    fn within(&self, conversation: &ConversationId, write: impl FnOnce(Number) -> Sql<()>) -> Sql<()> {
        Number::find(self.db, conversation)?.map_or(Ok(()), write)
    }

    fn append(&mut self, event: &Event, dedupe_key: Option<&str>) -> Sql<Receipt> {
        if let Some(cursor) =
            dedupe_key.map(|key| events::first_with(self.db, &event.source, key)).transpose()?.flatten()
        {
            return Ok(Receipt { cursor, duplicate: true });
        }
        let of = conversations::find_or_make(self.db, &event.conversation)?;
        if of.is_guest() {
            self.has_had_guests = true;
            conversations::note_event(self.db, of, event)?;
        }
        let cursor = events::append(self.db, self.has_had_guests.then_some(of), event, dedupe_key)?;
        Ok(Receipt { cursor, duplicate: false })
    }

    fn apply(&mut self, write: &Write) -> Sql<()> {
        let db = self.db;
        match write {
            Write::Meet { conversation, name } => {
                self.has_had_guests |= !conversation.is_main();
                conversations::meet(db, conversation, name)
            }
            Write::Rouse(conversation) => due::rouse(db, conversation),
            Write::Rest { conversation, wake_at, through } => due::rest(db, conversation, *wake_at, *through),
            Write::Erase(conversation) => {
                self.done.has_erased = true;
                erase::guest(db, conversation)
            }
            Write::Append { event, dedupe_key } => {
                self.append(event, dedupe_key.as_deref()).map(|receipt| self.done.receipts.push(receipt))
            }
            Write::Settle { cursors, to } => events::settle(db, cursors, *to),
            Write::ClearRun(run) => {
                self.done.has_cleared = true;
                deleting::clear_run(db, run)
            }
            Write::Blob { conversation, handle, owner, blob } => self.within(conversation, |of| {
                let sql =
                    "INSERT INTO blobs VALUES (?, unixepoch() * 1000, ?, ?) ON CONFLICT DO UPDATE SET ts = excluded.ts";
                run(db, sql, params![handle, blob.mime, &blob.bytes[..]])?;
                run(db, "INSERT OR IGNORE INTO blob_owners VALUES (?, ?, ?)", params![handle, owner, of])
            }),
            Write::Put { conversation, owner, key, value: Some(value) } => self.within(conversation, |of| {
                let sql = "INSERT INTO state VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value";
                run(db, sql, params![of, owner, key, value])
            }),
            Write::Put { conversation, owner, key, value: None } => self.within(conversation, |of| {
                run(db, "DELETE FROM state WHERE conversation = ? AND owner = ? AND key = ?", params![of, owner, key])
            }),
            Write::CopyState { from, to } => {
                run(db, "DELETE FROM state WHERE owner = ?", [to])?;
                run(db, "INSERT INTO state SELECT conversation, ?, key, value FROM state WHERE owner = ?", [to, from])
            }
            Write::Transcribe(conversation, entry) => self.within(conversation, |of| {
                let id = of.id_of(entry.id)?;
                run(db, "INSERT INTO transcript VALUES (?, ?, ?)", params![id, entry.ts, to_json(entry)?])?;
                if entry.record.is_some() { run(db, "INSERT INTO session VALUES (?)", [id]) } else { Ok(()) }
            }),
            Write::Retire(conversation, ids) => self.within(conversation, |of| {
                let mut ids = ids.iter().filter_map(|id| of.id_of(*id).ok());
                ids.try_for_each(|id| run(db, "DELETE FROM session WHERE id = ?", [id]))
            }),
            Write::NoteRound(conversation, note) => self.within(conversation, |of| {
                let id = of.id_of(last_count(db, "journal", of)? + 1)?;
                run(db, "INSERT INTO journal VALUES (?, ?)", params![id, to_json(note)?])
            }),
            Write::CloseRound(conversation) => {
                self.within(conversation, |of| run(db, "DELETE FROM journal WHERE id > ? AND id < ?", of.bounds()))
            }
            Write::SetTimer { conversation, owner, timer } => self.within(conversation, |of| {
                let values = params![of, owner, timer.id, timer.at, timer.payload];
                run(db, "INSERT OR REPLACE INTO timers VALUES (?, ?, ?, ?, ?)", values)
            }),
            Write::RemoveTimer { conversation, owner, id } => self.within(conversation, |of| {
                run(db, "DELETE FROM timers WHERE conversation = ? AND owner = ? AND id = ?", params![of, owner, id])
            }),
            Write::RemoveTimersOf(prefix) => {
                run(db, "DELETE FROM timers WHERE substr(owner, 1, length(?1)) = ?1", [prefix])
            }
            Write::LogTool(row) => self.within(&row.conversation, |of| {
                let id = of.id_of(last_count(db, "tool_log", of)? + 1)?;
                run(db, "INSERT INTO tool_log VALUES (?, ?, ?)", params![id, row.ts, to_json(row)?])
            }),
            Write::LogRequest(row) => self.within(&row.conversation, |of| {
                let values = params![row.id, row.ts, row.round.map(signed), row.base, to_json(row)?, of];
                run(db, "INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?)", values)
            }),
            Write::Usage(row) => {
                self.has_spent = true;
                usage::add(db, row)
            }
            Write::Sequel(sequel) => sequel(&self.done.receipts).iter().try_for_each(|write| self.apply(write)),
        }
    }
}

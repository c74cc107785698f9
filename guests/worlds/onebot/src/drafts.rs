//! Messages that wait for the model's second look. They are kept in memory, and end with their turn.

use std::cell::{Cell, RefCell};

use insula_chat::{Part, Room};
use insula_sdk::{Error, Instant, NewEvent, Result, ToolCall, Trigger, clock};

const DRAFTS: usize = 10;
/// For a draft from a fork or the operator, which have no turns.
const TURNLESS_MS: i64 = 10 * 60_000;

pub struct Draft {
    pub room: Room,
    pub reply_to: Option<String>,
    pub mentions: Vec<String>,
    pub parts: Vec<Part>,
    /// How many of the parts are messages. Each further one is a file.
    pub messages: usize,
}

struct Kept {
    number: u64,
    session: String,
    turn: Option<u64>,
    made: Instant,
    draft: Draft,
}

#[derive(Default)]
pub struct Drafts {
    kept: RefCell<Vec<Kept>>,
    last_number: Cell<u64>,
}

impl Kept {
    fn belongs_to(&self, call: &ToolCall) -> bool {
        self.session == call.session && self.turn == call.turn
    }

    /// This does not rely on the notice of a turn's end, which can be late, and which a hidden World does not get.
    fn has_lapsed(&self, call: &ToolCall) -> bool {
        self.turn.map_or(clock::now() - self.made > TURNLESS_MS, |turn| call.turn.is_some_and(|now| now != turn))
    }
}

impl Drafts {
    /// It replaces the caller's draft for the same chat. Gives its number.
    pub fn keep(&self, call: &ToolCall, draft: Draft) -> Result<u64> {
        let mut kept = self.kept.borrow_mut();
        kept.retain(|old| !(old.has_lapsed(call) || old.belongs_to(call) && old.draft.room == draft.room));
        if kept.len() >= DRAFTS {
            return Err(Error::Limit(format!("{DRAFTS} drafts are open already, so confirm one first")));
        }
        self.last_number.update(|number| number + 1);
        let number = self.last_number.get();
        kept.push(Kept { number, session: call.session.clone(), turn: call.turn, made: clock::now(), draft });
        Ok(number)
    }

    /// A draft is given once, so that it cannot be sent twice.
    pub fn take(&self, call: &ToolCall, number: &str) -> Result<Draft> {
        let mut kept = self.kept.borrow_mut();
        let is_meant = |old: &Kept| old.number.to_string() == number && old.belongs_to(call) && !old.has_lapsed(call);
        let missing = "you have no open draft with that number, so nothing was sent. A draft ends when it is \
            confirmed or replaced, and with its turn";
        let place = kept.iter().position(is_meant).ok_or_else(|| Error::NotFound(missing.into()))?;
        Ok(kept.remove(place).draft)
    }

    /// The model learns of it when it next wakes, or it might go on as if it had spoken.
    pub async fn end_turn(&self, ended: u64) -> Result<()> {
        let is_over = |old: &mut Kept| old.turn.is_some_and(|turn| turn <= ended);
        let lapsed: Vec<_> = self.kept.borrow_mut().extract_if(.., is_over).collect();
        for Kept { number, draft, .. } in lapsed {
            let line = format!("Your draft {number} to {} was not confirmed, so it was not sent.", draft.room.label());
            NewEvent::external("onebot.unsent", line).trigger(Trigger::Piggyback).push().await?;
        }
        Ok(())
    }
}

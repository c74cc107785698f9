//! Messages that wait for the model's second look. They are kept in memory, and end with their turn.

use std::cell::{Cell, RefCell};

use insula_chat::{Chat, Part, Room, for_caller, rooms_at};
use insula_sdk::conversations::Audience;
use insula_sdk::{Error, Instant, NewEvent, Result, ToolCall, Trigger, Turn, clock};

/// Of one conversation. Also of all together that hold files, where the last place is kept for the owner.
const DRAFTS: usize = 10;
/// For a draft from a fork or the operator, which have no turns.
const TURNLESS_MS: i64 = 10 * 60_000;
/// For one whose turn's end went unnoticed.
const LONGEST_MS: i64 = 60 * 60_000;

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
    audience: Audience,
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

impl Draft {
    fn has_files(&self) -> bool {
        self.parts.iter().any(|part| !part.files.is_empty())
    }
}

impl Kept {
    /// Each conversation counts its own turns.
    fn belongs_to(&self, call: &ToolCall, audience: &Audience) -> bool {
        self.audience == *audience && self.session == call.session && self.turn == call.turn
    }

    /// This does not rely on the notice of a turn's end, which can be late, and which a hidden World does not get.
    fn has_lapsed(&self, call: &ToolCall, audience: &Audience) -> bool {
        let age = clock::now() - self.made;
        let is_past = |turn| self.audience == *audience && call.turn.is_some_and(|now| now != turn);
        self.turn.map_or(age > TURNLESS_MS, |turn| is_past(turn) || age > LONGEST_MS)
    }

    /// The notice of a turn's end names no conversation, so the rooms of its events must tell. The owner's turns
    /// often have none.
    fn is_of_turn_with(&self, chat: &Chat, rooms: &[Room]) -> bool {
        let is_ours =
            |room: &Room| chat.is_heard_by(&self.audience, room) || chat.key_of(room) == chat.key_of(&self.draft.room);
        if rooms.is_empty() { self.audience == Audience::Owner } else { rooms.iter().any(is_ours) }
    }
}

impl Drafts {
    /// It replaces the caller's draft for the same chat. Gives its number.
    pub fn keep(&self, call: &ToolCall, audience: Audience, draft: Draft) -> Result<u64> {
        let mut kept = self.kept.borrow_mut();
        let is_replaced = |old: &Kept| old.belongs_to(call, &audience) && old.draft.room == draft.room;
        kept.retain(|old| !(old.has_lapsed(call, &audience) || is_replaced(old)));
        if kept.iter().filter(|old| old.audience == audience).count() >= DRAFTS {
            return Err(Error::Limit(format!("{DRAFTS} drafts are open already, so confirm one first")));
        }
        let places = if audience == Audience::Owner { DRAFTS } else { DRAFTS - 1 };
        if draft.has_files() && kept.iter().filter(|old| old.draft.has_files()).count() >= places {
            return Err(Error::Limit("too many drafts with files are open just now, so nothing was drafted".into()));
        }
        self.last_number.update(|number| number + 1);
        let number = self.last_number.get();
        kept.push(Kept { number, audience, session: call.session.clone(), turn: call.turn, made: clock::now(), draft });
        Ok(number)
    }

    /// A draft is given once, so that it cannot be sent twice.
    pub fn take(&self, call: &ToolCall, audience: &Audience, number: &str) -> Result<Draft> {
        let mut kept = self.kept.borrow_mut();
        let is_meant = |old: &Kept| {
            old.number.to_string() == number && old.belongs_to(call, audience) && !old.has_lapsed(call, audience)
        };
        let missing = "you have no open draft with that number, so nothing was sent. A draft ends when it is \
            confirmed or replaced, and with its turn";
        let place = kept.iter().position(is_meant).ok_or_else(|| Error::NotFound(missing.into()))?;
        Ok(kept.remove(place).draft)
    }

    /// The model learns of it when it next wakes, or it might go on as if it had spoken.
    pub async fn end_turn(&self, chat: &Chat, ended: &Turn) -> Result<()> {
        let may_be_over = |old: &Kept| old.turn == Some(ended.id);
        if !self.kept.borrow().iter().any(may_be_over) {
            return Ok(());
        }
        let rooms = rooms_at(&ended.cursors).await?;
        let is_over = |old: &mut Kept| may_be_over(old) && old.is_of_turn_with(chat, &rooms);
        let lapsed: Vec<_> = self.kept.borrow_mut().extract_if(.., is_over).collect();
        for Kept { number, audience, draft, .. } in lapsed {
            let line = format!("Your draft {number} to {} was not confirmed, so it was not sent.", draft.room.label());
            for_caller(NewEvent::external("onebot.unsent", line).trigger(Trigger::Piggyback), &audience).push().await?;
        }
        Ok(())
    }
}

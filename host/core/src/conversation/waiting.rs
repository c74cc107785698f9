//! Who has addressed the bot and has had no answer yet. This is stored with the conversation's progress.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::types::{Address, Cursor, Event, Millis, Speech};

const CHATS: usize = 256;
/// Past this many notices in a row a chat gets one in `NOTICE_GAP_MS`, so that two bots cannot keep each other going.
const NOTICES_IN_A_ROW: u32 = 3;
const NOTICE_GAP_MS: Millis = 10 * 60_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Waiter {
    pub address: Address,
    /// Its newest event.
    pub cursor: Cursor,
    pub is_operator: bool,
    pub answered: bool,
    /// Its turn failed in a way that only another provider mends. Only the operator waits on after that.
    pub turned_away: bool,
}

impl Waiter {
    pub fn of(event: &Event) -> Option<Self> {
        Some(Self {
            address: Address::of(event)?,
            cursor: event.cursor,
            is_operator: event.operator_line,
            answered: false,
            turned_away: false,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Apology {
    /// The bot will come back to it.
    Later,
    Never,
    /// The model is not shown a picture that they sent.
    Picture,
    /// They have used their share of a cap.
    Share,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    Reply(String),
    Notice(Apology),
    /// What the owner is told of trouble.
    Tiding(String),
}

/// What Core is to send for the bot.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub to: Address,
    pub content: Content,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Told {
    cursor: Cursor,
    apology: Apology,
    ts: Millis,
    in_a_row: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Waiting {
    /// The chats whose events the model has been given.
    pub chats: Vec<Waiter>,
    /// Those whose events were taken out of the session again, to follow later.
    pub aside: Vec<Waiter>,
    /// Since the first of `chats`, the bot has said something in another chat.
    spoke_elsewhere: bool,
    /// Speech up to this cursor is accounted for.
    pub heard_through: Cursor,
    /// By lane, the last notice.
    told: BTreeMap<String, Told>,
    /// The last events whose senders were told that a picture was not seen.
    pub told_of_pictures: Vec<Cursor>,
    pub outbox: Vec<Letter>,
    /// The outbox may have gone out, and must not go again.
    pub sending: bool,
}

impl Waiting {
    pub fn add(&mut self, waiter: Waiter) {
        self.aside.retain(|known| known.cursor != waiter.cursor);
        self.chats.retain(|known| !known.turned_away);
        self.spoke_elsewhere &= !self.chats.is_empty();
        self.chats.retain(|known| known.address.lane() != waiter.address.lane());
        self.chats.push(waiter);
        self.chats.drain(..self.chats.len().saturating_sub(CHATS));
    }

    pub fn set_aside(&mut self, cursors: &[Cursor]) {
        self.aside.extend(self.chats.extract_if(.., |waiter| cursors.contains(&waiter.cursor)));
    }

    /// All who have had no answer, but for the operator, who sees why.
    pub fn people_left(&self) -> Vec<Waiter> {
        self.chats.iter().chain(&self.aside).filter(|waiter| !waiter.answered && !waiter.is_operator).cloned().collect()
    }

    pub fn hear(&mut self, speech: &Speech) {
        let is_here = self.chats.iter().any(|waiter| waiter.address.is_answered_by(speech));
        self.spoke_elsewhere |= !is_here;
        self.chats.iter_mut().for_each(|waiter| waiter.answered |= waiter.address.is_answered_by(speech));
    }

    pub fn unanswered(&self) -> Vec<Waiter> {
        self.chats.iter().filter(|waiter| !waiter.answered).cloned().collect()
    }

    /// The chat that the turn's last text is for. What was written after speaking elsewhere may be about that, so
    /// only the operator gets it then.
    pub fn only_chat(&self) -> Option<&Waiter> {
        match &self.chats[..] {
            [only] if !only.answered && (only.is_operator || !self.spoke_elsewhere) => Some(only),
            _ => None,
        }
    }

    pub fn was_told(&self, lane: &str, cursor: Cursor) -> bool {
        self.told.get(lane).is_some_and(|told| told.cursor >= cursor)
    }

    /// Puts a notice into the outbox, unless the chat has just had one. Returns whether this is news of its event.
    pub fn tell(&mut self, waiter: &Waiter, apology: Apology, now: Millis) -> bool {
        let lane = waiter.address.lane();
        let last = self.told.get(&lane).copied();
        if last
            .is_some_and(|last| last.cursor >= waiter.cursor && (last.apology == apology || apology == Apology::Later))
        {
            return false;
        }
        if last.is_none() && self.told.len() >= CHATS {
            return false;
        }
        let told = match last {
            Some(last) if last.in_a_row >= NOTICES_IN_A_ROW && now - last.ts < NOTICE_GAP_MS => {
                Told { cursor: waiter.cursor, apology, ..last }
            }
            _ => {
                self.outbox.push(Letter { to: waiter.address.clone(), content: Content::Notice(apology) });
                Told { cursor: waiter.cursor, apology, ts: now, in_a_row: last.map_or(1, |last| last.in_a_row + 1) }
            }
        };
        self.told.insert(lane, told);
        true
    }

    /// The turn is over for good. Notices count anew for the chats in which it went well.
    pub fn close(&mut self, now: Millis) {
        for waiter in std::mem::take(&mut self.chats).iter().filter(|waiter| waiter.answered) {
            self.told.remove(&waiter.address.lane());
        }
        self.told.retain(|_, told| now - told.ts < NOTICE_GAP_MS);
    }
}

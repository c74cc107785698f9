//! What a bot shows of its work.

use super::conversation::ConversationId;
use super::event::Cursor;
use super::hooks::{Output, TurnReport};
use super::time::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Idle,
    Delivering,
    Model,
    Tools,
    Backoff,
    Handoff,
}

#[derive(Clone, Debug)]
pub enum Update {
    /// Something in the status or the store is different.
    Changed,
    /// Of `main`.
    Output(Output),
    GuestOutput(ConversationId, Output),
    ForkOutput(ConversationId, u64, Output),
}

/// A turn that is over, with its hooks.
#[derive(Clone, Debug)]
pub struct EndedTurn {
    pub report: TurnReport,
    pub began: Millis,
    pub ended: Millis,
    /// The newest event when it ended. All that it said is at or before this cursor.
    pub through: Cursor,
    /// Why it failed.
    pub error: Option<String>,
}

//! What a bot shows of its work.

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
    Output(Output),
    ForkOutput(u64, Output),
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

//! What a turn has tried so far, and how it can go on.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use super::progress::Owed;
use super::retry::Retries;
use crate::context::refusal::Trial;
use crate::types::{SessionSpec, TurnOutcome};

/// What follows a round.
#[derive(Clone, Copy)]
pub(super) enum AfterRound {
    Round,
    Wait(Duration),
    Handoff,
    DropReasoning,
    /// Take the unanswered events out, and deliver them again in two halves.
    Halve,
    End(TurnEnd),
}

#[derive(Clone, Copy)]
pub(super) struct TurnEnd {
    pub outcome: TurnOutcome,
    pub owed: Owed,
    pub retry_after: Option<Duration>,
}

impl TurnEnd {
    pub fn of(outcome: TurnOutcome, owed: Owed) -> Self {
        Self { outcome, owed, retry_after: None }
    }
}

#[derive(Default)]
pub(super) struct Tries {
    /// The session's declaration as the turn began, which has its limits.
    pub spec: SessionSpec,
    pub rounds: u32,
    pub retries: Retries,
    pub overflows: u32,
    pub fell_back: bool,
    /// Whether the last request went to the fallback.
    pub asked_fallback: bool,
    /// The pictures of the last request, which a refusal may be about.
    pub pictures: HashSet<String>,
    pub trial: Option<Trial>,
    /// None until a request has been refused.
    pub trials_left: Option<VecDeque<Trial>>,
    /// Why the last request was refused or declined.
    pub refusal: String,
    /// It has failed in a way that trying again will not mend.
    pub turned_away: bool,
}

impl Tries {
    pub fn are_used_up(&self) -> bool {
        self.spec.is_last_round(self.rounds)
    }
}

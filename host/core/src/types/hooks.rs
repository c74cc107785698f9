//! What Core tells plugins and asks of them. `wit/` documents each item for plugin authors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::call::CallHandle;
use super::event::{Cursor, Event, NewEvent};
use super::question::{Answer, Question};
use super::record::{Call, Record, Role};
use super::time::Millis;
use super::tool::ToolTag;
use crate::types::usage::Meters;

/// One step of the main session's output.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Text(String),
    Reasoning(String),
    Refusal(String),
    CallBegan(Call),
    CallArguments { id: String, text: String },
    CallClosed(Call),
    RoundEnded,
    Aborted(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutsideStatus {
    Ended,
    StillLive,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutsideCheck {
    pub label: String,
    pub status: OutsideStatus,
    pub detail: String,
    pub manual_action: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WakeUp {
    pub events: Vec<NewEvent>,
    pub again: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueuedCandidate {
    pub sources: Vec<Event>,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    pub candidates: Vec<usize>,
    pub event: NewEvent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnOutcome {
    Completed,
    Capped,
    Stopped,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnReport {
    pub id: u64,
    pub outcome: TurnOutcome,
    pub final_text: String,
    pub tools: Vec<String>,
    pub usage: Meters,
    /// What `usage` is the sum of, as plugins get it.
    pub usage_by_call: Vec<Meters>,
    pub cursors: Vec<Cursor>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    TurnEnded(TurnReport),
    HandoffEnded,
    Delivered(Vec<Cursor>),
    Discarded(Vec<Cursor>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ToolChoice {
    #[default]
    All,
    Own,
    Named(Vec<String>),
    Tagged(Vec<ToolTag>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionSpec {
    pub id: String,
    pub label: String,
    pub main: bool,
    pub soft_rounds: Option<u32>,
    pub hard_rounds: Option<u32>,
    pub hint: Option<String>,
    pub tools: ToolChoice,
    /// External events go into the user message, not into a frame.
    pub user_delivery: bool,
    pub text_is_reply: bool,
}

impl SessionSpec {
    pub(crate) fn is_last_round(&self, round: u32) -> bool {
        self.hard_rounds.is_some_and(|hard| round >= hard)
    }

    pub(crate) fn is_hint_round(&self, round: u32) -> bool {
        let before_last = self.hard_rounds.map(|hard| hard.saturating_sub(1));
        self.soft_rounds.into_iter().chain(before_last).min().is_some_and(|hinted| round == hinted.max(1))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub title: String,
    pub text: String,
    pub prompt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    New,
    Restarted,
    Cleared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorldChange {
    Mounted,
    Unmounted,
    Restarted,
    Parked,
    Upgraded,
    Hidden,
    Shown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    Opening(Opening),
    BatchEnded,
    Idle,
    WorldChanged { id: String, change: WorldChange },
    Recovered { failures: u32, quiet_ms: u64 },
    GateKeyword(String),
    GateOverflow(String),
    PassedOver(u64),
}

pub struct HandoffRequest {
    pub handle: CallHandle,
    pub snapshot: Vec<Arc<Record>>,
    pub hard_tokens: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Tail {
    pub records: Vec<Record>,
    pub trim: bool,
}

/// A World's request for cognition, as the Persona gets it.
pub struct Thought {
    pub handle: CallHandle,
    pub world: String,
    pub brief: String,
    pub tools: Vec<String>,
    pub rounds: Option<u32>,
    pub running: u32,
}

/// Where in the bot's work something happened. A fork's turn and step are 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub session: String,
    pub turn: u64,
    /// From 1, or 0 outside any round.
    pub step: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    SessionStarted { model: String, tools: Vec<String>, input: String },
    Message(Role, String),
    BeforeTurn(String),
    AfterTurn(TurnReport),
    BeforeStep,
    AfterStep(String),
    ToolCall(Call),
    Ask(Question),
    Answer { id: String, answer: Answer },
    Submit(String),
}

//! What Core asks of Worlds and Personas. `wit/` documents each item for plugin authors.

use std::sync::Arc;

use async_trait::async_trait;

use crate::calls::CallHandle;
use crate::clock::Millis;
use crate::error::{Error, Result};
use crate::event::{Cursor, Event, NewEvent};
use crate::mounts::Host;
use crate::observers::{Observation, Step};
use crate::record::{Call, Record};
use crate::store::Timer;
use crate::template::placeholders;
use crate::tool::{Tool, ToolCall, ToolOutput, ToolTag};
use crate::usage::Meters;

/// A World is exactly this. Core gives up on a call by dropping its future.
#[async_trait]
pub trait Plugin: Send + Sync {
    async fn start(&self, host: Host) -> Result<()>;
    async fn describe(&self) -> Result<Description>;
    async fn call(&self, call: ToolCall) -> Result<ToolOutput>;

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        Ok(Vec::new())
    }

    async fn timer_due(&self, _timer: Timer) -> Result<WakeUp> {
        Ok(WakeUp::default())
    }

    async fn render(&self, _key: String, _payload: String) -> Result<Option<NewEvent>> {
        Ok(None)
    }

    async fn project(&self, _projector: String, _candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        Err(Error::not_found("the plugin has no projector"))
    }

    async fn notify(&self, _notice: Notice) -> Result<()> {
        Ok(())
    }

    async fn tap(&self, _steps: Vec<Output>) -> Result<()> {
        Ok(())
    }

    /// Returns text for the prompt.
    async fn observe(&self, _step: Step, _observation: Observation) -> Result<Option<String>> {
        Ok(None)
    }

    /// Resolves when no change of its code is holding calls back, so that a deadline does not run meanwhile.
    async fn settled(&self) {}
}

#[async_trait]
pub trait Persona: Plugin {
    async fn sessions(&self) -> Result<Vec<SessionSpec>>;
    async fn prefix(&self, worlds: Vec<(String, String)>) -> Result<Vec<Segment>>;
    async fn on_moment(&self, moment: Moment) -> Result<()>;
    async fn on_delivery(&self, events: &[Event]) -> Result<Vec<NewEvent>>;
    async fn session_head(&self) -> Result<Vec<Record>>;
    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>>;
    async fn should_stop(&self, fork: String) -> Result<bool>;
    async fn nudge(&self, fork: String, last_text: String) -> Result<Option<String>>;
    async fn think(&self, task: Thought) -> Result<String>;
}

/// The key of the prompt that a World contributes to the prefix.
pub const WORLD_PROMPT: &str = "world";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub variables: Option<Vec<(String, String)>>,
    pub tap: TapMode,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub key: String,
    pub title: String,
    pub description: String,
    pub template: String,
    pub variables: Vec<PromptVariable>,
}

impl Prompt {
    /// The placeholders in the operator's version that nothing fills in. Other text in braces is not meant as one.
    pub fn unknown_placeholders<'t>(&self, template: &'t str) -> Vec<&'t str> {
        let declared = self.variables.iter().map(|variable| variable.name.as_str());
        let mut known: Vec<&str> = declared.chain(placeholders(&self.template)).collect();
        let mut unknown = Vec::new();
        for name in placeholders(template) {
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
            if is_name && !known.contains(&name) {
                known.push(name);
                unknown.push(name);
            }
        }
        unknown
    }
}

/// A placeholder that a prompt may use.
#[derive(Clone, Debug, PartialEq)]
pub struct PromptVariable {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TapMode {
    #[default]
    Off,
    Watching,
    /// The fields say which kinds of output have left the bot once the tap has them.
    Acting {
        text: bool,
        refusal: bool,
        calls: bool,
    },
}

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

#[derive(Clone, Debug, PartialEq)]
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

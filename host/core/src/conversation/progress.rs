//! Where a conversation stands, as far as that outlives a restart.

use serde::{Deserialize, Serialize};

use super::waiting::Waiting;
use crate::context::window::Count;
use crate::types::{Cause, Cursor, Maker, Millis};

/// Whether the last turn is to be taken up again without a new event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Owed {
    #[default]
    Nothing,
    /// After a back-off. A turn under way is stored as this, in case of a crash.
    Answer,
    /// Only once the operator has changed the provider.
    AnswerAfterChange,
}

/// What a request starts with. When this changes, providers' caches and signatures are void.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub system: String,
    pub tools: String,
    pub head: String,
    pub maker: Maker,
    pub keep_thinking: bool,
}

/// How a guest stands with their share of the caps.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Share {
    #[default]
    Open,
    UsedUp,
    /// And they have been told so.
    Told,
}

/// Stored with every change to the session.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Progress {
    pub turn: u64,
    /// The id that the Persona gave the session in that turn.
    pub session: Option<String>,
    pub round: u64,
    /// The last entry of the last request that the model answered.
    pub seen: u64,
    pub owed: Owed,
    /// Turns in a row that went unanswered.
    pub tries: u32,
    /// Starts in a row that found a turn under way.
    pub crashes: u32,
    /// The last entry of a request that was refused, while none has been accepted since.
    pub refused: Option<u64>,
    /// The World whose events began the turn.
    pub world: Option<String>,
    pub shape: Option<Shape>,
    /// The provider's last count, which holds for as long as `shape` does.
    pub count: Option<Count>,
    /// Why the next request differs from the last before its end.
    pub cause: Option<Cause>,
    pub last_handoff: Option<Millis>,
    pub opened: bool,
    /// Observers have been told that this session has started.
    pub introduced: bool,
    /// The turn's final text is to be stored as the bot's reply.
    pub text_is_reply: bool,
    /// Events that were delivered but did not fit the model's window. They follow, ahead of the bus.
    pub set_aside: Vec<Cursor>,
    /// How much of them a request can take.
    pub set_aside_room: u64,
    /// And how many, while the one that a model declines is looked for.
    pub set_aside_count: Option<usize>,
    pub waiting: Waiting,
    /// For a guest.
    pub share: Share,
}

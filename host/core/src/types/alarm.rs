//! Conditions that need the operator.

use serde::{Deserialize, Serialize};

use super::conversation::ConversationId;
use super::time::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlarmKind {
    /// The database cannot be read or written.
    Store,
    /// There is no provider, or it refuses the bot's requests.
    Provider,
    /// Model calls keep failing.
    Failures,
    /// A spending cap holds the bot.
    Budget,
    /// Four fifths of a spending cap are used.
    BudgetWarning,
    /// A model call gives next to no output.
    Slow,
    /// The last turn left somebody without an answer, or its work undone.
    Unanswered,
    /// A World sends far more events than is usual.
    Flood,
    /// The conversation has stopped on a fault in Insula.
    Crashed,
    /// The disk has little room left.
    Disk,
    /// A mount has crashed so often that it was given up on for now.
    Parked,
    /// The prefix leaves no room in the model's window.
    Prefix,
    /// The Persona gives no prefix or no sessions.
    Persona,
    /// Events wait and nothing explains it.
    Delivery,
    /// The provider seems to cut requests without saying so.
    Truncation,
    /// Two mounts offer a tool of one name.
    ToolClash,
    /// The provider refuses a tool, or takes fewer than the bot has.
    ToolsLeftOut,
}

/// What the operator has to look at to end an alarm. Each client knows its own way there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    Provider,
    /// The model's price, or else the cap on cost that needs it.
    Price,
    Caps,
    Worlds,
    Persona,
    /// The prompts, the Worlds that add to them, or the model's window.
    Prefix,
    Storage,
    Log,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub kind: AlarmKind,
    pub cure: Cure,
    pub message: String,
    pub since: Millis,
    /// Where it arose. A guest's may name or quote them.
    pub conversation: ConversationId,
}

/// A time when somebody got no answer or work was left undone. It stays listed after its alarm has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lapse {
    pub ts: Millis,
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    /// Who or what was left, and why.
    pub message: String,
}

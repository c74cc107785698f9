//! What is wrong with a bot.

use insula_core::Millis;
use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::mirror;

mirror! {
    #[serde(rename_all = "kebab-case")]
    pub enum AlarmKind for insula_core::AlarmKind {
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
        /// The main loop has ended on a fault in Insula.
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
}

mirror! {
    /// What the operator has to look at to end an alarm. Each client knows its own way there.
    #[serde(rename_all = "lowercase")]
    pub enum Cure for insula_core::Cure {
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
}

#[derive(Serialize, ToSchema)]
pub struct Alarm {
    kind: AlarmKind,
    cure: Cure,
    /// Where it arose. The message may quote that conversation.
    conversation: String,
    message: String,
    since: Millis,
}

impl Alarm {
    /// Of one that arose in a guest's conversation, this keeps what kind it is and since when.
    pub fn without_guests(alarm: insula_core::Alarm) -> Self {
        let is_own = alarm.conversation.is_main();
        let hidden = || "[guest]".to_owned();
        if is_own { alarm.into() } else { Self { conversation: hidden(), message: hidden(), ..alarm.into() } }
    }
}

impl From<insula_core::Alarm> for Alarm {
    fn from(alarm: insula_core::Alarm) -> Self {
        Self {
            kind: alarm.kind.into(),
            cure: alarm.cure.into(),
            conversation: alarm.conversation.into(),
            message: alarm.message,
            since: alarm.since,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Lapse {
    ts: Millis,
    conversation: String,
    /// Who or what was left, and why.
    message: String,
}

impl From<insula_core::Lapse> for Lapse {
    fn from(lapse: insula_core::Lapse) -> Self {
        Self { ts: lapse.ts, conversation: lapse.conversation.into(), message: lapse.message }
    }
}

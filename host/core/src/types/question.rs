//! Questions that plugins put to the operator. A plugin waits for the answer, or the bot gets it later as an event.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::conversation::ConversationId;
use super::time::Millis;

#[derive(Clone, Debug, Default)]
pub struct NewQuestion {
    pub text: String,
    pub options: Vec<String>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub mount: String,
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
    pub text: String,
    /// Suggestions. Any text is an answer.
    pub options: Vec<String>,
    pub asked: Millis,
    /// When it counts as unanswered.
    pub expires: Millis,
    /// A call is waiting for the answer. Otherwise the bot gets it as an event.
    pub waiting: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Answered(String),
    Skipped,
    Unanswered,
}

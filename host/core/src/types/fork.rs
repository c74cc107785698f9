//! Temporary tool loops that run beside a conversation.

use super::conversation::ConversationId;
use super::record::Record;
use super::time::Millis;

#[derive(Clone, Debug, Default)]
pub struct ForkSpec {
    pub key: String,
    pub session: String,
    pub context: Vec<Record>,
    pub tools: Option<Vec<String>>,
    pub stop_test: bool,
    pub wrap_up_hint: Option<String>,
    pub cap_note: Option<String>,
    pub nudge: bool,
    /// Return the first response's text, and run none of its calls.
    pub single_call: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForkStatus {
    pub id: u64,
    pub conversation: ConversationId,
    pub key: String,
    pub session: String,
    pub label: String,
    pub since: Millis,
    pub round: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionInfo {
    pub running: usize,
    pub estimated_tokens: Option<u64>,
    pub fixed_tokens: Option<u64>,
    pub hard_tokens: Option<u64>,
}

//! What the operator is shown of conversations.

use insula_core::usage::{Basis, Tally};
use insula_core::{ConversationId, Error, Millis};
use serde::Serialize;
use utoipa::ToSchema;

/// It leaves the id out, since that may just have been erased and an error can reach the log.
pub(crate) fn no_such_conversation() -> Error {
    Error::not_found("there is no such conversation")
}

#[derive(Clone, Debug, Default)]
pub struct ConversationQuery {
    /// Part of an id, of the key in it, or of a name, in any letter case. Empty for all.
    pub search: String,
    /// The `next` of the page before.
    pub before: Option<String>,
    pub limit: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConversationPage {
    /// `main` begins the first page. The guests follow, the last to be active first.
    pub conversations: Vec<ConversationSummary>,
    /// None on the last page.
    pub next: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConversationSummary {
    #[schema(value_type = String)]
    pub id: ConversationId,
    /// Outside text. Empty if it has none.
    pub name: String,
    pub paused: bool,
    /// The time of its first event. Null for `main` while it has none.
    pub created: Option<Millis>,
    /// The time of its newest event. Null for `main` while it has none.
    pub last_activity: Option<Millis>,
    /// All that its model calls are known to have cost.
    pub cost: Vec<ConversationCost>,
    /// Input and output together.
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct ConversationCost {
    pub currency: String,
    pub amount: f64,
}

/// How many of each thing are stored of a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Holdings {
    pub events: u64,
    pub transcript: u64,
    pub tool_log: u64,
    pub requests: u64,
    pub attachments: u64,
    pub state: u64,
    pub timers: u64,
    pub usage: u64,
    pub memory_versions: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HeldAttachment {
    pub handle: String,
    pub mime: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldValue {
    pub owner: String,
    pub key: String,
    pub value: Vec<u8>,
}

/// What conversations are ranked by, and how many are named.
#[derive(Clone, Debug)]
pub struct RankBy {
    pub currency: String,
    pub basis: Basis,
    pub most: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranking {
    /// Each with its name. By cost, and then by tokens.
    pub dearest: Vec<(ConversationId, String, Tally)>,
    pub others: Tally,
    pub erased: Tally,
}

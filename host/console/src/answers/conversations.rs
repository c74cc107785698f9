//! A conversation in a list: what is stored of it, and how it stands.

use std::collections::BTreeMap;

use insula_core::{ConversationId, Core, Millis};
use insula_runtime::{ConversationCost, ConversationSummary};
use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::each;
use super::status::Phase;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// `main`, or a guest's, such as `webhook:ann`.
    id: String,
    /// Outside text. Empty if it has none.
    name: String,
    /// It is in memory.
    awake: bool,
    /// Only while it is awake.
    #[serde(skip_serializing_if = "Option::is_none")]
    activity: Option<Phase>,
    paused: bool,
    /// When its first event was.
    created: Option<Millis>,
    /// When its newest event was.
    last_activity: Option<Millis>,
    /// All that its model calls are known to have cost.
    cost: Vec<ConversationCost>,
    /// Input and output together.
    tokens: u64,
    /// The conversation that gets its new events.
    #[serde(skip_serializing_if = "Option::is_none")]
    linked_to: Option<String>,
    /// Those whose new events it gets.
    linked: Vec<String>,
}

impl Conversation {
    /// `links` is Core's, taken once for a whole list.
    pub fn of(stored: ConversationSummary, core: &Core, links: &BTreeMap<ConversationId, ConversationId>) -> Self {
        let activity = core.presence(&stored.id);
        Self {
            awake: activity.is_some(),
            activity: activity.map(Into::into),
            linked_to: links.get(&stored.id).cloned().map(Into::into),
            linked: each(links.iter().filter(|(_, into)| **into == stored.id).map(|(from, _)| from.clone())),
            id: stored.id.into(),
            name: stored.name,
            paused: stored.paused,
            created: stored.created,
            last_activity: stored.last_activity,
            cost: stored.cost,
            tokens: stored.tokens,
        }
    }
}

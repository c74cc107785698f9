//! What a World can put on the bus beside plain events, and how it picks those to take off again.

use serde_json::{Map, Value};

use super::event::{Event, NewEvent, Origin, Trigger};

#[derive(Clone, Debug, Default)]
pub struct Deferred {
    pub key: String,
    pub payload: String,
    pub origin: Origin,
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub projector: String,
    pub sources: Vec<NewEvent>,
    pub value: String,
    pub gate_text: String,
    pub origin: Origin,
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug, Default)]
pub struct DrainFilter {
    pub kinds: Vec<String>,
    pub senders: Vec<String>,
    pub meta: Map<String, Value>,
}

impl DrainFilter {
    pub(crate) fn matches(&self, event: &Event) -> bool {
        let in_meta =
            |(key, value): (&String, &Value)| event.meta.as_ref().and_then(|meta| meta.get(key)) == Some(value);
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && (self.senders.is_empty() || event.sender.as_ref().is_some_and(|sender| self.senders.contains(sender)))
            && self.meta.iter().all(in_meta)
    }
}

/// Keys of a mount's state, each with its new value or none to delete it.
pub type StateChanges = Vec<(String, Option<Vec<u8>>)>;

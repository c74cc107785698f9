//! Short ways to make and read the host's records.

use crate::bindings::insula::plugin::types::*;

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub fn pair(name: &str, value: &str) -> Pair {
    Pair { name: name.into(), value: value.into() }
}

pub fn put(key: &str, value: &str) -> Vec<StateWrite> {
    vec![StateWrite { key: key.into(), value: Some(value.into()) }]
}

pub fn event(kind: &str, text: &str) -> NewEvent {
    NewEvent {
        kind: kind.into(),
        text: text.into(),
        origin: Origin::External,
        trigger: Some(Trigger::Piggyback),
        tags: Vec::new(),
        sender: None,
        meta: None,
        attachments: Vec::new(),
        dedupe_key: None,
        store_only: false,
        durable: false,
        ephemeral: false,
        operator_line: false,
    }
}

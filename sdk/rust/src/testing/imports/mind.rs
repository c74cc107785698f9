//! `mind` in a native build. The session is what the test says that it is, and no model answers a fork.

use crate::Result;
pub use crate::bindings::host::insula::plugin::mind::*;
use crate::context::Item;
use crate::testing::world::with;

pub fn request_handoff() -> bool {
    with(|world| world.handoffs += 1);
    true
}

/// A token for every four bytes, as in `model`.
pub fn session(_id: &str) -> Result<SessionInfo> {
    let tokens = snapshot().iter().map(|entry| text_of(entry).len().div_ceil(4) as u64).sum();
    Ok(SessionInfo { running: 0, estimated_tokens: Some(tokens), fixed_tokens: Some(0), hard_tokens: None })
}

fn text_of(entry: &Entry) -> &str {
    match &entry.item {
        Item::Message(message) => &message.text,
        Item::Call(call) => &call.arguments,
        Item::CallResult(result) => &result.text,
        Item::Reasoning(_) => "",
    }
}

pub fn snapshot() -> Vec<Entry> {
    with(|world| world.session.clone())
}

/// Only the Worlds' tools that the test has named.
pub fn tools_tagged(tag: ToolTag) -> Vec<String> {
    with(|world| world.worlds_tools.iter().filter(|(_, own)| *own == tag).map(|(name, _)| name.clone()).collect())
}

pub async fn run_fork(fork: Fork, _within: Option<CallId>) -> Result<String> {
    with(|world| world.forks.push(fork));
    Ok(String::new())
}

pub async fn complete(session: String, context: Vec<Entry>, within: Option<CallId>) -> Result<String> {
    run_fork(Fork::new(&session, context), within).await
}

pub async fn set_gate(gate: Gate) -> Result<()> {
    with(|world| world.writing().gate = Some(gate));
    Ok(())
}

pub async fn clear_gate(id: String, _deliver: bool) -> Result<bool> {
    Ok(with(|world| world.writing().gate.take_if(|gate| gate.id == id).is_some()))
}

pub fn current_gate() -> Option<Gate> {
    with(|world| world.gate.clone())
}

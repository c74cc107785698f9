//! The frame in which a note stands in the context.

use insula_sdk::context::{Entry, Role};

pub const FRAME_TOOL: &str = "external_event_frame";
pub const NOTE_ID: &str = "handoff_note";

/// Our introduction as a user message, and text that others had a hand in where the model takes it as data.
pub fn framed(introduction: Option<String>, id: &str, text: String) -> Vec<Entry> {
    let introduction = introduction.map(|text| Entry::message(Role::User, text));
    introduction.into_iter().chain(Entry::framed(id, text)).collect()
}

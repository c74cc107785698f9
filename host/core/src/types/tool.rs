//! Tools as plugins declare them, and calls as plugins receive them.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::CallHandle;
use super::event::{Cursor, NewAttachment};

/// The part of a tool that the model sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolTag {
    Read,
    Write,
    Speak,
    Act,
    Flow,
    Snapshot,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub schema: ToolSchema,
    pub tags: Vec<ToolTag>,
    pub barrier: bool,
    pub ends_turn: bool,
    pub interruptible: bool,
    pub deadline: Option<Duration>,
}

impl Tool {
    pub fn new(name: &str, description: &str, parameters: Value) -> Self {
        let schema = ToolSchema { name: name.into(), description: description.into(), parameters };
        Self { schema, tags: Vec::new(), barrier: false, ends_turn: false, interruptible: false, deadline: None }
    }
}

#[derive(Clone)]
pub struct ToolCall {
    pub handle: CallHandle,
    /// Without the mount's prefix.
    pub name: String,
    /// A JSON object.
    pub arguments: String,
    pub session: Arc<str>,
    pub turn: Option<u64>,
    pub round: Option<u64>,
    pub model_call_id: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolOutput {
    pub text: String,
    pub attachments: Vec<NewAttachment>,
    pub failed: bool,
    /// Events drained during the call that are to follow its result.
    pub hand_back: Vec<Cursor>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

pub fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

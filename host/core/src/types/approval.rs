//! What the operator allows a tool, and calls that wait for their yes. Each covers one call, and silence is a no.

use serde::{Deserialize, Serialize};

use super::conversation::ConversationId;
use super::time::Millis;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolPolicy {
    #[default]
    Allow,
    /// Each call waits for the operator.
    Ask,
    /// The model sees the tool, and every call is refused.
    Deny,
    /// The model does not see the tool.
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApprovalKind {
    Tool,
    /// A program that would run with more than its mount is granted.
    Process,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: String,
    pub mount: String,
    pub conversation: ConversationId,
    pub kind: ApprovalKind,
    /// The tool or the program.
    pub name: String,
    /// Exactly what would run, as JSON.
    pub arguments: String,
    /// When silence becomes a no.
    pub expires: Millis,
}

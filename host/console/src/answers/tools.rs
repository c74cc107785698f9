//! Tools, their policies and the log of their calls.

use insula_core::Millis;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::mirror::{each, mirror};

/// The part of a tool that the model sees.
#[derive(Serialize, ToSchema)]
pub struct ToolSchema {
    name: String,
    description: String,
    parameters: Value,
}

impl From<insula_core::ToolSchema> for ToolSchema {
    fn from(schema: insula_core::ToolSchema) -> Self {
        Self { name: schema.name, description: schema.description, parameters: schema.parameters }
    }
}

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum ToolTag for insula_core::ToolTag {
        Read,
        Write,
        Speak,
        Act,
        Flow,
        Snapshot,
    }
}

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum ToolPolicy for insula_core::ToolPolicy {
        Allow,
        /// Each call waits for the operator.
        Ask,
        /// The model sees the tool, and every call is refused.
        Deny,
        /// The model does not see the tool.
        Off,
    }
}

#[derive(Serialize, ToSchema)]
pub struct Tool {
    name: String,
    description: String,
    /// A JSON Schema.
    parameters: Value,
    tags: Vec<ToolTag>,
    policy: ToolPolicy,
}

impl From<(insula_core::Tool, insula_core::ToolPolicy)> for Tool {
    fn from((tool, policy): (insula_core::Tool, insula_core::ToolPolicy)) -> Self {
        let insula_core::ToolSchema { name, description, parameters } = tool.schema;
        Self { name, description, parameters, tags: each(tool.tags), policy: policy.into() }
    }
}

mirror! {
    #[serde(rename_all = "kebab-case")]
    pub enum ToolOutcome for insula_core::ToolOutcome {
        Ok,
        Failed,
        /// It trapped or passed its deadline.
        Unknown,
        NotExecuted,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolLogRow {
    /// Given by the store.
    #[serde(default)]
    id: u64,
    ts: Millis,
    conversation: String,
    session: String,
    turn: Option<u64>,
    round: Option<u64>,
    call_id: String,
    owner: Option<String>,
    name: String,
    arguments: String,
    duration_ms: u64,
    outcome: ToolOutcome,
    /// The first 4,000 characters of the result. The transcript has it whole.
    result: String,
    #[serde(default)]
    result_chars: usize,
}

impl From<insula_core::ToolLogRow> for ToolLogRow {
    fn from(row: insula_core::ToolLogRow) -> Self {
        Self {
            id: row.id,
            ts: row.ts,
            conversation: row.conversation.into(),
            session: row.session,
            turn: row.turn,
            round: row.round,
            call_id: row.call_id,
            owner: row.owner,
            name: row.name,
            arguments: row.arguments,
            duration_ms: row.duration_ms,
            outcome: row.outcome.into(),
            result: row.result,
            result_chars: row.result_chars,
        }
    }
}

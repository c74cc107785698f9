//! What a mount has done, has set up and leaves behind.

use std::collections::BTreeMap;

use insula_core::Millis;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::mirror::{each, mirror};
use super::tools::ToolPolicy;

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum IncidentKind for insula_core::IncidentKind {
        Denial,
        Change,
    }
}

/// Repeats of one message are counted, so that a flood pushes nothing else out.
#[derive(Serialize, ToSchema)]
pub struct Incident {
    kind: IncidentKind,
    message: String,
    count: u64,
    /// The last time.
    ts: Millis,
}

impl From<insula_core::Incident> for Incident {
    fn from(incident: insula_core::Incident) -> Self {
        Self { kind: incident.kind.into(), message: incident.message, count: incident.count, ts: incident.ts }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Timer {
    id: String,
    at: Millis,
    /// JSON text.
    payload: String,
}

impl From<insula_core::Timer> for Timer {
    fn from(timer: insula_core::Timer) -> Self {
        Self { id: timer.id, at: timer.at, payload: timer.payload }
    }
}

mirror! {
    #[serde(rename_all = "kebab-case")]
    pub enum OutsideStatus for insula_core::OutsideStatus {
        Ended,
        StillLive,
        Unknown,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutsideCheck {
    label: String,
    status: OutsideStatus,
    detail: String,
    manual_action: String,
}

impl From<insula_core::OutsideCheck> for OutsideCheck {
    fn from(check: insula_core::OutsideCheck) -> Self {
        Self {
            label: check.label,
            status: check.status.into(),
            detail: check.detail,
            manual_action: check.manual_action,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct StopReport {
    id: String,
    failure: Option<String>,
    checks: Vec<OutsideCheck>,
}

impl From<insula_core::StopReport> for StopReport {
    fn from(report: insula_core::StopReport) -> Self {
        Self { id: report.id, failure: report.failure, checks: each(report.checks) }
    }
}

/// A person or a chat that a chat World listens to, although its settings do not list it.
#[derive(Serialize, ToSchema)]
pub struct LetIn {
    id: String,
    /// Empty if unknown.
    #[serde(default)]
    name: String,
}

impl From<insula_runtime::LetIn> for LetIn {
    fn from(entry: insula_runtime::LetIn) -> Self {
        Self { id: entry.id, name: entry.name }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    /// How many entries its key-value state has.
    state_entries: usize,
    let_in: Vec<LetIn>,
    /// Whether its private folder, or its programs' home, has files.
    private_files: bool,
    /// The operator's versions of its prompts, by key.
    prompts: BTreeMap<String, String>,
    /// The names of its secrets that have a value.
    secrets: Vec<String>,
    /// The settings of a Persona that was swapped out.
    #[schema(value_type = Object, additional_properties)]
    config: Map<String, Value>,
    /// The policies of such a Persona.
    tools: BTreeMap<String, ToolPolicy>,
    /// The grants that were taken from such a Persona.
    revoked: Vec<String>,
}

impl From<insula_runtime::Kept> for Kept {
    fn from(kept: insula_runtime::Kept) -> Self {
        Self {
            state_entries: kept.state_entries,
            let_in: each(kept.let_in),
            private_files: kept.private_files,
            prompts: kept.prompts,
            secrets: kept.secrets,
            config: kept.config,
            tools: kept.tools.into_iter().map(|(tool, policy)| (tool, policy.into())).collect(),
            revoked: kept.revoked,
        }
    }
}

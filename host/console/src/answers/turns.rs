//! Turns that are over, and forks that are not.

use insula_core::{Cursor, Millis};
use serde::Serialize;
use utoipa::ToSchema;

use super::mirror::mirror;
use super::usage::Meters;

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum TurnOutcome for insula_core::TurnOutcome {
        Completed,
        Capped,
        Stopped,
        Failed,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnReport {
    id: u64,
    outcome: TurnOutcome,
    final_text: String,
    tools: Vec<String>,
    usage: Meters,
    cursors: Vec<Cursor>,
}

impl From<insula_core::TurnReport> for TurnReport {
    fn from(report: insula_core::TurnReport) -> Self {
        Self {
            id: report.id,
            outcome: report.outcome.into(),
            final_text: report.final_text,
            tools: report.tools,
            usage: report.usage.into(),
            cursors: report.cursors,
        }
    }
}

/// A turn that is over, with its hooks.
#[derive(Serialize, ToSchema)]
pub struct EndedTurn {
    #[serde(flatten)]
    report: TurnReport,
    began: Millis,
    ended: Millis,
    /// The newest event when it ended. All that it said is at or before this cursor.
    through: Cursor,
    /// Why it failed.
    error: Option<String>,
}

impl From<insula_core::EndedTurn> for EndedTurn {
    fn from(turn: insula_core::EndedTurn) -> Self {
        Self {
            report: turn.report.into(),
            began: turn.began,
            ended: turn.ended,
            through: turn.through,
            error: turn.error,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ForkStatus {
    id: u64,
    conversation: String,
    key: String,
    session: String,
    label: String,
    since: Millis,
    round: u32,
}

impl From<insula_core::ForkStatus> for ForkStatus {
    fn from(fork: insula_core::ForkStatus) -> Self {
        Self {
            id: fork.id,
            conversation: fork.conversation.into(),
            key: fork.key,
            session: fork.session,
            label: fork.label,
            since: fork.since,
            round: fork.round,
        }
    }
}

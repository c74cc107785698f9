use std::sync::Arc;
use std::time::Duration;

use crate::ports::{ToolLogRow, ToolOutcome};
use crate::types::{Call, ConversationId, Record};

const LOGGED_CHARS: usize = 4000;

/// Where in the bot's work a call is made.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub conversation: ConversationId,
    pub session: Arc<str>,
    pub turn: Option<u64>,
    pub round: Option<u64>,
    /// The mounts that are waiting for this work.
    pub chain: Vec<Arc<str>>,
    pub by_operator: bool,
    /// Core makes the call with a World's own way to reply, so it can reach no other room.
    pub is_letter: bool,
    pub is_tiding: bool,
}

impl Place {
    /// The row is of the result's time.
    pub fn log_row(
        &self,
        call: &Call,
        owner: Option<&str>,
        took: Duration,
        outcome: ToolOutcome,
        result: &Record,
    ) -> ToolLogRow {
        let duration_ms = took.as_millis() as u64;
        tracing::debug!(mount = owner, call = call.id, "`{}`: {outcome:?} in {} ms", call.name, duration_ms);
        ToolLogRow {
            id: 0,
            ts: result.ts.unwrap_or_default(),
            conversation: self.conversation.clone(),
            session: self.session.to_string(),
            turn: self.turn,
            round: self.round,
            call_id: call.id.clone(),
            owner: owner.map(str::to_owned),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            duration_ms,
            outcome,
            result_chars: result.text().chars().count(),
            result: result.text().chars().take(LOGGED_CHARS).collect(),
        }
    }
}

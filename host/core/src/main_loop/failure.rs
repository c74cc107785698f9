//! What each kind of failed model call leads to.

use std::time::Duration;

use tokio::time::Instant;

use super::handoff::LEAST_ROOM;
use super::session::Change;
use super::turn::{Ending, Next, Turn};
use super::{MainLoop, Owed};
use crate::alarms::AlarmKind;
use crate::context::Trial;
use crate::model::{Failure, ModelError};
use crate::plugin::TurnOutcome;
use crate::round::Retries;

/// Each takes at least a third off the history.
const OVERFLOWS_IN_A_ROW: u32 = 6;
/// How long the fallback stands in before the primary model gets another chance.
const FALLBACK_FOR: Duration = Duration::from_secs(5 * 60);
impl MainLoop {
    pub(super) fn judge_failure(&self, turn: &mut Turn, failure: ModelError, change: &mut Change) -> Next {
        let core = &self.core;
        let give_up = |owed| Next::End(Ending { outcome: TurnOutcome::Failed, owed, retry_after: failure.retry_after });
        tracing::warn!("the model call failed: {failure}");
        match failure.failure {
            Failure::Overflow if turn.overflows < OVERFLOWS_IN_A_ROW && core.context_size().history > LEAST_ROOM => {
                turn.overflows += 1;
                return Next::Handoff;
            }
            Failure::Overflow => {
                core.raise(
                    AlarmKind::Prefix,
                    format!("the request is too long even with next to no history: {failure}"),
                );
                return give_up(Owed::AnswerAfterChange);
            }
            Failure::StaleReasoning if core.context.lock().entries.iter().any(|entry| entry.record.is_reasoning()) => {
                return Next::DropReasoning;
            }
            _ => change.writes.push(core.note_failure(&failure.message)),
        }
        if matches!(failure.failure, Failure::Refused | Failure::StaleReasoning) {
            let ladder = || Trial::ladder(!self.blobs.is_empty(), self.progress.seen, self.progress.refused).into();
            turn.trial = turn.trials_left.get_or_insert_with(ladder).pop_front();
            if turn.trial.is_some() {
                return Next::Round;
            }
            change.progress.refused = Some(change.last_id);
        }
        if failure.failure == Failure::Transient {
            self.count_round(turn);
            if turn.session.is_last_round(turn.rounds) {
                return give_up(Owed::Answer);
            }
            if let Some(delay) = turn.retries.after(&failure) {
                return Next::Wait(delay);
            }
        } else {
            core.raise(AlarmKind::Provider, failure.message.clone());
        }
        if matches!(failure.failure, Failure::Transient | Failure::Account) && self.fall_back(turn) {
            return Next::Round;
        }
        give_up(if failure.failure == Failure::Transient { Owed::Answer } else { Owed::AnswerAfterChange })
    }

    /// Changes from the primary model to the fallback or back again, once a turn.
    fn fall_back(&self, turn: &mut Turn) -> bool {
        if self.core.models.lock().fallback.is_none() || std::mem::replace(&mut turn.fell_back, true) {
            return false;
        }
        let mut until = self.core.fallback_until.lock();
        let now = Instant::now();
        *until = until.is_none_or(|until| until <= now).then_some(now + FALLBACK_FOR);
        tracing::warn!("trying the {} provider instead", if until.is_some() { "fallback" } else { "primary" });
        turn.retries = Retries::default();
        true
    }
}

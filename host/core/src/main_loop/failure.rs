//! What each kind of failed model call leads to.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::handoff::LEAST_ROOM;
use super::session::Change;
use super::turn::{Ending, Next, Turn};
use super::{MainLoop, Owed};
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted, keys};
use crate::context::{Refusals, SentPictures, Trial};
use crate::event::{Cursor, PERSONA};
use crate::model::{Failure, ModelError};
use crate::plugin::TurnOutcome;
use crate::round::Retries;
use crate::store::{Cause, Write};

/// Each takes at least a third off the history.
const OVERFLOWS_IN_A_ROW: u32 = 6;
/// How long the fallback stands in before the primary model gets another chance.
const FALLBACK_FOR: Duration = Duration::from_secs(5 * 60);

impl Core {
    /// Sending less, or asking another model, would get round a block that a person is meant to look at.
    pub(crate) fn pause_for_review(&self, failure: &ModelError) -> Write {
        self.bus.lock().set_paused(true, Instant::now());
        let advice = "read its last turn, clear the session if need be, and resume it";
        self.raise(
            AlarmKind::Provider,
            format!("the bot is paused, as its provider blocked it for review; {advice}: {failure}"),
        );
        Write::save(keys::PAUSED, &true)
    }
}

impl MainLoop {
    pub(super) fn judge_failure(&self, turn: &mut Turn, failure: ModelError, change: &mut Change) -> Next {
        let core = &self.core;
        let give_up = |owed| Next::End(Ending { outcome: TurnOutcome::Failed, owed, retry_after: failure.retry_after });
        if failure.failure == Failure::Replaced {
            (turn.retries, turn.fell_back, turn.trial, turn.trials_left) = Default::default();
            return Next::Round;
        }
        tracing::warn!("the model call failed: {failure}");
        if failure.failure == Failure::Overflow && self.try_fewer_pictures(turn, &failure) {
            return Next::Round;
        }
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
            Failure::Blocked => {
                change.writes.extend([core.note_failure(&failure.message), core.pause_for_review(&failure)]);
                return give_up(Owed::AnswerAfterChange);
            }
            _ => change.writes.push(core.note_failure(&failure.message)),
        }
        let is_about_content = matches!(failure.failure, Failure::Declined | Failure::Exhausted);
        if is_about_content || matches!(failure.failure, Failure::Refused | Failure::StaleReasoning) {
            if is_about_content && !core.is_on_fallback() && self.fall_back(turn) {
                core.raise(AlarmKind::Provider, failure.message);
                return Next::Round;
            }
            if failure.failure == Failure::Declined && turn.trial.is_none() && self.can_halve() {
                return Next::Halve;
            }
            turn.refusal.clone_from(&failure.message);
            let session = Refusals {
                pictures: self.sent_pictures(turn),
                seen: if is_about_content { self.last_answer() } else { self.progress.seen },
                refused: self.progress.refused,
                last: self.last_id,
            };
            turn.trial = turn.trials_left.get_or_insert_with(|| session.trials(&failure).into()).pop_front();
            if turn.trial.is_some() {
                return Next::Round;
            }
            (change.progress.refused, turn.turned_away) = (Some(change.last_id), true);
        }
        if failure.failure == Failure::Transient {
            self.count_round(turn);
            if turn.session.is_last_round(turn.rounds) {
                return give_up(Owed::Answer);
            }
            if let Some(delay) = turn.retries.after(&failure) {
                return Next::Wait(delay);
            }
            if self.try_without_pictures(turn, &failure) {
                return Next::Round;
            }
        } else {
            core.raise(AlarmKind::Provider, failure.message.clone());
        }
        let passes = matches!(failure.failure, Failure::Transient | Failure::Quota);
        if (passes || failure.failure == Failure::Account) && self.fall_back(turn) {
            return Next::Round;
        }
        give_up(if passes { Owed::Answer } else { Owed::AnswerAfterChange })
    }

    fn sent_pictures(&self, turn: &Turn) -> SentPictures {
        SentPictures::among(&self.core.context.lock().entries, &turn.sent.pictures, self.progress.seen)
    }

    /// A request of too many bytes is so by its pictures, which weigh little in tokens and which a handoff may keep.
    fn try_fewer_pictures(&self, turn: &mut Turn, failure: &ModelError) -> bool {
        if turn.trial.is_some_and(|trial| !matches!(trial, Trial::Pictures { .. })) {
            return false;
        }
        let mut trials = turn.trials_left.take().unwrap_or_else(|| self.sent_pictures(turn).trials(failure).into());
        let is_due = |trial: &Trial| failure.is_about_bytes() && matches!(trial, Trial::Pictures { .. });
        turn.trial = trials.pop_front().filter(is_due);
        turn.trials_left = turn.trial.map(|_| trials);
        turn.refusal.clone_from(&failure.message);
        turn.trial.is_some()
    }

    /// A local server that crashes on a picture answers as in any outage. So if that outlasts a turn, the request is
    /// tried without the new pictures, and then without any.
    fn try_without_pictures(&self, turn: &mut Turn, failure: &ModelError) -> bool {
        if turn.trials_left.is_some() {
            return false;
        }
        turn.trial = match turn.trial {
            _ if failure.status != Some(500) || self.progress.tries == 0 => None,
            None => self.sent_pictures(turn).without_newest(),
            Some(Trial::Pictures { from: 1.., to }) => Some(Trial::Pictures { from: 0, to }),
            Some(_) => None,
        };
        turn.refusal.clone_from(&failure.message);
        turn.trial.is_some()
    }

    /// The end of the model's response to the last request that it took. It does not decline its own words.
    fn last_answer(&self) -> u64 {
        let context = self.core.context.lock();
        let newer = context.entries.iter().filter(|entry| entry.id > self.progress.seen);
        newer.take_while(|entry| entry.record.maker.is_some()).last().map_or(self.progress.seen, |entry| entry.id)
    }

    /// Whether the model has declined several events at once.
    fn can_halve(&self) -> bool {
        let context = self.core.context.lock();
        let outside = context
            .unseen(self.progress.seen)
            .flat_map(|entry| &entry.record.events)
            .filter(|span| span.source != PERSONA);
        self.progress.refused.is_none() && outside.count() > 1
    }

    /// Those that the model takes are answered as usual, until the one that it declines stands alone.
    pub(super) async fn halve_unanswered(&mut self) -> Result<(), Halted> {
        let seen = self.progress.seen;
        let mut spans: Vec<(bool, Cursor)> = {
            let context = self.core.context.lock();
            context
                .unseen(seen)
                .flat_map(|entry| &entry.record.events)
                .map(|span| (span.source != PERSONA, span.cursor))
                .collect()
        };
        // The Persona's lines go with the first half.
        spans.sort_unstable();
        let outside = spans.iter().filter(|(is_outside, _)| *is_outside).count();
        let mut change = self.rewrite(Cause::Refused, |entry| entry.id > seen && entry.record.is_delivery());
        let progress = &mut change.progress;
        if progress.set_aside.is_empty() {
            progress.set_aside_room = u64::MAX;
        }
        progress.set_aside_count = Some(spans.len() - outside / 2);
        progress.set_aside.splice(..0, spans.into_iter().map(|(_, cursor)| cursor));
        progress.waiting.set_aside(&progress.set_aside);
        self.commit(change).await.map(drop)
    }

    /// Ends early when the operator changes the provider.
    pub(super) async fn back_off(&self, delay: Duration) {
        let mut wake = self.core.wake.subscribe();
        let changed = wake.wait_for(|()| std::mem::take(&mut self.core.requests.lock().try_again));
        let _either_way = timeout(delay, changed).await;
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

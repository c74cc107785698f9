//! What a bot is doing, for whoever watches.

use tokio::sync::broadcast;
use tokio::time::Instant;

use crate::alarms::Alarm;
use crate::approvals::Approval;
use crate::bot::Core;
use crate::bus::Gate;
use crate::clock::Millis;
use crate::error::Result;
use crate::event::Cursor;
use crate::fork::ForkStatus;
use crate::lapses::Lapse;
use crate::observers::Step;
use crate::plugin::{Output, TurnOutcome, TurnReport};
use crate::questions::Question;
use crate::record::{Call, Maker};
use crate::usage::Meters;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Idle,
    Delivering,
    Model,
    Tools,
    Backoff,
    Handoff,
}

#[derive(Clone, Debug)]
pub enum Update {
    /// Something in the status or the store is different.
    Changed,
    Output(Output),
    ForkOutput(u64, Output),
}

/// A turn that is over, with its hooks.
#[derive(Clone, Debug)]
pub struct EndedTurn {
    pub report: TurnReport,
    pub began: Millis,
    pub ended: Millis,
    /// The newest event when it ended. All that it said is at or before this cursor.
    pub through: Cursor,
    /// Why it failed.
    pub error: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Activity {
    pub running: bool,
    pub phase: Phase,
    pub batches: u64,
    pub rounds_last_batch: u32,
    pub last_handoff: Option<Millis>,
    pub last_usage: Option<Meters>,
    pub last_error: Option<String>,
    pub retry_at: Option<Instant>,
    pub last_turn: Option<TurnReport>,
    pub step: Step,
    pub call: Option<Call>,
}

/// How full the main session is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContextGauge {
    /// Without the prefix.
    pub records: usize,
    /// The size of the next request.
    pub estimated_tokens: u64,
    /// The part of that which the provider counted.
    pub counted_tokens: u64,
    /// The most that a request may hold, if the model's window is known.
    pub hard_tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub running: bool,
    pub phase: Phase,
    /// The tool call that the main session is waiting for.
    pub call: Option<Call>,
    /// A handoff is to be made at the next boundary.
    pub handoff_requested: bool,
    /// The session is to be emptied at the next boundary.
    pub clear_requested: bool,
    pub context: ContextGauge,
    pub keep_past_thinking: bool,
    pub batches_handled: u64,
    pub last_turn_rounds: u32,
    pub last_handoff: Option<Millis>,
    pub paused: bool,
    /// The model's last text in a turn is the bot's reply, and not private.
    pub text_is_reply: bool,
    pub gate: Option<Gate>,
    /// Of the main session's last model call.
    pub last_usage: Option<Meters>,
    /// No event up to this cursor is waiting.
    pub last_delivered_cursor: Cursor,
    /// External events that wait for delivery.
    pub behind: u64,
    /// Why the last model call failed, until one works or the provider is changed.
    pub last_error: Option<String>,
    /// When an idle bot takes up the turn that it left unanswered.
    pub retry_at: Option<Millis>,
    /// The fallback, while it answers in place of the bot's provider.
    pub stand_in: Option<Maker>,
    pub last_turn: Option<TurnReport>,
    /// Mounts whose latest prompt and tools the model does not have yet.
    pub drifted_worlds: Vec<String>,
    pub alarms: Vec<Alarm>,
    /// When in the last day somebody got no answer or work was left undone. Newest first, and 20 at most.
    pub lapses: Vec<Lapse>,
    pub forks: Vec<ForkStatus>,
    /// What waits for the operator to say yes or no.
    pub approvals: Vec<Approval>,
    /// What waits for the operator's answer.
    pub questions: Vec<Question>,
}

impl Core {
    pub async fn status(&self) -> Result<Status> {
        let backlog = self.store.backlog().await?;
        let activity = self.activity.lock().clone();
        let keep_past_thinking = self.settings.lock().keep_past_thinking;
        let (size, records) = (self.context_size(), self.context.lock().entries.len());
        let (paused, gate) = {
            let bus = self.bus.lock();
            (bus.is_paused(), bus.gate().cloned())
        };
        let (handoff_requested, clear_requested) = {
            let requests = self.requests.lock();
            (requests.handoff, requests.clear)
        };
        let drifted_worlds = self.mounts.lock().drifted();
        let alarms = self.alarms();
        let text_is_reply = self.context.lock().sessions.iter().any(|session| session.main && session.text_is_reply);
        Ok(Status {
            running: activity.running,
            phase: activity.phase,
            call: activity.call,
            handoff_requested,
            clear_requested,
            context: ContextGauge {
                records,
                estimated_tokens: size.total,
                counted_tokens: size.counted,
                hard_tokens: self.hard_tokens(),
            },
            keep_past_thinking,
            batches_handled: activity.batches,
            last_turn_rounds: activity.rounds_last_batch,
            last_handoff: activity.last_handoff,
            paused,
            text_is_reply,
            gate,
            last_usage: activity.last_usage,
            last_delivered_cursor: backlog.watermark,
            behind: backlog.behind,
            last_error: activity.last_error,
            retry_at: self.retry_at(),
            stand_in: self.stand_in(),
            last_turn: activity.last_turn,
            drifted_worlds,
            alarms,
            lapses: self.lapses(),
            forks: self.forks.statuses(),
            approvals: self.approvals(),
            questions: self.questions(),
        })
    }

    /// The last 100 of this run, oldest first.
    pub fn ended_turns(&self) -> Vec<EndedTurn> {
        self.ended_turns.lock().iter().cloned().collect()
    }

    pub(crate) async fn note_ended(&self, report: TurnReport, began: Millis) {
        let through = self.store.latest().await.unwrap_or(Cursor::MAX >> 11);
        let error = self.activity.lock().last_error.clone().or_else(|| Some(self.alarms().pop()?.message));
        let error = error.filter(|_| report.outcome == TurnOutcome::Failed);
        let mut turns = self.ended_turns.lock();
        turns.push_back(EndedTurn { report, began, ended: self.now(), through, error });
        if turns.len() > 100 {
            turns.pop_front();
        }
        self.publish(Update::Changed);
    }

    pub fn alarms(&self) -> Vec<Alarm> {
        self.alarms.lock().values().cloned().collect()
    }

    pub fn phase(&self) -> Phase {
        self.activity.lock().phase
    }

    pub fn last_error(&self) -> Option<String> {
        self.activity.lock().last_error.clone()
    }

    pub fn retry_at(&self) -> Option<Millis> {
        let activity = self.activity.lock();
        let at = activity.retry_at.filter(|_| activity.phase == Phase::Idle)?;
        Some(self.now() + at.saturating_duration_since(Instant::now()).as_millis() as Millis)
    }

    pub fn stand_in(&self) -> Option<Maker> {
        let stands_in = self.is_on_fallback();
        let models = self.models.lock();
        let fallback = models.fallback.as_ref().filter(|_| stands_in || models.primary.is_err());
        fallback.map(|model| model.facts().maker)
    }

    pub fn is_paused(&self) -> bool {
        self.bus.lock().is_paused()
    }

    /// A watcher that falls behind loses updates; it never slows the bot.
    pub fn subscribe(&self) -> broadcast::Receiver<Update> {
        self.updates.subscribe()
    }

    pub(crate) fn publish(&self, update: Update) {
        let _unwatched = self.updates.send(update);
    }

    pub(crate) fn set_call(&self, call: Option<&Call>) {
        self.activity.lock().call = call.map(|call| Call { opaque: None, ..call.clone() });
        self.publish(Update::Changed);
    }

    pub(crate) fn set_retry_at(&self, at: Option<Instant>) {
        if std::mem::replace(&mut self.activity.lock().retry_at, at) != at {
            self.publish(Update::Changed);
        }
    }

    pub(crate) fn set_phase(&self, phase: Phase) {
        if std::mem::replace(&mut self.activity.lock().phase, phase) != phase {
            self.publish(Update::Changed);
        }
    }
}

//! What a bot is doing. Several names here are Cortico's, whose clients read them.

use chrono_tz::Tz;
use insula_core::{Cursor, Millis, iso_time};
use serde::Serialize;
use utoipa::ToSchema;

use super::alarms::{Alarm, Lapse};
use super::inbox::{Approval, Question};
use super::mirror::{each, mirror};
use super::records::{Call, Maker};
use super::turns::{ForkStatus, TurnReport};

mirror! {
    #[serde(rename_all = "lowercase")]
    pub enum Phase for insula_core::Activity {
        Idle,
        Delivering,
        Model,
        Tools,
        Backoff,
        Handoff,
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    id: String,
    keyword: Option<String>,
    overflow_limit: u32,
}

impl From<insula_core::Gate> for Gate {
    fn from(gate: insula_core::Gate) -> Self {
        Self { id: gate.id, keyword: gate.keyword, overflow_limit: gate.overflow_limit }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextGauge {
    /// The most that a request may hold, if the model's window is known.
    hard_tokens: Option<u64>,
    /// The part of `estTokens` that the provider counted.
    counted_tokens: u64,
    keep_past_thinking: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    cache_hit_tokens: Option<u64>,
    cache_miss_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl From<insula_core::Meters> for LastUsage {
    fn from(meters: insula_core::Meters) -> Self {
        Self {
            prompt_tokens: meters.input,
            completion_tokens: meters.output,
            cache_hit_tokens: meters.cached_input,
            cache_miss_tokens: meters.uncached_input,
            reasoning_tokens: meters.reasoning,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    running: bool,
    phase: Phase,
    /// The tool call that the main session is waiting for.
    call: Option<Call>,
    /// A handoff is under way or asked for.
    truncating: bool,
    /// The session is to be emptied at the next boundary.
    clearing: bool,
    /// Records in the session, the prefix included.
    message_count: usize,
    /// The size of the next request.
    est_tokens: u64,
    context: ContextGauge,
    batches_handled: u64,
    rounds_last_batch: u32,
    /// When the last handoff was.
    last_truncate_at: Option<String>,
    paused: bool,
    /// The model's last text in a turn is the bot's reply, and not private.
    text_is_reply: bool,
    /// The Persona has a gate in place.
    schedule_blocked: bool,
    gate: Option<Gate>,
    last_usage: Option<LastUsage>,
    /// No event up to this cursor is waiting.
    last_delivered_cursor: Cursor,
    /// External events that wait for delivery.
    behind: u64,
    /// Why the last model call failed, until one works or the provider is changed.
    last_error: Option<String>,
    /// The conversation whose call that was.
    last_error_conversation: Option<String>,
    /// When an idle bot takes up the turn that it left unanswered.
    retry_at: Option<Millis>,
    /// The fallback, while it answers in place of the bot's provider.
    stand_in: Option<Maker>,
    last_turn: Option<TurnReport>,
    /// Mounts whose latest prompt and tools the model does not have yet.
    drifted_worlds: Vec<String>,
    alarms: Vec<Alarm>,
    /// When in the last day somebody got no answer or work was left undone. Newest first, and 20 at most.
    lapses: Vec<Lapse>,
    forks: Vec<ForkStatus>,
    /// What waits for the operator to say yes or no.
    approvals: Vec<Approval>,
    /// What waits for the operator's answer.
    questions: Vec<Question>,
}

impl Status {
    /// Leaves out all that quotes what the bot was told, or said, and all that names a guest.
    pub fn without_content(mut status: insula_core::Status, zone: Tz) -> Self {
        status.lapses.retain(|lapse| lapse.conversation.is_main());
        status.last_error.take_if(|_| !status.last_error_about.is_main());
        let alarms = status.alarms.drain(..).map(Alarm::without_guests).collect();
        status.forks.retain(|fork| fork.conversation.is_main());
        let (approvals, questions) = Default::default();
        Self { call: None, last_turn: None, approvals, questions, gate: None, alarms, ..Self::of(status, zone) }
    }

    pub fn of(status: insula_core::Status, zone: Tz) -> Self {
        let insula_core::ContextGauge { records, estimated_tokens, counted_tokens, hard_tokens } = status.context;
        Self {
            running: status.running,
            phase: status.activity.into(),
            call: status.call.map(Into::into),
            truncating: status.handoff_requested || status.activity == insula_core::Activity::Handoff,
            clearing: status.clear_requested,
            message_count: records + 1,
            est_tokens: estimated_tokens,
            context: ContextGauge { hard_tokens, counted_tokens, keep_past_thinking: status.keep_past_thinking },
            batches_handled: status.batches_handled,
            rounds_last_batch: status.last_turn_rounds,
            last_truncate_at: status.last_handoff.map(|ts| iso_time(ts, zone)),
            paused: status.paused,
            text_is_reply: status.text_is_reply,
            schedule_blocked: status.gate.is_some(),
            gate: status.gate.map(Into::into),
            last_usage: status.last_usage.map(Into::into),
            last_delivered_cursor: status.last_delivered_cursor,
            behind: status.behind,
            last_error_conversation: status.last_error.is_some().then(|| status.last_error_about.into()),
            last_error: status.last_error,
            retry_at: status.retry_at,
            stand_in: status.stand_in.map(Into::into),
            last_turn: status.last_turn.map(Into::into),
            drifted_worlds: status.drifted_worlds,
            alarms: each(status.alarms),
            lapses: each(status.lapses),
            forks: each(status.forks),
            approvals: each(status.approvals),
            questions: each(status.questions),
        }
    }
}

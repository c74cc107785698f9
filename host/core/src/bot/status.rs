//! What a bot is doing, for whoever watches.

use crate::conversation::cycle::Conversation;
use crate::conversation::scene::Scene;
use crate::ports::Backlog;
use crate::state::bot_state::BotState;
use crate::types::usage::Meters;
use crate::types::{
    Activity, Alarm, Approval, Call, ConversationId, Cursor, ForkStatus, Gate, Lapse, Maker, Millis, Now, Question,
    TurnReport,
};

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
    pub activity: Activity,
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
    /// Whose call that was.
    pub last_error_about: ConversationId,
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

/// `main`'s lists hold what is any conversation's, since that is where the operator looks.
pub(super) fn status_of(bot: &BotState, conversation: &Conversation, backlog: Backlog, now: Now) -> Status {
    let (commons, Scene { bus, session, orders, shown, .. }) = (&bot.commons, conversation.scene());
    let size = session.size(commons);
    let mut status = Status {
        running: conversation.is_running() && !commons.is_closing,
        activity: shown.activity,
        call: shown.call.clone(),
        handoff_requested: orders.handoff,
        clear_requested: orders.clear,
        context: ContextGauge {
            records: session.context.entries.len(),
            estimated_tokens: size.total,
            counted_tokens: size.counted,
            hard_tokens: commons.hard_tokens(),
        },
        keep_past_thinking: commons.settings.keep_past_thinking,
        batches_handled: shown.batches,
        last_turn_rounds: shown.rounds,
        last_handoff: session.progress.last_handoff,
        paused: bus.is_paused(),
        text_is_reply: session.main.as_ref().is_some_and(|main| main.text_is_reply),
        gate: bus.gate().cloned(),
        last_usage: shown.last_usage,
        last_delivered_cursor: backlog.watermark,
        behind: backlog.behind,
        last_error: commons.health.last_error().map(String::from),
        last_error_about: commons.health.last_error_about(),
        retry_at: conversation.retry_at().map(|at| now.wall_at(at)),
        stand_in: commons.models.stand_in().map(|model| model.facts().maker),
        last_turn: shown.last_turn.clone(),
        drifted_worlds: bot.roster().drifted(),
        alarms: commons.alarms(),
        lapses: commons.health.lapses(now.wall),
        forks: bot.forks.statuses(),
        approvals: bot.desk.approvals(),
        questions: bot.desk.questions(),
    };
    if !session.id.is_main() {
        status.lapses.retain(|lapse| lapse.conversation == session.id);
        status.forks.retain(|fork| fork.conversation == session.id);
        status.approvals.retain(|approval| approval.conversation == session.id);
        status.questions.retain(|question| question.conversation == session.id);
        status.behind = bus.items().filter(|item| item.counts()).count() as u64;
    }
    status
}

//! Makes the next request, or finds out why none can be made.

use std::sync::Arc;

use super::handoff::LEAST_ROOM;
use super::progress::Share;
use super::session::Session;
use crate::context::refusal::Trial;
use crate::context::window::Count;
use crate::ports::Model;
use crate::subsystems::budget::Refusal;
use crate::subsystems::commons::Commons;
use crate::subsystems::health::News;
use crate::types::usage::Meters;
use crate::types::{AlarmKind, Request, ToolSchema};

/// Smaller requests are too rough an estimate to compare with the provider's count.
const TRUNCATION_FLOOR: u64 = 2000;

/// The model, unless something keeps it from being asked. That is then raised as an alarm.
pub(super) fn usable_model(session: &mut Session, commons: &mut Commons) -> Option<Arc<dyn Model>> {
    let model =
        commons.models.current().inspect_err(|why| commons.raise(AlarmKind::Provider, why.message.clone())).ok()?;
    let (facts, size) = (model.facts(), session.size(commons));
    if let Some(hard) = facts.hard_tokens().filter(|hard| *hard < size.fixed + LEAST_ROOM) {
        let usual = || "shorten the prompts, hide a World, or use a model with a larger window".into();
        let advice = model.window_advice().unwrap_or_else(usual);
        commons.raise(
            AlarmKind::Prefix,
            format!(
                "the prefix and tools take about {} of the {hard} tokens that a request may hold: {advice}",
                size.fixed
            ),
        );
        return None;
    }
    // This only keeps events on the bus. The call's own reservation has the last word.
    let input = facts.hard_tokens().map_or(size.total, |hard| hard.min(size.total));
    let (payer, now) = ((&session.id, &session.outlay), commons.now.wall);
    match commons.budget.offer(&commons.settings, &facts, input, payer, now) {
        Some(Err(Refusal::Cap(why))) => commons.raise_refusal(&why),
        Some(Err(Refusal::Share(_))) if session.progress.share != Share::Open => {}
        Some(Err(Refusal::Share(why))) => {
            tracing::warn!("{why}");
            session.progress.share = Share::UsedUp;
            commons.health.note_news(News::Share, why.message, now);
        }
        Some(Ok(_) | Err(Refusal::Crowded)) | None => {
            session.progress.share = Share::Open;
            return Some(model);
        }
    }
    None
}

/// Without pictures' bytes.
pub(super) fn compose(session: &Session, commons: &Commons, tools: Arc<[ToolSchema]>, trial: Option<Trial>) -> Request {
    let context = &session.context;
    let mut records = context.head.clone();
    match trial {
        Some(trial) => records.extend(trial.apply(&context.entries)),
        None => records.extend(context.records()),
    }
    if !commons.settings.keep_past_thinking {
        records.retain(|record| !record.is_reasoning());
    }
    Request { system: context.prefix.system.clone(), records, tools, ..Request::default() }
}

/// Trusts the provider's count, unless it is so low that the provider must have dropped part of the request.
pub(super) fn trusted_count(commons: &mut Commons, meters: Meters, estimate: u64, through: u64) -> Option<Count> {
    let (Some(input @ 1..), Some(tokens)) = (meters.input, meters.total()) else { return None };
    if estimate > TRUNCATION_FLOOR && input < estimate / 3 {
        let advice = "it may be cutting the request silently; set `context_window` to what the server really has";
        let message = format!("the provider counted {input} input tokens of about {estimate} sent: {advice}");
        commons.raise(AlarmKind::Truncation, message);
        return None;
    }
    commons.health.clear(AlarmKind::Truncation);
    Some(Count { through, tokens, reasoning: meters.reasoning.unwrap_or(0) })
}

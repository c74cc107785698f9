//! Makes the main session's next request, or finds out why none can be made.

use std::sync::Arc;

use super::handoff::LEAST_ROOM;
use super::turn::{Ending, Sent, Turn};
use super::{MainLoop, Owed};
use crate::alarms::AlarmKind;
use crate::bot::Halted;
use crate::context::{Count, Trial, fingerprint};
use crate::model::{Model, Request};
use crate::plugin::TurnOutcome;
use crate::round::{Attempt, Purpose};
use crate::status::Phase;
use crate::store::Cause;
use crate::usage::Meters;

/// Smaller requests are too rough an estimate to compare with the provider's count.
const TRUNCATION_FLOOR: u64 = 2000;

impl MainLoop {
    /// The model, unless something keeps it from being asked. That is then raised as an alarm, and holds delivery.
    pub(super) async fn model_or_hold(&mut self) -> Option<Arc<dyn Model>> {
        let core = self.core.clone();
        let was_held = std::mem::replace(&mut self.held, true);
        self.main.as_ref()?;
        let model = core.model().inspect_err(|why| core.raise(AlarmKind::Provider, why.message.clone())).ok()?;
        let (facts, size) = (model.facts(), core.context_size());
        if let Some(hard) = facts.hard_tokens().filter(|hard| *hard < size.fixed + LEAST_ROOM) {
            let usual = || "shorten the prompts, hide a World, or use a model with a larger window".into();
            let advice = model.window_advice().unwrap_or_else(usual);
            core.raise(
                AlarmKind::Prefix,
                format!(
                    "the prefix and tools take about {} of the {hard} tokens that a request may hold: {advice}",
                    size.fixed
                ),
            );
            return None;
        }
        let input = facts.hard_tokens().map_or(size.total, |hard| hard.min(size.total));
        core.reserve(&facts, input).await.inspect_err(|why| core.raise_refusal(why)).ok()?;
        if was_held {
            [AlarmKind::Provider, AlarmKind::Prefix, AlarmKind::Budget]
                .into_iter()
                .for_each(|kind| core.clear_alarm(kind));
        }
        self.held = false;
        Some(model)
    }

    /// Makes the context ready and sends it, and returns its estimated size. Or says how the turn ends instead.
    pub(super) async fn begin_attempt(&mut self, turn: &mut Turn) -> Result<Result<(Attempt, u64), Ending>, Halted> {
        let core = self.core.clone();
        let unanswered = Ending::of(TurnOutcome::Failed, Owed::Answer);
        self.refresh_prefix().await;
        self.refresh_head().await;
        if self.is_over_capacity() {
            self.handoff(None).await?;
        }
        if core.closing.is_cancelled() {
            return Err(Halted);
        }
        if turn.stop.is_cancelled() {
            return Ok(Err(Ending::of(TurnOutcome::Stopped, Owed::Nothing)));
        }
        let Some(model) = self.model_or_hold().await else { return Ok(Err(unanswered)) };
        let facts = model.facts();
        let (tools, tools_hash) = self.tools_to_send(&*model);
        self.note_shape(facts.maker.clone(), tools_hash).await?;

        let keep_thinking = core.settings.lock().keep_past_thinking;
        let (prefix, mut records) = {
            let context = core.context.lock();
            let mut records = context.head.clone();
            match turn.trial {
                Some(trial) => records.extend(trial.apply(&context.entries)),
                None => records.extend(context.records()),
            }
            (context.prefix.clone(), records)
        };
        if !keep_thinking {
            records.retain(|record| !record.is_reasoning());
        }
        let mut request = Request { system: prefix.system.clone(), records, tools, ..Request::default() };
        let mut gallery = core.gallery.lock().clone();
        core.add_pictures(&mut request, &facts.accepts, &mut gallery).await;
        let unshown = self.unshown_in(&request);
        let pictures = request.blobs.keys().cloned().collect();
        turn.sent = Sent { model: Some(model.clone()), tools: request.tools.clone(), pictures, ..Sent::default() };
        match turn.trial {
            None => {
                *core.gallery.lock() = gallery;
                self.tell_of_unshown(unshown).await?;
            }
            Some(Trial::Pictures { .. }) => turn.sent.unshown = unshown,
            Some(_) => {}
        }
        let estimate = core.context_size().total;
        let purpose = Purpose {
            label: turn.session.label.clone(),
            world: self.progress.world.clone(),
            round: Some(self.progress.round + 1),
            woken_by: turn.report.cursors.iter().take(100).copied().collect(),
            prefix_hash: Some(fingerprint(&self.progress.shape)),
            cause: self.progress.cause.or(turn.trial.map(|_| Cause::Refused)),
            ..Purpose::of(&turn.session.id, estimate)
        };
        core.set_phase(Phase::Model);
        match Attempt::begin(&core, &model, request, purpose).await {
            Ok(attempt) => {
                (self.progress.round, self.progress.cause) = (self.progress.round + 1, None);
                Ok(Ok((attempt, estimate)))
            }
            Err(_) if core.closing.is_cancelled() => Err(Halted),
            Err(_) => {
                self.held = true;
                Ok(Err(unanswered))
            }
        }
    }

    /// Trusts the provider's count, unless it is so low that the provider must have dropped part of the request.
    pub(super) fn trusted_count(&self, meters: Meters, estimate: u64, through: u64) -> Option<Count> {
        self.core.activity.lock().last_usage = Some(meters);
        let (Some(input @ 1..), Some(tokens)) = (meters.input, meters.total()) else { return None };
        if estimate > TRUNCATION_FLOOR && input < estimate / 3 {
            let advice = "it may be cutting the request silently; set `context_window` to what the server really has";
            let message = format!("the provider counted {input} input tokens of about {estimate} sent: {advice}");
            self.core.raise(AlarmKind::Truncation, message);
            return None;
        }
        self.core.clear_alarm(AlarmKind::Truncation);
        Some(Count { through, tokens, reasoning: meters.reasoning.unwrap_or(0) })
    }
}

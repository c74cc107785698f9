//! One round of a conversation: a model call and its tool calls, which may overlap.
//!
//! A reader passes the response on in pieces, and a runner stores a note of each piece and runs its calls in order.
//! A sync is most of a round's cost, so a write that another would follow at once goes into that one's transaction.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::attempt::Attempt;
use super::call_order::CallOrder;
use super::draft::Part;
use super::tool_blame::blame_tools;
use super::tool_call::{Ran, run_tool, skip_tool};
use crate::context::prefix::Prefix;
use crate::conversation::job::{Abort, RoundEnd, RoundPlan, Stream, Work};
use crate::conversation::place::Place;
use crate::mounts::mount::{Mail, Mount};
use crate::mounts::table::Offered;
use crate::ports::{RoundNote, Write};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::budget::Bill;
use crate::types::usage::Meters;
use crate::types::{
    Call, ConversationId, Failure, Finish, Halted, ModelError, Observation, Output, Result, TapMode, Trigger, Update,
    markers,
};

/// None if the caps have no room for the call.
pub(super) async fn run_round(link: &Arc<Link>, plan: RoundPlan) -> Result<Option<RoundEnd>, Halted> {
    let RoundPlan { model, request, purpose, prefix, step, stop } = plan;
    let place = Place {
        conversation: link.id().clone(),
        session: step.session.as_str().into(),
        turn: Some(step.turn),
        round: purpose.round,
        ..Place::default()
    };
    let tools = request.tools.clone();
    let Ok(attempt) = Attempt::begin(link, &model, request, purpose).await else {
        return if link.stay.closing.is_cancelled() { Err(Halted) } else { Ok(None) };
    };
    let taps = link.read_company(|company| {
        company.observe(step, Observation::BeforeStep);
        let modes = company.onlookers().map(|seat| (seat.mount.clone(), seat.description().tap));
        modes.filter(|(_, mode)| *mode != TapMode::Off).collect()
    });
    let round = Round { link, prefix: &prefix, place, stop: &stop, taps, broken: OnceLock::new() };
    let mut end = round.run(attempt).await?;
    if let Stream::Failed(failure) = &mut end.stream
        && end.work.output.is_empty()
        && blame_tools(link, &model, &tools, failure, &stop).await
    {
        failure.failure = Failure::Replaced;
    }
    Ok(Some(end))
}

/// Parts of the response. The last piece brings the attempt's row along, for the next commit.
type Piece = (Vec<Part>, Option<Bill>);

struct Round<'a> {
    link: &'a Link,
    prefix: &'a Prefix,
    place: Place,
    stop: &'a CancellationToken,
    taps: Vec<(Arc<Mount>, TapMode)>,
    /// What to answer calls with once the response has broken off.
    broken: OnceLock<&'static str>,
}

impl Round<'_> {
    async fn run(self, attempt: Attempt) -> Result<RoundEnd, Halted> {
        let (pieces, received) = mpsc::unbounded_channel();
        let (read, work) = tokio::join!(biased; self.read(attempt, pieces), self.run_calls(received));
        let (stream, meters) = read?;
        Ok(RoundEnd { stream, meters, work: work? })
    }

    async fn read(
        &self,
        mut attempt: Attempt,
        pieces: mpsc::UnboundedSender<Piece>,
    ) -> Result<(Stream, Meters), Halted> {
        let acting = self.taps.iter().any(|(_, mode)| matches!(mode, TapMode::Acting { .. }));
        let mut cancels_at = Trigger::Preempt;
        let end: Result<Result<Finish, ModelError>, Abort> = loop {
            let step = tokio::select! {
                biased;
                abort = self.aborted(cancels_at) => break Err(abort),
                step = attempt.next() => step,
            };
            let output = match step {
                Ok(output) => output,
                Err(end) => break Ok(end),
            };
            if self.taps.iter().any(|(_, mode)| has_left(*mode, &output)) {
                cancels_at = Trigger::Interrupt;
            }
            let closed_a_call = matches!(output, Output::CallClosed(_));
            self.emit(output);
            if acting && closed_a_call {
                let _runner_gone = pieces.send((attempt.draft.take_through_closed_calls(), None));
            }
        };

        let (keep_rest, broken, last_step) = match &end {
            Ok(Ok(_)) => (true, None, Output::RoundEnded),
            Ok(Err(failure)) => (acting, Some(markers::STREAM_BROKE), Output::Aborted(failure.message.clone())),
            Err(abort) => {
                (*abort != Abort::Preempted, Some(marker_of(*abort)), Output::Aborted(reason_of(*abort).into()))
            }
        };
        broken.map(|marker| self.broken.set(marker));
        self.emit(last_step);
        let (mut draft, meters, mut bill) = attempt.close(end.as_ref().ok());
        bill.row.stopped = matches!(end, Err(Abort::Stopped));
        let mut bill = Some(bill);
        if acting {
            // A call may be running, so the next commit may be far off.
            self.link.remote.commit(Vec::new(), bill.take()).await?;
        }
        let _runner_gone = pieces.send((if keep_rest { draft.take_rest() } else { Vec::new() }, bill));
        let stream = match end {
            Ok(Ok(_)) => Stream::Finished,
            Ok(Err(failure)) => Stream::Failed(failure),
            Err(abort) => Stream::Aborted(abort),
        };
        Ok((stream, meters))
    }

    async fn run_calls(&self, mut pieces: mpsc::UnboundedReceiver<Piece>) -> Result<Work, Halted> {
        let (mut work, mut order, mut unstored) = (Work::default(), CallOrder::default(), Vec::new());
        while let Some((parts, bill)) = pieces.recv().await {
            work.bill = bill;
            work.output.extend(parts.iter().map(|part| part.record.clone()));
            unstored.extend(parts.iter().map(|part| self.note(RoundNote::Output(part.record.clone()))));
            for (position, part) in parts.iter().enumerate() {
                let Some(call) = part.record.as_call() else { continue };
                if let Some(why) = self.broken.get().copied().or(self.abort_now(Trigger::Interrupt).map(marker_of)) {
                    order.skip_rest(why);
                }
                let (mut ran, ends_turn) = match order.admit(part, call, &self.prefix.table) {
                    Ok(offered) => {
                        work.tools_run.push(call.name.clone());
                        let ran = self.call(offered, call, std::mem::take(&mut unstored), work.bill.take()).await?;
                        let ends_turn = offered.tool.ends_turn && ran.answered;
                        (ran, ends_turn)
                    }
                    Err(why) => (skip_tool(self.link, call, &self.place, &self.prefix.table, why), false),
                };
                work.ends_turn |= ends_turn;
                if position + 1 == parts.len() && pieces.is_closed() && pieces.is_empty() {
                    work.results.push(ran.result);
                    work.handed_back.extend(ran.handed_back);
                    return Ok(Work { writes: ran.writes, drained: ran.drained, ..work });
                }
                ran.writes.append(&mut unstored);
                ran.writes.push(self.note(RoundNote::Finished { result: ran.result.clone(), ends_turn }));
                let (result, handed_back) = ran.store(self.link).await?;
                work.results.push(result);
                work.handed_back.extend(handed_back);
            }
        }
        Ok(work)
    }

    /// It is stored that the call has started before it does.
    async fn call(
        &self,
        offered: &Offered,
        call: &Call,
        mut writes: Vec<Write>,
        bill: Option<Bill>,
    ) -> Result<Ran, Halted> {
        writes.push(self.note(RoundNote::Started(call.id.clone())));
        let shown_call = Call { opaque: None, ..call.clone() };
        let show = |call| {
            let id = self.link.id().clone();
            move |bot: &mut BotState| bot.in_conversation(&id, |conversation, _| conversation.show_call(call))
        };
        let (show, _call_shown) = (show(Some(shown_call)), self.link.remote.on_drop(show(None)));
        self.link.remote.insist_with_bill(Plan::new(writes, |bot, _| show(bot)), bill).await?;
        Ok(run_tool(self.link, offered, call, &self.place, self.aborted(Trigger::Interrupt).map(drop)).await)
    }

    fn note(&self, note: RoundNote) -> Write {
        Write::NoteRound(self.link.id().clone(), note)
    }

    fn emit(&self, output: Output) {
        self.taps.iter().for_each(|(mount, _)| mount.post(Mail::Output(output.clone())));
        let id = self.link.id();
        self.link.publish(if id.is_main() { Update::Output(output) } else { Update::GuestOutput(id.clone(), output) });
    }

    fn abort_now(&self, cancels_at: Trigger) -> Option<Abort> {
        self.link.read(|bot| abort_in(bot, self.link.id(), self.stop, cancels_at))
    }

    async fn aborted(&self, cancels_at: Trigger) -> Abort {
        self.link.until(|bot| abort_in(bot, self.link.id(), self.stop, cancels_at)).await
    }
}

fn abort_in(bot: &BotState, id: &ConversationId, stop: &CancellationToken, cancels_at: Trigger) -> Option<Abort> {
    let Some(own) = bot.resident(id).ok().filter(|own| !own.conversation.scene().is_closing(&bot.commons)) else {
        return Some(Abort::Closing);
    };
    if stop.is_cancelled() {
        return Some(Abort::Stopped);
    }
    let urgency = own.bus().urgency().filter(|urgency| *urgency >= cancels_at)?;
    // Once something has left, only an interrupt gets here, and what was said is kept.
    Some(if urgency == Trigger::Interrupt { Abort::Interrupted } else { Abort::Preempted })
}

/// For taps and the operator.
fn reason_of(abort: Abort) -> &'static str {
    match abort {
        Abort::Preempted | Abort::Interrupted => "an urgent event arrived",
        Abort::Stopped => "the operator stopped the turn",
        Abort::Closing => "the bot is shutting down",
    }
}

/// For the model.
fn marker_of(abort: Abort) -> &'static str {
    match abort {
        Abort::Preempted | Abort::Interrupted => markers::INTERRUPTED,
        Abort::Stopped => markers::STOPPED,
        Abort::Closing => markers::HOST_STOPPED,
    }
}

/// Whether this step has an effect outside once the tap has it. A closed call is about to run.
fn has_left(mode: TapMode, output: &Output) -> bool {
    let TapMode::Acting { text, refusal, calls } = mode else { return false };
    match output {
        Output::Text(_) => text,
        Output::Refusal(_) => refusal,
        Output::CallBegan(_) | Output::CallArguments { .. } => calls,
        Output::CallClosed(_) => true,
        Output::Reasoning(_) | Output::RoundEnded | Output::Aborted(_) => false,
    }
}

//! One round of the main session: a model call and its tool calls, which may overlap.
//!
//! A reader passes the response on in pieces, and a runner journals each piece and runs its calls in order.
//! A sync is most of a round's cost, so a write that another would follow at once goes into that one's transaction.

use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::bot::{Core, Halted};
use crate::context::Prefix;
use crate::event::Trigger;
use crate::intake::Taken;
use crate::markers;
use crate::model::{Finish, ModelError};
use crate::mounts::Mount;
use crate::plugin::{Output, TapMode};
use crate::record::Record;
use crate::round::{Attempt, CallOrder, Part, Place};
use crate::status::{Phase, Update};
use crate::store::{JournalEntry, Write};
use crate::usage::{Bill, Meters};

/// Why Core cut a round short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Abort {
    Preempted,
    Interrupted,
    Stopped,
    Closing,
}

impl Abort {
    fn reason(self) -> &'static str {
        match self {
            Self::Preempted | Self::Interrupted => "an urgent event arrived",
            Self::Stopped => "the operator stopped the turn",
            Self::Closing => "the bot is shutting down",
        }
    }

    fn marker(self) -> &'static str {
        match self {
            Self::Preempted | Self::Interrupted => markers::INTERRUPTED,
            Self::Stopped => markers::STOPPED,
            Self::Closing => markers::HOST_STOPPED,
        }
    }
}

pub(super) enum Stream {
    Finished,
    Failed(ModelError),
    Aborted(Abort),
}

#[derive(Default)]
pub(super) struct Work {
    /// What is kept of the response.
    pub output: Vec<Record>,
    /// One for each call in `output`.
    pub results: Vec<Record>,
    pub tools_run: Vec<String>,
    pub ends_turn: bool,
    pub handed_back: Vec<Taken>,
    /// These three are left for the round's own transaction: the attempt's row, and what goes with the last result.
    pub bill: Option<Bill>,
    pub writes: Vec<Write>,
    pub drained: Vec<Taken>,
}

pub(super) struct Round<'a> {
    core: &'a Arc<Core>,
    prefix: &'a Prefix,
    place: Place,
    stop: &'a CancellationToken,
    taps: Vec<(Arc<Mount>, TapMode)>,
    /// What to answer calls with once the response has broken off.
    broken: OnceLock<&'static str>,
    /// For the next commit.
    bill: Mutex<Option<Bill>>,
}

impl<'a> Round<'a> {
    pub fn new(core: &'a Arc<Core>, prefix: &'a Prefix, place: Place, stop: &'a CancellationToken) -> Self {
        let modes = core.mounts.lock().visible().into_iter().map(|mount| {
            let mode = mount.lease.description().tap;
            (mount, mode)
        });
        let taps = modes.filter(|(_, mode)| *mode != TapMode::Off).collect();
        Self { core, prefix, place, stop, taps, broken: OnceLock::new(), bill: Mutex::default() }
    }

    pub async fn run(self, attempt: Attempt) -> Result<(Stream, Meters, Work), Halted> {
        let (pieces, received) = mpsc::unbounded_channel();
        let (read, work) = tokio::join!(biased; self.read(attempt, pieces), self.run_calls(received));
        let (stream, meters) = read?;
        Ok((stream, meters, Work { bill: self.bill.into_inner(), ..work? }))
    }

    async fn read(
        &self,
        mut attempt: Attempt,
        pieces: mpsc::UnboundedSender<Vec<Part>>,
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
                let _runner_gone = pieces.send(attempt.draft.take_through_closed_calls());
            }
        };

        let (keep_rest, broken, last_step) = match &end {
            Ok(Ok(_)) => (true, None, Output::RoundEnded),
            Ok(Err(failure)) => (acting, Some(markers::STREAM_BROKE), Output::Aborted(failure.message.clone())),
            Err(abort) => (*abort != Abort::Preempted, Some(abort.marker()), Output::Aborted(abort.reason().into())),
        };
        broken.map(|marker| self.broken.set(marker));
        self.emit(last_step);
        let (mut draft, meters, mut bill) = attempt.close(end.as_ref().ok());
        bill.row.stopped = matches!(end, Err(Abort::Stopped));
        if acting {
            // A call may be running, so the next commit may be far off.
            self.core.commit_with(Vec::new(), Some(bill)).await?;
        } else {
            *self.bill.lock() = Some(bill);
        }
        if keep_rest {
            let _runner_gone = pieces.send(draft.take_rest());
        }
        let stream = match end {
            Ok(Ok(_)) => Stream::Finished,
            Ok(Err(failure)) => Stream::Failed(failure),
            Err(abort) => Stream::Aborted(abort),
        };
        Ok((stream, meters))
    }

    async fn run_calls(&self, mut pieces: mpsc::UnboundedReceiver<Vec<Part>>) -> Result<Work, Halted> {
        let core = self.core;
        let mut work = Work::default();
        let mut order = CallOrder::default();
        let mut unjournalled = Vec::new();
        while let Some(parts) = pieces.recv().await {
            work.output.extend(parts.iter().map(|part| part.record.clone()));
            unjournalled.extend(parts.iter().map(|part| Write::Journal(JournalEntry::Output(part.record.clone()))));
            for (position, part) in parts.iter().enumerate() {
                let Some(call) = part.record.as_call() else { continue };
                if let Some(why) = self.broken.get().copied().or(self.abort_now(Trigger::Interrupt).map(Abort::marker))
                {
                    order.skip_rest(why);
                }
                let (mut ran, ends_turn) = match order.admit(part, call, &self.prefix.table) {
                    Ok(offered) => {
                        unjournalled.push(Write::Journal(JournalEntry::Started(call.id.clone())));
                        let bill = self.bill.lock().take();
                        core.commit_with(std::mem::take(&mut unjournalled), bill).await?;
                        core.set_phase(Phase::Tools);
                        work.tools_run.push(call.name.clone());
                        let interrupted = self.aborted(Trigger::Interrupt).map(drop);
                        core.set_call(Some(call));
                        let ran = core.run_tool(offered, call, &self.place, interrupted).await;
                        core.set_call(None);
                        let ends_turn = offered.tool.ends_turn && ran.answered;
                        (ran, ends_turn)
                    }
                    Err(why) => (core.skip_tool(call, &self.place, &self.prefix.table, why), false),
                };
                work.ends_turn |= ends_turn;
                if position + 1 == parts.len() && pieces.is_closed() && pieces.is_empty() {
                    work.results.push(ran.result);
                    work.handed_back.extend(ran.handed_back);
                    return Ok(Work { writes: ran.writes, drained: ran.drained, ..work });
                }
                ran.writes.append(&mut unjournalled);
                ran.writes.push(Write::Journal(JournalEntry::Finished { result: ran.result.clone(), ends_turn }));
                let (result, handed_back) = ran.store(core).await?;
                work.results.push(result);
                work.handed_back.extend(handed_back);
            }
        }
        Ok(work)
    }

    fn emit(&self, output: Output) {
        self.taps.iter().for_each(|(mount, _)| mount.send_output(output.clone()));
        self.core.publish(Update::Output(output));
    }

    fn abort_now(&self, cancels_at: Trigger) -> Option<Abort> {
        if self.core.closing.is_cancelled() {
            return Some(Abort::Closing);
        }
        if self.stop.is_cancelled() {
            return Some(Abort::Stopped);
        }
        let urgency = self.core.bus.lock().urgency().filter(|urgency| *urgency >= cancels_at)?;
        // Once something has left, only an interrupt gets here, and what was said is kept.
        Some(if urgency == Trigger::Interrupt { Abort::Interrupted } else { Abort::Preempted })
    }

    async fn aborted(&self, cancels_at: Trigger) -> Abort {
        let mut wake = self.core.wake.subscribe();
        loop {
            if let Some(abort) = self.abort_now(cancels_at) {
                return abort;
            }
            tokio::select! {
                biased;
                () = self.core.closing.cancelled() => {}
                () = self.stop.cancelled() => {}
                _ = wake.changed() => {}
            }
        }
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

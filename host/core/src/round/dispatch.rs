//! Decides whether each call of a response runs, and runs it.

use std::sync::Arc;

use futures::FutureExt;
use tokio::time::Instant;
use tracing::Instrument;

use super::arguments::unknown_arguments;
use super::{Part, check_arguments};
use crate::approvals::{ApprovalKind, ToolPolicy};
use crate::bot::{Core, Halted};
use crate::calls::Ending;
use crate::error::{Error, ErrorKind, Result};
use crate::event::Delivery;
use crate::intake::Taken;
use crate::limits;
use crate::markers;
use crate::mounts::{Mount, Offered, ToolTable};
use crate::observers::{Observation, Step};
use crate::reasoning::without_reasoning;
use crate::record::{Call, Record};
use crate::schema::read_arguments;
use crate::store::{ToolLogRow, ToolOutcome, Write};
use crate::tool::{ToolCall, ToolOutput, ToolTag};

const LONG_RESULT_CHARS: usize = 8000;
const LOGGED_CHARS: usize = 4000;

/// Where in the bot's work a call is made.
#[derive(Clone)]
pub(crate) struct Place {
    pub session: Arc<str>,
    pub turn: Option<u64>,
    pub round: Option<u64>,
    /// The mounts that are waiting for this work.
    pub chain: Vec<Arc<str>>,
    pub by_operator: bool,
}

/// The calls of one response, in order.
#[derive(Default)]
pub(crate) struct CallOrder {
    skipping: Option<&'static str>,
}

impl CallOrder {
    /// Answers every later call with this, unless there is already a reason to skip them.
    pub fn skip_rest(&mut self, why: &'static str) {
        self.skipping.get_or_insert(why);
    }

    /// The tool to run, or the result to give instead.
    pub fn admit<'t>(&mut self, part: &Part, call: &Call, table: &'t ToolTable) -> Result<&'t Offered, String> {
        if !part.closed {
            self.skip_rest(markers::AFTER_INCOMPLETE);
            return Err(markers::INCOMPLETE.into());
        }
        if let Some(why) = self.skipping {
            return Err(why.into());
        }
        let offered = table.find(&call.name).ok_or_else(|| markers::unknown_tool(&call.name))?;
        if offered.tool.barrier {
            self.skip_rest(markers::AFTER_BARRIER);
        }
        check_arguments(&call.arguments).map_err(markers::bad_arguments)?;
        Ok(offered)
    }
}

/// A call's result, and all that must be stored with it.
pub(crate) struct Ran {
    pub result: Record,
    /// The tool itself answered, well or badly.
    pub answered: bool,
    pub writes: Vec<Write>,
    /// Settled by `writes`. Keep them once those are stored.
    pub drained: Vec<Taken>,
    pub handed_back: Vec<Taken>,
}

impl Ran {
    /// Stores the result's side of things, and returns the events that are to follow it.
    pub async fn store(self, core: &Core) -> Result<(Record, Vec<Taken>), Halted> {
        core.commit(self.writes).await?;
        self.drained.into_iter().for_each(|taken| drop(taken.keep()));
        Ok((self.result, self.handed_back))
    }

    /// Outside the main loop nothing follows a result, so events handed back return to the bus.
    pub async fn store_now(self, core: &Core) -> Result<Record, Halted> {
        Ok(self.store(core).await?.0)
    }
}

impl Core {
    pub(crate) fn skip_tool(&self, call: &Call, place: &Place, table: &ToolTable, why: String) -> Ran {
        let owner = table.find(&call.name).map(|offered| &*offered.owner);
        self.ran(call, place, owner, Instant::now(), ToolOutcome::NotExecuted, Record::result(&call.id, why, true))
    }

    /// An interruptible tool is signalled when `interrupted` resolves. Any tool is when the bot shuts down.
    pub(crate) async fn run_tool(
        &self,
        offered: &Offered,
        call: &Call,
        place: &Place,
        interrupted: impl Future<Output = ()>,
    ) -> Ran {
        let began = Instant::now();
        // Before all else, so that the operator approves, and the log holds, what the tool gets.
        let read = read_arguments(&offered.tool.schema.parameters, &offered.aliases, &call.arguments);
        let is_models_speech = offered.tool.tags.contains(&ToolTag::Speak) && !place.by_operator;
        let spoken = is_models_speech.then(|| without_reasoning(read.as_deref().unwrap_or(&call.arguments)));
        let read = spoken.flatten().or(read).map(|arguments| Call { arguments, ..call.clone() });
        let call = read.as_ref().unwrap_or(call);
        let finish = |outcome, result| self.ran(call, place, Some(&offered.owner), began, outcome, result);
        let failure = |outcome, text| finish(outcome, Record::result(&call.id, text, true));
        let Ok(mount) = self.mount(&offered.owner) else {
            return failure(
                ToolOutcome::NotExecuted,
                markers::failed(format!("`{}` is no longer mounted", offered.owner)),
            );
        };
        let arguments = match check_arguments(&call.arguments) {
            Ok(arguments) => arguments,
            Err(why) => return failure(ToolOutcome::NotExecuted, markers::bad_arguments(why)),
        };
        if let Some(unknown) = unknown_arguments(&offered.tool.schema.parameters, arguments) {
            return failure(ToolOutcome::NotExecuted, markers::unknown_arguments(&unknown.names, &unknown.known));
        }
        let mut interrupted = std::pin::pin!(interrupted);
        let approved = match self.permit(&mount, offered, arguments, place, &mut interrupted).await {
            Ok(approved) => approved,
            Err(why) => return failure(ToolOutcome::NotExecuted, markers::not_executed(why)),
        };
        let step = match place.turn {
            Some(_) => self.activity.lock().step.clone(),
            None => Step { session: place.session.to_string(), ..Step::default() },
        };
        let call = &Call { arguments: arguments.into(), ..call.clone() };
        self.observe_at(step, Observation::ToolCall(call.clone()));
        let (answer, mut leases) = self.call_plugin(&mount, offered, call, place, interrupted).await;
        let ToolOutput { mut text, attachments, failed, hand_back } = match answer {
            Ok(output) => output,
            Err(why) if matches!(why.kind, ErrorKind::Crashed | ErrorKind::TimedOut) => {
                return failure(ToolOutcome::Unknown, markers::unknown_outcome(why));
            }
            Err(why) => return failure(ToolOutcome::Failed, markers::failed(why)),
        };
        let mut writes = Vec::new();
        let attached = match limits::fits("the tool ran, but its result", text.len(), limits::TOOL_TEXT_BYTES) {
            Ok(()) => self.attach(&mount.lease, attachments, &mut text, &mut writes).await,
            Err(why) => Err(why),
        };
        let blobs = match attached {
            Ok(blobs) => blobs,
            Err(why) => return failure(ToolOutcome::Failed, markers::failed(why)),
        };
        if text.chars().nth(LONG_RESULT_CHARS).is_some() {
            tracing::warn!(
                mount = &*offered.owner,
                "`{}` gave a result of over {LONG_RESULT_CHARS} characters",
                call.name
            );
        }
        text.extend(approved.then_some(markers::APPROVED));
        let handed = |item: &crate::bus::Queued| item.cursors().iter().any(|cursor| hand_back.contains(cursor));
        let handed_back = leases.iter_mut().map(|taken| taken.split_off(handed)).collect();
        writes.extend(leases.iter().map(|taken| Write::Settle { cursors: taken.cursors(), to: Delivery::Drained }));

        let outcome = if failed { ToolOutcome::Failed } else { ToolOutcome::Ok };
        let mut ran = finish(outcome, Record { blobs, ..Record::result(&call.id, text, failed) });
        ran.writes.extend(writes);
        Ran { answered: true, drained: leases, handed_back, ..ran }
    }

    /// Applies the operator's policy as it is now. Returns whether they were asked, and said yes.
    async fn permit(
        &self,
        mount: &Mount,
        offered: &Offered,
        arguments: &str,
        place: &Place,
        interrupted: impl Future<Output = ()>,
    ) -> Result<bool> {
        match mount.lease.policy(&offered.tool.schema.name) {
            ToolPolicy::Deny | ToolPolicy::Off => Err(Error::denied(markers::FORBIDDEN)),
            ToolPolicy::Ask if !place.by_operator => {
                let asked =
                    self.ask_operator(&offered.owner, ApprovalKind::Tool, &offered.schema.name, arguments.into());
                tokio::select! {
                    biased;
                    () = interrupted => Err(Error::cancelled(markers::WITHDRAWN)),
                    answer = mount.while_mounted(asked) => answer,
                }?;
                // The operator may have changed their mind while the call waited.
                let is_hidden = self.mounts.lock().is_hidden(&offered.owner);
                match mount.lease.policy(&offered.tool.schema.name) {
                    ToolPolicy::Ask | ToolPolicy::Allow if !is_hidden => Ok(true),
                    _ => Err(Error::denied(markers::FORBIDDEN)),
                }
            }
            ToolPolicy::Ask | ToolPolicy::Allow => Ok(false),
        }
    }

    async fn call_plugin(
        &self,
        mount: &Mount,
        offered: &Offered,
        call: &Call,
        place: &Place,
        interrupted: impl Future<Output = ()>,
    ) -> (Result<ToolOutput>, Vec<Taken>) {
        let arguments = call.arguments.clone();
        let chain = place.chain.iter().chain([&mount.lease.id]).cloned().collect();
        let ticket = self.calls.open(mount.lease.serial, chain, Some(arguments.clone()));
        let tool_call = ToolCall {
            handle: ticket.handle.clone(),
            name: offered.tool.schema.name.clone(),
            arguments,
            session: place.session.clone(),
            turn: place.turn,
            round: place.round,
            model_call_id: call.id.clone(),
        };
        let signal = async {
            tokio::select! {
                biased;
                () = self.closing.cancelled() => {}
                () = interrupted, if offered.tool.interruptible => {}
            }
            ticket.handle.end(Ending::Cancelled);
            std::future::pending().await
        };
        let allowed = mount.lease.spec.tool_deadline;
        let allowed = offered.tool.deadline.map_or(allowed, |own| own.min(allowed));
        let called = async {
            let _cancelled_meanwhile = ticket.handle.patiently(mount.settled().map(Ok)).await;
            ticket.run(allowed, mount.while_mounted(mount.plugin.call(tool_call))).await
        };
        let answer = tokio::select! {
            biased;
            never = signal => never,
            answer = called.instrument(tracing::info_span!("call", call = call.id)) => answer,
        };
        (answer, ticket.take_leases())
    }

    pub(crate) fn ran(
        &self,
        call: &Call,
        place: &Place,
        owner: Option<&str>,
        began: Instant,
        outcome: ToolOutcome,
        result: Record,
    ) -> Ran {
        let row = ToolLogRow {
            id: 0,
            ts: self.now(),
            session: place.session.to_string(),
            turn: place.turn,
            round: place.round,
            call_id: call.id.clone(),
            owner: owner.map(str::to_owned),
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            duration_ms: began.elapsed().as_millis() as u64,
            outcome,
            result_chars: result.text().chars().count(),
            result: result.text().chars().take(LOGGED_CHARS).collect(),
        };
        tracing::debug!(mount = owner, call = call.id, "`{}`: {outcome:?} in {} ms", call.name, row.duration_ms);
        let result = Record { ts: Some(row.ts), ..result };
        Ran { result, answered: false, writes: vec![Write::LogTool(row)], drained: Vec::new(), handed_back: Vec::new() }
    }
}

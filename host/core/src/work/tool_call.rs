//! Runs one tool call under the operator's policy, and makes its result.

use futures::FutureExt;
use tokio::time::Instant;
use tracing::Instrument;

use super::approval::ask_operator;
use super::attachments::{Reader, attach};
use super::owner_message;
use crate::conversation::place::Place;
use crate::inbox::queued::Queued;
use crate::inbox::taken::Taken;
use crate::mounts::mount::Mount;
use crate::mounts::table::{Offered, ToolTable};
use crate::ports::{ToolOutcome, Write};
use crate::schema::arguments::{check_arguments, unknown_arguments};
use crate::schema::portable::read_arguments;
use crate::state::bot_state::Plan;
use crate::state::link::Link;
use crate::types::{
    ApprovalKind, CORE, Call, Delivery, Ending, Errand, Error, ErrorKind, Halted, Observation, Record, Result, Step,
    ToolCall, ToolOutput, ToolPolicy, ToolTag, limits, markers, without_reasoning,
};

const LONG_RESULT_CHARS: usize = 8000;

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
    fn new(
        link: &Link,
        call: &Call,
        place: &Place,
        owner: Option<&str>,
        began: Instant,
        outcome: ToolOutcome,
        result: Record,
    ) -> Self {
        let result = Record { ts: Some(link.now().wall), ..result };
        let writes = vec![Write::LogTool(place.log_row(call, owner, began.elapsed(), outcome, &result))];
        Self { result, answered: false, writes, drained: Vec::new(), handed_back: Vec::new() }
    }

    /// Stores the result's side of things, and returns the events that are to follow it.
    pub async fn store(self, link: &Link) -> Result<(Record, Vec<Taken>), Halted> {
        let drained = self.drained;
        link.remote
            .insist(Plan::new(self.writes, |_, _| drained.into_iter().for_each(|taken| drop(taken.keep()))))
            .await?;
        Ok((self.result, self.handed_back))
    }

    /// Outside a conversation nothing follows a result, so events handed back return to the bus.
    pub async fn store_now(self, link: &Link) -> Result<Record, Halted> {
        Ok(self.store(link).await?.0)
    }
}

pub(super) fn skip_tool(link: &Link, call: &Call, place: &Place, table: &ToolTable, why: String) -> Ran {
    let owner = table.find(&call.name).map(|offered| &*offered.owner);
    Ran::new(link, call, place, owner, Instant::now(), ToolOutcome::NotExecuted, Record::result(&call.id, why, true))
}

/// An interruptible tool is signalled when `interrupted` resolves. Any tool is when the bot shuts down.
pub(crate) async fn run_tool(
    link: &Link,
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
    let finish = |outcome, result| Ran::new(link, call, place, Some(&offered.owner), began, outcome, result);
    let failure = |outcome, text| finish(outcome, Record::result(&call.id, text, true));
    if *offered.owner == *CORE {
        return match owner_message::leave(link, &call.arguments).await {
            Ok(()) => finish(ToolOutcome::Ok, Record::result(&call.id, markers::MESSAGE_LEFT, false)),
            Err(why) => failure(ToolOutcome::Failed, markers::failed(why)),
        };
    }
    let Ok(mount) = link.mount(&offered.owner) else {
        return failure(ToolOutcome::NotExecuted, markers::failed(format!("`{}` is no longer mounted", offered.owner)));
    };
    let arguments = match check_arguments(&call.arguments) {
        Ok(arguments) => arguments,
        Err(why) => return failure(ToolOutcome::NotExecuted, markers::bad_arguments(why)),
    };
    if let Some(unknown) = unknown_arguments(&offered.tool.schema.parameters, arguments) {
        return failure(ToolOutcome::NotExecuted, markers::unknown_arguments(&unknown.names, &unknown.known));
    }
    let mut interrupted = std::pin::pin!(interrupted);
    let approved = match permit(link, &mount, offered, arguments, place, &mut interrupted).await {
        Ok(approved) => approved,
        Err(why) => return failure(ToolOutcome::NotExecuted, markers::not_executed(why)),
    };
    let call = &Call { arguments: arguments.into(), ..call.clone() };
    link.read(|bot| match (place.turn, Observation::ToolCall(call.clone())) {
        (Some(_), seen) => bot.observe(link.id(), seen),
        (None, seen) => {
            bot.commons
                .company(link.id())
                .observe(Step { session: place.session.to_string(), ..Step::default() }, seen);
        }
    });
    let (answer, mut leases) = call_plugin(link, &mount, offered, call, place, interrupted).await;
    let ToolOutput { mut text, attachments, failed, hand_back } = match answer {
        Ok(output) => output,
        Err(why) if matches!(why.kind, ErrorKind::Crashed | ErrorKind::TimedOut) => {
            return failure(ToolOutcome::Unknown, markers::unknown_outcome(why));
        }
        Err(why) => return failure(ToolOutcome::Failed, markers::failed(why)),
    };
    let mut writes = Vec::new();
    let attached = match limits::fits("the tool ran, but its result", text.len(), limits::TOOL_TEXT_BYTES) {
        Ok(()) => {
            attach(link, Reader { mount: &mount.terms, is_bound: true }, link.id(), attachments, &mut text, &mut writes)
                .await
        }
        Err(why) => Err(why),
    };
    let blobs = match attached {
        Ok(blobs) => blobs,
        Err(why) => return failure(ToolOutcome::Failed, markers::failed(why)),
    };
    if text.chars().nth(LONG_RESULT_CHARS).is_some() {
        tracing::warn!(mount = &*offered.owner, "`{}` gave a result of over {LONG_RESULT_CHARS} characters", call.name);
    }
    text.extend(approved.then_some(markers::APPROVED));
    let handed = |item: &Queued| item.cursors().iter().any(|cursor| hand_back.contains(cursor));
    let handed_back = leases.iter_mut().map(|taken| taken.split_off(handed)).collect();
    writes.extend(leases.iter().map(|taken| Write::Settle { cursors: taken.cursors(), to: Delivery::Drained }));

    let outcome = if failed { ToolOutcome::Failed } else { ToolOutcome::Ok };
    let mut ran = finish(outcome, Record { blobs, ..Record::result(&call.id, text, failed) });
    ran.writes.extend(writes);
    Ran { answered: true, drained: leases, handed_back, ..ran }
}

/// Applies the operator's policy as it is now. Returns whether they were asked, and said yes.
async fn permit(
    link: &Link,
    mount: &Mount,
    offered: &Offered,
    arguments: &str,
    place: &Place,
    interrupted: impl Future<Output = ()>,
) -> Result<bool> {
    let policy = || {
        link.read(|bot| match bot.roster().seat(&mount.terms)? {
            seat if place.is_letter || bot.commons.company(link.id()).is_served_by(seat) => {
                Ok(seat.policy(&offered.tool.schema.name))
            }
            _ => Err(Error::denied(markers::NOT_FOR_GUESTS)),
        })
    };
    match policy()? {
        ToolPolicy::Deny | ToolPolicy::Off => Err(Error::denied(markers::FORBIDDEN)),
        ToolPolicy::Ask if !place.by_operator => {
            let asked = ask_operator(link, &offered.owner, ApprovalKind::Tool, &offered.schema.name, arguments.into());
            tokio::select! {
                biased;
                () = interrupted => Err(Error::cancelled(markers::WITHDRAWN)),
                answer = mount.while_mounted(asked) => answer,
            }?;
            // The operator may have changed their mind while the call waited.
            let is_hidden = link.read(|bot| bot.roster().is_hidden(&offered.owner));
            match policy()? {
                ToolPolicy::Ask | ToolPolicy::Allow if !is_hidden => Ok(true),
                _ => Err(Error::denied(markers::FORBIDDEN)),
            }
        }
        ToolPolicy::Ask | ToolPolicy::Allow => Ok(false),
    }
}

async fn call_plugin(
    link: &Link,
    mount: &Mount,
    offered: &Offered,
    call: &Call,
    place: &Place,
    interrupted: impl Future<Output = ()>,
) -> (Result<ToolOutput>, Vec<Taken>) {
    let arguments = call.arguments.clone();
    let chain = place.chain.iter().chain([&mount.terms.id]).cloned().collect();
    let errand = Errand { chain, arguments: Some(arguments.clone()), is_tiding: place.is_tiding, ..Errand::default() };
    let ticket = link.open_call(mount, errand);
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
            () = link.stay.closing.cancelled() => {}
            () = interrupted, if offered.tool.interruptible => {}
        }
        ticket.handle.end(Ending::Cancelled);
        std::future::pending().await
    };
    let allowed = mount.terms.spec.tool_deadline;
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

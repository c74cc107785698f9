//! One attempt at a model call, from its reservation under the caps to its row in the ledger.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::draft::Draft;
use super::ledger::{Unreserved, reserve};
use super::pace::Pace;
use crate::context::estimate::estimate_text;
use crate::conversation::job::Purpose;
use crate::ports::{Model, ModelStream, Write};
use crate::state::bot_state::Plan;
use crate::state::link::Link;
use crate::subsystems::budget::{Bill, Budget, Reservation};
use crate::types::usage::{Basis, Charge, Meters, Outcome, UsageRow, charges};
use crate::types::{
    AlarmKind, Error, Failure, Finish, ModelError, ModelFacts, Output, Record, Request, Result, StreamEvent, keys,
};

/// A fork stays on its provider while that works, so it gets this long to show that it does.
const FORK_GRACE: Duration = Duration::from_secs(10);

pub(super) struct Attempt {
    link: Arc<Link>,
    model: Arc<dyn Model>,
    /// From when a change of provider ends it, unless its output is steady. None for a test of the provider.
    replaceable_from: Option<Instant>,
    pace: Pace,
    /// What the model wrote in place of an answer.
    refusal: String,
    facts: ModelFacts,
    stream: ModelStream,
    /// Until the stream is polled, nothing has been sent.
    polled: bool,
    began: Instant,
    reservation: Reservation,
    bill: Bill,
    pub draft: Draft,
}

pub(crate) struct Response {
    pub draft: Draft,
    pub meters: Meters,
    pub result: Result<Finish, ModelError>,
}

impl Attempt {
    /// Fails with `Limit` at a cap. The attempt is on record before it is made, so that no crash hides its cost.
    pub async fn begin(link: &Arc<Link>, model: &Arc<dyn Model>, request: Request, purpose: Purpose) -> Result<Self> {
        let (facts, serial, Purpose { fork, diagnostic, .. }) = (model.facts(), link.next_serial(), &purpose);
        let (fork, diagnostic) = (*fork, *diagnostic);
        let reserved = reserve(link, serial, &facts, purpose.estimated_input).await;
        match &reserved {
            _ if diagnostic => {}
            Ok(_) => link.remote.tell_quietly(|bot| bot.commons.health.clear(AlarmKind::Budget)),
            Err(Unreserved::Bot(why)) => {
                let why = why.clone();
                link.remote.tell_quietly(move |bot| bot.commons.raise_refusal(&why));
            }
            Err(Unreserved::Conversation(_)) => {}
        }
        let (reservation, release) = reserved.map_err(|(Unreserved::Bot(why) | Unreserved::Conversation(why))| why)?;
        let conversation = link.id().clone();
        let request = Request { max_output: reservation.output_limit, ..request };
        let (id, ts) = (format!("{}.{serial}", link.run), link.now().wall);
        let (mut logged, clearings) =
            link.read_own(|own, _| own.last_requests.difference(fork, id.clone(), ts, &request))?;
        (logged.round, logged.woken_by) = (purpose.round.filter(|_| fork.is_none()), purpose.woken_by);
        (logged.conversation, logged.wording) = (conversation.clone(), model.wording());
        let as_base = (id.clone(), logged.chain_began, Request { blobs: HashMap::new(), ..request.clone() });
        let row = UsageRow {
            ts,
            request: Some(id),
            run: link.run.to_string(),
            conversation: conversation.clone(),
            session: purpose.session,
            role: purpose.role,
            label: purpose.label,
            world: purpose.world,
            provider: Some(facts.maker.provider.clone()),
            model: facts.maker.model.clone(),
            round: purpose.round,
            prefix_hash: purpose.prefix_hash,
            cause: purpose.cause,
            diagnostic,
            outcome: Outcome::Aborted,
            charges: charges(&facts.prices, &facts.maker.model, &Meters::default(), None),
            counted: reservation.estimate.clone(),
            ..UsageRow::default()
        };
        let key = format!("{}{}/{serial}", keys::OPEN_ATTEMPT, link.run);
        let record = Plan::new(vec![Write::save(&key, &row), Write::LogRequest(Box::new(logged))], move |bot, _| {
            if let Some(own) = bot.resident_mut(&conversation).ok().filter(|_| !diagnostic) {
                own.last_requests.remember(fork, as_base, clearings);
            }
        });
        // The request is worded while the record is synced. The yield lets the bot's task begin that first.
        let worded = async {
            tokio::task::yield_now().await;
            model.respond(&request)
        };
        let (recorded, stream) = tokio::join!(biased; link.remote.insist(record), worded);
        recorded?;
        let (began, grace) = (Instant::now(), if fork.is_some() { FORK_GRACE } else { Duration::ZERO });
        Ok(Self {
            link: link.clone(),
            model: model.clone(),
            replaceable_from: (!diagnostic).then_some(began + grace),
            pace: Pace::new(),
            refusal: String::new(),
            draft: Draft::new(facts.maker.clone(), request.records),
            facts,
            stream,
            polled: false,
            began,
            reservation,
            bill: Bill { row, key, reservation: serial, release },
        })
    }

    /// The next step of output, or the attempt's end. Safe to cancel.
    pub async fn next(&mut self) -> Result<Output, Result<Finish, ModelError>> {
        self.polled = true;
        loop {
            match self.next_event().await.map_err(|failure| Err(self.blame_the_limit(failure)))? {
                StreamEvent::Done(finish) => return Err(self.judge(finish)),
                StreamEvent::Usage(meters) => self.bill.row.meters = meters,
                event => {
                    let Some(output) = self.draft.accept(event) else { continue };
                    if let Output::Refusal(text) = &output {
                        self.refusal.push_str(text);
                    }
                    self.pace.note(&output);
                    return Ok(output);
                }
            }
        }
    }

    async fn next_event(&mut self) -> Result<StreamEvent, ModelError> {
        let cut = || Err(ModelError::new(Failure::Transient, "the response ended before it was complete"));
        let Some(replaceable_from) = self.replaceable_from else { return self.stream.next().await.unwrap_or_else(cut) };
        loop {
            let replaced = async {
                if Instant::now() < replaceable_from {
                    sleep_until(replaceable_from).await;
                }
                self.link.until(|bot| (!bot.commons.models.still_uses(&self.model)).then_some(())).await;
            };
            tokio::select! {
                biased;
                event = self.stream.next() => return event.unwrap_or_else(cut),
                () = replaced, if !self.pace.is_steady() => {
                    return Err(ModelError::new(Failure::Replaced, "the operator changed the provider"));
                }
                () = sleep_until(self.pace.span_ends()) => self.pace.fall_short(&self.link.remote, &self.facts.maker)?,
            }
        }
    }

    /// Near a cap Core sends a limit on output, and only a refusal tells it what is too large for an unlisted model.
    fn blame_the_limit(&self, failure: ModelError) -> ModelError {
        let names_it = ["max_", "max tokens", "completion", "output"].iter().any(|word| failure.message.contains(word));
        let is_blamed = names_it && matches!(failure.failure, Failure::Refused | Failure::Overflow);
        let Some(limit) = self.reservation.output_limit.filter(|_| is_blamed) else { return failure };
        let maker = self.facts.maker.clone();
        self.link.remote.tell_quietly(move |bot| bot.commons.budget.lower_limit(maker, limit));
        if Budget::has_limit_below(limit) { ModelError { failure: Failure::Replaced, ..failure } } else { failure }
    }

    /// A response that came to its end is billed, but it is an answer only if it holds one.
    fn judge(&mut self, finish: Finish) -> Result<Finish, ModelError> {
        let declined = finish
            .declined
            .clone()
            .or_else(|| (!self.refusal.is_empty()).then(|| self.refusal.chars().take(300).collect()));
        self.bill.row.outcome =
            if finish.incomplete || declined.is_some() { Outcome::Incomplete } else { Outcome::Completed };
        (self.bill.row.status, self.bill.row.service_tier) = (Some(200), finish.service_tier.clone());
        self.bill.row.charges =
            charges(&self.facts.prices, &self.bill.row.model, &self.bill.row.meters, finish.service_tier.as_deref());
        if let Some(other) = finish.charged {
            self.bill.row.charges.retain(|charge| charge.basis != Basis::Marginal);
            self.bill
                .row
                .charges
                .insert(0, Charge { currency: "USD".into(), complete: true, other, ..Charge::default() });
        }
        let model = &self.bill.row.model;
        let is_answer = |record: &Record| {
            !record.is_reasoning() && (record.as_call().is_some() || !record.text().trim().is_empty())
        };
        match declined {
            Some(why) => Err(ModelError::new(Failure::Declined, format!("`{model}` declined to answer: {why}"))),
            None if finish.incomplete && !self.draft.records().any(is_answer) => {
                let advice = "raise the provider's `max_tokens`, or have it think less";
                Err(ModelError::new(
                    Failure::Exhausted,
                    format!("`{model}` reached its output limit before it answered; {advice}"),
                ))
            }
            None => Ok(finish),
        }
    }

    /// Makes the ledger's row, for the caller to commit. `end` is none if Core cancelled the attempt.
    pub fn close(self, end: Option<&Result<Finish, ModelError>>) -> (Draft, Meters, Bill) {
        let Self { facts, stream, polled, began, reservation, mut bill, draft, .. } = self;
        drop(stream);
        let row = &mut bill.row;
        row.elapsed_ms = began.elapsed().as_millis() as u64;
        row.error = end.and_then(|end| end.as_ref().err()).map(|failure| failure.message.clone());
        if row.status.is_none() {
            if let Some(Err(failure)) = end
                && (failure.failure != Failure::Replaced || failure.status.is_some())
            {
                (row.outcome, row.status) = (Outcome::Failed, failure.status);
            }
            row.charges = charges(&facts.prices, &row.model, &row.meters, None);
        }
        let written = draft.records().map(|record| estimate_text(record.text())).sum();
        // An error status, or no connection, means that the model never ran.
        let refused = matches!(end, Some(Err(failure)) if failure.never_ran()) && row.meters == Meters::default();
        row.counted = if refused || !polled { Default::default() } else { reservation.settled(&facts, row, written) };
        let meters = row.meters;
        let [input, output] =
            [meters.input, meters.output].map(|count| count.map_or("?".into(), |count| count.to_string()));
        tracing::debug!(
            "{} answered {}: {:?} in {} ms, {input} tokens in and {output} out",
            row.model,
            row.session,
            row.outcome,
            row.elapsed_ms
        );
        (draft, meters, bill)
    }

    /// For callers that have no use for the steps.
    pub async fn run_to_end(self, cancelled: &CancellationToken) -> Result<Response> {
        self.run_watched(cancelled, |_| ()).await
    }

    pub async fn run_watched(mut self, cancelled: &CancellationToken, watch: impl Fn(&Output)) -> Result<Response> {
        let streamed = cancelled.run_until_cancelled(async {
            loop {
                match self.next().await {
                    Ok(output) => watch(&output),
                    Err(end) => return end,
                }
            }
        });
        let end = streamed.await;
        let remote = self.link.remote.clone();
        let (draft, meters, bill) = self.close(end.as_ref());
        remote.commit(Vec::new(), Some(bill)).await?;
        Ok(Response { draft, meters, result: end.ok_or_else(|| Error::cancelled("the call was cancelled"))? })
    }
}

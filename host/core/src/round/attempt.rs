//! One attempt at a model call, from its reservation under the caps to its row in the ledger.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Draft;
use super::pace::Pace;
use crate::alarms::AlarmKind;
use crate::bot::{Core, keys};
use crate::context::estimate_text;
use crate::error::{Error, Result};
use crate::event::{CORE, Cursor};
use crate::model::{Failure, Finish, Model, ModelError, ModelFacts, ModelStream, Request, StreamEvent};
use crate::plugin::Output;
use crate::record::Record;
use crate::store::{Cause, Write};
use crate::usage::{Basis, Bill, Charge, Meters, Outcome, Reservation, UsageRow, charges};

/// A fork stays on its provider while that works, so it gets this long to show that it does.
const FORK_GRACE: Duration = Duration::from_secs(10);

/// What the ledger is to say about why a call was made.
#[derive(Clone, Default)]
pub(crate) struct Purpose {
    pub role: String,
    pub label: String,
    pub session: String,
    pub world: Option<String>,
    pub round: Option<u64>,
    pub fork: Option<u64>,
    pub woken_by: Vec<Cursor>,
    pub prefix_hash: Option<String>,
    pub cause: Option<Cause>,
    pub diagnostic: bool,
    pub estimated_input: u64,
}

impl Purpose {
    pub fn of(role: &str, estimated_input: u64) -> Self {
        Self { role: role.into(), label: role.into(), session: role.into(), estimated_input, ..Self::default() }
    }
}

pub(crate) struct Attempt {
    core: Arc<Core>,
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
    row: UsageRow,
    key: String,
    reservation: Reservation,
    pub draft: Draft,
}

pub(crate) struct Response {
    pub draft: Draft,
    pub meters: Meters,
    pub result: Result<Finish, ModelError>,
}

impl Attempt {
    /// Fails with `Limit` at a cap. The attempt is on record before it is made, so that no crash hides its cost.
    pub async fn begin(core: &Arc<Core>, model: &Arc<dyn Model>, request: Request, purpose: Purpose) -> Result<Self> {
        let facts = model.facts();
        let reservation = match core.reserve(&facts, purpose.estimated_input).await {
            reserved if purpose.diagnostic => reserved?,
            reserved => {
                reserved.inspect_err(|why| core.raise_refusal(why)).inspect(|_| core.clear_alarm(AlarmKind::Budget))?
            }
        };
        let request = Request { max_output: reservation.output_limit, ..request };
        let (id, ts) = (format!("{}.{}", core.run, reservation.id), core.now());
        let clearings = core.last_requests.clearings();
        let mut logged = Box::new(core.last_requests.difference(id.clone(), ts, &purpose, &request));
        logged.wording = model.wording();
        let chain_began = logged.chain_began;
        let row = UsageRow {
            ts,
            request: Some(id.clone()),
            run: core.run.to_string(),
            session: purpose.session,
            role: purpose.role,
            label: purpose.label,
            world: purpose.world,
            provider: Some(facts.maker.provider.clone()),
            model: facts.maker.model.clone(),
            round: purpose.round,
            prefix_hash: purpose.prefix_hash,
            cause: purpose.cause,
            diagnostic: purpose.diagnostic,
            outcome: Outcome::Aborted,
            charges: charges(&facts.prices, &facts.maker.model, &Meters::default(), None),
            counted: reservation.estimate.clone(),
            ..UsageRow::default()
        };
        let key = format!("{}{}/{}", keys::OPEN_ATTEMPT, core.run, reservation.id);
        let recording = core.commit(vec![Write::save(&key, &row), Write::LogRequest(logged)]);
        let (recorded, stream) = tokio::join!(biased; recording, async { model.respond(&request) });
        recorded?;
        if !purpose.diagnostic {
            core.last_requests.remember(purpose.fork, id, chain_began, &request, clearings);
        }
        let draft = Draft::new(facts.maker.clone(), request.records);
        let began = Instant::now();
        let grace = if purpose.fork.is_some() { FORK_GRACE } else { Duration::ZERO };
        Ok(Self {
            core: core.clone(),
            model: model.clone(),
            replaceable_from: (!purpose.diagnostic).then_some(began + grace),
            pace: Pace::new(),
            refusal: String::new(),
            facts,
            stream,
            polled: false,
            began,
            row,
            key,
            reservation,
            draft,
        })
    }

    /// The next step of output, or the attempt's end. Safe to cancel.
    pub async fn next(&mut self) -> Result<Output, Result<Finish, ModelError>> {
        self.polled = true;
        loop {
            match self.next_event().await.map_err(|failure| Err(self.blame_the_limit(failure)))? {
                StreamEvent::Done(finish) => return Err(self.judge(finish)),
                StreamEvent::Usage(meters) => self.row.meters = meters,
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
                self.core.replaced(&self.model).await;
            };
            tokio::select! {
                biased;
                event = self.stream.next() => return event.unwrap_or_else(cut),
                () = replaced, if !self.pace.is_steady() => {
                    return Err(ModelError::new(Failure::Replaced, "the operator changed the provider"));
                }
                () = sleep_until(self.pace.span_ends()) => self.pace.fall_short(&self.core, &self.facts.maker)?,
            }
        }
    }

    /// Near a cap Core sends a limit on output, and only a refusal tells it what is too large for an unlisted model.
    fn blame_the_limit(&self, failure: ModelError) -> ModelError {
        let names_it = ["max_", "max tokens", "completion", "output"].iter().any(|word| failure.message.contains(word));
        let is_blamed = names_it && matches!(failure.failure, Failure::Refused | Failure::Overflow);
        match self.reservation.output_limit.filter(|_| is_blamed) {
            Some(limit) if self.core.spending.lower_limit(&self.facts.maker, limit) => {
                ModelError { failure: Failure::Replaced, ..failure }
            }
            _ => failure,
        }
    }

    /// A response that came to its end is billed, but it is an answer only if it holds one.
    fn judge(&mut self, finish: Finish) -> Result<Finish, ModelError> {
        let declined = finish
            .declined
            .clone()
            .or_else(|| (!self.refusal.is_empty()).then(|| self.refusal.chars().take(300).collect()));
        self.row.outcome =
            if finish.incomplete || declined.is_some() { Outcome::Incomplete } else { Outcome::Completed };
        (self.row.status, self.row.service_tier) = (Some(200), finish.service_tier.clone());
        self.row.charges =
            charges(&self.facts.prices, &self.row.model, &self.row.meters, finish.service_tier.as_deref());
        if let Some(other) = finish.charged {
            self.row.charges.retain(|charge| charge.basis != Basis::Marginal);
            self.row.charges.insert(0, Charge { currency: "USD".into(), complete: true, other, ..Charge::default() });
        }
        let model = &self.row.model;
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
        let Self { facts, stream, polled, began, mut row, key, reservation, draft, .. } = self;
        drop(stream);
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
        row.counted = if refused || !polled { Default::default() } else { reservation.settled(&facts, &row, written) };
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
        (draft, meters, Bill { row, reservation, key })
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
        let core = self.core.clone();
        let (draft, meters, bill) = self.close(end.as_ref());
        core.commit_with(Vec::new(), Some(bill)).await?;
        Ok(Response { draft, meters, result: end.ok_or_else(|| Error::cancelled("the call was cancelled"))? })
    }
}

impl Core {
    /// Moves attempts that never got their row into the ledger, at their estimates.
    pub(crate) async fn close_open_attempts(&self) -> Result<()> {
        let mut writes = Vec::new();
        for key in self.store.keys(CORE.into(), keys::OPEN_ATTEMPT.into()).await? {
            writes.extend([Write::Usage(crate::bot::load(&*self.store, &key).await?), Write::forget(&key)]);
        }
        if !writes.is_empty() {
            self.store.commit(writes.into()).await?;
        }
        Ok(())
    }
}

//! Temporary tool loops that run beside the main loop.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::bot::Core;
use crate::clock::Millis;
use crate::context::{estimate_request, fingerprint, repair_pairing};
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::limits;
use crate::markers;
use crate::model::{Failure, Model, Request};
use crate::mounts::ToolTable;
use crate::pictures::Gallery;
use crate::plugin::{Output, SessionSpec, ToolChoice};
use crate::record::{Record, Role};
use crate::round::{Attempt, CallOrder, Part, Place, Purpose, Retries};
use crate::status::Update;

#[derive(Clone, Debug, Default)]
pub struct ForkSpec {
    pub key: String,
    pub session: String,
    pub context: Vec<Record>,
    pub tools: Option<Vec<String>>,
    pub stop_test: bool,
    pub wrap_up_hint: Option<String>,
    pub cap_note: Option<String>,
    pub nudge: bool,
    /// Return the first response's text, and run none of its calls.
    pub single_call: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForkStatus {
    pub id: u64,
    pub key: String,
    pub session: String,
    pub label: String,
    pub since: Millis,
    pub round: u32,
}

struct Running {
    status: ForkStatus,
    cancel: CancellationToken,
    records: Vec<Arc<Record>>,
    /// The text of the response that is being written.
    writing: String,
}

#[derive(Default)]
pub(crate) struct Forks {
    last_id: AtomicU64,
    running: Mutex<BTreeMap<u64, Running>>,
}

impl Forks {
    pub fn statuses(&self) -> Vec<ForkStatus> {
        self.running.lock().values().map(|fork| fork.status.clone()).collect()
    }

    pub fn cancel_all(&self) {
        self.running.lock().values().for_each(|fork| fork.cancel.cancel());
    }

    pub fn cancel(&self, key: &str) -> bool {
        let running = self.running.lock();
        running.values().filter(|fork| fork.status.key == key).map(|fork| fork.cancel.cancel()).count() > 0
    }
}

struct Fork {
    core: Arc<Core>,
    id: u64,
    spec: ForkSpec,
    session: SessionSpec,
    model: Arc<dyn Model>,
    table: ToolTable,
    place: Place,
    cancel: CancellationToken,
    /// Without tools and pictures, which depend on the model.
    request: Request,
    gallery: Gallery,
    retries: Retries,
    last_text: String,
}

impl Core {
    /// A running fork's context, with what the model is writing now at its end.
    pub fn fork_records(&self, id: u64) -> Option<Vec<Arc<Record>>> {
        let running = self.forks.running.lock();
        let fork = running.get(&id)?;
        let writing = (!fork.writing.is_empty()).then(|| Arc::new(Record::message(Role::Assistant, &fork.writing)));
        Some(fork.records.iter().cloned().chain(writing).collect())
    }

    pub fn cancel_fork(&self, id: u64) -> bool {
        self.forks.running.lock().get(&id).map(|fork| fork.cancel.cancel()).is_some()
    }

    /// The fork has a task of its own. Dropping this future cancels it, and it then ends in good order.
    pub(crate) async fn fork(self: &Arc<Self>, mut spec: ForkSpec, chain: Vec<Arc<str>>) -> Result<String> {
        limits::fits("a fork's key", spec.key.len(), limits::NAME_BYTES)?;
        let known = self.context.lock().sessions.clone();
        let sessions = self.ask_persona("sessions", self.persona().sessions()).await.unwrap_or(known);
        let session = sessions.into_iter().find(|session| session.id == spec.session);
        let session =
            session.ok_or_else(|| Error::not_found(format!("no session is declared as {:?}", spec.session)))?;
        // Not the prefix's table: a fork may be asked for by a World that was mounted a moment ago.
        let (all, _) = ToolTable::of(&self.mounts.lock().visible());
        if let Some(unknown) = spec.tools.iter().flatten().find(|name| all.find(name).is_none()) {
            return Err(Error::not_found(format!("there is no visible tool named {unknown:?}")));
        }
        let table = all.choose(&spec.tools.clone().map_or_else(|| session.tools.clone(), ToolChoice::Named));

        let mut context = std::mem::take(&mut spec.context);
        context.retain(|record| !record.is_bound_reasoning());
        let leading = context.iter().take_while(|record| record.has_role(Role::System)).count();
        let system: Vec<String> = context.drain(..leading).map(|record| record.text().into()).collect();
        let records: Vec<_> = repair_pairing(context).into_iter().map(Arc::new).collect();
        let request = Request { system: system.join("\n\n").into(), records, ..Request::default() };

        let model = self.model()?;
        let cancel = self.closing.child_token();
        let id = self.forks.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (key, label) = (spec.key.clone(), session.label.clone());
        let status = ForkStatus { id, key, session: session.id.clone(), label, since: self.now(), round: 0 };
        {
            let mut running = self.forks.running.lock();
            limits::at_most("forks at once", running.len() + 1, limits::FORKS)?;
            running.insert(id, Running { status, cancel: cancel.clone(), records: Vec::new(), writing: String::new() });
        }
        let _cancel_on_drop = cancel.clone().drop_guard();
        let place = Place { session: session.id.as_str().into(), turn: None, round: None, chain, by_operator: false };
        let (retries, last_text) = Default::default();
        let gallery = self.gallery.lock().of_the_log();
        let fork = Fork {
            core: self.clone(),
            id,
            spec,
            session,
            model,
            table,
            place,
            cancel,
            request,
            gallery,
            retries,
            last_text,
        };
        self.spawn(fork.run()).await.unwrap_or_else(|_| Err(Error::failed("the fork was dropped")))
    }
}

impl Drop for Fork {
    fn drop(&mut self) {
        self.core.forks.running.lock().remove(&self.id);
        self.core.last_requests.forget(self.id);
        self.core.publish(Update::Changed);
    }
}

impl Fork {
    async fn run(mut self) -> Result<String> {
        let mut round = 1;
        let mut done = self.round(round).await?;
        while !done && !self.session.is_last_round(round) {
            round += 1;
            done = self.round(round).await?;
        }
        if self.spec.nudge && !self.should_stop().await {
            let persona = self.core.persona();
            let nudge = persona.nudge(self.spec.key.clone(), self.last_text.clone());
            if let Some(nudge) = self.core.ask_persona("a fork's nudge", nudge).await.flatten() {
                self.request.records.push(Record::message(Role::User, nudge).into());
                self.round(round + 1).await?;
            }
        }
        let note = self.spec.cap_note.as_deref().filter(|_| !done);
        let parts: Vec<_> = [self.last_text.as_str()].into_iter().chain(note).filter(|text| !text.is_empty()).collect();
        Ok(parts.join("\n\n"))
    }

    /// Returns whether the fork is done.
    async fn round(&mut self, round: u32) -> Result<bool> {
        let parts = self.respond(round).await?;
        if self.spec.single_call {
            return Ok(true);
        }
        self.request.records.extend(parts.iter().map(|part| Arc::new(part.record.clone())));
        self.show(round);
        let mut order = CallOrder::default();
        let mut results = Vec::new();
        let mut ended = false;
        for part in &parts {
            let Some(call) = part.record.as_call() else { continue };
            self.check_cancelled()?;
            let (ran, ends_turn) = match order.admit(part, call, &self.table) {
                Ok(offered) => {
                    let ran = self.core.run_tool(offered, call, &self.place, self.cancel.cancelled()).await;
                    (ran, Some(offered.tool.ends_turn))
                }
                Err(why) => (self.core.skip_tool(call, &self.place, &self.table, why), None),
            };
            let answered = ran.answered;
            results.push(ran.store_now(&self.core).await?);
            if let Some(ends_turn) = ends_turn
                && ((ends_turn && answered) || self.should_stop().await)
            {
                ended = true;
                order.skip_rest(markers::AFTER_END);
            }
        }
        let hint = self.spec.wrap_up_hint.as_ref().or(self.session.hint.as_ref());
        if let Some((last, hint)) = results.last_mut().zip(hint).filter(|_| self.session.is_hint_round(round)) {
            last.text_mut().extend(["\n", hint]);
        }
        let done = ended || results.is_empty();
        self.request.records.extend(results.into_iter().map(Arc::new));
        Ok(done)
    }

    async fn respond(&mut self, round: u32) -> Result<Vec<Part>> {
        loop {
            self.check_cancelled()?;
            self.show(round);
            let tools = self.core.tools_for(&*self.model, &self.table);
            let mut request = Request { tools: tools.clone(), ..self.request.clone() };
            self.core.add_pictures(&mut request, &self.model.facts().accepts, &mut self.gallery).await;
            let has_pictures = !request.blobs.is_empty();
            let purpose = Purpose {
                label: self.session.label.clone(),
                session: format!("{}#{}", self.session.id, self.id),
                world: self.place.chain.iter().find(|id| ***id != *PERSONA).map(|id| id.to_string()),
                round: Some(round.into()),
                fork: Some(self.id),
                prefix_hash: Some(fingerprint(&(&request.system, &tools))),
                ..Purpose::of(&self.session.id, estimate_request(&request))
            };
            let attempt = Attempt::begin(&self.core, &self.model, request, purpose).await?;
            let mut response = attempt.run_watched(&self.cancel, |output| self.show_output(output)).await?;
            self.show_output(&Output::RoundEnded);
            let is_cut = response.result.as_ref().is_ok_and(|finish| finish.incomplete);
            if is_cut && !response.draft.records().any(|record| record.as_call().is_some()) {
                return Err(Error::limit("the model reached its output limit before its text was whole"));
            }
            let Err(failure) = response.result else {
                self.retries.succeeded();
                let text = response.draft.text();
                if !text.is_empty() {
                    self.last_text = text;
                }
                return Ok(response.draft.take_rest());
            };
            let bound = |record: &Arc<Record>| record.is_bound_reasoning();
            if !self.core.still_uses(&self.model) {
                (self.model, self.retries) = (self.core.model()?, Retries::default());
                self.request.records.retain(|record| !bound(record));
                continue;
            }
            if failure.failure == Failure::StaleReasoning && self.request.records.iter().any(bound) {
                self.request.records.retain(|record| !bound(record));
                continue;
            }
            if failure.failure == Failure::Replaced {
                continue;
            }
            if self.core.blame_tools(&self.model, &tools, &failure, &self.cancel).await {
                self.request.records.retain(|record| !bound(record));
                continue;
            }
            if has_pictures && (failure.failure == Failure::Refused || failure.is_about_bytes()) {
                self.request.records.retain(|record| !bound(record));
                self.request.records.iter_mut().for_each(|record| Arc::make_mut(record).blobs.clear());
                continue;
            }
            if failure.failure == Failure::Blocked {
                self.core.commit(vec![self.core.pause_for_review(&failure)]).await?;
            }
            let delay = (failure.failure == Failure::Transient).then(|| self.retries.after(&failure)).flatten();
            self.cancel.run_until_cancelled(sleep(delay.ok_or_else(|| Error::unavailable(failure.message))?)).await;
        }
    }

    async fn should_stop(&self) -> bool {
        let persona = self.core.persona();
        let test = persona.should_stop(self.spec.key.clone());
        self.spec.stop_test && self.core.ask_persona("a fork's stop test", test).await == Some(true)
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::cancelled("the fork was cancelled")) } else { Ok(()) }
    }

    fn show(&self, round: u32) {
        if let Some(shown) = self.core.forks.running.lock().get_mut(&self.id) {
            (shown.status.round, shown.records, shown.writing) = (round, self.request.records.clone(), String::new());
        }
        self.core.publish(Update::Changed);
    }

    fn show_output(&self, output: &Output) {
        if let Output::Text(text) = output
            && let Some(shown) = self.core.forks.running.lock().get_mut(&self.id)
        {
            shown.writing.push_str(text);
        }
        self.core.publish(Update::ForkOutput(self.id, output.clone()));
    }
}

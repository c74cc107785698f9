//! Temporary tool loops that run beside the conversation.

use std::sync::Arc;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::attempt::Attempt;
use super::call_order::CallOrder;
use super::draft::Part;
use super::pictures::add_pictures;
use super::tool_blame::blame_tools;
use super::tool_call::{run_tool, skip_tool};
use crate::context::estimate::estimate_request;
use crate::context::gallery::Gallery;
use crate::context::pairing::repair_pairing;
use crate::context::prefix::fingerprint;
use crate::conversation::job::Purpose;
use crate::conversation::place::Place;
use crate::conversation::retry::Retries;
use crate::mounts::seat::Seat;
use crate::mounts::table::ToolTable;
use crate::ports::{Model, Persona};
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::types::{
    Error, Failure, ForkSpec, ForkStatus, Output, PERSONA, Record, Request, Result, Role, SessionSpec, ToolChoice,
    ToolSchema, Undo, Update, limits, markers,
};

struct Fork {
    link: Arc<Link>,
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

/// The fork has a task of its own. Dropping this future cancels it, and it then ends in good order.
pub(crate) async fn run_fork(link: &Arc<Link>, mut spec: ForkSpec, chain: Vec<Arc<str>>) -> Result<String> {
    limits::fits("a fork's key", spec.key.len(), limits::NAME_BYTES)?;
    let known = || link.read_own(|own, _| own.session().context.sessions.clone()).unwrap_or_default();
    let sessions =
        link.ask_persona("sessions", |persona| async move { persona.sessions().await }).await.unwrap_or_else(known);
    let session = sessions.into_iter().find(|session| session.id == spec.session);
    let session = session.ok_or_else(|| Error::not_found(format!("no session is declared as {:?}", spec.session)))?;
    // Not the prefix's table: a fork may be asked for by a World that was mounted a moment ago.
    let (all, _) =
        ToolTable::of(&link.read_company(|company| company.visible().map(Seat::offered).collect::<Vec<_>>()));
    if let Some(unknown) = spec.tools.iter().flatten().find(|name| all.find(name).is_none()) {
        return Err(Error::not_found(format!("there is no visible tool named {unknown:?}")));
    }
    let table = all.choose(&spec.tools.clone().map_or_else(|| session.tools.clone(), ToolChoice::Named));
    let request = request_from(std::mem::take(&mut spec.context));
    let (model, gallery) =
        link.read_own(|own, bot| (bot.commons.models.current(), own.session().gallery.of_the_log()))?;
    let (model, cancel) = (model?, link.stay.closing.child_token());
    let _cancel_on_drop = cancel.clone().drop_guard();

    let (key, label, since) = (spec.key.clone(), session.label.clone(), link.now().wall);
    let conversation = link.id().clone();
    let status = ForkStatus { id: 0, conversation, key, session: session.id.clone(), label, since, round: 0 };
    let (id, listed) = list(link, status, cancel.clone()).await?;
    let place =
        Place { conversation: link.id().clone(), session: session.id.as_str().into(), chain, ..Place::default() };
    let (retries, last_text) = Default::default();
    let fork = Fork {
        link: link.clone(),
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
    let remote = link.remote.clone();
    let task = link.spawn(async move {
        let text = fork.run().await;
        // Whoever gets the text must find the fork gone.
        drop(listed);
        remote.ask_quietly(|_| ()).await.ok();
        text
    });
    task.await.unwrap_or_else(|_| Err(Error::failed("the fork was dropped")))
}

/// Gives the fork its id. It counts as running until the `Undo` is dropped.
async fn list(link: &Link, status: ForkStatus, cancel: CancellationToken) -> Result<(u64, Undo)> {
    let (remote, conversation) = (link.remote.clone(), link.id().clone());
    let add = move |bot: &mut BotState| {
        let id = bot.forks.add(status, cancel)?;
        let remove = move |bot: &mut BotState| {
            bot.forks.remove(id);
            bot.resident_mut(&conversation).into_iter().for_each(|own| own.last_requests.forget(id));
        };
        Ok((id, remote.on_drop(remove)))
    };
    link.remote.ask(add).await?
}

fn request_from(mut context: Vec<Record>) -> Request {
    context.retain(|record| !record.is_bound_reasoning());
    let leading = context.iter().take_while(|record| record.has_role(Role::System)).count();
    let system: Vec<String> = context.drain(..leading).map(|record| record.text().into()).collect();
    let records = repair_pairing(context).into_iter().map(Arc::new).collect();
    Request { system: system.join("\n\n").into(), records, ..Request::default() }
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
            let (key, text) = (self.spec.key.clone(), self.last_text.clone());
            let nudge = |persona: Arc<dyn Persona>| async move { persona.nudge(key, text).await };
            if let Some(nudge) = self.link.ask_persona("a fork's nudge", nudge).await.flatten() {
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
                    let ran = run_tool(&self.link, offered, call, &self.place, self.cancel.cancelled()).await;
                    (ran, Some(offered.tool.ends_turn))
                }
                Err(why) => (skip_tool(&self.link, call, &self.place, &self.table, why), None),
            };
            let answered = ran.answered;
            results.push(ran.store_now(&self.link).await?);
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
            let (kept, _) =
                self.link.read(|bot| bot.commons.models.refusals.choose_tools(&*self.model, &self.table, 0));
            let tools: Arc<[ToolSchema]> = kept.into_iter().map(|offered| offered.schema.clone()).collect();
            let mut request = Request { tools: tools.clone(), ..self.request.clone() };
            add_pictures(&self.link, &mut request, &self.model.facts().accepts, &mut self.gallery).await;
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
            let attempt = Attempt::begin(&self.link, &self.model, request, purpose).await?;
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
            if !self.link.read(|bot| bot.commons.models.still_uses(&self.model)) {
                (self.model, self.retries) = (self.link.read(|bot| bot.commons.models.current())?, Retries::default());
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
            if blame_tools(&self.link, &self.model, &tools, &failure, &self.cancel).await {
                self.request.records.retain(|record| !bound(record));
                continue;
            }
            if has_pictures && (failure.failure == Failure::Refused || failure.is_about_bytes()) {
                self.request.records.retain(|record| !bound(record));
                self.request.records.iter_mut().for_each(|record| Arc::make_mut(record).blobs.clear());
                continue;
            }
            if failure.failure == Failure::Blocked {
                let (blocked, id) = (failure.clone(), self.link.id().clone());
                let pause = move |bot: &mut BotState| {
                    let (own, commons) = bot.resident_and_commons(&id)?;
                    Ok::<_, Error>(own.decide(commons, |own, commons| own.pause_for_review(commons, &blocked)))
                };
                self.link.remote.commit(vec![self.link.remote.ask(pause).await??], None).await?;
            }
            let delay = (failure.failure == Failure::Transient).then(|| self.retries.after(&failure)).flatten();
            self.cancel.run_until_cancelled(sleep(delay.ok_or_else(|| Error::unavailable(failure.message))?)).await;
        }
    }

    async fn should_stop(&self) -> bool {
        let key = self.spec.key.clone();
        let test = |persona: Arc<dyn Persona>| async move { persona.should_stop(key).await };
        self.spec.stop_test && self.link.ask_persona("a fork's stop test", test).await == Some(true)
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Error::cancelled("the fork was cancelled")) } else { Ok(()) }
    }

    fn show(&self, round: u32) {
        let (id, records) = (self.id, self.request.records.clone());
        self.link.remote.tell(move |bot| bot.forks.show(id, round, records));
    }

    fn show_output(&self, output: &Output) {
        if let Output::Text(text) = output {
            let (id, text) = (self.id, text.clone());
            self.link.remote.tell_quietly(move |bot| bot.forks.show_text(id, &text));
        }
        self.link.publish(Update::ForkOutput(self.link.id().clone(), self.id, output.clone()));
    }
}

//! A plugin whose every export a test can script. It serves as a World or as a Persona.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use insula_core::*;
use parking_lot::Mutex;
use serde_json::json;

use super::pass;

type Handler<A, R> = Arc<dyn Fn(Host, A) -> BoxFuture<'static, Result<R>> + Send + Sync>;

/// One export. Until it is scripted it answers with its type's default.
pub struct Hook<A, R> {
    handler: Mutex<Option<Handler<A, R>>>,
    times: AtomicUsize,
}

impl<A, R> Default for Hook<A, R> {
    fn default() -> Self {
        Self { handler: Mutex::new(None), times: AtomicUsize::new(0) }
    }
}

impl<A: Send + 'static, R: Default + Send + 'static> Hook<A, R> {
    pub fn does<F>(&self, work: impl Fn(Host, A) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let handler: Handler<A, R> = Arc::new(move |host: Host, argument: A| work(host, argument).boxed());
        *self.handler.lock() = Some(handler);
    }

    pub fn returns(&self, answer: impl Fn(A) -> Result<R> + Send + Sync + 'static) {
        self.does(move |_, argument| ready(answer(argument)));
    }

    pub fn hangs(&self) {
        self.does(|_, _| std::future::pending::<Result<R>>());
    }

    pub fn traps(&self) {
        self.returns(|_| Err(Error::crashed("it trapped")));
    }

    pub fn times(&self) -> usize {
        self.times.load(Ordering::Relaxed)
    }

    async fn run(&self, host: Host, argument: A) -> Result<R> {
        self.times.fetch_add(1, Ordering::Relaxed);
        let handler = self.handler.lock().clone();
        match handler {
            Some(handler) => handler(host, argument).await,
            None => Ok(R::default()),
        }
    }
}

pub type ToolHook = Arc<Hook<ToolCall, ToolOutput>>;

#[derive(Default)]
pub struct Puppet {
    host: Mutex<Option<Host>>,
    description: Mutex<Description>,
    tools: Mutex<HashMap<String, ToolHook>>,
    /// The name of each tool that began to run.
    pub ran: Mutex<Vec<String>>,
    pub notices: Mutex<Vec<Notice>>,
    pub tapped: Mutex<Vec<Output>>,
    /// Those for timers, renders and projections.
    pub hook_calls: Mutex<Vec<CallHandle>>,
    pub on_start: Hook<(), ()>,
    pub on_stop: Hook<(), Vec<OutsideCheck>>,
    pub on_timer: Hook<Timer, WakeUp>,
    /// Gets the payload.
    pub on_render: Hook<String, Option<NewEvent>>,
    pub on_project: Hook<Vec<QueuedCandidate>, Vec<Projection>>,
    pub on_notice: Hook<Notice, ()>,
    pub observed: Mutex<Vec<(Step, Observation)>>,
    pub on_observation: Hook<Observation, Option<String>>,

    pub sessions: Mutex<Vec<SessionSpec>>,
    /// The first segment of the prefix. The Worlds' prompts follow it.
    pub identity: Mutex<String>,
    pub head: Mutex<Vec<Record>>,
    pub moments: Mutex<Vec<Moment>>,
    pub at_moment: Hook<Moment, ()>,
    pub at_delivery: Hook<Vec<Event>, Vec<NewEvent>>,
    pub at_handoff: Hook<HandoffRequest, Option<Tail>>,
    pub at_stop_test: Hook<String, bool>,
    /// Gets the fork's last text.
    pub at_nudge: Hook<String, Option<String>>,
    pub at_thought: Hook<Thought, String>,
    /// Gets each new instance, which has the tools of this one and none of its other hooks.
    pub at_guest: Hook<Arc<Puppet>, ()>,
    /// Oldest first.
    pub guests: Mutex<Vec<(ConversationId, Arc<Puppet>)>>,
}

pub fn tool(name: &str) -> Tool {
    Tool::new(name, "A tool.", json!({"type": "object"}))
}

pub fn message(text: &str) -> NewEvent {
    NewEvent::external("message", text)
}

pub fn note(text: &str) -> NewEvent {
    NewEvent::internal("note", text)
}

/// A candidate with one source, whose text is also its value and its text for the gate.
pub fn candidate(text: &str) -> Candidate {
    let (projector, sources) = ("digest".into(), vec![message(text)]);
    Candidate { projector, sources, value: text.into(), gate_text: text.into(), ..Candidate::default() }
}

impl Puppet {
    pub fn world() -> Arc<Self> {
        Arc::default()
    }

    /// Declares the sessions `main` and `side`.
    pub fn persona() -> Arc<Self> {
        let session =
            |id: &str, main: bool| SessionSpec { id: id.into(), label: id.into(), main, ..Default::default() };
        let persona = Self::world();
        *persona.sessions.lock() = vec![session("main", true), session("side", false)];
        *persona.identity.lock() = "You are Ada.".into();
        persona
    }

    pub fn host(&self) -> Host {
        self.host.lock().clone().expect("it was never started")
    }

    /// The newest instance for that conversation.
    pub fn of_guest(&self, id: &ConversationId) -> Arc<Self> {
        self.guests.lock().iter().rfind(|(own, _)| own == id).expect("it never woke").1.clone()
    }

    pub fn redescribe(&self, change: impl FnOnce(&mut Description)) {
        change(&mut self.description.lock());
        let host = self.host.lock().clone();
        if let Some(host) = host {
            host.description_changed();
        }
    }

    /// Until its hook is scripted, the tool answers "NAME done" at once.
    pub fn offers(&self, tool: Tool) -> ToolHook {
        let hook = ToolHook::default();
        hook.returns(|call| Ok(ToolOutput::text(format!("{} done", call.name))));
        self.tools.lock().insert(tool.schema.name.clone(), hook.clone());
        self.redescribe(|description| description.tools.push(tool));
        hook
    }

    /// A tool that takes a while, and ends early if it is signalled.
    pub fn offers_slow(&self, tool: Tool, seconds: f64) {
        self.offers(tool).does(move |_, call| async move {
            let how = tokio::select! {
                () = pass(seconds) => "done",
                _ = call.handle.ended() => "cut short",
            };
            Ok(ToolOutput::text(format!("{} {how}", call.name)))
        });
    }

    pub fn prompts(&self, template: &str, variables: Option<Vec<(String, String)>>) {
        let prompt = Prompt { key: WORLD_PROMPT.into(), template: template.into(), ..Prompt::default() };
        self.redescribe(|description| {
            description.prompts = vec![prompt];
            description.variables = variables;
        });
    }

    pub fn session(&self, id: &str, change: impl FnOnce(&mut SessionSpec)) {
        change(self.sessions.lock().iter_mut().find(|session| session.id == id).unwrap());
    }

    pub async fn push(&self, event: NewEvent) -> Cursor {
        self.host().push(vec![event], Vec::new()).await.unwrap()[0].cursor
    }

    /// An external event with the default trigger.
    pub async fn say(&self, text: &str) -> Cursor {
        self.push(message(text)).await
    }

    pub async fn send(&self, text: &str, trigger: Trigger) -> Cursor {
        self.push(NewEvent { trigger: Some(trigger), ..message(text) }).await
    }

    pub async fn propose(&self, candidate: Candidate) -> Cursor {
        self.host().push_candidate(candidate, Vec::new()).await.unwrap()[0].cursor
    }

    pub async fn defer(&self, payload: &str) {
        let deferred = Deferred { key: "view".into(), payload: payload.into(), ..Deferred::default() };
        self.host().push_deferred(deferred).await.unwrap();
    }

    pub fn turns(&self) -> Vec<TurnReport> {
        let notices = self.notices.lock().clone();
        let reports = notices.into_iter().filter_map(|notice| match notice {
            Notice::TurnEnded(report) => Some(report),
            _ => None,
        });
        reports.collect()
    }

    pub fn outcomes(&self) -> Vec<TurnOutcome> {
        self.turns().iter().map(|turn| turn.outcome).collect()
    }

    /// How often the Persona was told of the moment.
    pub fn told(&self, moment: Moment) -> usize {
        self.moments.lock().iter().filter(|told| **told == moment).count()
    }
}

#[async_trait]
impl Plugin for Puppet {
    async fn start(&self, host: Host) -> Result<()> {
        *self.host.lock() = Some(host.clone());
        self.on_start.run(host, ()).await
    }

    async fn describe(&self) -> Result<Description> {
        Ok(self.description.lock().clone())
    }

    async fn call(&self, call: ToolCall) -> Result<ToolOutput> {
        self.ran.lock().push(call.name.clone());
        let hook = self.tools.lock().get(&call.name).cloned().unwrap();
        hook.run(self.host().within_call(&call.handle), call).await
    }

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        self.on_stop.run(self.host(), ()).await
    }

    async fn timer_due(&self, timer: Timer, call: CallHandle) -> Result<WakeUp> {
        self.hook_calls.lock().push(call.clone());
        self.on_timer.run(self.host().within_call(&call), timer).await
    }

    async fn render(&self, _key: String, payload: String, call: CallHandle) -> Result<Option<NewEvent>> {
        self.hook_calls.lock().push(call.clone());
        self.on_render.run(self.host().within_call(&call), payload).await
    }

    async fn project(
        &self,
        _projector: String,
        candidates: Vec<QueuedCandidate>,
        call: CallHandle,
    ) -> Result<Vec<Projection>> {
        self.hook_calls.lock().push(call.clone());
        self.on_project.run(self.host().within_call(&call), candidates).await
    }

    async fn notify(&self, notice: Notice) -> Result<()> {
        self.notices.lock().push(notice.clone());
        self.on_notice.run(self.host(), notice).await
    }

    async fn observe(&self, step: Step, observation: Observation) -> Result<Option<String>> {
        self.observed.lock().push((step, observation.clone()));
        self.on_observation.run(self.host(), observation).await
    }

    async fn tap(&self, steps: Vec<Output>) -> Result<()> {
        self.tapped.lock().extend(steps);
        Ok(())
    }
}

#[async_trait]
impl Persona for Puppet {
    async fn for_guest(&self, conversation: &ConversationId) -> Result<Arc<dyn Persona>> {
        let guest = Self::persona();
        guest.sessions.lock().clone_from(&self.sessions.lock());
        guest.identity.lock().clone_from(&self.identity.lock());
        guest.description.lock().clone_from(&self.description.lock());
        guest.tools.lock().clone_from(&self.tools.lock());
        self.at_guest.run(self.host(), guest.clone()).await?;
        self.guests.lock().push((conversation.clone(), guest.clone()));
        Ok(guest)
    }

    async fn sessions(&self) -> Result<Vec<SessionSpec>> {
        Ok(self.sessions.lock().clone())
    }

    async fn prefix(&self, worlds: Vec<(String, String)>) -> Result<Vec<Segment>> {
        let identity = ("identity".to_owned(), self.identity.lock().clone());
        let parts = std::iter::once(identity).chain(worlds);
        Ok(parts.map(|(title, text)| Segment { title, text, prompt: None }).collect())
    }

    async fn on_moment(&self, moment: Moment) -> Result<()> {
        self.moments.lock().push(moment.clone());
        self.at_moment.run(self.host(), moment).await
    }

    async fn on_delivery(&self, events: &[Event]) -> Result<Vec<NewEvent>> {
        self.at_delivery.run(self.host(), events.to_vec()).await
    }

    async fn session_head(&self) -> Result<Vec<Record>> {
        Ok(self.head.lock().clone())
    }

    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        self.at_handoff.run(self.host(), request).await
    }

    async fn should_stop(&self, fork: String) -> Result<bool> {
        self.at_stop_test.run(self.host(), fork).await
    }

    async fn nudge(&self, _fork: String, last_text: String) -> Result<Option<String>> {
        self.at_nudge.run(self.host(), last_text).await
    }

    async fn think(&self, task: Thought) -> Result<String> {
        self.at_thought.run(self.host(), task).await
    }
}

//! A fake host for unit tests. In a native build the SDK's modules talk to it, so `cargo test` needs no wasm.
//!
//! Time is virtual: it moves only in [`FakeHost::advance`], and while a call that is being waited for sleeps.
//! Grants, limits and the host's time-outs are not enforced. `attachments`, `cognition`, `folders`,
//! `history::around` and `history::grep` are not faked, and panic. `process::spawn` fails. History and timers are not kept
//! apart by conversation.

pub(crate) mod imports;
pub(crate) mod network;
mod route;
mod wire;
mod world;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{AbortHandle, ready};
use futures_executor::LocalPool;
use serde_json::Value;

pub use self::route::Route;
pub use self::wire::{OpenBody, Peer, Reply};
pub(crate) use self::world::spawn;
use self::world::{World, with};
use crate::context::Entry;
use crate::conversations::Audience;
use crate::{Exported, Instant, NewEvent, Plugin, Result, ToolCall, ToolResult, ToolTag, ask, events, http, mind};

/// 2030-01-01T00:00:00Z.
const BEGINNING: Instant = 1_893_456_000_000;
/// A call that is still sleeping after this long is taken to hang.
const LONGEST_CALL: Instant = 24 * 3600 * 1000;

/// One plugin and the host around it. A thread has one at a time, and each test has its own thread.
pub struct FakeHost<P: Plugin> {
    pub plugin: &'static P,
    pool: RefCell<LocalPool>,
}

/// A tool call that has begun.
pub struct Pending {
    id: u64,
    result: Rc<RefCell<Option<ToolResult>>>,
}

impl<P: Exported> Default for FakeHost<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Exported> FakeHost<P> {
    /// With the defaults of the manifest's settings. The plugin has not been started.
    pub fn new() -> Self {
        let manifest: Value = toml::from_str(P::MANIFEST).expect("the manifest is not valid TOML");
        let declared = manifest["settings"]["properties"].as_object().into_iter().flatten();
        let settings = declared.filter_map(|(name, schema)| Some((name.clone(), schema.get("default")?.clone())));
        let (pool, id) = (LocalPool::new(), manifest["id"].as_str().unwrap_or_default().into());
        let spawner = Some(pool.spawner());
        World::replace(World { id, settings: settings.collect(), now: BEGINNING, spawner, ..World::default() });
        crate::logger::install();
        Self { plugin: Self::instance(), pool: pool.into() }
    }

    fn instance() -> &'static P {
        let plugin: &'static P = Box::leak(Box::default());
        with(|world| world.prompts = Some(Rc::new(move || plugin.prompts())));
        plugin
    }

    pub fn setting(self, name: &str, value: impl Into<Value>) -> Self {
        with(|world| world.settings.insert(name.into(), value.into()));
        self
    }

    /// What `mount::tool_prefix` gives. Tools are still called without it.
    pub fn tool_prefix(self, prefix: &str) -> Self {
        with(|world| world.tool_prefix = prefix.into());
        self
    }

    /// Runs a Persona as the instance that serves a guest, so that `conversations::is_main` is false.
    pub fn as_guest(self) -> Self {
        with(|world| world.serves_a_guest = true);
        self
    }

    /// Gives a Persona's bot a World's tool, for `mind::tools_tagged` to find.
    pub fn world_tool(self, name: &str, tag: ToolTag) -> Self {
        with(|world| world.worlds_tools.push((name.into(), tag)));
        self
    }

    pub fn secret(self, name: &str, value: &str) -> Self {
        with(|world| world.secrets.insert(name.into(), value.into()));
        self
    }

    /// Answers the plugin's HTTP requests. Without this they fail.
    pub fn http(self, server: impl Fn(&http::Request) -> Result<Reply> + 'static) -> Self {
        self.http_async(move |request| ready(server(&request)))
    }

    /// As [`http`](Self::http), for a server that takes its time. Its future is dropped if the plugin hangs up.
    pub fn http_async<F>(self, server: impl Fn(http::Request) -> F + 'static) -> Self
    where
        F: Future<Output = Result<Reply>> + 'static,
    {
        with(|world| world.server = Some(Rc::new(move |request| server(request).boxed_local())));
        self
    }

    /// Takes each WebSocket or TCP connection in place of [`accept`](Self::accept). It gives the task that serves the
    /// connection, or the error with which connecting fails.
    pub fn listen<F>(self, server: impl Fn(Peer) -> Result<F> + 'static) -> Self
    where
        F: Future<Output = ()> + 'static,
    {
        with(|world| world.listener = Some(Rc::new(move |peer| server(peer).map(FutureExt::boxed_local))));
        self
    }

    /// Answers the plugin's questions. Without this they go unanswered.
    pub fn operator(self, answer: impl Fn(&ask::Question) -> ask::Answer + 'static) -> Self {
        with(|world| world.operator = Some(Rc::new(answer)));
        self
    }

    /// Runs `start`, and then `run` in the background. Panics if either fails.
    pub fn start(self) -> Self {
        let plugin = self.plugin;
        self.wait(plugin.start()).expect("`start` failed");
        spawn(plugin.run().map(|ran| ran.expect("`run` failed")));
        self.settle();
        self
    }

    /// Runs `stop`, and then ends the instance as [`kill`](Self::kill) does. Panics if `stop` fails.
    pub fn stop(self) -> Self {
        self.wait(self.plugin.stop()).expect("`stop` failed");
        self.kill()
    }

    /// Ends the instance without warning, and makes a new one that has not been started. What was stored stays.
    pub fn kill(self) -> Self {
        self.settle();
        with(|world| std::mem::take(&mut world.tasks)).iter().for_each(AbortHandle::abort);
        with(|world| world.owner_chats.clear());
        self.settle();
        Self { plugin: Self::instance(), ..self }
    }

    /// Sets each member of the object, and runs `settings_changed`. Panics if that fails.
    pub fn change_settings(&self, changes: Value) {
        let Value::Object(changes) = changes else { panic!("the changes must be an object") };
        with(|world| world.settings.extend(changes));
        self.wait(self.plugin.settings_changed()).expect("`settings_changed` failed");
    }

    /// Runs any of the plugin's methods, or the SDK's functions, to its end.
    pub fn wait<T: 'static>(&self, work: impl Future<Output = T> + 'static) -> T {
        let done = Rc::new(RefCell::new(None));
        let slot = done.clone();
        spawn(work.map(move |value| *slot.borrow_mut() = Some(value)));
        self.outcome(&done)
    }

    /// Calls a tool, and gives what the model would get.
    pub fn call(&self, name: &str, arguments: Value) -> ToolResult {
        self.finish(self.begin(name, arguments))
    }

    /// As [`call`](Self::call), from the conversation of a guest into which this World routes by `keys`.
    pub fn call_as_guest(&self, keys: &[&str], name: &str, arguments: Value) -> ToolResult {
        self.finish(self.begin_as_guest(keys, name, arguments))
    }

    /// As [`call`](Self::call), from a fork of this session.
    pub fn call_in_fork(&self, session: &str, name: &str, arguments: Value) -> ToolResult {
        self.finish(self.begin_for(with(|world| world.audience()), session, name, arguments))
    }

    /// Starts a tool, and lets it run until it waits.
    pub fn begin(&self, name: &str, arguments: Value) -> Pending {
        self.begin_for(with(|world| world.audience()), "main", name, arguments)
    }

    pub fn begin_as_guest(&self, keys: &[&str], name: &str, arguments: Value) -> Pending {
        self.begin_for(Audience::Guest(keys.iter().map(|key| (*key).into()).collect()), "main", name, arguments)
    }

    fn begin_for(&self, audience: Audience, session: &str, name: &str, arguments: Value) -> Pending {
        let id = with(|world| world.open_call(audience));
        let (name, arguments, session) = (name.into(), arguments.to_string(), session.into());
        let call =
            ToolCall { id, name, arguments, session, turn: Some(1), round: Some(1), model_call_id: id.to_string() };
        let pending = Pending { id, result: Rc::default() };
        let slot = pending.result.clone();
        let running = crate::plugin::call_tool(self.plugin, call).map(move |result| {
            with(|world| world.end_call(id, crate::calls::Ending::Finished));
            let failure = |why: crate::Error| ToolResult { failed: true, ..why.message().into() };
            *slot.borrow_mut() = Some(result.unwrap_or_else(failure));
        });
        spawn(running);
        self.settle();
        pending
    }

    pub fn finish(&self, call: Pending) -> ToolResult {
        self.outcome(&call.result)
    }

    /// Signals the call as the operator's stop would, and waits for its result.
    pub fn cancel(&self, call: Pending) -> ToolResult {
        with(|world| world.end_call(call.id, crate::calls::Ending::Cancelled));
        self.finish(call)
    }

    /// Moves the clock, ending sleeps and firing timers in their order.
    pub fn advance(&self, by: Duration) {
        let end = with(|world| world.now).saturating_add(by.as_millis().try_into().unwrap_or(Instant::MAX));
        while self.step(end) {}
        with(|world| world.now = end);
    }

    /// Those that the plugin did not wait for. They get no answer.
    pub fn posted_questions(&self) -> Vec<ask::Question> {
        self.settle();
        with(|world| world.posted_questions.clone())
    }

    /// All that the plugin has pushed.
    pub fn events(&self) -> Vec<NewEvent> {
        self.settle();
        with(|world| world.events.iter().map(|(_, event)| event.clone()).collect())
    }

    /// The route of each of [`events`](Self::events).
    pub fn routes(&self) -> Vec<Route> {
        self.events().iter().map(Route::of).collect()
    }

    /// What this instance last gave to `conversations::set_owner_chats`: each tool with its arguments.
    pub fn owner_chats(&self) -> Vec<(String, Value)> {
        self.settle();
        with(|world| world.owner_chats.clone())
    }

    /// The deferred events, for the test to pass to `render`.
    pub fn deferred(&self) -> Vec<events::Deferred> {
        self.settle();
        with(|world| world.deferred.clone())
    }

    /// How often the plugin has asked to store events, or to change its state, its timers, its gate or Memory.
    pub fn writes(&self) -> usize {
        self.settle();
        with(|world| world.writes)
    }

    /// Sets what `mind::snapshot` gives and `mind::session` measures.
    pub fn set_session(&self, entries: Vec<Entry>) {
        with(|world| world.session = entries);
    }

    /// The forks that a Persona has run, and its single model calls. Each was answered with no text.
    pub fn forks(&self) -> Vec<mind::Fork> {
        self.settle();
        with(|world| world.forks.clone())
    }

    pub fn handoffs_requested(&self) -> usize {
        self.settle();
        with(|world| world.handoffs)
    }

    pub fn logs(&self) -> Vec<String> {
        self.settle();
        with(|world| world.logs.clone())
    }

    /// The far end of the oldest WebSocket or TCP connection that has not been taken yet.
    pub fn accept(&self) -> Option<Peer> {
        self.settle();
        with(|world| world.peers.pop_front())
    }

    /// Lets the plugin run until all its tasks wait.
    pub fn settle(&self) {
        self.pool.borrow_mut().run_until_stalled();
    }

    fn outcome<T>(&self, done: &RefCell<Option<T>>) -> T {
        let end = with(|world| world.now) + LONGEST_CALL;
        loop {
            self.settle();
            if let Some(value) = done.take() {
                return value;
            }
            assert!(self.step(end), "the call waits for something that will never happen");
        }
    }

    /// Goes to the next sleep or timer that is due by `end`, if there is one.
    fn step(&self, end: Instant) -> bool {
        self.settle();
        let Some(timers) = with(|world| world.wake_next(end)) else { return false };
        for timer in timers {
            let plugin = self.plugin;
            spawn(async move {
                let wake_up = plugin.timer_due(timer.clone()).await.expect("`timer_due` failed");
                with(|world| {
                    world.push(wake_up.events, Vec::new());
                    world.timers.extend(wake_up.again.map(|at| (timer.id.clone(), crate::Timer { at, ..timer })));
                });
            });
        }
        self.settle();
        true
    }
}

//! All that the fake host remembers.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{AbortHandle, LocalBoxFuture, abortable};
use futures::task::LocalSpawnExt;
use futures_executor::LocalSpawner;
use serde_json::{Map, Value};

use super::wire::{Peer, Reply};
use crate::bindings::host::insula::plugin::calls::Ending;
use crate::bindings::host::insula::plugin::conversations::Audience;
use crate::bindings::host::insula::plugin::events::{Deferred, Receipt};
use crate::bindings::host::insula::plugin::mind::{Fork, Gate};
use crate::bindings::host::insula::plugin::{ask, http};
use crate::context::Entry;
use crate::{Instant, NewEvent, Prompt, Result, StateWrite, Timer, ToolTag};

type Server = dyn Fn(http::Request) -> LocalBoxFuture<'static, Result<Reply>>;
type Listener = dyn Fn(Peer) -> Result<LocalBoxFuture<'static, ()>>;
type Operator = dyn Fn(&ask::Question) -> ask::Answer;
type Prompts = dyn Fn() -> Vec<Prompt>;

pub(super) struct OpenCall {
    pub audience: Audience,
    /// Who waits for its end.
    pub waiters: Vec<oneshot::Sender<Ending>>,
}

#[derive(Default)]
pub(super) struct World {
    pub id: String,
    pub tool_prefix: String,
    pub settings: Map<String, Value>,
    pub secrets: HashMap<String, String>,
    pub now: Instant,
    pub sleepers: Vec<(Instant, oneshot::Sender<()>)>,
    pub timers: BTreeMap<String, Timer>,
    pub state: BTreeMap<String, Vec<u8>>,
    pub memory: BTreeMap<String, Vec<u8>>,
    /// Each with the time at which it was stored.
    pub events: Vec<(Instant, NewEvent)>,
    pub deferred: Vec<Deferred>,
    /// How often the plugin has asked for something to be stored.
    pub writes: usize,
    pub prompts: Option<Rc<Prompts>>,
    pub session: Vec<Entry>,
    pub worlds_tools: Vec<(String, ToolTag)>,
    pub gate: Option<Gate>,
    pub forks: Vec<Fork>,
    pub handoffs: usize,
    pub logs: Vec<String>,
    pub last_id: u64,
    pub calls: HashMap<u64, OpenCall>,
    pub serves_a_guest: bool,
    pub owner_chats: Vec<(String, Value)>,
    pub peers: VecDeque<Peer>,
    pub server: Option<Rc<Server>>,
    pub listener: Option<Rc<Listener>>,
    pub operator: Option<Rc<Operator>>,
    pub posted_questions: Vec<ask::Question>,
    pub spawner: Option<LocalSpawner>,
    /// Those of the present instance of the plugin.
    pub tasks: Vec<AbortHandle>,
}

thread_local!(static WORLD: RefCell<World> = RefCell::default());

pub(super) fn with<T>(work: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(work)
}

/// Runs a task that ends with the plugin's instance.
pub(crate) fn spawn(task: impl Future<Output = ()> + 'static) {
    let (task, handle) = abortable(task);
    with(|world| world.tasks.push(handle));
    spawn_server(task.map(drop));
}

/// Runs a task that outlasts the plugin's instance.
pub(super) fn spawn_server(task: impl Future<Output = ()> + 'static) {
    let spawned = with(|world| world.spawner.clone()).and_then(|spawner| spawner.spawn_local(task).ok());
    spawned.expect("outside wasm, tasks need a `FakeHost`");
}

impl World {
    pub fn replace(new: Self) {
        WORLD.set(new);
    }

    pub fn writing(&mut self) -> &mut Self {
        self.writes += 1;
        self
    }

    /// For whom a call is made unless the test says otherwise.
    pub fn audience(&self) -> Audience {
        if self.serves_a_guest { Audience::Guest(Vec::new()) } else { Audience::Owner }
    }

    pub fn open_call(&mut self, audience: Audience) -> u64 {
        self.last_id += 1;
        self.calls.insert(self.last_id, OpenCall { audience, waiters: Vec::new() });
        self.last_id
    }

    pub fn end_call(&mut self, id: u64, ending: Ending) {
        for waiter in self.calls.remove(&id).into_iter().flat_map(|call| call.waiters) {
            let _gave_up = waiter.send(ending);
        }
    }

    pub fn push(&mut self, events: Vec<NewEvent>, writes: Vec<StateWrite>) -> Vec<Receipt> {
        for StateWrite { key, value } in writes {
            match value {
                Some(value) => self.state.insert(key, value),
                None => self.state.remove(&key),
            };
        }
        let store = |event: NewEvent| {
            let same = |(_, old): &(Instant, NewEvent)| old.dedupe_key.is_some() && old.dedupe_key == event.dedupe_key;
            let known = self.events.iter().position(same);
            self.events.extend(known.is_none().then_some((self.now, event)));
            Receipt { cursor: known.map_or(self.events.len(), |index| index + 1) as u64, duplicate: known.is_some() }
        };
        events.into_iter().map(store).collect()
    }

    /// Moves to the next moment at which something is due, ends its sleeps, and takes its timers.
    pub fn wake_next(&mut self, end: Instant) -> Option<Vec<Timer>> {
        self.sleepers.retain(|(_, sleeper)| !sleeper.is_canceled());
        let times = self.sleepers.iter().map(|(at, _)| *at).chain(self.timers.values().map(|timer| timer.at));
        let now = times.min().filter(|next| *next <= end)?.max(self.now);
        self.now = now;
        for (_, sleeper) in self.sleepers.extract_if(.., |(at, _)| *at <= now) {
            let _gave_up = sleeper.send(());
        }
        Some(self.timers.extract_if(.., |_, timer| timer.at <= now).map(|(_, timer)| timer).collect())
    }
}

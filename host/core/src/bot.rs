//! A bot's Core put together: what its tasks share, and how it opens, starts and shuts down.

use std::collections::{BTreeSet, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use chrono_tz::Tz;
use futures::FutureExt;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{broadcast, mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::alarms::{self, AlarmKind, Alarms, Failures, Parked};
use crate::approvals::Approvals;
use crate::bus::{Batching, Bus};
use crate::calls::Calls;
use crate::clock::{Clock, Millis};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::event::{CORE, Cursor, Event, Origin};
use crate::flood::Inflow;
use crate::fork::Forks;
use crate::intake::{self, Job};
use crate::lapses::Lapse;
use crate::lines::Lines;
use crate::main_loop::{self, Requests};
use crate::memory::Memory;
use crate::model::Model;
use crate::mounts::{MountSpec, Mounts, StopReport};
use crate::pictures::{Gallery, Pictures};
use crate::plugin::Persona;
use crate::questions::Questions;
use crate::round::{LastRequests, ToolRefusals};
use crate::status::{Activity, EndedTurn, Update};
use crate::store::{Store, Write};
use crate::timers::{self, Timers};
use crate::usage::{Caps, Spending};

/// The keys of Core's own stored state.
pub(crate) mod keys {
    pub const PAUSED: &str = "paused";
    pub const GATE: &str = "gate";
    pub const HIDDEN: &str = "hidden";
    pub const PERSONA: &str = "persona";
    pub const PROGRESS: &str = "progress";
    pub const STOPPED_TURN: &str = "stopped-turn";
    pub const FAILURES: &str = "failures";
    pub const LAPSES: &str = "lapses";
    pub const CLEAR: &str = "clear";
    pub const TENANTS: &str = "tenants/";
    pub const QUESTION: &str = "question/";
    pub const OPEN_ATTEMPT: &str = "attempt/";
}

const DRAIN: Duration = Duration::from_secs(1);

/// The operator's versions of plugins' prompts.
#[async_trait]
pub trait Prompts: Send + Sync {
    async fn overridden(&self, mount: &str, key: &str) -> Option<String>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub zone: Tz,
    pub batching: Batching,
    pub keep_past_thinking: bool,
    pub caps: Caps,
}

impl Default for Settings {
    fn default() -> Self {
        Self { zone: Tz::UTC, batching: Batching::default(), keep_past_thinking: true, caps: Caps::default() }
    }
}

#[derive(Clone)]
pub struct Models {
    /// The model, or why there is none.
    pub primary: Result<Arc<dyn Model>>,
    pub fallback: Option<Arc<dyn Model>>,
}

pub struct Parts {
    pub name: String,
    /// Names this process lifetime.
    pub run: Arc<str>,
    /// Counts the ids of the whole run, since one process can open a bot many times.
    pub serials: Arc<AtomicU64>,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub memory: Arc<dyn Memory>,
    pub prompts: Arc<dyn Prompts>,
    pub pictures: Arc<dyn Pictures>,
    pub settings: Settings,
    pub models: Models,
    pub persona: Arc<dyn Persona>,
    pub persona_spec: MountSpec,
}

/// No blocking lock here is ever held across an await, and only `context` is written by the main loop alone.
pub struct Core {
    pub(crate) name: String,
    pub(crate) run: Arc<str>,
    serials: Arc<AtomicU64>,
    pub(crate) last_of_earlier_runs: Cursor,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) memory: Arc<dyn Memory>,
    pub(crate) prompts: Arc<dyn Prompts>,
    pub(crate) pictures: Arc<dyn Pictures>,
    /// The main session's.
    pub(crate) gallery: Mutex<Gallery>,
    pub(crate) tool_refusals: Mutex<ToolRefusals>,
    pub(crate) persona: Mutex<Arc<dyn Persona>>,
    pub(crate) settings: Mutex<Settings>,
    pub(crate) models: Mutex<Models>,
    /// While this lies ahead, the fallback stands in for the primary model.
    pub(crate) fallback_until: Mutex<Option<Instant>>,
    pub(crate) bus: Mutex<Bus>,
    pub(crate) mounts: Mutex<Mounts>,
    pub(crate) context: Mutex<Context>,
    pub(crate) requests: Mutex<Requests>,
    pub(crate) activity: Mutex<Activity>,
    pub(crate) ended_turns: Mutex<VecDeque<EndedTurn>>,
    pub(crate) alarms: Mutex<Alarms>,
    pub(crate) parked: Mutex<Parked>,
    pub(crate) failures: Mutex<Failures>,
    pub(crate) lapses: Mutex<Vec<Lapse>>,
    pub(crate) lines: Lines,
    pub(crate) inflow: Mutex<Inflow>,
    /// Model calls that give next to no output.
    pub(crate) slow_calls: AtomicU32,
    pub(crate) approvals: Approvals,
    pub(crate) questions: Questions,
    /// Held by the main loop while it works.
    pub(crate) batch_lock: tokio::sync::Mutex<()>,
    pub(crate) calls: Calls,
    pub(crate) forks: Forks,
    pub(crate) last_requests: LastRequests,
    pub(crate) timers: Timers,
    pub(crate) spending: Spending,
    /// Held while the gate or the set of hidden Worlds is read, stored and changed.
    pub(crate) switching: tokio::sync::Mutex<()>,
    pub(crate) intake: mpsc::Sender<Job>,
    /// Tells the main loop to look at the bus and at `requests` again.
    pub(crate) wake: watch::Sender<()>,
    pub(crate) updates: broadcast::Sender<Update>,
    /// Shutdown has begun: the loop, forks and timers end.
    pub(crate) closing: CancellationToken,
    /// Shutdown is over: nothing more is written.
    pub(crate) sealed: CancellationToken,
    pub(crate) tasks: TaskTracker,
    main_task: Mutex<Option<JoinHandle<()>>>,
    span: tracing::Span,
}

/// Shutdown overtook the work.
#[derive(Debug)]
pub(crate) struct Halted;

impl From<Halted> for Error {
    fn from(_: Halted) -> Self {
        Self::unavailable("the bot is shutting down")
    }
}

pub(crate) async fn load<T: DeserializeOwned + Default>(store: &dyn Store, key: &str) -> Result<T> {
    let Some(bytes) = store.get(CORE.into(), key.into()).await? else { return Ok(T::default()) };
    serde_json::from_slice(&bytes).map_err(|why| Error::failed(format!("the stored state `{key}` is damaged: {why}")))
}

impl Core {
    /// Recovers what the last run left and starts the Persona. Nothing is delivered until `start`.
    pub async fn open(parts: Parts) -> Result<Arc<Self>> {
        let store = &*parts.store;
        let identity = &parts.persona_spec.plugin;
        if load::<String>(store, keys::PERSONA).await? != *identity {
            // Only the Persona that set a gate knows when to clear it.
            store.commit([Write::save(keys::PERSONA, identity), Write::forget(keys::GATE)].into()).await?;
        }
        let bus = Bus::new(parts.settings.batching, load(store, keys::PAUSED).await?, load(store, keys::GATE).await?);
        let hidden: BTreeSet<String> = load(store, keys::HIDDEN).await?;
        let (intake, jobs) = mpsc::channel(intake::QUEUE);
        let core = Arc::new(Self {
            span: tracing::info_span!(parent: None, "bot", name = %parts.name),
            bus: Mutex::new(bus),
            mounts: Mutex::new(Mounts::new(hidden)),
            requests: Mutex::new(Requests::new(
                load(store, keys::STOPPED_TURN).await?,
                load(store, keys::CLEAR).await?,
            )),
            lapses: Mutex::new(load(store, keys::LAPSES).await?),
            lines: Lines::default(),
            inflow: Mutex::default(),
            slow_calls: AtomicU32::new(0),
            failures: Mutex::new(load(store, keys::FAILURES).await?),
            timers: Timers::new(store.timers().await?),
            last_of_earlier_runs: store.latest().await?,
            name: parts.name,
            run: parts.run,
            serials: parts.serials,
            store: parts.store,
            clock: parts.clock,
            memory: parts.memory,
            prompts: parts.prompts,
            pictures: parts.pictures,
            gallery: Mutex::default(),
            tool_refusals: Mutex::default(),
            persona: Mutex::new(parts.persona.clone()),
            approvals: Approvals::default(),
            questions: Questions::default(),
            batch_lock: tokio::sync::Mutex::default(),
            settings: Mutex::new(parts.settings),
            models: Mutex::new(parts.models),
            fallback_until: Mutex::default(),
            context: Mutex::default(),
            activity: Mutex::default(),
            ended_turns: Mutex::default(),
            alarms: Mutex::default(),
            parked: Mutex::default(),
            calls: Calls::default(),
            forks: Forks::default(),
            last_requests: LastRequests::default(),
            spending: Spending::default(),
            switching: tokio::sync::Mutex::default(),
            intake,
            wake: watch::Sender::default(),
            updates: broadcast::Sender::new(128),
            closing: CancellationToken::new(),
            sealed: CancellationToken::new(),
            tasks: TaskTracker::new(),
            main_task: Mutex::default(),
        });
        core.close_open_attempts().await?;
        let moments = core.requeue().await?;
        core.spawn(intake::run(core.clone(), jobs));
        let opened = async {
            let main_loop = main_loop::MainLoop::recover(core.clone()).await?;
            core.reopen_questions().await?;
            core.start_mount(parts.persona, parts.persona_spec).await.map_err(|why| why.context("the Persona"))?;
            Ok(main_loop)
        };
        let main_loop = opened.await.inspect_err(|_: &Error| {
            core.closing.cancel();
            core.sealed.cancel();
        })?;
        moments.into_iter().for_each(|moment| core.tell_persona(moment));
        *core.main_task.lock() = Some(core.spawn(core.clone().watch_over(main_loop)));
        Ok(core)
    }

    async fn watch_over(self: Arc<Self>, main_loop: main_loop::MainLoop) {
        if let Err(panic) = AssertUnwindSafe(main_loop.run()).catch_unwind().await {
            let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            self.activity.lock().running = false;
            self.set_phase(crate::status::Phase::Idle);
            let advice = "Events are kept until the host is restarted";
            let message = format!("the bot has stopped on a fault in Insula: {}. {advice}", why.unwrap_or("a panic"));
            self.raise(AlarmKind::Crashed, message);
        }
    }

    /// Begins delivery and timers. Worlds mounted before this are not announced to the Persona.
    pub fn start(self: &Arc<Self>) {
        self.activity.lock().running = true;
        self.review_price();
        self.spawn(timers::run(self.clone()));
        self.spawn(alarms::watch_delivery(self.clone()));
        self.poke();
    }

    /// Ends the loop, closes its open calls, and stops every plugin. Reports those that have something to say.
    pub async fn shutdown(self: &Arc<Self>) -> Vec<StopReport> {
        self.closing.cancel();
        self.activity.lock().running = false;
        let main_task = self.main_task.lock().take();
        let mut reports = Vec::new();
        if let Some(mut task) = main_task
            && timeout(DRAIN, &mut task).await.is_err()
        {
            task.abort();
            let _aborted = task.await;
            if let Err(why) = main_loop::close_open_round(self).await {
                reports.push(StopReport::failed(CORE, why.context("closing the open round")));
            }
        }
        tracing::info!(bot = self.name, "its loop has ended; stopping its plugins");
        reports.extend(self.stop_all_mounts().await);
        self.tasks.close();
        self.sealed.cancel();
        let _late = timeout(DRAIN, self.tasks.wait()).await;
        if let Err(why) = self.close_open_attempts().await {
            reports.push(StopReport::failed(CORE, why.context("writing the ledger")));
        }
        reports
    }

    pub fn set_settings(&self, settings: Settings) {
        self.bus.lock().set_batching(settings.batching, Instant::now());
        let before = std::mem::replace(&mut *self.settings.lock(), settings.clone());
        if before.zone != settings.zone {
            self.reload_prefix();
        }
        if before.caps != settings.caps || before.zone != settings.zone {
            self.review_price();
            self.requests.lock().try_again = true;
        }
        self.poke();
    }

    /// A turn that the old models left unanswered is taken up at once.
    pub fn set_models(&self, models: Models) {
        *self.models.lock() = models;
        self.tool_refusals.lock().clear();
        self.clear_alarm(AlarmKind::Truncation);
        self.start_afresh();
    }

    /// For a model that has passed a test. If it is this bot's, whatever made its calls fail is over.
    pub fn note_working(&self, model: &Arc<dyn Model>) {
        let is_own = self.models.lock().primary.as_ref().is_ok_and(|own| Arc::ptr_eq(own, model));
        if is_own && (self.last_error().is_some() || self.is_on_fallback() || self.has_alarm(AlarmKind::Prefix)) {
            self.start_afresh();
        }
    }

    /// Drops what was said of earlier calls. The next one tells whether it still holds.
    fn start_afresh(&self) {
        *self.fallback_until.lock() = None;
        self.activity.lock().last_error = None;
        self.clear_alarm(AlarmKind::Provider);
        self.clear_alarm(AlarmKind::Failures);
        self.review_price();
        self.requests.lock().try_again = true;
        self.poke();
    }

    /// A plugin's instance keeps the span that it was started in, and its log lines get their bot from that.
    pub fn span(&self) -> tracing::Span {
        self.span.clone()
    }

    pub fn zone(&self) -> Tz {
        self.settings.lock().zone
    }

    pub fn now(&self) -> Millis {
        self.clock.now()
    }

    pub(crate) fn persona(&self) -> Arc<dyn Persona> {
        self.persona.lock().clone()
    }

    pub(crate) fn is_on_fallback(&self) -> bool {
        self.fallback_until.lock().is_some_and(|until| Instant::now() < until)
    }

    pub(crate) fn model(&self) -> Result<Arc<dyn Model>> {
        let standing_in = self.is_on_fallback();
        let models = self.models.lock();
        match &models.fallback {
            Some(fallback) if standing_in || models.primary.is_err() => Ok(fallback.clone()),
            _ => models.primary.clone(),
        }
    }

    /// Resolves once the operator has put another model in this one's place.
    pub(crate) async fn replaced(&self, model: &Arc<dyn Model>) {
        let mut wake = self.wake.subscribe();
        while self.still_uses(model) && wake.changed().await.is_ok() {}
    }

    pub(crate) fn still_uses(&self, model: &Arc<dyn Model>) -> bool {
        let has_fallen_back = self.fallback_until.lock().is_some();
        let Models { primary, fallback } = &*self.models.lock();
        let fallback = fallback.as_ref().filter(|_| has_fallen_back || primary.is_err());
        primary.iter().chain(fallback).any(|used| Arc::ptr_eq(used, model))
    }

    pub(crate) fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Unique across restarts, so that a late answer cannot meet another question.
    pub(crate) fn short_id(&self, number: u64) -> String {
        format!("{}-{number}", self.run.rsplit('-').next().unwrap_or_default())
    }

    /// An internal event that Core makes itself, waiting to be stored and delivered.
    pub(crate) fn own_event(&self, source: &str, kind: &str, text: String) -> Event {
        Event { origin: Origin::Internal, ..Event::new(self.run.clone(), self.now(), source, kind, text) }
    }

    pub(crate) fn poke(&self) {
        self.wake.send_replace(());
        self.publish(Update::Changed);
    }

    pub(crate) fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.tasks.spawn(task.instrument(self.span.clone()))
    }
}

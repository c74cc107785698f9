//! What work outside the bot's task has of the bot: its ports, a way to read its state, and a way to send it commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::bot_state::BotState;
use super::remote::Remote;
use crate::inbox::calls::Calls;
use crate::mounts::mount::Mount;
use crate::ports::{Clock, Memory, Persona, Pictures, Prompts, StoreReader};
use crate::types::{AlarmKind, Cursor, Event, Halted, Now, PERSONA, Result, Update};

const STORE_RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Ports {
    pub store: Arc<dyn StoreReader>,
    pub clock: Arc<dyn Clock>,
    pub memory: Arc<dyn Memory>,
    pub prompts: Arc<dyn Prompts>,
    pub pictures: Arc<dyn Pictures>,
}

/// The steps of a shutdown, in order.
#[derive(Default)]
pub(crate) struct Shutdown {
    /// The conversation, forks and timers are to end.
    pub closing: CancellationToken,
    /// The conversation's jobs took too long over that, and are dropped.
    pub abandoned: CancellationToken,
    /// Every mount has ended.
    pub sealed: CancellationToken,
    /// The bot's task ends.
    pub over: CancellationToken,
}

pub(crate) struct Link {
    pub name: String,
    pub run: Arc<str>,
    pub ports: Ports,
    pub remote: Remote,
    pub calls: Calls,
    pub shutdown: Shutdown,
    pub tasks: TaskTracker,
    pub span: tracing::Span,
    serials: Arc<AtomicU64>,
    updates: broadcast::Sender<Update>,
    state: watch::Receiver<BotState>,
}

impl Link {
    pub fn new(
        name: String,
        serials: Arc<AtomicU64>,
        ports: Ports,
        remote: Remote,
        state: watch::Receiver<BotState>,
    ) -> Self {
        let run = state.borrow().commons.run.clone();
        Self {
            span: tracing::info_span!(parent: None, "bot", name = %name),
            name,
            run,
            ports,
            remote,
            calls: Calls::default(),
            shutdown: Shutdown::default(),
            tasks: TaskTracker::new(),
            serials,
            updates: broadcast::Sender::new(128),
            state,
        }
    }

    /// Looks at the state as the last input left it, perhaps to post mail or cancel a token that it holds. The task
    /// waits meanwhile, so be brief, and do not read again inside.
    pub fn read<T>(&self, look: impl FnOnce(&BotState) -> T) -> T {
        look(&self.state.borrow())
    }

    /// Waits until `look` finds something in the state. Never resolves if the task ends first.
    pub async fn until<T>(&self, look: impl Fn(&BotState) -> Option<T>) -> T {
        let mut state = self.state.clone();
        loop {
            if let Some(found) = look(&state.borrow_and_update()) {
                return found;
            }
            if state.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    }

    pub async fn task_ended(&self) {
        let mut state = self.state.clone();
        while state.changed().await.is_ok() {}
    }

    pub fn now(&self) -> Now {
        Now { instant: Instant::now(), wall: self.ports.clock.now() }
    }

    /// The mount that is ready under this id.
    pub fn mount(&self, id: &str) -> Result<Arc<Mount>> {
        self.read(|bot| bot.roster().get(id).map(|seat| seat.mount.clone()))
    }

    pub fn persona(&self) -> Arc<dyn Persona> {
        self.read(|bot| bot.roster().persona.clone())
    }

    /// Awaits one of the Persona's hooks. If it fails, that is logged.
    pub async fn ask_persona<T>(&self, hook: &str, call: impl Future<Output = Result<T>>) -> Option<T> {
        let persona = self.mount(PERSONA).ok()?;
        persona.shrug(hook, persona.hook(call).await)
    }

    /// For work that cannot be refused: tries until the store answers, or the bot shuts down.
    pub async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>, Halted> {
        while !cursors.is_empty() {
            match self.ports.store.events(cursors.clone()).await {
                Ok(events) => return Ok(events),
                Err(why) => self.remote.tell(|bot| bot.commons.raise(AlarmKind::Store, why.message)),
            }
            self.shutdown.closing.run_until_cancelled(sleep(STORE_RETRY)).await.ok_or(Halted)?;
        }
        Ok(Vec::new())
    }

    pub fn next_serial(&self) -> u64 {
        self.serials.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Unique across restarts, so that a late answer cannot meet another question.
    pub fn short_id(&self) -> String {
        format!("{}-{}", self.run.rsplit('-').next().unwrap_or_default(), self.next_serial())
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Update> {
        self.updates.subscribe()
    }

    pub fn publish(&self, update: Update) {
        let _unwatched = self.updates.send(update);
    }

    pub fn spawn<T: Send + 'static>(&self, task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.tasks.spawn(task.instrument(self.span.clone()))
    }
}

//! What work outside the bot's task has of the bot: its ports, a way to read its state, and a way to send it commands.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{broadcast, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::bot_state::BotState;
use super::remote::Remote;
use crate::inbox::calls::Calls;
use crate::ports::{Clock, Pictures, Prompts, StoreReader};
use crate::types::{Now, Update};

pub(crate) struct Ports {
    pub store: Arc<dyn StoreReader>,
    pub clock: Arc<dyn Clock>,
    pub prompts: Arc<dyn Prompts>,
    pub pictures: Arc<dyn Pictures>,
}

/// The last steps of a shutdown, in order. The first are those of `main`'s stay.
#[derive(Default)]
pub(crate) struct Shutdown {
    /// Every mount has ended.
    pub sealed: CancellationToken,
    /// The bot's task ends.
    pub over: CancellationToken,
}

pub(crate) struct Hub {
    pub name: String,
    pub run: Arc<str>,
    pub ports: Ports,
    pub remote: Remote,
    pub calls: Calls,
    pub shutdown: Shutdown,
    serials: Arc<AtomicU64>,
    updates: broadcast::Sender<Update>,
    state: watch::Receiver<BotState>,
}

impl Hub {
    pub fn new(
        name: String,
        serials: Arc<AtomicU64>,
        ports: Ports,
        remote: Remote,
        state: watch::Receiver<BotState>,
    ) -> Arc<Self> {
        let run = state.borrow().commons.run.clone();
        let (calls, shutdown) = Default::default();
        Arc::new(Self {
            name,
            run,
            ports,
            remote,
            calls,
            shutdown,
            serials,
            updates: broadcast::Sender::new(128),
            state,
        })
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
}

//! What the bots of a home have in common.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use insula_core::{Error, Result};
use insula_sandbox::{Bundled, Engine, Library};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::catalog::{Catalog, Vault};
use crate::home::Home;
use crate::logs::Logs;
use crate::providers::Providers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Serve,
    /// For one command while no host runs: history and settings are there, but no World starts and no bot wakes.
    Maintain,
}

pub(crate) struct Shared {
    pub home: Home,
    pub catalog: Arc<dyn Catalog>,
    pub mode: Mode,
    pub logs: Arc<Logs>,
    pub library: Library,
    pub secrets: Arc<Vault>,
    pub providers: Providers,
    pub listeners: Vec<SocketAddr>,
    pub closing: CancellationToken,
    /// One for all bots, so that ids do not repeat when a bot is opened twice.
    pub serials: Arc<AtomicU64>,
    changes: watch::Sender<()>,
    /// By the file, or the part of a bot, that each is about.
    problems: Mutex<BTreeMap<String, String>>,
}

impl Shared {
    pub fn open(
        home: Home,
        bundled: &'static [Bundled],
        mode: Mode,
        listeners: Vec<SocketAddr>,
        logs: Arc<Logs>,
    ) -> Result<Arc<Self>> {
        let catalog = home.catalog().clone();
        let secrets = Vault::new(catalog.clone());
        secrets.reload()?;
        let library = Library::new(Engine::new(&home.cache())?, &home.plugins(), bundled);
        let (providers, closing, serials, changes, problems) = Default::default();
        Ok(Arc::new(Self {
            home,
            catalog,
            mode,
            logs,
            library,
            secrets,
            providers,
            listeners,
            closing,
            serials,
            changes,
            problems,
        }))
    }

    /// For waits that may outlast the host.
    pub async fn unless_closing<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.closing.run_until_cancelled(work).await.ok_or_else(shutting_down)
    }

    /// Why a bot has not answered a command.
    pub fn unanswered(&self, name: &str) -> Error {
        if self.closing.is_cancelled() {
            shutting_down()
        } else {
            Error::not_found(format!("there is no bot {name:?}"))
        }
    }

    pub fn changed(&self) {
        self.changes.send_replace(());
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn problems(&self) -> BTreeMap<String, String> {
        self.problems.lock().clone()
    }

    /// Lists or clears a problem.
    pub fn note(&self, topic: &str, outcome: Result<()>) {
        let mut problems = self.problems.lock();
        match outcome {
            Ok(()) => drop(problems.remove(topic)),
            Err(why) if problems.get(topic) == Some(&why.message) => {}
            Err(why) => {
                tracing::error!("{why}");
                problems.insert(topic.into(), why.message);
            }
        }
    }

    /// The same for one part of a bot's settings.
    pub fn note_of(&self, bot: &str, part: &str, outcome: Result<()>) {
        self.note(&format!("bots/{bot}/{part}"), outcome);
    }

    pub fn has_problems_of(&self, bot: &str) -> bool {
        let prefix = format!("bots/{bot}/");
        self.problems.lock().range(prefix.clone()..).next().is_some_and(|(topic, _)| topic.starts_with(&prefix))
    }

    pub fn forget_problems_of(&self, bot: &str) {
        let prefix = format!("bots/{bot}/");
        self.problems.lock().retain(|topic, _| !topic.starts_with(&prefix));
    }
}

fn shutting_down() -> Error {
    Error::unavailable("the host is shutting down")
}

//! From a bot's name to its supervisor.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use insula_core::{Error, Result, StopReport};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::bot::{Bot, State, Supervisor};
use crate::shared::Shared;
use crate::spelling::closest;

const STARTS_AT_ONCE: usize = 32;

/// Reloads that go on whether or not they are waited for.
#[derive(Clone)]
pub(super) struct Reloads(Vec<CancellationToken>);

impl Reloads {
    pub fn are_done(&self) -> bool {
        self.0.iter().all(CancellationToken::is_cancelled)
    }

    pub async fn wait_at_most(&self, patience: Duration) {
        let _they_go_on = timeout(patience, join_all(self.0.iter().map(CancellationToken::cancelled))).await;
    }
}

pub(super) struct Bots {
    shared: Arc<Shared>,
    supervisors: Mutex<BTreeMap<String, Supervisor>>,
    tasks: Mutex<JoinSet<(String, Vec<StopReport>)>>,
    starts: Arc<Semaphore>,
}

/// None if there is no such bot.
fn listed(state: State) -> Option<Result<Arc<Bot>>> {
    match state {
        State::Absent => None,
        State::Starting(None) => Some(Err(Error::unavailable("it is still starting"))),
        State::Starting(Some(file)) => {
            Some(Err(Error::unavailable(format!("it is still starting, as {file} is being compiled"))))
        }
        State::Failed(why) => Some(Err(why)),
        State::Awake(bot) => Some(Ok(bot)),
    }
}

impl Bots {
    /// The bots that are in the catalog count as starting from now on.
    pub fn new(shared: Arc<Shared>) -> Self {
        let (supervisors, tasks) = Default::default();
        let bots = Self { shared, supervisors, tasks, starts: Arc::new(Semaphore::new(STARTS_AT_ONCE)) };
        for name in bots.shared.catalog.bots() {
            bots.supervise(name, State::Starting(None));
        }
        bots
    }

    /// `first` is its state if it has no supervisor yet.
    fn supervise(&self, name: String, first: State) -> Supervisor {
        let spawn = |name: &String| {
            Supervisor::spawn(&mut self.tasks.lock(), self.shared.clone(), self.starts.clone(), name, first)
        };
        self.supervisors.lock().entry(name).or_insert_with_key(spawn).clone()
    }

    fn supervisor(&self, name: &str) -> Option<Supervisor> {
        self.supervisors.lock().get(name).cloned()
    }

    fn state(&self, name: &str) -> State {
        self.supervisors.lock().get(name).map_or(State::Absent, Supervisor::state)
    }

    /// Also of bots that have gone.
    pub fn names(&self) -> Vec<String> {
        self.supervisors.lock().keys().cloned().collect()
    }

    pub fn knows(&self, name: &str) -> bool {
        self.supervisors.lock().contains_key(name)
    }

    pub fn all(&self) -> BTreeMap<String, Result<Arc<Bot>>> {
        self.supervisors.lock().iter().filter_map(|(name, one)| Some((name.clone(), listed(one.state())?))).collect()
    }

    pub fn awake(&self) -> Vec<Arc<Bot>> {
        self.all().into_values().flatten().collect()
    }

    pub fn if_awake(&self, name: &str) -> Option<Arc<Bot>> {
        listed(self.state(name))?.ok()
    }

    pub fn get(&self, name: &str) -> Result<Arc<Bot>> {
        let state = self.state(name);
        let trouble = if matches!(state, State::Starting(_)) { "is not ready" } else { "could not start" };
        let bot = listed(state).ok_or_else(|| {
            let bots = self.all();
            let meant =
                closest(name, bots.keys().map(String::as_str)).map(|meant| format!("; did you mean {meant:?}?"));
            Error::not_found(format!("there is no bot {name:?}{}", meant.unwrap_or_default()))
        })?;
        bot.map_err(|why| Error::unavailable(format!("the bot `{name}` {trouble}: {why}")))
    }

    pub fn is_starting(&self, name: &str) -> bool {
        matches!(self.state(name), State::Starting(_))
    }

    pub async fn until_started(&self, name: &str) {
        if let Some(supervisor) = self.supervisor(name) {
            supervisor.until_started().await;
        }
    }

    /// Begins making these bots agree with the catalog.
    pub fn reload(&self, names: impl IntoIterator<Item = String>) -> Reloads {
        Reloads(names.into_iter().map(|name| self.supervise(name, State::Absent).reload()).collect())
    }

    /// Stops a bot, and says where the catalog has put it.
    pub async fn remove(&self, name: &str) -> Result<String> {
        let supervisor = self.supervisor(name).filter(|supervisor| !matches!(supervisor.state(), State::Absent));
        let supervisor = supervisor.ok_or_else(|| Error::not_found(format!("there is no bot {name:?}")))?;
        supervisor.remove().await.unwrap_or_else(|| Err(self.shared.unanswered(name)))
    }

    /// Closes the host. Returns what each bot's plugins had to report.
    pub async fn stop(&self) -> Vec<(String, StopReport)> {
        self.shared.closing.cancel();
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        let mut reports = Vec::new();
        while let Some(ended) = tasks.join_next().await {
            let (name, own) = ended.unwrap_or_default();
            reports.extend(own.into_iter().map(|report| (name.clone(), report)));
        }
        reports.sort_by(|(one, _), (other, _)| one.cmp(other));
        insula_sandbox::programs_ended().await;
        reports
    }
}

//! From a bot's name to its supervisor.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use insula_core::{Error, Result, StopReport};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::bot::{BotInUse, Room, Sleeper, State, Supervisor};
use crate::files;
use crate::in_force::ProviderInUse;
use crate::shared::Shared;
use crate::spelling::closest;

const NOTES_A_THREAD: usize = 2500;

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

/// A bot that has started, as a list shows it.
#[derive(Clone)]
pub enum Listed {
    Awake(BotInUse),
    Asleep(Sleeper),
}

impl Listed {
    pub fn provider(&self) -> ProviderInUse {
        match self {
            Self::Awake(bot) => bot.provider(),
            Self::Asleep(sleeper) => sleeper.provider(),
        }
    }
}

pub(super) struct Bots {
    shared: Arc<Shared>,
    supervisors: Mutex<BTreeMap<String, Supervisor>>,
    tasks: Mutex<JoinSet<(String, Vec<StopReport>)>>,
    pub room: Arc<Room>,
}

/// None if there is no such bot.
fn listed(glance: Result<BotInUse, State>) -> Option<Result<Listed>> {
    match glance {
        Ok(bot) => Some(Ok(Listed::Awake(bot))),
        Err(State::Asleep(sleeper)) => Some(Ok(Listed::Asleep(sleeper))),
        Err(state) => why_not_ready(state).map(Err),
    }
}

fn why_not_ready(state: State) -> Option<Error> {
    match state {
        State::Starting(None) => Some(Error::unavailable("it is still starting")),
        State::Starting(Some(file)) => {
            Some(Error::unavailable(format!("it is still starting, as {file} is being compiled")))
        }
        State::Failed(why) => Some(why),
        State::Absent | State::Awake(_) | State::Asleep(_) => None,
    }
}

/// Blocks.
fn first_state(shared: &Arc<Shared>, name: &str) -> State {
    let Some(sleeper) = Sleeper::load(shared, name) else { return State::Starting(None) };
    shared.catalog.set_watched(name, false);
    State::Asleep(sleeper)
}

impl Bots {
    pub fn new(shared: Arc<Shared>) -> Self {
        let (supervisors, tasks) = Default::default();
        Self { shared, supervisors, tasks, room: Room::new() }
    }

    /// Takes on the bots of the catalog, once plugins and providers are known. Each is asleep if it left a note that
    /// still holds, and else counts as starting from now on.
    pub async fn adopt(&self) {
        let catalog = self.shared.catalog.clone();
        let names = files::blocking(move || Ok(catalog.bots())).await.unwrap_or_default();
        let loads = names.chunks(NOTES_A_THREAD).map(|names| {
            let (shared, names) = (self.shared.clone(), names.to_vec());
            files::blocking(move || {
                Ok(Vec::from_iter(names.into_iter().map(|name| (first_state(&shared, &name), name))))
            })
        });
        for (state, name) in join_all(loads).await.into_iter().flatten().flatten() {
            self.supervise(name, state);
        }
    }

    /// `first` is its state if it has no supervisor yet.
    fn supervise(&self, name: String, first: State) -> Supervisor {
        let spawn = |name: &String| {
            Supervisor::spawn(&mut self.tasks.lock(), self.shared.clone(), self.room.clone(), name, first)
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

    /// This wakes none and counts as the use of none, and neither do the next five.
    pub fn all(&self) -> BTreeMap<String, Result<Listed>> {
        self.supervisors.lock().iter().filter_map(|(name, one)| Some((name.clone(), listed(one.glance())?))).collect()
    }

    pub fn one(&self, name: &str) -> Option<Result<Listed>> {
        listed(self.supervisors.lock().get(name)?.glance())
    }

    pub fn awake(&self) -> Vec<BotInUse> {
        self.supervisors.lock().values().filter_map(Supervisor::if_awake).collect()
    }

    pub fn if_awake(&self, name: &str) -> Option<BotInUse> {
        self.supervisors.lock().get(name)?.if_awake()
    }

    pub fn asleep(&self) -> Vec<Sleeper> {
        self.asleep_after("", usize::MAX)
    }

    /// In the order of their names.
    pub fn asleep_after(&self, name: &str, most: usize) -> Vec<Sleeper> {
        let supervisors = self.supervisors.lock();
        let later = supervisors.range::<str, _>((Bound::Excluded(name), Bound::Unbounded));
        later.filter_map(|(_, one)| one.if_asleep()).take(most).collect()
    }

    /// Wakes it if it sleeps. Unless this `is_use`, it may fall asleep again as soon as it is let go.
    pub async fn wake(&self, name: &str, is_use: bool) -> Result<BotInUse> {
        let Some(supervisor) = self.supervisor(name) else { return Err(self.unknown(name)) };
        supervisor.wake(is_use).await.map_err(|state| {
            let trouble = if matches!(state, State::Starting(_)) { "is not ready" } else { "could not start" };
            match why_not_ready(state) {
                Some(why) => Error::unavailable(format!("the bot `{name}` {trouble}: {why}")),
                None if self.shared.closing.is_cancelled() => self.shared.unanswered(name),
                None => self.unknown(name),
            }
        })
    }

    fn unknown(&self, name: &str) -> Error {
        let bots = self.all();
        let meant = closest(name, bots.keys().map(String::as_str)).map(|meant| format!("; did you mean {meant:?}?"));
        Error::not_found(format!("there is no bot {name:?}{}", meant.unwrap_or_default()))
    }

    pub fn is_starting(&self, name: &str) -> bool {
        matches!(self.state(name), State::Starting(_))
    }

    pub fn is_asleep(&self, name: &str) -> bool {
        matches!(self.state(name), State::Asleep(_))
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

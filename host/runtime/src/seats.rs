//! Starts, reloads and stops the bots of a home. Each does so in a task of its own, and none waits for another.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use insula_core::{Error, MountSpec, Result, StopReport};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use crate::bot::Bot;
use crate::runtime::Shared;
use crate::settings::{self, BotSettings, closest};

const STARTS_AT_ONCE: usize = 32;
/// A start that takes longer no longer counts among those.
const SLOW_START: Duration = Duration::from_secs(2);
/// A batch that goes on for longer is not waited for by whoever asked for the reload.
const SHORT_BATCH: Duration = Duration::from_secs(1);
/// What a reload under way is given at shutdown.
const LAST_RELOAD: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
enum State {
    #[default]
    Empty,
    /// With the file that it waits for the compiler for.
    Starting(Option<String>),
    Failed(Error),
    Running(Arc<Bot>),
}

/// The place of a bot's name, whether or not a bot runs under it.
#[derive(Default)]
struct Seat {
    state: watch::Sender<State>,
    reloading: tokio::sync::Mutex<()>,
    /// The reload that has not begun yet, and so serves all who ask meanwhile. It is cancelled when it is done.
    next: Mutex<Option<CancellationToken>>,
}

/// Reloads that go on whether or not they are waited for.
#[derive(Clone)]
pub(crate) struct Reloads(Vec<CancellationToken>);

impl Reloads {
    pub fn are_done(&self) -> bool {
        self.0.iter().all(CancellationToken::is_cancelled)
    }

    pub async fn wait_at_most(&self, patience: Duration) {
        let _they_go_on = timeout(patience, join_all(self.0.iter().map(CancellationToken::cancelled))).await;
    }
}

pub(crate) struct Seats {
    shared: Arc<Shared>,
    seats: Mutex<BTreeMap<String, Arc<Seat>>>,
    starts: Semaphore,
}

impl Seat {
    fn state(&self) -> State {
        self.state.borrow().clone()
    }

    fn set(&self, state: State) -> State {
        self.state.send_replace(state)
    }

    async fn stop(&self, name: &str) -> Vec<(String, StopReport)> {
        let _reloading = timeout(LAST_RELOAD, self.reloading.lock()).await;
        let State::Running(bot) = self.set(State::Empty) else { return Vec::new() };
        bot.shutdown().await.into_iter().map(|report| (name.to_owned(), report)).collect()
    }

    fn bot(&self) -> Option<Result<Arc<Bot>>> {
        match self.state() {
            State::Empty => None,
            State::Starting(None) => Some(Err(Error::unavailable("it is still starting"))),
            State::Starting(Some(file)) => {
                Some(Err(Error::unavailable(format!("it is still starting, as {file} is being compiled"))))
            }
            State::Failed(why) => Some(Err(why)),
            State::Running(bot) => Some(Ok(bot)),
        }
    }
}

impl Seats {
    /// The bots that are in the home count as starting from now on.
    pub fn new(shared: Arc<Shared>) -> Arc<Self> {
        let starting = || Arc::new(Seat { state: watch::Sender::new(State::Starting(None)), ..Seat::default() });
        let seats = Mutex::new(shared.home.bot_names().into_iter().map(|name| (name, starting())).collect());
        Arc::new(Self { shared, seats, starts: Semaphore::new(STARTS_AT_ONCE) })
    }

    fn seat(&self, name: &str) -> Option<Arc<Seat>> {
        self.seats.lock().get(name).cloned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.seat(name).is_some()
    }

    pub fn names(&self) -> Vec<String> {
        self.seats.lock().keys().cloned().collect()
    }

    pub fn bots(&self) -> BTreeMap<String, Result<Arc<Bot>>> {
        self.seats.lock().iter().filter_map(|(name, seat)| Some((name.clone(), seat.bot()?))).collect()
    }

    pub fn bot(&self, name: &str) -> Result<Arc<Bot>> {
        let bot = self.seat(name).and_then(|seat| seat.bot()).ok_or_else(|| {
            let bots = self.bots();
            let meant =
                closest(name, bots.keys().map(String::as_str)).map(|meant| format!("; did you mean {meant:?}?"));
            Error::not_found(format!("there is no bot {name:?}{}", meant.unwrap_or_default()))
        })?;
        let trouble = if self.is_starting(name) { "is not ready" } else { "could not start" };
        bot.map_err(|why| Error::unavailable(format!("the bot `{name}` {trouble}: {why}")))
    }

    pub fn running(&self, name: &str) -> Option<Arc<Bot>> {
        self.seat(name)?.bot()?.ok()
    }

    pub fn is_starting(&self, name: &str) -> bool {
        self.seat(name).is_some_and(|seat| matches!(seat.state(), State::Starting(_)))
    }

    pub async fn until_started(&self, name: &str) {
        if let Some(seat) = self.seat(name) {
            let mut states = seat.state.subscribe();
            let _either_way = states.wait_for(|state| !matches!(state, State::Starting(_))).await.is_ok();
        }
    }

    /// Begins making these bots agree with their directories.
    pub fn reload(self: &Arc<Self>, names: impl IntoIterator<Item = String>) -> Reloads {
        let begin = |name: String| {
            let seat = self.seats.lock().entry(name.clone()).or_default().clone();
            let mut next = seat.next.lock();
            let done = next.get_or_insert_with(|| {
                let (done, span) = (CancellationToken::new(), tracing::info_span!(parent: None, "bot", name = %name));
                tokio::spawn(self.clone().reload_seat(name, seat.clone(), done.clone().drop_guard()).instrument(span));
                done
            });
            done.clone()
        };
        Reloads(names.into_iter().map(begin).collect())
    }

    async fn reload_seat(self: Arc<Self>, name: String, seat: Arc<Seat>, done: DropGuard) {
        let reloading = seat.reloading.lock().await;
        seat.next.lock().take();
        if self.shared.closing.is_cancelled() {
            return;
        }
        self.follow_directory(&name, &seat).await;
        self.shared.changed();
        drop(reloading);
        if let State::Running(bot) = seat.state() {
            let _or_closing = self.shared.unless_closing(change_persona_after_batch(&bot, &seat, done)).await;
        }
    }

    async fn follow_directory(&self, name: &str, seat: &Seat) {
        let directory = self.shared.home.bots().join(name);
        if let State::Running(bot) = seat.state() {
            // An editor may take `bot.toml` away for a moment, so only the loss of the directory ends a bot.
            if directory.exists() {
                return bot.reload().await;
            }
            bot.shutdown().await;
        }
        if name.starts_with('.') || !directory.join("bot.toml").exists() {
            seat.set(State::Empty);
            return self.shared.forget_problems_of(name);
        }
        match self.start(name, seat).await {
            Ok(bot) => {
                seat.set(State::Running(bot.clone()));
                // The providers may have changed while it was not yet listed.
                bot.choose_models();
                bot.note_unfit_waits();
                bot.note("", bot.reload_prompts());
            }
            Err(_) if self.shared.closing.is_cancelled() => drop(seat.set(State::Empty)),
            Err(why) => {
                seat.set(State::Failed(why.clone()));
                self.shared.note(&format!("bots/{name}/"), Err(why.context(format!("the bot `{name}`"))));
            }
        }
    }

    async fn start(&self, name: &str, seat: &Seat) -> Result<Arc<Bot>> {
        MountSpec::check_id(name)?;
        let settings: BotSettings = settings::read(&self.shared.home.bots().join(name).join("bot.toml"))?;
        for file in self.shared.uncompiled(&settings) {
            if !file.bundled || self.is_starting(name) {
                seat.set(State::Starting(Some(file.name.clone())));
                self.shared.changed();
            }
            let _told_when_it_is_mounted = self.shared.unless_closing(file.compile()).await?;
        }
        if self.is_starting(name) {
            seat.set(State::Starting(None));
        }
        let among_the_starts = self.shared.unless_closing(self.starts.acquire()).await?;
        // Boxed, so that the tasks of all the bots that only wait or reload stay small.
        let mut start = Box::pin(Bot::start(self.shared.clone(), name));
        if let Ok(started) = timeout(SLOW_START, &mut start).await {
            return started;
        }
        drop(among_the_starts);
        start.await
    }

    /// Stops a bot, and does `then` before it could be started again.
    pub async fn remove(self: &Arc<Self>, name: &str, then: impl FnOnce() -> Result<()>) -> Result<()> {
        let seat = self.seat(name).filter(|seat| seat.bot().is_some());
        let seat = seat.ok_or_else(|| Error::not_found(format!("there is no bot {name:?}")))?;
        let _reloading = seat.reloading.lock().await;
        // This one follows in any case, and starts it again if its directory is still there.
        self.reload([name.to_owned()]);
        if let State::Running(bot) = seat.set(State::Empty) {
            bot.shutdown().await;
        }
        self.shared.forget_problems_of(name);
        then()
    }

    /// Returns what each bot's plugins had to report.
    pub async fn stop(&self) -> Vec<(String, StopReport)> {
        let seats = self.seats.lock().clone();
        let reports = join_all(seats.iter().map(|(name, seat)| seat.stop(name))).await.concat();
        insula_sandbox::programs_ended().await;
        reports
    }
}

async fn change_persona_after_batch(bot: &Arc<Bot>, seat: &Seat, done: DropGuard) {
    let Some(file) = bot.waiting_persona() else { return };
    // One waiter is enough, since it reads the settings when its wait is over.
    let Ok(only_waiter) = bot.awaiting_batch.try_lock() else { return };
    let _told_when_it_is_mounted = file.compile().await;
    let mut between_batches = pin!(bot.core.between_batches());
    let _between_batches = match timeout(SHORT_BATCH, &mut between_batches).await {
        Ok(between_batches) => between_batches,
        Err(_) => {
            tracing::info!("its Persona changes to {} when the turn under way has ended", file.name);
            drop(done);
            between_batches.await
        }
    };
    drop(only_waiter);
    if matches!(seat.state(), State::Running(current) if Arc::ptr_eq(&current, bot)) {
        Box::pin(bot.apply_persona(true)).await;
    }
}

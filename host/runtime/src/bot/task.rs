//! The task that starts, reloads and stops the bot of one name, puts it to sleep and wakes it. It does one thing at a
//! time. A running bot's mounts have a worker of their own. A reload waits for that and for the compiler, so a World
//! which is slow to start holds up the next edit by hand, but neither the API's other settings nor the bot's end.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use insula_core::{Clock, Error, Millis, MountSpec, Result, StopReport, SystemClock};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::erasing;
use super::handle::{Beginning, Bot};
use super::inbox::{Command, Inbox};
use super::note::Note;
use super::room::{Pass, Purpose, Room, Seat};
use super::sleeper::Sleeper;
use super::sleepiness;
use super::state::State;
use super::stuck::{RETRY_FOR_A_REQUEST, Stuck};
use super::usage::Usage;
use super::wanted::Wanted;
use crate::catalog::{Entry, Presence};
use crate::files;
use crate::home::data;
use crate::mount::{self, Done};
use crate::settings::BotSettings;
use crate::shared::{Mode, Shared};

/// An opening that takes longer gives up its place among those that go on at once.
const SLOW_START: Duration = Duration::from_secs(2);
/// Those who wait for a bot get it after this long, even if an edit that it found on waking is not in force yet.
const SLOW_RELOAD: Duration = Duration::from_secs(2);
/// What a command under way is given at shutdown.
const LAST_COMMAND: Duration = Duration::from_secs(10);
/// After it was found that a bot would not wake as it is.
const SLEEPLESS: Duration = Duration::from_secs(5);

enum Step {
    Obey(Command),
    FallAsleep(Arc<Bot>),
    Wake(Sleeper, Pass),
    WakeAgain(Sleeper),
}

/// What is known of a bot from its opening until it is closed.
struct Stay {
    _seat: Seat,
    /// What it was last made to agree with.
    wanted: Wanted,
    is_errand: bool,
    retained_at: Option<Millis>,
    sleepless_until: Option<Instant>,
}

pub(super) struct Task {
    name: String,
    shared: Arc<Shared>,
    room: Arc<Room>,
    state: watch::Sender<State>,
    usage: Arc<Usage>,
    stay: Option<Box<Stay>>,
    /// The reloads that a sleeping bot has yet to wake for.
    owed: Option<Done>,
    stuck: Option<Box<Stuck>>,
}

impl Task {
    pub fn new(
        name: &str,
        shared: Arc<Shared>,
        room: Arc<Room>,
        state: watch::Sender<State>,
        usage: Arc<Usage>,
    ) -> Self {
        Self { name: name.into(), shared, room, state, usage, stay: None, owed: None, stuck: None }
    }

    pub async fn run(mut self, mut inbox: Inbox) -> (String, Vec<StopReport>) {
        let closing = self.shared.closing.clone();
        loop {
            let step = tokio::select! {
                biased;
                () = closing.cancelled() => break,
                command = inbox.next() => match command {
                    Some(command) => Step::Obey(command),
                    None => break,
                },
                step = self.next_step() => step,
            };
            // Boxed, so that a sleeping bot's task stays small.
            Box::pin(self.take_unless_closed(step)).await;
        }
        let reports = match self.state.send_replace(State::Absent) {
            State::Awake(bot) => Box::pin(bot.shutdown()).await,
            _ => Vec::new(),
        };
        (self.name, reports)
    }

    fn state(&self) -> State {
        self.state.borrow().clone()
    }

    fn set(&self, state: State) {
        self.state.send_replace(state);
    }

    fn directory(&self) -> PathBuf {
        self.shared.home.bot_directory(&self.name)
    }

    fn is_serving(&self) -> bool {
        self.shared.mode == Mode::Serve
    }

    /// What it does unasked. Dropping this changes nothing.
    async fn next_step(&self) -> Step {
        match (self.state(), &self.stay, &self.stuck) {
            (State::Awake(bot), Some(stay), _) if self.is_serving() => {
                Box::pin(self.until_sleepy(&bot, stay)).await;
                Step::FallAsleep(bot)
            }
            (State::Asleep(sleeper), ..) => {
                let note = Some(sleeper.note()).filter(|_| self.is_serving());
                let errand_at = if self.owed.is_some() { Some(0) } else { note.map(|note| note.retention_at) };
                let put_off = |at: Millis| self.stuck.as_ref().map_or(at, |stuck| at.max(stuck.retry_at));
                let (errand_at, wake_at) = (errand_at.map(put_off), note.and_then(|note| note.wake_at).map(put_off));
                let pass = self.room.enter_when_due(&self.usage, wake_at, errand_at, Purpose::Errand).await;
                Step::Wake(sleeper, pass)
            }
            (State::Failed(_), _, Some(stuck)) => {
                sleep(stuck.time_as_failed()).await;
                Step::WakeAgain(stuck.sleeper.clone())
            }
            _ => pending().await,
        }
    }

    async fn until_sleepy(&self, bot: &Bot, stay: &Stay) {
        let in_its_own_time = async {
            if let Some(until) = stay.sleepless_until {
                sleep_until(until).await;
            }
            sleepiness::until_sleepy(bot, &self.usage, stay.is_errand).await;
        };
        tokio::select! {
            () = in_its_own_time => {}
            () = self.usage.until(|demand| demand.is_crowded_out) => {}
        }
    }

    async fn take_unless_closed(&mut self, step: Step) {
        let closing = self.shared.closing.clone();
        let patience = async {
            closing.cancelled().await;
            sleep(LAST_COMMAND).await;
        };
        tokio::select! {
            // A panic must cost one step, not all later ones.
            _told_by_the_panic_hook = AssertUnwindSafe(self.take(step)).catch_unwind() => {}
            () = patience => {}
        }
    }

    async fn take(&mut self, step: Step) {
        match step {
            Step::Obey(Command::Reload(done)) => self.reload(done).await,
            Step::Obey(Command::Remove(reply)) => {
                self.end().await;
                let _the_caller_may_have_gone = reply.send(self.shared.catalog.remove_bot(&self.name));
                // If it could not be removed, this starts it again.
                self.reload(Done::new()).await;
            }
            Step::FallAsleep(bot) => {
                self.fall_asleep(bot).await;
                self.usage.change(|demand| demand.is_crowded_out = false);
            }
            Step::Wake(sleeper, pass) => self.wake(sleeper, pass).await,
            Step::WakeAgain(sleeper) => {
                self.owed.get_or_insert_default();
                self.set(State::Asleep(sleeper));
            }
        }
    }

    /// Leaves nothing of the bot in memory.
    async fn end(&mut self) {
        match self.state.send_replace(State::Absent) {
            State::Awake(bot) => bot.shutdown_in_full().await,
            State::Asleep(_) => self.watch(true).await,
            _ => {}
        }
        (self.stay, self.owed, self.stuck) = (None, None, None);
        self.shared.forget_problems_of(&self.name);
    }

    async fn watch(&self, is_watched: bool) {
        self.blocking(move |shared, name| shared.catalog.set_watched(name, is_watched)).await;
    }

    /// The default if the work panics.
    async fn blocking<T: Default + Send + 'static>(&self, work: impl FnOnce(&Shared, &str) -> T + Send + 'static) -> T {
        let (shared, name) = (self.shared.clone(), self.name.clone());
        files::blocking(move || Ok(work(&shared, &name))).await.unwrap_or_default()
    }

    async fn reload(&mut self, done: Done) {
        match (self.state(), self.shared.catalog.presence(&self.name)) {
            (State::Asleep(sleeper), presence @ (Presence::Listed | Presence::Unsettled)) => {
                return self.reload_asleep(sleeper, presence, done).await;
            }
            (State::Awake(bot), Presence::Listed | Presence::Unsettled) => {
                let wanted = self.blocking(Wanted::read).await;
                if let Some(stay) = &mut self.stay {
                    (stay.wanted, stay.sleepless_until) = (wanted, None);
                }
                bot.reload().await;
            }
            (_, Presence::Listed) => self.start().await,
            _ => self.end().await,
        }
        self.finish_reload(done);
    }

    fn finish_reload(&self, done: Done) {
        self.shared.changed();
        if let State::Awake(bot) = self.state() {
            bot.swap_waiting_persona(done);
        }
    }

    async fn reload_asleep(&mut self, sleeper: Sleeper, presence: Presence, done: Done) {
        let is_troubled = sleeper.is_troubled();
        if presence == Presence::Unsettled {
            // It may be being deleted, and waking would make its directories again.
            let missing = self.shared.catalog.settings::<BotSettings>(Entry::Bot(&self.name));
            self.shared.note_of(&self.name, "", missing.map(drop));
        } else if !self.blocking(move |_, _| sleeper.is_current()).await {
            self.owed.get_or_insert_default().extend(done);
        } else if !is_troubled && self.stuck.is_none() {
            self.shared.note_of(&self.name, "", Ok(()));
        }
    }

    fn fail(&mut self, why: Error) {
        self.stay = None;
        if self.shared.closing.is_cancelled() {
            return self.set(State::Absent);
        }
        self.set(State::Failed(why.clone()));
        self.note_failure(why);
    }

    fn note_failure(&self, why: Error) {
        let name = &self.name;
        self.shared.note_of(name, "", Err(why.context(format!("the bot `{name}`"))));
    }

    async fn start(&mut self) {
        match self.try_to_start().await {
            Ok(bot) => {
                self.stuck = None;
                self.set(State::Awake(bot.clone()));
                bot.catch_up().await;
            }
            Err(why) => self.fail(why),
        }
    }

    async fn try_to_start(&mut self) -> Result<Arc<Bot>> {
        MountSpec::check_id(&self.name)?;
        let read_settings = || self.shared.catalog.settings::<BotSettings>(Entry::Bot(&self.name));
        for file in mount::uncompiled(&self.shared, &read_settings()?) {
            if !file.bundled || matches!(self.state(), State::Starting(_)) {
                self.set(State::Starting(Some(file.name.clone())));
                self.shared.changed();
            }
            let _told_when_it_is_mounted = self.shared.unless_closing(file.compile()).await?;
        }
        if matches!(self.state(), State::Starting(_)) {
            self.set(State::Starting(None));
        }
        let entering = self.room.enter_when_due(&self.usage, None, Some(0), Purpose::Start);
        let pass = self.shared.unless_closing(entering).await?;
        let directory = self.directory();
        let forgetting = move || Ok(Note::remove(&directory)? && Note::sync_removal(&directory).map(|()| true)?);
        let was_asleep = files::blocking(forgetting).await?;
        // In this order, so that an edit between the two is seen as one that is still to be taken up.
        let wanted = self.blocking(Wanted::read).await;
        let (bot, seat) = self.open(pass, read_settings()?, Beginning::Start).await?;
        self.begin_stay(Stay { _seat: seat, wanted, is_errand: was_asleep, retained_at: None, sleepless_until: None });
        Ok(bot)
    }

    fn begin_stay(&mut self, stay: Stay) {
        self.usage.change(|demand| (demand.last_use, demand.is_crowded_out) = (None, false));
        self.stay = Some(Box::new(stay));
    }

    async fn open(&self, pass: Pass, settings: BotSettings, beginning: Beginning<'_>) -> Result<(Arc<Bot>, Seat)> {
        let Pass { seat, turn, .. } = pass;
        let mut opening = Box::pin(Bot::start(self.shared.clone(), &self.name, settings, beginning));
        let opened = timeout(SLOW_START, &mut opening).await;
        drop(turn);
        let bot = match opened {
            Ok(opened) => opened?,
            Err(_) => opening.await?,
        };
        seat.give_to(&bot);
        Ok((bot, seat))
    }

    /// It wakes as it fell asleep, and then takes up what has changed as if it had been awake.
    async fn wake(&mut self, sleeper: Sleeper, pass: Pass) {
        let done = self.owed.take().unwrap_or_default();
        if self.shared.catalog.presence(&self.name) == Presence::Gone {
            self.end().await;
            return self.finish_reload(done);
        }
        let is_errand = pass.purpose != Purpose::Timer;
        let (opened, wanted) = self.reopen(&sleeper, pass).await;
        let has_changed = !sleeper.is_as_wanted(&wanted.revision);
        let (bot, seat) = match opened {
            Ok(opened) => opened,
            Err(why) => return self.fail_to_wake(sleeper, why, has_changed, done).await,
        };
        let retained_at = Some(sleeper.note().retained_at);
        self.begin_stay(Stay { _seat: seat, wanted, is_errand, retained_at, sleepless_until: None });
        let was_stuck = self.stuck.take().is_some();
        let must_reload = has_changed || was_stuck || sleeper.is_troubled() || !bot.has_all_mounts();
        let mut reloading = pin!(async {
            if must_reload {
                bot.reload().await;
            }
        });
        let is_slow = timeout(SLOW_RELOAD, &mut reloading).await.is_err();
        self.set(State::Awake(bot.clone()));
        if is_slow {
            reloading.await;
        }
        // The providers may have changed while it was not listed as awake.
        bot.choose_models().await;
        tracing::debug!("it has woken");
        self.finish_reload(done);
    }

    /// Over what may pass, such as a lack of descriptors, it counts as asleep still, so that requests wait for it.
    async fn fail_to_wake(&mut self, sleeper: Sleeper, why: Error, has_changed: bool, done: Done) {
        let is_awaited = self.usage.now().holds > 0;
        let stuck = Stuck::after(self.stuck.take().map(|before| *before), sleeper, &why, is_awaited);
        let sleeps_on = if is_awaited { stuck.is_worth_waiting_for() } else { stuck.may_pass && !has_changed };
        self.stuck = Some(Box::new(stuck));
        if sleeps_on {
            self.note_failure(why);
            self.owed = Some(done);
            return sleep(RETRY_FOR_A_REQUEST).await;
        }
        // What has changed may be what mends it.
        if has_changed {
            self.start().await
        } else {
            self.fail(why)
        }
        self.finish_reload(done);
    }

    /// Also gives what is wanted of it now. The sync goes on beside the opening, and ends before anybody gets the bot.
    /// What the opening itself stores spoils the note by changing the database.
    async fn reopen(&self, sleeper: &Sleeper, pass: Pass) -> (Result<(Arc<Bot>, Seat)>, Wanted) {
        let (directory, removed) = (self.directory(), Note::remove(&self.directory()));
        let had_note = removed == Ok(true);
        let syncing = files::blocking(move || if had_note { Note::sync_removal(&directory) } else { Ok(()) });
        let reading = self.blocking(|shared, name| {
            shared.catalog.set_watched(name, true);
            Wanted::read(shared, name)
        });
        let opening = async {
            removed?;
            // Another database, such as one that was put back by hand, may have been left in any state.
            let beginning =
                if sleeper.has_its_database() { Beginning::Waking(sleeper.held()) } else { Beginning::Start };
            self.open(pass, sleeper.settings()?, beginning).await
        };
        let (synced, wanted, opened) = tokio::join!(syncing, reading, opening);
        synced.unwrap_or_else(|why| tracing::warn!("the removal of its note was not synced: {why}"));
        (opened, wanted)
    }

    /// Does nothing if it turns out to be needed, or that it would not wake as it is.
    async fn fall_asleep(&mut self, bot: Arc<Bot>) {
        let last_use = self.usage.now().last_use;
        let (wanted, is_settled) = (self.blocking(Wanted::read).await, bot.would_wake_as_it_is().await);
        let Some(stay) = &mut self.stay else { return };
        if wanted.revision != stay.wanted.revision {
            return self.reload(Done::new()).await;
        }
        if !is_settled {
            stay.sleepless_until = Some(Instant::now() + SLEEPLESS);
            // So that others are crowded out before it.
            return self.usage.change(|demand| demand.last_use = Some(Instant::now()));
        }
        let (now, interval) = (SystemClock.now(), sleepiness::retention_interval(&bot.settings().get()));
        let retained_at = match stay.retained_at.filter(|at| (*at..*at + interval).contains(&now)) {
            Some(at) => at,
            None => {
                bot.apply_retention().await;
                *stay.retained_at.insert(now)
            }
        };

        let mut remains = sleepiness::remains(&self.shared, &bot, &wanted, retained_at);
        let is_shut = self.state.send_if_modified(|state| {
            // Whoever came and went meanwhile may have changed what was checked.
            let demand = self.usage.now();
            let is_unused = demand.holds == 0 && demand.last_use == last_use;
            if is_unused {
                *state = State::Asleep(Sleeper::new(remains.clone()));
            }
            is_unused
        });
        if !is_shut {
            return;
        }
        let slumber = if sleepiness::may_sleep(&bot) { bot.fall_asleep().await } else { None };
        let Some(slumber) = slumber else { return self.set(State::Awake(bot)) };
        drop(bot);

        remains.note.wake_at = slumber.wake_at;
        let (mut note, is_troubled, directory) = (remains.note.clone(), remains.trouble.is_some(), self.directory());
        let noting = self.blocking(move |shared, name| {
            shared.catalog.set_watched(name, false);
            note.database = data::database(&directory).stamp();
            if !is_troubled && !erasing::is_unfinished(&directory) {
                note.write(&directory).unwrap_or_else(|why| tracing::debug!("it will start in full: {why}"));
            }
            note.database
        });
        remains.note.database = noting.await;
        self.stay = None;
        self.set(State::Asleep(Sleeper::new(remains)));
        tracing::debug!("it has fallen asleep");
        self.shared.changed();
    }
}

//! Lets only so many bots open at once, and puts the longest idle to sleep when descriptors run short.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use insula_core::{Clock, Millis, SystemClock};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use super::handle::Bot;
use super::usage::Usage;
use super::{descriptors, sleepiness};

/// Two connections to its database with their log, and one to its model.
const DESCRIPTORS_OF_A_BOT: u64 = 6;
/// Where the system does not tell what is taken: the same, with a share of all else.
const DESCRIPTORS_GUESSED: u64 = 8;
/// With fewer that will ever make room, waiting for it is of no use.
const WORTH_WAITING_FOR: usize = 8;
/// Nothing tells when a bot becomes idle.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// The clock may be set, or the machine suspended.
const CLOCK_CHECK: Duration = Duration::from_secs(120);

/// Why a bot is opened. Each has its own queue, so that ten thousand of one kind hold up none of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Somebody waits for it.
    Request,
    Timer,
    /// It was not asleep, or its note no longer holds.
    Start,
    /// An edit or upkeep, which it could as well see to later.
    Errand,
}

impl Purpose {
    /// How many descriptors may be taken with its own. One that has waited long enough is tried whatever is left.
    fn ceiling(self, limit: u64, waited: Duration) -> u64 {
        match (self, waited.as_secs()) {
            (Self::Errand, _) | (Self::Request, 0..5) | (Self::Timer | Self::Start, 0..60) => limit - limit / 4,
            (Self::Request, 5..25) | (Self::Timer | Self::Start, 60..300) => limit - limit / 16,
            _ => u64::MAX,
        }
    }
}

/// Never, with no time.
async fn until(time: Option<Millis>) {
    let Some(time) = time else { return std::future::pending().await };
    while let Ok(left @ 1..) = u64::try_from(time.saturating_sub(SystemClock.now())) {
        sleep(CLOCK_CHECK.min(Duration::from_millis(left))).await;
    }
}

struct Occupant {
    /// None while it is being opened.
    bot: Option<Weak<Bot>>,
    usage: Arc<Usage>,
}

#[derive(Default)]
struct Occupants {
    by_seat: BTreeMap<u64, Occupant>,
    seats_given: u64,
}

pub(crate) struct Room {
    /// By `Purpose`.
    queues: [Arc<Semaphore>; 4],
    occupants: Mutex<Occupants>,
    left: Notify,
}

/// A bot's place, from before it is opened until it is closed.
pub(super) struct Seat {
    room: Arc<Room>,
    number: u64,
}

/// Leave to open a bot.
pub(super) struct Pass {
    pub seat: Seat,
    /// Its place among those that are opened at once.
    pub turn: Option<OwnedSemaphorePermit>,
    pub purpose: Purpose,
}

impl Occupant {
    fn may_leave(&self) -> bool {
        self.bot.as_ref().is_none_or(|bot| bot.upgrade().is_none_or(|bot| sleepiness::may_sleep(&bot)))
    }

    /// None unless it could sleep now, and has not been asked to.
    fn idle_for(&self) -> Option<Duration> {
        let (bot, demand) = (self.bot.as_ref()?.upgrade()?, self.usage.now());
        let since = bot.core().idle_since().filter(|_| demand.holds == 0 && !demand.is_crowded_out)?;
        let idle = Duration::from_millis((bot.core().now() - since).try_into().unwrap_or(0));
        sleepiness::may_sleep(&bot).then(|| demand.last_use.map_or(idle, |used| idle.min(used.elapsed())))
    }
}

impl Occupants {
    fn count(&self, is_so: impl Fn(&Occupant) -> bool) -> u64 {
        self.by_seat.values().filter(|occupant| is_so(occupant)).count() as u64
    }

    /// With one more bot, once those that are being opened have theirs.
    fn descriptors_needed(&self) -> u64 {
        let opening = self.count(|occupant| occupant.bot.is_none());
        let guessed = || (self.by_seat.len() as u64 - opening) * DESCRIPTORS_GUESSED;
        descriptors::taken().unwrap_or_else(guessed) + (opening + 1) * DESCRIPTORS_OF_A_BOT
    }

    /// Asks the longest idle to sleep, as many as would free these descriptors.
    fn crowd_out(&self, descriptors: u64) {
        let leaving = self.count(|occupant| occupant.usage.now().is_crowded_out);
        let wanted = descriptors.div_ceil(DESCRIPTORS_OF_A_BOT).saturating_sub(leaving);
        if wanted > 0 {
            let mut idle = Vec::from_iter(self.by_seat.values().filter_map(|one| Some((one.idle_for()?, one))));
            idle.sort_by_key(|(idle_for, _)| std::cmp::Reverse(*idle_for));
            for (_, occupant) in idle.into_iter().take(wanted as usize) {
                occupant.usage.change(|demand| demand.is_crowded_out = true);
            }
        }
    }
}

impl Room {
    pub(crate) fn new() -> Arc<Self> {
        let queues = [16, 8, 32, 4].map(|at_once| Arc::new(Semaphore::new(at_once)));
        Arc::new(Self { queues, occupants: Mutex::default(), left: Notify::new() })
    }

    /// How many bots have been closed so far.
    pub(crate) fn departures(&self) -> u64 {
        let occupants = self.occupants.lock();
        occupants.seats_given - occupants.by_seat.len() as u64
    }

    /// Returns once a bot has a reason to be opened, and room. `other` is due at `other_at`. Dropping this gives up
    /// all that it has got.
    pub(super) async fn enter_when_due(
        self: &Arc<Self>,
        usage: &Arc<Usage>,
        timer_at: Option<Millis>,
        other_at: Option<Millis>,
        other: Purpose,
    ) -> Pass {
        // Boxed, since every sleeping bot waits here.
        let enter = |purpose| Box::pin(self.enter(usage, purpose));
        tokio::select! {
            biased;
            pass = usage.until(|demand| demand.holds > 0).then(|()| enter(Purpose::Request)) => pass,
            pass = until(timer_at).then(|()| enter(Purpose::Timer)) => pass,
            pass = until(other_at).then(|()| enter(other)) => pass,
        }
    }

    async fn enter(self: &Arc<Self>, usage: &Arc<Usage>, purpose: Purpose) -> Pass {
        let began = Instant::now();
        let turn = self.queues[purpose as usize].clone().acquire_owned().await.ok();
        // A request's time in the queue counts. The others must not all run out of patience together.
        let began = if purpose == Purpose::Request { began } else { Instant::now() };
        loop {
            let left = self.left.notified();
            if let Some(seat) = self.try_to_seat(usage, purpose, began.elapsed()) {
                return Pass { seat, turn, purpose };
            }
            let _either_way = timeout(LOOK_AGAIN, left).await;
        }
    }

    /// Room is made from half of the descriptors on, so that a waking seldom waits for it.
    fn try_to_seat(self: &Arc<Self>, usage: &Arc<Usage>, purpose: Purpose, waited: Duration) -> Option<Seat> {
        let mut occupants = self.occupants.lock();
        let (needed, limit) = (occupants.descriptors_needed(), descriptors::limit());
        occupants.crowd_out(needed.saturating_sub(limit / 2));
        if needed > purpose.ceiling(limit, waited) {
            let leavers = occupants.by_seat.values().filter(|occupant| occupant.may_leave());
            if purpose == Purpose::Errand || leavers.take(WORTH_WAITING_FOR).count() == WORTH_WAITING_FOR {
                return None;
            }
        }
        occupants.seats_given += 1;
        let number = occupants.seats_given;
        occupants.by_seat.insert(number, Occupant { bot: None, usage: usage.clone() });
        Some(Seat { room: self.clone(), number })
    }
}

impl Seat {
    pub fn give_to(&self, bot: &Arc<Bot>) {
        if let Some(occupant) = self.room.occupants.lock().by_seat.get_mut(&self.number) {
            occupant.bot = Some(Arc::downgrade(bot));
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.room.occupants.lock().by_seat.remove(&self.number);
        self.room.left.notify_one();
    }
}

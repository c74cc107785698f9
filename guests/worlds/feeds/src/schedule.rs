//! Starts the checks, by one timer. The bot may sleep until that is due.

use std::time::Duration;

use insula_sdk::{Instant, Result, Timer, clock, sleep, spawn, timers, unless};

use crate::check::check;
use crate::settings::Settings;
use crate::subscriptions::Subscriptions;

const TIMER: &str = "check";
/// Each may hold a large document in memory.
const CHECKS_AT_ONCE: usize = 4;
/// How long one firing waits for the checks. It is well within a handler's deadline, which a check is not.
const LONGEST_FIRING: Duration = Duration::from_secs(3);

async fn set(at: Option<Instant>) -> Result<()> {
    match at {
        Some(at) => timers::set(Timer { id: TIMER.into(), at, payload: "null".into() }).await,
        None => timers::cancel(TIMER.into()).await.map(drop),
    }
}

/// Brings the timer into line with the feeds, and writes nothing if it is so already.
pub async fn plan(subscriptions: &Subscriptions) -> Result<()> {
    // It looks again after a write, which may have crossed that of another call.
    loop {
        let stored = timers::all().await?.into_iter().find(|timer| timer.id == TIMER).map(|timer| timer.at);
        let wanted = subscriptions.next_round(Settings::now()?.interval_ms());
        let now = clock::now();
        if stored.map(|at| at.max(now)) == wanted.map(|at| at.max(now)) {
            return Ok(());
        }
        set(wanted).await?;
    }
}

/// Starts the checks that are due at each change and firing, and never ends. They are not a firing's own tasks, since
/// the host would cancel their requests with it.
pub async fn start_checks(subscriptions: &'static Subscriptions) {
    let start_due = || {
        let due = subscriptions.claim_due(Settings::now().ok()?.interval_ms(), CHECKS_AT_ONCE);
        due.into_iter().for_each(|feed| spawn(check(subscriptions, feed)));
        None
    };
    subscriptions.until(start_due).await
}

/// The host does not see a background task that parses or stores, but no bot sleeps while a timer fires or is due. So
/// until the last check has ended, each firing sets the next for at once.
pub async fn fire(subscriptions: &Subscriptions, fired: &Timer) -> Result<()> {
    let interval_ms = Settings::now()?.interval_ms();
    let is_done = || subscriptions.next_round(interval_ms).is_none_or(|at| at > clock::now());
    subscriptions.look_again();
    unless(subscriptions.until(|| is_done().then_some(())), sleep(LONGEST_FIRING)).await;
    // Not by the wake-up's `again`, which leaves a gap to fall asleep in. The host removes a timer that is unchanged.
    let next = subscriptions.next_round(interval_ms);
    set(next.map(|at| if at == fired.at { at - 1 } else { at })).await?;
    plan(subscriptions).await
}

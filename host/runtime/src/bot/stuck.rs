//! When a bot that could not be woken is tried again. Its timers depend on that, and senders seldom try twice.

use std::time::Duration;

use insula_core::{Clock, Error, ErrorKind, Millis, SystemClock};
use tokio::time::Instant;

use super::sleeper::Sleeper;

pub(super) const RETRY_FOR_A_REQUEST: Duration = Duration::from_millis(200);
/// Less than a hook waits, so that whoever has no deadline is told why.
const REQUESTS_WAIT: Duration = Duration::from_secs(25);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

pub(super) struct Stuck {
    pub sleeper: Sleeper,
    pub may_pass: bool,
    /// If no request comes before.
    pub retry_at: Millis,
    pause: Duration,
    /// When it first failed those who wait for it now.
    awaited_since: Option<Instant>,
    has_given_up: bool,
}

impl Stuck {
    pub fn after(before: Option<Self>, sleeper: Sleeper, why: &Error, is_awaited: bool) -> Self {
        let pause = before
            .as_ref()
            .map_or(FIRST_PAUSE, |before| if is_awaited { before.pause } else { LONGEST_PAUSE.min(before.pause * 2) });
        let since = before.filter(|before| !before.has_given_up).and_then(|before| before.awaited_since);
        let awaited_since = is_awaited.then(|| since.unwrap_or_else(Instant::now));
        Self {
            sleeper,
            may_pass: matches!(why.kind, ErrorKind::Unavailable | ErrorKind::TimedOut),
            retry_at: SystemClock.now() + pause.as_millis() as Millis,
            pause,
            awaited_since,
            has_given_up: awaited_since.is_some_and(|since| since.elapsed() >= REQUESTS_WAIT),
        }
    }

    pub fn is_worth_waiting_for(&self) -> bool {
        self.may_pass && !self.has_given_up
    }

    /// Requests are refused for this long.
    pub fn time_as_failed(&self) -> Duration {
        if self.may_pass { RETRY_FOR_A_REQUEST } else { self.pause }
    }
}

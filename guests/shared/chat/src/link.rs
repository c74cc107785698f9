//! Keeps the connection up, and knows what the lamp should say. None of this makes an event.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::channel::oneshot;
use futures::future::pending;
use insula_sdk::{Backoff, Error, Instant, LampState, clock, mount, sleep, unless};

use crate::{Text, text};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const REFUSED_WAIT: Duration = Duration::from_secs(15 * 60);
/// A connection that lasted this long was sound, so the waits start over.
const STEADY_MS: i64 = 30_000;

/// Why there is no connection. New settings, a new secret or the page's button end any wait.
#[derive(Clone, Debug)]
pub enum Down {
    /// It may work next time. The waits double.
    Lost(Text),
    /// As `Lost`, and the platform has said how long to stay away.
    Wait(Text, Duration),
    /// The platform has said no, as to a revoked token. It is asked again only every 15 minutes.
    Refused(Text),
    /// There is nothing to try. The lamp is grey.
    Idle(Text),
}

impl From<Error> for Down {
    fn from(error: Error) -> Self {
        match error {
            Error::Denied(_) => Self::Refused(error.into()),
            _ => Self::Lost(error.into()),
        }
    }
}

#[derive(Default)]
enum State {
    #[default]
    Connecting,
    Online(Instant),
    Down(Down),
}

#[derive(Default)]
pub struct Link {
    state: RefCell<State>,
    /// Dropping it interrupts the attempt or wait that is under way.
    attempt: Cell<Option<oneshot::Sender<()>>>,
    stopped: Cell<bool>,
}

impl Link {
    fn set(&self, state: State) {
        self.state.replace(state);
        mount::page_changed();
    }

    pub fn is_online(&self) -> bool {
        matches!(*self.state.borrow(), State::Online(_))
    }

    pub fn set_online(&self) {
        if !self.is_online() {
            log::info!("connected");
            self.set(State::Online(clock::now()));
        }
    }

    pub fn set_down(&self, down: Down) {
        let before = self.lamp().1;
        self.set(State::Down(down));
        if let (LampState::Error, why) = self.lamp()
            && why != before
        {
            log::warn!("not connected: {}", why.english);
        }
    }

    pub fn lamp(&self) -> (LampState, Text) {
        match &*self.state.borrow() {
            State::Connecting => (LampState::Loading, text!("Connecting", "正在连接")),
            State::Online(_) => (LampState::Online, text!("Connected", "已连接")),
            State::Down(Down::Idle(why)) => (LampState::Offline, why.clone()),
            State::Down(Down::Lost(why) | Down::Wait(why, _) | Down::Refused(why)) => (LampState::Error, why.clone()),
        }
    }

    pub fn interrupt(&self) {
        if self.attempt.take().is_some() {
            self.set(State::Connecting);
        }
    }

    /// No further attempt is made. The present one may finish its goodbye.
    pub fn stop(&self) {
        self.stopped.set(true);
    }

    pub async fn keep_up(&self, connect: impl AsyncFn() -> Down) {
        while !self.stopped.get() {
            let (attempt, interrupted) = oneshot::channel();
            self.attempt.set(Some(attempt));
            // The interruption is polled first, so that an attempt under old settings takes no further step.
            unless(interrupted, self.retry(&connect)).await;
        }
    }

    async fn retry(&self, connect: &impl AsyncFn() -> Down) {
        let mut backoff = Backoff::new(FIRST_WAIT, LONGEST_WAIT);
        while !self.stopped.get() {
            let down = connect().await;
            if self.stopped.get() {
                return;
            }
            if matches!(*self.state.borrow(), State::Online(since) if clock::now() - since >= STEADY_MS) {
                backoff.reset();
            }
            self.set_down(down.clone());
            let wait = match down {
                Down::Lost(_) => backoff.next_wait(),
                Down::Wait(_, asked) => asked.max(backoff.next_wait()),
                Down::Refused(_) => REFUSED_WAIT,
                Down::Idle(_) => pending().await,
            };
            sleep(wait).await;
        }
    }
}

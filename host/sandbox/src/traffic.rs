//! Counts the calls into a mount, and holds new ones back while its code is changed.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

/// The least that calls in flight get once new ones are held.
const DRAIN: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Counts {
    calls: usize,
    /// Those of them that may be long, and may call back into the mount.
    long_calls: usize,
    held: bool,
}

#[derive(Default)]
pub(crate) struct Traffic(watch::Sender<Counts>);

pub(crate) struct Ending<'a>(&'a Traffic, fn(&mut Counts));

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(self.1);
    }
}

impl Traffic {
    pub async fn enter(&self) -> Ending<'_> {
        let admit = |counts: &mut Counts| {
            counts.calls += usize::from(!counts.held);
            !counts.held
        };
        while !self.0.send_if_modified(admit) {
            self.released().await;
        }
        Ending(self, |counts| counts.calls -= 1)
    }

    pub async fn released(&self) {
        self.until(|counts| !counts.held).await;
    }

    pub fn is_quiet(&self) -> bool {
        let counts = self.0.borrow();
        counts.calls == 0 && !counts.held
    }

    pub fn long_call(&self) -> Ending<'_> {
        self.0.send_modify(|counts| counts.long_calls += 1);
        Ending(self, |counts| counts.long_calls -= 1)
    }

    /// Waits for a moment with no long call, which holding could deadlock, and then for the rest to finish.
    pub async fn hold(&self, patience: Duration) -> Ending<'_> {
        let _still_busy = timeout(patience, self.until(|counts| counts.long_calls == 0)).await;
        self.0.send_modify(|counts| counts.held = true);
        let held = Ending(self, |counts| counts.held = false);
        let _still_busy = timeout(patience.max(DRAIN), self.until(|counts| counts.calls == 0)).await;
        held
    }

    async fn until(&self, condition: impl Fn(&Counts) -> bool) {
        let _never_closed = self.0.subscribe().wait_for(condition).await.is_ok();
    }
}

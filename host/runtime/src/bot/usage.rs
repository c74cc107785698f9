//! Who is using a bot from outside, and who wants its place.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::Instant;

#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    pub holds: usize,
    /// When the last hold that counts as use was given up. None if there was none since the bot woke.
    pub last_use: Option<Instant>,
    /// It is to sleep now if it can.
    pub is_crowded_out: bool,
}

#[derive(Default)]
pub(super) struct Usage(watch::Sender<Demand>);

/// Keeps a bot from falling asleep for as long as it lives. It does not keep it from being stopped or removed.
pub struct Hold {
    usage: Arc<Usage>,
    /// Whether the bot's time until sleep begins anew after it.
    is_use: bool,
}

impl Usage {
    pub fn hold(self: &Arc<Self>, is_use: bool) -> Hold {
        self.0.send_modify(|demand| demand.holds += 1);
        Hold { usage: self.clone(), is_use }
    }

    pub fn now(&self) -> Demand {
        *self.0.borrow()
    }

    pub fn change(&self, change: impl FnOnce(&mut Demand)) {
        self.0.send_modify(change);
    }

    pub async fn until(&self, is_so: impl Fn(&Demand) -> bool) {
        let _the_sender_is_ours = self.0.subscribe().wait_for(is_so).await.is_ok();
    }
}

impl Clone for Hold {
    fn clone(&self) -> Self {
        self.usage.hold(self.is_use)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.usage.change(|demand| {
            demand.holds -= 1;
            demand.last_use = self.is_use.then(Instant::now).or(demand.last_use);
        });
    }
}

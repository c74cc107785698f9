use std::cell::RefCell;

use insula_sdk::{Error, Instant, LampState, Result, clock};

use crate::host::Checks;

/// The time of each attempt to reach a platform, for as long as that is down.
#[derive(Default)]
pub struct Outage(RefCell<Option<Vec<Instant>>>);

impl Outage {
    /// For a fake platform to ask at each request or connection.
    pub fn admit(&self) -> Result<()> {
        let Some(attempts) = &mut *self.0.borrow_mut() else { return Ok(()) };
        attempts.push(clock::now());
        Err(Error::Unavailable("the connection was refused".into()))
    }

    /// What every chat World must do once `cut` has ended its connections. `post` has a listed person write.
    pub fn assert_is_sat_out(&self, host: &impl Checks, cut: impl FnOnce(), post: impl Fn(&str)) {
        post("before the outage");
        host.woken_by("before the outage");
        let (began, events) = (clock::now(), host.events_with("", "").len());
        self.0.replace(Some(Vec::new()));
        cut();
        host.lamp(LampState::Error, ".");
        let times = host.until("attempts at three times", || {
            let mut times = self.0.borrow().clone()?;
            times.dedup();
            times.first_chunk::<3>().copied()
        });
        host.lamp(LampState::Error, ".");
        self.0.take();

        let waits = [times[0] - began, times[1] - times[0], times[2] - times[1]];
        for (wait, least) in waits.into_iter().zip([500, 1000, 2000]) {
            assert!((least..=least * 5 / 4).contains(&wait), "it waited {waits:?} ms");
        }
        host.online();
        assert_eq!(host.events_with("", "").len(), events, "an event would wake the model");
        post("after the outage");
        host.woken_by("after the outage");
    }
}

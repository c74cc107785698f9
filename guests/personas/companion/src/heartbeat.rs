//! Wakes the bot when nothing else does, less and less often. A guest's conversation has none.

use std::cell::Cell;

use insula_sdk::events::{self, Deferred};
use insula_sdk::{Event, Instant, NewEvent, Origin, Result, Timer, WakeUp, clock, conversations, timers};
use serde::{Deserialize, Serialize};

use crate::prompts;
use crate::settings::Settings;
use crate::sleep::Sleep;
use crate::sources::is_world;
use crate::time::{self, MINUTE};

pub const TIMER: &str = "heartbeat";

/// The timer's payload.
#[derive(Serialize, Deserialize)]
struct Pulse {
    quiet_since: Instant,
    shortest_gap: i64,
    longest_gap: i64,
}

impl Pulse {
    fn new(settings: &Settings, quiet_since: Instant) -> Self {
        let shortest_gap = ((settings.heartbeat_minutes * MINUTE as f64) as i64).max(1);
        let longest_gap = ((settings.heartbeat_max_minutes * MINUTE as f64) as i64).max(shortest_gap);
        Self { quiet_since, shortest_gap, longest_gap }
    }

    /// Waiting as long again as it has been quiet doubles the gap at each beat, with no counter to store.
    fn next_beat(&self, now: Instant) -> Instant {
        now + ((now - self.quiet_since).max(0) + self.shortest_gap).min(self.longest_gap)
    }

    async fn start(&self) -> Result<()> {
        let at = self.next_beat(self.quiet_since);
        timers::set(Timer { id: TIMER.into(), at, payload: serde_json::to_string(self)? }).await
    }
}

fn is_on(settings: &Settings) -> bool {
    settings.heartbeat_minutes > 0.0 && conversations::is_main()
}

/// Brings the timer in line with the settings. One that already is keeps its time, and nothing is written.
pub async fn follow(settings: &Settings) -> Result<()> {
    let timer = timers::all().await?.into_iter().find(|timer| timer.id == TIMER);
    if !is_on(settings) {
        return if timer.is_some() { timers::cancel(TIMER.into()).await.map(drop) } else { Ok(()) };
    }
    let wanted = Pulse::new(settings, clock::now());
    match timer.and_then(|timer| serde_json::from_str::<Pulse>(&timer.payload).ok()) {
        Some(pulse) if (pulse.shortest_gap, pulse.longest_gap) == (wanted.shortest_gap, wanted.longest_gap) => Ok(()),
        _ => wanted.start().await,
    }
}

/// Only a World's event ends the quiet. What the bot does by itself must not keep the beat fast.
pub async fn delivering(events: &[Event], settings: &Settings) -> Result<()> {
    if is_on(settings) && events.iter().any(|event| is_world(&event.source)) {
        Pulse::new(settings, clock::now()).start().await?;
    }
    Ok(())
}

#[derive(Default)]
pub struct Heartbeat {
    /// When the quiet began, while a beat waits to be delivered.
    waiting: Cell<Option<Instant>>,
}

impl Heartbeat {
    /// The beat is deferred, so that all those of a long pause come to one, and a restart drops it.
    pub async fn due(&self, timer: &Timer) -> Result<WakeUp> {
        let settings = Settings::now()?;
        if !is_on(&settings) {
            return Ok(WakeUp::default());
        }
        let pulse = Pulse::new(&settings, serde_json::from_str::<Pulse>(&timer.payload)?.quiet_since);
        if Sleep::current().is_none() {
            self.waiting.set(Some(pulse.quiet_since));
            let beat = Deferred { key: TIMER.into(), payload: "null".into(), origin: Origin::Internal, trigger: None };
            events::push_deferred(beat).await?;
        }
        Ok(WakeUp { events: Vec::new(), again: Some(pulse.next_beat(clock::now())) })
    }

    pub async fn render(&self) -> Result<Option<NewEvent>> {
        let Some(since) = self.waiting.take().filter(|_| Sleep::current().is_none()) else { return Ok(None) };
        let quiet = time::duration(clock::now() - since);
        let beat = prompts::HEARTBEAT.event(&[("quiet", quiet.as_str())]).await?;
        Ok(beat.map(|beat| NewEvent { ephemeral: true, ..beat }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gap_doubles_up_to_its_limit() {
        let pulse = Pulse::new(&Settings { heartbeat_minutes: 30.0, ..Settings::defaults() }, 0);
        let mut now = 0;
        for minutes in [30, 60, 120, 240, 480, 480] {
            assert_eq!(pulse.next_beat(now) - now, minutes * MINUTE);
            now = pulse.next_beat(now);
        }
    }
}

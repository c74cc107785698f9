//! Notices a World that sends so much that delivering it would be dear.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use crate::alarms::AlarmKind;
use crate::bot::Core;
use crate::bus::{Payload, Queued};
use crate::event::Origin;

const EVENTS_A_MINUTE: f64 = 500.0;
const TOKENS_A_MINUTE: f64 = 100_000.0;
/// A larger event is cut at delivery, and one alone is no flood.
const MOST_TOKENS_OF_ONE: u64 = 10_000;

/// By source, its recent events as a share of a flood, and when that was so. The share fades by e each minute.
#[derive(Default)]
pub(crate) struct Inflow(BTreeMap<Arc<str>, (f64, Instant)>);

impl Inflow {
    fn add(&mut self, item: &Queued, now: Instant) -> f64 {
        let share = (item.tokens.min(MOST_TOKENS_OF_ONE) as f64 / TOKENS_A_MINUTE).max(1.0 / EVENTS_A_MINUTE);
        let level = self.0.entry(item.source.clone()).or_insert((0.0, now));
        *level = (faded(*level, now) + share, now);
        level.0
    }
}

fn faded((level, then): (f64, Instant), now: Instant) -> f64 {
    level * (-(now - then).as_secs_f64() / 60.0).exp()
}

impl Core {
    /// Candidates do not count, since their World chooses among them.
    pub(crate) fn note_inflow(&self, item: &Queued) {
        let counts = item.origin == Origin::External && !matches!(item.payload, Payload::Candidate { .. });
        if counts && self.inflow.lock().add(item, Instant::now()) >= 1.0 && !self.has_alarm(AlarmKind::Flood) {
            let advice = "hide that World, or pause the bot and discard what is pending";
            let source = &item.source;
            let message = format!(
                "`{source}` sends a flood of events, and the model is paid to read each; to end that, {advice}"
            );
            self.raise(AlarmKind::Flood, message);
        }
    }

    /// A flood is over once it has ebbed and what it left has been delivered or discarded.
    pub(crate) fn review_floods(&self) {
        let now = Instant::now();
        let mut inflow = self.inflow.lock();
        let is_flooding = |source: &str, level| {
            faded(level, now) >= 0.5 || self.bus.lock().backlog_of(source).items as f64 >= EVENTS_A_MINUTE
        };
        inflow.0.retain(|source, level| is_flooding(source, *level));
        if inflow.0.is_empty() {
            self.clear_alarm(AlarmKind::Flood);
        }
    }
}

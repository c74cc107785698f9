//! Notices slow trouble: a World that sends so much that delivering it would be dear, and events that wait too long.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::health::Health;
use crate::inbox::bus::Bus;
use crate::inbox::queued::{Payload, Queued};
use crate::types::{AlarmKind, Now, Origin};

const CHECK_EVERY: Duration = Duration::from_secs(2 * 60);
const STALLED_AFTER: Duration = Duration::from_secs(5 * 60);
const REPEAT_AFTER: [Duration; 2] = [Duration::from_secs(15 * 60), Duration::from_secs(60 * 60)];
const EVENTS_A_MINUTE: f64 = 500.0;
const TOKENS_A_MINUTE: f64 = 100_000.0;
/// A larger event is cut at delivery, and one alone is no flood.
const MOST_TOKENS_OF_ONE: u64 = 10_000;

#[derive(Default)]
pub(crate) struct Watchdog {
    /// By source, its recent events as a share of a flood, and when that was so. The share fades by e each minute.
    inflow: BTreeMap<Arc<str>, (f64, Instant)>,
    /// None until the bot is started.
    next_check: Option<Instant>,
    has_checked: bool,
    /// When a stall was first reported, and how often since.
    reported: Option<(Instant, usize)>,
}

fn faded((level, then): (f64, Instant), now: Instant) -> f64 {
    level * (-(now - then).as_secs_f64() / 60.0).exp()
}

/// The source of an external event that has waited too long with no pause or gate in its way, and for how long.
pub(crate) fn stalled_event(bus: &Bus, now: Instant) -> Option<(Arc<str>, Duration)> {
    let oldest = bus.oldest_unexplained().map(|item| (item.source.clone(), now - item.arrived));
    oldest.filter(|(_, waited)| *waited > STALLED_AFTER)
}

impl Watchdog {
    pub fn start(&mut self, now: Instant) {
        self.next_check = Some(now + CHECK_EVERY);
    }

    /// A bot with nothing to watch is not woken.
    pub fn next_deadline(&self, bus: &Bus, health: &Health) -> Option<Instant> {
        let time_may_end = [AlarmKind::Flood, AlarmKind::Delivery, AlarmKind::Budget, AlarmKind::BudgetWarning];
        let is_needed = !self.has_checked
            || !self.inflow.is_empty()
            || bus.has_immediate()
            || time_may_end.into_iter().any(|kind| health.has(kind));
        self.next_check.filter(|_| is_needed)
    }

    /// Whether it is time for a check. If so, the next is due a period later.
    pub fn begin_check(&mut self, now: Instant) -> bool {
        let is_due = self.next_check.is_some_and(|at| at <= now);
        if is_due {
            (self.next_check, self.has_checked) = (Some(now + CHECK_EVERY), true);
        }
        is_due
    }

    /// Candidates do not count, since their World chooses among them.
    pub fn note_inflow(&mut self, item: &Queued, health: &mut Health, now: Now) {
        if item.origin != Origin::External || matches!(item.payload, Payload::Candidate { .. }) {
            return;
        }
        let share = (item.tokens.min(MOST_TOKENS_OF_ONE) as f64 / TOKENS_A_MINUTE).max(1.0 / EVENTS_A_MINUTE);
        let level = self.inflow.entry(item.source.clone()).or_insert((0.0, now.instant));
        *level = (faded(*level, now.instant) + share, now.instant);
        if level.0 >= 1.0 && !health.has(AlarmKind::Flood) {
            let advice = "hide that World, or pause the bot and discard what is pending";
            let source = &item.source;
            let message = format!(
                "`{source}` sends a flood of events, and the model is paid to read each; to end that, {advice}"
            );
            health.raise(AlarmKind::Flood, message, now.wall);
        }
    }

    pub fn forget_inflow(&mut self, health: &mut Health) {
        self.inflow.clear();
        health.clear(AlarmKind::Flood);
    }

    /// A flood is over once it has ebbed and what it left has been delivered or discarded.
    pub fn review_floods(&mut self, bus: &Bus, health: &mut Health, now: Instant) {
        self.inflow.retain(|source, level| {
            faded(*level, now) >= 0.5 || bus.backlog_of(source).items as f64 >= EVENTS_A_MINUTE
        });
        if self.inflow.is_empty() {
            health.clear(AlarmKind::Flood);
        }
    }

    /// Raises the alarm, and logs it again twice if it lasts.
    pub fn report_stall(&mut self, (source, waited): (Arc<str>, Duration), health: &mut Health, now: Now) {
        let message = format!("an event from `{source}` has waited {} minutes for delivery", waited.as_secs() / 60);
        if !health.has(AlarmKind::Delivery) {
            self.reported = Some((now.instant, 0));
        }
        if let Some((first, repeats)) = &mut self.reported
            && REPEAT_AFTER.get(*repeats).is_some_and(|after| now.instant - *first >= *after)
        {
            *repeats += 1;
            tracing::error!("{message}");
        }
        health.raise(AlarmKind::Delivery, message, now.wall);
    }
}

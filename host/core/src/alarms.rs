//! Conditions that need the operator, and the watch that notices slow trouble.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::bot::{Core, keys};
use crate::clock::Millis;
use crate::error::{Error, ErrorKind};
use crate::plugin::Moment;
use crate::status::Update;
use crate::store::Write;

const CHECK_EVERY: Duration = Duration::from_secs(2 * 60);
const STALLED_AFTER: Duration = Duration::from_secs(5 * 60);
const REPEAT_AFTER: [Duration; 2] = [Duration::from_secs(15 * 60), Duration::from_secs(60 * 60)];
const FAILURES_KEPT_MS: Millis = 3_600_000;
const FAILURES_FOR_ALARM: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AlarmKind {
    /// The database cannot be read or written.
    Store,
    /// There is no provider, or it refuses the bot's requests.
    Provider,
    /// Model calls keep failing.
    Failures,
    /// A spending cap holds the bot.
    Budget,
    /// Four fifths of a spending cap are used.
    BudgetWarning,
    /// A model call gives next to no output.
    Slow,
    /// The last turn left somebody without an answer, or its work undone.
    Unanswered,
    /// A World sends far more events than is usual.
    Flood,
    /// The main loop has ended on a fault in Insula.
    Crashed,
    /// The disk has little room left.
    Disk,
    /// A mount has crashed so often that it was given up on for now.
    Parked,
    /// The prefix leaves no room in the model's window.
    Prefix,
    /// The Persona gives no prefix or no sessions.
    Persona,
    /// Events wait and nothing explains it.
    Delivery,
    /// The provider seems to cut requests without saying so.
    Truncation,
    /// Two mounts offer a tool of one name.
    ToolClash,
    /// The provider refuses a tool, or takes fewer than the bot has.
    ToolsLeftOut,
}

/// What the operator has to look at to end an alarm. Each client knows its own way there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    Provider,
    /// The model's price, or else the cap on cost that needs it.
    Price,
    Caps,
    Worlds,
    Persona,
    /// The prompts, the Worlds that add to them, or the model's window.
    Prefix,
    Storage,
    Log,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alarm {
    pub kind: AlarmKind,
    pub cure: Cure,
    pub message: String,
    pub since: Millis,
}

pub(crate) type Alarms = BTreeMap<AlarmKind, Alarm>;

/// By mount, why it is parked.
pub(crate) type Parked = BTreeMap<Arc<str>, String>;

/// Keeps a mount in the alarm `Parked` until it is dropped.
pub struct Parking {
    core: Weak<Core>,
    id: Arc<str>,
}

impl Parking {
    pub(crate) fn begin(core: Weak<Core>, id: Arc<str>, cause: &str) -> Self {
        let parking = Self { core, id };
        parking.set(Some(cause));
        parking
    }

    fn set(&self, cause: Option<&str>) {
        let Some(core) = self.core.upgrade() else { return };
        let mut parked = core.parked.lock();
        match cause {
            Some(cause) => parked.insert(self.id.clone(), cause.into()),
            None => parked.remove(&self.id),
        };
        let line = |(id, cause)| format!("`{id}` keeps failing, and is tried again only now and then: {cause}");
        let lines: Vec<String> = parked.iter().map(line).collect();
        core.set_alarm(AlarmKind::Parked, (!lines.is_empty()).then(|| lines.join("; ")));
    }
}

impl Drop for Parking {
    fn drop(&mut self) {
        self.set(None);
    }
}

/// Failed model calls of the last hour.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Failures {
    at: Vec<Millis>,
    /// When the present run of failures began, and how many it has had.
    run: Option<(Millis, u32)>,
}

impl Failures {
    pub fn within(&self, ms: u64, now: Millis) -> usize {
        let from = now - ms.min(FAILURES_KEPT_MS as u64) as Millis;
        self.at.iter().filter(|at| **at >= from).count()
    }
}

impl Core {
    /// Logs the alarm once. While it stands, only its message is kept current.
    pub(crate) fn raise(&self, kind: AlarmKind, message: String) {
        let (since, cure) = (self.now(), self.cure_for(kind));
        let mut alarms = self.alarms.lock();
        let alarm = alarms.entry(kind).or_insert_with(|| {
            tracing::error!("{message}");
            Alarm { kind, cure, message: String::new(), since }
        });
        if alarm.message != message {
            (alarm.message, alarm.cure) = (message, cure);
            self.publish(Update::Changed);
        }
    }

    fn cure_for(&self, kind: AlarmKind) -> Cure {
        match kind {
            AlarmKind::Provider | AlarmKind::Failures | AlarmKind::Slow | AlarmKind::Truncation => Cure::Provider,
            AlarmKind::Budget if self.missing_price().is_some() => Cure::Price,
            AlarmKind::Budget | AlarmKind::BudgetWarning => Cure::Caps,
            AlarmKind::Flood | AlarmKind::ToolClash | AlarmKind::ToolsLeftOut | AlarmKind::Parked => Cure::Worlds,
            AlarmKind::Persona => Cure::Persona,
            AlarmKind::Prefix => Cure::Prefix,
            AlarmKind::Store | AlarmKind::Disk => Cure::Storage,
            AlarmKind::Unanswered | AlarmKind::Crashed | AlarmKind::Delivery => Cure::Log,
        }
    }

    /// The source of an external event that has waited too long for no known reason, and for how long.
    fn stalled_event(&self) -> Option<(Arc<str>, Duration)> {
        let explained = self.has_alarm(AlarmKind::Budget) || !self.approvals().is_empty();
        let oldest = self.bus.lock().oldest_unexplained().map(|item| (item.source.clone(), item.arrived.elapsed()));
        oldest.filter(|(_, waited)| *waited > STALLED_AFTER && !explained)
    }

    pub(crate) fn review_delivery(&self) {
        if self.has_alarm(AlarmKind::Delivery) && self.stalled_event().is_none() {
            self.clear_alarm(AlarmKind::Delivery);
        }
    }

    /// For a reservation under the caps that failed.
    pub(crate) fn raise_refusal(&self, why: &Error) {
        let kind = if why.kind == ErrorKind::Limit { AlarmKind::Budget } else { AlarmKind::Store };
        self.clear_alarm(AlarmKind::BudgetWarning);
        self.raise(kind, why.message.clone());
    }

    /// For conditions that are watched outside Core. With no message, the alarm is over.
    pub fn set_alarm(&self, kind: AlarmKind, message: Option<String>) {
        match message {
            Some(message) => self.raise(kind, message),
            None => self.clear_alarm(kind),
        }
    }

    pub(crate) fn has_alarm(&self, kind: AlarmKind) -> bool {
        self.alarms.lock().contains_key(&kind)
    }

    pub(crate) fn clear_alarm(&self, kind: AlarmKind) {
        if let Some(alarm) = self.alarms.lock().remove(&kind) {
            tracing::info!("no longer so: {}", alarm.message);
            self.publish(Update::Changed);
        }
    }

    pub(crate) fn note_failure(&self, why: &str) -> Write {
        let now = self.now();
        let mut failures = self.failures.lock();
        failures.at.retain(|at| *at >= now - FAILURES_KEPT_MS);
        failures.at.push(now);
        let (_, count) = failures.run.get_or_insert((now, 0));
        *count += 1;
        if *count >= FAILURES_FOR_ALARM {
            self.raise(AlarmKind::Failures, format!("{count} model calls in a row have failed: {why}"));
        }
        self.activity.lock().last_error = Some(why.into());
        Write::save(keys::FAILURES, &*failures)
    }

    pub(crate) fn note_success(&self) -> Option<Write> {
        if !self.is_on_fallback() {
            self.clear_alarm(AlarmKind::Provider);
        }
        self.clear_alarm(AlarmKind::Failures);
        self.activity.lock().last_error = None;
        let mut failures = self.failures.lock();
        let (since, count) = failures.run.take()?;
        self.tell_persona(Moment::Recovered { failures: count, quiet_ms: (self.now() - since).max(0) as u64 });
        Some(Write::save(keys::FAILURES, &*failures))
    }
}

/// Ends the alarms that time alone ends. Raises one while an external event waits too long, and says so again twice.
pub(crate) async fn watch_delivery(core: Arc<Core>) {
    let mut reported: Option<(Instant, usize)> = None;
    while core.closing.run_until_cancelled(sleep(CHECK_EVERY)).await.is_some() {
        core.review_floods();
        core.review_caps().await;
        let Some((source, waited)) = core.stalled_event() else {
            core.clear_alarm(AlarmKind::Delivery);
            continue;
        };
        let message = format!("an event from `{source}` has waited {} minutes for delivery", waited.as_secs() / 60);
        if !core.has_alarm(AlarmKind::Delivery) {
            reported = Some((Instant::now(), 0));
        }
        if let Some((first, repeats)) = &mut reported
            && REPEAT_AFTER.get(*repeats).is_some_and(|after| first.elapsed() >= *after)
        {
            *repeats += 1;
            tracing::error!("{message}");
        }
        core.raise(AlarmKind::Delivery, message);
    }
}

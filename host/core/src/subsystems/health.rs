//! What the operator has to know: alarms, failed model calls, and who was left without an answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ports::Write;
use crate::types::{Alarm, AlarmKind, ConversationId, Cure, Lapse, Millis, Moment, keys};

const FAILURES_KEPT_MS: Millis = 3_600_000;
const FAILURES_FOR_ALARM: u32 = 5;
const SAME_NEWS_MS: Millis = 60_000;
const LAPSES_KEPT: usize = 20;
const LAPSES_KEPT_MS: Millis = 24 * 3_600_000;

/// Failed model calls of the last hour.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Failures {
    at: Vec<Millis>,
    /// When the present run of failures began, and how many it has had.
    run: Option<(Millis, u32)>,
}

/// What stands for a message about a guest, which may name or quote them, in the owner's chat.
const ABOUT_A_GUEST: &str = "something went wrong in a guest's conversation; the console says where and why";

/// What the owner is to hear of, though it is no lasting condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    FailedTurn,
    Share,
}

#[derive(Default)]
struct Trouble {
    message: String,
    since: Millis,
    about: ConversationId,
}

impl Trouble {
    fn for_the_owner(&self) -> &str {
        if self.about.is_main() { &self.message } else { ABOUT_A_GUEST }
    }
}

#[derive(Default)]
pub(crate) struct Health {
    /// The conversation that is being decided for, and so what any trouble that is noted now is about.
    pub about: ConversationId,
    alarms: BTreeMap<AlarmKind, Trouble>,
    news: BTreeMap<News, Trouble>,
    /// By mount, why it is parked.
    parked: BTreeMap<Arc<str>, String>,
    /// Model calls that give next to no output.
    slow_calls: u32,
    failures: Failures,
    /// Newest first.
    lapses: Vec<Lapse>,
    last_error: Option<Trouble>,
    has_changed: bool,
}

fn cure_for(kind: AlarmKind, lacks_price: bool) -> Cure {
    match kind {
        AlarmKind::Provider | AlarmKind::Failures | AlarmKind::Slow | AlarmKind::Truncation => Cure::Provider,
        AlarmKind::Budget if lacks_price => Cure::Price,
        AlarmKind::Budget | AlarmKind::BudgetWarning => Cure::Caps,
        AlarmKind::Flood | AlarmKind::ToolClash | AlarmKind::ToolsLeftOut | AlarmKind::Parked => Cure::Worlds,
        AlarmKind::Persona => Cure::Persona,
        AlarmKind::Prefix => Cure::Prefix,
        AlarmKind::Store | AlarmKind::Disk => Cure::Storage,
        AlarmKind::Unanswered | AlarmKind::Crashed | AlarmKind::Delivery => Cure::Log,
    }
}

impl Health {
    pub fn new(failures: Failures, lapses: Vec<Lapse>) -> Self {
        Self { failures, lapses, ..Self::default() }
    }

    /// Logs the alarm once. While it stands, only its message is kept current.
    pub fn raise(&mut self, kind: AlarmKind, message: String, now: Millis) {
        let known = self.alarms.entry(kind).or_insert_with(|| {
            tracing::error!("{message}");
            Trouble { since: now, ..Trouble::default() }
        });
        self.has_changed |= known.message != message;
        (known.message, known.about) = (message, self.about.clone());
    }

    pub fn clear(&mut self, kind: AlarmKind) {
        if let Some(Trouble { message, about, .. }) = self.alarms.remove(&kind) {
            tracing::info!(conversation = (!about.is_main()).then(|| about.as_str()), "no longer so: {message}");
            self.has_changed = true;
        }
    }

    /// With no message, the alarm is over.
    pub fn set(&mut self, kind: AlarmKind, message: Option<String>, now: Millis) {
        match message {
            Some(message) => self.raise(kind, message, now),
            None => self.clear(kind),
        }
    }

    pub fn has(&self, kind: AlarmKind) -> bool {
        self.alarms.contains_key(&kind)
    }

    pub fn alarms(&self, lacks_price: bool) -> Vec<Alarm> {
        let alarm = |(kind, Trouble { message, since, about }): (&AlarmKind, &Trouble)| Alarm {
            kind: *kind,
            cure: cure_for(*kind, lacks_price),
            message: message.clone(),
            since: *since,
            conversation: about.clone(),
        };
        self.alarms.iter().map(alarm).collect()
    }

    /// Whether any stands that a sleep would lose. What `Unanswered` says is stored as a lapse.
    pub fn has_lasting_alarms(&self) -> bool {
        self.alarms.keys().any(|kind| *kind != AlarmKind::Unanswered)
    }

    /// Ends the alarm if it arose in the conversation that is being decided for.
    pub fn clear_own(&mut self, kind: AlarmKind) {
        if self.alarms.get(&kind).is_some_and(|alarm| alarm.about == self.about) {
            self.clear(kind);
        }
    }

    /// More of a kind within a few seconds is the same news.
    pub fn note_news(&mut self, kind: News, message: String, now: Millis) {
        if self.news.get(&kind).is_none_or(|known| now - known.since > SAME_NEWS_MS) {
            let about = if kind == News::Share { ConversationId::MAIN } else { self.about.clone() };
            self.news.insert(kind, Trouble { message, since: now, about });
        }
    }

    /// All that the owner should know: its topic, since when, and in words that give no guest away.
    pub fn tidings(&self) -> impl Iterator<Item = (String, Millis, &str)> {
        let alarms = self.alarms.iter().filter(|(kind, _)| **kind != AlarmKind::Unanswered);
        let alarms = alarms.map(|(kind, alarm)| (format!("{kind:?}"), alarm));
        let news = self.news.iter().map(|(kind, news)| (format!("{kind:?}"), news));
        alarms.chain(news).map(|(topic, trouble)| (topic, trouble.since, trouble.for_the_owner()))
    }

    /// Drops all that may name or quote the guest. Returns what makes that last.
    pub fn forget(&mut self, guest: &ConversationId) -> Write {
        self.alarms.retain(|_, alarm| alarm.about != *guest);
        self.news.retain(|_, news| news.about != *guest);
        self.last_error.take_if(|error| error.about == *guest);
        self.lapses.retain(|lapse| lapse.conversation != *guest);
        self.has_changed = true;
        Write::save(keys::LAPSES, &self.lapses)
    }

    /// Why the model cannot be asked, by the first of these alarms that stands or else by the last error. What was said
    /// of another guest's request is passed over.
    pub fn cause_among(&self, kinds: &[AlarmKind]) -> Option<&str> {
        let mut known = kinds.iter().filter_map(|kind| self.alarms.get(kind)).chain(&self.last_error);
        known.find(|trouble| trouble.about.is_main() || trouble.about == self.about).map(|trouble| &*trouble.message)
    }

    /// Whether an alarm has begun, ended or changed since this was last asked.
    pub fn take_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// With no cause, the mount is parked no longer.
    pub fn set_parked(&mut self, id: Arc<str>, cause: Option<String>, now: Millis) {
        match cause {
            Some(cause) => self.parked.insert(id, cause),
            None => self.parked.remove(&id),
        };
        let line = |(id, cause)| format!("`{id}` keeps failing, and is tried again only now and then: {cause}");
        let lines: Vec<String> = self.parked.iter().map(line).collect();
        self.set(AlarmKind::Parked, (!lines.is_empty()).then(|| lines.join("; ")), now);
    }

    pub fn begin_slow_call(&mut self) {
        self.slow_calls += 1;
    }

    pub fn end_slow_call(&mut self) {
        self.slow_calls -= 1;
        if self.slow_calls == 0 {
            self.clear(AlarmKind::Slow);
        }
    }

    /// Why the last model call failed, until one works or the provider is changed.
    pub fn last_error(&self) -> Option<&str> {
        self.last_error.as_ref().map(|error| error.message.as_str())
    }

    pub fn last_error_about(&self) -> ConversationId {
        self.last_error.as_ref().map(|error| error.about.clone()).unwrap_or_default()
    }

    pub fn failures_within(&self, ms: u64, now: Millis) -> usize {
        let from = now - ms.min(FAILURES_KEPT_MS as u64) as Millis;
        self.failures.at.iter().filter(|at| **at >= from).count()
    }

    pub fn note_failure(&mut self, why: &str, now: Millis) -> Write {
        self.failures.at.retain(|at| *at >= now - FAILURES_KEPT_MS);
        self.failures.at.push(now);
        let (since, count) = self.failures.run.map_or((now, 1), |(since, count)| (since, count + 1));
        self.failures.run = Some((since, count));
        if count >= FAILURES_FOR_ALARM {
            self.raise(AlarmKind::Failures, format!("{count} model calls in a row have failed: {why}"), now);
        }
        self.last_error = Some(Trouble { message: why.into(), since: now, about: self.about.clone() });
        Write::save(keys::FAILURES, &self.failures)
    }

    /// If that ends a run of failures: what to store, and what to tell the Persona.
    pub fn note_success(&mut self, now: Millis) -> Option<(Write, Moment)> {
        self.forget_errors();
        let (since, failures) = self.failures.run.take()?;
        let recovered = Moment::Recovered { failures, quiet_ms: (now - since).max(0) as u64 };
        Some((Write::save(keys::FAILURES, &self.failures), recovered))
    }

    pub fn forget_errors(&mut self) {
        self.last_error = None;
        self.clear(AlarmKind::Failures);
    }

    /// The last day's, newest first.
    pub fn lapses(&self, now: Millis) -> Vec<Lapse> {
        self.lapses.iter().take_while(|lapse| lapse.ts >= now - LAPSES_KEPT_MS).cloned().collect()
    }

    pub fn note_lapse(&mut self, message: String, now: Millis) -> Write {
        if self.has(AlarmKind::Unanswered) {
            tracing::error!("{message}");
        }
        self.raise(AlarmKind::Unanswered, message.clone(), now);
        self.lapses = self.lapses(now);
        self.note_news(News::FailedTurn, message.clone(), now);
        self.lapses.retain(|lapse| lapse.message != message || lapse.conversation != self.about);
        self.lapses.insert(0, Lapse { ts: now, conversation: self.about.clone(), message });
        self.lapses.truncate(LAPSES_KEPT);
        Write::save(keys::LAPSES, &self.lapses)
    }
}

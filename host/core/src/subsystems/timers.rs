//! One-shot timers that outlive restarts. A timer leaves the store in the transaction that stores its wake-up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::Instant;

use crate::ports::Timer;
use crate::types::{Millis, Now};

const LONGEST_RETRY_MS: Millis = 15 * 60_000;

struct Entry {
    timer: Arc<Timer>,
    /// When to call the plugin: `timer.at`, later after a failure, and none until `set` has returned.
    fire_at: Option<Millis>,
    failures: u32,
}

/// One owner's timers. They fire one at a time, in time order, so a slow mount delays only its own.
#[derive(Default)]
struct Schedule {
    entries: BTreeMap<String, Entry>,
    /// The entries that have a `fire_at`.
    armed: BTreeSet<(Millis, String)>,
    is_firing: bool,
}

impl Schedule {
    fn remove(&mut self, id: &str) -> Option<Entry> {
        let entry = self.entries.remove(id)?;
        entry.fire_at.inspect(|at| _ = self.armed.remove(&(*at, id.into())));
        Some(entry)
    }

    fn insert(&mut self, entry: Entry) {
        self.remove(&entry.timer.id);
        self.armed.extend(entry.fire_at.map(|at| (at, entry.timer.id.clone())));
        self.entries.insert(entry.timer.id.clone(), entry);
    }

    fn next(&self) -> Option<&(Millis, String)> {
        self.armed.first().filter(|_| !self.is_firing)
    }
}

#[derive(Default)]
pub(crate) struct Timers {
    by_owner: BTreeMap<String, Schedule>,
}

impl Timers {
    pub fn new(stored: Vec<(String, Timer)>) -> Self {
        let mut timers = Self::default();
        stored.into_iter().for_each(|(owner, timer)| timers.set(owner, Some(timer.at), timer));
        timers
    }

    /// Soonest first. They are shared, so that nobody copies payloads while the task waits.
    pub fn of(&self, owner: &str) -> Vec<Arc<Timer>> {
        let entries = self.by_owner.get(owner).into_iter().flat_map(|schedule| schedule.entries.values());
        let mut own: Vec<_> = entries.map(|entry| entry.timer.clone()).collect();
        own.sort_by_key(|timer| timer.at);
        own
    }

    pub fn get(&self, owner: &str, id: &str) -> Option<&Timer> {
        self.by_owner.get(owner)?.entries.get(id).map(|entry| &*entry.timer)
    }

    /// How many the owner would have with this one set.
    pub fn count_with(&self, owner: &str, id: &str) -> usize {
        let count = self.by_owner.get(owner).map_or(0, |schedule| schedule.entries.len());
        count + usize::from(self.get(owner, id).is_none())
    }

    pub fn is_empty(&self) -> bool {
        self.by_owner.is_empty()
    }

    pub fn is_firing(&self) -> bool {
        self.by_owner.values().any(|schedule| schedule.is_firing)
    }

    /// Each owner, with when its next timer is to fire.
    pub fn next_times(&self) -> impl Iterator<Item = (&str, Millis)> {
        let time = |entry: &Entry| entry.fire_at.unwrap_or(entry.timer.at);
        let first = move |schedule: &Schedule| schedule.entries.values().map(time).min();
        self.by_owner.iter().filter_map(move |(owner, schedule)| Some((owner.as_str(), first(schedule)?)))
    }

    /// Each timer's owner and id.
    pub fn keys(&self) -> impl Iterator<Item = (&String, &String)> {
        self.by_owner.iter().flat_map(|(owner, schedule)| schedule.entries.keys().map(move |id| (owner, id)))
    }

    pub fn set(&mut self, owner: String, fire_at: Option<Millis>, timer: Timer) {
        self.by_owner.entry(owner).or_default().insert(Entry { timer: timer.into(), fire_at, failures: 0 });
    }

    /// Lets a timer fire that was set with no time to fire at.
    pub fn arm(&mut self, owner: &str, id: &str) {
        if let Some(timer) = self.get(owner, id).cloned() {
            self.set(owner.into(), Some(timer.at), timer);
        }
    }

    pub fn remove(&mut self, owner: &str, id: &str) {
        self.by_owner.get_mut(owner).and_then(|schedule| schedule.remove(id));
    }

    pub fn remove_owners(&mut self, beginning: &str) {
        self.by_owner.retain(|owner, _| !owner.starts_with(beginning));
    }

    pub fn next_deadline(&self, owner: &str, now: Now) -> Option<Instant> {
        let (at, _) = self.by_owner.get(owner)?.next()?;
        Some(now.next_look_for(*at))
    }

    /// The owner's next timer if it is due. No other of theirs is until `end_firing`.
    pub fn begin_firing(&mut self, owner: &str, now: Millis) -> Option<Timer> {
        let schedule = self.by_owner.get_mut(owner)?;
        let (_, id) = schedule.next().filter(|(at, _)| *at <= now)?;
        let timer = Timer::clone(&schedule.entries.get(id)?.timer);
        schedule.is_firing = true;
        Some(timer)
    }

    /// A timer that `failed` is tried again later, unless it has been set anew meanwhile.
    pub fn end_firing(&mut self, owner: &str, failed: Option<Timer>, now: Millis) {
        let Some(schedule) = self.by_owner.get_mut(owner) else { return };
        schedule.is_firing = false;
        let Some(timer) = failed else { return };
        if let Some(&Entry { failures, .. }) = schedule.entries.get(&timer.id).filter(|entry| *entry.timer == timer) {
            let fire_at = Some(now + (1000 << failures.min(10)).min(LONGEST_RETRY_MS));
            schedule.insert(Entry { timer: timer.into(), fire_at, failures: failures + 1 });
        }
    }
}

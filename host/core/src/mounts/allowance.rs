//! Holds a mount to its share of events, wake-ups and stored state.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::terms::Terms;
use crate::ports::Write;
use crate::types::{Error, Result, StateChanges, Trigger, limits};

/// An event counts once, and once more for each of these that it and its attachments hold.
const BYTES_PER_EVENT: usize = 4096;
const BYTES_PER_KEY: usize = 64;

/// A minute's worth can be used at once, and comes back evenly.
#[derive(Default)]
struct Bucket(Option<(f64, Instant)>);

impl Bucket {
    fn take(&mut self, amount: usize, per_minute: u32, now: Instant) -> bool {
        let full = f64::from(per_minute);
        let left = self.0.map_or(full, |(left, then)| full.min(left + (now - then).as_secs_f64() / 60.0 * full));
        let enough = left >= amount as f64;
        self.0 = Some((if enough { left - amount as f64 } else { left }, now));
        enough
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub events: usize,
    pub bytes: usize,
    pub is_for_guests: bool,
}

/// How much of its allowance a mount has used.
pub(crate) struct Consumption {
    terms: Arc<Terms>,
    events: Bucket,
    /// Apart, so that no flood of theirs keeps the owner's events out.
    guests_events: Bucket,
    wakes: Bucket,
    /// By key, counting the writes that are still on their way to the store.
    state_sizes: HashMap<String, usize>,
    knows_sizes: bool,
}

impl Consumption {
    pub fn new(terms: Arc<Terms>) -> Self {
        let (events, guests_events, wakes, state_sizes) = Default::default();
        Self { terms, events, guests_events, wakes, state_sizes, knows_sizes: false }
    }

    pub fn spend_events(&mut self, Cost { events, bytes, is_for_guests }: Cost, now: Instant) -> Result<()> {
        let limit = self.terms.spec.allowance.events_per_minute;
        let bucket = if is_for_guests { &mut self.guests_events } else { &mut self.events };
        if bucket.take(events + bytes / BYTES_PER_EVENT, limit, now) {
            return Ok(());
        }
        let message = format!("it is over its {limit} events a minute; try again shortly");
        Err(Error::unavailable(self.terms.deny(message).message))
    }

    /// The trigger that the mount gets for the one that it asked for.
    pub fn spend_wake(&mut self, asked: Trigger, now: Instant) -> Trigger {
        let allowance = self.terms.spec.allowance;
        let trigger = asked.min(allowance.most_urgent);
        if trigger < Trigger::Flush || self.wakes.take(1, allowance.wakes_per_minute, now) {
            return trigger;
        }
        self.terms.deny(format!(
            "it is over its {} wake-ups a minute, so its events are debounced",
            allowance.wakes_per_minute
        ));
        Trigger::Debounce
    }

    pub fn knows_sizes(&self) -> bool {
        self.knows_sizes
    }

    /// Of two readings the first stands, since writes may have been counted on top of it.
    pub fn learn_sizes(&mut self, sizes: Vec<(String, usize)>) {
        if !std::mem::replace(&mut self.knows_sizes, true) {
            self.state_sizes = sizes.into_iter().collect();
        }
    }

    /// For when writes that were counted may not have been stored, or the state was replaced.
    pub fn doubt_sizes(&mut self) {
        self.knows_sizes = false;
    }

    pub fn spend_state(&mut self, changes: StateChanges) -> Result<Vec<Write>> {
        limits::at_most("state writes", changes.len(), limits::EVENTS_PER_PUSH)?;
        let sizes = &mut self.state_sizes;
        let mut new = HashMap::new();
        for (key, value) in &changes {
            limits::fits("a state key", key.len(), limits::NAME_BYTES)?;
            limits::fits("a state value", value.as_ref().map_or(0, Vec::len), limits::STATE_VALUE_BYTES)?;
            new.insert(key, value.as_ref().map(Vec::len));
        }
        let cost = |key: &String, size: usize| key.len() + size + BYTES_PER_KEY;
        let freed: usize = new.keys().filter_map(|key| Some(cost(key, *sizes.get(*key)?))).sum();
        let added: usize = new.iter().filter_map(|(key, size)| Some(cost(key, (*size)?))).sum();
        let most = if self.terms.conversation.is_main() { usize::MAX } else { limits::STATE_BYTES_OF_A_GUEST };
        let limit = self.terms.spec.allowance.state_bytes.min(most);
        if added > freed && sizes.iter().map(|(key, size)| cost(key, *size)).sum::<usize>() + added - freed > limit {
            let denial = self.terms.deny(format!("its state would be over its {} MiB", limit >> 20));
            return Err(Error::limit(denial.message));
        }
        for (key, size) in new {
            match size {
                Some(size) => sizes.insert(key.clone(), size),
                None => sizes.remove(key),
            };
        }
        let Terms { conversation, owner, .. } = &*self.terms;
        let put = |(key, value)| Write::Put { conversation: conversation.clone(), owner: owner.clone(), key, value };
        Ok(changes.into_iter().map(put).collect())
    }
}

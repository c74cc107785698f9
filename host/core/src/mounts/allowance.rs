//! Holds a mount to its share of events, wake-ups and stored state.

use std::collections::HashMap;

use tokio::time::Instant;

use super::{Host, Lease};
use crate::bot::Core;
use crate::error::{Error, Result};
use crate::event::Trigger;
use crate::limits;
use crate::store::Write;

/// An event counts once, and once more for each of these that it and its attachments hold.
const BYTES_PER_EVENT: usize = 4096;
const BYTES_PER_KEY: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// A more urgent trigger counts as this one.
    pub most_urgent: Trigger,
    pub events_per_minute: u32,
    /// Past this, triggers that would wake the bot at once are debounced instead.
    pub wakes_per_minute: u32,
    pub state_bytes: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self {
            most_urgent: Trigger::Interrupt,
            events_per_minute: 200_000,
            wakes_per_minute: 600,
            state_bytes: 64 << 20,
        }
    }
}

/// A minute's worth can be used at once, and comes back evenly.
#[derive(Default)]
pub(super) struct Bucket(Option<(f64, Instant)>);

impl Bucket {
    fn take(&mut self, amount: usize, per_minute: u32) -> bool {
        let (now, full) = (Instant::now(), f64::from(per_minute));
        let left = self.0.map_or(full, |(left, then)| full.min(left + (now - then).as_secs_f64() / 60.0 * full));
        let enough = left >= amount as f64;
        self.0 = Some((if enough { left - amount as f64 } else { left }, now));
        enough
    }
}

impl Lease {
    pub fn spend_events(&self, events: usize, bytes: usize) -> Result<()> {
        let limit = self.spec.allowance.events_per_minute;
        if self.event_bucket.lock().take(events + bytes / BYTES_PER_EVENT, limit) {
            return Ok(());
        }
        let message = format!("it is over its {limit} events a minute; try again shortly");
        Err(Error::unavailable(self.deny(message).message))
    }

    /// The trigger that the mount gets for the one that it asked for.
    pub(super) fn spend_wake(&self, asked: Trigger) -> Trigger {
        let allowance = self.spec.allowance;
        let trigger = asked.min(allowance.most_urgent);
        if trigger < Trigger::Flush || self.wake_bucket.lock().take(1, allowance.wakes_per_minute) {
            return trigger;
        }
        self.deny(format!(
            "it is over its {} wake-ups a minute, so its events are debounced",
            allowance.wakes_per_minute
        ));
        Trigger::Debounce
    }
}

pub(super) type StateSizes = Option<HashMap<String, usize>>;

impl Host {
    /// `state_writes` counts its changes at once. If they are not stored after all, the sizes are read anew.
    pub(super) async fn settling_state<T>(&self, commit: impl Future<Output = Result<T>>) -> Result<T> {
        let committed = commit.await;
        if committed.is_err() {
            *self.lease.state_sizes.lock().await = None;
        }
        committed
    }

    pub(super) async fn state_writes(
        &self,
        core: &Core,
        changes: Vec<(String, Option<Vec<u8>>)>,
    ) -> Result<Vec<Write>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        limits::at_most("state writes", changes.len(), limits::EVENTS_PER_PUSH)?;
        let mut known = self.lease.state_sizes.lock().await;
        let sizes = match &mut *known {
            Some(sizes) => sizes,
            none => none.insert(core.store.state_sizes(self.lease.owner.clone()).await?.into_iter().collect()),
        };
        let mut new = HashMap::new();
        for (key, value) in &changes {
            limits::fits("a state key", key.len(), limits::NAME_BYTES)?;
            limits::fits("a state value", value.as_ref().map_or(0, Vec::len), limits::STATE_VALUE_BYTES)?;
            new.insert(key, value.as_ref().map(Vec::len));
        }
        let cost = |key: &String, size: usize| key.len() + size + BYTES_PER_KEY;
        let freed: usize = new.keys().filter_map(|key| Some(cost(key, *sizes.get(*key)?))).sum();
        let added: usize = new.iter().filter_map(|(key, size)| Some(cost(key, (*size)?))).sum();
        let limit = self.lease.spec.allowance.state_bytes;
        if added > freed && sizes.iter().map(|(key, size)| cost(key, *size)).sum::<usize>() + added - freed > limit {
            return Err(Error::limit(
                self.lease.deny(format!("its state would be over its {} MiB", limit >> 20)).message,
            ));
        }
        for (key, size) in new {
            match size {
                Some(size) => sizes.insert(key.clone(), size),
                None => sizes.remove(key),
            };
        }
        Ok(changes.into_iter().map(|(key, value)| Write::Put { owner: self.lease.owner.clone(), key, value }).collect())
    }
}

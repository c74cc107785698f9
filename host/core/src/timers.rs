//! One-shot timers that outlive restarts. A timer leaves the store in the transaction that stores its wake-up.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::bot::Core;
use crate::clock::Millis;
use crate::error::Result;
use crate::event::NewEvent;
use crate::limits;
use crate::mounts::{Host, Mount};
use crate::plugin::WakeUp;
use crate::store::{Timer, Write};

/// The wall clock is read at least this often, because it jumps when a machine sleeps or is set.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const LONGEST_RETRY_MS: Millis = 15 * 60_000;
/// Keeps a timer that repeats at a time already past from spinning.
const SHORTEST_REPEAT_MS: Millis = 100;

struct Entry {
    timer: Timer,
    /// When to call the plugin: `timer.at`, later after a failure, and none until `set` has returned.
    fire_at: Option<Millis>,
    failures: u32,
}

type Key = (String, String);

pub(crate) struct Timers {
    entries: Mutex<BTreeMap<Key, Entry>>,
    /// Held from deciding on a change to having stored it.
    changing: tokio::sync::Mutex<()>,
    pub changed: Notify,
}

/// Lets a new timer fire once the call that set it is over, however that call ends.
struct Arm(Arc<Core>, Key);

impl Drop for Arm {
    fn drop(&mut self) {
        if let Some(entry) = self.0.timers.entries.lock().get_mut(&self.1) {
            entry.fire_at = Some(entry.timer.at);
        }
        self.0.timers.changed.notify_one();
    }
}

impl Timers {
    pub fn new(stored: Vec<(String, Timer)>) -> Self {
        let entries = stored
            .into_iter()
            .map(|(owner, timer)| ((owner, timer.id.clone()), Entry { fire_at: Some(timer.at), timer, failures: 0 }));
        Self { entries: Mutex::new(entries.collect()), changing: tokio::sync::Mutex::default(), changed: Notify::new() }
    }

    pub fn of(&self, owner: &str) -> Vec<Timer> {
        let entries = self.entries.lock();
        let mut own: Vec<_> = entries.iter().filter(|(key, _)| key.0 == owner).map(|(_, e)| e.timer.clone()).collect();
        own.sort_by_key(|timer| timer.at);
        own
    }

    fn next_of(&self, owner: &str) -> Option<(Millis, Timer)> {
        let entries = self.entries.lock();
        let own = entries.range((owner.to_owned(), String::new())..).take_while(|(key, _)| key.0 == owner);
        let next = own.filter_map(|(_, entry)| Some((entry.fire_at?, &entry.timer))).min_by_key(|(at, _)| *at);
        next.map(|(at, timer)| (at, timer.clone()))
    }
}

impl Host {
    pub async fn set_timer(&self, timer: Timer) -> Result<()> {
        let core = self.core()?;
        limits::fits("a timer's id", timer.id.len(), limits::NAME_BYTES)?;
        limits::fits("a timer's payload", timer.payload.len(), limits::JSON_BYTES)?;
        let _changing = core.timers.changing.lock().await;
        let key = (self.lease.owner.clone(), timer.id.clone());
        let others = core.timers.entries.lock().keys().filter(|other| other.0 == key.0 && other.1 != key.1).count();
        limits::at_most("timers", others + 1, limits::TIMERS)?;
        let write = Write::SetTimer { owner: key.0.clone(), timer: timer.clone() };
        let arm = core.submit(vec![write], |core, _| {
            core.timers.entries.lock().insert(key.clone(), Entry { timer, fire_at: None, failures: 0 });
            Arm(core.clone(), key)
        });
        arm.await.map(drop)
    }

    pub async fn cancel_timer(&self, id: &str) -> Result<bool> {
        Ok(self.core()?.remove_timers(|owner, own| owner == self.lease.owner && own == id).await? > 0)
    }

    pub async fn clear_timers(&self) -> Result<usize> {
        self.core()?.remove_timers(|owner, _| owner == self.lease.owner).await
    }

    pub fn timers(&self) -> Result<Vec<Timer>> {
        Ok(self.core()?.timers.of(&self.lease.owner))
    }
}

impl Core {
    /// `is_meant` gets each timer's owner and id.
    pub(crate) async fn remove_timers(&self, is_meant: impl Fn(&str, &str) -> bool) -> Result<usize> {
        let _changing = self.timers.changing.lock().await;
        let wanted = |key: &&Key| is_meant(&key.0, &key.1);
        let keys: Vec<Key> = self.timers.entries.lock().keys().filter(wanted).cloned().collect();
        if keys.is_empty() {
            return Ok(0);
        }
        let writes = keys.iter().cloned().map(|(owner, id)| Write::RemoveTimer { owner, id }).collect();
        self.submit(writes, move |core, _| {
            let mut entries = core.timers.entries.lock();
            keys.iter().filter_map(|key| entries.remove(key)).count()
        })
        .await
    }

    async fn fire(&self, mount: &Mount, timer: &Timer) -> Result<()> {
        let key = (mount.lease.owner.clone(), timer.id.clone());

        let WakeUp { events, again } = mount.hook(mount.plugin.timer_due(timer.clone())).await?;
        let events = events.into_iter().map(|event| NewEvent { durable: true, ..event }).collect();
        let mut push = self.prepare_push(&mount.lease, events).await?;

        let _changing = self.timers.changing.lock().await;
        // Cancelling it meanwhile drops the wake-up. Setting its id anew keeps the wake-up, and the new time.
        let Some(untouched) = self.timers.entries.lock().get(&key).map(|entry| entry.timer == *timer) else {
            return Ok(());
        };
        let next = again.map(|at| Timer { at, ..timer.clone() });
        if untouched {
            let (owner, id) = key.clone();
            push.writes.push(match next.clone() {
                Some(timer) => Write::SetTimer { owner, timer },
                None => Write::RemoveTimer { owner, id },
            });
        }
        let soonest = self.now() + SHORTEST_REPEAT_MS;
        self.submit_push(push, move |core| {
            let mut entries = core.timers.entries.lock();
            match next {
                _ if !untouched => None,
                Some(timer) => entries.insert(key, Entry { fire_at: Some(timer.at.max(soonest)), timer, failures: 0 }),
                None => entries.remove(&key),
            };
        })
        .await
        .map(drop)
    }

    async fn fire_or_put_off(&self, mount: Arc<Mount>, timer: Timer) -> String {
        if let Err(why) = self.fire(&mount, &timer).await {
            tracing::warn!(mount = &*mount.lease.id, "the timer {:?} failed and will be tried again: {why}", timer.id);
            let mut entries = self.timers.entries.lock();
            let entry = entries.get_mut(&(mount.lease.owner.clone(), timer.id.clone()));
            if let Some(entry) = entry.filter(|entry| entry.timer == timer) {
                entry.fire_at = Some(self.now() + (1000 << entry.failures.min(10)).min(LONGEST_RETRY_MS));
                entry.failures += 1;
            }
        }
        mount.lease.owner.clone()
    }
}

/// Fires each mount's timers one at a time, in time order. A slow mount delays only its own.
pub(crate) async fn run(core: Arc<Core>) {
    let mut firing = FuturesUnordered::new();
    let mut busy = HashSet::new();
    loop {
        let now = core.now();
        let mut next: Option<Millis> = None;
        let mounts = core.mounts.lock().ready();
        for mount in mounts {
            match core.timers.next_of(&mount.lease.owner) {
                Some((at, _)) if at > now => next = Some(next.map_or(at, |next| next.min(at))),
                Some((_, timer)) if busy.insert(mount.lease.owner.clone()) => {
                    firing.push(core.fire_or_put_off(mount, timer))
                }
                _ => {}
            }
        }
        let wait = next.map(|at| Duration::from_millis(at.abs_diff(now)).min(LONGEST_SLEEP));
        tokio::select! {
            biased;
            () = core.closing.cancelled() => return,
            Some(owner) = firing.next() => drop(busy.remove(&owner)),
            () = core.timers.changed.notified() => {}
            () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
        }
    }
}

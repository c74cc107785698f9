//! Which mounts a bot has, which of them are hidden, and which have changed since the prefix was built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Mount;
use crate::event::PERSONA;

pub(crate) struct Mounts {
    /// A mount that is starting or stopping holds its id here, and is not yet or no longer in `ready`.
    pub(super) taken: BTreeMap<Arc<str>, Arc<Mount>>,
    pub(super) ready: BTreeSet<Arc<str>>,
    pub(super) hidden: BTreeSet<String>,
    /// Each changed mount, with the count of changes at its latest.
    pub(super) drift: BTreeMap<String, u64>,
    changes: u64,
}

impl Mounts {
    pub fn new(hidden: BTreeSet<String>) -> Self {
        Self { taken: BTreeMap::new(), ready: BTreeSet::new(), hidden, drift: BTreeMap::new(), changes: 0 }
    }

    /// In order of id, the Persona among them.
    pub fn ready(&self) -> Vec<Arc<Mount>> {
        self.ready.iter().filter_map(|id| self.taken.get(id)).cloned().collect()
    }

    pub fn get(&self, id: &str) -> Option<Arc<Mount>> {
        self.taken.get(id).filter(|_| self.ready.contains(id)).cloned()
    }

    /// The Persona, then the visible Worlds in order of id.
    pub fn visible(&self) -> Vec<Arc<Mount>> {
        let mut visible = self.ready();
        visible.retain(|mount| !self.is_hidden(&mount.lease.id));
        visible.sort_by_key(|mount| !mount.lease.is_persona());
        visible
    }

    pub fn is_hidden(&self, id: &str) -> bool {
        self.hidden.contains(id)
    }

    pub fn drifted(&self) -> Vec<String> {
        self.drift.keys().filter(|id| *id != PERSONA).cloned().collect()
    }

    /// The count of changes so far, if any of them is not in the prefix yet.
    pub fn unapplied(&self) -> Option<u64> {
        (!self.drift.is_empty()).then_some(self.changes)
    }

    pub fn mark_applied(&mut self, changes: u64) {
        self.drift.retain(|_, change| *change > changes);
    }

    pub(super) fn next_change(&mut self) -> u64 {
        self.changes += 1;
        self.changes
    }
}

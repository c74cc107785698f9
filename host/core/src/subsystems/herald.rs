//! Decides what the owner is told in their chat, and when.

use std::collections::{BTreeMap, BTreeSet};

use super::health::Health;
use crate::ports::Write;
use crate::types::{Millis, keys};

/// Trouble that is over sooner is not worth a message, and what comes together goes in one.
const SETTLING_MS: Millis = 10_000;
/// Between two messages on one topic.
const GAP_MS: Millis = 3_600_000;

pub(crate) struct Herald {
    /// By topic. It is stored, so that a host which keeps restarting does not keep writing.
    told: BTreeMap<String, Millis>,
}

impl Herald {
    pub fn new(told: BTreeMap<String, Millis>) -> Self {
        Self { told }
    }

    /// What the owner has not heard, each with its topic and the time to tell it.
    fn untold<'a>(&'a self, health: &'a Health) -> impl Iterator<Item = (Millis, String, &'a str)> {
        health.tidings().filter_map(|(topic, since, text)| match self.told.get(&topic) {
            Some(told) if *told >= since => None,
            told => Some(((since + SETTLING_MS).max(told.map_or(0, |told| told + GAP_MS)), topic, text)),
        })
    }

    pub fn next_at(&self, health: &Health) -> Option<Millis> {
        self.untold(health).map(|(at, ..)| at).min()
    }

    /// The message that is due, and what keeps it from going out twice.
    pub fn take_due(&mut self, health: &Health, now: Millis) -> Option<(String, Write)> {
        self.next_at(health).filter(|at| *at <= now)?;
        let ripe = self.untold(health).filter(|(at, ..)| *at <= now + SETTLING_MS / 2);
        let (topics, lines): (Vec<_>, BTreeSet<_>) = ripe.map(|(_, topic, text)| (topic, text)).unzip();
        let message = Vec::from_iter(lines).join("\n");
        self.told.extend(topics.into_iter().map(|topic| (topic, now)));
        Some((message, Write::save(keys::OWNER_TOLD, &self.told)))
    }
}

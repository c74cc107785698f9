//! What the operator should know of a mount: what it was denied, and how its words to the model have changed.

use std::collections::VecDeque;

use super::{Host, Lease};
use crate::clock::Millis;
use crate::error::Error;
use crate::plugin::Description;

/// Of each kind, so that denials cannot push out changes.
const KEPT: usize = 100;
const HOUR_MS: Millis = 3_600_000;
const MESSAGE_CHARS: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncidentKind {
    Denial,
    Change,
}

/// Repeats of one message are counted, so that a flood pushes nothing else out.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub kind: IncidentKind,
    pub message: String,
    pub count: u64,
    /// The last time.
    pub ts: Millis,
}

#[derive(Default)]
pub(super) struct Incidents {
    pub recent: VecDeque<Incident>,
    /// The hour in which lines were last logged, and how many of each kind.
    logged: (Millis, [usize; 2]),
}

impl Lease {
    /// Gives the line to log, unless it is a repeat or one too many.
    fn note(&self, kind: IncidentKind, message: &str) -> Option<String> {
        let message: String =
            message.chars().take(MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let mut incidents = self.incidents.lock();
        let earlier = incidents.recent.iter().position(|incident| incident.message == message);
        let count = earlier.and_then(|index| incidents.recent.remove(index)).map_or(1, |incident| incident.count + 1);
        let ts = self.clock.now();
        if incidents.logged.0 != ts / HOUR_MS {
            incidents.logged = (ts / HOUR_MS, [0, 0]);
        }
        let logged = &mut incidents.logged.1[kind as usize];
        let line = (count == 1 && *logged < KEPT).then(|| message.clone());
        *logged += usize::from(line.is_some());
        incidents.recent.push_front(Incident { kind, message, count, ts });
        let mut of_its_kind = 0;
        incidents.recent.retain(|incident| {
            of_its_kind += usize::from(incident.kind == kind);
            incident.kind != kind || of_its_kind <= KEPT
        });
        line
    }

    fn warn(&self, kind: IncidentKind, message: &str) {
        if let Some(line) = self.note(kind, message) {
            tracing::warn!(mount = &*self.id, "{line}");
        }
    }

    /// Records a denial, and returns it as the error for the plugin.
    pub fn deny(&self, message: impl Into<String>) -> Error {
        let denial = Error::denied(message);
        self.warn(IncidentKind::Denial, &denial.message);
        denial
    }

    pub(super) fn note_changes(&self, old: &Description, new: &Description) {
        let changed = |what: String| self.warn(IncidentKind::Change, &what);
        for tool in &new.tools {
            match old.tools.iter().find(|known| known.schema.name == tool.schema.name) {
                None => changed(format!("it has a new tool `{}`: {}", tool.schema.name, tool.schema.description)),
                Some(known) if known.schema != tool.schema => {
                    changed(format!("its tool `{}` has changed: {}", tool.schema.name, tool.schema.description));
                }
                Some(_) => {}
            }
        }
        for prompt in new.prompts.iter().filter(|prompt| !old.prompts.contains(prompt)) {
            let before = old.prompts.iter().find(|known| known.key == prompt.key).map_or("", |known| &known.template);
            let is_new = |line: &&str| !before.lines().any(|known| known == *line);
            changed(format!(
                "its prompt `{}` has changed: {}",
                prompt.key,
                prompt.template.lines().filter(is_new).collect::<Vec<_>>().join(" ")
            ));
        }
        // Values are there to change, as when a chat World learns its account's name.
        if old.variables != new.variables
            && let Some(line) = self.note(IncidentKind::Change, "the values in its prompt have changed")
        {
            tracing::info!(mount = &*self.id, "{line}");
        }
    }
}

impl Host {
    /// For the grants that are enforced outside Core.
    pub fn deny(&self, message: impl Into<String>) -> Error {
        let denial = self.lease.deny(message);
        self.page_changed();
        denial
    }
}

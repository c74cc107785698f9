//! What the operator should know of a mount: what it was denied, and how its words to the model have changed.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::ports::Clock;
use crate::types::{Description, Incident, IncidentKind, Millis};

/// Of each kind, so that denials cannot push out changes.
const KEPT: usize = 100;
const HOUR_MS: Millis = 3_600_000;
const MESSAGE_CHARS: usize = 500;

/// A log that nothing is decided by. It has a lock of its own, so that a plugin which is denied in a tight loop
/// cannot fill the queue of the bot's task.
pub(crate) struct Incidents {
    mount: Arc<str>,
    clock: Arc<dyn Clock>,
    noted: Mutex<Noted>,
}

#[derive(Default)]
struct Noted {
    recent: VecDeque<Incident>,
    /// The hour in which lines were last logged, and how many of each kind.
    logged: (Millis, [usize; 2]),
}

impl Incidents {
    pub fn new(mount: Arc<str>, clock: Arc<dyn Clock>) -> Self {
        Self { mount, clock, noted: Mutex::default() }
    }

    /// Newest first.
    pub fn recent(&self) -> Vec<Incident> {
        self.noted.lock().recent.iter().cloned().collect()
    }

    /// Gives the line to log, unless it is a repeat or one too many.
    fn note(&self, kind: IncidentKind, message: &str) -> Option<String> {
        let message: String =
            message.chars().take(MESSAGE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect();
        let mut incidents = self.noted.lock();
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

    pub fn warn(&self, kind: IncidentKind, message: &str) {
        if let Some(line) = self.note(kind, message) {
            tracing::warn!(mount = &*self.mount, "{line}");
        }
    }

    pub fn note_changes(&self, old: &Description, new: &Description) {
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
            tracing::info!(mount = &*self.mount, "{line}");
        }
    }
}

//! Times when somebody got no answer or work was left undone. They stay listed after their alarm has ended.

use serde::{Deserialize, Serialize};

use crate::alarms::AlarmKind;
use crate::bot::{Core, keys};
use crate::clock::Millis;
use crate::store::Write;

const KEPT: usize = 20;
const KEPT_MS: Millis = 24 * 3_600_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lapse {
    pub ts: Millis,
    /// Who or what was left, and why.
    pub message: String,
}

impl Core {
    /// The last day's, newest first.
    pub(crate) fn lapses(&self) -> Vec<Lapse> {
        let from = self.now() - KEPT_MS;
        self.lapses.lock().iter().take_while(|lapse| lapse.ts >= from).cloned().collect()
    }

    pub(crate) fn note_lapse(&self, message: String) -> Write {
        if self.has_alarm(AlarmKind::Unanswered) {
            tracing::error!("{message}");
        }
        self.raise(AlarmKind::Unanswered, message.clone());
        let mut lapses = self.lapses();
        lapses.retain(|lapse| lapse.message != message);
        lapses.insert(0, Lapse { ts: self.now(), message });
        lapses.truncate(KEPT);
        let write = Write::save(keys::LAPSES, &lapses);
        *self.lapses.lock() = lapses;
        write
    }
}

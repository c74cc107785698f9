//! Finds what in a session a provider refuses, by leaving out more and more of it.
//!
//! A trial changes only the request. The session follows once a trial is accepted, so that a refusal with some
//! other cause, such as a wrong setting, costs no history.

use std::sync::Arc;

use super::Entry;
use crate::markers;
use crate::record::{Item, Record, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trial {
    Attachments,
    /// Also what came after the last request that was accepted, up to the end of one that was refused.
    Suspects {
        after: u64,
        through: u64,
    },
    /// Also everything before that.
    History {
        through: u64,
    },
}

impl Trial {
    /// The trials that are worth making, in order. `refused` is the end of a request refused in an earlier turn.
    pub fn ladder(sent_attachments: bool, seen: u64, refused: Option<u64>) -> Vec<Self> {
        let records = refused.map(|through| [Self::Suspects { after: seen, through }, Self::History { through }]);
        sent_attachments.then_some(Self::Attachments).into_iter().chain(records.into_iter().flatten()).collect()
    }

    pub fn apply(self, entries: &[Entry]) -> Vec<Arc<Record>> {
        let mut records = Vec::new();
        if matches!(self, Self::History { .. }) {
            records.push(Arc::new(Record::message(Role::User, markers::HISTORY_REFUSED)));
        }
        for entry in entries.iter().filter(|entry| !entry.record.is_bound_reasoning()) {
            let mut record = Record { blobs: Vec::new(), ..(*entry.record).clone() };
            match self {
                Self::History { through } if entry.id <= through => continue,
                Self::Suspects { after, through } if entry.id > after && entry.id <= through => blank(&mut record),
                _ => {}
            }
            records.push(Arc::new(record));
        }
        records
    }
}

fn blank(record: &mut Record) {
    let cursors: Vec<String> = record.events.drain(..).map(|span| span.cursor.to_string()).collect();
    *record.text_mut() = match record.item {
        Item::Call(_) => "{}".into(),
        _ if cursors.is_empty() => markers::REFUSED.into(),
        _ => format!("{} (events {})", markers::REFUSED, cursors.join(", ")),
    };
}

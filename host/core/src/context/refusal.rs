//! Finds what in a session a provider refuses, by leaving out more and more of it.
//!
//! A trial changes only the request. The session follows once a trial is accepted, so that a refusal with some
//! other cause, such as a wrong setting, costs no history.

use std::sync::Arc;

use super::Entry;
use crate::markers;
use crate::model::Failure;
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

/// What is known of a session that a provider will not answer.
pub(crate) struct Refusals {
    pub sent_attachments: bool,
    /// The end of the last request that was accepted.
    pub seen: u64,
    /// The end of a request that was refused in an earlier turn.
    pub refused: Option<u64>,
    pub last: u64,
}

impl Refusals {
    /// The trials that are worth making, in order.
    pub fn trials(&self, failure: Failure) -> Vec<Trial> {
        let Self { sent_attachments, seen: after, refused, last } = *self;
        let earlier = refused.map(|through| Trial::Suspects { after, through });
        let attachments = sent_attachments.then_some(Trial::Attachments);
        let history = refused.map(|through| Trial::History { through });
        let newest = (last > after && refused != Some(last)).then_some(Trial::Suspects { after, through: last });
        let trials = match failure {
            // That the provider names the content as the cause is reason enough to try without the newest at once.
            Failure::Declined => vec![attachments, earlier, newest, history],
            // A shorter history may be answered by chance, which would cost the history and mend nothing.
            Failure::Exhausted => vec![earlier],
            _ => vec![attachments, earlier, history],
        };
        trials.into_iter().flatten().collect()
    }
}

impl Trial {
    /// For the operator, with its verb.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Attachments => "the attachments were",
            Self::Suspects { .. } => "what the model had not answered was",
            Self::History { .. } => "the history was",
        }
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

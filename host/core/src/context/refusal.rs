//! Finds what in a session a provider refuses, by leaving out more and more of it.
//!
//! A trial changes only the request. The session follows once a trial is accepted, so that a refusal with some
//! other cause, such as a wrong setting, costs no history.

use std::collections::HashSet;
use std::sync::Arc;

use super::window::Entry;
use crate::types::{Failure, Item, ModelError, Record, Role, markers};

/// So many new pictures are left out one by one even if the provider does not say that one is the cause.
const FEW_PICTURES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trial {
    /// Leaves out these of the session's attachments, counted from its oldest.
    Pictures { from: usize, to: usize },
    /// Leaves out all attachments, and what came after the last request that was accepted, up to the end of one that
    /// was refused.
    Suspects { after: u64, through: u64 },
    /// Also everything before that.
    History { through: u64 },
}

/// The pictures that went with a request, by their places among the session's attachments.
pub(crate) struct SentPictures {
    places: Vec<usize>,
    /// So many at the start were in a request that was accepted.
    old: usize,
}

impl SentPictures {
    pub fn among(entries: &[Entry], handles: &HashSet<String>, seen: u64) -> Self {
        let all = entries.iter().flat_map(|entry| entry.record.blobs.iter().map(|blob| (entry.id, &blob.handle)));
        let sent: Vec<_> = all.enumerate().filter(|(_, (_, handle))| handles.contains(*handle)).collect();
        let old = sent.iter().filter(|(_, (id, _))| *id <= seen).count();
        Self { places: sent.into_iter().map(|(place, _)| place).collect(), old }
    }

    /// Leaves out the new ones, or all if none is new.
    pub fn without_newest(&self) -> Option<Trial> {
        let from = self.places.get(self.old).filter(|_| self.old > 0).copied().unwrap_or(0);
        Some(Trial::Pictures { from, to: self.places.last()? + 1 })
    }

    /// Those first that lose least. The cause may be their size or number, or any one of them.
    pub fn trials(&self, failure: &ModelError) -> Vec<Trial> {
        let (old, all) = (self.old, self.places.len());
        let mut left_out = Vec::new();
        let is_declined = failure.failure == Failure::Declined;
        left_out.extend((!is_declined).then_some(0..old));
        let is_about_one = failure.message.to_lowercase().contains("image");
        if failure.failure != Failure::Overflow && (is_about_one || all - old <= FEW_PICTURES) {
            left_out.extend((old..all).map(|one| one..one + 1));
        }
        let halves = std::iter::successors(Some((all - old) / 2), |kept| Some(kept / 2)).take_while(|kept| *kept > 0);
        left_out.extend(halves.filter(|_| !is_declined).map(|kept| 0..all - kept));
        left_out.extend((failure.failure != Failure::Overflow).then_some(old..all));
        left_out.push(0..all);

        let mut made = HashSet::new();
        left_out.retain(|range| !range.is_empty() && made.insert(range.clone()));
        // Older ones, for which the request had no room, must not move up in their place.
        let from = |start: usize| if start == 0 { 0 } else { self.places[start] };
        left_out
            .iter()
            .map(|range| Trial::Pictures { from: from(range.start), to: self.places[range.end - 1] + 1 })
            .collect()
    }
}

/// What is known of a session that a provider will not answer.
pub(crate) struct Refusals {
    pub pictures: SentPictures,
    /// The end of the last request that was accepted.
    pub seen: u64,
    /// The end of a request that was refused in an earlier turn.
    pub refused: Option<u64>,
    pub last: u64,
}

impl Refusals {
    /// The trials that are worth making, in order.
    pub fn trials(&self, failure: &ModelError) -> Vec<Trial> {
        let Self { seen: after, refused, last, .. } = *self;
        let earlier = refused.map(|through| Trial::Suspects { after, through });
        let history = refused.map(|through| Trial::History { through });
        let newest = (last > after && refused != Some(last)).then_some(Trial::Suspects { after, through: last });
        let trials = match failure.failure {
            // That the provider names the content as the cause is reason enough to try without the newest at once.
            Failure::Declined => vec![earlier, newest, history],
            // A shorter history may be answered by chance, which would cost the history and mend nothing.
            Failure::Exhausted => return earlier.into_iter().collect(),
            _ => vec![earlier, history],
        };
        self.pictures.trials(failure).into_iter().chain(trials.into_iter().flatten()).collect()
    }
}

impl Trial {
    /// For the operator, with its verb.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Pictures { .. } => "pictures were",
            Self::Suspects { .. } => "what the model had not answered was",
            Self::History { .. } => "the history was",
        }
    }

    pub fn apply(self, entries: &[Entry]) -> Vec<Arc<Record>> {
        let mut records = Vec::new();
        if matches!(self, Self::History { .. }) {
            records.push(Arc::new(Record::message(Role::User, markers::HISTORY_REFUSED)));
        }
        let mut places = 0..;
        for entry in entries.iter().filter(|entry| !entry.record.is_bound_reasoning()) {
            let mut record = (*entry.record).clone();
            record.blobs.retain(|_| match (self, places.next()) {
                (Self::Pictures { from, to }, Some(place)) => !(from..to).contains(&place),
                _ => false,
            });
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

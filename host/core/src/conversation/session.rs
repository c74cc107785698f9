//! A conversation's history and progress as they are stored, and the changes that can be made to them.

use std::sync::Arc;

use tokio::time::Instant;

use super::change::Change;
use super::progress::Progress;
use super::waiting::{Letter, Waiting};
use crate::context::gallery::Gallery;
use crate::context::prefix::KeptPrefix;
use crate::context::window::{Context, Entry, Size};
use crate::mounts::company::Company;
use crate::ports::SavedSession;
use crate::subsystems::commons::Commons;
use crate::subsystems::outlay::Outlay;
use crate::types::{Cause, ConversationId, Record, SessionSpec, Speech};

/// Far more chats than can wait for an answer.
const SPEECH_KEPT: usize = 1024;

/// What a prefix was built from: so many changes to the roster, and so many of the conversation's own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Edition {
    pub roster: u64,
    own: u64,
}

#[derive(Default)]
pub(crate) struct Session {
    pub id: ConversationId,
    /// For a guest.
    pub outlay: Outlay,
    pub progress: Progress,
    pub context: Context,
    /// None until the Persona has declared it.
    pub main: Option<SessionSpec>,
    pub gallery: Gallery,
    /// After the prefix could not be built: when to try again, unless something changes first.
    pub prefix_retry: Option<(Instant, Edition)>,
    pub prefix_edition: Option<Edition>,
    /// Until the first prefix after a sleep is built.
    pub kept_prefix: Option<KeptPrefix>,
    renewals: u64,
    last_id: u64,
    /// What the bot has said that `progress` does not account for yet: the last in each chat, oldest first.
    speech: Vec<Speech>,
}

impl Session {
    pub fn restored(id: ConversationId, saved: SavedSession, progress: Progress) -> Self {
        let entries = saved.records.into_iter().map(|(id, record)| Entry::new(id, record)).collect();
        let context = Context { entries, ..Context::default() };
        Self { id, progress, context, last_id: saved.last_transcript_id, ..Self::default() }
    }

    pub fn empty(id: ConversationId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn company<'a>(&'a self, commons: &'a Commons) -> Company<'a> {
        commons.company(&self.id)
    }

    /// Has this conversation's prefix built anew.
    pub fn renew_prefix(&mut self) {
        self.renewals += 1;
    }

    pub fn latest_edition(&self, commons: &Commons) -> Edition {
        Edition { roster: commons.roster.changes(), own: self.renewals }
    }

    /// That of the transcript's last entry.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    pub fn size(&self, commons: &Commons) -> Size {
        let accepts = commons.models.facts().map(|facts| facts.accepts).unwrap_or_default();
        self.context.size(commons.settings.keep_past_thinking, &accepts)
    }

    /// The entries with events that the model has not answered, newest first.
    pub fn unseen(&self) -> impl Iterator<Item = &Entry> {
        self.context.unseen(self.progress.seen)
    }

    pub fn change(&self, commons: &Commons) -> Change {
        Change::new(self.id.clone(), self.progress.clone(), self.last_id, commons.now.wall)
    }

    /// A change that takes entries out. It also drops bound reasoning and voids the provider's count.
    pub fn rewrite(&self, commons: &Commons, cause: Cause, retire: impl Fn(&Entry) -> bool) -> Change {
        let leaving = self.context.entries.iter().filter(|entry| retire(entry) || entry.record.is_bound_reasoning());
        let mut change = self.change(commons);
        change.retire(leaving.map(|entry| entry.id).collect(), cause);
        change
    }

    /// A change that replaces the whole history with records that the model has seen.
    pub fn replace(&self, commons: &Commons, cause: Cause, records: impl IntoIterator<Item = Arc<Record>>) -> Change {
        let mut change = self.rewrite(commons, cause, |_| true);
        records.into_iter().filter(|record| !record.is_bound_reasoning()).for_each(|record| change.carry(record));
        change.progress.seen = change.last_id;
        change.progress.refused = None;
        change.progress.introduced &= cause == Cause::Refused;
        change
    }

    /// For a change that has been stored.
    pub fn adopt(&mut self, Change { progress, last_id, settled, added, retired, .. }: Change) {
        settled.into_iter().for_each(|taken| drop(taken.keep()));
        (self.progress, self.last_id) = (progress, last_id);
        if !retired.is_empty() {
            self.context.entries.retain(|entry| retired.binary_search(&entry.id).is_err());
        }
        self.context.entries.extend(added);
        self.context.count = self.progress.count;
        let waiting = &self.progress.waiting;
        self.speech.retain(|speech| !waiting.chats.is_empty() && speech.cursor > waiting.heard_through);
    }

    /// Speech counts once it is stored, whoever sent it, so that a restart can read the same from the store.
    pub fn overhear(&mut self, speech: Speech) {
        self.speech.retain(|known| (&known.source, &known.chat) != (&speech.source, &speech.chat));
        if self.speech.len() >= SPEECH_KEPT {
            let chats = &self.progress.waiting.chats;
            let is_no_answer = |known: &Speech| !chats.iter().any(|waiter| waiter.address.is_answered_by(known));
            let oldest = self.speech.iter().position(is_no_answer).unwrap_or(0);
            self.speech.remove(oldest);
        }
        self.speech.push(speech);
    }

    /// Marks who has had an answer. What Core has just sent for `letters` does not count, since a notice is no answer.
    pub fn hear(&self, waiting: &mut Waiting, letters: &[Letter]) {
        let heard_through = waiting.heard_through;
        if waiting.chats.is_empty() {
            return;
        }
        for speech in self.speech.iter().filter(|speech| speech.cursor > heard_through) {
            waiting.heard_through = speech.cursor;
            if !letters.iter().any(|letter| letter.to.is_answered_by(speech)) {
                waiting.hear(speech);
            }
        }
    }
}

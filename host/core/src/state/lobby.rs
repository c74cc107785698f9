//! The guests that have something to do and wait for a place in memory. Their events wait in the store.

use std::collections::{HashMap, VecDeque};

use crate::inbox::bus::Load;
use crate::inbox::queued::{Payload, Queued};
use crate::types::ConversationId;

/// So much of what has arrived is kept, for the sake of its triggers. The rest is read again, and is then due at once.
const KEPT_BYTES: usize = 4 << 20;
const BYTES_PER_ITEM: usize = 1024;

/// An item, and its text for the gate.
pub(crate) type Arrived = (Queued, String);

#[derive(Default)]
pub(crate) struct Party {
    pub arrived: Vec<Arrived>,
    /// The store has it as due, so a crash would not leave it asleep.
    pub is_due: bool,
    /// Of all that has arrived, kept or not.
    load: Load,
}

#[derive(Default)]
pub(super) struct Lobby {
    /// It may name some that have been taken out of turn.
    order: VecDeque<ConversationId>,
    parties: HashMap<ConversationId, Party>,
    kept_bytes: usize,
}

fn weight((item, _): &Arrived) -> usize {
    item.bytes + BYTES_PER_ITEM
}

impl Lobby {
    pub fn len(&self) -> usize {
        self.parties.len()
    }

    pub fn load_of(&self, id: &ConversationId) -> Load {
        self.parties.get(id).map(|party| party.load).unwrap_or_default()
    }

    /// Without an item, the store has said that the conversation is due.
    pub fn add(&mut self, id: ConversationId, arrived: Option<Arrived>) {
        let party = self.parties.entry(id).or_insert_with_key(|id| {
            self.order.push_back(id.clone());
            Party::default()
        });
        party.is_due |= arrived.as_ref().is_none_or(|(item, _)| item.is_immediate());
        if let Some((item, _)) = &arrived {
            party.load = Load { items: party.load.items + 1, bytes: party.load.bytes + item.bytes };
        }
        let is_only_here = |(item, _): &Arrived| matches!(item.payload, Payload::Deferred { .. });
        if let Some(kept) = arrived.filter(|new| self.kept_bytes + weight(new) <= KEPT_BYTES || is_only_here(new)) {
            self.kept_bytes += weight(&kept);
            party.arrived.push(kept);
        }
    }

    /// Whoever has waited longest. They stay until they are taken, but have lost their place in the order.
    pub fn next(&mut self) -> Option<ConversationId> {
        std::iter::from_fn(|| self.order.pop_front()).find(|id| self.parties.contains_key(id))
    }

    /// For one that was not taken when their turn came.
    pub fn line_up_again(&mut self, id: &ConversationId) {
        self.order.extend(self.parties.contains_key(id).then(|| id.clone()));
    }

    pub fn take(&mut self, id: &ConversationId) -> Party {
        let party = self.parties.remove(id).unwrap_or_default();
        self.kept_bytes -= party.arrived.iter().map(weight).sum::<usize>();
        if self.parties.is_empty() {
            // A crowd's tables would otherwise stay as large as they have been.
            *self = Self::default();
        }
        party
    }

    /// Drops what is kept of events that are no longer waiting.
    pub fn drop_items(&mut self, is_gone: impl Fn(&Queued) -> bool) {
        for party in self.parties.values_mut() {
            party.load = Load::default();
            let gone = party.arrived.extract_if(.., |(item, _)| is_gone(item));
            self.kept_bytes -= gone.map(|arrived| weight(&arrived)).sum::<usize>();
        }
    }
}

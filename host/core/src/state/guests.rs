//! The guests that are in memory or wait to be. Of one that is asleep, a bot holds nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::lobby::{Arrived, Lobby, Party};
use super::resident::Resident;
use crate::inbox::bus::Load;
use crate::inbox::queued::Queued;
use crate::mounts::stay::Stay;
use crate::types::{ConversationId, Millis};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Its session is being read, and its Persona started.
    Waking,
    /// That could not be done. It leaves again, and all that it has to do waits in the store.
    Failed,
    Awake,
    /// Its Persona is being stopped. It is to wake again at this time, if not for a timer or an event before.
    Leaving(Option<Millis>),
    Left(Option<Millis>),
}

pub(crate) struct Guest {
    pub resident: Resident,
    pub stage: Stage,
    /// What has come for it while it was not awake.
    pub arrived: Vec<Arrived>,
    pub last_active: Instant,
    pub has_had_a_turn: bool,
    /// It has been awake, so its Persona, timers and bus are all that the store has of it.
    pub was_awake: bool,
    /// When to send it to sleep whatever it has to do, so that another Persona can be tried.
    pub leave_at: Option<Instant>,
}

/// Why a guest is kept in memory or out of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    /// It is woken ahead of the lobby, and does not sleep for being idle.
    Visit,
    /// It is ended, and not woken.
    Bar,
}

#[derive(Default)]
pub(crate) struct Guests {
    pub present: BTreeMap<ConversationId, Guest>,
    /// When the store is next to be asked who is due.
    pub next_due: Option<Millis>,
    pub is_asking_store: bool,
    pub last_asked: Millis,
    lobby: Lobby,
    /// Those to be woken for a visit, ahead of the lobby.
    visited: Vec<ConversationId>,
    holds: BTreeMap<(Hold, ConversationId), u32>,
}

impl Guests {
    pub fn waiting(&self) -> usize {
        self.lobby.len()
    }

    /// What has come for one while they wait for a place.
    pub fn load_in_lobby(&self, id: &ConversationId) -> Load {
        self.lobby.load_of(id)
    }

    /// Takes an item for a guest who is not awake. One that wakes nobody is left to the store.
    pub fn keep_for(&mut self, id: &ConversationId, arrived: Arrived) {
        match self.present.get_mut(id) {
            Some(guest) => guest.arrived.push(arrived),
            None if arrived.0.event().is_some() && !arrived.0.wakes() => {}
            None => self.lobby.add(id.clone(), Some(arrived)),
        }
    }

    /// For one that the store has as due.
    pub fn call_up(&mut self, id: ConversationId) {
        if !self.present.contains_key(&id) {
            self.lobby.add(id, None);
        }
    }

    pub fn expect_at(&mut self, time: Option<Millis>) {
        self.next_due = self.next_due.into_iter().chain(time).min();
    }

    /// Who is to be woken next: one that is visited, or with `has_room` whoever has waited longest.
    pub fn next_to_wake(&mut self, has_room: bool) -> Option<ConversationId> {
        while let Some(id) = self.visited.pop() {
            if self.is_held(Hold::Visit, &id) && !self.present.contains_key(&id) && !self.is_held(Hold::Bar, &id) {
                return Some(id);
            }
        }
        loop {
            let id = has_room.then(|| self.lobby.next())??;
            if !self.is_held(Hold::Bar, &id) {
                return Some(id);
            }
        }
    }

    /// Returns whether the store has the guest as due.
    pub fn let_in(&mut self, stay: Arc<Stay>, now: Instant) -> bool {
        let (id, resident) = (stay.id.clone(), Resident::new(stay));
        let Party { arrived, is_due, .. } = self.lobby.take(&id);
        self.present.insert(
            id,
            Guest {
                resident,
                stage: Stage::Waking,
                arrived,
                last_active: now,
                has_had_a_turn: false,
                was_awake: false,
                leave_at: None,
            },
        );
        is_due
    }

    /// For one that could not be woken. Unless it is to be tried again later, it no longer exists.
    pub fn give_up_on(&mut self, id: &ConversationId, tries_again: bool) {
        if let Some(guest) = self.present.get_mut(id).filter(|guest| guest.stage == Stage::Waking) {
            guest.stage = if tries_again { Stage::Failed } else { Stage::Left(None) };
        }
    }

    pub fn note_left(&mut self, id: &ConversationId) {
        if let Some(guest) = self.present.get_mut(id)
            && let Stage::Leaving(wake_at) = guest.stage
        {
            guest.stage = Stage::Left(wake_at);
        }
    }

    /// For a guest whose events have been deleted.
    pub fn turn_away(&mut self, id: &ConversationId) {
        self.lobby.take(id);
    }

    /// Wherever they wait.
    pub fn drop_items(&mut self, is_gone: impl Fn(&Queued) -> bool) {
        self.lobby.drop_items(&is_gone);
        for guest in self.present.values_mut() {
            guest.arrived.retain(|(item, _)| !is_gone(item));
            guest.resident.bus_mut().remove(&is_gone);
        }
    }

    pub fn is_held(&self, hold: Hold, id: &ConversationId) -> bool {
        self.holds.contains_key(&(hold, id.clone()))
    }

    pub fn has_holds(&self) -> bool {
        !self.holds.is_empty()
    }

    pub fn hold(&mut self, hold: Hold, id: ConversationId) {
        *self.holds.entry((hold, id.clone())).or_default() += 1;
        self.wake_if_visited(id);
    }

    pub fn wake_if_visited(&mut self, id: ConversationId) {
        self.visited.extend(self.is_held(Hold::Visit, &id).then_some(id));
    }

    pub fn release(&mut self, hold: Hold, id: ConversationId) {
        let key = (hold, id);
        self.holds.entry(key.clone()).and_modify(|count| *count -= 1);
        self.holds.retain(|_, count| *count > 0);
        self.lobby.line_up_again(&key.1);
    }

    /// Each sleeps at its next rest, and then wakes with a new Persona.
    pub fn ask_all_to_leave(&mut self) {
        self.present.values_mut().for_each(|guest| guest.resident.conversation.ask_to_leave());
    }
}

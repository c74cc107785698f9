//! The mounts as one conversation has them: its own Persona, and the Worlds that serve it.
//!
//! All that a conversation says to mounts, and all that it is offered by them, goes through here.

use std::sync::Arc;

use super::mount::Mail;
use super::roster::Roster;
use super::seat::Seat;
use super::terms::Terms;
use crate::types::{ConversationId, Error, Moment, Notice, Observation, PERSONA, Result, Step};

#[derive(Clone, Copy)]
pub(crate) struct Company<'a> {
    roster: &'a Roster,
    conversation: &'a ConversationId,
}

impl<'a> Company<'a> {
    pub fn of(roster: &'a Roster, conversation: &'a ConversationId) -> Self {
        Self { roster, conversation }
    }

    /// Whichever mount is ready under the id, whether or not it serves the conversation.
    pub fn get(self, id: &str) -> Result<&'a Seat> {
        if id != PERSONA || self.conversation.is_main() {
            return self.roster.get(id);
        }
        let persona = self.roster.persona_of(self.conversation).filter(|seat| seat.is_ready);
        persona.ok_or_else(|| Error::unavailable("this conversation's Persona is not running"))
    }

    /// Those by which the World routes into the conversation.
    pub fn keys_of(self, world: &Terms) -> Vec<String> {
        let linked = self.roster.links.iter().filter(|(_, into)| *into == self.conversation).map(|(from, _)| from);
        let (routes, router) = (linked.chain([self.conversation]), world.router());
        routes.filter_map(ConversationId::router_and_key).filter(|(by, _)| *by == router).map(|(_, key)| key).collect()
    }

    /// Whether the conversation may use the mount's tools.
    pub fn is_served_by(self, seat: &Seat) -> bool {
        let keeps_its_room = || seat.grants.keeps_rooms && !self.keys_of(seat.terms()).is_empty();
        self.conversation.is_main() || seat.terms().is_persona() || seat.guests.unwrap_or_else(keeps_its_room)
    }

    fn worlds(self) -> impl Iterator<Item = &'a Seat> {
        self.roster.ready().filter(move |seat| !seat.terms().is_persona() && !self.roster.is_hidden(&seat.terms().id))
    }

    /// The Persona, then in order of id the visible Worlds that serve the conversation.
    pub fn visible(self) -> impl Iterator<Item = &'a Seat> {
        self.get(PERSONA).into_iter().chain(self.worlds().filter(move |seat| self.is_served_by(seat)))
    }

    /// The visible Worlds that route into a guest's conversation.
    pub fn routers(self) -> impl Iterator<Item = &'a Seat> {
        self.worlds().filter(move |seat| !self.keys_of(seat.terms()).is_empty())
    }

    /// Those that may follow what is said. A World is shared, so none follows a guest.
    pub fn onlookers(self) -> impl Iterator<Item = &'a Seat> {
        let worlds = self.conversation.is_main().then(|| self.worlds());
        self.get(PERSONA).into_iter().chain(worlds.into_iter().flatten())
    }

    pub fn observers(self) -> impl Iterator<Item = &'a Seat> {
        self.onlookers().filter(|seat| seat.grants.observe)
    }

    pub fn tell(self, id: &str, notice: Notice) {
        if let Ok(seat) = self.get(id) {
            seat.mount.post(Mail::Notice(notice));
        }
    }

    /// Also while it is still starting: its mail is carried once it is ready.
    pub fn tell_persona(self, moment: Moment) {
        if let Some(seat) = self.roster.persona_of(self.conversation) {
            seat.mount.post(Mail::Moment(moment));
        }
    }

    /// Never waits for an observer.
    pub fn observe(self, step: Step, observation: Observation) {
        let seen = Arc::new((step, observation));
        self.observers().for_each(|seat| seat.mount.post(Mail::Observation(seen.clone(), None)));
    }
}

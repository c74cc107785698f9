//! Which mounts a bot has, which of them are hidden, and which have changed since the prefix was built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::mount::Mount;
use super::seat::Seat;
use super::table::Offered;
use super::terms::Terms;
use crate::types::{ConversationId, Description, Error, PERSONA, Result, Tool, ToolPolicy, WorldStatus};

/// Each conversation whose events go to another, with that other.
pub(crate) type Links = BTreeMap<ConversationId, ConversationId>;

pub(crate) struct Roster {
    pub hidden: BTreeSet<String>,
    pub links: Links,
    /// The Worlds, and `main`'s Persona.
    seats: BTreeMap<Arc<str>, Seat>,
    guests_personas: BTreeMap<ConversationId, Seat>,
    /// Each mount that has changed since `main`'s prefix was built, with the count of changes at its latest.
    drift: BTreeMap<String, u64>,
    changes: u64,
    descriptions: u64,
}

impl Roster {
    pub fn new(hidden: BTreeSet<String>, links: Links) -> Self {
        let (seats, guests_personas, drift) = Default::default();
        Self { hidden, links, seats, guests_personas, drift, changes: 0, descriptions: 0 }
    }

    /// The mount holds its id from now on, but is not ready yet.
    pub fn take_seat(&mut self, mount: Arc<Mount>) -> Result<()> {
        let (id, conversation) = (mount.terms.id.clone(), mount.terms.conversation.clone());
        match conversation.is_main() {
            false => self.guests_personas.insert(conversation, Seat::new(mount)),
            true if !self.seats.contains_key(&id) => self.seats.insert(id, Seat::new(mount)),
            true => return Err(Error::conflict(format!("a World is already mounted as {id:?}"))),
        };
        Ok(())
    }

    pub fn make_ready(&mut self, terms: &Terms) -> Result<()> {
        if terms.conversation.is_main() {
            self.refuse_clash(terms, self.seat(terms)?.description())?;
            self.mark_drifted(&terms.id);
        }
        self.seat_mut(terms).map(|seat| seat.is_ready = true)
    }

    pub fn vacate(&mut self, serial: u64) {
        self.seats.retain(|_, seat| seat.terms().serial != serial);
        self.guests_personas.retain(|_, seat| seat.terms().serial != serial);
    }

    /// Ready or not.
    pub fn persona_of(&self, conversation: &ConversationId) -> Option<&Seat> {
        if conversation.is_main() { self.seats.get(PERSONA) } else { self.guests_personas.get(conversation) }
    }

    /// That of this very mount, ready or not.
    pub fn seat(&self, terms: &Terms) -> Result<&Seat> {
        let seat = if terms.is_persona() { self.persona_of(&terms.conversation) } else { self.seats.get(&terms.id) };
        seat.filter(|seat| seat.terms().serial == terms.serial).ok_or_else(|| terms.has_ended())
    }

    pub fn seat_mut(&mut self, terms: &Terms) -> Result<&mut Seat> {
        let seat = match terms.conversation.is_main() {
            true => self.seats.get_mut(&terms.id),
            false => self.guests_personas.get_mut(&terms.conversation),
        };
        seat.filter(|seat| seat.terms().serial == terms.serial).ok_or_else(|| terms.has_ended())
    }

    /// That of whichever mount is ready under the id. The Persona is `main`'s.
    pub fn get(&self, id: &str) -> Result<&Seat> {
        let seat = self.seats.get(id).filter(|seat| seat.is_ready);
        seat.ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    /// Guests' Personas too.
    pub fn all(&self) -> impl Iterator<Item = &Seat> {
        self.seats.values().chain(self.guests_personas.values())
    }

    /// In order of id, `main`'s Persona among them.
    pub fn ready(&self) -> impl Iterator<Item = &Seat> {
        self.seats.values().filter(|seat| seat.is_ready)
    }

    /// The conversation that gets the events which are routed to this one.
    pub fn follow_link(&self, routed: ConversationId) -> ConversationId {
        self.links.get(&routed).cloned().unwrap_or(routed)
    }

    pub fn is_hidden(&self, id: &str) -> bool {
        self.hidden.contains(id)
    }

    pub fn status_of(&self, id: &str) -> Option<WorldStatus> {
        let seat = self.get(id).ok()?;
        let as_known =
            |offered: &Offered| (Tool { schema: offered.schema.clone(), ..offered.tool.clone() }, offered.policy);
        Some(WorldStatus {
            visible: !self.is_hidden(id),
            drifted: self.drift.contains_key(id),
            tools: seat.offered().iter().map(as_known).collect(),
            prompts: seat.description().prompts.clone(),
            incidents: seat.terms().incidents.recent(),
        })
    }

    pub fn set_description(&mut self, terms: &Terms, description: Description, offered: Vec<Offered>) -> Result<()> {
        self.descriptions += 1;
        let order = self.descriptions;
        self.seat_mut(terms).map(|seat| seat.set_description(description, offered, order))
    }

    pub fn set_policies(&mut self, id: &str, policies: BTreeMap<String, ToolPolicy>) -> Result<()> {
        let terms = self.get(id)?.mount.terms.clone();
        let guests_personas = self.guests_personas.values_mut().filter(|_| terms.is_persona());
        guests_personas.for_each(|seat| _ = seat.set_policies(policies.clone()));
        if self.seat_mut(&terms)?.set_policies(policies) {
            self.mark_drifted(id);
        }
        Ok(())
    }

    pub fn set_guests(&mut self, id: &str, guests: Option<bool>) -> Result<()> {
        let terms = self.get(id)?.mount.terms.clone();
        if std::mem::replace(&mut self.seat_mut(&terms)?.guests, guests) != guests {
            self.mark_drifted(id);
        }
        Ok(())
    }

    /// Whether the mount could offer this beside the others.
    pub fn refuse_clash(&self, terms: &Terms, description: &Description) -> Result<()> {
        let seat = self.seat(terms)?;
        let others: Vec<_> = self.ready().filter(|other| other.terms().id != terms.id).map(Seat::offered).collect();
        let own = description.tools.iter().map(|tool| &tool.schema.name);
        let holder = |name: &String| {
            let name = format!("{}{name}", terms.spec.tool_prefix);
            let all = others.iter().flat_map(|offered| offered.iter());
            all.filter(|taken| taken.clashes_with(&name, terms)).min_by_key(|taken| taken.declared)
        };
        match own.filter(|name| seat.policy(name) != ToolPolicy::Off).find_map(holder) {
            Some(taken) => Err(Error::conflict(format!(
                "the tool name `{}` is taken by `{}`; give this mount a `tool_prefix`",
                taken.schema.name, taken.owner
            ))),
            None => Ok(()),
        }
    }

    pub fn doubt_state_sizes(&mut self) {
        self.seats
            .values_mut()
            .chain(self.guests_personas.values_mut())
            .for_each(|seat| seat.consumption.doubt_sizes());
    }

    pub fn mark_drifted(&mut self, id: &str) {
        self.changes += 1;
        self.drift.insert(id.into(), self.changes);
    }

    pub fn drifted(&self) -> Vec<String> {
        self.drift.keys().filter(|id| *id != PERSONA).cloned().collect()
    }

    pub fn has_drifted(&self, id: &str) -> bool {
        self.drift.contains_key(id)
    }

    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn mark_applied(&mut self, changes: u64) {
        self.drift.retain(|_, change| *change > changes);
    }
}

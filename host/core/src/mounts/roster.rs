//! Which mounts a bot has, which of them are hidden, and which have changed since the prefix was built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::mount::{Mail, Mount};
use super::seat::Seat;
use super::table::Offered;
use super::terms::Terms;
use crate::ports::Persona;
use crate::types::{
    Description, Error, Moment, Notice, Observation, PERSONA, Result, Step, Tool, ToolPolicy, WorldStatus,
};

pub(crate) struct Roster {
    /// The hooks that only the mount `persona` has.
    pub persona: Arc<dyn Persona>,
    pub hidden: BTreeSet<String>,
    seats: BTreeMap<Arc<str>, Seat>,
    /// Each changed mount, with the count of changes at its latest.
    drift: BTreeMap<String, u64>,
    changes: u64,
    descriptions: u64,
}

impl Roster {
    pub fn new(persona: Arc<dyn Persona>, hidden: BTreeSet<String>) -> Self {
        Self { persona, hidden, seats: BTreeMap::new(), drift: BTreeMap::new(), changes: 0, descriptions: 0 }
    }

    /// The mount holds its id from now on, but is not ready yet.
    pub fn take_seat(&mut self, mount: Arc<Mount>) -> Result<()> {
        let id = mount.terms.id.clone();
        if self.seats.contains_key(&id) {
            return Err(Error::conflict(format!("a World is already mounted as {id:?}")));
        }
        self.seats.insert(id, Seat::new(mount));
        Ok(())
    }

    pub fn make_ready(&mut self, terms: &Terms) -> Result<()> {
        self.refuse_clash(terms, self.seat(terms)?.description())?;
        self.seat_mut(terms)?.is_ready = true;
        self.mark_drifted(&terms.id);
        Ok(())
    }

    pub fn vacate(&mut self, serial: u64) {
        self.seats.retain(|_, seat| seat.terms().serial != serial);
    }

    /// That of this very mount, ready or not.
    pub fn seat(&self, terms: &Terms) -> Result<&Seat> {
        self.seats.get(&terms.id).filter(|seat| seat.terms().serial == terms.serial).ok_or_else(|| terms.has_ended())
    }

    pub fn seat_mut(&mut self, terms: &Terms) -> Result<&mut Seat> {
        let seat = self.seats.get_mut(&terms.id);
        seat.filter(|seat| seat.terms().serial == terms.serial).ok_or_else(|| terms.has_ended())
    }

    /// That of whichever mount is ready under the id.
    pub fn get(&self, id: &str) -> Result<&Seat> {
        let seat = self.seats.get(id).filter(|seat| seat.is_ready);
        seat.ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    pub fn all(&self) -> impl Iterator<Item = &Seat> {
        self.seats.values()
    }

    /// In order of id, the Persona among them.
    pub fn ready(&self) -> impl Iterator<Item = &Seat> {
        self.all().filter(|seat| seat.is_ready)
    }

    /// The Persona, then the visible Worlds in order of id.
    pub fn visible(&self) -> impl Iterator<Item = &Seat> {
        let worlds = self.ready().filter(|seat| !seat.terms().is_persona() && !self.is_hidden(&seat.terms().id));
        self.get(PERSONA).into_iter().chain(worlds)
    }

    pub fn observers(&self) -> impl Iterator<Item = &Seat> {
        self.visible().filter(|seat| seat.grants.observe)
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
        if self.seat_mut(&terms)?.set_policies(policies) {
            self.mark_drifted(id);
        }
        Ok(())
    }

    /// Whether the mount could offer this beside the others.
    pub fn refuse_clash(&self, terms: &Terms, description: &Description) -> Result<()> {
        let seat = self.seat(terms)?;
        let others: Vec<_> =
            self.ready().filter(|other| other.terms().serial != terms.serial).map(Seat::offered).collect();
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
        self.seats.values_mut().for_each(|seat| seat.consumption.doubt_sizes());
    }

    pub fn mark_drifted(&mut self, id: &str) {
        self.changes += 1;
        self.drift.insert(id.into(), self.changes);
    }

    pub fn drifted(&self) -> Vec<String> {
        self.drift.keys().filter(|id| *id != PERSONA).cloned().collect()
    }

    /// The count of changes so far, if any of them is not in the prefix yet.
    pub fn unapplied(&self) -> Option<u64> {
        (!self.drift.is_empty()).then_some(self.changes)
    }

    pub fn mark_applied(&mut self, changes: u64) {
        self.drift.retain(|_, change| *change > changes);
    }

    pub fn tell(&self, id: &str, notice: Notice) {
        if let Ok(seat) = self.get(id) {
            seat.mount.post(Mail::Notice(notice));
        }
    }

    /// Also while it is still starting: its mail is carried once it is ready.
    pub fn tell_persona(&self, moment: Moment) {
        if let Some(seat) = self.seats.get(PERSONA) {
            seat.mount.post(Mail::Moment(moment));
        }
    }

    /// Never waits for an observer.
    pub fn observe(&self, step: Step, observation: Observation) {
        let seen = Arc::new((step, observation));
        self.observers().for_each(|seat| seat.mount.post(Mail::Observation(seen.clone(), None)));
    }
}

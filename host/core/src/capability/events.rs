//! How a mount puts events on the bus, takes its own off again, and reads those that are stored.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::handle::MountHandle;
use crate::inbox::queued::Queued;
use crate::mounts::terms::Terms;
use crate::ports::{History, HostEvents, OwnEvents};
use crate::state::admission;
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{
    Blob, CallHandle, CallId, Candidate, Cursor, Deferred, Delivery, DrainFilter, Error, Event, NewEvent, Origin,
    Receipt, Result, StateChanges, Trigger, Undo, limits,
};
use crate::work::attachments::{Reader, attachment_for};
use crate::work::stamp::stamp_push;

#[async_trait]
impl HostEvents for MountHandle {
    async fn push(&self, events: Vec<NewEvent>, state: StateChanges) -> Result<Vec<Receipt>> {
        let (link, from) = (self.link()?, self.terms.clone());
        let push = stamp_push(&link, &from, self.call.as_ref(), events).await?;
        self.learn_state_sizes(&state).await?;
        self.remote()?.store(Manner::Once, move |bot| Ok(admission::admit(bot, &from, push, state)?.plan(|_| ()))).await
    }

    async fn push_deferred(&self, deferred: Deferred) -> Result<()> {
        let (from, conversation) = (self.terms.clone(), self.link()?.id().clone());
        self.remote()?.ask(move |bot| admission::defer(bot, &from, &conversation, deferred)).await?
    }

    async fn push_candidate(&self, mut candidate: Candidate, state: StateChanges) -> Result<Vec<Receipt>> {
        let (link, from) = (self.link()?, self.terms.clone());
        if candidate.sources.is_empty() {
            return Err(Error::invalid("a candidate needs at least one source event"));
        }
        limits::fits("a projector's name", candidate.projector.len(), limits::NAME_BYTES)?;
        limits::fits("a candidate's value", candidate.value.len(), limits::JSON_BYTES)?;
        let (origin, trigger) = (candidate.origin, candidate.trigger);
        let as_source = |event| NewEvent { origin, trigger, store_only: false, operator_line: false, ..event };
        let sources = candidate.sources.drain(..).map(as_source).collect();
        let push = stamp_push(&link, &from, self.call.as_ref(), sources).await?;
        let conversation = push.events.first().map(|first| first.event.conversation.clone()).unwrap_or_default();
        if push.events.iter().any(|source| source.event.conversation != conversation) {
            return Err(Error::invalid("a candidate's sources must all go to one conversation"));
        }
        self.learn_state_sizes(&state).await?;
        let plan = move |bot: &mut BotState| {
            admission::admit_payload(bot, &from, &conversation, 0, candidate.value.len())?;
            Ok(admission::admit(bot, &from, push, state)?.plan_candidate(from.serial, candidate))
        };
        self.remote()?.store(Manner::Once, plan).await
    }

    async fn drain(&self, filter: DrainFilter, within: Option<CallId>) -> Result<Vec<Event>> {
        let (link, call) = self.within(within)?;
        let mut events = matching(&link, &self.terms, &filter).await?;
        // Some may have been delivered while they were read.
        let wanted: HashSet<Cursor> = events.iter().map(|event| event.cursor).collect();
        let taken = self
            .remote()?
            .take(link.id(), move |item| item.event().is_some_and(|cursor| wanted.contains(&cursor)))
            .await?;
        let got: HashSet<Cursor> = taken.cursors().into_iter().collect();
        events.retain(|event| got.contains(&event.cursor));
        match call.filter(CallHandle::is_tool_call) {
            Some(call) => link.calls.lease(call.id(), taken),
            None => drop(self.remote()?.settle(taken, Delivery::Drained).await?),
        }
        Ok(events)
    }

    async fn withdraw(&self, cursor: Cursor) -> Result<bool> {
        let (Some((link, _awake)), terms) = (holder_of(self, cursor).await?, self.terms.clone()) else {
            return Ok(false);
        };
        let taken = self
            .remote()?
            .take(link.id(), move |item| is_own(&terms, item) && item.cursors().contains(&cursor))
            .await?;
        Ok(!self.remote()?.settle(taken, Delivery::Withdrawn).await?.is_empty())
    }

    async fn promote(&self, cursor: Cursor, trigger: Trigger) -> Result<bool> {
        let Some((link, _awake)) = holder_of(self, cursor).await? else { return Ok(false) };
        let (from, conversation) = (self.terms.clone(), link.id().clone());
        self.remote()?.ask(move |bot| admission::promote(bot, &from, &conversation, cursor, trigger)).await?
    }

    fn history(&self) -> Result<History> {
        let (hub, terms, reads_others) = (self.hub()?, self.terms.clone(), self.grants()?.history);
        // It may be doing the guest's work on another of its tasks.
        if reads_others && self.is_unbound() && hub.calls.is_serving_a_guest(terms.serial) {
            return Err(terms.deny("while it serves a guest, it can read others' events only within a call"));
        }
        let conversation = (reads_others || !self.is_unbound()).then(|| self.conversation().clone());
        let only = (!reads_others).then(|| OwnEvents {
            source: terms.id.clone(),
            foreign: terms.tenancy().foreign.clone(),
            deny: Box::new(move |why| terms.deny(why)),
        });
        Ok(History::of(hub.ports.store.clone()).within(conversation).confined_to(only))
    }

    async fn attachment(&self, handle: &str) -> Result<Blob> {
        attachment_for(&*self.link()?, Reader { mount: &self.terms, is_bound: !self.is_unbound() }, handle).await
    }
}

/// The conversation on whose bus the mount's event may wait, which is woken if need be.
async fn holder_of(handle: &MountHandle, cursor: Cursor) -> Result<Option<(Arc<Link>, Undo)>> {
    let link = handle.link()?;
    if !handle.is_unbound() {
        return Ok(Some((link, Undo::new(|| ()))));
    }
    let event = link.ports.store.events(vec![cursor]).await?.pop();
    match event.filter(|event| event.delivery.is_waiting() && *event.source == *handle.terms.id) {
        Some(event) => link.visit(&event.conversation).await.map(Some),
        None => Ok(None),
    }
}

fn is_own(terms: &Terms, item: &Queued) -> bool {
    item.source == terms.id && item.cursors().iter().all(|cursor| terms.tenancy().owns(*cursor))
}

/// The mount's external events on the bus that the filter lets through, as many as one answer may hold.
async fn matching(link: &Link, terms: &Terms, filter: &DrainFilter) -> Result<Vec<Event>> {
    let own = |item: &&Queued| is_own(terms, item) && item.origin == Origin::External;
    let sized = |item: &Queued| Some((item.event()?, item.bytes));
    let mut pending: Vec<_> = link.read_own(|here, _| here.bus().items().filter(own).filter_map(sized).collect())?;
    let (mut events, mut bytes) = (Vec::new(), 0);
    while !pending.is_empty() && events.len() < limits::QUERY_EVENTS && bytes < limits::QUERY_BYTES {
        let mut sum = 0;
        let fitting = pending.iter().take(limits::QUERY_EVENTS).take_while(|(_, size)| {
            sum += size;
            sum <= limits::PAGE_BYTES
        });
        let page = pending.drain(..fitting.count().max(1)).map(|(cursor, _)| cursor).collect();
        for event in link.ports.store.events(page).await?.into_iter().filter(|event| filter.matches(event)) {
            bytes += event.bytes();
            events.push(event);
        }
    }
    events.truncate(limits::QUERY_EVENTS);
    Ok(events)
}

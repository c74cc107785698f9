//! Takes a batch off the bus and into the session.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use tokio::time::Instant;

use super::session::Change;
use super::{MainLoop, Owed};
use crate::bot::{Core, Halted};
use crate::bus::{Asker, Payload, Queued};
use crate::context::{delivery_records, estimate_event, fold};
use crate::error::{Error, Result};
use crate::event::{Cursor, Delivery, Event, NewEvent, Origin, PERSONA, Receipt};
use crate::intake::spare_sources;
use crate::limits;
use crate::mounts::Mount;
use crate::observers::Observation;
use crate::plugin::{Moment, Notice, QueuedCandidate};
use crate::record::{Record, Role};
use crate::status::Phase;
use crate::store::Write;

/// The room for a batch when the model's window is unknown.
const UNKNOWN_ROOM: u64 = 32_000;
/// What the records around a batch's events take.
const FRAME_TOKENS: u64 = 64;

/// What deferred items and candidates came to.
#[derive(Default)]
struct Rendered {
    /// Each with the position in the batch of the item that it stands for.
    events: Vec<(usize, Event)>,
    writes: Vec<Write>,
    /// Sources whose projector could not run.
    raw: Vec<Cursor>,
}

impl MainLoop {
    /// Half of what the window has beside the prefix, so that a full batch still leaves room for history and answer.
    fn batch_room(&self) -> u64 {
        let fixed = self.core.context_size().fixed;
        let room = self.core.hard_tokens().map_or(UNKNOWN_ROOM, |hard| hard.saturating_sub(fixed) / 2);
        if self.progress.set_aside.is_empty() { room.max(1) } else { room.min(self.progress.set_aside_room).max(1) }
    }

    /// How much more may be delivered before the model has answered what it already has.
    fn room(&self) -> u64 {
        let unseen = self.core.context.lock().unseen_tokens(self.progress.seen);
        self.batch_room().saturating_sub(unseen)
    }

    /// With nothing unanswered there is always room, because an event that is too large by itself is cut.
    pub(super) fn has_room(&self) -> bool {
        let room = self.room();
        room == self.batch_room() || (self.progress.set_aside.is_empty() && room >= self.core.bus.lock().next_size())
    }

    /// Delivers `first` and whatever is due. Returns the cursors that entered the session.
    pub(super) async fn take_in(&mut self, mut first: Vec<Queued>) -> Result<Vec<Cursor>, Halted> {
        let room = self.room().saturating_sub(first.iter().map(|item| item.tokens).sum());
        let is_first = first.is_empty() && room == self.batch_room();
        let bus_is_next = self.progress.set_aside.is_empty();
        first.extend(self.core.bus.lock().take(
            Instant::now(),
            if bus_is_next { room } else { 0 },
            is_first && bus_is_next,
        ));
        if is_first && !bus_is_next && !self.core.is_paused() {
            self.take_set_aside(room).await
        } else {
            self.deliver(first).await
        }
    }

    async fn take_set_aside(&mut self, room: u64) -> Result<Vec<Cursor>, Halted> {
        let aside = &self.progress.set_aside;
        let (next, rest) =
            aside.split_at(self.progress.set_aside_count.map_or(aside.len(), |count| count.min(aside.len())));
        let (events, mut later) = self.read_fitting(next, room).await?;
        later.extend(rest);
        let mut change = self.change();
        change.progress.waiting = self.waiting_with(&events).await?;
        // What follows a part that is taken is tried whole.
        change.progress.set_aside_count = None;
        self.records_of(&events).into_iter().for_each(|record| change.carry(record.into()));
        change.progress.waiting.aside.retain(|waiter| later.contains(&waiter.cursor));
        change.progress.set_aside = later;
        if !events.is_empty() {
            change.progress.owed = Owed::Answer;
        }
        self.commit(change).await?;
        Ok(cursors_of(&events))
    }

    /// The first of these events and as many more as fit, and the cursors of the rest.
    pub(super) async fn read_fitting(
        &self,
        cursors: &[Cursor],
        room: u64,
    ) -> Result<(Vec<Event>, Vec<Cursor>), Halted> {
        let mut events = self.core.insist(|| self.core.store.events(cursors.to_vec())).await?;
        let mut used = FRAME_TOKENS;
        let too_many = events.iter().position(|event| {
            used += estimate_event(event);
            used > room
        });
        let later = events.split_off(too_many.map_or(events.len(), |first| first.max(1)));
        Ok((events, cursors_of(&later)))
    }

    pub(super) fn records_of(&self, events: &[Event]) -> Vec<Record> {
        self.framing()(events)
    }

    fn framing(&self) -> impl Fn(&[Event]) -> Vec<Record> + Send + Sync + use<> {
        let user_delivery = self.main.as_ref().is_some_and(|main| main.user_delivery);
        let frame_id = format!("evf_{}", self.last_id + 1);
        // The room is in estimates of single events, which leave out the frame and the Persona's lines.
        let most = self.batch_room() * 5 / 4 + FRAME_TOKENS;
        move |events| {
            let records = delivery_records(events, user_delivery, frame_id.clone());
            records.iter().map(|record| fold(record, most)).collect()
        }
    }

    async fn deliver(&mut self, batch: Vec<Queued>) -> Result<Vec<Cursor>, Halted> {
        let core = self.core.clone();
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        core.set_phase(Phase::Delivering);
        let mut events = self.gather(&batch).await?;
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let added = self.observers_lines(&events).await?;
        let (lines, mut writes) = self.persona_lines(&events).await;
        writes.extend(lines.iter().map(append));
        let first_line = events.len();
        events.extend(lines.into_iter().chain(added));

        let mut progress = self.progress.clone();
        (progress.owed, progress.introduced) = (Owed::Answer, true);
        progress.waiting = self.waiting_with(&events).await?;
        let cause = batch.iter().min_by_key(|item| (!item.wakes(), *item.source == *PERSONA));
        progress.world = progress.world.or_else(|| cause.map(|item| item.source.to_string()));
        let (unnumbered, framing, last_id, now) = (events.clone(), self.framing(), self.last_id, core.now());
        let delivery = move |receipts: &[Receipt]| {
            let mut events = unnumbered.clone();
            number(&mut events[first_line..], receipts);
            let mut change = Change::new(progress.clone(), last_id, now);
            framing(&events).into_iter().for_each(|record| change.append(record));
            change.writes.push(Write::Settle { cursors: cursors_of(&events), to: Delivery::Delivered });
            change
        };
        let receipts = self.commit_after(writes, delivery).await?;
        number(&mut events[first_line..], &receipts);
        core.activity.lock().batches += 1;

        let mut by_source: BTreeMap<&str, Vec<Cursor>> = BTreeMap::new();
        events.iter().for_each(|event| by_source.entry(&event.source).or_default().push(event.cursor));
        by_source.into_iter().for_each(|(source, cursors)| core.tell(source, Notice::Delivered(cursors)));
        Ok(cursors_of(&events))
    }

    /// The batch's stored events, then its projections and renders, which are stored here.
    async fn gather(&self, batch: &[Queued]) -> Result<Vec<Event>, Halted> {
        let core = &self.core;
        let mut groups: BTreeMap<(u64, &str, bool), Vec<usize>> = BTreeMap::new();
        let mut renders = Vec::new();
        for (position, item) in batch.iter().enumerate() {
            match &item.payload {
                Payload::Event(_) => {}
                Payload::Deferred { .. } => renders.push(render(core, position, item)),
                Payload::Candidate { mount, projector, .. } => {
                    groups.entry((*mount, projector, item.origin == Origin::Internal)).or_default().push(position);
                }
            }
        }
        let projections: Vec<_> = groups.values().map(|positions| project(core, batch, positions)).collect();
        let (renders, projections) = tokio::join!(join_all(renders), join_all(projections));
        let mut all = Rendered::default();
        for part in renders.into_iter().map(Ok).chain(projections) {
            let Rendered { events, writes, raw } = part?;
            all.events.extend(events);
            all.writes.extend(writes);
            all.raw.extend(raw);
        }

        let asked: BTreeSet<_> =
            batch.iter().filter(|item| item.asker == Asker::Person).flat_map(Queued::cursors).collect();
        let (raw, passed_over) =
            spare_sources(all.raw.iter().map(|cursor| (asked.contains(cursor), *cursor)).collect());
        if !passed_over.is_empty() {
            core.tell_persona(Moment::PassedOver(passed_over.len() as u64));
            all.writes.push(Write::Settle { cursors: passed_over, to: Delivery::PassedOver });
        }
        all.events.sort_by_key(|(position, _)| *position);
        let made = store(core, all.events.into_iter().map(|(_, event)| event).collect(), all.writes).await?;
        let stored: Vec<Cursor> = batch.iter().filter_map(Queued::event).chain(raw).collect();
        let mut events = core.insist(|| core.store.events(stored.clone())).await?;
        events.extend(made);
        Ok(events)
    }

    async fn observers_lines(&mut self, events: &[Event]) -> Result<Vec<Event>, Halted> {
        let input = events.iter().map(|event| event.text.as_str()).collect::<Vec<_>>().join("\n");
        self.announce_turn(&input);
        let core = &self.core;
        let mut lines = Vec::new();
        if !self.progress.introduced {
            let model = core.model().map(|model| model.facts().maker.model).unwrap_or_default();
            let tools = core.context.lock().prefix.tools.iter().map(|tool| tool.name.clone()).collect();
            lines = core.observe_for_text(Observation::SessionStarted { model, tools, input: input.clone() }).await;
        }
        lines.extend(core.observe_for_text(Observation::Message(Role::User, input)).await);
        store(core, lines, Vec::new()).await
    }

    /// The lines, which are yet to be stored, and the writes of their attachments.
    async fn persona_lines(&self, events: &[Event]) -> (Vec<Event>, Vec<Write>) {
        let core = &self.core;
        let Ok(persona) = core.mount(PERSONA) else { return Default::default() };
        let lines = core.ask_persona("on-delivery", core.persona().on_delivery(events)).await.unwrap_or_default();
        let mut writes = Vec::new();
        let mut stamped = Vec::new();
        for line in lines.into_iter().take(limits::EVENTS_PER_PUSH) {
            let line = NewEvent { origin: Origin::Internal, durable: false, operator_line: false, ..line };
            stamped
                .extend(persona.shrug("a line from on-delivery", core.stamp(&persona.lease, line, &mut writes).await));
        }
        (stamped, writes)
    }
}

fn append(event: &Event) -> Write {
    Write::Append { event: event.clone(), dedupe_key: None }
}

fn number(events: &mut [Event], receipts: &[Receipt]) {
    events.iter_mut().zip(receipts).for_each(|(event, receipt)| event.cursor = receipt.cursor);
}

fn cursors_of(events: &[Event]) -> Vec<Cursor> {
    events.iter().map(|event| event.cursor).collect()
}

/// Stores events as pending, and gives them their cursors.
async fn store(core: &Core, mut events: Vec<Event>, mut writes: Vec<Write>) -> Result<Vec<Event>, Halted> {
    writes.extend(events.iter().map(append));
    if !writes.is_empty() {
        number(&mut events, &core.commit(writes).await?);
    }
    Ok(events)
}

/// The very mount that queued an item, if it is still there.
fn owner(core: &Core, item: &Queued, serial: u64) -> Result<Arc<Mount>> {
    core.mount(&item.source)
        .ok()
        .filter(|mount| mount.lease.serial == serial)
        .ok_or_else(|| Error::not_found("it has gone"))
}

async fn render(core: &Core, position: usize, item: &Queued) -> Rendered {
    let mut rendered = Rendered::default();
    let Payload::Deferred { mount, key, payload } = &item.payload else { return rendered };
    let Ok(mount) = owner(core, item, *mount) else { return rendered };
    let made = async {
        let new = mount.within(limits::RENDER, mount.plugin.render(key.clone(), payload.clone())).await?;
        let Some(new) = new.filter(|new| !new.text.trim().is_empty() || !new.attachments.is_empty()) else {
            return Ok(None);
        };
        let new = NewEvent { origin: item.origin, operator_line: false, ..new };
        core.stamp(&mount.lease, new, &mut rendered.writes).await.map(Some)
    };
    let event = mount.shrug("rendering a deferred event", made.await).flatten();
    rendered.events.extend(event.map(|event| (position, event)));
    rendered
}

async fn project(core: &Core, batch: &[Queued], positions: &[usize]) -> Result<Rendered, Halted> {
    let items: Vec<&Queued> = positions.iter().map(|position| &batch[*position]).collect();
    let sources: Vec<Cursor> = items.iter().flat_map(|item| item.cursors()).copied().collect();
    let unprojected = Rendered { raw: sources.clone(), ..Rendered::default() };
    let Some(first @ Queued { payload: Payload::Candidate { mount, projector, .. }, .. }) = items.first() else {
        return Ok(unprojected);
    };
    let Ok(mount) = owner(core, first, *mount) else { return Ok(unprojected) };
    let mut candidates = Vec::new();
    for item in &items {
        let Payload::Candidate { sources, value, .. } = &item.payload else { continue };
        candidates.push(QueuedCandidate {
            sources: core.insist(|| core.store.events(sources.clone())).await?,
            value: value.clone(),
        });
    }
    let projected = mount.within(limits::RENDER, mount.plugin.project(projector.clone(), candidates)).await;
    let Some(projections) = mount.shrug("projecting candidates", projected) else { return Ok(unprojected) };

    let mut rendered = Rendered::default();
    let mut unclaimed: BTreeSet<usize> = (0..items.len()).collect();
    for projection in projections {
        let indexes: BTreeSet<usize> = projection.candidates.into_iter().collect();
        let Some(first_index) = indexes.first().filter(|_| indexes.is_subset(&unclaimed)) else {
            tracing::warn!(mount = &*mount.lease.id, "a projection claimed no, unknown or already claimed candidates");
            continue;
        };
        unclaimed.retain(|index| !indexes.contains(index));
        let new = NewEvent { origin: first.origin, operator_line: false, ..projection.event };
        let stamped = core.stamp(&mount.lease, new, &mut rendered.writes).await;
        let Some(mut event) = mount.shrug("a projection", stamped) else { return Ok(unprojected) };
        let cursors: Vec<Cursor> = indexes.iter().flat_map(|index| items[*index].cursors()).copied().collect();
        event.meta.get_or_insert_default().insert("sourceCursors".into(), cursors.into());
        rendered.events.push((positions[*first_index], event));
    }
    rendered.writes.push(Write::Settle { cursors: sources, to: Delivery::Projected });
    Ok(rendered)
}

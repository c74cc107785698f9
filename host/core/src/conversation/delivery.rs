//! Takes a batch off the bus and into the session.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::action::Action;
use super::answers;
use super::change::{Arrival, Change, Framing};
use super::job::{Gathered, Gathering, Job, Reason};
use super::progress::Owed;
use super::scene::Scene;
use super::session::Session;
use crate::context::estimate::estimate_event;
use crate::inbox::queued::Queued;
use crate::subsystems::commons::Commons;
use crate::types::{Activity, Cursor, Event, Notice, Receipt, cursors_of};

/// The room for a batch when the model's window is unknown.
const UNKNOWN_ROOM: u64 = 32_000;
/// What the records around a batch's events take.
const FRAME_TOKENS: u64 = 64;

/// Half of what the window has beside the prefix, so that a full batch still leaves room for history and answer.
fn batch_room(session: &Session, commons: &Commons) -> u64 {
    let room =
        commons.hard_tokens().map_or(UNKNOWN_ROOM, |hard| hard.saturating_sub(session.context.fixed_tokens()) / 2);
    let progress = &session.progress;
    if progress.set_aside.is_empty() { room.max(1) } else { room.min(progress.set_aside_room).max(1) }
}

/// Whether more may be delivered before the model has answered what it already has. With nothing unanswered there is
/// always room, because an event that is too large by itself is cut.
pub(super) fn has_room(Scene { session, bus, .. }: &Scene, commons: &Commons) -> bool {
    let unanswered = session.context.unseen_tokens(session.progress.seen);
    let room = || batch_room(session, commons).saturating_sub(unanswered);
    unanswered == 0 || (session.progress.set_aside.is_empty() && room() >= bus.next_size())
}

/// Begins to deliver `batch` and whatever is due.
pub(super) fn take_in(scene: &mut Scene, commons: &Commons, mut batch: Vec<Queued>, announces_turn: bool) -> Action {
    let Scene { session, bus, shown, .. } = scene;
    let (progress, context) = (&session.progress, &session.context);
    let taken = context.unseen_tokens(progress.seen) + batch.iter().map(|item| item.tokens).sum::<u64>();
    let (room, is_first) = (batch_room(session, commons).saturating_sub(taken), batch.is_empty() && taken == 0);
    let bus_is_next = progress.set_aside.is_empty();
    batch.extend(bus.take(commons.now.instant, if bus_is_next { room } else { 0 }, is_first && bus_is_next));
    if batch.is_empty() && is_first && !bus_is_next && !bus.is_paused() {
        let cursors = progress.set_aside.iter().take(progress.set_aside_count.unwrap_or(usize::MAX)).copied().collect();
        return Action::Run(Job::Reread { cursors, why: Reason::SetAside { room } });
    }
    if batch.is_empty() {
        return Action::Next;
    }
    shown.activity = Activity::Delivering;
    let introduction = (!progress.introduced).then(|| {
        let model = commons.models.facts().map(|facts| facts.maker.model).unwrap_or_default();
        (model, context.prefix.tools.iter().map(|tool| tool.name.clone()).collect())
    });
    Action::Run(Job::Gather(Gathering { batch, step: shown.step.clone(), announces_turn, introduction }))
}

/// The events are marked as delivered by the transaction that adds them to the session.
pub(super) fn deliver(
    session: &Session,
    commons: &Commons,
    Gathered { events, lines, writes, cause }: Gathered,
) -> Action {
    let mut progress = session.progress.clone();
    (progress.owed, progress.introduced) = (Owed::Answer, true);
    progress.waiting = answers::waiting_with(session, commons, &events);
    progress.world = progress.world.or(cause);
    let (framing, last_id) = (framing(session, commons), session.last_id());
    let (conversation, ts) = (session.id.clone(), commons.now.wall);
    Action::Deliver(Arc::new(Arrival { conversation, events, lines, framing, progress, last_id, ts }), writes)
}

/// For an arrival that has been stored. Returns the cursors that entered the session.
pub(super) fn arrive(scene: &mut Scene, commons: &Commons, arrival: &Arrival, receipts: &[Receipt]) -> Vec<Cursor> {
    let (change, events) = arrival.change(receipts);
    scene.session.adopt(change);
    scene.shown.batches += 1;
    let mut by_source: BTreeMap<&str, Vec<Cursor>> = BTreeMap::new();
    events.iter().for_each(|event| by_source.entry(&event.source).or_default().push(event.cursor));
    let company = scene.session.company(commons);
    by_source.into_iter().for_each(|(source, cursors)| company.tell(source, Notice::Delivered(cursors)));
    cursors_of(&events)
}

/// Puts back as many as fit of the events that were set aside. Also returns their cursors.
pub(super) fn bring_back(session: &Session, commons: &Commons, events: Vec<Event>, room: u64) -> (Change, Vec<Cursor>) {
    let progress = &session.progress;
    let (events, mut later) = split_fitting(events, room);
    later.extend(progress.set_aside.iter().skip(progress.set_aside_count.unwrap_or(usize::MAX)));
    let mut change = session.change(commons);
    change.progress.waiting = answers::waiting_with(session, commons, &events);
    // What follows a part that is taken is tried whole.
    change.progress.set_aside_count = None;
    framing(session, commons).records_of(&events).into_iter().for_each(|record| change.carry(record.into()));
    change.progress.waiting.aside.retain(|waiter| later.contains(&waiter.cursor));
    change.progress.set_aside = later;
    if !events.is_empty() {
        change.progress.owed = Owed::Answer;
    }
    (change, cursors_of(&events))
}

/// The first of these events and as many more as fit, and the cursors of the rest.
pub(super) fn split_fitting(mut events: Vec<Event>, room: u64) -> (Vec<Event>, Vec<Cursor>) {
    let mut used = FRAME_TOKENS;
    let too_many = events.iter().position(|event| {
        used += estimate_event(event);
        used > room
    });
    let later = events.split_off(too_many.map_or(events.len(), |first| first.max(1)));
    (events, cursors_of(&later))
}

pub(super) fn framing(session: &Session, commons: &Commons) -> Framing {
    Framing {
        user_delivery: session.main.as_ref().is_some_and(|main| main.user_delivery),
        frame_id: format!("evf_{}", session.last_id() + 1),
        // The room is in estimates of single events, which leave out the frame and the Persona's lines.
        most_tokens: batch_room(session, commons) * 5 / 4 + FRAME_TOKENS,
    }
}

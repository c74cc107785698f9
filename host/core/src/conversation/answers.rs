//! Sees to it that whoever addressed the bot gets an answer or a notice, and the operator the cause.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::action::Action;
use super::change::Change;
use super::job::{Job, Reason};
use super::progress::Share;
use super::scene::Scene;
use super::session::Session;
use super::waiting::{Apology, Content, Letter, Waiter, Waiting};
use crate::ports::Write;
use crate::subsystems::commons::Commons;
use crate::types::{Address, AlarmKind, Delivery, Event, EventTag, Millis, PERSONA, Record, cursors_of};

/// How long somebody may be kept waiting before they are told.
pub(super) const LATE: Duration = Duration::from_secs(90);
/// The alarms that can hold a bot, or explain a failed turn.
const CAUSES: [AlarmKind; 5] =
    [AlarmKind::Budget, AlarmKind::Provider, AlarmKind::Prefix, AlarmKind::Persona, AlarmKind::Slow];
/// The chats with events on the bus that are told of a delay at one time.
const TOLD_AT_ONCE: usize = 100;

/// Who waits once these events are delivered.
pub(super) fn waiting_with(session: &Session, commons: &Commons, events: &[Event]) -> Waiting {
    let mut waiting = session.progress.waiting.clone();
    let new: Vec<_> = events.iter().filter_map(Waiter::of).collect();
    if !new.is_empty() {
        session.hear(&mut waiting, &[]);
        waiting.heard_through = commons.latest;
        new.into_iter().for_each(|waiter| waiting.add(waiter));
    }
    waiting
}

/// Adds the store-only event for a turn whose final text is the reply.
pub(super) fn reply(run: &Arc<str>, ts: Millis, text: &str, change: &mut Change) {
    let event = Event::internal(run.clone(), ts, PERSONA, "reply", text.into());
    let event = Event { conversation: change.conversation.clone(), tags: vec![EventTag::Speak], ..event };
    change.writes.push(Write::append(Event { archive_only: true, delivery: Delivery::StoreOnly, ..event }));
}

/// For a session that goes on as `kept`. The model never reads the other events, so it cannot answer them.
pub(super) fn leave_out(
    session: &Session,
    commons: &mut Commons,
    kept: &[Arc<Record>],
    why: String,
    change: &mut Change,
) {
    let holds = |record: &Record, waiter: &Waiter| record.events.iter().any(|span| span.cursor == waiter.cursor);
    let before: Vec<_> = session.context.records().collect();
    let is_lost = |waiter: &mut Waiter| {
        let [before, after] = [&before[..], kept].map(|records| records.iter().any(|record| holds(record, waiter)));
        before && !after
    };
    let mut lost: Vec<_> = change.progress.waiting.chats.extract_if(.., is_lost).collect();
    lost.retain(|waiter| !waiter.answered && !waiter.turned_away);
    if !apologise(commons, lost, Apology::Never, &why, change) {
        change.writes.push(commons.note_lapse(why));
    }
}

/// For an unanswered turn that the operator stops or clears away.
pub(super) fn give_up(commons: &mut Commons, cause: &str, change: &mut Change) {
    let (waiting, set_aside) = (&mut change.progress.waiting, &change.progress.set_aside);
    let mut left = waiting.people_left();
    left.retain(|waiter| !set_aside.contains(&waiter.cursor));
    waiting.aside.retain(|waiter| set_aside.contains(&waiter.cursor));
    apologise(commons, left, Apology::Never, cause, change);
    change.progress.waiting.close(commons.now.wall);
}

/// For a bot that cannot go on just now: begins to tell those who wait, on the bus too, unless they all know.
pub(super) fn look_for_untold(scene: &mut Scene, is_fault: bool) -> Option<Action> {
    let waiting = &Some(&scene.session.progress).filter(|progress| progress.share != Share::Told)?.waiting;
    let on_the_bus = scene.bus.asked().filter(|(lane, cursor)| !waiting.was_told(lane, *cursor));
    let cursors: Vec<_> = on_the_bus.map(|(_, cursor)| cursor).take(TOLD_AT_ONCE).collect();
    let untold: Vec<_> = cursors.iter().copied().chain(untold_in(waiting).map(|waiter| waiter.cursor)).collect();
    if untold.is_empty() || untold == scene.told_of_delay {
        return None;
    }
    scene.told_of_delay = untold;
    Some(Action::Run(Job::Reread { cursors, why: Reason::Delay { is_fault } }))
}

fn untold_in(waiting: &Waiting) -> impl Iterator<Item = Waiter> {
    waiting.people_left().into_iter().filter(|waiter| !waiting.was_told(&waiter.address.lane(), waiter.cursor))
}

/// `queued` are events on the bus. Sleep and long work are no lapses.
pub(super) fn tell_of_delay(session: &Session, commons: &mut Commons, queued: &[Event], is_fault: bool) -> Change {
    let mut change = session.change(commons);
    session.hear(&mut change.progress.waiting, &[]);
    let left: Vec<_> = queued.iter().filter_map(Waiter::of).chain(untold_in(&change.progress.waiting)).collect();
    if is_fault {
        let cause = cause_of_failure(commons);
        apologise(commons, left, Apology::Later, &cause, &mut change);
    } else {
        left.iter().for_each(|waiter| _ = change.progress.waiting.tell(waiter, Apology::Later, commons.now.wall));
    }
    change
}

/// Tells the senders of these events that the model does not get to see their pictures: each chat once, and none again
/// for an event whose request is repeated. Returns whether there was anybody to tell.
pub(super) fn tell_of_unshown(session: &Session, events: &[Event], waiting: &mut Waiting) -> bool {
    let untold = events.iter().filter(|event| !waiting.told_of_pictures.contains(&event.cursor));
    let mut lanes = HashSet::new();
    let chats: Vec<_> = untold.filter_map(Address::of).filter(|chat| lanes.insert(chat.lane())).collect();
    if chats.is_empty() {
        return false;
    }
    session.hear(waiting, &[]);
    waiting.told_of_pictures = cursors_of(events);
    waiting.outbox.extend(chats.into_iter().map(|to| Letter { to, content: Content::Notice(Apology::Picture) }));
    true
}

/// Adds the notices and a lapse to the change. Returns whether there was anybody new to tell.
pub(super) fn apologise(
    commons: &mut Commons,
    mut waiters: Vec<Waiter>,
    apology: Apology,
    cause: &str,
    change: &mut Change,
) -> bool {
    if apology == Apology::Later && change.progress.share != Share::Open {
        tell_of_share(&waiters, change);
        return false;
    }
    waiters.retain(|waiter| change.progress.waiting.tell(waiter, apology, commons.now.wall));
    let Some(first) = waiters.first() else { return false };
    let more = if waiters.len() > 1 { format!(" and {} more", waiters.len() - 1) } else { String::new() };
    change.writes.push(commons.note_lapse(format!("{}{more} got no answer: {cause}", first.address)));
    true
}

/// Once, however much more the guest writes before there is room again. It is no lapse.
fn tell_of_share(waiters: &[Waiter], Change { progress, .. }: &mut Change) {
    if let Some(last) = waiters.iter().max_by_key(|waiter| waiter.cursor).filter(|_| progress.share == Share::UsedUp) {
        progress.waiting.outbox.push(Letter { to: last.address.clone(), content: Content::Notice(Apology::Share) });
        progress.share = Share::Told;
    }
}

pub(super) fn cause_of_failure(commons: &Commons) -> String {
    commons.health.cause_among(&CAUSES).unwrap_or("the model could not be asked").into()
}

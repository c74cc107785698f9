//! Decides what becomes of the events that a mount pushes: whether they are taken, and how urgently they are queued.

use std::collections::{BTreeMap, BTreeSet};

use super::bot_state::{BotState, Plan};
use crate::inbox::queued::{Asker, Payload, Queued};
use crate::mounts::allowance::Cost;
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::types::{
    Candidate, ConversationId, Cursor, Deferred, Delivery, Error, Event, Receipt, Result, StateChanges, Trigger, limits,
};

/// What a deferred event is taken to need until it is rendered.
const DEFERRED_TOKENS: u64 = 200;

/// One event that has been checked and stamped.
pub(crate) struct Stamped {
    pub event: Event,
    pub dedupe_key: Option<String>,
    /// The trigger that it asks for, and its place on the bus. None if it is only to be stored.
    pub wake: Option<(Trigger, Queued)>,
}

#[derive(Default)]
pub(crate) struct Push {
    pub events: Vec<Stamped>,
    /// Copies of its speech for the conversations in whose rooms that was said.
    pub echoes: Vec<Stamped>,
    /// Those of the attachments, and of the guests that it is for.
    pub writes: Vec<Write>,
    /// It has yet to be counted against the mount's allowance.
    pub unpaid: Vec<Cost>,
}

/// A push that is ready to be committed.
pub(crate) struct Admitted {
    pub writes: Vec<Write>,
    /// For each event that is to be delivered: its conversation, its place on that bus, and its text for the gate.
    to_queue: Vec<Option<(ConversationId, Queued, String)>>,
    /// How many of them the mount has pushed itself.
    pushed: usize,
}

impl Admitted {
    /// `then` runs once the events are stored and queued.
    pub fn plan(self, then: impl FnOnce(&mut BotState) + Send + Sync + 'static) -> Plan<Vec<Receipt>> {
        Plan::new(self.writes, move |bot, receipts| {
            for (item, receipt) in self.to_queue.into_iter().zip(receipts) {
                if let Some((conversation, item, text)) = item.filter(|_| !receipt.duplicate) {
                    bot.enqueue(&conversation, Queued { payload: Payload::Event(receipt.cursor), ..item }, &text);
                }
            }
            then(bot);
            receipts.iter().take(self.pushed).copied().collect()
        })
    }

    /// The events become the sources of one candidate.
    pub fn plan_candidate(
        mut self,
        mount: u64,
        Candidate { projector, value, gate_text, .. }: Candidate,
    ) -> Plan<Vec<Receipt>> {
        for write in &mut self.writes {
            if let Write::Append { event, .. } = write
                && event.delivery == Delivery::Pending
            {
                (event.delivery, event.archive_only) = (Delivery::Candidate, true);
            }
        }
        Plan::new(self.writes, move |bot, receipts| {
            let fresh = self.to_queue.into_iter().zip(receipts).filter(|(_, receipt)| !receipt.duplicate);
            let (items, sources): (Vec<_>, Vec<_>) =
                fresh.filter_map(|(item, receipt)| Some((item?, receipt.cursor))).unzip();
            let tokens = items.iter().map(|(_, item, _)| item.tokens).sum();
            let bytes = value.len() + items.iter().map(|(_, item, _)| item.bytes).sum::<usize>();
            if let Some((conversation, first, _)) = items.into_iter().next() {
                let payload = Payload::Candidate { mount, projector, sources, value };
                bot.enqueue(&conversation, Queued { payload, tokens, bytes, ..first }, &gate_text);
            }
            receipts.to_vec()
        })
    }
}

/// The trigger that the mount gets for the one that it asked for. Guests use none of its wake-ups, so that a flood of
/// theirs slows nobody else: their places and shares bound what it costs.
fn grant_wake(bot: &mut BotState, from: &Terms, conversation: &ConversationId, asked: Trigger) -> Result<Trigger> {
    if !conversation.is_main() {
        return Ok(asked.min(from.spec.allowance.most_urgent));
    }
    Ok(bot.commons.roster.seat_mut(from)?.consumption.spend_wake(asked, bot.commons.now.instant))
}

/// `state` joins the same transaction.
pub(crate) fn admit(bot: &mut BotState, from: &Terms, push: Push, state: StateChanges) -> Result<Admitted> {
    let (is_hidden, now) = (bot.roster().is_hidden(&from.id), bot.commons.now.instant);
    push.unpaid.iter().try_for_each(|cost| pay(bot, from, *cost))?;
    // One push wakes `main` once, however many events it holds.
    let for_main = push.events.iter().filter(|stamped| stamped.event.conversation.is_main());
    let for_main = match for_main.filter_map(|stamped| Some(stamped.wake.as_ref()?.0)).max() {
        Some(asked) => grant_wake(bot, from, &ConversationId::MAIN, asked)?,
        None => Trigger::Piggyback,
    };
    let full = if is_hidden { BTreeSet::new() } else { full_guests(bot, from, &push.events, &state)? };
    let seat = bot.commons.roster.seat_mut(from)?;
    let mut admitted = Admitted { writes: push.writes, to_queue: Vec::new(), pushed: push.events.len() };
    for Stamped { mut event, dedupe_key, wake } in push.events.into_iter().chain(push.echoes) {
        if wake.is_none() {
            (event.delivery, event.archive_only) = (Delivery::StoreOnly, true);
        } else if is_hidden {
            (event.delivery, event.archive_only) = (Delivery::Hidden, true);
            seat.log_hidden_push(now);
        } else if full.contains(&event.conversation) {
            (event.delivery, event.archive_only) = (Delivery::Discarded, true);
        }
        let least = if event.operator_line { Trigger::Flush } else { Trigger::Piggyback };
        let most = if event.conversation.is_main() { for_main } else { from.spec.allowance.most_urgent };
        let item = wake
            .filter(|_| event.delivery.is_waiting())
            .map(|(asked, item)| Queued { trigger: asked.min(most).max(least), ..item });
        event.quiet = item.as_ref().is_some_and(|item| !item.wakes());
        admitted.to_queue.push(item.map(|item| (event.conversation.clone(), item, event.text.clone())));
        let of_line =
            || bot.expected_line.take_if(|(mount, _)| event.operator_line && **mount == *from.id).map(|(_, key)| key);
        let dedupe_key = dedupe_key.or_else(of_line).map(|key| from.own_key(&key));
        admitted.writes.push(Write::Append { event, dedupe_key });
    }
    admitted.writes.extend(bot.commons.roster.seat_mut(from)?.consumption.spend_state(state)?);
    Ok(admitted)
}

/// Fails if a backlog has no room for the push. Where it is a guest's, and refusing would hold up the World's other
/// events or its place in their stream, that guest is returned instead.
fn full_guests(
    bot: &BotState,
    from: &Terms,
    events: &[Stamped],
    state: &StateChanges,
) -> Result<BTreeSet<ConversationId>> {
    let mut loads: BTreeMap<&ConversationId, (usize, usize)> = BTreeMap::new();
    for (event, item) in events.iter().filter_map(|stamped| Some((&stamped.event, &stamped.wake.as_ref()?.1))) {
        let (items, bytes) = loads.entry(&event.conversation).or_default();
        (*items, *bytes) = (*items + 1, *bytes + item.bytes);
    }
    let (holds_up_more, mut full) = (loads.len() > 1 || !state.is_empty(), BTreeSet::new());
    for (id, (items, bytes)) in loads {
        match check_backlog(bot, id, &from.id, items, bytes) {
            Err(_) if holds_up_more && !id.is_main() => {
                from.deny("a guest's queue is full, so their new events are only kept in history");
                full.insert(id.clone());
            }
            checked => checked?,
        }
    }
    Ok(full)
}

/// For one item that holds so many bytes beside any events.
pub(crate) fn admit_payload(
    bot: &mut BotState,
    from: &Terms,
    conversation: &ConversationId,
    events: usize,
    bytes: usize,
) -> Result<()> {
    check_backlog(bot, conversation, &from.id, 1, bytes)?;
    pay(bot, from, Cost { events, bytes, is_for_guests: !conversation.is_main() })
}

pub(crate) fn pay(bot: &mut BotState, from: &Terms, cost: Cost) -> Result<()> {
    bot.commons.roster.seat_mut(from)?.consumption.spend_events(cost, bot.commons.now.instant)
}

pub(crate) fn defer(
    bot: &mut BotState,
    from: &Terms,
    conversation: &ConversationId,
    Deferred { key, payload, origin, trigger }: Deferred,
) -> Result<()> {
    bot.roster().seat(from)?.may_push(origin)?;
    limits::fits("a deferred event's key", key.len(), limits::NAME_BYTES)?;
    limits::fits("a deferred event's payload", payload.len(), limits::JSON_BYTES)?;
    admit_payload(bot, from, conversation, 1, payload.len())?;
    let (is_hidden, now) = (bot.roster().is_hidden(&from.id), bot.commons.now.instant);
    let seat = bot.commons.roster.seat_mut(from)?;
    if is_hidden {
        seat.log_hidden_push(now);
        return Ok(());
    }
    let item = Queued {
        source: from.id.clone(),
        lane: format!("{}/", from.id).into(),
        asker: Asker::Nobody,
        bytes: payload.len(),
        origin,
        trigger: grant_wake(bot, from, conversation, trigger.unwrap_or(origin.default_trigger()))?,
        tokens: DEFERRED_TOKENS,
        arrived: now,
        passes: false,
        payload: Payload::Deferred { mount: from.serial, key, payload },
    };
    bot.enqueue(conversation, item, "");
    Ok(())
}

pub(crate) fn promote(
    bot: &mut BotState,
    from: &Terms,
    conversation: &ConversationId,
    cursor: Cursor,
    trigger: Trigger,
) -> Result<bool> {
    let (trigger, now) = (grant_wake(bot, from, conversation, trigger)?, bot.commons.now.instant);
    Ok(from.tenancy().owns(cursor) && bot.resident_mut(conversation)?.bus_mut().promote(&from.id, cursor, trigger, now))
}

/// Each conversation has a backlog of its own, so that one which is full takes nobody else's room.
fn check_backlog(bot: &BotState, conversation: &ConversationId, id: &str, items: usize, bytes: usize) -> Result<()> {
    let waiting = bot
        .resident(conversation)
        .map_or_else(|_| bot.guests.load_in_lobby(conversation), |own| own.bus().backlog_of(id));
    let (waits, limit) = match items {
        _ if waiting.items + items > limits::BACKLOG => {
            (format!("{} events", waiting.items), limits::BACKLOG.to_string())
        }
        _ if waiting.bytes + bytes > limits::BACKLOG_BYTES => {
            (format!("{} MiB of events", waiting.bytes >> 20), format!("{} MiB", limits::BACKLOG_BYTES >> 20))
        }
        _ => return Ok(()),
    };
    Err(Error::unavailable(format!("{waits} of `{id}` are waiting, and the limit is {limit}")))
}

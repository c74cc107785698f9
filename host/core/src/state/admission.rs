//! Decides what becomes of the events that a mount pushes: whether they are taken, and how urgently they are queued.

use super::bot_state::{BotState, Plan};
use crate::inbox::bus::Bus;
use crate::inbox::queued::{Asker, Payload, Queued};
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::types::{
    Candidate, Cursor, Deferred, Delivery, Error, Event, Receipt, Result, StateChanges, Trigger, limits,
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
    /// Those of the attachments.
    pub writes: Vec<Write>,
    /// So many events and bytes have yet to be counted against the mount's allowance.
    pub unpaid: Option<(usize, usize)>,
}

/// A push that is ready to be committed.
pub(crate) struct Admitted {
    pub writes: Vec<Write>,
    /// For each event that is to be delivered: its place on the bus, and its text for the gate.
    to_queue: Vec<Option<(Queued, String)>>,
}

impl Admitted {
    /// `then` runs once the events are stored and queued.
    pub fn plan(self, then: impl FnOnce(&mut BotState) + Send + Sync + 'static) -> Plan<Vec<Receipt>> {
        Plan::new(self.writes, |bot, receipts| {
            for (item, receipt) in self.to_queue.into_iter().zip(receipts) {
                if let Some((item, text)) = item.filter(|_| !receipt.duplicate) {
                    bot.enqueue(Queued { payload: Payload::Event(receipt.cursor), ..item }, &text);
                }
            }
            then(bot);
            receipts.to_vec()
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
                fresh.filter_map(|(item, receipt)| Some((item?.0, receipt.cursor))).unzip();
            let tokens = items.iter().map(|item| item.tokens).sum();
            let bytes = value.len() + items.iter().map(|item| item.bytes).sum::<usize>();
            if let Some(first) = items.into_iter().next() {
                let payload = Payload::Candidate { mount, projector, sources, value };
                bot.enqueue(Queued { payload, tokens, bytes, ..first }, &gate_text);
            }
            receipts.to_vec()
        })
    }
}

/// `state` joins the same transaction.
pub(crate) fn admit(bot: &mut BotState, from: &Terms, push: Push, state: StateChanges) -> Result<Admitted> {
    let (is_hidden, now) = (bot.roster().is_hidden(&from.id), bot.commons.now.instant);
    let seat = bot.commons.roster.seat_mut(from)?;
    push.unpaid.map_or(Ok(()), |(events, bytes)| seat.consumption.spend_events(events, bytes, now))?;
    // One push wakes the bot once, however many events it holds.
    let most_urgent = push.events.iter().filter_map(|stamped| Some(stamped.wake.as_ref()?.0)).max();
    let most_urgent = most_urgent.map_or(Trigger::Piggyback, |asked| seat.consumption.spend_wake(asked, now));
    let mut admitted = Admitted { writes: push.writes, to_queue: Vec::new() };
    for Stamped { mut event, dedupe_key, wake } in push.events {
        if wake.is_none() {
            (event.delivery, event.archive_only) = (Delivery::StoreOnly, true);
        } else if is_hidden {
            (event.delivery, event.archive_only) = (Delivery::Hidden, true);
            seat.log_hidden_push(now);
        }
        let least = if event.operator_line { Trigger::Flush } else { Trigger::Piggyback };
        let queue = |(asked, item): (Trigger, Queued)| {
            (Queued { trigger: asked.min(most_urgent).max(least), ..item }, event.text.clone())
        };
        admitted.to_queue.push(wake.filter(|_| !is_hidden).map(queue));
        let of_line =
            || bot.expected_line.take_if(|(mount, _)| event.operator_line && **mount == *from.id).map(|(_, key)| key);
        let dedupe_key = dedupe_key.or_else(of_line).map(|key| from.tenancy().own_key(&key));
        admitted.writes.push(Write::Append { event, dedupe_key });
    }
    let queued = || admitted.to_queue.iter().flatten();
    check_backlog(
        &bot.conversation.scene().bus,
        &from.id,
        queued().count(),
        queued().map(|(item, _)| item.bytes).sum(),
    )?;
    admitted.writes.extend(seat.consumption.spend_state(state)?);
    Ok(admitted)
}

/// For one item that holds so many bytes beside any events.
pub(crate) fn admit_payload(bot: &mut BotState, from: &Terms, events: usize, bytes: usize) -> Result<()> {
    check_backlog(bot.bus(), &from.id, 1, bytes)?;
    pay(bot, from, events, bytes)
}

pub(crate) fn pay(bot: &mut BotState, from: &Terms, events: usize, bytes: usize) -> Result<()> {
    bot.commons.roster.seat_mut(from)?.consumption.spend_events(events, bytes, bot.commons.now.instant)
}

pub(crate) fn defer(
    bot: &mut BotState,
    from: &Terms,
    Deferred { key, payload, origin, trigger }: Deferred,
) -> Result<()> {
    bot.roster().seat(from)?.may_push(origin)?;
    limits::fits("a deferred event's key", key.len(), limits::NAME_BYTES)?;
    limits::fits("a deferred event's payload", payload.len(), limits::JSON_BYTES)?;
    admit_payload(bot, from, 1, payload.len())?;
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
        trigger: seat.consumption.spend_wake(trigger.unwrap_or(origin.default_trigger()), now),
        tokens: DEFERRED_TOKENS,
        arrived: now,
        passes: false,
        payload: Payload::Deferred { mount: from.serial, key, payload },
    };
    bot.enqueue(item, "");
    Ok(())
}

pub(crate) fn promote(bot: &mut BotState, from: &Terms, cursor: Cursor, trigger: Trigger) -> Result<bool> {
    let now = bot.commons.now.instant;
    let trigger = bot.commons.roster.seat_mut(from)?.consumption.spend_wake(trigger, now);
    Ok(from.tenancy().owns(cursor) && bot.bus_mut().promote(&from.id, cursor, trigger, now))
}

fn check_backlog(bus: &Bus, id: &str, items: usize, bytes: usize) -> Result<()> {
    let waiting = bus.backlog_of(id);
    let (waits, limit) = match items {
        0 => return Ok(()),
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

//! How a mount puts events on the bus and takes its own off again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::Instant;

use super::{Host, Lease};
use crate::bot::Core;
use crate::bus::{Asker, Payload, Queued};
use crate::calls::CallId;
use crate::error::{Error, Result};
use crate::event::{Cursor, Delivery, Event, NewEvent, Origin, Receipt, Trigger, meta_bytes};
use crate::intake::{Taken, queued};
use crate::limits;
use crate::store::Write;

const HIDDEN_LOG_GAP: Duration = Duration::from_secs(10 * 60);
/// What a deferred event is taken to need until it is rendered.
const DEFERRED_TOKENS: u64 = 200;

#[derive(Clone, Debug, Default)]
pub struct Deferred {
    pub key: String,
    pub payload: String,
    pub origin: Origin,
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug, Default)]
pub struct Candidate {
    pub projector: String,
    pub sources: Vec<NewEvent>,
    pub value: String,
    pub gate_text: String,
    pub origin: Origin,
    pub trigger: Option<Trigger>,
}

#[derive(Clone, Debug, Default)]
pub struct DrainFilter {
    pub kinds: Vec<String>,
    pub senders: Vec<String>,
    pub meta: Map<String, Value>,
}

impl DrainFilter {
    fn matches(&self, event: &Event) -> bool {
        let in_meta =
            |(key, value): (&String, &Value)| event.meta.as_ref().and_then(|meta| meta.get(key)) == Some(value);
        (self.kinds.is_empty() || self.kinds.contains(&event.kind))
            && (self.senders.is_empty() || event.sender.as_ref().is_some_and(|sender| self.senders.contains(sender)))
            && self.meta.iter().all(in_meta)
    }
}

/// Events that have been checked and stamped, and are ready to be committed.
pub(crate) struct Push {
    pub writes: Vec<Write>,
    /// For each event that is to be delivered: its place on the bus, and its text for the gate.
    to_queue: Vec<Option<(Queued, String)>>,
}

impl Lease {
    fn may_push(&self, origin: Origin) -> Result<()> {
        if origin == Origin::Internal && !self.grants().operator {
            return Err(self.deny("pushing an internal event needs the `operator` grant"));
        }
        Ok(())
    }

    fn queued(&self, item: &Queued) -> bool {
        item.source == self.id && item.cursors().iter().all(|cursor| self.tenancy().owns(*cursor))
    }

    fn log_hidden_push(&self) {
        let mut logged = self.hidden_push_logged.lock();
        if logged.is_none_or(|at| at.elapsed() >= HIDDEN_LOG_GAP) {
            *logged = Some(Instant::now());
            tracing::warn!(mount = &*self.id, "it is hidden and still pushes events, which are only archived");
        }
    }
}

impl Core {
    /// Checks a plugin's event and stamps it with the time and its source. Attachments are added to `writes`.
    pub(crate) async fn stamp(&self, from: &Lease, new: NewEvent, writes: &mut Vec<Write>) -> Result<Event> {
        let origin = if new.operator_line { Origin::Internal } else { new.origin };
        from.may_push(origin)?;
        if new.kind.is_empty() {
            return Err(Error::invalid("an event needs a kind"));
        }
        limits::fits("an event's kind", new.kind.len(), limits::NAME_BYTES)?;
        limits::fits("an event's text", new.text.len(), limits::EVENT_TEXT_BYTES)?;
        limits::fits("an event's sender", new.sender.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        limits::fits("a dedupe key", new.dedupe_key.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        limits::fits("an event's meta", meta_bytes(new.meta.as_ref()), limits::JSON_BYTES)?;
        new.meta.iter().try_for_each(crate::address::check)?;
        let mut text = new.text;
        let blobs = self.attach(from, new.attachments, &mut text, writes).await?;
        let mut tags = new.tags;
        tags.sort_by_key(|tag| *tag as u8);
        tags.dedup();
        Ok(Event {
            cursor: 0,
            run: self.run.clone(),
            kind: new.kind,
            ts: self.now(),
            source: from.id.to_string(),
            origin,
            text,
            tags,
            sender: new.sender,
            meta: new.meta,
            blobs,
            archive_only: false,
            durable: new.durable || new.operator_line,
            ephemeral: new.ephemeral,
            operator_line: new.operator_line,
            delivery: Delivery::Pending,
        })
    }

    pub(crate) async fn prepare_push(&self, from: &Lease, events: Vec<NewEvent>) -> Result<Push> {
        limits::at_most("events in one push", events.len(), limits::EVENTS_PER_PUSH)?;
        let hidden = self.mounts.lock().is_hidden(&from.id);
        let mut push = Push { writes: Vec::new(), to_queue: Vec::new() };
        from.spend_events(events.len(), events.iter().map(NewEvent::bytes).sum())?;
        // One push wakes the bot once, however many events it holds.
        let asked = |new: &NewEvent| new.trigger.unwrap_or(new.origin.default_trigger());
        let most_urgent =
            events.iter().filter(|new| !new.store_only).map(asked).max().map(|trigger| from.spend_wake(trigger));
        for new in events {
            let (store_only, trigger) = (new.store_only, most_urgent.min(Some(asked(&new))));
            let of_line = || new.operator_line.then(|| self.lines.take_key(&from.id)).flatten();
            let dedupe_key = new.dedupe_key.clone().or_else(of_line).map(|key| from.tenancy().own_key(&key));
            let mut event = self.stamp(from, new, &mut push.writes).await?;
            if store_only || hidden {
                event.archive_only = true;
                event.delivery = if store_only { Delivery::StoreOnly } else { Delivery::Hidden };
            }
            if event.delivery == Delivery::Hidden {
                from.log_hidden_push();
            }
            let trigger = trigger.unwrap_or(event.origin.default_trigger());
            let item = || (queued(&event, from.id.clone(), trigger), event.text.clone());
            push.to_queue.push((!event.archive_only).then(item));
            push.writes.push(Write::Append { event, dedupe_key });
        }
        let queued = || push.to_queue.iter().flatten();
        self.check_backlog(from, queued().count(), queued().map(|(item, _)| item.bytes).sum())?;
        Ok(push)
    }

    pub(crate) async fn submit_push(
        &self,
        push: Push,
        then: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Result<Vec<Receipt>> {
        self.submit(push.writes, |core, receipts| {
            for (item, receipt) in push.to_queue.into_iter().zip(receipts) {
                if let Some((item, text)) = item.filter(|_| !receipt.duplicate) {
                    core.enqueue(
                        Queued { payload: Payload::Event(receipt.cursor), arrived: Instant::now(), ..item },
                        &text,
                    );
                }
            }
            then(core);
            receipts.to_vec()
        })
        .await
    }

    fn check_backlog(&self, from: &Lease, items: usize, bytes: usize) -> Result<()> {
        let (waiting, id) = (self.bus.lock().backlog_of(&from.id), &from.id);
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
}

impl Host {
    pub async fn push(&self, events: Vec<NewEvent>, state: Vec<(String, Option<Vec<u8>>)>) -> Result<Vec<Receipt>> {
        let core = self.core()?;
        let mut push = core.prepare_push(&self.lease, events).await?;
        push.writes.extend(self.state_writes(&core, state).await?);
        self.settling_state(core.submit_push(push, |_| ())).await
    }

    pub fn push_deferred(&self, deferred: Deferred) -> Result<()> {
        let Deferred { key, payload, origin, trigger } = deferred;
        let core = self.core()?;
        self.lease.may_push(origin)?;
        limits::fits("a deferred event's key", key.len(), limits::NAME_BYTES)?;
        limits::fits("a deferred event's payload", payload.len(), limits::JSON_BYTES)?;
        core.check_backlog(&self.lease, 1, payload.len())?;
        self.lease.spend_events(1, payload.len())?;
        if core.mounts.lock().is_hidden(&self.lease.id) {
            self.lease.log_hidden_push();
            return Ok(());
        }
        let item = Queued {
            source: self.lease.id.clone(),
            lane: format!("{}/", self.lease.id).into(),
            asker: Asker::Nobody,
            bytes: payload.len(),
            origin,
            trigger: self.lease.spend_wake(trigger.unwrap_or(origin.default_trigger())),
            tokens: DEFERRED_TOKENS,
            arrived: Instant::now(),
            passes: false,
            payload: Payload::Deferred { mount: self.lease.serial, key, payload },
        };
        core.enqueue(item, "");
        core.poke();
        Ok(())
    }

    pub async fn push_candidate(
        &self,
        candidate: Candidate,
        state: Vec<(String, Option<Vec<u8>>)>,
    ) -> Result<Vec<Receipt>> {
        let Candidate { projector, sources, value, gate_text, origin, trigger } = candidate;
        let core = self.core()?;
        if sources.is_empty() {
            return Err(Error::invalid("a candidate needs at least one source event"));
        }
        limits::fits("a projector's name", projector.len(), limits::NAME_BYTES)?;
        limits::fits("a candidate's value", value.len(), limits::JSON_BYTES)?;
        core.check_backlog(&self.lease, 1, value.len())?;
        self.lease.spend_events(0, value.len())?;
        let as_source = |event| NewEvent { origin, trigger, store_only: false, operator_line: false, ..event };
        let Push { mut writes, to_queue } =
            core.prepare_push(&self.lease, sources.into_iter().map(as_source).collect()).await?;
        for write in &mut writes {
            if let Write::Append { event, .. } = write
                && event.delivery == Delivery::Pending
            {
                (event.delivery, event.archive_only) = (Delivery::Candidate, true);
            }
        }
        writes.extend(self.state_writes(&core, state).await?);
        let mount = self.lease.serial;
        let stored = core.submit(writes, move |core, receipts| {
            let fresh = to_queue.into_iter().zip(receipts).filter(|(_, receipt)| !receipt.duplicate);
            let (items, sources): (Vec<_>, Vec<_>) =
                fresh.filter_map(|(item, receipt)| Some((item?.0, receipt.cursor))).unzip();
            let tokens = items.iter().map(|item| item.tokens).sum();
            let bytes = value.len() + items.iter().map(|item| item.bytes).sum::<usize>();
            if let Some(first) = items.into_iter().next() {
                let payload = Payload::Candidate { mount, projector, sources, value };
                core.enqueue(Queued { payload, tokens, bytes, arrived: Instant::now(), ..first }, &gate_text);
            }
            receipts.to_vec()
        });
        self.settling_state(stored).await
    }

    pub async fn drain(&self, filter: DrainFilter, within: Option<CallId>) -> Result<Vec<Event>> {
        let core = self.core()?;
        let call = self.within(within)?.filter(|call| call.is_tool_call());
        let own = |item: &&Queued| self.lease.queued(item) && item.origin == Origin::External;
        let sized = |item: &Queued| Some((item.event()?, item.bytes));
        let mut pending: Vec<_> = core.bus.lock().items().filter(own).filter_map(sized).collect();
        let (mut events, mut bytes) = (Vec::new(), 0);
        while !pending.is_empty() && events.len() < limits::QUERY_EVENTS && bytes < limits::QUERY_BYTES {
            let mut sum = 0;
            let fitting = pending.iter().take(limits::QUERY_EVENTS).take_while(|(_, size)| {
                sum += size;
                sum <= limits::PAGE_BYTES
            });
            let page = pending.drain(..fitting.count().max(1)).map(|(cursor, _)| cursor).collect();
            for event in core.store.events(page).await?.into_iter().filter(|event| filter.matches(event)) {
                bytes += event.bytes();
                events.push(event);
            }
        }
        events.truncate(limits::QUERY_EVENTS);
        // Some may have been delivered while they were read.
        let wanted: HashSet<Cursor> = events.iter().map(|event| event.cursor).collect();
        let taken = Taken::from_bus(&core, |item| item.event().is_some_and(|cursor| wanted.contains(&cursor)));
        let got: HashSet<Cursor> = taken.cursors().into_iter().collect();
        events.retain(|event| got.contains(&event.cursor));
        match call {
            Some(call) => call.lease(taken),
            None => drop(taken.settle(Delivery::Drained).await?),
        }
        Ok(events)
    }

    /// Withdrawing a candidate's source withdraws the whole candidate.
    pub async fn withdraw(&self, cursor: Cursor) -> Result<bool> {
        let taken = Taken::from_bus(&self.core()?, |item| self.lease.queued(item) && item.cursors().contains(&cursor));
        Ok(!taken.settle(Delivery::Withdrawn).await?.is_empty())
    }

    pub fn promote(&self, cursor: Cursor, trigger: Trigger) -> Result<bool> {
        let core = self.core()?;
        let trigger = self.lease.spend_wake(trigger);
        let found = self.lease.tenancy().owns(cursor)
            && core.bus.lock().promote(&self.lease.id, cursor, trigger, Instant::now());
        core.poke();
        Ok(found)
    }
}

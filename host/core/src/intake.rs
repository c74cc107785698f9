//! The way into the store and onto the bus.
//!
//! One task commits whatever has been submitted since its last commit, and then applies each submission's effect on
//! memory in the same order. Many pushes therefore share one sync, the bus stays in cursor order, and a caller that
//! goes away cannot leave an event stored but unqueued.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use crate::address::{Address, lane_of};
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted};
use crate::bus::{Asker, Payload, Queued};
use crate::context::estimate_event;
use crate::error::{Error, Result};
use crate::event::{Cursor, Delivery, Event, Origin, Receipt, Trigger};
use crate::limits;
use crate::plugin::Moment;
use crate::status::Update;
use crate::store::Write;

/// Submissions that may wait for a commit. Past this their callers wait.
pub(crate) const QUEUE: usize = 256;
const STORE_RETRY: Duration = Duration::from_secs(1);

type Effect = Box<dyn FnOnce(&Arc<Core>, Result<&[Receipt]>) + Send>;

pub(crate) struct Job {
    writes: Vec<Write>,
    effect: Effect,
}

pub(crate) async fn run(core: Arc<Core>, mut queue: mpsc::Receiver<Job>) {
    loop {
        let mut jobs = Vec::new();
        tokio::select! {
            biased;
            () = core.sealed.cancelled() => return,
            _ = queue.recv_many(&mut jobs, QUEUE) => {}
        }
        let mut writes = Vec::new();
        let mut effects = Vec::new();
        for job in jobs {
            effects.push((job.writes.iter().filter(|write| matches!(write, Write::Append { .. })).count(), job.effect));
            writes.extend(job.writes);
        }
        let committed = core.watching_store(core.store.commit(writes.into()).await);
        let mut next = 0;
        for (appends, effect) in effects {
            effect(&core, committed.as_ref().map(|receipts| &receipts[next..next + appends]).map_err(Error::clone));
            next += appends;
        }
        core.poke();
    }
}

/// Items that are off the bus while their fate is decided. Unless they are kept, they go back.
pub(crate) struct Taken {
    core: Arc<Core>,
    items: Vec<Queued>,
}

impl Taken {
    pub fn from_bus(core: &Arc<Core>, wanted: impl Fn(&Queued) -> bool) -> Self {
        Self { core: core.clone(), items: core.bus.lock().remove(wanted) }
    }

    pub fn cursors(&self) -> Vec<Cursor> {
        self.items.iter().flat_map(Queued::cursors).copied().collect()
    }

    pub fn split_off(&mut self, wanted: impl Fn(&Queued) -> bool) -> Self {
        Self { core: self.core.clone(), items: self.items.extract_if(.., |item| wanted(item)).collect() }
    }

    pub fn keep(mut self) -> Vec<Queued> {
        std::mem::take(&mut self.items)
    }

    /// Settles the items for good, or returns them to the bus if that cannot be stored.
    pub async fn settle(self, to: Delivery) -> Result<Vec<Queued>> {
        if self.items.is_empty() {
            return Ok(Vec::new());
        }
        let core = self.core.clone();
        core.submit(vec![Write::Settle { cursors: self.cursors(), to }], |_, _| self.keep()).await
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if !self.items.is_empty() {
            self.core.bus.lock().put_back(std::mem::take(&mut self.items));
            self.core.poke();
        }
    }
}

/// Of candidates' sources that nobody can project, each with whether it addresses the bot: those to deliver as they
/// are, in order, and those to pass over.
pub(crate) fn spare_sources(mut sources: Vec<(bool, Cursor)>) -> (Vec<Cursor>, Vec<Cursor>) {
    sources.sort_unstable();
    let mut passed_over: Vec<Cursor> = sources.into_iter().map(|(_, cursor)| cursor).collect();
    let mut spared = passed_over.split_off(passed_over.len().saturating_sub(limits::RAW_SOURCES));
    spared.sort_unstable();
    (spared, passed_over)
}

pub(crate) fn queued(event: &Event, source: Arc<str>, trigger: Trigger) -> Queued {
    let address = Address::of(event);
    Queued {
        source,
        lane: address.as_ref().map_or_else(|| lane_of(event), Address::lane).into(),
        asker: match address {
            _ if event.operator_line => Asker::Operator,
            Some(_) => Asker::Person,
            None => Asker::Nobody,
        },
        bytes: event.bytes(),
        origin: event.origin,
        trigger: if event.operator_line { trigger.max(Trigger::Flush) } else { trigger },
        tokens: estimate_event(event),
        arrived: Instant::now(),
        passes: event.operator_line,
        payload: Payload::Event(event.cursor),
    }
}

impl Core {
    /// Commits the writes and, only if that worked, runs `effect`, whether or not the caller still waits.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        writes: Vec<Write>,
        effect: impl FnOnce(&Arc<Self>, &[Receipt]) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let effect: Effect = Box::new(|core, receipts| {
            let _unheard = reply.send(receipts.map(|receipts| effect(core, receipts)));
        });
        self.intake.send(Job { writes, effect }).await.map_err(|_| Halted)?;
        answer.await.map_err(|_| Halted)?
    }

    /// Queues the writes ahead of all later submissions. If they fail, only the store's alarm says so.
    pub(crate) async fn submit_unawaited(&self, writes: Vec<Write>) -> Result<()> {
        Ok(self.intake.send(Job { writes, effect: Box::new(|_, _| ()) }).await.map_err(|_| Halted)?)
    }

    /// For work that cannot be refused: tries until the store has room again, or the bot shuts down.
    pub(crate) async fn insist<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T, Halted> {
        loop {
            if self.sealed.is_cancelled() {
                return Err(Halted);
            }
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(why) => self.raise(AlarmKind::Store, why.message),
            }
            self.closing.run_until_cancelled(sleep(STORE_RETRY)).await.ok_or(Halted)?;
        }
    }

    pub(crate) async fn commit(&self, writes: Vec<Write>) -> Result<Vec<Receipt>, Halted> {
        let writes: Arc<[Write]> = writes.into();
        self.commit_by(|| self.store.commit(writes.clone())).await
    }

    pub(crate) async fn commit_by<T, F: Future<Output = Result<T>>>(
        &self,
        commit: impl Fn() -> F,
    ) -> Result<T, Halted> {
        let receipts = self.insist(commit).await?;
        self.clear_alarm(AlarmKind::Store);
        self.publish(Update::Changed);
        Ok(receipts)
    }

    fn watching_store<T>(&self, committed: Result<T>) -> Result<T> {
        match &committed {
            Ok(_) => self.clear_alarm(AlarmKind::Store),
            Err(why) => self.raise(AlarmKind::Store, why.message.clone()),
        }
        committed
    }

    pub(crate) fn enqueue(&self, item: Queued, gate_text: &str) {
        self.note_inflow(&item);
        let moments = self.bus.lock().push(item, gate_text);
        moments.into_iter().for_each(|moment| self.tell_persona(moment));
    }

    /// Queues what the last run left waiting, and returns what the Persona is to be told of it.
    pub(crate) async fn requeue(&self) -> Result<Vec<Moment>> {
        let mut lapsed = Vec::new();
        let mut sources = Vec::new();
        let mut moments = Vec::new();
        let mut after = 0;
        loop {
            let events = self.store.waiting(after, limits::QUERY_EVENTS).await?;
            let Some(last) = events.last() else { break };
            after = last.cursor;
            for event in events {
                if event.origin == Origin::Internal && !event.durable {
                    lapsed.push(event.cursor);
                } else if event.delivery == Delivery::Candidate {
                    sources.push((Address::of(&event).is_some(), event.cursor));
                } else {
                    moments.extend(self.queue_again(&event));
                }
            }
        }
        let (newest, sources) = spare_sources(sources);
        for cursor in newest {
            moments.extend(self.store.events(vec![cursor]).await?.iter().flat_map(|event| self.queue_again(event)));
        }
        moments.dedup();
        if !sources.is_empty() {
            moments.push(Moment::PassedOver(sources.len() as u64));
        }
        lapsed.extend(sources);
        if !lapsed.is_empty() {
            self.store.commit([Write::Settle { cursors: lapsed, to: Delivery::PassedOver }].into()).await?;
        }
        Ok(moments)
    }

    fn queue_again(&self, event: &Event) -> Vec<Moment> {
        let item = queued(event, event.source.as_str().into(), Trigger::Flush);
        self.note_inflow(&item);
        self.bus.lock().push(item, &event.text)
    }
}

//! The only way into the store.
//!
//! One commit is under way at a time, and takes all that was pushed since the last. Many pushes therefore share one
//! sync. Each entry's effect on the state `S` follows in the same order, so the bus stays in cursor order, and a caller
//! that goes away cannot leave an event stored but unqueued.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::ports::Write;
use crate::types::{Halted, Receipt, Result};

const RETRY: Duration = Duration::from_secs(1);

/// Gets a receipt for each of the entry's appends, or why nothing of it was stored.
pub(crate) type Then<S> = Box<dyn FnOnce(&mut S, Result<&[Receipt]>) + Send + Sync>;
pub(crate) type Decision<S> = Box<dyn FnOnce(&mut S) + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// It fails if the store refuses it.
    Once,
    /// The same, and the next of `wait_for_turn` is decided only after its effect.
    InTurn,
    /// For work that cannot be refused: it is tried until the store has room again, or the bot shuts down.
    Insist,
    /// It is taken even when the journal is sealed.
    Last,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Door {
    Open,
    Closing,
    Sealed,
}

struct Entry<S> {
    writes: Vec<Write>,
    manner: Manner,
    then: Then<S>,
}

struct Commit<S> {
    writes: Arc<[Write]>,
    holds_a_bill: bool,
    /// Each with the number of its writes.
    entries: Vec<(usize, Manner, Then<S>)>,
}

pub(crate) struct Journal<S> {
    waiting: Vec<Entry<S>>,
    under_way: Option<Commit<S>>,
    /// Each is tried again by itself, so that one which can never be stored takes no other down with it.
    refused: VecDeque<(Instant, Entry<S>)>,
    settled: VecDeque<(Then<S>, Result<Vec<Receipt>>)>,
    turns: VecDeque<Decision<S>>,
    last_was_retry: bool,
    door: Door,
    bills_begun: u64,
}

impl<S> Journal<S> {
    pub fn new() -> Self {
        let (waiting, under_way, refused, settled, turns) = Default::default();
        Self { waiting, under_way, refused, settled, turns, last_was_retry: false, door: Door::Open, bills_begun: 0 }
    }

    /// An entry with no writes cannot fail, and settles once those before it have had their try.
    pub fn push(&mut self, writes: Vec<Write>, manner: Manner, then: Then<S>) {
        if self.door == Door::Sealed && manner != Manner::Last {
            return self.settled.push_back((then, Err(Halted.into())));
        }
        self.waiting.push(Entry { writes, manner, then });
    }

    /// For a change that depends on what earlier ones left, such as a gate that is cleared only if it is still set.
    pub fn wait_for_turn(&mut self, decision: Decision<S>) {
        self.turns.push_back(decision);
    }

    pub fn next_turn(&mut self) -> Option<Decision<S>> {
        if self.is_next_turn_due() { self.turns.pop_front() } else { None }
    }

    fn is_next_turn_due(&self) -> bool {
        let under_way = self.under_way.iter().flat_map(|commit| &commit.entries).map(|(_, manner, _)| *manner);
        let mut unsettled = under_way.chain(self.waiting.iter().map(|entry| entry.manner));
        !self.turns.is_empty() && self.settled.is_empty() && unsettled.all(|manner| manner != Manner::InTurn)
    }

    /// The next transaction, if one is due and none is under way.
    pub fn begin(&mut self, now: Instant) -> Option<Arc<[Write]>> {
        if self.under_way.is_some() {
            return None;
        }
        // Retries and new entries take turns, so that a store which is slow to fail still answers the new ones.
        let may_retry = !self.last_was_retry || self.waiting.is_empty();
        let retry = self.refused.pop_front_if(|(at, _)| may_retry && *at <= now);
        self.last_was_retry = retry.is_some();
        let taken = match retry {
            Some((_, entry)) => vec![entry],
            None => std::mem::take(&mut self.waiting),
        };
        if taken.iter().all(|entry| entry.writes.is_empty()) {
            self.settled.extend(taken.into_iter().map(|entry| (entry.then, Ok(Vec::new()))));
            return None;
        }
        let (mut writes, mut entries) = (Vec::new(), Vec::new());
        for entry in taken {
            entries.push((entry.writes.len(), entry.manner, entry.then));
            writes.extend(entry.writes);
        }
        let holds_a_bill = writes.iter().any(|write| matches!(write, Write::Usage(row) if row.provider.is_some()));
        self.bills_begun += u64::from(holds_a_bill);
        Some(self.under_way.insert(Commit { writes: writes.into(), holds_a_bill, entries }).writes.clone())
    }

    /// Takes the store's answer to the transaction under way, and returns that transaction.
    pub fn finish(&mut self, answer: &Result<Vec<Receipt>>, now: Instant) -> Arc<[Write]> {
        let Some(Commit { writes, entries, .. }) = self.under_way.take() else { return Arc::default() };
        let (mut rest, mut receipts) = (&writes[..], answer.iter().flatten().copied());
        for (count, manner, then) in entries {
            let own;
            (own, rest) = rest.split_at(count);
            match answer {
                Err(_) if manner == Manner::Insist && self.door == Door::Open && count > 0 => {
                    self.refused.push_back((now + RETRY, Entry { writes: own.to_vec(), manner, then }));
                }
                Err(why) if count > 0 => self.settled.push_back((then, Err(why.clone()))),
                _ => {
                    let appends = own.iter().filter(|write| matches!(write, Write::Append { .. })).count();
                    self.settled.push_back((then, Ok(receipts.by_ref().take(appends).collect())));
                }
            }
        }
        writes
    }

    pub fn next_settled(&mut self) -> Option<(Then<S>, Result<Vec<Receipt>>)> {
        self.settled.pop_front()
    }

    pub fn has_more_to_settle(&self) -> bool {
        !self.settled.is_empty() || self.is_next_turn_due()
    }

    pub fn is_empty(&self) -> bool {
        self.under_way.is_none() && self.waiting.is_empty() && self.refused.is_empty() && self.turns.is_empty()
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.refused.front().filter(|_| self.under_way.is_none()).map(|(at, _)| *at)
    }

    /// None while a model call's row is being stored. If it is the same before and after a reading of the ledger,
    /// that reading holds exactly the rows whose effects have run.
    pub fn ledger_version(&self) -> Option<u64> {
        let is_quiet = self.under_way.as_ref().is_none_or(|commit| !commit.holds_a_bill) && self.settled.is_empty();
        is_quiet.then_some(self.bills_begun)
    }

    /// Nothing is tried a second time from now on.
    pub fn stop_insisting(&mut self) {
        self.door = self.door.max(Door::Closing);
        self.settled.extend(self.refused.drain(..).map(|(_, entry)| (entry.then, Err(Halted.into()))));
    }

    pub fn seal(&mut self) {
        self.stop_insisting();
        self.door = Door::Sealed;
    }
}

#[cfg(test)]
mod tests;

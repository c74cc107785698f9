//! Changes to the session. Each is one transaction, and reaches memory only once it is stored.

use std::sync::Arc;

use super::{MainLoop, Owed, Progress};
use crate::bot::{Halted, keys};
use crate::clock::Millis;
use crate::context::Entry;
use crate::event::Receipt;
use crate::intake::Taken;
use crate::plugin::{Moment, Opening};
use crate::record::{Record, Role};
use crate::store::{Cause, TranscriptEntry, Write};
use crate::usage::Bill;

pub(super) struct Change {
    pub writes: Vec<Write>,
    pub progress: Progress,
    pub last_id: u64,
    pub bill: Option<Bill>,
    /// Events that `writes` settle. They return to the bus unless the change is stored.
    pub settled: Vec<Taken>,
    ts: Millis,
    added: Vec<Entry>,
    retired: Vec<u64>,
}

impl Change {
    pub fn new(progress: Progress, last_id: u64, ts: Millis) -> Self {
        let (writes, bill, settled, added, retired) = Default::default();
        Self { writes, progress, last_id, bill, settled, ts, added, retired }
    }

    pub fn append(&mut self, record: Record) {
        self.add(Arc::new(Record { ts: record.ts.or(Some(self.ts)), ..record }), false);
    }

    /// Puts a record back after a boundary that took it out.
    pub fn carry(&mut self, record: Arc<Record>) {
        self.add(record, true);
    }

    /// Notes in the transcript that the model's new text goes to this World.
    pub fn mark_as_reply(&mut self, world: &str) {
        for write in &mut self.writes {
            if let Write::Transcribe(entry) = write
                && !entry.carried
                && entry.record.as_ref().is_some_and(|record| record.has_role(Role::Assistant))
            {
                entry.reply_to = Some(world.into());
            }
        }
    }

    pub fn into_writes(mut self) -> Vec<Write> {
        self.take_writes()
    }

    fn take_writes(&mut self) -> Vec<Write> {
        self.writes.push(Write::save(keys::PROGRESS, &self.progress));
        std::mem::take(&mut self.writes)
    }

    fn add(&mut self, record: Arc<Record>, carried: bool) {
        self.transcribe(Some(record.clone()), None, carried);
        self.added.push(Entry::new(self.last_id, record));
    }

    fn transcribe(&mut self, record: Option<Arc<Record>>, boundary: Option<Cause>, carried: bool) {
        self.last_id += 1;
        let (turn, round) = (Some(self.progress.turn), Some(self.progress.round));
        self.writes.push(Write::Transcribe(TranscriptEntry {
            id: self.last_id,
            ts: self.ts,
            turn,
            round,
            carried,
            record,
            boundary,
            reply_to: None,
        }));
    }
}

impl MainLoop {
    pub(super) fn change(&self) -> Change {
        Change::new(self.progress.clone(), self.last_id, self.core.now())
    }

    /// A change that takes entries out. It also drops bound reasoning and voids the provider's count.
    pub(super) fn rewrite(&self, cause: Cause, retire: impl Fn(&Entry) -> bool) -> Change {
        let mut change = self.change();
        let context = self.core.context.lock();
        let leaving = context.entries.iter().filter(|entry| retire(entry) || entry.record.is_bound_reasoning());
        change.retired = leaving.map(|entry| entry.id).collect();
        change.writes.push(Write::Retire(change.retired.clone()));
        change.transcribe(None, Some(cause), false);
        change.progress.cause.get_or_insert(cause);
        change.progress.count = None;
        change
    }

    /// A change that replaces the whole history with records that the model has seen.
    pub(super) fn replace(&self, cause: Cause, records: impl IntoIterator<Item = Arc<Record>>) -> Change {
        let mut change = self.rewrite(cause, |_| true);
        records.into_iter().filter(|record| !record.is_bound_reasoning()).for_each(|record| change.carry(record));
        change.progress.seen = change.last_id;
        change.progress.refused = None;
        change.progress.introduced &= cause == Cause::Refused;
        change
    }

    pub(super) async fn commit(&mut self, mut change: Change) -> Result<Vec<Receipt>, Halted> {
        let receipts = self.core.commit_with(change.take_writes(), change.bill.take()).await?;
        self.adopt(change);
        Ok(receipts)
    }

    /// Stores `writes` and a change that depends on their receipts, at the cost of one sync. `make` is called once for
    /// the store and once for memory, and its change may have no bill.
    pub(super) async fn commit_after(
        &mut self,
        mut writes: Vec<Write>,
        make: impl Fn(&[Receipt]) -> Change + Send + Sync + 'static,
    ) -> Result<Vec<Receipt>, Halted> {
        let make = Arc::new(make);
        let in_store = make.clone();
        writes.push(Write::Sequel(Box::new(move |receipts| in_store(receipts).into_writes())));
        let receipts = self.core.commit(writes).await?;
        self.adopt(make(&receipts));
        Ok(receipts)
    }

    fn adopt(&mut self, Change { progress, last_id, settled, added, retired, .. }: Change) {
        settled.into_iter().for_each(|taken| drop(taken.keep()));
        (self.progress, self.last_id) = (progress, last_id);
        let mut context = self.core.context.lock();
        if !retired.is_empty() {
            context.entries.retain(|entry| retired.binary_search(&entry.id).is_err());
        }
        context.entries.extend(added);
        context.count = self.progress.count;
    }

    pub(super) async fn clear(&mut self) -> Result<(), Halted> {
        self.core.reload_prefix();
        let mut change = self.replace(Cause::Clear, []);
        (change.progress.owed, change.progress.tries) = (Owed::Nothing, 0);
        change.progress.set_aside.clear();
        change.writes.push(Write::forget(keys::CLEAR));
        self.give_up_waiting("the session was cleared", &mut change);
        self.commit(change).await?;
        self.moment(Moment::Opening(Opening::Cleared)).await;
        Ok(())
    }

    /// An ephemeral message stays until the model has had it.
    pub(super) async fn drop_ephemeral(&mut self) -> Result<(), Halted> {
        let seen = self.progress.seen;
        let spent = |entry: &Entry| entry.record.ephemeral && entry.id <= seen;
        if self.core.context.lock().entries.iter().any(spent) {
            self.commit(self.rewrite(Cause::Ephemeral, spent)).await?;
        }
        Ok(())
    }
}

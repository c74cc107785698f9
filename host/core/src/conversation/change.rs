//! A change to the session. It is one transaction, and reaches memory only once it is stored.

use std::ops::Range;
use std::sync::Arc;

use super::progress::Progress;
use crate::context::frame::{delivery_records, fold};
use crate::context::window::Entry;
use crate::inbox::taken::Taken;
use crate::ports::{TranscriptEntry, Write};
use crate::subsystems::budget::Bill;
use crate::types::{Cause, ConversationId, Delivery, Event, Millis, Receipt, Record, Role, cursors_of, keys};

pub(crate) struct Change {
    pub conversation: ConversationId,
    pub writes: Vec<Write>,
    pub progress: Progress,
    pub last_id: u64,
    pub bill: Option<Bill>,
    /// Events that `writes` settle. They return to the bus unless the change is stored.
    pub settled: Vec<Taken>,
    pub added: Vec<Entry>,
    pub retired: Vec<u64>,
    ts: Millis,
}

impl Change {
    pub fn new(conversation: ConversationId, progress: Progress, last_id: u64, ts: Millis) -> Self {
        let (writes, bill, settled, added, retired) = Default::default();
        Self { conversation, writes, progress, last_id, bill, settled, ts, added, retired }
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
            if let Write::Transcribe(_, entry) = write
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

    pub fn take_writes(&mut self) -> Vec<Write> {
        self.writes.push(Write::save_in(&self.conversation, keys::PROGRESS, &self.progress));
        std::mem::take(&mut self.writes)
    }

    /// Takes these entries out, and marks in the transcript why the next request will differ from the last.
    pub fn retire(&mut self, ids: Vec<u64>, cause: Cause) {
        self.writes.push(Write::Retire(self.conversation.clone(), ids.clone()));
        self.retired = ids;
        self.transcribe(None, Some(cause), false);
        self.progress.cause.get_or_insert(cause);
        self.progress.count = None;
    }

    fn add(&mut self, record: Arc<Record>, carried: bool) {
        self.transcribe(Some(record.clone()), None, carried);
        self.added.push(Entry::new(self.last_id, record));
    }

    fn transcribe(&mut self, record: Option<Arc<Record>>, boundary: Option<Cause>, carried: bool) {
        self.last_id += 1;
        let (turn, round) = (Some(self.progress.turn), Some(self.progress.round));
        self.writes.push(Write::Transcribe(
            self.conversation.clone(),
            TranscriptEntry { id: self.last_id, ts: self.ts, turn, round, carried, record, boundary, reply_to: None },
        ));
    }
}

/// A batch on its way into the session. The Persona's lines get their cursors in the same transaction, which spares a
/// sync, so the change is made twice: once for the store and once for memory.
pub(crate) struct Arrival {
    pub conversation: ConversationId,
    pub events: Vec<Event>,
    /// Where in `events` those lines stand.
    pub lines: Range<usize>,
    pub framing: Framing,
    pub progress: Progress,
    pub last_id: u64,
    pub ts: Millis,
}

impl Arrival {
    /// `receipts` end with those of the lines.
    pub fn change(&self, receipts: &[Receipt]) -> (Change, Vec<Event>) {
        let mut events = self.events.clone();
        let lines = events[self.lines.clone()].iter_mut().rev();
        lines.zip(receipts.iter().rev()).for_each(|(line, receipt)| line.cursor = receipt.cursor);
        let mut change = Change::new(self.conversation.clone(), self.progress.clone(), self.last_id, self.ts);
        self.framing.records_of(&events).into_iter().for_each(|record| change.append(record));
        change.writes.push(Write::Settle { cursors: cursors_of(&events), to: Delivery::Delivered });
        (change, events)
    }
}

/// How events become records.
pub(crate) struct Framing {
    pub user_delivery: bool,
    pub frame_id: String,
    /// For each record.
    pub most_tokens: u64,
}

impl Framing {
    pub fn records_of(&self, events: &[Event]) -> Vec<Record> {
        let records = delivery_records(events, self.user_delivery, self.frame_id.clone());
        records.iter().map(|record| fold(record, self.most_tokens)).collect()
    }
}

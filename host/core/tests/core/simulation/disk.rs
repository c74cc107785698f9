//! The real store, behind a disk that lags, fills up and takes the process down, and that watches what is written.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{
    Backlog, Blob, Cause, ConversationId, Cursor, Delivery, Due, Error, Event, EventFilter, Item, Millis, Page,
    Receipt, Record, Result, RoundNote, SavedSession, Store, StoreReader, Timer, ToolLogRow, TranscriptEntry, Write,
};
use tokio::task::coop::unconstrained;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::stage::{Books, Stage};

pub struct Disk {
    pub stage: Arc<Stage>,
    /// The process has crashed, and its runtime is about to be dropped.
    pub dead: CancellationToken,
}

impl Disk {
    async fn crash<T>(&self) -> T {
        self.dead.cancel();
        pending().await
    }

    /// Work is done at once and only its answer is late, which keeps the order that a store has to keep.
    async fn lag(&self) {
        if !self.stage.setup.slow_disk {
            return;
        }
        match self.stage.roll(100) {
            0..30 => {}
            30..50 => tokio::task::yield_now().await,
            50..98 => sleep(Duration::from_millis(1 + self.stage.roll(30))).await,
            _ => sleep(Duration::from_millis(1500)).await,
        }
    }

    fn watch(&self, write: &Write, receipts: &[Receipt]) {
        self.stage.books(|books| enter(books, write));
        let counted = match write {
            Write::Sequel(sequel) => {
                let writes = sequel(receipts);
                self.stage.note(|| format!("  its sequel: {}", outline_all(&writes)));
                return writes.iter().for_each(|write| self.watch(write, receipts));
            }
            Write::Transcribe(_, TranscriptEntry { boundary: Some(Cause::Handoff), .. }) => "handoffs",
            Write::Transcribe(_, TranscriptEntry { boundary: Some(Cause::Clear), .. }) => "clears",
            Write::Put { key, value: Some(_), .. } if key.starts_with("attempt/") => "attempts",
            _ => return,
        };
        self.stage.count(counted);
    }
}

fn enter(books: &mut Books, write: &Write) {
    match write {
        Write::Settle { cursors, to: Delivery::Delivered } => {
            books.delivered.extend(cursors);
            if std::mem::take(&mut books.life.stopped_in_delivery) {
                books.dealt_with.extend(cursors);
            }
        }
        Write::Settle { cursors, to } => {
            let asked_for = books
                .life
                .settling
                .is_some_and(|(wanted, with)| wanted == *to && with.is_none_or(|cursor| cursors.contains(&cursor)));
            for cursor in cursors {
                if asked_for || (*to == Delivery::Drained && books.consumed.contains(cursor)) {
                    books.justified.insert(*cursor, *to);
                }
            }
        }
        Write::Transcribe(_, TranscriptEntry { boundary: Some(Cause::Clear), .. }) => {
            books.dealt_with.extend(&books.delivered);
        }
        // An answer counts once it is stored, so that one lost in a crash is still owed.
        Write::Transcribe(_, TranscriptEntry { record: Some(record), carried: false, .. })
            if record.maker.is_some() =>
        {
            books.dealt_with.extend(&books.asked);
        }
        Write::NoteRound(_, RoundNote::Output(_)) => books.dealt_with.extend(&books.asked),
        _ => {}
    }
}

fn outline_record(record: &Record) -> String {
    let cursors: Vec<Cursor> = record.events.iter().map(|span| span.cursor).collect();
    match &record.item {
        _ if !cursors.is_empty() => format!("events {cursors:?}"),
        Item::Message { role, text } => format!("{role:?} {text:.40}"),
        Item::Reasoning { .. } => "reasoning".into(),
        Item::Call(call) => format!("call {} {} {}", call.id, call.name, call.arguments),
        Item::Result { call_id, text, .. } => format!("result {call_id} {text:.60}"),
    }
}

fn outline(write: &Write) -> String {
    match write {
        Write::Append { event, .. } => format!("append {} {:?} {:.12}", event.source, event.delivery, event.text),
        Write::Settle { cursors, to } => format!("{to:?} {cursors:?}"),
        Write::Put { key, value, .. } if key.starts_with("attempt/") => format!("{key} open: {}", value.is_some()),
        Write::Put { key, value, .. } => {
            format!("{key} = {:.110}", String::from_utf8_lossy(value.as_deref().unwrap_or_default()))
        }
        Write::Transcribe(_, TranscriptEntry { id, record: Some(record), carried, .. }) => {
            format!("#{id} {}{}", if *carried { "carried " } else { "" }, outline_record(record))
        }
        Write::Transcribe(_, entry) => format!("#{} boundary {:?}", entry.id, entry.boundary),
        Write::Retire(_, ids) => format!("retire {ids:?}"),
        Write::NoteRound(_, RoundNote::Started(id)) => format!("journal start of {id}"),
        Write::NoteRound(_, RoundNote::Output(record) | RoundNote::Finished { result: record, .. }) => {
            format!("journal {}", outline_record(record))
        }
        Write::CloseRound(_) => "clear the journal".into(),
        Write::SetTimer { timer, .. } => format!("set timer {}", timer.id),
        Write::RemoveTimer { id, .. } => format!("remove timer {id}"),
        Write::Usage(row) => format!("usage {} {:?}", row.session, row.outcome),
        Write::Sequel(_) => "a sequel".into(),
        _ => "other".into(),
    }
}

fn outline_all(writes: &[Write]) -> String {
    writes.iter().map(outline).collect::<Vec<_>>().join("; ")
}

#[async_trait]
impl Store for Disk {
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>> {
        if self.dead.is_cancelled() {
            return pending().await;
        }
        let stage = &self.stage;
        let number = stage.count("writes");
        let crash = stage.setup.crashes.iter().find(|crash| crash.at == number).copied();
        let note = |fate: &str| stage.note(|| format!("write {number}{fate}: {}", outline_all(&writes)));
        if crash.is_some_and(|crash| !crash.applied) {
            note(" is lost");
            return self.crash().await;
        }
        if crash.is_none() && stage.now() < stage.books(|books| books.life.refusing_until) {
            note(" is refused");
            stage.count("refused writes");
            self.lag().await;
            return Err(Error::unavailable("the disk is full"));
        }
        note("");
        // Unconstrained, so that tokio does not make the task yield between this decision and its effect.
        let committed = unconstrained(stage.db.commit(writes.clone())).await;
        match &committed {
            Ok(receipts) => {
                // As in the store, a sequel gets the receipts of the appends before it, and of none that follow.
                let mut appended = 0;
                for write in writes.iter() {
                    self.watch(write, &receipts[..appended]);
                    appended += usize::from(matches!(write, Write::Append { .. }));
                }
            }
            Err(why) => stage.fail(format!("the database rejected write {number}: {why}")),
        }
        if crash.is_some() {
            return self.crash().await;
        }
        self.lag().await;
        committed
    }
}

#[async_trait]
impl StoreReader for Disk {
    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        let events = self.stage.db.events(cursors).await;
        self.lag().await;
        events
    }

    async fn name_of(&self, conversation: ConversationId) -> Result<Option<String>> {
        self.stage.db.name_of(conversation).await
    }

    async fn due(&self, now: Millis) -> Result<Due> {
        self.stage.db.due(now).await
    }

    async fn session(&self, conversation: ConversationId) -> Result<SavedSession> {
        self.stage.db.session(conversation).await
    }

    async fn transcript(&self, conversation: ConversationId, page: Page) -> Result<Vec<TranscriptEntry>> {
        self.stage.db.transcript(conversation, page).await
    }

    async fn tool_log(&self, conversation: ConversationId, page: Page) -> Result<Vec<ToolLogRow>> {
        self.stage.db.tool_log(conversation, page).await
    }

    async fn latest(&self) -> Result<Cursor> {
        self.stage.db.latest().await
    }

    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        self.stage.db.range(filter, limit).await
    }

    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>> {
        self.stage.db.search(keyword, filter, limit).await
    }

    async fn waiting(&self, conversation: Option<ConversationId>, after: Cursor, limit: usize) -> Result<Vec<Event>> {
        self.stage.db.waiting(conversation, after, limit).await
    }

    async fn backlog(&self) -> Result<Backlog> {
        self.stage.db.backlog().await
    }

    async fn blob(
        &self,
        conversation: Option<ConversationId>,
        handle: String,
        owner: Option<String>,
    ) -> Result<Option<Blob>> {
        self.stage.db.blob(conversation, handle, owner).await
    }

    async fn get(&self, conversation: ConversationId, owner: String, key: String) -> Result<Option<Vec<u8>>> {
        self.stage.db.get(conversation, owner, key).await
    }

    async fn keys(&self, conversation: ConversationId, owner: String, prefix: String) -> Result<Vec<String>> {
        self.stage.db.keys(conversation, owner, prefix).await
    }

    async fn timers(&self, conversation: ConversationId) -> Result<Vec<(String, Timer)>> {
        self.stage.db.timers(conversation).await
    }

    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.stage.db.usage_days(zone, from, to).await
    }

    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>> {
        self.stage.db.usage_rows(from, to, page).await
    }
}

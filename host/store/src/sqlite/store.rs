//! The store's traits, each call sent to the connection that suits it.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{
    Backlog, Blob, ConversationId, Cursor, Due, Error, Event, EventFilter, LoggedRequest, Millis, Page, Receipt,
    Request, Result, SavedSession, Store, StoreReader, Timer, ToolLogRow, TranscriptEntry, Write,
};
use rusqlite::Connection;

use super::connections::Connections;
use super::error::{Sql, explain};
use super::housekeeper::Housekeeper;
use super::listing::{self, Listing};
use super::memory::{self, SqliteHistory};
use super::number::Number;
use super::{conversations, due, events, holdings, ranking, requests, rows, schema, search, sizes, sums, usage, write};
use crate::bot_store::{BotStore, DataKind, DataSize};
use crate::conversations::{
    ConversationPage, ConversationQuery, ConversationSummary, HeldAttachment, HeldValue, Holdings, RankBy, Ranking,
};
use crate::memory_history::MemoryHistory;

/// The main loop looks back over a turn's events, which are about this many at most.
const SHORT_RANGE: Cursor = 1000;

pub struct SqliteStore {
    db: Arc<Connections>,
    keeper: Arc<Housekeeper>,
}

impl SqliteStore {
    /// Blocks.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::over(Connections::new(Some(path.into()), schema::open(path)?)))
    }

    pub fn in_memory() -> Result<Self> {
        let mut connection = Connection::open_in_memory().map_err(explain)?;
        schema::migrate(&mut connection, &schema::MIGRATIONS)?;
        Ok(Self::over(Connections::new(None, connection)))
    }

    fn over(connections: Connections) -> Self {
        let db = Arc::new(connections);
        Self { keeper: Housekeeper::of(db.clone()), db }
    }

    #[cfg(test)]
    pub fn connections(&self) -> &Connections {
        &self.db
    }

    /// On the writer.
    async fn in_passing<T: Send + 'static>(
        &self,
        id: ConversationId,
        work: impl FnOnce(&Connection, Number) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        self.db.on_writer(move |db| work(db, Number::of(db, &id)?)).await
    }

    /// On the reader.
    async fn at_leisure<T: Send + 'static>(
        &self,
        id: ConversationId,
        work: impl FnOnce(&Connection, Number) -> Sql<T> + Send + 'static,
    ) -> Result<T> {
        self.db.on_reader(move |db| work(db, Number::of(db, &id)?)).await
    }
}

fn narrowed_to(db: &Connection, id: Option<ConversationId>) -> Sql<Option<Number>> {
    id.map(|id| Number::of(db, &id)).transpose()
}

/// What the main loop, plugins and the status need in passing goes to the writer, so that it never queues behind a search.
#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>> {
        let done = self.db.on_writer(move |db| write::commit(db, &writes)).await?;
        if done.has_erased {
            self.keeper.compact_soon();
        }
        if done.has_cleared
            && let Err(why) = self.keeper.wipe().await
        {
            tracing::warn!("the cleared events may still be on the disk: {why}");
        }
        if done.receipts.iter().any(|receipt| receipt.cursor % search::BATCH == 0) {
            self.keeper.index_in_background();
        }
        Ok(done.receipts)
    }
}

#[async_trait]
impl StoreReader for SqliteStore {
    async fn name_of(&self, conversation: ConversationId) -> Result<Option<String>> {
        self.db.on_writer(move |db| conversations::name_of(db, &conversation)).await
    }

    async fn due(&self, now: Millis) -> Result<Due> {
        self.db.on_writer(move |db| due::at(db, now)).await
    }

    async fn session(&self, conversation: ConversationId) -> Result<SavedSession> {
        self.in_passing(conversation, rows::session).await
    }

    async fn transcript(&self, conversation: ConversationId, page: Page) -> Result<Vec<TranscriptEntry>> {
        let rows = self.at_leisure(conversation, move |db, of| rows::own_page(db, "transcript", of, page)).await?;
        Ok(rows.into_iter().map(|(_, entry)| entry).collect())
    }

    async fn tool_log(&self, conversation: ConversationId, page: Page) -> Result<Vec<ToolLogRow>> {
        let rows = self.at_leisure(conversation, move |db, of| rows::own_page(db, "tool_log", of, page)).await?;
        Ok(rows.into_iter().map(|(id, row)| ToolLogRow { id, ..row }).collect())
    }

    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>> {
        self.db.on_writer(move |db| events::by_cursor(db, &cursors)).await
    }

    async fn latest(&self) -> Result<Cursor> {
        self.db.on_writer(|db| events::latest(db)).await
    }

    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>> {
        let is_short = match filter.from_cursor {
            Some(from) => self.latest().await?.saturating_sub(from) < SHORT_RANGE,
            None => false,
        };
        if is_short {
            return self.db.on_writer(move |db| events::range(db, &filter, limit)).await;
        }
        self.db.on_reader(move |db| events::range(db, &filter, limit)).await
    }

    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>> {
        self.db.on_reader(move |db| search::search(db, &keyword, &filter, limit)).await
    }

    async fn waiting(&self, conversation: Option<ConversationId>, after: Cursor, limit: usize) -> Result<Vec<Event>> {
        self.db.on_writer(move |db| events::waiting(db, narrowed_to(db, conversation)?, after, limit)).await
    }

    async fn backlog(&self) -> Result<Backlog> {
        self.db.on_writer(|db| events::backlog(db)).await
    }

    async fn blob(
        &self,
        conversation: Option<ConversationId>,
        handle: String,
        owner: Option<String>,
    ) -> Result<Option<Blob>> {
        self.db.on_writer(move |db| rows::blob(db, narrowed_to(db, conversation)?, &handle, owner.as_deref())).await
    }

    async fn get(&self, conversation: ConversationId, owner: String, key: String) -> Result<Option<Vec<u8>>> {
        self.in_passing(conversation, move |db, of| rows::value(db, of, &owner, &key)).await
    }

    async fn keys(&self, conversation: ConversationId, owner: String, prefix: String) -> Result<Vec<String>> {
        self.in_passing(conversation, move |db, of| rows::keys(db, of, &owner, &prefix)).await
    }

    async fn state_sizes(&self, conversation: ConversationId, owner: String) -> Result<Vec<(String, usize)>> {
        self.in_passing(conversation, move |db, of| rows::state_sizes(db, of, &owner)).await
    }

    async fn timers(&self, conversation: ConversationId) -> Result<Vec<(String, Timer)>> {
        self.in_passing(conversation, rows::timers).await
    }

    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.db.on_writer(move |db| sums::keep_in(db, zone).and_then(|()| sums::days(db, None, zone, from, to))).await
    }

    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>> {
        self.db.on_reader(move |db| usage::page(db, None, from, to, page)).await
    }
}

#[async_trait]
impl BotStore for SqliteStore {
    fn memory_history(&self, conversation: &ConversationId) -> Arc<dyn MemoryHistory> {
        Arc::new(SqliteHistory::new(self.db.clone(), self.keeper.clone(), conversation.clone()))
    }

    async fn delete_guests_memory_history_before(&self, time: Millis) -> Result<u64> {
        memory::delete_guests_before(&self.db, &self.keeper, time).await
    }

    async fn conversations(&self, query: ConversationQuery) -> Result<ConversationPage> {
        let listing = Listing::of(query)?;
        self.db.on_reader(move |db| listing.read(db)).await
    }

    async fn conversation(&self, id: ConversationId) -> Result<Option<ConversationSummary>> {
        self.db.on_reader(move |db| listing::one(db, &id)).await
    }

    async fn holdings(&self, conversation: ConversationId) -> Result<Holdings> {
        self.db.on_own_reader(move |db| holdings::count(db, Number::of(db, &conversation)?)).await
    }

    async fn guest_count(&self) -> Result<u64> {
        self.db.on_reader(listing::guest_count).await
    }

    async fn idle_guests(
        &self,
        before: Millis,
        after: Option<ConversationId>,
        limit: usize,
    ) -> Result<Vec<ConversationId>> {
        self.db.on_reader(move |db| listing::idle(db, before, after, limit)).await
    }

    async fn requests_of(&self, conversation: ConversationId, page: Page) -> Result<Vec<(u64, LoggedRequest)>> {
        self.at_leisure(conversation, move |db, of| requests::page(db, of, page)).await
    }

    async fn attachments_of(
        &self,
        conversation: ConversationId,
        after: Option<String>,
        limit: usize,
    ) -> Result<Vec<HeldAttachment>> {
        self.at_leisure(conversation, move |db, of| holdings::attachments(db, of, after, limit)).await
    }

    async fn state_of(
        &self,
        conversation: ConversationId,
        after: Option<(String, String)>,
        limit: usize,
    ) -> Result<Vec<HeldValue>> {
        self.at_leisure(conversation, move |db, of| holdings::state(db, of, after, limit)).await
    }

    async fn usage_rows_of(
        &self,
        conversation: ConversationId,
        from: Millis,
        to: Millis,
        page: Page,
    ) -> Result<Vec<(u64, UsageRow)>> {
        self.at_leisure(conversation, move |db, of| usage::page(db, Some(of), from, to, page)).await
    }

    async fn usage_days_of(
        &self,
        conversation: ConversationId,
        zone: Tz,
        from: NaiveDate,
        to: NaiveDate,
    ) -> Result<Vec<(NaiveDate, Group, Tally)>> {
        self.db.on_writer(move |db| sums::keep_in(db, zone)).await?;
        self.at_leisure(conversation, move |db, of| sums::days(db, Some(of), zone, from, to)).await
    }

    async fn usage_ranking(&self, zone: Tz, from: NaiveDate, to: NaiveDate, by: RankBy) -> Result<Option<Ranking>> {
        if !self.db.on_reader(ranking::has_others_than_main).await? {
            return Ok(None);
        }
        self.db.on_writer(move |db| sums::keep_in(db, zone)).await?;
        self.db.on_own_reader(move |db| ranking::between(db, zone, from, to, by).map(Some)).await
    }

    async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>> {
        self.db.on_reader(move |db| requests::by_id(db, id)).await
    }

    async fn request_of_round(&self, conversation: ConversationId, round: u64) -> Result<Option<String>> {
        self.at_leisure(conversation, move |db, of| requests::of_round(db, of, round)).await
    }

    async fn has_requests_before(&self, time: Millis) -> Result<bool> {
        self.db.on_writer(move |db| requests::any_before(db, time)).await
    }

    async fn sizes(&self) -> Result<Vec<DataSize>> {
        self.db.on_own_reader(sizes::all).await
    }

    async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        self.keeper.delete_before(kind, before).await
    }

    async fn compact(&self) -> Result<()> {
        self.keeper.compact().await
    }

    async fn compact_if_small(&self) -> Result<()> {
        self.keeper.compact_if_small().await
    }

    async fn close(&self) -> Result<()> {
        self.keeper.close().await
    }

    async fn restore_events(&self, events: Vec<Event>) -> Result<Vec<usize>> {
        if events.iter().any(|event| !event.conversation.is_main()) {
            return Err(Error::invalid("only the events of `main` can be restored"));
        }
        self.db.on_writer(move |db| events::restore(db, &events)).await
    }

    async fn index_all(&self) -> Result<()> {
        while self.db.on_writer(search::index_some).await? {}
        Ok(())
    }

    async fn resume_indexing(&self) -> Result<()> {
        self.keeper.resume_indexing().await
    }
}

#[cfg(test)]
#[allow(clippy::unwrap_used)]
mod tests {
    use super::*;
    use crate::sqlite::error::READ_DEADLINE;

    #[tokio::test]
    async fn the_backlog_is_read_while_the_reader_is_busy_and_nothing_can_be_written() {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&folder.path().join("bot.sqlite")).unwrap();
        store.db.on_writer(|db| db.execute_batch("PRAGMA query_only = ON")).await.unwrap();
        let _searching = store.db.occupy_reader().await;
        assert_eq!(tokio::time::timeout(READ_DEADLINE, store.backlog()).await.unwrap(), Ok(Backlog::default()));
    }
}

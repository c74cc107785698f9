//! What the host needs of a bot's store, beyond what Core does.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::{Group, Tally, UsageRow};
use insula_core::{ConversationId, Event, LoggedRequest, Millis, Page, Request, Result, Store};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::conversations::{
    ConversationPage, ConversationQuery, ConversationSummary, HeldAttachment, HeldValue, Holdings, RankBy, Ranking,
};
use crate::memory_history::MemoryHistory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DataKind {
    Events,
    Attachments,
    Transcript,
    ToolLog,
    Requests,
    Usage,
    State,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DataSize {
    pub kind: DataKind,
    pub rows: u64,
    pub bytes: u64,
    /// Caps stand on the ledger and plugins on their state, so those are not.
    pub clearable: bool,
}

/// A guest that does not exist holds nothing.
#[async_trait]
pub trait BotStore: Store {
    /// Reads nothing yet. Adding to the history of a guest that does not exist fails as not found.
    fn memory_history(&self, conversation: &ConversationId) -> Arc<dyn MemoryHistory>;
    /// `MemoryHistory::delete_before` for all guests.
    async fn delete_guests_memory_history_before(&self, time: Millis) -> Result<u64>;

    async fn conversations(&self, query: ConversationQuery) -> Result<ConversationPage>;
    async fn conversation(&self, id: ConversationId) -> Result<Option<ConversationSummary>>;
    async fn holdings(&self, conversation: ConversationId) -> Result<Holdings>;
    async fn guest_count(&self) -> Result<u64>;
    /// Those whose newest event is from before a time, in the order of their ids, after one. One that is awake, or that
    /// an event is about to wake, is not idle.
    async fn idle_guests(
        &self,
        before: Millis,
        after: Option<ConversationId>,
        limit: usize,
    ) -> Result<Vec<ConversationId>>;

    /// As they are stored, each as its difference from its base, with the numbers to page by.
    async fn requests_of(&self, conversation: ConversationId, page: Page) -> Result<Vec<(u64, LoggedRequest)>>;
    /// In the order of their handles, after one.
    async fn attachments_of(
        &self,
        conversation: ConversationId,
        after: Option<String>,
        limit: usize,
    ) -> Result<Vec<HeldAttachment>>;
    /// In the order of owners and keys, after one such pair. It stops early, after the value that passes
    /// `limits::PAGE_BYTES`.
    async fn state_of(
        &self,
        conversation: ConversationId,
        after: Option<(String, String)>,
        limit: usize,
    ) -> Result<Vec<HeldValue>>;
    /// `usage_rows` of one conversation.
    async fn usage_rows_of(
        &self,
        conversation: ConversationId,
        from: Millis,
        to: Millis,
        page: Page,
    ) -> Result<Vec<(u64, UsageRow)>>;
    /// `usage_days` of one conversation.
    async fn usage_days_of(
        &self,
        conversation: ConversationId,
        zone: Tz,
        from: NaiveDate,
        to: NaiveDate,
    ) -> Result<Vec<(NaiveDate, Group, Tally)>>;
    /// What each conversation spent between two days, inclusive. None if all of the ledger is `main`'s.
    async fn usage_ranking(&self, zone: Tz, from: NaiveDate, to: NaiveDate, by: RankBy) -> Result<Option<Ranking>>;

    /// A logged request, put together again from its chain of differences.
    async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>>;
    /// The id of the request that a round of a conversation made.
    async fn request_of_round(&self, conversation: ConversationId, round: u64) -> Result<Option<String>>;
    async fn has_requests_before(&self, time: Millis) -> Result<bool>;

    /// May read all that is stored.
    async fn sizes(&self) -> Result<Vec<DataSize>>;
    /// In every conversation. Returns how many rows went. Waiting events, sessions and their attachments stay.
    async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64>;
    /// After the operator has deleted something: removes its last traces, now or at `close`. `Write::Erase` needs no
    /// call of this: the store sees to it once the erasing has paused.
    async fn compact(&self) -> Result<()>;
    /// After retention: the same, where it is cheap enough to do every hour.
    async fn compact_if_small(&self) -> Result<()>;

    /// Removes the last traces of what was deleted, however long that takes, ends the work in the background and lets
    /// go of the files. All later calls fail. Dropping the store does the same, but leaves traces to the next opening.
    async fn close(&self) -> Result<()>;

    /// Stores `main`'s events under their own cursors. Returns the positions of those whose cursor was taken, which
    /// are not stored.
    async fn restore_events(&self, events: Vec<Event>) -> Result<Vec<usize>>;
    /// Brings the search index up to date. Searches are right without this, and faster with it.
    async fn index_all(&self) -> Result<()>;
    /// Has the search index catch up in the background, if it is far behind.
    async fn resume_indexing(&self) -> Result<()>;
}

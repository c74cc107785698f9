//! What the host needs of a bot's store, beyond what Core does.

use std::sync::Arc;

use async_trait::async_trait;
use insula_core::{Event, LoggedRequest, Millis, Request, Result, Store};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

#[async_trait]
pub trait BotStore: Store {
    fn memory_history(&self) -> Arc<dyn MemoryHistory>;

    /// A logged request, put together again from its chain of differences.
    async fn request(&self, id: String) -> Result<Option<(LoggedRequest, Request)>>;
    /// The id of the request that a round of the main session made.
    async fn request_of_round(&self, round: u64) -> Result<Option<String>>;
    async fn has_requests_before(&self, time: Millis) -> Result<bool>;

    /// May read all that is stored.
    async fn sizes(&self) -> Result<Vec<DataSize>>;
    /// Returns how many rows went. Waiting events, the session and their attachments stay.
    async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64>;
    /// After the operator has deleted something: removes its last traces, now or at the next opening.
    async fn compact(&self) -> Result<()>;
    /// After retention: the same, where it is cheap enough to do every hour.
    async fn compact_if_small(&self) -> Result<()>;

    /// Stores events under their own cursors. Returns the positions of those whose cursor was taken, which are not
    /// stored.
    async fn restore_events(&self, events: Vec<Event>) -> Result<Vec<usize>>;
    /// Brings the search index up to date. Searches are right without this, and faster with it.
    async fn index_all(&self) -> Result<()>;
    /// Has the search index catch up in the background, if it is far behind.
    async fn resume_indexing(&self) -> Result<()>;
}

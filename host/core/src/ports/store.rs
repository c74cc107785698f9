//! What Core needs from a database. A transaction is a list of writes, so that any database can stand behind it.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::logged_request::LoggedRequest;
use crate::types::usage::{Group, Tally, UsageRow};
use crate::types::{Blob, CORE, Cause, Cursor, Delivery, Error, Event, EventFilter, Millis, Receipt, Record, Result};

#[derive(Clone)]
pub enum Write {
    /// Stores nothing if the source has used the dedupe key before.
    Append {
        event: Event,
        dedupe_key: Option<String>,
    },
    /// Leaves alone any event that is no longer waiting.
    Settle {
        cursors: Vec<Cursor>,
        to: Delivery,
    },
    ClearRun(Arc<str>),
    Blob {
        handle: String,
        owner: String,
        blob: Blob,
    },
    Put {
        owner: String,
        key: String,
        value: Option<Vec<u8>>,
    },
    /// Replaces all of one owner's state with another's.
    CopyState {
        from: String,
        to: String,
    },
    /// Adds to the transcript. A record also joins the session.
    Transcribe(TranscriptEntry),
    /// Takes records out of the session. The transcript keeps them.
    Retire(Vec<u64>),
    NoteRound(RoundNote),
    /// Deletes the notes.
    CloseRound,
    SetTimer {
        owner: String,
        timer: Timer,
    },
    RemoveTimer {
        owner: String,
        id: String,
    },
    LogTool(ToolLogRow),
    LogRequest(Box<LoggedRequest>),
    Usage(Box<UsageRow>),
    /// Writes that need the cursors of the events appended so far in this transaction, and join it.
    Sequel(Sequel),
}

/// Gives the same writes for the same receipts, so it may be called again.
pub type Sequel = Arc<dyn Fn(&[Receipt]) -> Vec<Write> + Send + Sync>;

impl Write {
    /// Saves a piece of Core's own state.
    pub(crate) fn save(key: &str, value: &impl Serialize) -> Self {
        Self::Put { owner: CORE.into(), key: key.into(), value: serde_json::to_vec(value).ok() }
    }

    pub(crate) fn append(event: Event) -> Self {
        Self::Append { event, dedupe_key: None }
    }

    pub(crate) fn forget(key: &str) -> Self {
        Self::Put { owner: CORE.into(), key: key.into(), value: None }
    }
}

/// Either a record or a boundary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TranscriptEntry {
    pub id: u64,
    pub ts: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub round: Option<u64>,
    /// The record was carried over a boundary, and did not happen at this point.
    pub carried: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub record: Option<Arc<Record>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boundary: Option<Cause>,
    /// For the model's text: the World to which Core gave it as the reply.
    #[serde(default, skip_serializing_if = "Option::is_none", rename = "replyTo")]
    pub reply_to: Option<String>,
}

/// One step of the round under way. Together they let a restart finish the round without running anything again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoundNote {
    Output(Record),
    Started(String),
    Finished { result: Record, ends_turn: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    pub id: String,
    pub at: Millis,
    /// JSON text.
    pub payload: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolOutcome {
    Ok,
    Failed,
    /// It trapped or passed its deadline.
    Unknown,
    NotExecuted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolLogRow {
    /// Given by the store.
    #[serde(default)]
    pub id: u64,
    pub ts: Millis,
    pub session: String,
    pub turn: Option<u64>,
    pub round: Option<u64>,
    pub call_id: String,
    pub owner: Option<String>,
    pub name: String,
    pub arguments: String,
    pub duration_ms: u64,
    pub outcome: ToolOutcome,
    /// The first 4,000 characters of the result. The transcript has it whole.
    pub result: String,
    #[serde(default)]
    pub result_chars: usize,
}

/// With `after`, the oldest `limit` rows after it. Otherwise the newest `limit`. Ascending either way.
/// A page ends early, with the row that takes it past `limits::QUERY_BYTES`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page {
    pub before: Option<u64>,
    pub after: Option<u64>,
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    /// No event up to here is waiting.
    pub watermark: Cursor,
    /// Pending external events.
    pub behind: u64,
}

/// What a conversation starts from.
#[derive(Default)]
pub struct SavedSession {
    pub records: Vec<(u64, Arc<Record>)>,
    pub last_transcript_id: u64,
    pub open_round: Vec<RoundNote>,
}

#[async_trait]
pub trait Store: StoreReader {
    /// Applies all the writes or none, and returns a receipt for each `Append` once they are on disk.
    /// Commits take effect in the order in which they were first polled, even if the caller stops waiting.
    async fn commit(&self, writes: Arc<[Write]>) -> Result<Vec<Receipt>>;
}

/// All that Core has of its store, but for the bot's task, which commits what the journal gives it.
#[async_trait]
pub trait StoreReader: Send + Sync {
    /// Sees every commit that was begun before it.
    async fn session(&self) -> Result<SavedSession>;
    async fn transcript(&self, page: Page) -> Result<Vec<TranscriptEntry>>;
    async fn tool_log(&self, page: Page) -> Result<Vec<ToolLogRow>>;

    /// In the order asked for, without those that do not exist.
    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>>;
    /// The highest cursor ever given out.
    async fn latest(&self) -> Result<Cursor>;
    /// The newest `limit` matches, ascending.
    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>>;
    /// The oldest `limit` matches that contain the keyword in any letter case.
    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>>;
    /// The oldest `limit` waiting events after a cursor. It stops early, after the one that passes
    /// `limits::PAGE_BYTES`.
    async fn waiting(&self, after: Cursor, limit: usize) -> Result<Vec<Event>>;
    async fn backlog(&self) -> Result<Backlog>;

    /// With `owner`, only a blob that it stored.
    async fn blob(&self, handle: String, owner: Option<String>) -> Result<Option<Blob>>;
    async fn get(&self, owner: String, key: String) -> Result<Option<Vec<u8>>>;
    async fn keys(&self, owner: String, prefix: String) -> Result<Vec<String>>;
    /// Each key with the length of its value.
    async fn state_sizes(&self, owner: String) -> Result<Vec<(String, usize)>> {
        let mut sizes = Vec::new();
        for key in self.keys(owner.clone(), String::new()).await? {
            let size = self.get(owner.clone(), key.clone()).await?.map_or(0, |value| value.len());
            sizes.push((key, size));
        }
        Ok(sizes)
    }
    async fn timers(&self) -> Result<Vec<(String, Timer)>>;

    /// The ledger summed by day in a zone, between inclusive bounds, oldest first.
    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>>;
    /// A page of the rows between inclusive bounds, with their ids.
    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>>;
}

/// Reads a piece of Core's own state.
pub(crate) async fn load<T: DeserializeOwned + Default>(store: &dyn StoreReader, key: &str) -> Result<T> {
    let Some(bytes) = store.get(CORE.into(), key.into()).await? else { return Ok(T::default()) };
    serde_json::from_slice(&bytes).map_err(|why| Error::failed(format!("the stored state `{key}` is damaged: {why}")))
}

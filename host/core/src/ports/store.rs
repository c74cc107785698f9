//! What Core needs from a database. A transaction is a list of writes, so that any database can stand behind it.

use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use chrono_tz::Tz;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::logged_request::LoggedRequest;
use crate::types::usage::{Group, Tally, UsageRow};
use crate::types::{
    Blob, CORE, Cause, ConversationId, Cursor, Delivery, Error, Event, EventFilter, Millis, Receipt, Record, Result,
};

/// Only `Meet` and `Append` make a guest's conversation. Any other write for one that does not exist is dropped, but for
/// `Usage`, which is stored as erased.
#[derive(Clone)]
pub enum Write {
    /// Makes a guest's conversation if there is none. A name that is not empty replaces the one that it has.
    Meet {
        conversation: ConversationId,
        name: String,
    },
    /// It is awake, and so due until it rests.
    Rouse(ConversationId),
    /// It is asleep, and due at `wake_at`. It stays due if an event after `through` waits for it and is not quiet.
    Rest {
        conversation: ConversationId,
        wake_at: Option<Millis>,
        through: Cursor,
    },
    /// Deletes all that is held of a guest's conversation. Its rows in the ledger stay, as erased.
    Erase(ConversationId),
    /// Stores nothing if the source has used the dedupe key before. An event that waits and is not quiet makes its
    /// conversation due.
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
        conversation: ConversationId,
        handle: String,
        owner: String,
        blob: Blob,
    },
    Put {
        conversation: ConversationId,
        owner: String,
        key: String,
        value: Option<Vec<u8>>,
    },
    /// Replaces all of one owner's state with another's, in every conversation.
    CopyState {
        from: String,
        to: String,
    },
    /// Adds to the transcript. A record also joins the session.
    Transcribe(ConversationId, TranscriptEntry),
    /// Takes records out of the session. The transcript keeps them.
    Retire(ConversationId, Vec<u64>),
    NoteRound(ConversationId, RoundNote),
    /// Deletes the notes.
    CloseRound(ConversationId),
    SetTimer {
        conversation: ConversationId,
        owner: String,
        timer: Timer,
    },
    RemoveTimer {
        conversation: ConversationId,
        owner: String,
        id: String,
    },
    /// In every conversation, those of each owner that begins with this.
    RemoveTimersOf(String),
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
        Self::save_in(&ConversationId::MAIN, key, value)
    }

    pub(crate) fn save_in(conversation: &ConversationId, key: &str, value: &impl Serialize) -> Self {
        let (conversation, value) = (conversation.clone(), serde_json::to_vec(value).ok());
        Self::Put { conversation, owner: CORE.into(), key: key.into(), value }
    }

    pub(crate) fn append(event: Event) -> Self {
        Self::Append { event, dedupe_key: None }
    }

    pub(crate) fn forget(key: &str) -> Self {
        Self::forget_in(&ConversationId::MAIN, key)
    }

    pub(crate) fn forget_in(conversation: &ConversationId, key: &str) -> Self {
        Self::Put { conversation: conversation.clone(), owner: CORE.into(), key: key.into(), value: None }
    }
}

/// Either a record or a boundary. Each conversation counts its own ids.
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
    #[serde(default, skip_serializing_if = "ConversationId::is_main")]
    pub conversation: ConversationId,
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

/// The guests' conversations that have something to do.
#[derive(Default)]
pub struct Due {
    /// Those that have been due for longest come first.
    pub now: Vec<ConversationId>,
    /// When the first of the others is.
    pub next: Option<Millis>,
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
    /// None if there is no such guest. The name is empty if it has none.
    async fn name_of(&self, conversation: ConversationId) -> Result<Option<String>>;
    async fn due(&self, now: Millis) -> Result<Due>;

    /// Sees every commit that was begun before it.
    async fn session(&self, conversation: ConversationId) -> Result<SavedSession>;
    async fn transcript(&self, conversation: ConversationId, page: Page) -> Result<Vec<TranscriptEntry>>;
    async fn tool_log(&self, conversation: ConversationId, page: Page) -> Result<Vec<ToolLogRow>>;

    /// In the order asked for, without those that do not exist.
    async fn events(&self, cursors: Vec<Cursor>) -> Result<Vec<Event>>;
    /// The highest cursor ever given out.
    async fn latest(&self) -> Result<Cursor>;
    /// The newest `limit` matches, ascending.
    async fn range(&self, filter: EventFilter, limit: usize) -> Result<Vec<Event>>;
    /// The oldest `limit` matches that contain the keyword in any letter case.
    async fn search(&self, keyword: String, filter: EventFilter, limit: usize) -> Result<Vec<Cursor>>;
    /// The oldest `limit` waiting events after a cursor, of one conversation or of all. It stops early, after the one
    /// that passes `limits::PAGE_BYTES`.
    async fn waiting(&self, conversation: Option<ConversationId>, after: Cursor, limit: usize) -> Result<Vec<Event>>;
    /// Of all conversations together.
    async fn backlog(&self) -> Result<Backlog>;

    /// With `conversation`, only a blob that was stored in it. With `owner`, only one that it stored, and there.
    async fn blob(
        &self,
        conversation: Option<ConversationId>,
        handle: String,
        owner: Option<String>,
    ) -> Result<Option<Blob>>;
    async fn get(&self, conversation: ConversationId, owner: String, key: String) -> Result<Option<Vec<u8>>>;
    async fn keys(&self, conversation: ConversationId, owner: String, prefix: String) -> Result<Vec<String>>;
    /// Each key with the length of its value.
    async fn state_sizes(&self, conversation: ConversationId, owner: String) -> Result<Vec<(String, usize)>> {
        let mut sizes = Vec::new();
        for key in self.keys(conversation.clone(), owner.clone(), String::new()).await? {
            let size = self.get(conversation.clone(), owner.clone(), key.clone()).await?.map_or(0, |value| value.len());
            sizes.push((key, size));
        }
        Ok(sizes)
    }
    async fn timers(&self, conversation: ConversationId) -> Result<Vec<(String, Timer)>>;

    /// The ledger summed by day in a zone, between inclusive bounds, oldest first.
    async fn usage_days(&self, zone: Tz, from: NaiveDate, to: NaiveDate) -> Result<Vec<(NaiveDate, Group, Tally)>>;
    /// A page of the rows between inclusive bounds, with their ids.
    async fn usage_rows(&self, from: Millis, to: Millis, page: Page) -> Result<Vec<(u64, UsageRow)>>;
}

/// Reads a piece of Core's own state.
pub(crate) async fn load<T: DeserializeOwned + Default>(store: &dyn StoreReader, key: &str) -> Result<T> {
    load_in(store, &ConversationId::MAIN, key).await
}

pub(crate) async fn load_in<T: DeserializeOwned + Default>(
    store: &dyn StoreReader,
    conversation: &ConversationId,
    key: &str,
) -> Result<T> {
    let Some(bytes) = store.get(conversation.clone(), CORE.into(), key.into()).await? else { return Ok(T::default()) };
    serde_json::from_slice(&bytes).map_err(|why| Error::failed(format!("the stored state `{key}` is damaged: {why}")))
}

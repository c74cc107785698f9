//! A database in a temporary folder, and short ways to write to it.

use std::path::PathBuf;
use std::sync::Arc;

use insula_core::usage::UsageRow;
use insula_core::{
    Blob, ConversationId, Cursor, Event, EventFilter, Millis, Origin, Page, Receipt, Record, Role, RoundNote, Timer,
    ToolLogRow, ToolOutcome, TranscriptEntry, Write,
};
use insula_store::{BotStore, Database, NewVersion};
use serde_json::json;
use tempfile::TempDir;

pub const MAIN: ConversationId = ConversationId::MAIN;
pub const ALL: Page = Page { before: None, after: Some(0), limit: usize::MAX };

pub struct Db {
    pub store: Arc<dyn BotStore>,
    folder: TempDir,
}

fn path_in(folder: &TempDir) -> PathBuf {
    folder.path().join("bot.sqlite")
}

impl Db {
    pub async fn empty() -> Self {
        Self::open(tempfile::tempdir().unwrap()).await
    }

    async fn open(folder: TempDir) -> Self {
        Self { store: Database::in_directory(folder.path()).open().await.unwrap(), folder }
    }

    /// As the first release left it, after this SQL.
    pub async fn of_schema_1(sql: &str) -> Self {
        Self::of_schema(1, sql).await
    }

    pub async fn of_schema(version: usize, sql: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let schemas = [include_str!("../../src/sqlite/schema.sql"), include_str!("../../src/sqlite/schema-2.sql")];
        let schema = schemas[..version].concat();
        let old = format!("PRAGMA auto_vacuum = INCREMENTAL; {schema}; PRAGMA user_version = {version}; {sql}");
        rusqlite::Connection::open(path_in(&folder)).unwrap().execute_batch(&old).unwrap();
        Self::open(folder).await
    }

    pub fn connect(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(path_in(&self.folder)).unwrap()
    }

    /// Whether the database, its log or a copy of it holds this text anywhere.
    /// Another process reads them, since closing a file here would release SQLite's locks on it.
    pub fn disk_holds(&self, text: &str) -> bool {
        let mut grep = std::process::Command::new("grep");
        let status = grep.env("LC_ALL", "C").args(["-rqaF", text]).arg(self.folder.path()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1)), "grep failed");
        status.success()
    }

    /// The last cursor that the search index holds.
    pub fn indexed(&self) -> i64 {
        self.connect().query_one("SELECT value FROM meta WHERE key = 'indexed'", [], |row| row.get(0)).unwrap()
    }

    /// The file's path, and the folder that it lasts as long as.
    pub fn close(self) -> (PathBuf, TempDir) {
        let Self { store, folder } = self;
        drop(store);
        (path_in(&folder), folder)
    }

    pub async fn reopen(self) -> Self {
        Self::open(self.close().1).await
    }

    pub async fn commit(&self, writes: impl IntoIterator<Item = Write>) -> Vec<Receipt> {
        self.store.commit(writes.into_iter().collect()).await.unwrap()
    }

    pub async fn add(&self, events: impl IntoIterator<Item = Event>) -> Vec<Cursor> {
        self.commit(events.into_iter().map(append)).await.iter().map(|receipt| receipt.cursor).collect()
    }

    pub async fn events(&self) -> Vec<Event> {
        self.store.range(EventFilter::default(), usize::MAX).await.unwrap()
    }

    /// One of all that a conversation can hold, each with the text in it.
    pub async fn fill(&self, id: &ConversationId, text: &str) {
        let (own, owner) = (|| id.clone(), || "chat".to_owned());
        let next = self.store.session(own()).await.unwrap().last_transcript_id + 1;
        let request = json!({
            "id": format!("{id} {next}"), "ts": 1000, "conversation": id, "round": next, "wokenBy": [], "attached": [],
            "chainBegan": 1, "system": text, "tools": [], "pieces": [],
        });
        let said = Event { sender: Some(text.into()), ..event_in(id, text) };
        let record = Some(Arc::new(Record::message(Role::User, text.to_owned())));
        let blob = Blob { mime: "text/plain".into(), bytes: Vec::from(text).into() };
        let timer = Timer { id: text.into(), at: 5, payload: json!(text).to_string() };
        let (error, request_id) = (Some(text.into()), Some(format!("{id} {next}")));
        let spent = UsageRow {
            error,
            request: request_id,
            label: text.into(),
            session: text.into(),
            ..spent(id, 1000, "0.25")
        };
        self.commit([
            Write::Meet { conversation: own(), name: text.into() },
            Write::Append { event: said, dedupe_key: Some(format!("{id} {next}")) },
            Write::Transcribe(own(), TranscriptEntry { record, ..entry(next) }),
            Write::NoteRound(own(), RoundNote::Started(text.into())),
            Write::LogTool(ToolLogRow { conversation: own(), result: text.into(), ..tool_row(next) }),
            Write::LogRequest(serde_json::from_value(request).unwrap()),
            Write::Blob { conversation: own(), handle: format!("log:{text}"), owner: owner(), blob },
            Write::Put { conversation: own(), owner: owner(), key: text.into(), value: Some(text.into()) },
            Write::SetTimer { conversation: own(), owner: owner(), timer },
            Write::Usage(spent.into()),
        ])
        .await;
        self.remember(id, 1000, text).await;
    }

    /// Adds a version of `notes.md`.
    pub async fn remember(&self, id: &ConversationId, ts: Millis, text: &str) {
        let version = NewVersion { id: format!("{:040x}", fastrand::u128(..)), ts, message: text.into() };
        let mut files = [("notes.md".to_owned(), Some(Vec::from(text)))].into_iter();
        let history = self.store.memory_history(id);
        history.extend(move |log| log.add(&version, &mut files)).await.unwrap();
    }

    pub async fn get(&self, owner: &str, key: &str) -> Option<String> {
        self.store.get(MAIN, owner.into(), key.into()).await.unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

pub fn event(text: &str) -> Event {
    Event::new("first".into(), 1000, "chat", "message", text.into())
}

pub fn guest(key: &str) -> ConversationId {
    ConversationId::of_guest("chat", key)
}

pub fn event_in(id: &ConversationId, text: &str) -> Event {
    Event { conversation: id.clone(), ..event(text) }
}

pub fn meet(id: &ConversationId, name: &str) -> Write {
    Write::Meet { conversation: id.clone(), name: name.into() }
}

/// A call of 110 tokens.
pub fn spent(id: &ConversationId, ts: Millis, dollars: &str) -> UsageRow {
    let row = json!({
        "ts": ts, "conversation": id, "role": "main", "model": "oak", "provider": "north",
        "meters": {"input": 100, "output": 10},
        "charges": [{
            "currency": "USD", "basis": "marginal", "complete": true,
            "cachedInput": "0", "uncachedInput": dollars, "output": "0", "other": "0"
        }],
    });
    serde_json::from_value(row).unwrap()
}

pub fn tool_row(number: u64) -> ToolLogRow {
    ToolLogRow {
        id: 0,
        ts: 1000,
        conversation: MAIN,
        session: "main".into(),
        turn: None,
        round: Some(number),
        call_id: format!("call_{number}"),
        owner: Some("chat".into()),
        name: "send".into(),
        arguments: "{}".into(),
        duration_ms: 3,
        outcome: ToolOutcome::Ok,
        result: "sent".into(),
        result_chars: 4,
    }
}

pub fn append(event: Event) -> Write {
    Write::Append { event, dedupe_key: None }
}

pub fn put(owner: &str, key: &str, value: Option<&str>) -> Write {
    Write::Put {
        conversation: MAIN,
        owner: owner.into(),
        key: key.into(),
        value: value.map(|text| text.as_bytes().to_vec()),
    }
}

pub fn entry(id: u64) -> TranscriptEntry {
    let record = Some(Arc::new(Record::message(Role::User, format!("record {id}"))));
    TranscriptEntry { id, ts: 1000, turn: Some(1), round: None, carried: false, record, boundary: None, reply_to: None }
}

pub fn cursors(events: &[Event]) -> Vec<Cursor> {
    events.iter().map(|event| event.cursor).collect()
}

/// An event with a random time, source, sender and origin. Times are in no order, as when a clock is set back.
pub fn random_event(dice: &mut fastrand::Rng, text: &str) -> Event {
    Event {
        ts: dice.i64(-20..100),
        source: ["chat", "feed", "game"][dice.usize(..3)].into(),
        sender: [None, Some("ann"), Some("bo")][dice.usize(..3)].map(str::to_owned),
        origin: if dice.u8(..4) == 0 { Origin::Internal } else { Origin::External },
        ..event(text)
    }
}

/// Each condition is there one time in `rarity`.
pub fn random_filter(dice: &mut fastrand::Rng, latest: Cursor, rarity: u8) -> EventFilter {
    EventFilter {
        conversation: None,
        from_start: false,
        newest_hits: false,
        except: (0..if dice.u8(..rarity) == 0 { 3 } else { 0 })
            .map(|_| dice.u64(..latest + 3))
            .map(|from| (from, from + latest / 8))
            .collect(),
        most_bytes: None,
        kind: None,
        delivery: None,
        from_cursor: (dice.u8(..rarity) == 0).then(|| dice.u64(..latest + 3)),
        to_cursor: (dice.u8(..rarity) == 0).then(|| dice.u64(..latest + 3)),
        from_ts: (dice.u8(..rarity) == 0).then(|| dice.i64(-25..105)),
        to_ts: (dice.u8(..rarity) == 0).then(|| dice.i64(-25..105)),
        sender: (dice.u8(..rarity) == 0).then(|| ["ann", "bo", "Ann"][dice.usize(..3)].to_owned()),
        source: (dice.u8(..rarity) == 0).then(|| ["chat", "feed", "cha"][dice.usize(..3)].to_owned()),
        origin: (dice.u8(..rarity) == 0).then(|| [Origin::External, Origin::Internal][dice.usize(..2)]),
    }
}

pub fn passes(event: &Event, filter: &EventFilter) -> bool {
    filter.conversation.as_ref().is_none_or(|id| event.conversation == *id)
        && filter.from_cursor.is_none_or(|from| event.cursor >= from)
        && filter.to_cursor.is_none_or(|to| event.cursor <= to)
        && !filter.except.iter().any(|(from, to)| (*from..=*to).contains(&event.cursor))
        && filter.from_ts.is_none_or(|from| event.ts >= from)
        && filter.to_ts.is_none_or(|to| event.ts <= to)
        && (filter.sender.is_none() || event.sender == filter.sender)
        && filter.source.as_ref().is_none_or(|source| event.source == *source)
        && filter.origin.is_none_or(|origin| event.origin == origin)
}

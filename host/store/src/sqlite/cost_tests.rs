//! What is done for one conversation costs the same however many others there are. Cost is counted in SQLite's steps.

#![allow(clippy::unwrap_used)]

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::UsageRow;
use insula_core::{
    Blob, ConversationId, Event, EventFilter, Page, Record, Role, RoundNote, Store, StoreReader, Timer, Write,
};
use serde_json::{from_value, json};

use super::store::SqliteStore;
use crate::bot_store::BotStore;
use crate::conversations::ConversationQuery;
use crate::memory_history::NewVersion;

fn guest(number: u32) -> ConversationId {
    ConversationId::of_guest("chat", &number.to_string())
}

/// One of all that it can hold. A guest is left asleep.
async fn fill(store: &SqliteStore, id: ConversationId) {
    let (own, owner, record) = (|| id.clone(), || "chat".to_owned(), Record::message(Role::User, "hello"));
    let event = Event::new("run".into(), 1, "chat", "message", "hello".into());
    let call = json!({
        "ts": 1, "conversation": id, "session": "main", "callId": "c", "name": "n", "arguments": "", "durationMs": 1,
        "outcome": "ok", "result": "",
    });
    let request = json!({
        "id": id, "ts": 1, "conversation": id, "round": 1, "wokenBy": [], "attached": [], "chainBegan": 1, "pieces": [],
    });
    let blob = Blob { mime: "a/b".into(), bytes: vec![1_u8].into() };
    let timer = Timer { id: "t".into(), at: 9, payload: "1".into() };
    let writes = [
        Write::Append {
            event: Event { conversation: own(), sender: Some("ann".into()), quiet: true, ..event },
            dedupe_key: None,
        },
        Write::Transcribe(own(), from_value(json!({ "id": 1, "ts": 1, "carried": false, "record": record })).unwrap()),
        Write::NoteRound(own(), RoundNote::Started("c".into())),
        Write::LogTool(from_value(call).unwrap()),
        Write::LogRequest(from_value(request).unwrap()),
        Write::Blob { conversation: own(), handle: "log:1".into(), owner: owner(), blob },
        Write::Put { conversation: own(), owner: owner(), key: "k".into(), value: Some(vec![1]) },
        Write::SetTimer { conversation: own(), owner: owner(), timer },
        Write::Usage(UsageRow { conversation: own(), ..UsageRow::default() }.into()),
        Write::Rest { conversation: own(), wake_at: Some(9), through: u64::MAX },
    ];
    store.commit(writes.into()).await.unwrap();
    let version = NewVersion { id: format!("{:040x}", fastrand::u128(..)), ts: 1, message: String::new() };
    let mut files = [("notes.md".to_owned(), Some(vec![1]))].into_iter();
    store.memory_history(&id).extend(move |log| log.add(&version, &mut files)).await.unwrap();
}

async fn add_guests(store: &SqliteStore, numbers: Range<u32>) {
    for number in numbers {
        fill(store, guest(number)).await;
    }
}

/// The steps of each call for `main` and for one guest, with this many others stored before it and as many after.
async fn costs(others: u32) -> Vec<(String, u64)> {
    let store = SqliteStore::in_memory().unwrap();
    fill(&store, ConversationId::MAIN).await;
    add_guests(&store, 0..2 * others + 1).await;
    let day = NaiveDate::default();
    store.usage_days(Tz::UTC, day, day).await.unwrap();
    let steps = Arc::new(AtomicU64::new(0));
    let counter = steps.clone();
    let count = move || counter.fetch_add(1, Ordering::Relaxed) == u64::MAX;
    store.connections().on_writer(move |db| db.progress_handler(1, Some(count))).await.unwrap();

    let mut costs = Vec::new();
    macro_rules! measure {
        ($($call:expr),+ $(,)?) => {$(
            $call.await.unwrap();
            costs.push((stringify!($call).to_owned(), steps.swap(0, Ordering::Relaxed)));
        )+};
    }
    for id in [ConversationId::MAIN, guest(others)] {
        let (own, chat, page) = (|| id.clone(), || "chat".to_owned(), Page { limit: 9, ..Page::default() });
        let filter = || EventFilter { conversation: Some(own()), ..EventFilter::default() };
        let history = store.memory_history(&id);
        measure!(
            store.name_of(own()),
            store.session(own()),
            store.transcript(own(), page),
            store.tool_log(own(), page),
            store.range(filter(), 9),
            store.range(EventFilter { from_start: true, source: Some(chat()), ..filter() }, 9),
            store.range(EventFilter { sender: Some("ann".into()), ..filter() }, 9),
            store.search("hello".into(), filter(), 9),
            store.waiting(Some(own()), 0, 9),
            store.blob(Some(own()), "log:1".into(), Some(chat())),
            store.get(own(), chat(), "k".into()),
            store.keys(own(), chat(), String::new()),
            store.state_sizes(own(), chat()),
            store.timers(own()),
            store.request_of_round(own(), 1),
            store.request(own().into()),
            store.requests_of(own(), page),
            store.attachments_of(own(), None, 9),
            store.state_of(own(), None, 9),
            store.usage_rows_of(own(), i64::MIN, i64::MAX, page),
            store.usage_days_of(own(), Tz::UTC, day, day),
            store.conversation(own()),
            history.paths(),
            history.knows("notes.md".into()),
            history.versions(None, None, 9),
            history.versions(None, Some("notes.md".into()), 9),
            history.replay(|steps| Ok(steps.count())),
            history.delete_before(9),
        );
    }
    let (id, list) = (guest(others), |before| ConversationQuery { search: String::new(), before, limit: 3 });
    let since = EventFilter { conversation: Some(id.clone()), from_ts: Some(0), ..EventFilter::default() };
    measure!(
        store.search("hello".into(), since.clone(), 9),
        store.range(since, 9),
        store.usage_rows_of(id.clone(), 0, 9, Page { limit: 9, ..Page::default() }),
        store.holdings(id.clone()),
        store.due(5),
        store.backlog(),
        store.usage_days(Tz::UTC, day, day),
        store.conversations(list(None)),
        store.conversations(list(Some("1_8".into()))),
        store.commit([Write::Rouse(id.clone())].into()),
        store.commit([Write::Rest { conversation: id.clone(), wake_at: None, through: 0 }].into()),
        fill_and_erase(&store),
    );
    costs
}

async fn fill_and_erase(store: &SqliteStore) -> insula_core::Result<()> {
    fill(store, guest(u32::MAX)).await;
    store.commit([Write::Erase(guest(u32::MAX))].into()).await.map(drop)
}

#[tokio::test]
async fn no_call_for_one_conversation_reads_the_others() {
    let (among_few, among_many) = (costs(5).await, costs(120).await);
    let grown = among_few.iter().zip(&among_many).filter(|((_, few), (_, many))| *many > few + 100 || *few == 0);
    assert_eq!(Vec::from_iter(grown), []);
}

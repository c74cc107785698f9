//! The session, the logs, attachments, state and timers.

use insula_core::{Blob, Cause, Page, Record, RoundNote, Timer, ToolLogRow, TranscriptEntry, Write};

use crate::support::{ALL, Db, MAIN, entry, put, tool_row};

#[tokio::test]
async fn a_page_is_the_newest_rows_or_the_oldest_after_an_id_and_always_ascends() {
    let db = Db::empty().await;
    db.commit((1..=6).flat_map(|id| [Write::Transcribe(MAIN, entry(id)), Write::LogTool(tool_row(id))])).await;
    let page = |before: Option<u64>, after: Option<u64>, limit: usize| Page { before, after, limit };
    let cases: [(Page, &[u64]); 8] = [
        (page(None, None, 2), &[5, 6]),
        (page(Some(5), None, 2), &[3, 4]),
        (page(Some(2), None, 9), &[1]),
        (page(None, Some(0), 2), &[1, 2]),
        (page(Some(5), Some(2), 9), &[3, 4]),
        (page(None, Some(6), 9), &[]),
        (page(None, None, 0), &[]),
        (page(Some(u64::MAX), None, usize::MAX), &[1, 2, 3, 4, 5, 6]),
    ];
    for (page, ids) in cases {
        let entries: Vec<TranscriptEntry> = ids.iter().map(|id| entry(*id)).collect();
        let rows: Vec<ToolLogRow> = ids.iter().map(|id| ToolLogRow { id: *id, ..tool_row(*id) }).collect();
        assert_eq!(db.store.transcript(MAIN, page).await.unwrap(), entries, "{page:?}");
        assert_eq!(db.store.tool_log(MAIN, page).await.unwrap(), rows, "{page:?}");
    }
}

#[tokio::test]
async fn retired_records_and_boundaries_are_in_the_transcript_but_not_in_the_session() {
    let boundary = TranscriptEntry { record: None, boundary: Some(Cause::Handoff), ..entry(4) };
    let entries = [entry(1), entry(2), entry(3), boundary];
    let db = Db::empty().await;
    db.commit(entries.clone().map(|entry| Write::Transcribe(MAIN, entry))).await;
    db.commit([Write::Retire(MAIN, vec![2, 99])]).await;

    let session = db.store.session(MAIN).await.unwrap();
    assert_eq!(session.records, [(1, entry(1).record.unwrap()), (3, entry(3).record.unwrap())]);
    assert_eq!(session.last_transcript_id, 4);
    assert_eq!(db.store.transcript(MAIN, ALL).await.unwrap(), entries);
}

#[tokio::test]
async fn the_journal_keeps_its_order_until_it_is_cleared() {
    let steps = [
        RoundNote::Output(Record::call("c", "send", "{")),
        RoundNote::Started("c".into()),
        RoundNote::Finished { result: Record::result("c", "sent", false), ends_turn: true },
    ];
    let db = Db::empty().await;
    db.commit(steps.clone().map(|note| Write::NoteRound(MAIN, note))).await;
    assert_eq!(db.store.session(MAIN).await.unwrap().open_round, steps);

    db.commit([Write::CloseRound(MAIN), Write::NoteRound(MAIN, RoundNote::Started("d".into()))]).await;
    assert_eq!(db.store.session(MAIN).await.unwrap().open_round, [RoundNote::Started("d".into())]);
}

#[tokio::test]
async fn a_blob_is_given_only_to_the_owners_that_stored_it() {
    let blob = Blob { mime: "image/png".into(), bytes: vec![0_u8, 255, 0].into() };
    let empty = Blob { mime: "text/plain".into(), bytes: Vec::<u8>::new().into() };
    let stored = |handle: &str, owner: &str, blob: &Blob| Write::Blob {
        conversation: MAIN,
        handle: handle.into(),
        owner: owner.into(),
        blob: blob.clone(),
    };
    let db = Db::empty().await;
    db.commit([stored("log:1", "chat", &blob), stored("log:1", "chat", &blob), stored("log:1", "feed", &blob)]).await;
    db.commit([stored("log:2", "game", &empty)]).await;

    for (handle, owner, expected) in [
        ("log:1", None, Some(&blob)),
        ("log:1", Some("chat"), Some(&blob)),
        ("log:1", Some("feed"), Some(&blob)),
        ("log:1", Some("game"), None),
        ("log:2", Some("game"), Some(&empty)),
        ("log:3", None, None),
    ] {
        let found = db.store.blob(None, handle.into(), owner.map(str::to_owned)).await.unwrap();
        assert_eq!(found.as_ref(), expected, "{handle} for {owner:?}");
    }
}

#[tokio::test]
async fn state_is_replaced_and_deleted_for_its_owner_alone() {
    let db = Db::empty().await;
    db.commit([put("chat", "k", Some("old")), put("feed", "k", Some("theirs")), put("chat", "k", Some(""))]).await;
    assert_eq!(db.get("chat", "k").await.as_deref(), Some(""));

    db.commit([put("chat", "k", None)]).await;
    assert_eq!(db.get("chat", "k").await, None);
    assert_eq!(db.get("feed", "k").await.as_deref(), Some("theirs"));
}

#[tokio::test]
async fn a_key_prefix_is_literal_and_case_sensitive() {
    let keys = ["", "A/1", "a", "a%", "a/1", "a/2", "a/\u{10FFFF}z", "a0", "a_", "b", "你", "你好"];
    let db = Db::empty().await;
    db.commit(keys.iter().rev().map(|key| put("chat", key, Some("v")))).await;
    db.commit([put("chat2", "a/3", Some("v"))]).await;

    for prefix in ["", "a", "a/", "a%", "a_", "A", "%", "你", "c"] {
        let expected: Vec<&str> = keys.into_iter().filter(|key| key.starts_with(prefix)).collect();
        assert_eq!(db.store.keys(MAIN, "chat".into(), prefix.into()).await.unwrap(), expected, "{prefix:?}");
    }
}

#[tokio::test]
async fn a_timer_is_replaced_and_removed_by_its_owner_and_id() {
    let timer = |at: i64| Timer { id: "tea".into(), at, payload: format!("[{at}]") };
    let set = |owner: &str, at: i64| Write::SetTimer { conversation: MAIN, owner: owner.into(), timer: timer(at) };
    let db = Db::empty().await;
    db.commit([set("chat", 1), set("feed", 2), set("chat", 3)]).await;
    db.commit([Write::RemoveTimer { conversation: MAIN, owner: "feed".into(), id: "tea".into() }]).await;

    assert_eq!(db.store.timers(MAIN).await.unwrap(), [("chat".to_owned(), timer(3))]);
}

//! Deleting takes nothing newer than it was told to, and leaves no text on the disk.

use std::time::{Duration, Instant};

use insula_core::{Delivery, Event, EventFilter, Millis, Record, Role, Write};
use insula_store::DataKind;
use serde_json::{Value, json};

use crate::support::{Db, MAIN, event};

/// Three characters, so that the search index holds it as it is.
const WORD: &str = "鲸鱼座";

fn delivered(ts: Millis, text: &str) -> Event {
    Event { ts, delivery: Delivery::Delivered, ..event(text) }
}

/// Some old events with the word, and then new ones without, all indexed.
async fn with_events(old: usize, new: usize) -> Db {
    let db = Db::empty().await;
    db.add((0..old).map(|number| delivered(1, &format!("{WORD} {number}")))).await;
    db.add((0..new).map(|number| delivered(100, &format!("harmless {number}")))).await;
    db.store.index_all().await.unwrap();
    assert!(db.disk_holds(WORD));
    db
}

async fn hits(db: &Db, keyword: &str) -> usize {
    db.store.search(keyword.into(), EventFilter::default(), usize::MAX).await.unwrap().len()
}

fn index_holds(db: &Db, gram: &str) -> bool {
    db.connect().prepare("SELECT 1 FROM event_gram_terms WHERE term = ?").unwrap().exists([gram]).unwrap()
}

#[tokio::test]
async fn old_events_leave_the_file_the_log_and_the_index_whether_few_or_most() {
    for (old, new) in [(3, 2000), (2000, 300)] {
        let db = with_events(old, new).await;
        assert_eq!(db.store.delete_before(DataKind::Events, 50).await, Ok(old as u64));

        assert!(!db.disk_holds(WORD) && !index_holds(&db, WORD), "{old} of them");
        assert_eq!(hits(&db, "harmless").await, new);
        db.store.index_all().await.unwrap();
        assert_eq!((hits(&db, "harmless").await, hits(&db, WORD).await), (new, 0));
        db.connect().execute("INSERT INTO event_grams (event_grams) VALUES ('integrity-check')", []).unwrap();
    }
}

#[tokio::test]
async fn clearing_all_events_gives_their_room_back() {
    let db = with_events(20_000, 0).await;
    db.store.delete_before(DataKind::Events, Millis::MAX).await.unwrap();

    let sizes = db.store.sizes().await.unwrap();
    assert!(sizes[0].rows == 0 && sizes[0].bytes < 100 << 10, "{:?}", sizes[0]);
    let (path, _folder) = db.close();
    assert!(path.metadata().unwrap().len() < 300 << 10);
}

#[tokio::test]
async fn a_cleared_run_leaves_the_disk_whether_short_or_long() {
    for (earlier, current) in [(2000, 3), (10, 600)] {
        let db = Db::empty().await;
        db.add((0..earlier).map(|_| delivered(1, "harmless"))).await;
        db.add((0..current).map(|_| Event { run: "second".into(), ..event(WORD) })).await;
        db.store.index_all().await.unwrap();
        db.commit([Write::ClearRun("second".into())]).await;

        assert!(!db.disk_holds(WORD) && !index_holds(&db, WORD));
        assert_eq!(hits(&db, "harmless").await, earlier);
    }
}

#[tokio::test]
async fn compacting_removes_the_copies_that_moving_rows_left() {
    let (db, mut dice) = (Db::empty().await, fastrand::Rng::with_seed(1));
    for _ in 0..5 {
        let either = |_| {
            if dice.u8(..4) == 0 { delivered(100, "harmless") } else { delivered(1, &WORD.repeat(dice.usize(1..90))) }
        };
        db.add((0..2000).map(either)).await;
        db.store.delete_before(DataKind::Events, 50).await.unwrap();
    }
    db.store.compact().await.unwrap();

    assert!(!db.disk_holds(WORD));
}

#[tokio::test]
async fn the_log_is_emptied_once_a_long_read_has_ended() {
    let db = with_events(3, 0).await;
    let backup = db.connect();
    backup.execute_batch("BEGIN; SELECT count(*) FROM events").unwrap();
    assert_eq!(db.store.delete_before(DataKind::Events, 50).await, Ok(3));
    assert!(db.disk_holds(WORD));

    drop(backup);
    let deadline = Instant::now() + Duration::from_secs(30);
    while db.disk_holds(WORD) {
        assert!(Instant::now() < deadline, "it is still there");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn what_schema_1_had_deleted_goes_with_its_copy_at_the_first_deletion() {
    let db = Db::of_schema_1(&format!(
        "INSERT INTO events (ts, state, internal, flags, run, type, source, text)
         VALUES (1, 2, 0, 0, 'r', 't', 's', 'old'), (99, 2, 0, 0, 'r', 't', 's', 'new'), (1, 2, 0, 0, 'r', 't', 's', '{WORD}');
         INSERT INTO event_grams (rowid, text) SELECT cursor, text FROM events;
         UPDATE meta SET value = 3 WHERE key = 'indexed';
         DELETE FROM events WHERE cursor = 3"
    )).await;
    assert_eq!((hits(&db, "old").await, index_holds(&db, WORD), db.disk_holds(WORD)), (1, false, true));
    assert_eq!(db.store.delete_before(DataKind::Events, 0).await, Ok(0));
    assert!(db.disk_holds(WORD), "the copy stays until something is deleted");

    assert_eq!(db.store.delete_before(DataKind::Events, 50).await, Ok(1));
    assert_eq!((hits(&db, "new").await, db.disk_holds(WORD)), (1, false));
}

fn request(id: &str, ts: Millis, base: Option<&str>, kept: usize, text: &str) -> Value {
    json!({
        "id": id, "ts": ts, "round": ts, "wokenBy": [], "attached": [], "base": base, "chainBegan": 1,
        "system": base.is_none().then_some("The prefix"), "tools": base.is_none().then(|| json!([])),
        "pieces": [{ "same": [0, kept] }, { "new": Record::message(Role::User, text.to_owned()) }],
    })
}

/// The second is old and replaced by a handoff, which a fork and the main session then go on from.
fn chain() -> [Value; 5] {
    [
        request("a", 1, None, 0, "first"),
        request("b", 2, Some("a"), 1, WORD),
        request("c", 30, Some("b"), 1, "summary"),
        request("fork", 31, Some("b"), 1, "aside"),
        request("d", 32, Some("c"), 2, "last"),
    ]
}

#[tokio::test]
async fn requests_go_by_their_own_age_and_the_newer_stay_whole() {
    let new = Db::empty().await;
    new.commit(chain().map(|row| Write::LogRequest(serde_json::from_value(row).unwrap()))).await;
    let stored = |row: Value| {
        format!("INSERT INTO requests VALUES ('{}', 1, {}, '{row}');", row["id"].as_str().unwrap(), row["round"])
    };

    for db in [new, Db::of_schema_1(&chain().map(stored).concat()).await] {
        let read = async |id: &str| {
            let found = db.store.request(id.into()).await.unwrap();
            found.map(|(logged, request)| (logged.ts, request.system, request.records))
        };
        let before = [read("c").await, read("fork").await, read("d").await];
        assert_eq!(before[2].as_ref().unwrap().2.len(), 3);

        assert_eq!(db.store.delete_before(DataKind::Requests, 10).await, Ok(2));
        assert_eq!([read("c").await, read("fork").await, read("d").await], before);
        assert_eq!((read("a").await, read("b").await), (None, None));
        assert_eq!(db.store.request_of_round(MAIN, 32).await, Ok(Some("d".into())));
        assert!(!db.disk_holds(WORD));
    }
}

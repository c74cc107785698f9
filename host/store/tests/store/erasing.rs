//! Erasing a guest leaves no byte of it, and takes nothing of anyone else's.

use std::time::{Duration, Instant};

use chrono::NaiveDate;
use chrono_tz::Tz;
use insula_core::usage::UsageRow;
use insula_core::{Blob, Delivery, Event, EventFilter, Millis, Write};
use insula_store::Holdings;

use crate::conversations::all_of;
use crate::support::{ALL, Db, MAIN, event_in, guest, meet, spent};

/// Three characters, so that the search index holds it as it is.
const WORD: &str = "鲸鱼座";

fn is_compaction_due(db: &Db) -> bool {
    db.connect().query_one("SELECT value FROM meta WHERE key = 'compaction_due'", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn no_byte_of_a_guest_stays_whether_it_said_little_or_much() {
    for others_events in [10, 1500] {
        let (db, mut dice) = (Db::empty().await, fastrand::Rng::with_seed(1));
        let (gone, kept) = (guest("key-of-the-gone"), guest("kept"));
        db.store.usage_days(Tz::UTC, NaiveDate::MIN, NaiveDate::MIN).await.unwrap();
        // In turns and of all lengths, so that their rows share pages, and those split.
        for round in 0..12 {
            for (id, text) in [(&MAIN, "own"), (&gone, WORD), (&kept, "harmless")] {
                db.fill(id, &format!("{round} {}", text.repeat(dice.usize(1..300)))).await;
            }
            db.commit((0..20).map(|_| Write::Usage(spent(&MAIN, 1, "1").into()))).await;
        }
        db.add((0..others_events).map(|_| event_in(&MAIN, "filling"))).await;
        db.commit([Write::CopyState { from: "chat".into(), to: "chat/before".into() }]).await;
        db.store.index_all().await.unwrap();
        let others = [all_of(&db, &MAIN).await, all_of(&db, &kept).await];
        assert!(db.disk_holds(WORD) && db.disk_holds("key-of-the-gone"));

        db.commit([Write::Erase(gone.clone())]).await;
        assert_eq!(db.store.name_of(gone.clone()).await, Ok(None));
        assert_eq!([all_of(&db, &MAIN).await, all_of(&db, &kept).await], others);
        assert_eq!(db.store.search("harmless".into(), EventFilter::default(), 99).await.unwrap().len(), 12);
        assert!(!db.store.due(0).await.unwrap().now.contains(&gone));
        db.store.close().await.unwrap();
        assert!(!db.disk_holds("鲸鱼") && !db.disk_holds("key-of-the-gone"), "among {others_events}");

        let db = db.reopen().await;
        db.connect().execute("INSERT INTO event_grams (event_grams) VALUES ('integrity-check')", []).unwrap();
        db.commit([meet(&gone, "")]).await;
        assert_eq!(db.store.holdings(gone).await, Ok(Holdings::default()), "it begins afresh");
    }
}

/// It would without SQLite's mending of a page's key when the first trigram on the page goes.
#[tokio::test]
async fn the_search_index_keeps_no_start_of_a_trigram_to_find_its_pages_by() {
    let (db, gone) = (Db::empty().await, guest("gone"));
    let letter = |number: u32| char::from_u32(0x4E00 + number).unwrap();
    // Each pair of characters begins several trigrams, and the guest's pairs lie between the others'.
    let pair = |number: u32| String::from_iter([letter(0), letter(100 + number)]);
    let said = |number: u32| (0..8).map(|last| format!("{}{} ", pair(number), letter(10 + last))).collect::<String>();
    db.add((0..600).map(|number| event_in(&if number % 2 == 0 { MAIN } else { gone.clone() }, &said(number)))).await;
    db.add((0..16_000).map(|_| Event { delivery: Delivery::Delivered, ..event_in(&MAIN, "") })).await;
    db.store.index_all().await.unwrap();
    let telling = || {
        let connection = db.connect();
        let mut starts =
            connection.prepare("SELECT 1 FROM event_grams_idx WHERE instr(term, CAST(? AS BLOB))").unwrap();
        (1..600).step_by(2).filter(|number| starts.exists([pair(*number)]).unwrap()).count()
    };

    assert!(telling() > 0);
    db.commit([Write::Erase(gone)]).await;
    assert!(db.indexed() > 0, "the index was made anew, which shows nothing");
    assert_eq!(telling(), 0);
    assert_eq!(db.store.search(pair(2), EventFilter::default(), 9).await, Ok(vec![3]));
}

#[tokio::test]
async fn what_another_conversation_holds_too_stays() {
    let (db, [a, b]) = (Db::empty().await, ["a", "b"].map(guest));
    for id in [&a, &b] {
        let blob = Blob { mime: "text/plain".into(), bytes: Vec::from(WORD).into() };
        db.commit([
            meet(id, ""),
            Write::Blob { conversation: id.clone(), handle: "log:1".into(), owner: "chat".into(), blob },
        ])
        .await;
        db.remember(id, 1, WORD).await;
    }

    db.commit([Write::Erase(a)]).await;
    assert!(db.store.blob(Some(b.clone()), "log:1".into(), None).await.unwrap().is_some());
    assert!(all_of(&db, &b).await.last().unwrap().contains(WORD));
    db.commit([Write::Erase(b)]).await;
    db.store.compact().await.unwrap();
    assert!(!db.disk_holds(WORD));
}

#[tokio::test]
async fn its_calls_stay_in_the_ledger_as_erased_and_so_does_one_that_ends_later() {
    let (db, id) = (Db::empty().await, guest("a"));
    db.fill(&id, WORD).await;
    let late = UsageRow { error: Some(WORD.into()), request: Some("r".into()), ..spent(&id, 1000, "0.25") };
    db.commit([Write::Erase(id), Write::Usage(late.into())]).await;

    let erased = UsageRow { erased: true, ..spent(&MAIN, 1000, "0.25") };
    assert_eq!(db.store.usage_rows(0, Millis::MAX, ALL).await, Ok(vec![(1, erased.clone()), (2, erased)]));
    assert_eq!(db.store.usage_rows_of(MAIN, 0, Millis::MAX, ALL).await, Ok(vec![]));
}

#[tokio::test]
async fn many_erasures_share_one_compaction_which_follows_unasked() {
    let (db, ids) = (Db::empty().await, Vec::from_iter((0..20).map(|key| guest(&key.to_string()))));
    db.commit(ids.iter().map(|id| meet(id, WORD))).await;
    // Each compaction counts as a change of the schema.
    let compactions = || db.connect().query_one("PRAGMA schema_version", [], |row| row.get::<_, i64>(0)).unwrap();
    let before = compactions();
    for id in ids {
        db.commit([Write::Erase(id)]).await;
    }

    let deadline = Instant::now() + Duration::from_secs(30);
    while is_compaction_due(&db) || db.disk_holds(WORD) {
        assert!(Instant::now() < deadline, "it is still there");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(compactions(), before + 1);
}

#[tokio::test]
async fn a_compaction_that_a_kill_prevented_is_made_at_the_next_opening() {
    let (db, id) = (Db::empty().await, guest("a"));
    db.commit([meet(&id, WORD), Write::Erase(id)]).await;
    assert!(is_compaction_due(&db));

    let db = db.reopen().await;
    assert!(!is_compaction_due(&db) && !db.disk_holds(WORD));
}

//! The event log: cursors, dedupe keys, delivery states and ranges.

use insula_core::{Attachment, Backlog, Delivery, Event, EventFilter, EventTag, Origin, Receipt, Write};
use serde_json::json;

use crate::support::{Db, cursors, event, guest, passes, random_event, random_filter};

const SETTLED: [Delivery; 8] = [
    Delivery::Delivered,
    Delivery::Hidden,
    Delivery::StoreOnly,
    Delivery::Drained,
    Delivery::Withdrawn,
    Delivery::Discarded,
    Delivery::Projected,
    Delivery::PassedOver,
];

fn keyed(source: &str, key: &str, text: &str) -> Write {
    Write::Append { event: Event { source: source.into(), ..event(text) }, dedupe_key: Some(key.into()) }
}

fn in_run(run: &str) -> Event {
    Event { run: run.into(), ..event("hello") }
}

fn in_state(delivery: Delivery) -> Event {
    Event { delivery, ..event("hello") }
}

#[tokio::test]
async fn an_event_comes_back_with_every_field_as_it_was() {
    let picture = Attachment {
        handle: "log:1".into(),
        mime: "image/png".into(),
        name: Some("猫.png".into()),
        fallback_text: "a cat".into(),
    };
    let mut events = vec![
        Event { sender: Some("ann".into()), blobs: vec![picture], ts: -5, ..event("a\0b\r\n 你好 🙂 ") },
        Event { meta: json!({"z": [1, null], "a": {"b": "c"}}).as_object().cloned(), ..event("") },
        Event { origin: Origin::Internal, ..event("007") },
        Event { tags: vec![EventTag::Snapshot], ..event("x") },
        Event { tags: vec![EventTag::Speak], ..event("x") },
        Event { archive_only: true, ..event("x") },
        Event { durable: true, ..event("x") },
        Event { ephemeral: true, ..event("x") },
        Event { operator_line: true, ..event("x") },
        Event { quiet: true, ..event("x") },
        Event { conversation: guest("#猫 1"), ..event("x") },
        in_state(Delivery::Candidate),
    ];
    events.extend(SETTLED.map(in_state));
    let db = Db::empty().await;
    db.add(events.clone()).await;

    let numbered: Vec<Event> = events.into_iter().zip(1..).map(|(event, cursor)| Event { cursor, ..event }).collect();
    assert_eq!(db.reopen().await.events().await, numbered);
}

#[tokio::test]
async fn events_asked_for_by_cursor_come_in_that_order_without_the_missing() {
    let db = Db::empty().await;
    db.add([event("a"), event("b"), event("c")]).await;

    assert_eq!(cursors(&db.store.events(vec![3, 0, 9, 1, u64::MAX]).await.unwrap()), [3, 1]);
}

#[tokio::test]
async fn clearing_a_run_keeps_earlier_runs_and_never_frees_a_cursor() {
    let db = Db::empty().await;
    assert_eq!(db.store.latest().await.unwrap(), 0);
    assert_eq!(db.add([in_run("first"), in_run("second"), in_run("second")]).await, [1, 2, 3]);
    db.commit([Write::ClearRun("second".into())]).await;

    let db = db.reopen().await;
    assert_eq!(cursors(&db.events().await), [1]);
    assert_eq!(db.store.latest().await.unwrap(), 3);
    assert_eq!(db.add([in_run("third")]).await, [4]);
}

#[tokio::test]
async fn cursors_go_on_rising_after_the_only_run_is_cleared() {
    let db = Db::empty().await;
    db.add([in_run("first"), in_run("first")]).await;
    db.commit([Write::ClearRun("first".into())]).await;

    assert_eq!(db.store.backlog().await.unwrap(), Backlog { watermark: 2, behind: 0 });
    assert_eq!(db.reopen().await.add([in_run("second")]).await, [3]);
}

#[tokio::test]
async fn clearing_a_run_with_no_events_deletes_nothing() {
    let db = Db::empty().await;
    db.add([in_run("first")]).await;
    db.commit([Write::ClearRun("second".into())]).await;

    assert_eq!(cursors(&db.events().await), [1]);
}

#[tokio::test]
async fn a_repeated_dedupe_key_gives_the_first_event_of_that_source() {
    let (fresh, repeat) = (|cursor| Receipt { cursor, duplicate: false }, |cursor| Receipt { cursor, duplicate: true });
    let db = Db::empty().await;
    let receipts = db.commit([keyed("chat", "k", "one"), keyed("chat", "k", "two"), keyed("feed", "k", "three")]).await;
    assert_eq!(receipts, [fresh(1), repeat(1), fresh(2)]);
    db.commit([Write::Settle { cursors: vec![1], to: Delivery::Delivered }]).await;

    let db = db.reopen().await;
    assert_eq!(db.commit([keyed("chat", "k", "four"), keyed("chat", "K", "five")]).await, [repeat(1), fresh(3)]);
    let texts: Vec<String> = db.events().await.into_iter().map(|event| event.text).collect();
    assert_eq!(texts, ["one", "three", "five"]);
}

#[tokio::test]
async fn an_event_is_settled_once() {
    let db = Db::empty().await;
    for state in SETTLED {
        let both = db.add([in_state(Delivery::Pending), in_state(Delivery::Candidate)]).await;
        db.commit([Write::Settle { cursors: both.clone(), to: state }]).await;
        let other = if state == Delivery::Delivered { Delivery::Discarded } else { Delivery::Delivered };
        db.commit([other, Delivery::Pending].map(|to| Write::Settle { cursors: both.clone(), to })).await;

        let states: Vec<Delivery> = db.store.events(both).await.unwrap().iter().map(|event| event.delivery).collect();
        assert_eq!(states, [state, state]);
    }
}

#[tokio::test]
async fn the_watermark_stops_before_any_waiting_event_and_only_pending_external_ones_are_behind() {
    let db = Db::empty().await;
    assert_eq!(db.store.backlog().await.unwrap(), Backlog { watermark: 0, behind: 0 });
    let internal = Event { origin: Origin::Internal, ..event("note") };
    db.add([in_state(Delivery::StoreOnly), internal, in_state(Delivery::Candidate), event("a"), event("b")]).await;
    assert_eq!(db.store.backlog().await.unwrap(), Backlog { watermark: 1, behind: 2 });

    for (cursor, watermark, behind) in [(5, 1, 1), (2, 2, 1), (3, 3, 1), (4, 5, 0)] {
        db.commit([Write::Settle { cursors: vec![cursor], to: Delivery::Delivered }]).await;
        assert_eq!(db.store.backlog().await.unwrap(), Backlog { watermark, behind }, "after {cursor}");
    }
}

#[tokio::test]
async fn waiting_events_are_read_oldest_first_a_page_at_a_time() {
    let db = Db::empty().await;
    db.add([Delivery::Pending, Delivery::Hidden, Delivery::Candidate, Delivery::Pending].map(in_state)).await;

    assert_eq!(cursors(&db.store.waiting(None, 0, 2).await.unwrap()), [1, 3]);
    assert_eq!(cursors(&db.store.waiting(None, 3, 2).await.unwrap()), [4]);
    assert!(db.store.waiting(None, 4, 2).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_range_is_the_newest_events_that_pass_every_filter_in_ascending_order() {
    let dice = &mut fastrand::Rng::with_seed(1);
    let db = Db::empty().await;
    let events: Vec<Event> = (1..=120).map(|cursor| Event { cursor, ..random_event(dice, "hello") }).collect();
    db.add(events.clone()).await;

    let mut found = 0;
    for _ in 0..1000 {
        let (filter, limit) = (random_filter(dice, 120, 3), [0, 1, 5, 1000][dice.usize(..4)]);
        let passing: Vec<u64> =
            events.iter().filter(|event| passes(event, &filter)).map(|event| event.cursor).collect();
        let newest = passing[passing.len().saturating_sub(limit)..].to_vec();
        found += usize::from(!newest.is_empty());
        assert_eq!(cursors(&db.store.range(filter.clone(), limit).await.unwrap()), newest, "{filter:?}, {limit}");
    }
    assert!(found > 200, "only {found} ranges held anything");
}

#[tokio::test]
async fn a_senders_events_are_found_across_a_long_log_with_gaps() {
    let dice = &mut fastrand::Rng::with_seed(2);
    let db = Db::empty().await;
    let around_powers_of_two = (3..62).flat_map(|bits| (1_u64 << bits) - 2..(1 << bits) + 2);
    let events: Vec<Event> =
        around_powers_of_two.map(|cursor| Event { cursor, ..random_event(dice, "hello") }).collect();
    assert!(db.store.restore_events(events.clone()).await.unwrap().is_empty());

    let mut found = 0;
    for _ in 0..300 {
        let mut bound = || dice.bool().then(|| events[dice.usize(..events.len())].cursor);
        let (from_cursor, to_cursor, from_start) = (bound(), bound(), dice.bool());
        let sender = Some("ann".into());
        let filter =
            EventFilter { from_cursor, to_cursor, from_start, newest_hits: !from_start, sender, ..Default::default() };
        let limit = [1, 5, 1000][dice.usize(..3)];
        let mut wanted: Vec<u64> = events.iter().filter(|event| passes(event, &filter)).map(|e| e.cursor).collect();
        if !from_start {
            wanted.reverse();
        }
        wanted.truncate(limit);
        found += usize::from(wanted.len() > 1);
        assert_eq!(db.store.search("hello".into(), filter.clone(), limit).await.unwrap(), wanted, "{filter:?}");
        wanted.sort_unstable();
        assert_eq!(cursors(&db.store.range(filter.clone(), limit).await.unwrap()), wanted, "{filter:?}, {limit}");
    }
    assert!(found > 100, "only {found} ranges held several events");
}

#[tokio::test]
async fn bounds_at_the_ends_of_their_types_are_no_bounds() {
    let db = Db::empty().await;
    db.add([event("a"), event("b")]).await;
    let widest = EventFilter {
        from_cursor: Some(0),
        to_cursor: Some(u64::MAX),
        from_ts: Some(i64::MIN),
        to_ts: Some(i64::MAX),
        ..EventFilter::default()
    };
    let beyond = EventFilter { from_cursor: Some(u64::MAX), ..EventFilter::default() };

    assert_eq!(cursors(&db.store.range(widest, usize::MAX).await.unwrap()), [1, 2]);
    assert!(db.store.range(beyond, usize::MAX).await.unwrap().is_empty());
}

//! Reads that stop at a number of bytes, and those that take a short way.

use std::sync::Arc;

use insula_core::{Delivery, Event, EventFilter, Origin, Page, Record, Role, TranscriptEntry, Write, limits};

use crate::support::{ALL, Db, MAIN, cursors, entry, event};

#[tokio::test]
async fn a_range_stops_after_the_event_that_passes_its_bytes() {
    let db = Db::empty().await;
    db.add((0..10).map(|_| event(&"x".repeat(100)))).await;
    let within = |bytes, from_start| EventFilter { most_bytes: Some(bytes), from_start, ..EventFilter::default() };

    assert_eq!(cursors(&db.store.range(within(250, false), 100).await.unwrap()), [8, 9, 10]);
    assert_eq!(cursors(&db.store.range(within(200, true), 100).await.unwrap()), [1, 2, 3]);
    assert_eq!(cursors(&db.store.range(within(0, true), 100).await.unwrap()), [1]);
}

#[tokio::test]
async fn waiting_events_come_in_pages_of_bytes() {
    let db = Db::empty().await;
    db.add((0..6).map(|_| event(&"x".repeat(limits::PAGE_BYTES / 4)))).await;

    assert_eq!(cursors(&db.store.waiting(None, 0, 100).await.unwrap()), [1, 2, 3, 4, 5]);
    assert_eq!(cursors(&db.store.waiting(None, 5, 100).await.unwrap()), [6]);
}

#[tokio::test]
async fn a_page_of_the_transcript_stops_at_its_bytes_and_the_next_goes_on() {
    let db = Db::empty().await;
    let record = Some(Arc::new(Record::message(Role::User, "x".repeat(limits::QUERY_BYTES / 4))));
    db.commit((1..=5).map(|id| Write::Transcribe(MAIN, TranscriptEntry { record: record.clone(), ..entry(id) }))).await;
    let ids =
        async |page| db.store.transcript(MAIN, page).await.unwrap().iter().map(|entry| entry.id).collect::<Vec<_>>();

    assert_eq!(ids(Page { after: None, ..ALL }).await, [2, 3, 4, 5]);
    assert_eq!(ids(Page { after: None, before: Some(2), ..ALL }).await, [1]);
}

#[tokio::test]
async fn rare_origins_and_deliveries_are_found_through_their_indexes() {
    let db = Db::empty().await;
    let states = [Delivery::Pending, Delivery::Candidate, Delivery::Delivered, Delivery::Hidden, Delivery::PassedOver];
    let origins = [Origin::External, Origin::Internal];
    db.add(states.into_iter().flat_map(|delivery| origins.map(|origin| Event { delivery, origin, ..event("a") })))
        .await;
    let all = db.events().await;

    for delivery in states.map(Some).into_iter().chain([None]) {
        for origin in origins.map(Some).into_iter().chain([None]) {
            let filter = EventFilter { delivery, origin, ..EventFilter::default() };
            let passes = |event: &&Event| {
                delivery.is_none_or(|state| event.delivery == state) && origin.is_none_or(|from| event.origin == from)
            };
            let expected: Vec<_> = all.iter().filter(passes).map(|event| event.cursor).collect();
            assert_eq!(cursors(&db.store.range(filter.clone(), 100).await.unwrap()), expected);
            assert_eq!(db.store.search("a".into(), filter, 100).await.unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn a_range_by_time_goes_on_below_the_newest_events() {
    let db = Db::empty().await;
    db.add((1..=5000).map(|number| Event { ts: if number % 1000 == 0 { 9 } else { 1 }, ..event("a") })).await;
    let since = EventFilter { from_ts: Some(5), ..EventFilter::default() };

    assert_eq!(cursors(&db.store.range(since.clone(), 2).await.unwrap()), [4000, 5000]);
    assert_eq!(cursors(&db.store.range(since, 100).await.unwrap()), [1000, 2000, 3000, 4000, 5000]);
}

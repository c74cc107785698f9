//! Each conversation has its own rows, and the store is the queue of those that sleep.

use std::sync::Arc;

use insula_core::{
    Attachment, Backlog, Blob, CORE, ConversationId, Cursor, Delivery, ErrorKind, Event, EventFilter, Millis, PAUSED,
    Page, Record, Role, RoundNote, Timer, TranscriptEntry, Write,
};
use insula_store::{ConversationQuery, DataKind, Holdings};
use serde_json::json;

use crate::support::{
    ALL, Db, MAIN, append, cursors, entry, event, event_in, guest, meet, passes, random_event, random_filter,
};

/// All that can be read of a conversation, as text.
pub async fn all_of(db: &Db, id: &ConversationId) -> Vec<String> {
    let (store, own) = (&db.store, || id.clone());
    let (session, history) = (store.session(own()).await.unwrap(), store.memory_history(id));
    let filter = EventFilter { conversation: Some(own()), ..EventFilter::default() };
    let versions = history.versions(None, None, 99).await.unwrap();
    let notes = match versions.first() {
        Some(newest) => history.content(newest.id.clone(), "notes.md".into()).await.unwrap(),
        None => Vec::new(),
    };
    let state = store.state_of(own(), None, 99).await.unwrap();
    vec![
        format!("{:?}", store.range(filter, 99).await.unwrap()),
        format!("{:?}", store.waiting(Some(own()), 0, 99).await.unwrap()),
        format!("{:?}", session.records),
        format!("{:?}", session.open_round),
        format!("{:?}", store.transcript(own(), ALL).await.unwrap()),
        format!("{:?}", store.tool_log(own(), ALL).await.unwrap()),
        format!("{:?}", store.requests_of(own(), ALL).await.unwrap()),
        format!("{:?}", store.attachments_of(own(), None, 99).await.unwrap()),
        format!("{:?}", store.keys(own(), "chat".into(), String::new()).await.unwrap()),
        format!("{:?}", store.state_sizes(own(), "chat".into()).await.unwrap()),
        format!("{:?}", Vec::from_iter(state.iter().map(|held| String::from_utf8_lossy(&held.value)))),
        format!("{:?}", store.timers(own()).await.unwrap()),
        format!("{:?}", store.usage_rows_of(own(), Millis::MIN, Millis::MAX, ALL).await.unwrap()),
        format!("{:?}", store.usage_rows_of(own(), 0, 2000, ALL).await.unwrap()),
        format!("{versions:?}"),
        format!("{:?}", Vec::from_iter(String::from_utf8(notes).ok().filter(|notes| !notes.is_empty()))),
    ]
}

#[tokio::test]
async fn every_read_of_a_conversation_gives_its_own_and_nothing_of_another() {
    let (db, all) = (Db::empty().await, [(MAIN, "OWNER"), (guest("a"), "FIRST"), (guest("b"), "SECOND")]);
    for _ in 0..2 {
        for (id, text) in &all {
            db.fill(id, text).await;
        }
    }

    for (id, own) in &all {
        for read in all_of(&db, id).await {
            assert_eq!(
                Vec::from_iter(all.iter().map(|(_, text)| text).filter(|text| read.contains(**text))),
                [own],
                "{read}"
            );
        }
        for (other, text) in &all {
            let blob =
                |owner: Option<&str>| db.store.blob(Some(id.clone()), format!("log:{text}"), owner.map(String::from));
            assert_eq!(blob(None).await.unwrap().is_some(), other == id);
            assert_eq!(blob(Some("chat")).await.unwrap().is_some(), other == id);
            assert_eq!(blob(Some("feed")).await, Ok(None));
            assert_eq!(db.store.get(id.clone(), "chat".into(), text.to_string()).await.unwrap().is_some(), other == id);
        }
        assert_eq!(db.store.request_of_round(id.clone(), 2).await, Ok(Some(format!("{id} 2"))));
        let newest = db.store.tool_log(id.clone(), Page { limit: 1, ..Page::default() }).await.unwrap();
        assert_eq!((newest[0].id, db.store.session(id.clone()).await.unwrap().last_transcript_id), (2, 2));
        let (events, transcript, tool_log, requests, usage) = (2, 2, 2, 2, 2);
        let (attachments, state, timers, memory_versions) = (1, 1, 1, 1);
        let held =
            Holdings { events, transcript, tool_log, requests, attachments, state, timers, usage, memory_versions };
        assert_eq!(db.store.holdings(id.clone()).await, Ok(held));
    }
    assert!(all_of(&db, &guest("nobody")).await.iter().all(|read| read == "[]"));
    assert_eq!(db.store.holdings(guest("nobody")).await, Ok(Holdings::default()));
}

#[tokio::test]
async fn removing_from_one_conversation_leaves_the_others_and_copies_reach_all() {
    let (db, [a, b]) = (Db::empty().await, ["a", "b"].map(guest));
    for id in [&MAIN, &a, &b] {
        db.fill(id, "same").await;
    }
    let before = [all_of(&db, &MAIN).await, all_of(&db, &b).await];
    db.commit([
        Write::Retire(a.clone(), vec![1, u64::MAX]),
        Write::CloseRound(a.clone()),
        Write::RemoveTimer { conversation: a.clone(), owner: "chat".into(), id: "same".into() },
        Write::Put { conversation: a.clone(), owner: "chat".into(), key: "same".into(), value: None },
    ])
    .await;
    let session = db.store.session(a.clone()).await.unwrap();
    assert!(session.records.is_empty() && session.open_round.is_empty());
    assert_eq!([all_of(&db, &MAIN).await, all_of(&db, &b).await], before);

    let timer = Timer { id: "t".into(), at: 1, payload: "1".into() };
    db.commit([
        Write::SetTimer { conversation: b.clone(), owner: "ch_t".into(), timer },
        Write::CopyState { from: "chat".into(), to: "chat/before".into() },
        Write::RemoveTimersOf("cha".into()),
    ])
    .await;
    for (id, copies, timers) in [(MAIN, 1, 0), (a, 0, 0), (b, 1, 1)] {
        assert_eq!(db.store.keys(id.clone(), "chat/before".into(), String::new()).await.unwrap().len(), copies);
        assert_eq!(db.store.timers(id).await.unwrap().len(), timers);
    }
}

#[tokio::test]
async fn only_meeting_and_a_new_event_make_a_guest() {
    let (db, id) = (Db::empty().await, guest("ann"));
    let keyed = |event| Write::Append { event, dedupe_key: Some("1".into()) };
    db.commit([
        keyed(event("first")),
        keyed(event_in(&id, "ANN")),
        Write::Rouse(id.clone()),
        Write::Transcribe(id.clone(), entry(1)),
        Write::NoteRound(id.clone(), RoundNote::Started("ANN".into())),
        Write::Put { conversation: id.clone(), owner: "chat".into(), key: "ANN".into(), value: Some(vec![1]) },
        meet(&MAIN, "ANN"),
        Write::Erase(MAIN),
    ])
    .await;
    assert_eq!((db.store.name_of(id.clone()).await, db.events().await.len()), (Ok(None), 1));
    let history = db.store.memory_history(&id);
    assert_eq!(history.extend(|_| Ok(())).await.unwrap_err().kind, ErrorKind::NotFound);
    assert!(!db.disk_holds("ANN") && !db.disk_holds(id.as_str()));

    for (write, name) in
        [(append(event_in(&id, "hi")), ""), (meet(&id, "Ann"), "Ann"), (meet(&id, ""), "Ann"), (meet(&id, "安"), "安")]
    {
        db.commit([write]).await;
        assert_eq!(db.store.name_of(id.clone()).await, Ok(Some(name.into())));
    }
    assert_eq!(db.store.guest_count().await, Ok(1));
}

#[tokio::test]
async fn a_guest_is_due_while_it_is_awake_an_event_waits_or_its_time_has_come() {
    let (db, [a, b, c]) = (Db::empty().await, ["a", "b", "c"].map(guest));
    let at = |id: &ConversationId, ts: Millis| Event { ts, ..event_in(id, "hi") };
    let rest = |id: &ConversationId, wake_at, through| Write::Rest { conversation: id.clone(), wake_at, through };
    let due = async |now: Millis| db.store.due(now).await.map(|due| (due.now, due.next)).unwrap();

    db.add([event("main"), Event { quiet: true, ..at(&a, 1) }, Event { delivery: Delivery::StoreOnly, ..at(&a, 2) }])
        .await;
    assert_eq!(due(99).await, (vec![], None));

    let stored = db.add([at(&b, 10), at(&a, 20), at(&b, 30)]).await;
    assert_eq!(due(0).await, (vec![b.clone(), a.clone()], None), "even if the clock was set back");

    db.commit([rest(&b, None, stored[0]), rest(&a, Some(50), stored[1]), meet(&c, ""), rest(&c, Some(25), 0)]).await;
    assert_eq!(due(24).await, (vec![b.clone()], Some(25)), "an event came that b had not seen");
    assert_eq!(due(25).await, (vec![c.clone(), b.clone()], Some(50)));

    db.add([Event { quiet: true, ..at(&b, 40) }]).await;
    db.commit([rest(&b, None, stored[2]), rest(&c, None, 0), Write::Rouse(a.clone())]).await;
    assert_eq!(due(0).await, (vec![a.clone()], None));
    assert_eq!(db.reopen().await.store.due(0).await.unwrap().now, [a]);
}

#[tokio::test]
async fn a_guests_quiet_events_are_not_behind_and_do_not_hold_the_watermark() {
    let (db, id) = (Db::empty().await, guest("a"));
    let quiet = |id: &ConversationId| Event { quiet: true, ..event_in(id, "hi") };
    db.add([quiet(&MAIN), quiet(&id), event_in(&id, "hi"), quiet(&MAIN), quiet(&id)]).await;

    for (settled, watermark, behind) in [(0, 0, 3), (1, 2, 2), (3, 3, 1), (4, 5, 0)] {
        db.commit([Write::Settle { cursors: vec![settled], to: Delivery::Delivered }]).await;
        assert_eq!(db.store.backlog().await, Ok(Backlog { watermark, behind }), "after {settled}");
    }
}

/// With few events, and with so many that `main` and one guest are read by other indexes.
#[tokio::test]
async fn ranges_searches_and_waiting_keep_to_their_conversation() {
    for count in [200, 5200] {
        let (db, dice) = (Db::empty().await, &mut fastrand::Rng::with_seed(count));
        let ids = [MAIN, guest("busy"), guest("rare"), guest("nobody")];
        let random = |cursor: Cursor| {
            let whose = if cursor <= 60 { 0 } else { [dice.usize(..2), 2][usize::from(cursor.is_multiple_of(20))] };
            let text = ["red fox", "red hen", "owl"][dice.usize(..3)];
            let delivery = [Delivery::Pending, Delivery::Delivered, Delivery::Hidden][dice.usize(..3)];
            Event { cursor, conversation: ids[whose].clone(), delivery, ..random_event(dice, text) }
        };
        let events: Vec<Event> = (1..=count).map(random).collect();
        let (indexed, later) = events.split_at(events.len() - 50);
        db.add(indexed.to_vec()).await;
        db.store.index_all().await.unwrap();
        db.add(later.to_vec()).await;

        let mut found = 0;
        for _ in 0..150 {
            let conversation = ids.get(dice.usize(..5)).cloned();
            let delivery = [Delivery::Pending, Delivery::Hidden].get(dice.usize(..8)).copied();
            let (from_start, limit) = (dice.bool(), [1, 7, 100][dice.usize(..3)]);
            let filter = EventFilter {
                conversation,
                delivery,
                from_start,
                newest_hits: !from_start,
                ..random_filter(dice, count, 5)
            };
            let first = |keyword: &str| -> Vec<Cursor> {
                let is_wanted = |event: &&Event| {
                    passes(event, &filter)
                        && delivery.is_none_or(|state| state == event.delivery)
                        && event.text.contains(keyword)
                };
                let wanted = events.iter().filter(is_wanted).map(|event| event.cursor);
                if from_start { wanted.take(limit).collect() } else { wanted.rev().take(limit).collect() }
            };
            assert_eq!(db.store.search("RED".into(), filter.clone(), limit).await, Ok(first("red")), "{filter:?}");
            let mut wanted = first("");
            wanted.sort_unstable();
            found += usize::from(!wanted.is_empty());
            assert_eq!(cursors(&db.store.range(filter.clone(), limit).await.unwrap()), wanted, "{filter:?}");

            let (after, whose) =
                (dice.u64(..100), EventFilter { conversation: filter.conversation, ..EventFilter::default() });
            let waits = |event: &&Event| passes(event, &whose) && event.delivery.is_waiting() && event.cursor > after;
            let waiting: Vec<Event> = events.iter().filter(waits).take(limit).cloned().collect();
            assert_eq!(db.store.waiting(whose.conversation, after, limit).await, Ok(waiting));
        }
        assert!(found > 50, "only {found} ranges held anything");
    }
}

#[tokio::test]
async fn a_request_is_never_built_on_another_conversations() {
    let (db, id) = (Db::empty().await, guest("a"));
    db.fill(&MAIN, "OWNER").await;
    let request = json!({
        "id": "own", "ts": 1, "conversation": id, "wokenBy": [], "attached": [], "base": "main 1", "chainBegan": 1,
        "pieces": [],
    });
    db.commit([meet(&id, ""), Write::LogRequest(serde_json::from_value(request).unwrap())]).await;

    assert!(db.store.request("main 1".into()).await.unwrap().is_some());
    assert!(db.store.request("own".into()).await.unwrap().is_none());
}

async fn listed(db: &Db, search: &str, limit: usize) -> Vec<String> {
    let (mut ids, mut before) = (Vec::new(), None);
    loop {
        let page = db.store.conversations(ConversationQuery { search: search.into(), before, limit }).await.unwrap();
        assert!(page.conversations.len() == limit || page.next.is_none());
        ids.extend(page.conversations.into_iter().map(|conversation| conversation.id.to_string()));
        before = page.next;
        if before.is_none() {
            return ids;
        }
    }
}

#[tokio::test]
async fn the_list_has_main_and_then_the_guests_by_their_last_activity() {
    let db = Db::empty().await;
    let said = |key: &str, ts: Millis| Event { ts, delivery: Delivery::Delivered, ..event_in(&guest(key), "hi") };
    db.add([
        Event { ts: 3, ..event("hi") },
        said("a", 5),
        said("#Tea", 20),
        said("c", 20),
        said("d", 20),
        said("e", 1),
    ])
    .await;
    db.add([Event { ts: 8, ..event("hi") }, said("a", 30)]).await;
    let pause =
        Write::Put { conversation: guest("a"), owner: CORE.into(), key: PAUSED.into(), value: Some("true".into()) };
    db.commit([meet(&guest("c"), "Élodie 100%"), pause, Write::Rouse(guest("d"))]).await;

    for limit in [1, 2, 6, 50] {
        assert_eq!(listed(&db, "", limit).await, ["main", "chat:a", "chat:d", "chat:c", "chat:~23Tea", "chat:e"]);
    }
    for (search, id) in
        [("éLO", "chat:c"), ("%", "chat:c"), ("#tea", "chat:~23Tea"), ("T:E", "chat:e"), ("mai", "main")]
    {
        assert_eq!(listed(&db, search, 1).await, [id]);
    }
    for (id, facts) in [(MAIN, (Some(3), Some(8), false)), (guest("a"), (Some(5), Some(30), true))] {
        let found = db.store.conversation(id).await.unwrap().unwrap();
        assert_eq!((found.created, found.last_activity, found.paused), facts);
    }
    assert_eq!(db.store.conversation(guest("nobody")).await, Ok(None));
    let query = ConversationQuery { before: Some("soon".into()), ..ConversationQuery::default() };
    assert_eq!(db.store.conversations(query).await.unwrap_err().kind, ErrorKind::Invalid);

    assert_eq!(db.store.idle_guests(30, None, 2).await, Ok(vec![guest("c"), guest("e")]));
    assert_eq!(db.store.idle_guests(30, Some(guest("e")), 2).await, Ok(vec![guest("#Tea")]));
}

#[tokio::test]
async fn attachments_and_state_are_listed_in_pages() {
    let (db, id) = (Db::empty().await, guest("a"));
    for text in ["c", "a", "b"] {
        db.fill(&id, text).await;
    }
    db.commit([Write::CopyState { from: "chat".into(), to: "chat/before".into() }]).await;

    let attachments = db.store.attachments_of(id.clone(), Some("log:a".into()), 1).await.unwrap();
    assert_eq!(json!(attachments), json!([{ "handle": "log:b", "mime": "text/plain", "bytes": 1 }]));
    let state = db.store.state_of(id, Some(("chat".into(), "b".into())), 2).await.unwrap();
    assert_eq!(
        Vec::from_iter(state.iter().map(|held| [&held.owner, &held.key])),
        [["chat", "c"], ["chat/before", "a"]]
    );
}

#[tokio::test]
async fn retention_spares_in_each_conversation_what_it_still_needs() {
    let (db, ids) = (Db::empty().await, [MAIN, guest("a"), guest("b")]);
    for id in &ids {
        let handle = |name: &str| format!("log:{id}-{name}");
        let attached = |name: &str| {
            vec![Attachment { handle: handle(name), mime: "a/b".into(), name: None, fallback_text: String::new() }]
        };
        let showing = |number: u64, name: &str| {
            let record = Record { blobs: attached(name), ..Record::message(Role::User, "look") };
            Write::Transcribe(id.clone(), TranscriptEntry { record: Some(Arc::new(record)), ..entry(number) })
        };
        let blob = Blob { mime: "a/b".into(), bytes: vec![1_u8].into() };
        let stored = |name| Write::Blob {
            conversation: id.clone(),
            handle: handle(name),
            owner: "chat".into(),
            blob: blob.clone(),
        };
        db.add([Event { blobs: attached("waiting"), ..event_in(id, "waits") }]).await;
        db.commit(["retired", "shown", "waiting"].map(stored)).await;
        db.commit([showing(1, "retired"), showing(2, "shown")]).await;
        // More than are deleted at once.
        db.commit((3..=600).map(|number| Write::Transcribe(id.clone(), entry(number)))).await;
        db.commit([Write::Retire(id.clone(), (1..=600).filter(|number| *number != 2).collect())]).await;
        for (ts, text) in [(1, "one"), (2, "two"), (3, "three"), (90, "new")] {
            db.remember(id, ts, text).await;
        }
    }

    assert_eq!(db.store.delete_before(DataKind::Attachments, Millis::MAX).await, Ok(3));
    assert_eq!(db.store.delete_before(DataKind::Transcript, Millis::MAX).await, Ok(3 * 598));
    assert_eq!(db.store.delete_before(DataKind::Events, Millis::MAX).await, Ok(0));
    assert_eq!(db.store.delete_guests_memory_history_before(50).await, Ok(4));
    for id in ids {
        let held = db.store.attachments_of(id.clone(), None, 9).await.unwrap();
        assert_eq!(
            Vec::from_iter(held.into_iter().map(|held| held.handle)),
            [format!("log:{id}-shown"), format!("log:{id}-waiting")]
        );
        let transcript = db.store.transcript(id.clone(), ALL).await.unwrap();
        assert_eq!(Vec::from_iter(transcript.iter().map(|entry| entry.id)), [2, 600]);
        let size = db.store.memory_history(&id).size().await.unwrap();
        assert_eq!(size.versions, if id.is_main() { 4 } else { 2 });
    }
}

#[tokio::test]
async fn a_history_knows_only_its_own_versions_though_contents_are_shared() {
    let (db, [a, b]) = (Db::empty().await, ["a", "b"].map(guest));
    db.commit([meet(&a, ""), meet(&b, "")]).await;
    for (id, text) in [(&a, "same"), (&b, "same"), (&MAIN, "other"), (&a, "more")] {
        db.remember(id, 1, text).await;
    }
    let [of_a, of_b] = [&a, &b].map(|id| db.store.memory_history(id));
    let (own, others) = (of_a.versions(None, None, 9).await.unwrap(), of_b.versions(None, None, 9).await.unwrap());

    assert_eq!((own[0].parent.as_ref(), &others[0].parent), (Some(&own[1].id), &None));
    assert_eq!((own[0].changes[0].kind, others[0].changes[0].kind), ("changed", "added"));
    assert_eq!(of_b.content(own[0].id.clone(), "notes.md".into()).await.unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(of_b.changed_since(others[0].id.clone()).await, Ok(vec![]));
    assert_eq!(of_b.replay(|steps| Ok(steps.count())).await, Ok(2));
    assert_eq!(of_a.forget("notes.md".into()).await, Ok(2));
    assert_eq!((of_a.paths().await, of_a.knows("notes.md".into()).await), (Ok(vec![]), Ok(false)));
    assert_eq!(of_b.content(others[0].id.clone(), "notes.md".into()).await.unwrap(), b"same");
}

//! Transactions.

use std::task::Poll;

use insula_core::{Blob, Delivery, RoundNote, Timer, Write};

use crate::support::{ALL, Db, MAIN, append, entry, event, put};

fn one_of_each() -> Vec<Write> {
    vec![
        append(event("second")),
        Write::Settle { cursors: vec![1], to: Delivery::Delivered },
        put("chat", "offset", Some("2")),
        Write::Blob {
            conversation: MAIN,
            handle: "log:1".into(),
            owner: "chat".into(),
            blob: Blob { mime: "image/png".into(), bytes: vec![1_u8].into() },
        },
        Write::Transcribe(MAIN, entry(1)),
        Write::NoteRound(MAIN, RoundNote::Started("call".into())),
        Write::SetTimer {
            conversation: MAIN,
            owner: "chat".into(),
            timer: Timer { id: "t".into(), at: 5, payload: "null".into() },
        },
        Write::Usage(Box::default()),
    ]
}

/// For each of `one_of_each`, whether it has happened.
async fn effects(db: &Db) -> [bool; 8] {
    let (events, session) = (db.events().await, db.store.session(MAIN).await.unwrap());
    [
        events.len() == 2,
        events[0].delivery == Delivery::Delivered,
        db.get("chat", "offset").await.is_some(),
        db.store.blob(None, "log:1".into(), None).await.unwrap().is_some(),
        session.records.len() == 1,
        session.open_round.len() == 1,
        db.store.timers(MAIN).await.unwrap().len() == 1,
        db.store.usage_rows(0, 0, ALL).await.unwrap().len() == 1,
    ]
}

#[tokio::test]
async fn a_commit_whose_last_write_fails_leaves_nothing_and_can_be_made_again() {
    let db = Db::empty().await;
    db.add([event("first")]).await;
    let mut writes = one_of_each();
    writes.push(Write::Transcribe(MAIN, entry(1)));

    assert!(db.store.commit(writes.into()).await.is_err());
    assert_eq!(effects(&db).await, [false; 8]);
    assert_eq!(db.store.latest().await.unwrap(), 1);

    db.commit(one_of_each()).await;
    assert_eq!(effects(&db).await, [true; 8]);
}

#[tokio::test]
async fn every_kind_of_write_is_there_after_reopening() {
    let db = Db::empty().await;
    db.add([event("first")]).await;
    db.commit(one_of_each()).await;

    assert_eq!(effects(&db.reopen().await).await, [true; 8]);
}

#[tokio::test]
async fn a_commit_takes_effect_though_its_caller_stops_waiting() {
    let db = Db::empty().await;
    let mut abandoned = db.store.commit(vec![Write::Transcribe(MAIN, entry(1))].into());
    std::future::poll_fn(|context| {
        let _begun = abandoned.as_mut().poll(context);
        Poll::Ready(())
    })
    .await;
    drop(abandoned);

    assert_eq!(db.store.session(MAIN).await.unwrap().last_transcript_id, 1);
}

#[tokio::test]
async fn commits_take_effect_in_the_order_in_which_they_began() {
    let db = Db::empty().await;
    let all = tokio::join!(biased; db.add([event("a"), event("b")]), db.add([event("c")]), db.add([event("d")]));

    assert_eq!(all, (vec![1, 2], vec![3], vec![4]));
}

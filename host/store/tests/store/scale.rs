//! Temporary timings.
use crate::support::{Db, MAIN, append, entry, event, event_in, guest, meet, spent};
use chrono_tz::Tz;
use insula_core::{EventFilter, Write};
use insula_store::{ConversationQuery, DataKind, Database, UsageQuery, report};
use std::time::Instant;

macro_rules! time { ($($e:expr),+) => {$( let t = Instant::now(); $e.await.unwrap(); println!("{:?} {}", t.elapsed(), stringify!($e)); )+} }

#[tokio::test]
#[ignore = "timing"]
async fn timing_guests() {
    let db = Db::empty().await;
    report(&*db.store, Tz::UTC, UsageQuery::default()).await.unwrap();
    for batch in 0..100 {
        db.commit((0..1000).flat_map(|n| {
            let id = guest(&format!("{batch}-{n}"));
            [
                meet(&id, "Some Name"),
                append(event_in(&id, "hello there, how are you")),
                Write::Transcribe(id.clone(), entry(1)),
                Write::Usage(spent(&id, 5, "0.1").into()),
                Write::Rest { conversation: id, wake_at: None, through: u64::MAX },
            ]
        }))
        .await;
    }
    db.store.index_all().await.unwrap();
    let (s, id) = (&db.store, guest("50-50"));
    let f = EventFilter { conversation: Some(id.clone()), ..Default::default() };
    time!(
        s.due(5),
        s.session(id.clone()),
        s.range(f.clone(), 50),
        s.search("hello".into(), f.clone(), 20),
        s.backlog(),
        s.conversations(ConversationQuery { limit: 50, ..Default::default() }),
        s.conversations(ConversationQuery { limit: 50, search: "zzz".into(), before: None }),
        report(&**s, Tz::UTC, UsageQuery::default()),
        s.idle_guests(0, None, 100),
        s.holdings(MAIN),
        s.commit([Write::Erase(id.clone())].into()),
        s.commit((0..100).map(|n| Write::Erase(guest(&format!("3-{n}")))).collect()),
        s.delete_before(DataKind::Transcript, 99999),
        s.commit([Write::CopyState { from: "a".into(), to: "b".into() }].into()),
        s.close()
    );
    let (path, _folder) = db.close();
    println!("{} bytes", path.metadata().unwrap().len());
}

#[tokio::test]
#[ignore = "timing"]
async fn timing_wake() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::in_directory(folder.path());
    let mut all = [vec![], vec![], vec![], vec![]];
    for _ in 0..101 {
        let t = Instant::now();
        let s = database.open().await.unwrap();
        all[0].push(t.elapsed());
        let t = Instant::now();
        s.commit([append(event("a"))].into()).await.unwrap();
        all[1].push(t.elapsed());
        let t = Instant::now();
        s.commit([append(event("a"))].into()).await.unwrap();
        all[2].push(t.elapsed());
        let t = Instant::now();
        s.close().await.unwrap();
        all[3].push(t.elapsed());
    }
    for mut times in all {
        times.sort();
        println!("{:?}", times[50]);
    }
}

#[tokio::test]
#[ignore = "timing"]
async fn timing_open() {
    let database = Database::in_directory(std::path::Path::new(&std::env::var("STORE_DIR").unwrap()));
    time!(database.open(), database.open());
}

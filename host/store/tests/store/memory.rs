//! Memory's history, against a list of whole snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{ErrorKind, Millis};
use insula_store::{MemoryHistory, NewVersion};

use crate::support::{Db, MAIN};

const PATHS: [&str; 4] = ["a.md", "b.md", "c/d.md", "e.md"];

fn id(number: Millis) -> String {
    format!("{number:04}{}", "f".repeat(36))
}

async fn add(history: &Arc<dyn MemoryHistory>, number: Millis, message: &str, files: &[(&str, Option<&str>)]) {
    let version = NewVersion { id: id(number), ts: number, message: message.into() };
    let files: Vec<_> = files.iter().map(|(path, text)| (path.to_string(), text.map(Vec::from))).collect();
    history.extend(move |log| log.add(&version, &mut files.into_iter())).await.unwrap();
}

async fn snapshot(history: &Arc<dyn MemoryHistory>, number: Millis) -> BTreeMap<&'static str, String> {
    let mut files = BTreeMap::new();
    for path in PATHS {
        if let Ok(bytes) = history.content(id(number), path.into()).await {
            files.insert(path, String::from_utf8(bytes).unwrap());
        }
    }
    files
}

async fn messages(history: &Arc<dyn MemoryHistory>) -> Vec<String> {
    history.versions(None, None, 1000).await.unwrap().into_iter().map(|version| version.message).collect()
}

#[tokio::test]
async fn every_moment_since_the_time_survives_deleting_what_is_older() {
    for seed in 0..5 {
        let (db, mut dice) = (Db::empty().await, fastrand::Rng::with_seed(seed));
        let (history, mut now, mut snapshots) = (db.store.memory_history(&MAIN), BTreeMap::new(), Vec::new());
        for number in 1..=60 {
            let before = now.clone();
            let mut changes = BTreeMap::new();
            for _ in 0..dice.u8(1..3) {
                changes.insert(PATHS[dice.usize(..4)], (dice.u8(..4) > 0).then(|| format!("<text {}>", dice.u8(..30))));
            }
            for (path, text) in &changes {
                match text {
                    Some(text) => now.insert(*path, text.clone()),
                    None => now.remove(path),
                };
            }
            let files: Vec<_> = changes.iter().map(|(path, text)| (*path, text.as_deref())).collect();
            add(&history, number, "change", &files).await;
            snapshots.extend((now != before).then(|| (number, now.clone())));
        }

        for time in [0, 20, 21, 45, Millis::MAX] {
            let old = snapshots.iter().filter(|(number, _)| *number < time).count().saturating_sub(1);
            let gone: Vec<_> = snapshots.drain(..old).collect();
            assert_eq!(history.delete_before(time).await, Ok(old as u64));
            for (number, files) in &snapshots {
                assert_eq!(snapshot(&history, *number).await, *files, "version {number} of seed {seed}");
            }
            let is_kept = |text: &&String| snapshots.iter().any(|(_, files)| files.values().any(|kept| kept == *text));
            let lost = gone.iter().flat_map(|(_, files)| files.values()).filter(|text| !is_kept(text));
            assert!(!lost.take(3).any(|text| db.disk_holds(text)));
        }
        assert_eq!(history.paths().await.unwrap(), now.keys().copied().collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_version_from_before_the_clock_was_set_back_is_not_deleted() {
    let db = Db::empty().await;
    let history = db.store.memory_history(&MAIN);
    for number in [1, 2, 900, 3, 4] {
        add(&history, number, "change", &[("a.md", Some(&number.to_string()))]).await;
    }

    assert_eq!(history.delete_before(100).await, Ok(1));
    assert_eq!(history.content(id(900), "a.md".into()).await.unwrap(), b"900");
}

#[tokio::test]
async fn forgetting_follows_moves_and_leaves_other_files_alone() {
    let db = Db::empty().await;
    let history = db.store.memory_history(&MAIN);
    add(&history, 1, "Another life", &[("a.md", Some("unrelated"))]).await;
    add(&history, 2, "Its end", &[("a.md", None)]).await;
    add(&history, 3, "By hand", &[("a.md", Some("hush one")), ("e.md", Some("kept"))]).await;
    add(&history, 4, "Write a.md", &[("a.md", Some("hush two"))]).await;
    add(&history, 5, "Move a.md to b.md", &[("a.md", None), ("b.md", Some("hush two"))]).await;
    add(&history, 6, "Write b.md and more", &[("b.md", Some("hush three")), ("e.md", Some("kept too"))]).await;

    assert_eq!(history.forget("b.md".into()).await, Ok(4));
    assert!(!db.disk_holds("hush") && !db.disk_holds("b.md"));
    assert_eq!(messages(&history).await[1..], ["By hand", "Its end", "Another life"]);
    assert_eq!(snapshot(&history, 1).await, [("a.md", "unrelated".to_owned())].into());
    assert_eq!(snapshot(&history, 6).await, [("e.md", "kept too".to_owned())].into());
}

#[tokio::test]
async fn forgetting_follows_a_move_by_hand_whose_halves_were_found_apart() {
    let (went, came) = (("a.md", None), ("b.md", Some("hush two")));
    for (first, second) in [(went, came), (came, went)] {
        let db = Db::empty().await;
        let history = db.store.memory_history(&MAIN);
        add(&history, 1, "Write a.md", &[("a.md", Some("hush one"))]).await;
        add(&history, 2, "Write a.md", &[("a.md", Some("hush two"))]).await;
        add(&history, 3, "By hand", &[first]).await;
        add(&history, 4, "Write e.md", &[("e.md", Some("kept"))]).await;
        add(&history, 5, "By hand", &[second]).await;

        assert_eq!(history.forget("b.md".into()).await, Ok(4));
        assert!(!db.disk_holds("hush"));
        assert_eq!(messages(&history).await, ["Write e.md"]);
    }
}

#[tokio::test]
async fn forgetting_spares_deleted_files_that_only_had_the_same_content() {
    let db = Db::empty().await;
    let history = db.store.memory_history(&MAIN);
    add(&history, 1, "By hand", &[("a.md", Some("[]")), ("e.md", Some("{}"))]).await;
    add(&history, 2, "By hand", &[("b.md", Some("[]"))]).await;
    add(&history, 3, "Delete a.md", &[("a.md", None)]).await;
    add(&history, 4, "By hand", &[("e.md", None)]).await;
    add(&history, 5, "By hand", &[("b.md", Some("{}"))]).await;

    assert_eq!(history.forget("b.md".into()).await, Ok(2));
    assert_eq!(snapshot(&history, 1).await, [("a.md", "[]".to_owned()), ("e.md", "{}".to_owned())].into());
}

#[tokio::test]
async fn a_version_is_found_by_a_start_that_only_it_has() {
    let db = Db::empty().await;
    let history = db.store.memory_history(&MAIN);
    add(&history, 12340, "one", &[("a.md", Some("one"))]).await;
    add(&history, 12341, "two", &[("a.md", Some("two"))]).await;
    let read = async |name: &str| history.content(name.into(), "a.md".into()).await.map_err(|why| why.kind);

    assert_eq!(read("12341F").await, Ok(b"two".to_vec()));
    for name in ["1234", "", "%", "99999"] {
        assert_eq!(read(name).await, Err(ErrorKind::NotFound), "{name}");
    }
}

//! Files that the store must refuse, and must not make worse.

use std::fs;
use std::path::Path;

use insula_core::Store;
use insula_store::SqliteStore;

use crate::support::{Db, append, event};

fn assert_refused_untouched(path: &Path, reason: &str) {
    let before = fs::read(path).unwrap();
    let Err(why) = SqliteStore::open(path) else { panic!("it was opened") };

    assert!(why.message.contains(reason) && why.message.contains("bot.db"), "{why}");
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bot.db");
    fs::write(&path, "These are somebody's notes.\n".repeat(300)).unwrap();

    assert_refused_untouched(&path, "damaged");
}

#[tokio::test]
async fn a_database_overwritten_after_its_header_is_refused_untouched() {
    let db = Db::empty();
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    let mut bytes = fs::read(&path).unwrap();
    bytes[100..].fill(0xAB);
    fs::write(&path, bytes).unwrap();

    assert_refused_untouched(&path, "damaged");
}

#[tokio::test]
async fn a_database_that_lost_its_second_half_is_refused_untouched() {
    let db = Db::empty();
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();

    assert_refused_untouched(&path, "damaged");
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let (path, _folder) = Db::empty().close();
    // Without a write-ahead log, so that switching one on would show as a change.
    let newer = "PRAGMA journal_mode = DELETE; PRAGMA user_version = 1000";
    rusqlite::Connection::open(&path).unwrap().execute_batch(newer).unwrap();

    assert_refused_untouched(&path, "newer");
}

#[tokio::test]
async fn a_copy_taken_while_the_store_is_open_holds_every_commit() {
    let folder = tempfile::tempdir().unwrap();
    let (live, copy) = (folder.path().join("live"), folder.path().join("copy"));
    fs::create_dir(&live).unwrap();
    fs::create_dir(&copy).unwrap();
    let store = SqliteStore::open(&live.join("bot.db")).unwrap();
    store.commit(vec![append(event("hello"))].into()).await.unwrap();
    for name in ["bot.db", "bot.db-wal"] {
        fs::copy(live.join(name), copy.join(name)).unwrap();
    }

    let after_a_crash = SqliteStore::open(&copy.join("bot.db")).unwrap();
    assert_eq!(after_a_crash.events(vec![1]).await.unwrap()[0].text, "hello");
}

#[tokio::test]
async fn a_check_finds_an_index_that_disagrees_with_its_table() {
    let db = Db::empty();
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    insula_store::check_database(&path).unwrap();
    let damage = "PRAGMA writable_schema = ON;
                  UPDATE sqlite_schema SET sql = replace(sql, '(source)', '(ts)') WHERE name = 'events_by_source'";
    rusqlite::Connection::open(&path).unwrap().execute_batch(damage).unwrap();

    let why = insula_store::check_database(&path).unwrap_err();
    assert!(why.message.contains("damaged") && why.message.contains("events_by_source"), "{why}");
}

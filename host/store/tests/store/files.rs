//! Files that the store must refuse, and must not make worse.

use std::fs;
use std::path::Path;

use insula_core::{ErrorKind, Write};
use insula_store::Database;

use crate::support::{Db, append, event, guest, meet};

fn database_of(file: &Path) -> Database {
    Database::in_directory(file.parent().unwrap())
}

async fn assert_refused_untouched(path: &Path, reason: &str) {
    let before = fs::read(path).unwrap();
    let Err(why) = database_of(path).open().await else { panic!("it was opened") };

    assert!(why.message.contains(reason) && why.message.contains("bot.sqlite"), "{why}");
    assert!(fs::read(path).unwrap() == before, "the file was changed");
}

#[tokio::test]
async fn a_file_that_is_no_database_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bot.sqlite");
    fs::write(&path, "These are somebody's notes.\n".repeat(300)).unwrap();

    assert_refused_untouched(&path, "damaged").await;
}

#[tokio::test]
async fn a_database_overwritten_after_its_header_is_refused_untouched() {
    let db = Db::empty().await;
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    let mut bytes = fs::read(&path).unwrap();
    bytes[100..].fill(0xAB);
    fs::write(&path, bytes).unwrap();

    assert_refused_untouched(&path, "damaged").await;
}

#[tokio::test]
async fn a_database_that_lost_its_second_half_is_refused_untouched() {
    let db = Db::empty().await;
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();

    assert_refused_untouched(&path, "damaged").await;
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_untouched() {
    let (path, _folder) = Db::empty().await.close();
    // Without a write-ahead log, so that switching one on would show as a change.
    let newer = "PRAGMA journal_mode = DELETE; PRAGMA user_version = 1000";
    rusqlite::Connection::open(&path).unwrap().execute_batch(newer).unwrap();

    assert_refused_untouched(&path, "newer").await;
}

#[tokio::test]
async fn a_copy_taken_while_the_store_is_open_holds_every_commit() {
    let folder = tempfile::tempdir().unwrap();
    let (live, copy) = (folder.path().join("live"), folder.path().join("copy"));
    fs::create_dir(&live).unwrap();
    fs::create_dir(&copy).unwrap();
    let store = Database::in_directory(&live).open().await.unwrap();
    store.commit(vec![append(event("hello"))].into()).await.unwrap();
    for name in ["bot.sqlite", "bot.sqlite-wal"] {
        fs::copy(live.join(name), copy.join(name)).unwrap();
    }

    let after_a_crash = Database::in_directory(&copy).open().await.unwrap();
    assert_eq!(after_a_crash.events(vec![1]).await.unwrap()[0].text, "hello");
}

#[tokio::test]
async fn a_check_finds_an_index_that_disagrees_with_its_table() {
    let db = Db::empty().await;
    db.add([event("hello")]).await;
    let (path, _folder) = db.close();
    database_of(&path).check().unwrap();
    let damage = "PRAGMA writable_schema = ON;
                  UPDATE sqlite_schema SET sql = replace(sql, '(source)', '(ts)') WHERE name = 'events_by_source'";
    rusqlite::Connection::open(&path).unwrap().execute_batch(damage).unwrap();

    let why = database_of(&path).check().unwrap_err();
    assert!(why.message.contains("damaged") && why.message.contains("events_by_source"), "{why}");
}

#[tokio::test]
async fn a_copy_of_a_database_in_use_opens_with_every_commit() {
    let (live, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let database = Database::in_directory(live.path());
    assert!(database.copy_into(copy.path()).unwrap().is_empty() && !database.exists());
    let store = database.open().await.unwrap();
    store.commit(vec![append(event("hello"))].into()).await.unwrap();

    assert_eq!(database.copy_into(copy.path()).unwrap(), [copy.path().join("bot.sqlite")]);
    let copied = Database::in_directory(copy.path()).open().await.unwrap();
    assert_eq!(copied.events(vec![1]).await.unwrap()[0].text, "hello");
    assert!(
        fs::read_dir(live.path()).unwrap().all(|entry| Database::owns(entry.unwrap().file_name().to_str().unwrap()))
    );
}

#[tokio::test]
async fn a_newer_databases_log_is_not_folded_into_it() {
    let (path, _folder) = Db::empty().await.close();
    let newer = rusqlite::Connection::open(&path).unwrap();
    newer.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    newer.execute_batch("PRAGMA user_version = 1000").unwrap();
    drop(newer);

    assert_refused_untouched(&path, "newer").await;
}

fn descriptors_in(folder: &Path) -> usize {
    let Ok(open) = fs::read_dir("/proc/self/fd") else { return 0 };
    open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).filter(|file| file.starts_with(folder)).count()
}

#[tokio::test]
async fn closing_or_dropping_leaves_one_file_and_no_descriptor_or_task() {
    for closes in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let (database, id) = (Database::in_directory(folder.path()), guest("ann"));
        let store = database.open().await.unwrap();
        store.commit([meet(&id, ""), Write::Erase(id)].into()).await.unwrap();
        store.guest_count().await.unwrap();
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        assert_eq!(tasks(), 1, "the compaction waits");

        let kept = closes.then_some(store);
        if let Some(store) = &kept {
            store.close().await.unwrap();
            assert_eq!(store.latest().await.unwrap_err().kind, ErrorKind::Unavailable);
            assert_eq!(store.guest_count().await.unwrap_err().kind, ErrorKind::Unavailable);
            assert_eq!(store.sizes().await.unwrap_err().kind, ErrorKind::Unavailable);
            assert_eq!(store.close().await, Ok(()));
        }
        tokio::task::yield_now().await;
        assert_eq!((fs::read_dir(folder.path()).unwrap().count(), descriptors_in(folder.path()), tasks()), (1, 0, 0));
    }
}

#[tokio::test]
async fn the_stamp_changes_with_a_write_and_not_with_a_look() {
    let folder = tempfile::tempdir().unwrap();
    let database = Database::in_directory(folder.path());
    assert_eq!(database.stamp(), "");
    drop(database.open().await.unwrap());
    let before = database.stamp();

    database.check().unwrap();
    assert_eq!(database.stamp(), before);
    let store = database.open().await.unwrap();
    assert_eq!(database.stamp(), before);
    store.commit([append(event(&"x".repeat(50_000)))].into()).await.unwrap();
    assert_ne!(database.stamp(), before);
    drop(store);
    assert_ne!(database.stamp(), before);
}

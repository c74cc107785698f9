//! Supervisors on a real home. It has no plugins, so a bot gets as far as looking for its Persona.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use insula_core::ErrorKind;
use tempfile::TempDir;
use tokio::time::timeout;

use super::runtime::Runtime;
use crate::home::Home;
use crate::logs::Logs;
use crate::shared::Mode;

/// Only so that a test fails, and does not hang.
const NEVER: Duration = Duration::from_secs(60);

async fn start() -> (TempDir, Arc<Runtime>) {
    let directory = tempfile::tempdir().unwrap();
    let home = Home::at(directory.path()).unwrap();
    drop(home.claim().unwrap());
    let logs = Logs::new(&home).unwrap();
    let runtime = Runtime::start(home, &[], Mode::Serve, Vec::new(), logs).await.unwrap();
    runtime.until_started("main").await;
    (directory, runtime)
}

async fn until_refused_with(runtime: &Runtime, bot: &str, words: &str) {
    let mut changes = runtime.changes();
    while !runtime.bot(bot).await.is_err_and(|why| why.message.contains(words)) {
        timeout(NEVER, changes.changed()).await.expect(words).unwrap();
    }
}

#[tokio::test]
async fn a_bot_that_failed_is_tried_again_at_each_edit_until_it_is_gone() {
    let (home, runtime) = start().await;
    until_refused_with(&runtime, "main", "could not start: its Persona: there is no plugin \"companion\"").await;
    fs::write(home.path().join("bots/main/bot.toml"), "provider = 'offline'\npersona.plugin = 'sage'").unwrap();
    until_refused_with(&runtime, "main", "there is no plugin \"sage\"").await;
    assert_eq!(Vec::from_iter(runtime.problems_by_topic().into_keys()), ["bots/main/"]);
    fs::remove_dir_all(home.path().join("bots/main")).unwrap();
    until_refused_with(&runtime, "main", "there is no bot \"main\"").await;
    assert!(runtime.problems().is_empty());
}

#[tokio::test]
async fn a_removed_bot_keeps_its_files_and_leaves_no_secret_to_its_name() {
    let (_home, runtime) = start().await;
    for name in ["main.dice.key", "mainly.dice.key"] {
        runtime.set_secret(name, Some("a-value-for-tests".into())).await.unwrap();
    }
    let place = runtime.remove_bot("main").await.unwrap();
    assert!(fs::exists(format!("{place}/bot.toml")).unwrap());
    assert!(runtime.bots().is_empty());
    assert_eq!(runtime.secret_names(), ["mainly.dice.key"]);
    assert_eq!(runtime.remove_bot("main").await.unwrap_err().kind, ErrorKind::NotFound);
}

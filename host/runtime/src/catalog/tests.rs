//! What every catalog must do. Only `open` knows which one is tested.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use insula_core::ErrorKind;
use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::contract::{Catalog, Entry, NOTHING, Presence};
use super::files::FileCatalog;
use super::secrets::Vault;
use crate::settings::{self, BotSettings};

const MAIN: Entry<'static> = Entry::Bot("main");

fn open() -> (TempDir, Arc<dyn Catalog>) {
    let home = tempfile::tempdir().unwrap();
    let catalog = Arc::new(FileCatalog::at(home.path().into()));
    (home, catalog)
}

#[test]
fn a_write_from_an_older_revision_changes_nothing() {
    let (_home, catalog) = open();
    assert_eq!(catalog.replace(MAIN, Some(NOTHING), Some("one")), Ok(true));
    assert_eq!(catalog.replace(MAIN, Some(NOTHING), Some("again")), Ok(false));
    let first = catalog.read(MAIN).unwrap().unwrap().revision;
    assert_eq!(catalog.replace(MAIN, Some(&first), Some("two")), Ok(true));
    assert_eq!(catalog.replace(MAIN, Some(&first), Some("three")), Ok(false));
    assert_eq!(catalog.replace(MAIN, Some(&first), None), Ok(false));
    assert_eq!(catalog.text(MAIN).unwrap(), "two");
    assert_eq!(catalog.replace(MAIN, None, None), Ok(true));
    assert_eq!(catalog.read(MAIN), Ok(None));
}

#[test]
fn writers_at_once_lose_none_of_each_others_changes() {
    let (_home, catalog) = open();
    let append = || catalog.change(MAIN, |text| Ok((format!("{text}x"), ()))).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| append()));
        }
    });
    assert_eq!(catalog.text(MAIN).unwrap(), "x".repeat(20));
}

#[test]
fn an_edit_is_made_again_on_top_of_one_that_came_between() {
    let (_home, catalog) = open();
    catalog.replace(MAIN, None, Some("provider = \"a\"\n")).unwrap();
    let has_come_between = Cell::new(false);
    let edited = catalog.edit::<BotSettings>(MAIN, |document| {
        if !has_come_between.replace(true) {
            catalog.replace(MAIN, None, Some("provider = \"b\" # by hand\n"))?;
        }
        settings::set_text(document, "fallback_provider", Some("c"));
        Ok(())
    });
    assert_eq!(edited.unwrap().provider, "b");
    assert_eq!(catalog.text(MAIN).unwrap(), "provider = \"b\" # by hand\nfallback_provider = \"c\"\n");
}

#[test]
fn settings_with_a_fault_are_named_and_left_alone() {
    let (_home, catalog) = open();
    assert_eq!(catalog.settings::<BotSettings>(MAIN).unwrap_err().kind, ErrorKind::NotFound);
    let text = "provider = \"a\"\ntimezon = \"UTC\"\n";
    catalog.replace(MAIN, None, Some(text)).unwrap();
    let fault = format!("{}, line 2: `timezon` is not known; did you mean `timezone`?", catalog.place(MAIN));
    assert_eq!(catalog.settings::<BotSettings>(MAIN).unwrap_err().message, fault);
    let edited = catalog.edit::<BotSettings>(MAIN, |document| {
        document.remove("timezon");
        Ok(())
    });
    assert_eq!(edited.unwrap_err().kind, ErrorKind::Conflict);
    assert_eq!(catalog.text(MAIN).unwrap(), text);
}

#[test]
fn a_bot_is_listed_until_it_is_removed() {
    let (_home, catalog) = open();
    for bot in ["main", "another"] {
        catalog.replace(Entry::Bot(bot), None, Some("")).unwrap();
    }
    assert_eq!(catalog.bots(), ["another", "main"]);
    assert_eq!(catalog.presence("main"), Presence::Listed);
    catalog.remove_bot("main").unwrap();
    assert_eq!(catalog.bots(), ["another"]);
    assert_eq!(catalog.presence("main"), Presence::Gone);
}

#[test]
fn prompts_move_and_go_by_their_folder() {
    let (_home, catalog) = open();
    let folders = || Vec::from_iter(catalog.prompts("main").unwrap().into_keys().map(|(folder, _)| folder));
    for folder in ["chat", "dice"] {
        catalog.replace(Entry::Prompt { bot: "main", folder, key: "world" }, None, Some("Be brief.\n")).unwrap();
    }
    assert_eq!(catalog.prompts("main").unwrap()[&("chat".to_owned(), "world".to_owned())], "Be brief.");
    catalog.move_prompts("main", "chat", "chat.irc").unwrap();
    catalog.move_prompts("main", "empty", "dice").unwrap();
    assert_eq!(folders(), ["chat.irc", "dice"]);
    catalog.remove_prompts("main", "dice").unwrap();
    assert_eq!(folders(), ["chat.irc"]);
}

#[test]
fn a_change_of_secrets_keeps_what_another_writer_has_added() {
    let (_home, catalog) = open();
    let vault = Vault::new(catalog.clone());
    vault.reload().unwrap();
    catalog.replace(Entry::Secrets, None, Some("# Keys\nTHEIRS=added-by-hand\n")).unwrap();
    vault.change(&[("OURS".into(), Some("set-by-command".into()))]).unwrap();
    assert_eq!(catalog.text(Entry::Secrets).unwrap(), "# Keys\nTHEIRS=added-by-hand\nOURS=set-by-command\n");
    assert_eq!(vault.get("THEIRS").unwrap().expose_secret(), "added-by-hand");
}

#[tokio::test]
async fn a_change_is_reported_for_the_bot_that_it_is_about() {
    let (_home, catalog) = open();
    for bot in ["main", "another"] {
        catalog.replace(Entry::Bot(bot), None, Some("")).unwrap();
    }
    let mut changes = catalog.changes().await;
    catalog.replace(MAIN, None, Some("# Edited\n")).unwrap();
    let reported = tokio::time::timeout(Duration::from_secs(60), changes.next()).await.expect("no report");
    assert!(reported.unwrap().bots.contains("main"));
}

//! What plugins may rely on: the API can gain lines, and loses one that a release had only if that is announced.

mod listing;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use listing::public_api;

/// From the crate's directory, in which cargo runs its tests.
const RELEASES: &str = "../../tests/compatibility";
const RECORDING: &str = "rust-sdk.txt";

fn source(file: &str) -> Option<String> {
    fs::read_to_string(Path::new("src").join(file)).ok()
}

fn released() -> BTreeSet<String> {
    let directories = fs::read_dir(RELEASES).expect("the recordings are there").flatten();
    let releases = directories.filter(|entry| entry.file_name().to_string_lossy().starts_with(char::is_numeric));
    let lists = releases.map(|release| fs::read_to_string(release.path().join(RECORDING)).expect("it has a list"));
    lists.flat_map(|list| list.lines().map(String::from).collect::<Vec<_>>()).collect()
}

/// The lines that were given up on purpose.
fn announced() -> BTreeSet<String> {
    #[derive(serde::Deserialize)]
    struct Announced {
        file: String,
        breaks: Vec<String>,
    }
    let text = fs::read_to_string(Path::new(RELEASES).join("announced.json")).expect("the list is there");
    let all: Vec<Announced> = serde_json::from_str(&text).expect("it is a list of breaks");
    all.into_iter().filter(|one| one.file.ends_with(RECORDING)).flat_map(|one| one.breaks).collect()
}

/// The released lines that would be lost to this edit.
fn lost_to(edited: &str, from: &str, to: &str) -> Vec<String> {
    assert!(source(edited).is_some_and(|text| text.contains(from)), "{edited} does not hold {from}");
    let api =
        public_api(&|file| source(file).map(|text| if file == edited { text.replacen(from, to, 1) } else { text }));
    (&released() - &announced()).difference(&api).cloned().collect()
}

#[test]
fn nothing_that_a_release_had_is_gone_or_changed_unannounced() {
    assert_eq!(&released() - &public_api(&source), announced(), "plugins may rely on these");
}

#[test]
fn each_kind_of_break_is_noticed() {
    let breaks = [
        ("quote.rs", "pub fn quote(text: &str)", "pub fn quote(text: String)", "sdk::quote"),
        ("tasks.rs", "pub async fn sleep", "pub fn sleep", "sdk::sleep"),
        ("text.rs", "pub fn shorten", "pub(crate) fn shorten", "sdk::text::shorten"),
        ("lib.rs", "pub use signal::Signal;", "", "sdk::Signal"),
        ("lib.rs", "Storage, Tone,", "Storage,", "sdk::Tone"),
        ("lib.rs", "($plugin:ty, $manifest:expr", "($plugin:ident, $manifest:expr", "export_world!"),
        ("tool.rs", "pub fn barrier", "pub fn fence", "Tool::barrier"),
        ("tool.rs", "A: DeserializeOwned + JsonSchema", "A: DeserializeOwned + JsonSchema + Send", "Tool::new"),
        ("tool.rs", "pub struct NoArguments {}", "pub struct NoArguments { pub one: u8 }", "sdk::NoArguments"),
        (
            "plugin.rs",
            "pub trait Plugin: Default + 'static {",
            "pub trait Plugin: Default + 'static { fn id();",
            "sdk::Plugin",
        ),
        ("page.rs", "Clone, Copy,", "Clone,", "impl Copy for Language"),
        ("builders.rs", "WakeUp { events, again }", "", "impl Default for WakeUp"),
        ("builders.rs", "impl From<&str> for ToolResult", "impl From<char> for ToolResult", "From<&str>"),
        ("testing/mod.rs", "pub fn advance", "fn advance", "::advance"),
        ("testing/imports.rs", "pub fn bot()", "fn bot()", "sdk::mount::bot"),
    ];
    for (file, from, to, named) in breaks {
        let lost = lost_to(file, from, to);
        assert!(lost.iter().any(|line| line.contains(named)), "{to:?} in place of {from:?} lost only {lost:?}");
    }
}

#[test]
fn what_breaks_no_plugin_passes() {
    let additions = [
        ("quote.rs", "pub fn quote(text:", "pub fn quote(outside:"),
        ("plugin.rs", "pub trait Plugin: Default + 'static {", "pub trait Plugin: Default + 'static { fn id() {}"),
        ("page.rs", "pub enum Language {", "pub enum Language { French,"),
        ("asking.rs", "pub struct Asking {", "pub struct Asking { pub urgent: bool,"),
        ("tool.rs", "pub struct Tool {", "pub struct Tool { hidden: bool,"),
    ];
    for (file, from, to) in additions {
        assert_eq!(lost_to(file, from, to), [""; 0]);
    }
}

#[test]
#[ignore = "tests/compatibility/record.js runs this"]
fn record() {
    let list: String = public_api(&source).into_iter().map(|line| line + "\n").collect();
    let release = Path::new(RELEASES).join(env!("CARGO_PKG_VERSION"));
    assert!(!release.join(RECORDING).exists(), "a recording never changes");
    fs::write(release.join(RECORDING), list).expect("the release has a directory");
}

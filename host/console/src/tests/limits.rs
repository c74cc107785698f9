//! What the API's description and the manual say of limits is what the host does.

use std::time::Duration;

use insula_core::usage::Caps;
use insula_core::{Batching, MountSpec, limits};
use insula_providers::ProviderConfig;
use insula_runtime::{ConversationSettings, LimitChanges, Retention, defaults};
use insula_sandbox::{INBOUND_BODY_BYTES, PLUGIN_BYTES};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::support::description;
use crate::api::SIGN_IN_BYTES;
use crate::extract::BODY_WITHIN;
use crate::router::BODY_BYTES;

fn takes<T: DeserializeOwned>(key: &str, figure: i64) -> bool {
    serde_json::from_value::<T>(json!({ key: figure })).is_ok()
}

/// As a form's field reads a pattern.
fn matches(pattern: &Value, text: &str) -> bool {
    jsonschema::is_valid(&json!({ "pattern": format!("^(?:{})$", pattern.as_str().unwrap()) }), &json!(text))
}

#[test]
fn the_described_ranges_are_those_that_settings_take() {
    let described = description()["x-limits"].take();
    for (key, figure) in described["mount"].as_object().unwrap() {
        let [min, usual, max] = ["min", "usual", "max"].map(|bound| figure[bound].as_i64().unwrap());
        let taken = [min - 1, min, usual, max, max + 1].map(|figure| takes::<LimitChanges>(key, figure));
        assert_eq!(taken, [false, true, true, true, false], "{key}");
    }
    let usual = json!(ConversationSettings::default());
    for (key, figure) in described["conversations"].as_object().unwrap() {
        let in_file: String =
            key.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() }).collect();
        assert_eq!(figure["usual"], usual[&in_file], "{key}");
    }
    let days = described["retentionDays"].as_i64().unwrap();
    assert_eq!([days, days + 1].map(|days| takes::<Retention>("events_days", days)), [true, false]);
    let wait = described["waitMs"].as_i64().unwrap();
    assert_eq!([wait, wait + 1].map(|wait| takes::<Batching>("max_age_ms", wait)), [true, false]);
    let cost = described["capCost"].as_f64().unwrap();
    // As the API converts it.
    let caps = [cost, cost * 1.01].map(|cost| Caps { daily_cost: cost.try_into().ok(), ..Caps::default() });
    assert_eq!(caps.map(|caps| caps.daily_cost.is_some()), [true, false]);
}

#[test]
fn the_described_patterns_match_the_names_that_are_taken() {
    let described = description()["x-limits"].take();
    let (longest, too_long) = ("a".repeat(limits::ID_CHARS), "a".repeat(limits::ID_CHARS + 1));
    for name in ["a", "a-1_b", "A", "aB", "_a", "1a", "-a", "a.b", "a b", "ä", "", &longest, &too_long] {
        assert_eq!(matches(&described["idPattern"], name), MountSpec::check_id(name).is_ok(), "{name:?}");
        let provider = ProviderConfig { secret: Some(name.into()), ..ProviderConfig::default() };
        assert_eq!(matches(&described["providerSecretPattern"], name), provider.check().is_ok(), "{name:?}");
    }
}

fn count(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", count(number / 1000), number % 1000) }
}

fn size(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes as f64 / 1024.0),
        _ => format!("{} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

fn time(duration: Duration) -> String {
    format!("{} s", duration.as_secs_f64())
}

#[test]
fn the_manual_gives_the_figures_of_the_source() {
    use limits::*;
    let manual = include_str!("../../../../docs/limits.md");
    let rows = [
        ("A bot, mount or plugin", format!("Up to {ID_CHARS} of")),
        ("An event's kind", size(NAME_BYTES)),
        ("An event's text", size(EVENT_TEXT_BYTES)),
        ("`meta`", size(JSON_BYTES)),
        ("Events in one push", count(EVENTS_PER_PUSH)),
        ("One mount's items", format!("{}, and {}", count(BACKLOG), size(BACKLOG_BYTES))),
        ("Attachments on one", format!("{ATTACHMENTS}, of {}", size(ATTACHMENT_BYTES))),
        ("Events in one query", count(QUERY_EVENTS)),
        ("Text and `meta`", size(QUERY_BYTES)),
        ("Neighbours", count(GREP_CONTEXT)),
        ("Candidates' sources", count(RAW_SOURCES)),
        ("A tool's result", size(TOOL_TEXT_BYTES)),
        ("A conversation's key", size(CONVERSATION_KEY_BYTES)),
        ("A conversation's name", format!("Cut at {CONVERSATION_NAME_CHARS}")),
        ("The text of a search", size(description()["x-limits"]["conversationSearchBytes"].as_u64().unwrap() as usize)),
        ("Links between", count(LINKS)),
        ("Owners' chats", count(OWNER_CHATS)),
        ("A guest's message", format!("{} characters, and {GUEST_MESSAGES_A_DAY}", count(GUEST_MESSAGE_CHARS))),
        ("A guest's forks", count(FORKS_OF_A_GUEST)),
        ("A guest's timers", count(TIMERS_OF_A_GUEST)),
        ("The state of a guest's", size(STATE_BYTES_OF_A_GUEST)),
        ("Forks at once", count(FORKS)),
        ("[Pictures]", format!("The newest {REQUEST_ATTACHMENTS}, and {}", size(REQUEST_ATTACHMENT_BYTES))),
        ("The reason for a declined", format!("Cut at {}", count(insula_providers::limits::ERROR_MESSAGE_CHARS))),
        ("A provider's reported charge", count(insula_providers::limits::CHARGE as usize)),
        ("The `.wasm` file", size(PLUGIN_BYTES)),
        ("Tools; prompts", count(TOOLS)),
        ("A tool's declaration", size(TOOL_SCHEMA_BYTES)),
        ("A prompt or its override", size(PROMPT_BYTES)),
        ("Text that an observer adds", size(HOOK_TEXT_BYTES)),
        ("A state value", size(STATE_VALUE_BYTES)),
        ("Timers", count(TIMERS)),
        ("An answer", count(ANSWER_CHARS)),
        ("`render`", time(RENDER)),
        ("`chat`", time(HOOK)),
        ("`stop`", time(STOP)),
        ("`act`", time(TOOL)),
        ("Returning from a cancelled call", time(GRACE)),
        ("A file |", size(defaults::MEMORY_FILE_BYTES)),
        ("A settings file", size(defaults::SETTINGS_BYTES)),
        ("The body of an API request", format!("{}; {}", size(BODY_BYTES), size(SIGN_IN_BYTES))),
        ("A page of an API list", format!("100 items by default, {}", count(QUERY_EVENTS))),
        (
            "A request or response body",
            format!("{}. The request's must arrive within {}", size(INBOUND_BODY_BYTES), time(BODY_WITHIN)),
        ),
    ];
    for (what, figure) in rows {
        let row = manual.lines().find(|line| line.starts_with(&format!("| {what}"))).expect(what);
        let rest = row.split(" | ").nth(1).and_then(|limit| limit.strip_prefix(&figure));
        let goes_on = |rest: &str| rest.trim_start_matches(',').starts_with(|c: char| c.is_ascii_digit());
        assert!(rest.is_some_and(|rest| !goes_on(rest)), "docs/limits.md should say {figure:?} in {row}");
    }
}

//! Which routes are about a conversation, and what they make of an id that is none.

use std::collections::BTreeSet;

use insula_core::limits::CONVERSATION_ID_BYTES;
use serde_json::Value;

use super::support::{Console, description};

/// Below `/bots/{bot}`, each with a query and a body that it takes.
const ROUTES: &[(&str, &str, &str, &str)] = &[
    ("GET", "", "", ""),
    ("POST", "/pause", "", ""),
    ("POST", "/resume", "", ""),
    ("POST", "/stop", "", ""),
    ("POST", "/handoff", "", ""),
    ("POST", "/clear", "", ""),
    ("POST", "/discard-pending", "", ""),
    ("GET", "/transcript", "&limit=1", ""),
    ("GET", "/turns", "&after=1", ""),
    ("GET", "/tool-log", "&before=1", ""),
    ("GET", "/rounds/{round}", "", ""),
    ("GET", "/prefix", "", ""),
    ("GET", "/timers", "", ""),
    ("DELETE", "/timers/{mount}/{id}", "", ""),
    ("GET", "/attachments/{handle}", "", ""),
    ("GET", "/stream", "", ""),
    ("GET", "/events", "&source=terminal", ""),
    ("GET", "/events/grep", "&keyword=a", ""),
    ("GET", "/events/around", "&cursor=1", ""),
    ("GET", "/usage", "&bucket=day", ""),
    ("GET", "/usage/attempts", "&limit=1", ""),
    ("GET", "/memory", "", ""),
    ("GET", "/memory/file", "&path=a.md", ""),
    ("PUT", "/memory/file", "&path=a.md", "Text"),
    ("DELETE", "/memory/file", "&path=a.md", ""),
    ("GET", "/memory/history", "&limit=1", ""),
    ("DELETE", "/memory/history", "&before=2020-01-01", ""),
    ("GET", "/memory/storage", "", ""),
    ("GET", "/memory/export", "", ""),
    ("POST", "/memory/forget", "", r#"{"path": "a.md"}"#),
    ("POST", "/memory/restore", "", r#"{"version": "abc"}"#),
];

/// With 1 for every parameter.
fn filled(route: &str) -> String {
    route.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect::<Vec<_>>().join("/")
}

fn operations() -> Vec<(String, String, Vec<Value>)> {
    let mut all = Vec::new();
    for (path, methods) in description()["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
            all.push((method.to_uppercase(), path.clone(), parameters));
        }
    }
    all
}

#[test]
fn these_routes_of_a_bot_and_no_others_take_a_conversation() {
    let takes_one = |parameters: &[Value]| parameters.iter().any(|parameter| parameter["name"] == "conversation");
    let described = operations().into_iter().filter(|(_, _, parameters)| takes_one(parameters));
    let described: BTreeSet<_> = described
        .filter_map(|(method, path, _)| Some((method, path.strip_prefix("/bots/{bot}")?.to_owned())))
        .collect();
    assert_eq!(described, ROUTES.iter().map(|(method, route, ..)| (method.to_string(), route.to_string())).collect());
}

#[test]
fn each_part_of_a_path_is_described_once() {
    for (method, path, parameters) in operations() {
        let mut parts: Vec<_> = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).collect();
        let in_path = parameters.iter().filter(|parameter| parameter["in"] == "path");
        let mut described: Vec<_> = in_path.map(|parameter| parameter["name"].as_str().unwrap()).collect();
        parts.sort_unstable();
        described.sort_unstable();
        assert_eq!(described, parts, "{method} {path}");
    }
}

#[tokio::test]
async fn a_malformed_id_is_a_bad_request_and_a_good_one_gets_as_far_as_the_bot() {
    let console = Console::open().await;
    let too_long = format!("a:{}", "b".repeat(CONVERSATION_ID_BYTES));
    let mistakes = [("ann", "conversation's id"), ("a:", "conversation's id"), ("a:b%2Fc", "conversation's id")];
    let mistakes = [&mistakes[..], &[(too_long.as_str(), "bytes")]].concat();
    let of_one = [
        ("GET", "", ""),
        ("DELETE", "", ""),
        ("GET", "/export", ""),
        ("POST", "/messages", r#"{"text": "Hello"}"#),
        ("PUT", "/link", r#"{"into": "main"}"#),
        ("DELETE", "/link", ""),
    ];
    let by_query = ROUTES
        .iter()
        .map(|(method, route, query, body)| (*method, format!("{}?conversation=ID{query}", filled(route)), *body));
    let by_path = of_one.map(|(method, route, body)| (method, format!("/conversations/ID{route}"), body));
    for (method, route, body) in by_query.chain(by_path) {
        let with = |id: &str| format!("/bots/nobody{}", route.replace("ID", id));
        for (id, detail) in &mistakes {
            console.api(method, &with(id), body).await.is_problem(400, detail);
        }
        for id in ["main", "webhook:ann~20b@c.d"] {
            console.api(method, &with(id), body).await.is_problem(404, "nobody");
        }
    }
}

#[tokio::test]
async fn the_text_to_search_for_has_a_limit() {
    let console = Console::open().await;
    let most = description()["x-limits"]["conversationSearchBytes"].as_u64().unwrap() as usize;
    let search = |bytes: usize| format!("/bots/nobody/conversations?q={}", "a".repeat(bytes));
    console.api("GET", &search(most), "").await.is_problem(404, "nobody");
    console.api("GET", &search(most + 1), "").await.is_problem(400, "to search for");
}

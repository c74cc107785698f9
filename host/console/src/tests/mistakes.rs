//! What a client is told of a request that cannot be carried out.

use serde_json::json;

use super::support::{Console, operations};
use crate::api::SIGN_IN_BYTES;
use crate::router::BODY_BYTES;

#[tokio::test]
async fn a_mistake_gets_a_problem_document_that_names_it() {
    let console = Console::open().await;
    let mistakes = [
        ("GET", "/nothing", "", 404, "openapi.json"),
        ("DELETE", "/plugins", "", 405, "method"),
        ("GET", "/session", "", 405, "method"),
        ("GET", "/bots/mian", "", 404, r#"did you mean "main""#),
        ("PUT", "/bots/..%2Foutside", "{}", 400, "letter"),
        ("POST", "/bots/main/chat", r#"{"text": "#, 400, "JSON"),
        ("POST", "/bots/main/chat", r#"{"txet": "Hi"}"#, 400, "txet"),
        ("POST", "/bots/main/chat", r#"["Hello"]"#, 400, "JSON object"),
        ("POST", "/bots/main/pause", r#"{"minutes": 5}"#, 400, "no body"),
        ("PUT", "/secrets/KEY", r#"{"value": "a", "bot": "main"}"#, 400, "unknown field `bot`"),
        ("PUT", "/bots/main/worlds/terminal/tools/*/policy", r#"{"policy": "maybe"}"#, 400, "`allow`, `ask`"),
        ("GET", "/bots/main/events?fromCursor=first", "", 400, "fromCursor"),
        ("GET", "/bots/main/events?delivery=lost", "", 400, "`passed-over`"),
        (
            "GET",
            "/bots/main/events?sender=x",
            "",
            400,
            "takes conversation, fromCursor, toCursor, fromTs, toTs, senderKey",
        ),
        ("GET", "/bots/main/conversations?limit=1001", "", 400, "1000"),
        ("GET", "/bots/mian/conversations", "", 404, r#"did you mean "main""#),
        ("GET", "/bots/main/transcript?conversation=main&conversation=a:b", "", 400, "duplicate field `conversation`"),
        ("POST", "/bots/main/conversations/a:b/messages", r#"{"text": " "}"#, 400, "empty"),
        ("PUT", "/bots/main/conversations/a:b/link", "{}", 400, "missing field `into`"),
        ("PUT", "/bots/main/conversations/a:b/link", r#"{"into": "ann"}"#, 400, "not a conversation's id"),
        ("PUT", "/bots/main/worlds/history", r#"{"plugin": "history", "guests": "own"}"#, 400, "expected a boolean"),
        ("PUT", "/bots/main/settings", r#"{"conversations": {"turns": 1}}"#, 400, "`turnsAtOnce`"),
        ("GET", "/logs?limit=1001", "", 400, "1000"),
    ];
    for (method, route, body, status, detail) in mistakes {
        console.api(method, route, body).await.is_problem(status, detail);
    }
}

#[tokio::test]
async fn every_route_refuses_a_query_parameter_that_it_does_not_declare() {
    let console = Console::open().await;
    for (method, route) in operations() {
        console.api(&method, &format!("{route}?befor=1"), "").await.is_problem(400, r#""befor" is not known"#);
    }
    assert_eq!(console.api("GET", "/bots", "").await.body["bots"][0]["name"], "main");
}

#[tokio::test]
async fn a_route_that_takes_no_body_takes_an_empty_object_and_does_nothing_on_another() {
    let console = Console::open().await;
    console.api("PUT", "/secrets/KEY", r#"{"value": "a-long-enough-value"}"#).await;
    console.api("DELETE", "/secrets/KEY", r#"{"really": true}"#).await.is_problem(400, "no body");
    assert_eq!(console.api("GET", "/secrets", "").await.body, json!({ "secrets": ["KEY"] }));
    assert_eq!(console.api("DELETE", "/secrets/KEY", "{ }").await.body, json!({ "secrets": [] }));
}

#[tokio::test]
async fn a_body_has_a_limit_and_a_far_lower_one_at_sign_in() {
    let console = Console::open().await;
    console.sign_in(&"x".repeat(SIGN_IN_BYTES - 100), &[]).await.is_problem(401, "not the token");
    console.sign_in(&"x".repeat(5000), &[]).await.is_problem(413, "limit");
    console.api("PUT", "/secrets/KEY", &"x".repeat(3 << 20)).await.is_problem(400, "JSON");
    console.api("PUT", "/secrets/KEY", &"x".repeat(BODY_BYTES + 1)).await.is_problem(413, "limit");
}

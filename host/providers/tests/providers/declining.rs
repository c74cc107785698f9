//! Refusals, content filters and moderation.

use axum::Router;
use insula_core::{Failure, Request};
use insula_providers::Kind;
use serde_json::{Value, json};

use crate::support::{KEY, Outcome, ask, served_by, sse};

fn declined(kind: Kind, body: String) -> Option<String> {
    Outcome::decoded(kind, body).finish.unwrap().declined
}

fn chat(choice: Value) -> Option<String> {
    declined(Kind::OpenaiChat, sse(&[json!({"choices": [choice]})]))
}

#[test]
fn claudes_refusal_gives_its_category_and_reason() {
    let details = json!({"type": "refusal", "category": "cyber", "explanation": "It looks like malware."});
    let end = json!({"stop_reason": "refusal", "stop_details": details, "content": []});
    let streamed = sse(&[json!({"type": "message_delta", "delta": end}), json!({"type": "message_stop"})]);
    for body in [streamed, end.to_string()] {
        assert_eq!(declined(Kind::Anthropic, body).unwrap(), "refusal: cyber: It looks like malware.");
    }
    let bare = |reason: &str| json!({"stop_reason": reason, "stop_details": null, "content": []}).to_string();
    assert_eq!(declined(Kind::Anthropic, bare("refusal")).unwrap(), "refusal");
    assert_eq!(declined(Kind::Anthropic, bare("max_tokens")), None);
}

#[test]
fn chat_declines_by_a_filter_or_in_words() {
    let results = json!({"hate": {"filtered": false}, "violence": {"filtered": true}});
    for (choice, reason) in [
        (json!({"finish_reason": "content_filter"}), "content_filter"),
        (json!({"finish_reason": "content_filter: PROHIBITED_CONTENT"}), "content_filter: PROHIBITED_CONTENT"),
        (json!({"finish_reason": "content_filter", "content_filter_results": results}), "content_filter: violence"),
        (json!({"finish_reason": "content_filter", "native_finish_reason": "SAFETY"}), "content_filter: SAFETY"),
        (json!({"finish_reason": "stop", "delta": {"refusal": "I can't."}}), "refusal: I can't."),
    ] {
        assert_eq!(chat(choice).unwrap(), reason);
    }
    assert_eq!(chat(json!({"finish_reason": "stop", "delta": {"content": "Yes.", "refusal": null}})), None);
    assert_eq!(chat(json!({"finish_reason": "length", "delta": {"refusal": ""}})), None);
}

#[test]
fn responses_declines_by_a_filter_or_in_words() {
    let cut = |reason: &str| {
        let response = json!({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []});
        declined(Kind::OpenaiResponses, sse(&[json!({"type": "response.incomplete", "response": response})]))
    };
    assert_eq!(cut("content_filter").unwrap(), "content_filter");
    assert_eq!(cut("max_output_tokens"), None);

    let response = json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "I can't."}]}]});
    let [first, second] = ["I ", "can't."].map(|delta| json!({"type": "response.refusal.delta", "delta": delta}));
    let streamed = sse(&[first, second, json!({"type": "response.completed", "response": response})]);
    for body in [streamed, response.to_string()] {
        assert_eq!(declined(Kind::OpenaiResponses, body).unwrap(), "refusal: I can't.");
    }
}

#[tokio::test]
async fn moderation_is_told_from_a_bad_account_or_request() {
    let flagged = json!({"message": "m requires moderation on OpenRouter", "metadata": {"reasons": ["harassment"]}});
    for (status, error, failure, said) in [
        (403, flagged, Failure::Declined, "harassment"),
        (400, json!({"code": "content_filter", "message": "filtered"}), Failure::Declined, "filtered"),
        (400, json!({"code": "invalid_prompt", "message": "your prompt was flagged"}), Failure::Declined, "flagged"),
        (400, json!({"message": "Content Exists Risk"}), Failure::Declined, "Risk"),
        (403, json!({"message": "this key may not use the model"}), Failure::Account, "key"),
        (404, json!({"message": "no endpoints match your data policy"}), Failure::Account, "policy"),
        (500, json!({"code": "content_filter_error", "message": "the filter is down"}), Failure::Transient, "down"),
    ] {
        let answer = (axum::http::StatusCode::from_u16(status).unwrap(), json!({"error": error}).to_string());
        let router = Router::new().fallback(move || std::future::ready(answer.clone()));
        let provider = served_by(Kind::OpenaiChat, router).await;
        let error = ask(&provider, Request::default()).await.error.unwrap();
        assert!(error.failure == failure && error.message.contains(said), "{error:?}");
    }
}

#[tokio::test]
async fn the_reason_is_short_and_never_holds_the_key() {
    let refusal = format!("{KEY}\n{}", "no ".repeat(5000));
    let body = sse(&[json!({"choices": [{"delta": {"refusal": refusal}, "finish_reason": "stop"}]})]);
    let provider = served_by(Kind::OpenaiChat, Router::new().fallback(move || std::future::ready(body.clone()))).await;
    let reason = ask(&provider, Request::default()).await.finish.unwrap().declined.unwrap();
    assert!(reason.starts_with("refusal: [key] no") && reason.len() <= 2000, "{reason}");
}

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::post;
use futures::{StreamExt, stream};
use insula_core::{Failure, Model, ModelError, Request, StreamEvent};
use insula_providers::{Kind, Provider, ProviderConfig, limits};
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::support::{KEY, PROTOCOLS, ask, config, fixture, serve, served_by};

const TEXT: &str = "data: {\"choices\":[{\"delta\":{\"content\":\"hi\"}}]}\n\n";

pub async fn error_from(status: u16, header: (&str, &str), body: String) -> ModelError {
    let (name, value) = (header.0.to_owned(), header.1.to_owned());
    let answer = move || {
        let response = Response::builder().status(status).header(name.as_str(), value.as_str());
        std::future::ready(response.body(Body::from(body.clone())).unwrap())
    };
    let provider = served_by(Kind::OpenaiChat, Router::new().fallback(answer)).await;
    ask(&provider, Request::default()).await.error.unwrap()
}

pub const JSON: (&str, &str) = ("content-type", "application/json");

#[tokio::test]
async fn each_protocol_posts_to_its_path_with_its_key_header() {
    for (kind, path, name, value, capture) in [
        (Kind::OpenaiChat, "/v1/chat/completions", "authorization", format!("Bearer {KEY}"), "chat"),
        (Kind::OpenaiResponses, "/v1/responses", "authorization", format!("Bearer {KEY}"), "responses"),
        (Kind::Anthropic, "/v1/messages", "x-api-key", KEY.to_owned(), "messages"),
    ] {
        let answer = move |headers: HeaderMap| {
            let allowed = headers[name] == value.as_str() && headers["x-title"] == "Insula";
            let status = if allowed { StatusCode::OK } else { StatusCode::UNAUTHORIZED };
            std::future::ready((status, fixture(&format!("ollama-{capture}-fewshot.sse"))))
        };
        let mut config = config(kind, &serve(Router::new().route(path, post(answer))).await);
        config.headers.insert("X-Title".into(), "Insula".into());
        let provider = Provider::new("p", config, Some(KEY.into()));
        assert_eq!(ask(&provider, Request::default()).await.runs().len(), 1, "{kind}");
    }
}

#[tokio::test]
async fn refusals_are_classified_and_give_the_providers_reason() {
    for (status, code, reason, failure) in [
        (400, "", "bad schema", Failure::Refused),
        (400, "", "prompt is too long: 9 tokens > 8 maximum", Failure::Overflow),
        (400, "context_length_exceeded", "no room", Failure::Overflow),
        (413, "", "too big", Failure::Overflow),
        (400, "", "Too many tokens: exceeds the maximum rate", Failure::Transient),
        (400, "", "Invalid `signature` in `thinking` block", Failure::StaleReasoning),
        (400, "", "Your credit balance is too low", Failure::Account),
        (401, "", "wrong key", Failure::Account),
        (402, "", "pay up", Failure::Account),
        (404, "", "no such model", Failure::Account),
        (429, "insufficient_quota", "spent", Failure::Account),
        (408, "", "slow", Failure::Transient),
        (429, "", "slow down", Failure::Transient),
        (529, "", "overloaded", Failure::Transient),
    ] {
        let error = error_from(status, JSON, json!({"error": {"code": code, "message": reason}}).to_string()).await;
        assert_eq!((error.failure, error.status), (failure, Some(status)), "{reason}");
        assert!(error.message.ends_with(reason), "{error}");
    }
    let captured = |name: &str| String::from_utf8(fixture(name)).unwrap();
    assert_eq!(error_from(400, JSON, captured("llamacpp-chat-overflow.body.json")).await.failure, Failure::Overflow);
    assert_eq!(error_from(500, JSON, captured("llamacpp-chat-badargs.body.json")).await.failure, Failure::Transient);
}

#[tokio::test]
async fn retry_after_is_passed_on_in_each_form() {
    for (header, expected) in [
        (("retry-after", "7"), Some(Duration::from_secs(7))),
        (("retry-after-ms", "1500"), Some(Duration::from_millis(1500))),
        (("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"), Some(Duration::ZERO)),
        (("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), Some(limits::RETRY_AFTER)),
        (("retry-after", "1e999"), Some(limits::RETRY_AFTER)),
        (("retry-after", "-1"), None),
        (("retry-after", "NaN"), None),
    ] {
        assert_eq!(error_from(429, header, String::new()).await.retry_after, expected, "{header:?}");
    }
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let reached = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&reached);
    let note = move || {
        flag.store(true, Ordering::SeqCst);
        std::future::ready("")
    };
    let elsewhere = serve(Router::new().fallback(note)).await;
    let error = error_from(307, ("location", &elsewhere), String::new()).await;
    assert_eq!(error.failure, Failure::Account);
    assert!(error.message.contains(&elsewhere) && !reached.load(Ordering::SeqCst));
}

#[tokio::test]
async fn a_failure_after_output_keeps_the_status_that_the_stream_began_with() {
    let error = "data: {\"error\":{\"code\":502,\"message\":\"gone\"}}\n\n";
    for (body, status) in [(error.to_owned(), 502), (format!("{TEXT}{error}"), 200), (TEXT.to_owned(), 200)] {
        let failed = error_from(200, ("content-type", "text/event-stream"), body).await;
        assert_eq!((failed.failure, failed.status), (Failure::Transient, Some(status)), "{failed}");
    }
}

#[tokio::test]
async fn an_echoed_key_is_never_shown() {
    let echo = json!({"error": {"message": format!("{KEY} is wrong")}});
    for (status, body) in [(401, echo.to_string()), (200, format!("data: {echo}\n\n")), (502, KEY.repeat(10_000))] {
        let message = error_from(status, JSON, body).await.message;
        assert!(message.contains("[key]") && !message.contains("sk-"), "{message}");
        assert!(message.len() <= limits::ERROR_MESSAGE_CHARS);
    }
    let provider = served_by(Kind::OpenaiChat, Router::new().fallback(|| async { (StatusCode::FORBIDDEN, KEY) })).await;
    assert!(!format!("{provider:?} {:?}", provider.models().await).contains(KEY));
}

#[tokio::test]
async fn a_missing_key_says_how_to_set_it() {
    let base_url = serve(Router::new()).await;
    for kind in PROTOCOLS {
        let provider =
            Provider::new("p", ProviderConfig { secret: Some("MY_KEY".into()), ..config(kind, &base_url) }, None);
        let error = ask(&provider, Request::default()).await.error.unwrap();
        assert!(error.failure == Failure::Account && error.message.contains("set the secret `MY_KEY`"));
    }
}

/// Sends some text and then nothing, for ever.
async fn stalling() -> Arc<Provider> {
    let answer = || async { Body::from_stream(stream::iter([Ok::<_, Infallible>(TEXT)]).chain(stream::pending())) };
    served_by(Kind::OpenaiChat, Router::new().fallback(answer)).await
}

// In these tests the clock is paused only once the I/O is over, or it would run ahead of the sockets.

#[tokio::test]
async fn a_server_that_never_answers_times_out() {
    let arrived = Arc::new(Notify::new());
    let signal = Arc::clone(&arrived);
    let answer = move || {
        signal.notify_one();
        std::future::pending::<String>()
    };
    let provider = served_by(Kind::OpenaiChat, Router::new().fallback(answer)).await;
    let started = Instant::now();
    let attempt = tokio::spawn(async move { ask(&provider, Request::default()).await });
    arrived.notified().await;
    tokio::time::pause();
    let error = attempt.await.unwrap().error.unwrap();
    assert!(error.failure == Failure::Transient && error.message.contains("300 s"), "{error}");
    assert!(started.elapsed() >= limits::FIRST_BYTE);
}

#[tokio::test]
async fn a_stream_that_falls_silent_times_out() {
    let mut events = stalling().await.respond(&Request::default());
    assert_eq!(events.next().await, Some(Ok(StreamEvent::Text("hi".into()))));
    tokio::time::pause();
    let since = Instant::now();
    assert_eq!(events.next().await.unwrap().unwrap_err().failure, Failure::Transient);
    assert_eq!(since.elapsed().as_secs(), 10 * 60, "hidden reasoning can take minutes");
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn an_attempt_has_a_total_time_limit() {
    let mut events = stalling().await.respond(&Request::default());
    assert!(events.next().await.unwrap().is_ok());
    tokio::time::pause();
    tokio::time::advance(limits::ATTEMPT).await;
    assert!(events.next().await.unwrap().unwrap_err().message.contains("took more than"));
}

#[tokio::test]
async fn a_pasted_key_is_sent_bare_or_its_fault_is_named() {
    let echo = |headers: HeaderMap| {
        let is_bare = headers["authorization"] == format!("Bearer {KEY}");
        std::future::ready(if is_bare { StatusCode::IM_A_TEAPOT } else { StatusCode::UNAUTHORIZED })
    };
    let base_url = serve(Router::new().fallback(echo)).await;
    let config = ProviderConfig { secret: Some("MY_KEY".into()), ..config(Kind::OpenaiChat, &base_url) };
    for pasted in [format!("“{KEY}”"), format!("\"{KEY}\""), format!("\u{200B}{KEY}\n")] {
        let provider = Provider::new("p", config.clone(), Some(pasted.into()));
        assert_eq!(ask(&provider, Request::default()).await.error.unwrap().status, Some(418));
    }
    let shortened = Provider::new("p", config, Some("sk-ab…yz".into()));
    let error = ask(&shortened, Request::default()).await.error.unwrap();
    assert!(error.failure == Failure::Account && error.message.contains("`MY_KEY` holds U+2026"), "{error}");
}

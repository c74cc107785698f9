//! Reasoning between tags in a response's text.

use std::sync::Arc;

use axum::Router;
use futures::StreamExt;
use insula_core::{Model, Request, StreamEvent};
use insula_providers::{Kind, Provider, ProviderConfig, decode};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::{Outcome, PROTOCOLS, config, serve, sse};

fn stream(kind: Kind, pieces: &[&str], cut: bool) -> String {
    let delta = |text: &&str| match kind {
        Kind::OpenaiResponses => json!({"type": "response.output_text.delta", "delta": text}),
        Kind::Anthropic => json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}),
        _ => json!({"choices": [{"delta": {"content": text}}]}),
    };
    let reason = if cut { "max_tokens" } else { "stop" };
    let end = match kind {
        Kind::OpenaiResponses => json!({"type": if cut { "response.incomplete" } else { "response.completed" }}),
        Kind::Anthropic => json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        _ => json!({"choices": [{"delta": {}, "finish_reason": reason}]}),
    };
    sse(&pieces.iter().map(delta).chain([end]).collect::<Vec<Value>>())
}

fn letters(text: &str) -> Vec<&str> {
    text.split_inclusive(|_: char| true).collect()
}

#[test]
fn tagged_reasoning_is_never_text_however_it_is_split() {
    for (written, reasoning, text) in [
        ("<think>musing</think>Four.", "musing", "Four."),
        ("\n<think>\nmusing</think>\n\nFour.", "musing", "Four."),
        ("<think>\n\n</think>\n\nFour.", "", "Four."),
        ("<thinking>a < b `</thinking>Four.", "a < b `", "Four."),
        ("<thought>musing</thought>Four.", "musing", "Four."),
        ("[THINK]musing[/THINK]Four.", "musing", "Four."),
        ("◁think▷musing◁/think▷Four.", "musing", "Four."),
        ("<|channel>thought\nmusing<channel|>Four.", "musing", "Four."),
        ("Well. <think>musing</think>Four.", "musing", "Well. Four."),
        ("<think>one</think>Four.<think>two</think></think>", "onetwo", "Four."),
        ("<think>never closed", "never closed", ""),
        ("musing</think>\n\nFour.", "musing", "Four."),
        ("Say \"four\"</think>Four.", "Say \"four\"", "Four."),
        ("So, four. </think>Four.", "So, four. ", "Four."),
        ("想好了。</think>四。", "想好了。", "四。"),
        ("<think>On `<think>` and `</think>` then</think>Four.", "On `<think>` and `</think>` then", "Four."),
        ("<think>It is <think> they mean.</think>Four.", "It is <think> they mean.", "Four."),
        ("Hm 🤔 <think>musing</think>Four.", "musing", "Hm 🤔 Four."),
        ("<think>musing</think>It ends with </think> there.", "musing", "It ends with </think> there."),
    ] {
        let halves = written.char_indices().map(|(at, _)| vec![&written[..at], &written[at..]]);
        for pieces in halves.chain([letters(written)]) {
            for kind in PROTOCOLS {
                let outcome = Outcome::decoded(kind, stream(kind, &pieces, false));
                assert_eq!((outcome.reasoning.as_str(), outcome.text.as_str()), (reasoning, text), "{kind} {pieces:?}");
                assert!(!outcome.took_back, "{kind} {pieces:?}");
            }
        }
    }
}

#[test]
fn text_that_only_mentions_a_tag_is_kept_whole() {
    for written in [
        "Models write `<think>` and `</think>`.",
        "```xml\n<reasoning>a</reasoning>\n```\nSo.",
        "The <think> tag opens it.",
        "It ends its thoughts with </think> and then answers.",
        "Put it between <think> and </think> please.",
        "Ask for <thinking></thinking> tags, as in: <thinking>\nsteps\n</thinking>",
        "It writes <think>...</think> first.",
        "The tags are \"<think>\" and \"</think>\".",
        "1. <think> opens\n2. </think> closes\n- **</thought>** too",
        "思考过程以</think>结束。",
        "  a <b> [link] <thin",
    ] {
        for pieces in [vec![written], letters(written)] {
            assert_eq!(Outcome::decoded(Kind::OpenaiChat, stream(Kind::OpenaiChat, &pieces, false)).text, written);
        }
    }
}

#[test]
fn reasoning_that_was_cut_or_ended_by_a_call_stays_reasoning() {
    let cut = Outcome::decoded(Kind::OpenaiChat, stream(Kind::OpenaiChat, &["Well. <think>mus"], true));
    assert_eq!((cut.reasoning.as_str(), cut.text.as_str()), ("mus", "Well. "));

    let call = json!({"id": "a", "function": {"name": "one", "arguments": "{}"}});
    let message = json!({"content": "<think>musing", "tool_calls": [call]});
    let called = Outcome::decoded(Kind::OpenaiChat, json!({"choices": [{"message": message}]}).to_string());
    assert_eq!((called.reasoning.as_str(), called.text.as_str(), called.runs().len()), ("musing", "", 1));
}

#[test]
fn text_is_passed_on_as_it_comes() {
    let events = decode(Kind::OpenaiChat, [stream(Kind::OpenaiChat, &["One", " two"], false)]);
    assert_eq!(events[..2], [Ok(StreamEvent::Text("One".into())), Ok(StreamEvent::Text(" two".into()))]);
}

/// Gives each answer in turn, and holds its last piece back until the first has been read.
async fn answers(model: &str, answers: &[[&str; 2]]) -> Vec<Outcome> {
    let (send, receive) = futures::channel::mpsc::unbounded::<futures::channel::mpsc::UnboundedReceiver<String>>();
    let receive = Arc::new(Mutex::new(receive));
    let answer = move || {
        let pieces = futures::FutureExt::now_or_never(receive.lock().next()).unwrap().unwrap();
        std::future::ready(axum::body::Body::from_stream(pieces.map(Ok::<_, std::convert::Infallible>)))
    };
    let config = config(Kind::OpenaiChat, &serve(Router::new().fallback(answer)).await);
    let provider = Provider::new("p", ProviderConfig { model: Some(model.into()), ..config }, None);
    let mut outcomes = Vec::new();
    for [first, last] in answers {
        let (write, pieces) = futures::channel::mpsc::unbounded();
        send.unbounded_send(pieces).unwrap();
        write.unbounded_send(sse(&[json!({"choices": [{"delta": {"content": first}}]})])).unwrap();
        let mut stream_of_events = provider.respond(&Request::default());
        let mut events = vec![stream_of_events.next().await.unwrap()];
        write.unbounded_send(stream(Kind::OpenaiChat, &[*last], false)).unwrap();
        drop(write);
        events.extend(stream_of_events.collect::<Vec<_>>().await);
        outcomes.push(Outcome::of(events));
    }
    outcomes
}

#[tokio::test]
async fn a_model_that_only_closes_the_tag_is_known_by_its_name_or_its_first_answer() {
    const CLOSING: [&str; 2] = ["musing", "</think>Four."];
    for (model, took_back) in [("DeepSeek-R1-0528", [false, false]), ("unheard-of", [true, false])] {
        for (outcome, took_back) in answers(model, &[CLOSING, CLOSING]).await.iter().zip(took_back) {
            let seen = (outcome.reasoning.as_str(), outcome.text.as_str(), outcome.took_back);
            assert_eq!(seen, ("musing", "Four.", took_back), "{model}");
        }
    }
}

#[tokio::test]
async fn reasoning_that_mentions_other_tags_neither_swallows_the_answer_nor_leaks() {
    for thought in ["They mean the <reasoning> element.", "<b>\n<thought>", "It lacks </reasoning> there."] {
        let outcome = answers("qwq", &[[thought, " So </think>XML."]]).await.remove(0);
        assert_eq!((outcome.reasoning, outcome.text.as_str()), (format!("{thought} So "), "XML."));
    }
}

#[tokio::test]
async fn a_model_that_was_wrongly_expected_to_think_loses_no_text() {
    let outcomes = answers("qwq", &[["Fo", "ur."], ["Fo", "ur."]]).await;
    assert_eq!((outcomes[0].text.as_str(), &outcomes[0].seals), ("Four.", &vec![json!({"tags": []})]));
    assert_eq!((outcomes[1].text.as_str(), outcomes[1].reasoning.as_str()), ("Four.", ""));
}

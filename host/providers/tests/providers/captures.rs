//! Streams recorded from llama.cpp and Ollama, named SERVER-PROTOCOL-CASE.

use insula_core::Failure;
use insula_providers::{Kind, decode};

use crate::support::{Outcome, PROTOCOLS, fixture};

/// The name, then the input, cached input and output that were reported.
const CAPTURES: [(&str, u64, Option<u64>, u64); 18] = [
    ("llamacpp-chat-fewshot", 288, Some(125), 31),
    ("llamacpp-chat-cut", 288, Some(273), 19),
    ("llamacpp-chat-ctxfull", 2035, Some(11), 13),
    ("llamacpp-responses-fewshot", 288, Some(287), 31),
    ("llamacpp-responses-cut", 288, Some(287), 19),
    ("llamacpp-responses-ctxfull", 2035, Some(2034), 13),
    ("llamacpp-messages-fewshot", 288, Some(287), 31),
    ("llamacpp-messages-cut", 288, Some(287), 19),
    ("llamacpp-messages-ctxfull", 2035, Some(2034), 1),
    ("ollama-chat-fewshot", 260, None, 30),
    ("ollama-chat-cut", 260, None, 19),
    ("ollama-chat-overflow", 1024, None, 1),
    ("ollama-responses-fewshot", 260, Some(0), 30),
    ("ollama-responses-cut", 260, Some(0), 19),
    ("ollama-responses-overflow", 1024, Some(0), 1),
    ("ollama-messages-fewshot", 260, None, 30),
    ("ollama-messages-cut", 260, None, 19),
    ("ollama-messages-overflow", 1024, None, 1),
];

fn load(name: &str) -> (Kind, Vec<u8>) {
    let kind = match name.split('-').nth(1).unwrap() {
        "chat" => Kind::OpenaiChat,
        "responses" => Kind::OpenaiResponses,
        _ => Kind::Anthropic,
    };
    (kind, fixture(&format!("{name}.sse")))
}

fn outcome(name: &str) -> Outcome {
    let (kind, bytes) = load(name);
    Outcome::decoded(kind, bytes)
}

fn names() -> impl Iterator<Item = &'static str> {
    CAPTURES.into_iter().map(|capture| capture.0)
}

#[test]
fn usage_is_what_the_server_reported() {
    for (name, input, cached, output) in CAPTURES {
        let meters = outcome(name).meters;
        assert_eq!((meters.input, meters.cached_input, meters.output), (Some(input), cached, Some(output)), "{name}");
        assert_eq!(meters.uncached_input, cached.map(|cached| input - cached), "{name}");
        assert_eq!(meters.cache_write, cached.and(Some(0)), "{name}");
    }
}

#[test]
fn a_finished_call_is_closed() {
    for name in names().filter(|name| name.ends_with("fewshot")) {
        let outcome = outcome(name);
        let arguments = if name.starts_with("ollama") { r#"{"city":"Paris"}"# } else { r#"{"city": "Paris"}"# };
        assert_eq!(outcome.runs(), [("get_weather", arguments)], "{name}");
        assert!(!outcome.calls[0].id.is_empty() && !outcome.incomplete(), "{name}");
    }
}

#[test]
fn a_call_cut_by_the_token_cap_stays_open() {
    for name in ["llamacpp-chat-cut", "llamacpp-responses-cut", "llamacpp-messages-cut"] {
        let outcome = outcome(name);
        assert_eq!(outcome.calls[0].arguments, r#"{"city"#, "{name}");
        assert!(outcome.runs().is_empty() && outcome.incomplete(), "{name}");
    }
}

#[test]
fn text_that_is_sent_three_times_is_read_once() {
    assert_eq!(outcome("llamacpp-responses-ctxfull").text, "assistant\nuser\nuser\nassistant");
}

#[test]
fn splits_and_line_endings_change_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in names() {
        let (kind, bytes) = load(name);
        let expected = decode(kind, [&bytes]);
        for ending in ["\n", "\r\n", "\r"] {
            let body = format!("\u{feff}: hello\n\n{}", String::from_utf8_lossy(&bytes)).replace('\n', ending);
            for longest in [1, 7, 90, 700] {
                let (mut rest, mut chunks) = (body.as_bytes(), Vec::new());
                while !rest.is_empty() {
                    let (chunk, later) = rest.split_at(random.usize(0..=longest).min(rest.len()));
                    chunks.push(chunk);
                    rest = later;
                }
                assert_eq!(decode(kind, chunks), expected, "{name} with {ending:?}");
            }
        }
    }
}

#[test]
fn a_stream_broken_anywhere_never_runs_half_a_call() {
    for name in names().filter(|name| name.ends_with("fewshot")) {
        let (kind, bytes) = load(name);
        let whole = outcome(name);
        for length in (0..bytes.len()).step_by(13) {
            let broken = Outcome::decoded(kind, &bytes[..length]);
            assert!(broken.runs().is_empty() || broken.runs() == whole.runs(), "{name} cut at {length}");
            match &broken.error {
                Some(error) => assert_eq!(error.failure, Failure::Transient),
                None => assert_eq!(broken.runs(), whole.runs(), "{name} cut at {length}"),
            }
        }
    }
}

#[test]
fn mutated_streams_still_end_in_good_order() {
    let mut random = fastrand::Rng::with_seed(2);
    let pool: Vec<Vec<u8>> = names().map(|name| load(name).1).collect();
    let lines: Vec<&[u8]> = pool.iter().flat_map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n')).collect();
    for original in &pool {
        for _ in 0..40 {
            let mut mixed: Vec<&[u8]> = original.split_inclusive(|byte| *byte == b'\n').collect();
            for _ in 0..random.usize(0..4) {
                let place = random.usize(..mixed.len());
                mixed[place] = lines[random.usize(..lines.len())];
            }
            let mut bytes = mixed.concat();
            for _ in 0..random.usize(0..3) {
                let place = random.usize(..bytes.len());
                bytes[place] = random.u8(..);
            }
            for kind in PROTOCOLS {
                Outcome::decoded(kind, &bytes);
            }
        }
    }
}

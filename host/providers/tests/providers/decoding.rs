use insula_core::{Failure, Meters, StreamEvent};
use insula_providers::{Kind, decode, limits};
use serde_json::{Value, json};

use crate::support::{Outcome, PROTOCOLS, sse};

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn fragment(id: Option<&str>, index: Option<u64>, name: Option<&str>, arguments: &str) -> Value {
    delta(json!({"tool_calls": [{"id": id, "index": index, "function": {"name": name, "arguments": arguments}}]}))
}

fn chat(events: &[Value]) -> Outcome {
    Outcome::decoded(Kind::OpenaiChat, sse(events))
}

#[test]
fn a_split_inside_a_character_is_harmless() {
    let body = sse(&[delta(json!({"content": "größe 島"})), finish("stop")]);
    assert_eq!(Outcome::of(decode(Kind::OpenaiChat, body.as_bytes().chunks(1))).text, "größe 島");
}

#[test]
fn unknown_events_are_skipped_and_the_last_needs_no_blank_line() {
    let body = format!("event: ping\ndata: alive\n\nid: 7\n{}data: [DONE]", sse(&[delta(json!({"content": "hi"}))]));
    let outcome = Outcome::decoded(Kind::OpenaiChat, body);
    assert_eq!((outcome.text.as_str(), outcome.incomplete()), ("hi", false));
    assert_eq!(outcome.meters, Meters::default());
}

#[test]
fn chat_tells_calls_apart_with_or_without_ids_and_indexes() {
    for (ids, indexes) in [
        ([Some("a"), Some("b")], [Some(0), Some(1)]),
        ([Some("a"), Some("b")], [Some(0), Some(0)]),
        ([Some("a"), Some("b")], [None, None]),
        ([None, None], [Some(0), Some(1)]),
        ([None, None], [None, None]),
    ] {
        let outcome = chat(&[
            fragment(ids[0], indexes[0], Some("one"), "{\"n\""),
            fragment(None, indexes[0], None, ":1}"),
            fragment(ids[1], indexes[1], Some("two"), ""),
            finish("stop"),
        ]);
        assert_eq!(outcome.runs(), [("one", "{\"n\":1}"), ("two", "{}")], "{ids:?} {indexes:?}");
    }
}

#[test]
fn chat_closes_a_call_when_the_next_begins() {
    let outcome =
        chat(&[fragment(Some("a"), Some(0), Some("one"), "{}"), fragment(Some("b"), Some(1), Some("two"), "{")]);
    assert_eq!(outcome.runs(), [("one", "{}")]);
    assert_eq!(outcome.error.unwrap().failure, Failure::Transient);
}

#[test]
fn interleaved_calls_wait_for_their_arguments() {
    let outcome = chat(&[
        fragment(Some("a"), Some(0), Some("one"), ""),
        fragment(Some("b"), Some(1), Some("two"), "{}"),
        fragment(None, Some(0), None, "{\"n\":1}"),
        finish("tool_calls"),
    ]);
    assert_eq!(outcome.runs(), [("one", "{\"n\":1}"), ("two", "{}")]);
}

#[test]
fn malformed_arguments_are_passed_on_but_cut_ones_are_not() {
    assert_eq!(chat(&[fragment(Some("a"), None, Some("one"), "{oops"), finish("stop")]).runs(), [("one", "{oops")]);
    assert!(chat(&[fragment(Some("a"), None, Some("one"), ""), finish("length")]).runs().is_empty());
}

#[test]
fn chat_keeps_what_vendors_want_back() {
    fn detail(text: &str, signature: Option<&str>) -> Value {
        json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature})
    }
    let signed = json!({"google": {"thought_signature": "s"}});
    let call = json!({"id": "a", "function": {"name": "one", "arguments": "{}"}, "extra_content": signed});
    let outcome = chat(&[
        delta(json!({"reasoning": "Hm", "reasoning_details": [detail("Hm", None)]})),
        delta(json!({"reasoning_details": [detail("m.", Some("sig"))]})),
        delta(json!({"tool_calls": [call]})),
        finish("stop"),
    ]);
    assert_eq!(outcome.reasoning, "Hmm.");
    assert_eq!(outcome.seals, [json!({"reasoning_details": [detail("Hmm.", Some("sig"))]})]);
    assert_eq!(outcome.calls[0].opaque, Some(json!({"extra_content": signed})));
}

#[test]
fn absurd_counts_are_clamped_or_unknown() {
    let usage =
        json!({"prompt_tokens": 1e30, "completion_tokens": -4, "prompt_tokens_details": {"cached_tokens": 1e31}});
    let meters = chat(&[finish("stop"), json!({"choices": [], "usage": usage})]).meters;
    assert_eq!((meters.input, meters.uncached_input, meters.output), (Some(limits::TOKENS), Some(0), None));
}

#[test]
fn responses_reads_output_that_comes_only_at_the_end() {
    let response = json!({"object": "response", "status": "completed", "service_tier": "flex", "output": [
        {"type": "reasoning", "id": "rs", "summary": [{"text": "Hm."}], "encrypted_content": "secret"},
        {"type": "message", "content": [{"type": "output_text", "text": "hi"}]},
        {"type": "function_call", "call_id": "a", "name": "one", "arguments": "{}"},
    ]});
    for body in [response.to_string(), sse(&[json!({"type": "response.completed", "response": response})])] {
        let outcome = Outcome::decoded(Kind::OpenaiResponses, body);
        assert_eq!((outcome.reasoning.as_str(), outcome.text.as_str()), ("Hm.", "hi"));
        assert_eq!(outcome.seals[0]["encrypted_content"], "secret");
        assert_eq!(outcome.runs(), [("one", "{}")]);
        assert_eq!(outcome.finish.unwrap().service_tier.as_deref(), Some("flex"));
    }
}

#[test]
fn anthropic_reports_input_first_and_seals_thinking() {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20});
    let call = json!({"type": "tool_use", "id": "a", "name": "one", "input": {}});
    let body = sse(&[
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "sig"}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "content_block_start", "index": 1, "content_block": call}),
        json!({"type": "content_block_stop", "index": 1}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}}),
        json!({"type": "message_stop"}),
    ]);
    let events = decode(Kind::Anthropic, [body]);
    assert!(matches!(events[0], Ok(StreamEvent::Usage(Meters { input: Some(125), output: None, .. }))));
    let outcome = Outcome::of(events);
    assert_eq!(outcome.seals, [json!({"signature": "sig"})]);
    assert_eq!(outcome.runs(), [("one", "{}")]);
    let meters = outcome.meters;
    assert_eq!((meters.uncached_input, meters.cache_write, meters.output), (Some(25), Some(20), Some(9)));
}

#[test]
fn plain_json_answers_a_streaming_request() {
    let call = json!({"id": "a", "function": {"name": "one", "arguments": "{\"n\":1}"}});
    let chat = json!({"choices": [{"message": {"content": "hi", "tool_calls": [call]}, "finish_reason": "stop"}]});
    let messages = json!({"stop_reason": "tool_use", "content": [
        {"type": "text", "text": "hi"},
        {"type": "tool_use", "id": "a", "name": "one", "input": {"n": 1}},
    ]});
    for (kind, body) in [(Kind::OpenaiChat, chat), (Kind::Anthropic, messages)] {
        let outcome = Outcome::decoded(kind, body.to_string());
        assert_eq!(outcome.text, "hi");
        assert_eq!(outcome.runs(), [("one", "{\"n\":1}")]);
    }
}

#[test]
fn errors_inside_a_stream_are_read_in_every_shape() {
    for (error, failure) in [
        (json!({"error": {"message": "why", "code": 502}}), Failure::Transient),
        (json!({"error": "why"}), Failure::Transient),
        (json!([{"error": {"message": "why", "code": 400}}]), Failure::Refused),
        (json!({"type": "error", "code": "context_length_exceeded", "message": "why"}), Failure::Overflow),
        (json!({"type": "error", "error": {"type": "overloaded_error", "message": "why"}}), Failure::Transient),
    ] {
        for kind in PROTOCOLS {
            let seen = Outcome::decoded(kind, format!("data: {error}\n\n")).error.unwrap();
            assert_eq!(seen.failure, failure, "{error}");
            assert!(seen.message.ends_with("why"), "{seen}");
        }
    }
    let error = json!({"code": "invalid_encrypted_content", "message": "why"});
    let body = sse(&[json!({"type": "response.failed", "response": {"error": error}})]);
    assert_eq!(Outcome::decoded(Kind::OpenaiResponses, body).error.unwrap().failure, Failure::StaleReasoning);
}

#[test]
fn what_is_not_an_answer_is_a_transient_failure() {
    for body in ["", "<html>Sign in</html>", "{\"hello\": 1}", "{\"choices\": [", "data: {broken\n\ndata: [DONE]\n\n"] {
        for kind in PROTOCOLS {
            assert_eq!(Outcome::decoded(kind, body).error.unwrap().failure, Failure::Transient, "{body}");
        }
    }
}

#[test]
fn endless_lines_text_and_calls_all_hit_a_limit() {
    let reason = |outcome: Outcome| outcome.error.unwrap().message;
    let endless = format!("data: {}", "x".repeat(limits::EVENT_BYTES + 1));
    assert!(reason(Outcome::decoded(Kind::OpenaiChat, endless)).contains("one event"));

    let megabyte = sse(&[delta(json!({"content": "x".repeat(1 << 20)}))]);
    let text = std::iter::repeat_n(&megabyte, (limits::OUTPUT_BYTES >> 20) + 1);
    assert!(reason(Outcome::of(decode(Kind::OpenaiChat, text))).contains("the output"));

    let calls: Vec<_> = (0..=limits::CALLS).map(|n| fragment(Some(&n.to_string()), None, Some("one"), "{}")).collect();
    assert!(reason(chat(&calls)).contains("tool calls"));
}

#[test]
fn a_call_with_only_a_name_is_not_closed_by_the_end_marker_alone() {
    let closed = |events: &[Value]| {
        let steps = decode(Kind::OpenaiChat, [sse(events) + "data: [DONE]\n\n"]);
        steps.iter().any(|step| matches!(step, Ok(StreamEvent::CallClosed { .. })))
    };
    let begun = fragment(Some("a"), Some(0), Some("roll"), "");
    assert!(closed(&[begun.clone(), finish("tool_calls")]));
    assert!(!closed(&[begun]));
}

#[test]
fn a_report_of_no_input_at_all_leaves_the_meters_unknown() {
    let placeholder = json!({"choices": [], "usage": {"prompt_tokens": 0, "completion_tokens": 0}});
    let steps = decode(Kind::OpenaiChat, [sse(&[delta(json!({"content": "hi"})), finish("stop"), placeholder])]);
    assert!(!steps.iter().any(|step| matches!(step, Ok(StreamEvent::Usage(_)))), "{steps:?}");
}

#[test]
fn responses_keeps_each_messages_phase_and_sets_them_apart() {
    let message = |phase: &str, text: &str| json!({"type": "message", "phase": phase, "content": [{"text": text}]});
    let output = [message("commentary", "Looking."), message("final_answer", "Four.")];
    let streamed = output.iter().flat_map(|item| {
        let delta = json!({"type": "response.output_text.delta", "delta": item["content"][0]["text"]});
        [delta, json!({"type": "response.output_item.done", "item": item})]
    });
    let completed = json!({"type": "response.completed", "response": {"output": output}});
    for events in [streamed.chain([completed.clone()]).collect(), vec![completed]] {
        let outcome = Outcome::decoded(Kind::OpenaiResponses, sse(&events));
        assert_eq!(outcome.text, "Looking.\n\nFour.");
        assert_eq!(outcome.phases, ["commentary", "final_answer"]);
    }
}

#[test]
fn mistrals_thinking_parts_are_reasoning() {
    let thinking = |text: &str| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let signed = json!({"type": "thinking", "thinking": [], "signature": "s"});
    let outcome = chat(&[
        delta(json!({"content": [thinking("Two and ")]})),
        delta(json!({"content": [thinking("two."), signed, {"type": "text", "text": "Fo"}]})),
        delta(json!({"content": "ur."})),
        finish("stop"),
    ]);
    assert_eq!((outcome.reasoning.as_str(), outcome.text.as_str()), ("Two and two.", "Four."));
    assert_eq!(outcome.seals, [json!({"field": "content", "signature": "s"})]);
}

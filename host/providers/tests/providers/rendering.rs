use std::sync::Arc;

use insula_core::{Attachment, FRAME_TOOL, Item, Maker, Record, Request, Role};
use insula_providers::{Frames, Kind, Provider, ProviderConfig};
use serde_json::{Value, json};

use crate::support::{PROTOCOLS, config, request};

pub fn plain(kind: Kind) -> ProviderConfig {
    config(kind, "http://127.0.0.1/v1")
}

pub fn preset(name: &str) -> ProviderConfig {
    ProviderConfig { preset: Some(name.into()), ..plain(Kind::OpenaiChat) }
}

fn render_request(config: ProviderConfig, request: &Request) -> Value {
    serde_json::from_slice(&Provider::new("p", config, None).render(request).unwrap()).unwrap()
}

pub fn render(config: ProviderConfig, records: &[Record]) -> Value {
    render_request(config, &request(records, &["one"]))
}

fn items(body: &Value) -> &[Value] {
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap()
}

pub fn roles(body: &Value) -> String {
    let roles: Vec<_> =
        items(body).iter().map(|item| item.get("role").unwrap_or(&item["type"]).as_str().unwrap()).collect();
    roles.join(" ")
}

fn by(provider: &str, record: Record) -> Record {
    Record { maker: Some(Maker { provider: provider.into(), model: "m".into() }), ..record }
}

fn reasoning(provider: &str, opaque: Option<Value>) -> Record {
    by(provider, Item::Reasoning { text: "Hm.".into(), opaque }.into())
}

fn said(text: &str) -> Record {
    by("p", Record::message(Role::Assistant, text))
}

pub fn frame(id: &str, text: &str) -> Vec<Record> {
    vec![Record::call(id, FRAME_TOOL, "{}"), Record::result(id, text, false)]
}

/// A frame, two calls of which one is malformed, an answer, and another frame.
fn conversation() -> Vec<Record> {
    let round = vec![
        by("p", Record::call("a", "one", "{\"n\": 1}")),
        by("p", Record::call("b", "no such.tool", "{\"n")),
        Record::result("a", "", false),
        Record::result("b", "bad", true),
        said("Done."),
    ];
    [frame("evf_1", "[irc] hi"), round, frame("evf_2", "[irc] ``` bye")].concat()
}

#[test]
fn chat_puts_a_user_line_first_and_between_text_and_a_frame() {
    let body = render(plain(Kind::OpenaiChat), &conversation());
    assert_eq!(roles(&body), "system user assistant tool assistant tool tool assistant user assistant tool");
    let call = json!({"type": "function", "id": "b", "function": {"name": "no_such_tool", "arguments": "{}"}});
    assert_eq!(body["messages"][4]["tool_calls"][1], call);
    assert_eq!(body["messages"][5]["content"], "(no output)");
    assert_eq!(body["tools"][0]["type"], "function");
    let keys: Vec<&str> = body.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(keys, ["model", "stream", "stream_options", "tools", "messages"]);
}

#[test]
fn responses_is_stateless_and_sends_no_item_ids() {
    let body = render(plain(Kind::OpenaiResponses), &conversation());
    assert_eq!((&body["store"], &body["tools"][0]["strict"]), (&json!(false), &json!(false)));
    assert_eq!(body["instructions"], "You are a bot.");
    assert_eq!(
        body["input"][1],
        json!({"type": "function_call", "call_id": "evf_1", "name": FRAME_TOOL, "arguments": "{}"})
    );
    assert!(items(&body).iter().all(|item| item.get("id").is_none()));
}

#[test]
fn anthropic_alternates_and_puts_results_first() {
    let mut records = conversation();
    records.extend([Record::message(Role::User, " "), said(""), Record::message(Role::User, "Wake up.")]);
    let body = render(plain(Kind::Anthropic), &records);
    assert_eq!(roles(&body), "user assistant user assistant user assistant user assistant user");
    assert_eq!(body["messages"][3]["content"][0]["input"], json!({"n": 1}));
    assert_eq!(body["messages"][4]["content"][1]["is_error"], json!(true));
    assert_eq!(body["messages"][8]["content"][0]["type"], "tool_result");
    assert_eq!(body["messages"][8]["content"][1], json!({"type": "text", "text": "Wake up."}));
    assert!(body["max_tokens"].is_u64() && body["cache_control"].is_object());
    assert!(body["system"][0]["cache_control"].is_object());
}

#[test]
fn a_longer_history_only_appends() {
    let records = conversation();
    for kind in PROTOCOLS {
        let whole = render(plain(kind), &records);
        for length in [0, 2, 6, 7] {
            let earlier = render(plain(kind), &records[..length]);
            assert!(items(&whole).starts_with(items(&earlier)), "{kind} after {length} records");
        }
    }
}

#[test]
fn kept_text_is_never_sent_as_prefill() {
    for kind in PROTOCOLS {
        assert!(roles(&render(plain(kind), &[said("As I was say")])).ends_with("user assistant user"), "{kind}");
    }
}

#[test]
fn reasoning_goes_back_only_to_its_maker_and_never_alone() {
    for (kind, seal) in [
        (Kind::OpenaiChat, json!({"reasoning_details": [{"data": "SEAL"}]})),
        (Kind::OpenaiResponses, json!({"id": "rs", "summary": [], "encrypted_content": "SEAL"})),
        (Kind::Anthropic, json!({"signature": "SEAL"})),
    ] {
        let sent = |records: &[Record]| render(plain(kind), records).to_string().contains("SEAL");
        assert!(sent(&[reasoning("p", Some(seal.clone())), said("hi")]), "{kind}");
        assert!(!sent(&[reasoning("other", Some(seal.clone())), said("hi")]), "{kind}");
        assert!(!sent(&[vec![reasoning("p", Some(seal))], frame("evf_1", "hi")].concat()), "{kind}");
    }
}

#[test]
fn frames_as_text_cannot_leave_their_fence() {
    let body = render(ProviderConfig { frames: Some(Frames::UserText), ..plain(Kind::OpenaiChat) }, &conversation());
    assert_eq!(roles(&body), "system user user assistant tool tool assistant user");
    assert!(body["messages"][7]["content"].as_str().unwrap().ends_with("\n````\n[irc] ``` bye\n````"));
}

#[test]
fn deepseek_chat_gets_no_inserted_calls_and_its_reasoning_back() {
    let records = [frame("evf_1", "hi"), vec![said("a")], frame("evf_2", "hi"), vec![reasoning("p", None), said("b")]];
    let body = render(preset("deepseek"), &records.concat());
    assert_eq!(roles(&body), "system user user assistant user assistant user");
    assert_eq!(body["messages"][3]["reasoning_content"], "(No notes.)");
    assert_eq!(body["messages"][5]["reasoning_content"], "Hm.");
}

#[test]
fn deepseek_gets_reasoning_before_every_turn_while_it_thinks() {
    let summary = json!({"id": "rs", "summary": [], "encrypted_content": "x", "plain": false});
    let records = [
        frame("evf_1", "hi"),
        vec![reasoning("p", None), said("own")],
        frame("evf_2", "hi"),
        vec![reasoning("other", None), by("other", said("foreign"))],
        frame("evf_3", "hi"),
        vec![reasoning("p", Some(summary)), said("summarised")],
    ]
    .concat();
    let over = |kind, thinking| render(ProviderConfig { kind, thinking, ..preset("deepseek") }, &records);

    let body = over(Kind::OpenaiResponses, None);
    let exchange = "reasoning function_call function_call_output reasoning assistant user";
    assert_eq!(roles(&body), format!("user {exchange} {exchange} {exchange}"));
    let reasonings = items(&body).iter().filter(|item| item["type"] == "reasoning");
    let texts: Vec<_> = reasonings.map(|item| item["content"][0]["text"].as_str().unwrap()).collect();
    assert_eq!(texts, ["(No notes.)", "Hm.", "(No notes.)", "(No notes.)", "(No notes.)", "(No notes.)"]);

    assert_eq!(over(Kind::Anthropic, None)["messages"][1]["content"][0]["thinking"], "(No notes.)");
    assert!(!over(Kind::OpenaiResponses, Some(false)).to_string().contains("No notes"));
}

#[test]
fn gemini_gets_its_signatures_or_the_placeholder() {
    let mut records = conversation();
    if let Item::Call(call) = &mut records[2].item {
        call.opaque = Some(json!({"extra_content": {"google": {"thought_signature": "real"}}}));
    }
    let body = render(preset("gemini"), &records);
    let signature =
        |at: usize| body["messages"][at]["tool_calls"][0]["extra_content"]["google"]["thought_signature"].clone();
    assert_eq!(signature(2), "skip_thought_signature_validator");
    assert_eq!(signature(4), "real");
}

#[test]
fn illegal_and_repeated_ids_are_replaced_in_pairs() {
    let long = "x".repeat(41);
    let records = ["same", "same", "fn.one:0", long.as_str()].map(|id| frame(id, "hi")).concat();
    for (model, lengths) in [("m", 1..=40), ("Mistral-Small", 9..=9)] {
        let body = render(ProviderConfig { model: Some(model.into()), ..plain(Kind::OpenaiChat) }, &records);
        let mut seen = std::collections::HashSet::new();
        for pair in items(&body)[2..].chunks(2) {
            let id = pair[0]["tool_calls"][0]["id"].as_str().unwrap();
            assert_eq!(pair[1]["tool_call_id"], id);
            assert!(seen.insert(id) && lengths.contains(&id.len()) && id.chars().all(char::is_alphanumeric), "{id}");
        }
    }
}

#[test]
fn only_leading_system_messages_join_the_prefix() {
    let system = |text: &str| Record::message(Role::System, text);
    let body = render(plain(Kind::OpenaiChat), &[system("Summarise."), said("Yes."), system("Briefly.")]);
    assert_eq!(body["messages"][0]["content"], "You are a bot.\n\nSummarise.");
    assert_eq!(body["messages"][3], json!({"role": "user", "content": "[system]\nBriefly."}));
}

#[test]
fn images_follow_all_the_results_of_a_response() {
    let image = |handle: &str| Attachment {
        handle: handle.into(),
        mime: "image/png".into(),
        name: None,
        fallback_text: "a cat".into(),
    };
    let mut request = request(&conversation()[..6], &[]);
    Arc::make_mut(&mut request.records[4]).blobs = vec![image("sent"), image("withheld")];
    request.blobs.insert("sent".into(), b"cat".to_vec().into());

    let chat = render_request(plain(Kind::OpenaiChat), &request);
    assert!(roles(&chat).ends_with("tool tool user") && !chat.to_string().contains("withheld"));
    assert_eq!(chat["messages"][7]["content"][1]["image_url"]["url"], "data:image/png;base64,Y2F0");
    let responses = render_request(plain(Kind::OpenaiResponses), &request);
    assert_eq!(responses["input"][7]["content"][1]["image_url"], "data:image/png;base64,Y2F0");
    let source = json!({"type": "base64", "media_type": "image/png", "data": "Y2F0"});
    assert_eq!(render_request(plain(Kind::Anthropic), &request)["messages"][4]["content"][3]["source"], source);
}

#[test]
fn settings_take_each_vendors_names_and_extra_body_wins() {
    let tuned = |config: ProviderConfig| {
        let extra_body = json!({"temperature": 1, "reasoning": {"extra": 2}}).as_object().unwrap().clone();
        let (thinking, reasoning_effort) = (Some(true), Some("low".to_owned()));
        let (max_tokens, temperature) = (Some(99), Some(0.5));
        render(ProviderConfig { thinking, reasoning_effort, max_tokens, temperature, extra_body, ..config }, &[])
    };
    assert_eq!(tuned(plain(Kind::OpenaiChat))["temperature"], 1);
    assert_eq!(tuned(preset("openai"))["max_completion_tokens"], 99);
    assert_eq!(tuned(preset("vllm"))["chat_template_kwargs"], json!({"enable_thinking": true}));
    assert_eq!(tuned(preset("openrouter"))["reasoning"], json!({"enabled": true, "effort": "low", "extra": 2}));
    assert_eq!(tuned(plain(Kind::OpenaiResponses))["max_output_tokens"], 99);
    let anthropic = tuned(plain(Kind::Anthropic));
    assert_eq!(anthropic["thinking"]["type"], "adaptive");
    assert_eq!(anthropic["output_config"]["effort"], "low");
}

#[test]
fn reasoning_from_the_content_goes_back_there() {
    let sent = |seal: Value| render(plain(Kind::OpenaiChat), &[reasoning("p", Some(seal)), said("Four.")]);
    let tagged = sent(json!({"tags": ["<think>", "</think>"]}));
    assert_eq!(tagged["messages"][2], json!({"role": "assistant", "content": "<think>Hm.</think>\n\nFour."}));
    assert_eq!(sent(json!({"tags": []}))["messages"][2], json!({"role": "assistant", "content": "Four."}));
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}], "signature": "s"});
    let in_parts = sent(json!({"field": "content", "signature": "s"}));
    assert_eq!(in_parts["messages"][2]["content"], json!([thinking, {"type": "text", "text": "Four."}]));
}

#[test]
fn a_phase_goes_back_to_its_maker_alone() {
    let phased = |provider: &str, phase: &str, text: &str| Record {
        phase: Some(phase.into()),
        ..by(provider, Record::message(Role::Assistant, text))
    };
    let own = [phased("p", "commentary", "Looking."), phased("p", "final_answer", "\n\nFour.")];
    let body = render(plain(Kind::OpenaiResponses), &own);
    assert_eq!(roles(&body), "user assistant assistant user");
    assert_eq!(
        (&body["input"][1]["phase"], &body["input"][2]["phase"]),
        (&json!("commentary"), &json!("final_answer"))
    );
    assert_eq!(body["input"][2]["content"][0]["text"], "Four.");
    let foreign = render(plain(Kind::OpenaiResponses), &[phased("other", "commentary", "Looking.")]);
    assert!(!foreign.to_string().contains("phase"));
}

#[test]
fn openrouter_is_asked_to_cache_for_anthropic_models_and_their_aliases() {
    for (model, asked) in [("anthropic/m", true), ("~anthropic/m-latest", true), ("openai/m", false)] {
        let config = ProviderConfig { model: Some(model.into()), ..preset("openrouter") };
        assert_eq!(render(config, &[])["cache_control"].is_object(), asked, "{model}");
    }
}

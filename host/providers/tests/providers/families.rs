//! What follows from a model's name, and from a vendor's address.

use insula_core::{FRAME_TOOL, Record};
use insula_providers::{Kind, ProviderConfig};
use serde_json::{Value, json};

use crate::rendering::{frame, plain, preset, render, roles};
use crate::support::config;

fn named(model: &str, config: ProviderConfig) -> ProviderConfig {
    ProviderConfig { model: Some(model.into()), ..config }
}

fn thinking(on: Option<bool>, model: &str, config: ProviderConfig) -> Value {
    render(ProviderConfig { thinking: on, ..named(model, config) }, &[])
}

#[test]
fn a_stand_in_for_reasoning_goes_only_where_it_is_wanted() {
    let at = |address: &str| config(Kind::OpenaiChat, address);
    for (model, config, field) in [
        ("kimi-k2.6", at("https://api.moonshot.cn/v1"), Some("reasoning_content")),
        ("mimo-v2.5-pro", plain(Kind::OpenaiChat), Some("reasoning_content")),
        ("moonshotai/kimi-k3", preset("openrouter"), Some("reasoning")),
        ("moonshotai/kimi-k2-instruct", plain(Kind::OpenaiChat), None),
        ("deepseek-r1-distill-llama-70b", plain(Kind::OpenaiChat), None),
        ("moonshotai/kimi-k2.6", at("https://api.groq.com/openai/v1"), None),
        ("deepseek-v4-flash", preset("vllm"), None),
    ] {
        let body = render(named(model, config), &frame("evf_1", "hi"));
        let call = body["messages"][2].as_object().unwrap();
        assert_eq!(call["tool_calls"][0]["function"]["name"], FRAME_TOOL, "{model}");
        assert_eq!(call.keys().map(String::as_str).find(|key| key.starts_with("reasoning")), field, "{model}");
    }
}

#[test]
fn gemini_behind_a_gateway_gets_frames_as_text_and_a_mark_on_calls_that_are_not_its_own() {
    let records =
        [frame("evf_1", "hi"), vec![Record::call("a", "one", "{}"), Record::result("a", "ok", false)]].concat();
    let routed = render(named("google/gemini-3.8-flash", preset("openrouter")), &records);
    assert_eq!(roles(&routed), "system user user assistant tool");
    let detail = &routed["messages"][3]["reasoning_details"][0];
    assert_eq!((&detail["id"], &detail["data"]), (&json!("a"), &json!("skip_thought_signature_validator")));
    let relayed = render(named("gemini-flash-latest", plain(Kind::OpenaiChat)), &records);
    assert!(relayed["messages"][3]["tool_calls"][0]["extra_content"].is_object());
    assert!(!render(named("gemini-2.5-flash", plain(Kind::OpenaiChat)), &records).to_string().contains("skip_"));
}

#[test]
fn mistrals_own_api_is_not_asked_for_usage() {
    let options = |address: &str| {
        render(named("mistral-medium-latest", config(Kind::OpenaiChat, address)), &[])["stream_options"].clone()
    };
    assert_eq!(options("https://api.mistral.ai/v1"), Value::Null);
    assert_eq!(options("http://127.0.0.1:8000/v1"), json!({"include_usage": true}));
}

#[test]
fn each_claude_is_asked_to_think_in_a_form_that_it_takes() {
    let shown = json!({"type": "adaptive", "display": "summarized"});
    let of = |kind: &str| json!({"type": kind});
    for (model, on, sent, effort) in [
        ("claude-sonnet-5-5", None, shown.clone(), None),
        ("claude-sonnet-5-5", Some(false), of("between_tools"), None),
        ("claude-sonnet-5", Some(false), of("disabled"), None),
        ("claude-haiku-5-5", Some(false), of("disabled"), None),
        ("claude-sonnet-5-6", Some(false), shown.clone(), Some("low")),
        ("claude-opus-5-5", Some(false), shown.clone(), Some("low")),
        ("claude-fable-5", Some(false), shown.clone(), Some("low")),
        ("claude-opus-4-8", None, Value::Null, None),
        ("claude-opus-4-8", Some(true), shown.clone(), None),
        ("claude-haiku-4-5-20251001", Some(true), json!({"type": "enabled", "budget_tokens": 8192}), None),
        ("claude-opus-4-20250514", Some(false), of("disabled"), None),
    ] {
        let body = thinking(on, model, plain(Kind::Anthropic));
        assert_eq!((&body["thinking"], body["output_config"]["effort"].as_str()), (&sent, effort), "{model} {on:?}");
    }
    let hardest = ProviderConfig { reasoning_effort: Some("max".into()), ..plain(Kind::Anthropic) };
    assert_eq!(thinking(Some(false), "claude-sonnet-5-5", hardest)["thinking"], shown);
    let extra_body = json!({"thinking": of("between_tools")}).as_object().unwrap().clone();
    let theirs = ProviderConfig { extra_body, ..plain(Kind::Anthropic) };
    assert_eq!(thinking(None, "claude-sonnet-5-5", theirs)["thinking"], of("between_tools"));
}

#[test]
fn a_model_that_cannot_stop_thinking_is_asked_to_think_little() {
    for (model, effort) in [
        ("gpt-6-luna", Some("none")),
        ("gpt-5.4-mini", Some("none")),
        ("gpt-6-astra", Some("low")),
        ("gpt-6.1-sol", Some("low")),
        ("gpt-5-mini", Some("low")),
        ("o3", Some("low")),
        ("gpt-5.5-pro", None),
        ("gpt-4.1", None),
        ("gemini-3.8-flash", Some("low")),
        ("gemini-2.5-flash", Some("none")),
    ] {
        let over = |config: ProviderConfig| thinking(Some(false), model, config);
        assert_eq!(over(plain(Kind::OpenaiResponses))["reasoning"]["effort"].as_str(), effort, "{model}");
        assert_eq!(over(plain(Kind::OpenaiChat))["reasoning_effort"].as_str(), effort, "{model}");
    }
    assert_eq!(
        thinking(Some(false), "openai/gpt-6-astra", preset("openrouter"))["reasoning"],
        json!({"effort": "low"})
    );
    let moonshot = || config(Kind::OpenaiChat, "https://api.moonshot.ai/v1");
    assert_eq!(thinking(Some(false), "kimi-k2.6", moonshot())["thinking"], json!({"type": "disabled"}));
    assert_eq!(thinking(Some(false), "kimi-k2-thinking", moonshot())["thinking"], Value::Null);
}

#[test]
fn claude_is_told_what_a_frame_is() {
    let system = |model: &str| render(named(model, plain(Kind::Anthropic)), &[])["system"][0]["text"].to_string();
    assert!(system("claude-sonnet-5-5").contains(FRAME_TOOL));
    assert!(!system("other").contains(FRAME_TOOL));
}

#[test]
fn the_long_cache_is_asked_for_at_every_mark_and_only_where_there_are_marks() {
    let long = |config: ProviderConfig| ProviderConfig { long_cache: Some(true), ..config };
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    let extra_body = json!({"cache_control": {"ttl": "1h"}}).as_object().unwrap().clone();
    for config in [long(plain(Kind::Anthropic)), ProviderConfig { extra_body, ..plain(Kind::Anthropic) }] {
        let body = render(config, &[]);
        assert_eq!((&body["cache_control"], &body["system"][0]["cache_control"]), (&hour, &hour));
    }
    assert_eq!(render(long(named("anthropic/m", preset("openrouter"))), &[])["cache_control"], hour);
    assert!(!render(plain(Kind::Anthropic), &[]).to_string().contains("ttl"));
    assert!(long(preset("openai")).check().unwrap_err().contains("one-hour cache"));
}

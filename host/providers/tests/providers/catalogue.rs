//! Prices, limits and charges. What is expected is read from the tables, so that renewing them breaks no test.

use std::sync::Arc;

use axum::Router;
use chrono::{DateTime, TimeDelta, Utc};
use insula_core::usage::{Basis, charges, price_for};
use insula_core::{Model, Price, Request};
use insula_providers::{FigureSource, Kind, Provider, ProviderConfig, presets};
use serde_json::{Value, json};

use crate::support::{Outcome, ask, config, request, serve, sse};

const VENDORS: [(&str, &str); 12] = [
    ("anthropic", "https://api.anthropic.com/v1"),
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("deepseek", "https://api.deepseek.com"),
    ("fireworks", "https://api.fireworks.ai/inference/v1"),
    ("google", "https://generativelanguage.googleapis.com/v1beta/openai"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("moonshotai", "https://api.moonshot.ai/v1"),
    ("openai", "https://api.openai.com/v1"),
    ("openrouter", "https://openrouter.ai/api/v1"),
    ("together", "https://api.together.xyz/v1"),
    ("x-ai", "https://api.x.ai/v1"),
];

fn provider(config: ProviderConfig) -> Arc<Provider> {
    Provider::new("p", config, None)
}

fn preset(name: &str) -> ProviderConfig {
    presets().iter().find(|preset| preset.name == name).unwrap().config()
}

fn at(address: &str, model: &str) -> ProviderConfig {
    ProviderConfig { model: Some(model.into()), ..config(Kind::OpenaiChat, address) }
}

fn own_price(currency: &str) -> Vec<Price> {
    vec![Price { currency: currency.into(), input: Some(7.into()), output: Some(9.into()), ..Price::default() }]
}

/// Each line of the tables, with settings that name it.
fn entries() -> Vec<(Value, ProviderConfig)> {
    let mut all = Vec::new();
    for (vendor, address) in VENDORS {
        let table = std::fs::read_to_string(format!("{}/catalogue/{vendor}.jsonl", env!("CARGO_MANIFEST_DIR")));
        for line in table.unwrap().lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            let config = at(address, entry["names"][0].as_str().unwrap());
            all.push((entry, config));
        }
    }
    all
}

#[test]
fn every_entry_is_found_and_every_price_is_whole() {
    for (entry, config) in entries() {
        let figures = provider(config).figures();
        let periods = entry["periods"].as_array().unwrap();
        assert_eq!(figures.window.map(|window| window.tokens), entry["window"].as_u64(), "{entry}");
        assert_eq!(figures.max_output.map(|limit| limit.tokens), entry["max_output"].as_u64(), "{entry}");
        assert_eq!(figures.price.is_some(), !periods.is_empty(), "{entry}");
        for period in periods {
            let price: Price = serde_json::from_value(period["price"].clone()).unwrap();
            assert!(price.check().is_ok() && price.is_whole(), "{entry}");
        }
    }
}

#[test]
fn a_price_holds_from_its_day_and_within_its_hours() {
    let mut changes = 0;
    for (entry, config) in entries() {
        let periods = entry["periods"].as_array().unwrap();
        let [first, .., last] = periods.as_slice() else { continue };
        let (day, time) = (last["from"].as_str().unwrap_or("2020-01-01"), last["hours"][0].as_str());
        let start: DateTime<Utc> = format!("{day}T{}Z", time.unwrap_or("00:00:00")).parse().unwrap();
        let provider = provider(config);
        let rate = |now| json!(provider.figures_at(now).price.unwrap().output);
        assert_eq!(rate(start), last["price"]["output"], "{entry}");
        if periods.len() == 2 || last["from"].is_null() {
            assert_eq!(rate(start - TimeDelta::seconds(1)), first["price"]["output"], "{entry}");
            changes += 1;
        }
    }
    assert!(changes > 0);
}

#[test]
fn the_presets_models_are_known() {
    for name in ["openai", "anthropic", "deepseek", "gemini"] {
        let facts = provider(preset(name)).facts();
        assert!(price_for(&facts.prices, &facts.maker.model, Basis::Marginal).unwrap().is_whole(), "{name}");
        assert!(facts.billed && !facts.reports_charge && !facts.accepts.is_empty(), "{name}");
        assert!(facts.window > Some(100_000) && facts.hard_tokens() == facts.window, "{name}");
    }
}

#[test]
fn a_name_alone_gets_nothing_from_the_catalogue() {
    let model = preset("openai").model.unwrap();
    let is_listed = |config: ProviderConfig| {
        let figures = provider(config).figures();
        assert_eq!(figures.price.is_some(), figures.window.is_some());
        figures.price.is_some()
    };
    for name in [model.clone(), model.to_uppercase(), format!("{model}-2026-09-22"), format!("{model}-20260922")] {
        assert!(is_listed(at("https://api.openai.com/v1", &name)), "{name}");
    }
    for name in [format!("{model}-max"), "periods".into(), "模型模型模型".into()] {
        assert!(!is_listed(at("https://api.openai.com/v1", &name)), "{name}");
    }
    let local = at("http://127.0.0.1:8000/v1", &model);
    assert!(!is_listed(local.clone()));
    assert!(!is_listed(ProviderConfig { preset: Some("vllm".into()), ..local.clone() }));
    assert!(!is_listed(ProviderConfig { kind: Kind::Llamacpp, base_url: None, ..preset("openai") }));
    assert!(is_listed(ProviderConfig { preset: Some("openai".into()), ..local }));
}

#[test]
fn the_operators_figures_come_first() {
    let (context_window, multimodal, prices) = (Some(5_000_000), Some(false), own_price("EUR"));
    let provider = provider(ProviderConfig { context_window, multimodal, prices, ..preset("openai") });
    let (facts, figures) = (provider.facts(), provider.figures());
    assert_eq!((facts.window, facts.accepts.len()), (context_window, 0));
    assert_eq!(price_for(&facts.prices, &facts.maker.model, Basis::Marginal).unwrap().currency, "EUR");
    let sources = [figures.window.unwrap().source, figures.images.source, figures.price.unwrap().source];
    assert_eq!(sources, [FigureSource::Settings; 3]);
}

#[test]
fn only_offline_and_llamacpp_are_never_billed() {
    for kind in Kind::ALL {
        let billed = provider(config(kind, "http://127.0.0.1/v1")).facts().billed;
        assert_eq!(billed, !matches!(kind, Kind::Offline | Kind::Llamacpp));
    }
}

#[test]
fn a_limit_on_output_fits_the_model_and_what_the_window_has_left() {
    let sent = |config: ProviderConfig, max_output: Option<u64>, input: usize| {
        let request = Request { max_output, system: "abc".repeat(input).into(), ..request(&[], &[]) };
        let body: Value = serde_json::from_slice(&provider(config).render(&request).unwrap()).unwrap();
        body["max_tokens"].as_u64()
    };
    let local = |kind, context_window| ProviderConfig { context_window, ..config(kind, "http://127.0.0.1/v1") };
    assert_eq!(sent(preset("gemini"), None, 0), None);
    assert_eq!(sent(preset("gemini"), Some(32_768), 0), Some(32_768));
    assert_eq!(sent(preset("anthropic"), None, 0), Some(32_768));
    assert_eq!(sent(preset("anthropic"), Some(9000), 0), Some(9000));
    assert_eq!(sent(local(Kind::Anthropic, None), None, 0), Some(16_384));
    assert_eq!(sent(ProviderConfig { max_tokens: Some(60_000), ..preset("anthropic") }, None, 0), Some(60_000));

    let crowded = sent(local(Kind::OpenaiChat, Some(64_000)), Some(32_768), 45_000).unwrap();
    assert!((8000..=19_000).contains(&crowded), "{crowded}");
    assert_eq!(sent(local(Kind::OpenaiChat, Some(8000)), Some(32_768), 9000), Some(2000));

    let is_small = |entry: &Value| entry["max_output"] == 4096 && entry["window"].as_u64() > Some(20_000);
    let (_, small) = entries().into_iter().find(|(entry, _)| is_small(entry)).unwrap();
    assert_eq!(sent(ProviderConfig { kind: Kind::Anthropic, ..small }, Some(32_768), 0), Some(4096));
}

async fn answered_with(config: ProviderConfig, usage: Value) -> (Arc<Provider>, Outcome) {
    let body = sse(&[json!({"choices": [{"delta": {"content": "hi"}, "finish_reason": "stop"}], "usage": usage})]);
    let base_url = Some(serve(Router::new().fallback(move || std::future::ready(body.clone()))).await);
    let provider = provider(ProviderConfig { base_url, secret: None, ..config });
    let outcome = ask(&provider, Request::default()).await;
    (provider, outcome)
}

#[tokio::test]
async fn openrouters_own_charge_is_read_and_nobody_elses() {
    let upstream = json!({"upstream_inference_cost": 0.02});
    let priced = |currency: &str| ProviderConfig { prices: own_price(currency), ..preset("openrouter") };
    for (config, usage, expected) in [
        (preset("openrouter"), json!({"cost": 0.0021, "is_byok": false, "cost_details": upstream}), Some("0.0021")),
        (preset("openrouter"), json!({"cost": 0.001, "is_byok": true, "cost_details": upstream}), Some("0.021")),
        (preset("openrouter"), json!({"cost": 0.001, "is_byok": true}), None),
        (preset("openrouter"), json!({"cost": 0}), Some("0")),
        (preset("openrouter"), json!({"cost": -1}), None),
        (preset("openrouter"), json!({"cost": 1e300}), None),
        (priced("USD"), json!({"cost": 2}), Some("2")),
        (priced("CNY"), json!({"cost": 2}), None),
        (preset("gemini"), json!({"cost": 2}), None),
    ] {
        let (_, outcome) = answered_with(config, usage.clone()).await;
        assert_eq!(outcome.finish.unwrap().charged, expected.map(|amount| amount.parse().unwrap()), "{usage}");
    }
}

#[tokio::test]
async fn a_vendor_that_does_not_mention_its_cache_is_charged_in_full() {
    let (provider, outcome) =
        answered_with(preset("gemini"), json!({"prompt_tokens": 1_000_000, "completion_tokens": 0})).await;
    let facts = provider.facts();
    let charge = charges(&facts.prices, &facts.maker.model, &outcome.meters, None).remove(0);
    assert!(charge.complete);
    assert_eq!(Some(charge.known_amount()), provider.figures().price.unwrap().input);
}

#[test]
fn the_long_cache_costs_twice_the_input_to_write_in_every_band() {
    let haiku = ProviderConfig { model: Some("claude-haiku-5-5".into()), ..preset("anthropic") };
    let price = |long_cache| provider(ProviderConfig { long_cache, ..haiku.clone() }).facts().prices[0].clone();
    let (short, long) = (price(None), price(Some(true)));
    for (short, long) in [(&short, &long), (&short.bands[0], &long.bands[0])] {
        assert_eq!(long.cache_write, long.uncached_input.map(|rate| rate + rate));
        assert!(long.cache_write > short.cache_write && long.cached_input == short.cached_input);
    }
}

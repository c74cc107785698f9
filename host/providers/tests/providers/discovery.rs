use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::routing::{MethodRouter, any};
use axum::{Json, Router};
use insula_core::{Failure, Model, Record, Role};
use insula_providers::{Detected, Kind, ModelInfo, Provider, ProviderConfig};
use serde_json::{Value, json};

use crate::support::{ask, config, request, serve, served_by};

fn answer(body: Value) -> MethodRouter {
    any(move || std::future::ready(Json(body.clone())))
}

#[tokio::test]
async fn the_smaller_of_the_detected_and_the_configured_window_counts() {
    let props =
        json!({"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": {"supports_tools": false}});
    let base_url = serve(Router::new().route("/props", answer(props))).await;
    for (context_window, expected) in [(None, 2048), (Some(1000), 1000), (Some(9000), 2048)] {
        let provider =
            Provider::new("p", ProviderConfig { context_window, ..config(Kind::Anthropic, &base_url) }, None);
        assert_eq!(
            provider.detect().await.unwrap(),
            Detected { window: Some(2048), tools: Some(false), ..Detected::default() }
        );
        assert_eq!(provider.facts().window, Some(expected));
        assert!(provider.facts().hard_tokens().unwrap() > expected / 2);
    }
}

#[tokio::test]
async fn ollama_is_asked_for_the_window_that_it_serves() {
    let shown = json!({"parameters": "stop  x\nnum_ctx   8192", "capabilities": ["completion", "tools"]});
    for (loaded, window) in [(json!([]), 8192), (json!([{"name": "m:latest", "context_length": 4096}]), 4096)] {
        let router = Router::new().route("/api/show", answer(shown.clone()));
        let provider = served_by(Kind::OpenaiChat, router.route("/api/ps", answer(json!({"models": loaded})))).await;
        let detected = provider.detect().await.unwrap();
        assert_eq!((detected.window, detected.tools, detected.images), (Some(window), Some(true), Some(false)));
        assert!(provider.window_advice().unwrap().contains("OLLAMA_CONTEXT_LENGTH=64000"));
    }
}

#[tokio::test]
async fn the_list_of_models_gives_names_and_windows() {
    let listing = json!({"data": [{"id": "m", "max_model_len": 32768}, {"id": "a"}, {"nameless": true}]});
    let provider = served_by(Kind::OpenaiChat, Router::new().route("/v1/models", answer(listing))).await;
    let expected = [ModelInfo { id: "a".into(), window: None }, ModelInfo { id: "m".into(), window: Some(32768) }];
    assert_eq!(provider.models().await.unwrap(), expected);
    assert_eq!(provider.detect().await.unwrap(), Detected { window: Some(32768), ..Detected::default() });
}

#[tokio::test]
async fn a_server_that_says_nothing_about_itself_is_no_error() {
    let provider = served_by(Kind::OpenaiChat, Router::new()).await;
    assert_eq!(provider.detect().await.unwrap(), Detected::default());
}

#[tokio::test]
async fn the_list_gives_output_limits_and_image_support_and_leaves_out_retired_models() {
    let anthropic =
        json!({"max_input_tokens": 900_000, "max_tokens": 8000, "capabilities": {"image_input": {"supported": true}}});
    let openrouter =
        json!({"top_provider": {"max_completion_tokens": 8000}, "architecture": {"input_modalities": ["image"]}});
    for mut entry in [anthropic, openrouter] {
        entry["id"] = json!("m");
        let listing = json!({"data": [entry, {"id": "old", "lifecycle": "retired"}]});
        let provider = served_by(Kind::Anthropic, Router::new().route("/v1/models", answer(listing))).await;
        assert_eq!(provider.models().await.unwrap().len(), 1);
        provider.detect().await.unwrap();
        let body: Value = serde_json::from_slice(&provider.render(&request(&[], &[])).unwrap()).unwrap();
        assert_eq!((&body["max_tokens"], provider.figures().images.taken), (&json!(8000), true));
    }
}

#[tokio::test]
async fn a_request_is_not_sent_for_ollama_to_cut_though_the_model_was_not_loaded() {
    let is_loaded = Arc::new(AtomicBool::new(false));
    let loading = is_loaded.clone();
    let load = move || {
        loading.store(true, Ordering::Relaxed);
        std::future::ready("{}")
    };
    let running = move || {
        let ours = is_loaded.load(Ordering::Relaxed).then(|| json!({"name": "m", "context_length": 4096}));
        std::future::ready(Json(json!({"models": Vec::from_iter(ours)})))
    };
    let shown = answer(json!({"model_info": {"llama.context_length": 8192}}));
    let router = Router::new().route("/api/generate", any(load)).route("/api/ps", any(running));
    let provider = served_by(Kind::OpenaiChat, router.route("/api/show", shown)).await;
    assert_eq!(provider.detect().await.unwrap().window, None);

    let long = request(&[Record::message(Role::User, "word ".repeat(5000))], &[]);
    let error = ask(&provider, long).await.error.unwrap();
    assert!(error.failure == Failure::Overflow && error.message.contains("OLLAMA_CONTEXT_LENGTH=8192"), "{error}");
    assert_eq!((provider.facts().window, provider.figures().ollama_window_to_set), (Some(4096), Some(8192)));
}

use axum::routing::{MethodRouter, any};
use axum::{Json, Router};
use insula_core::Model;
use insula_providers::{Detected, Kind, ModelInfo, Provider, ProviderConfig};
use serde_json::{Value, json};

use crate::support::{config, serve, served_by};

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
        assert_eq!(provider.detect().await.unwrap(), Detected { window: Some(2048), tools: Some(false) });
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
        assert_eq!(provider.detect().await.unwrap(), Detected { window: Some(window), tools: Some(true) });
    }
}

#[tokio::test]
async fn the_list_of_models_gives_names_and_windows() {
    let listing = json!({"data": [{"id": "m", "max_model_len": 32768}, {"id": "a"}, {"nameless": true}]});
    let provider = served_by(Kind::OpenaiChat, Router::new().route("/v1/models", answer(listing))).await;
    let expected = [ModelInfo { id: "a".into(), window: None }, ModelInfo { id: "m".into(), window: Some(32768) }];
    assert_eq!(provider.models().await.unwrap(), expected);
    assert_eq!(provider.detect().await.unwrap(), Detected { window: Some(32768), tools: None });
}

#[tokio::test]
async fn a_server_that_says_nothing_about_itself_is_no_error() {
    let provider = served_by(Kind::OpenaiChat, Router::new()).await;
    assert_eq!(provider.detect().await.unwrap(), Detected::default());
}

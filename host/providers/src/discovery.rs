//! What a server says about its models. None of it uses tokens.

use insula_core::ModelError;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::config::Kind;
use crate::endpoint::Endpoint;
use crate::json::{list, text, tokens};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ModelInfo {
    pub id: String,
    pub window: Option<u64>,
}

/// None is what the server would not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Detected {
    pub window: Option<u64>,
    pub tools: Option<bool>,
}

/// Where vendors put the window in their list of models.
const WINDOW_FIELDS: [&str; 6] =
    ["/context_length", "/context_window", "/max_model_len", "/max_input_tokens", "/max_context_length", "/meta/n_ctx"];

pub async fn models(endpoint: &Endpoint) -> Result<Vec<ModelInfo>, ModelError> {
    let listing = fetch_listing(endpoint).await?;
    let named = entries(&listing).iter().filter(|entry| !id(entry).is_empty());
    let mut models: Vec<_> = named.map(|entry| ModelInfo { id: id(entry).to_owned(), window: window(entry) }).collect();
    models.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(models)
}

pub async fn detect(endpoint: &Endpoint, model: &str, hosted: bool) -> Result<Detected, ModelError> {
    if !hosted {
        if let Some(detected) = ask_llamacpp(endpoint).await {
            return Ok(detected);
        }
        if let Some(detected) = ask_ollama(endpoint, model).await {
            return Ok(detected);
        }
    }
    let listing = match fetch_listing(endpoint).await {
        Ok(listing) => listing,
        // A server need not list its models to serve them.
        Err(error) if matches!(error.status, Some(404 | 405 | 501)) => return Ok(Detected::default()),
        Err(error) => return Err(error),
    };
    let Some(entry) = entries(&listing).iter().find(|entry| id(entry) == model) else {
        return Ok(Detected::default());
    };
    Ok(Detected { window: window(entry), tools: lists_tools(&entry["supported_parameters"]) })
}

async fn fetch_listing(endpoint: &Endpoint) -> Result<Value, ModelError> {
    let mut url = endpoint.api_url("models");
    if endpoint.kind() == Kind::Anthropic {
        url.query_pairs_mut().append_pair("limit", "1000");
    }
    endpoint.look_up(url, None).await
}

fn entries(listing: &Value) -> &[Value] {
    list(listing.get("data").unwrap_or(listing))
}

/// Gemini lists `models/NAME`, and is called with `NAME`.
fn id(entry: &Value) -> &str {
    let id = text(&entry["id"]);
    id.strip_prefix("models/").filter(|_| entry["owned_by"] == "google").unwrap_or(id)
}

fn window(entry: &Value) -> Option<u64> {
    WINDOW_FIELDS.iter().find_map(|field| entry.pointer(field).and_then(size))
}

fn size(value: &Value) -> Option<u64> {
    tokens(value).filter(|size| *size > 0)
}

fn lists_tools(features: &Value) -> Option<bool> {
    features.as_array().map(|features| features.iter().any(|feature| text(feature) == "tools"))
}

/// llama.cpp drops the tools without a word when the chat template has no place for them.
async fn ask_llamacpp(endpoint: &Endpoint) -> Option<Detected> {
    let props = endpoint.look_up(endpoint.root_url("props"), None).await.ok()?;
    let window = size(&props["default_generation_settings"]["n_ctx"])?;
    let by_template = props["chat_template"].as_str().map(|template| template.contains("tools"));
    let tools = props["chat_template_caps"]["supports_tools"].as_bool().or(by_template);
    Some(Detected { window: Some(window), tools })
}

/// The window that a model was trained for is no guide: Ollama serves a smaller one, and cuts the rest silently.
async fn ask_ollama(endpoint: &Endpoint, model: &str) -> Option<Detected> {
    let running = endpoint.look_up(endpoint.root_url("api/ps"), None).await.ok()?;
    running.get("models")?;
    let shown = endpoint.look_up(endpoint.root_url("api/show"), Some(json!({"model": model}))).await.ok()?;
    let is_ours = |name: &str| name == model || name.strip_suffix(":latest") == Some(model);
    let loaded = list(&running["models"]).iter().find(|entry| is_ours(text(&entry["name"])));
    let mut parameters = text(&shown["parameters"]).lines();
    let configured = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u64>().ok());
    let window = loaded.and_then(|entry| size(&entry["context_length"])).or(configured.filter(|size| *size > 0));
    Some(Detected { window, tools: lists_tools(&shown["capabilities"]) })
}

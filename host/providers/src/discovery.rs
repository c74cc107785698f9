//! What a server says about its models. None of it uses tokens.

use insula_core::ModelError;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::detected::Detected;
use crate::endpoint::Endpoint;
use crate::json::{list, lists, size, text};
use crate::kind::Kind;
use crate::ollama;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct ModelInfo {
    pub id: String,
    pub window: Option<u64>,
}

/// Where vendors put the window in their list of models.
const WINDOW_FIELDS: [&str; 6] =
    ["/context_length", "/context_window", "/max_model_len", "/max_input_tokens", "/max_context_length", "/meta/n_ctx"];
const OUTPUT_FIELDS: [&str; 3] =
    ["/top_provider/max_completion_tokens", "/max_completion_tokens", "/max_output_tokens"];
const IMAGE_FIELDS: [&str; 3] = ["/capabilities/image_input/supported", "/capabilities/vision", "/supports_image_in"];

pub async fn models(endpoint: &Endpoint) -> Result<Vec<ModelInfo>, ModelError> {
    let listing = fetch_listing(endpoint).await?;
    let named = entries(&listing).iter().filter(|entry| !id(entry).is_empty() && entry["lifecycle"] != "retired");
    let mut models: Vec<_> = named.map(|entry| ModelInfo { id: id(entry).to_owned(), window: window(entry) }).collect();
    models.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(models)
}

pub async fn detect(endpoint: &Endpoint, model: &str, hosted: bool) -> Result<Detected, ModelError> {
    if !hosted {
        if let Some(detected) = ask_llamacpp(endpoint).await {
            return Ok(detected);
        }
        if let Some(detected) = ollama::detect(endpoint, model).await {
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
    let takes_images = IMAGE_FIELDS.iter().find_map(|field| entry.pointer(field)?.as_bool());
    Ok(Detected {
        window: window(entry),
        max_output: max_output(entry),
        tools: lists(&entry["supported_parameters"], "tools"),
        images: takes_images.or(lists(&entry["architecture"]["input_modalities"], "image")),
        ollama: None,
    })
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

/// `max_tokens` is the limit on output only beside one on input, as at Anthropic. Elsewhere it may be the window.
fn max_output(entry: &Value) -> Option<u64> {
    let beside_input = || entry.get("max_input_tokens").and(size(&entry["max_tokens"]));
    OUTPUT_FIELDS.iter().find_map(|field| entry.pointer(field).and_then(size)).or_else(beside_input)
}

/// llama.cpp drops the tools without a word when the chat template has no place for them.
async fn ask_llamacpp(endpoint: &Endpoint) -> Option<Detected> {
    let props = endpoint.look_up(endpoint.root_url("props"), None).await.ok()?;
    let window = size(&props["default_generation_settings"]["n_ctx"])?;
    Some(Detected {
        window: Some(window),
        tools: props["chat_template_caps"]["supports_tools"].as_bool(),
        images: props["modalities"]["vision"].as_bool(),
        ..Detected::default()
    })
}

//! Ollama serves a smaller window than a model has, takes no other through this protocol, and cuts the rest silently.

use std::sync::Arc;

use insula_core::{Failure, ModelError};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::detected::{Detected, OllamaModel};
use crate::endpoint::Endpoint;
use crate::json::{list, lists, size, text};
use crate::limits;

pub fn advice(served: u64, wanted: u64) -> String {
    format!(
        "Ollama gives this model a window of only {served} tokens; restart Ollama with OLLAMA_CONTEXT_LENGTH={wanted} \
         (or raise the model's num_ctx, if it has one), then test the provider"
    )
}

/// None if the server is not Ollama. The window is known only while the model is loaded, or if it has a `num_ctx`.
pub async fn detect(endpoint: &Endpoint, model: &str) -> Option<Detected> {
    let loaded = loaded_window(endpoint, model).await?;
    let shown = endpoint.look_up(endpoint.root_url("api/show"), Some(json!({"model": model}))).await.ok()?;
    let mut parameters = text(&shown["parameters"]).lines();
    let configured = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse::<u64>().ok());
    let mut facts = shown["model_info"].as_object().into_iter().flatten();
    let trained_window = facts.find(|(name, _)| name.ends_with(".context_length")).and_then(|(_, value)| size(value));
    let is_in_cloud = shown["remote_host"].is_string() || model.ends_with("cloud");
    let unloaded = if is_in_cloud { trained_window } else { configured.filter(|size| *size > 0) };
    Some(Detected {
        window: loaded.or(unloaded),
        tools: lists(&shown["capabilities"], "tools"),
        images: lists(&shown["capabilities"], "vision"),
        ollama: (!is_in_cloud).then_some(OllamaModel { trained_window }),
        ..Detected::default()
    })
}

/// What it takes to see, just before a request is sent, whether Ollama would cut it.
pub struct WindowCheck {
    pub detected: Arc<Mutex<Detected>>,
    pub model: String,
    pub configured_window: Option<u64>,
    pub request_tokens: u64,
}

impl WindowCheck {
    /// Only a window that is news can fail it. Core has already fitted the request to the one that it knew.
    pub async fn run(self, endpoint: &Endpoint) -> Result<(), ModelError> {
        let Some(served) = served_window(endpoint, &self.model).await else { return Ok(()) };
        let mut detected = self.detected.lock();
        if detected.window.replace(served) == Some(served) || self.request_tokens <= served {
            return Ok(());
        }
        let size = self.request_tokens;
        let message = match detected.ollama.and_then(|model| model.window_to_set(served, self.configured_window)) {
            Some(wanted) => advice(served, wanted),
            None => format!("Ollama's window of {served} tokens cannot hold a request of about {size}"),
        };
        Err(ModelError { status: Some(ModelError::NOT_CONNECTED), ..ModelError::new(Failure::Overflow, message) })
    }
}

/// The window that the next request will get. To learn it the model is loaded, which that request would do anyway.
async fn served_window(endpoint: &Endpoint, model: &str) -> Option<u64> {
    if let Some(window) = loaded_window(endpoint, model).await? {
        return Some(window);
    }
    let no_prompt = json!({"model": model, "stream": false}).to_string().into_bytes();
    timeout(limits::FIRST_BYTE, endpoint.send(endpoint.root_url("api/generate"), Some(no_prompt))).await.ok()?.ok()?;
    loaded_window(endpoint, model).await?
}

async fn loaded_window(endpoint: &Endpoint, model: &str) -> Option<Option<u64>> {
    let running = endpoint.look_up(endpoint.root_url("api/ps"), None).await.ok()?;
    let is_ours = |entry: &&Value| {
        let name = text(&entry["name"]);
        [name, name.trim_end_matches(":latest")].iter().any(|name| name.eq_ignore_ascii_case(model))
    };
    Some(list(running.get("models")?).iter().find(is_ours).and_then(|entry| size(&entry["context_length"])))
}

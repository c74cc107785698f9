//! The model that a request is rendered for.

use insula_core::{Failure, Maker, ModelError};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::config::{Frames, Kind, ProviderConfig};
use crate::json::merge;
use crate::presets::Switches;

pub struct Target<'a> {
    pub config: &'a ProviderConfig,
    pub switches: &'a Switches,
    pub maker: &'a Maker,
    pub max_output: Option<u64>,
}

impl Target<'_> {
    pub fn frames(&self) -> Frames {
        let refuses_calls = self.switches.own_turns_only && self.config.kind == Kind::OpenaiChat;
        self.config.frames.unwrap_or(if refuses_calls { Frames::UserText } else { Frames::Call })
    }

    /// While it thinks, DeepSeek refuses a turn whose reasoning is absent, empty or only a summary.
    pub fn needs_reasoning(&self) -> bool {
        self.switches.own_turns_only && self.config.kind != Kind::OpenaiChat && self.config.thinking != Some(false)
    }

    /// Mistral's rules are in its chat templates, so they follow the models to any server.
    pub fn is_mistral(&self) -> bool {
        self.is_family(&["mistral", "mixtral", "ministral", "magistral", "codestral", "devstral", "pixtral"])
    }

    /// These templates refuse two user messages in a row.
    pub fn needs_alternation(&self) -> bool {
        self.is_mistral() || self.is_family(&["gemma"])
    }

    pub fn is_family(&self, names: &[&str]) -> bool {
        let model = self.maker.model.to_ascii_lowercase();
        names.iter().any(|name| model.contains(*name))
    }

    /// The top-level fields of a request: the common ones, the protocol's `own`, then `extra_body`. Nulls are left out.
    pub fn options(&self, own: Value) -> Map<String, Value> {
        let common = json!({
            "model": self.maker.model,
            "stream": true,
            "temperature": self.config.temperature,
            "service_tier": self.config.service_tier,
        });
        let mut options = Map::new();
        for fields in [common.as_object(), own.as_object(), Some(&self.config.extra_body)].into_iter().flatten() {
            merge(&mut options, fields);
        }
        options
    }
}

pub fn to_bytes(body: &impl Serialize, expected_size: usize) -> Result<Vec<u8>, ModelError> {
    let mut bytes = Vec::with_capacity(expected_size);
    serde_json::to_writer(&mut bytes, body)
        .map_err(|error| ModelError::new(Failure::Refused, format!("the request could not be written: {error}")))?;
    Ok(bytes)
}

//! One provider's settings, as the operator writes them.

use std::collections::BTreeMap;

use insula_core::Price;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::kind::Kind;
use crate::limits;
use crate::presets::{Preset, Switches, presets};

/// How external events are shown to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Frames {
    /// As the result of a tool call.
    Call,
    /// As fenced text in a user message, for servers that refuse calls which their model did not make.
    UserText,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProviderConfig {
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// For `llamacpp`, a GGUF file or a Hugging Face name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The name of the secret that holds the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_tier: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub multimodal: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<Frames>,
    /// Claude's cache is kept for an hour in place of five minutes, and costs more to write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_cache: Option<bool>,
    /// More arguments for `llama-server`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<Price>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra_body: Map<String, Value>,
}

const KEY_HEADERS: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];
const FRAMING_HEADERS: [&str; 3] = ["content-length", "content-type", "transfer-encoding"];
const RESERVED_BODY: [&str; 7] = ["input", "instructions", "messages", "model", "stream", "system", "tools"];
/// Each would let a response be longer than the caps have allowed for.
const OUTPUT_LIMITS: [&str; 5] = ["max_completion_tokens", "max_output_tokens", "max_tokens", "n", "n_predict"];
const RESERVED_ARGS: [&str; 4] = ["--host", "--port", "--api-key", "--api-key-file"];

impl Preset {
    pub fn config(&self) -> ProviderConfig {
        ProviderConfig {
            kind: self.kind,
            preset: Some(self.name.into()),
            base_url: Some(self.base_url.into()),
            model: self.model.map(String::from),
            secret: self.secret.map(String::from),
            ..ProviderConfig::default()
        }
    }
}

impl ProviderConfig {
    /// Says what is wrong. Values that might be a misplaced key are not repeated.
    pub fn check(&self) -> Result<(), String> {
        if self.preset.is_some() && self.named_preset().is_none() {
            let names: Vec<_> = presets().iter().map(|preset| preset.name).collect();
            return Err(format!("`preset` must be one of {}", names.join(", ")));
        }
        self.check_server()?;
        if self.kind != Kind::Offline && self.model_name().trim().is_empty() {
            return Err(format!("`model` is required when `kind` is \"{}\"", self.kind));
        }
        if self.secret.as_deref().is_some_and(|name| !is_secret_name(name)) {
            return Err("`secret` must be the name of a secret, such as MY_API_KEY, and not the key itself".into());
        }
        if self.long_cache == Some(true) && !self.marks_cache() {
            return Err("the one-hour cache is only for Anthropic's protocol, or Claude through OpenRouter".into());
        }
        self.check_numbers()?;
        self.check_extras()?;
        self.prices.iter().try_for_each(Price::check).map_err(|reason| format!("in `prices`, {reason}"))
    }

    fn check_server(&self) -> Result<(), String> {
        if self.kind != Kind::Llamacpp && !self.args.is_empty() {
            return Err("`args` applies only when `kind` is \"llamacpp\"".into());
        }
        if let Some(flag) = self.args.iter().find(|arg| RESERVED_ARGS.contains(&arg.as_str())) {
            return Err(format!("`args` must not hold {flag}, which Insula sets itself"));
        }
        match self.kind {
            Kind::Llamacpp if self.base_url.is_some() => {
                Err("`base_url` does not apply to \"llamacpp\"; for a running server use `kind` \"openai-chat\"".into())
            }
            Kind::Llamacpp | Kind::Offline => Ok(()),
            _ => self.address().map(|_| ()),
        }
    }

    fn check_numbers(&self) -> Result<(), String> {
        for (key, count) in [("context_window", self.context_window), ("max_tokens", self.max_tokens)] {
            if count.is_some_and(|count| !(1..=limits::TOKENS).contains(&count)) {
                return Err(format!("`{key}` must be between 1 and {}", limits::TOKENS));
            }
        }
        if self.max_tokens.zip(self.context_window).is_some_and(|(output, window)| output >= window) {
            return Err("`max_tokens` must be less than `context_window`, which holds the input too".into());
        }
        if self.temperature.is_some_and(|temperature| !(0.0..=limits::TEMPERATURE).contains(&temperature)) {
            return Err(format!("`temperature` must be between 0 and {}", limits::TEMPERATURE));
        }
        Ok(())
    }

    fn check_extras(&self) -> Result<(), String> {
        for (key, word) in [("reasoning_effort", &self.reasoning_effort), ("service_tier", &self.service_tier)] {
            if word.as_deref().is_some_and(|word| word.trim().is_empty()) {
                return Err(format!("`{key}` must not be empty; leave it out for the provider's default"));
            }
        }
        for (name, value) in &self.headers {
            let Ok(name) = HeaderName::from_bytes(name.as_bytes()) else {
                return Err("`headers` holds a name that HTTP does not allow".into());
            };
            if KEY_HEADERS.contains(&name.as_str()) {
                return Err(format!("`headers` must not hold {name}; name the key in `secret` instead"));
            }
            if FRAMING_HEADERS.contains(&name.as_str()) {
                return Err(format!("`headers` must not hold {name}, which Insula sets itself"));
            }
            if HeaderValue::from_str(value).is_err() {
                return Err(format!("`headers` gives {name} a value that HTTP does not allow"));
            }
        }
        if let Some(key) = OUTPUT_LIMITS.into_iter().find(|key| self.extra_body.contains_key(*key)) {
            return Err(format!(
                "`extra_body` must not hold \"{key}\"; the length of a response is set by `max_tokens`"
            ));
        }
        match RESERVED_BODY.into_iter().find(|key| self.extra_body.contains_key(*key)) {
            Some(key) => Err(format!("`extra_body` must not hold \"{key}\", which Insula sets itself")),
            None => Ok(()),
        }
    }

    /// The settings that may hold a credential.
    pub fn carriers(&self) -> Value {
        json!({"base_url": self.base_url, "headers": self.headers, "args": self.args, "extra_body": self.extra_body})
    }

    /// Whether requests say what is to be cached, and for how long.
    pub(crate) fn marks_cache(&self) -> bool {
        self.kind == Kind::Anthropic
            || (self.kind == Kind::OpenaiChat && self.switches().caches_on_request(self.model_name()))
    }

    /// A lifetime in `extra_body` counts too, since a longer one may not follow a shorter in one request.
    pub(crate) fn has_long_cache(&self) -> bool {
        self.long_cache == Some(true) || self.extra_body.get("cache_control").is_some_and(|mark| mark["ttl"] == "1h")
    }

    pub(crate) fn switches(&self) -> Switches {
        let known = self.named_preset().map(|preset| preset.switches).or_else(|| Switches::at(&self.address().ok()?));
        known.unwrap_or_else(|| Switches::usual(self.kind))
    }

    pub(crate) fn named_preset(&self) -> Option<&'static Preset> {
        presets().iter().find(|preset| Some(preset.name) == self.preset.as_deref())
    }

    pub(crate) fn model_name(&self) -> &str {
        self.model.as_deref().or_else(|| self.named_preset()?.model).unwrap_or("")
    }

    pub(crate) fn address(&self) -> Result<Url, String> {
        let Some(written) = self.base_url.as_deref().or_else(|| Some(self.named_preset()?.base_url)) else {
            return Err(format!("`base_url` is required when `kind` is \"{}\"", self.kind));
        };
        match Url::parse(written) {
            Ok(url) if !url.username().is_empty() || url.password().is_some() => {
                Err("`base_url` must not hold a user or a password; name the key in `secret` instead".into())
            }
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err("`base_url` must be an http or https address, such as \"http://127.0.0.1:8080/v1\"".into()),
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

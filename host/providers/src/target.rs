//! The model that a request is rendered for.

use insula_core::{Failure, Maker, ModelError};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::config::{Frames, ProviderConfig};
use crate::family::Family;
use crate::json::merge;
use crate::kind::Kind;
use crate::presets::Switches;
use crate::thinking::{Least, claude_version};

pub struct Target<'a> {
    pub config: &'a ProviderConfig,
    pub switches: &'a Switches,
    pub maker: &'a Maker,
    pub max_output: Option<u64>,
}

impl Target<'_> {
    /// A vendor that serves one family only may do so under any name.
    pub fn family(&self) -> Family {
        self.switches.family.unwrap_or_else(|| Family::of(&self.maker.model))
    }

    pub fn frames(&self) -> Frames {
        let refuses_calls = match self.family() {
            Family::DeepSeek => self.config.kind == Kind::OpenaiChat && self.switches.stand_in_field.is_some(),
            // Gateways differ in how a call is marked as not Gemini's own, and some have no way.
            Family::Gemini => self.switches.family.is_none(),
            // With a budget, Claude stops thinking after a call that came with no thinking.
            Family::Claude => self.thinks_by_budget(),
            Family::Router => true,
            _ => false,
        };
        self.config.frames.unwrap_or(if refuses_calls { Frames::UserText } else { Frames::Call })
    }

    /// Whether a turn whose reasoning is absent, empty or only a summary would be refused.
    pub fn needs_reasoning(&self) -> bool {
        // Over Chat a gateway may ignore the request not to think, and reasoning that is not needed does no harm.
        let may_think = self.config.kind == Kind::OpenaiChat || !self.is_thinking_off();
        self.family().wants_reasoning() && self.switches.stand_in_field.is_some() && may_think
    }

    /// Responses and Messages: whether reasoning is taken back without a signature.
    pub fn takes_unsigned_reasoning(&self) -> bool {
        self.switches.unsigned_reasoning || self.needs_reasoning()
    }

    /// These templates refuse two user messages in a row.
    pub fn needs_alternation(&self) -> bool {
        matches!(self.family(), Family::Mistral | Family::Gemma)
    }

    /// What `thinking = false` comes to, if that is set.
    pub fn least_thinking(&self) -> Option<Least> {
        let is_own_server = self.switches.stand_in_field.is_none() && !self.switches.hosted;
        let least = if is_own_server { Least::Off } else { Least::of(&self.maker.model) };
        (self.config.thinking == Some(false)).then_some(least)
    }

    pub fn is_thinking_off(&self) -> bool {
        matches!(self.least_thinking(), Some(Least::Off | Least::BetweenTools))
    }

    /// The operator's effort, or a low one in place of none.
    pub fn effort(&self) -> Option<&str> {
        let low = (self.least_thinking() == Some(Least::LowEffort)).then_some("low");
        self.config.reasoning_effort.as_deref().or(low)
    }

    /// Claude before 4.6 has no adaptive thinking.
    pub fn thinks_by_budget(&self) -> bool {
        self.config.thinking == Some(true) && claude_version(&self.maker.model).is_some_and(|version| version < (4, 6))
    }

    pub fn cache_mark(&self) -> Value {
        if self.config.has_long_cache() {
            json!({"type": "ephemeral", "ttl": "1h"})
        } else {
            json!({"type": "ephemeral"})
        }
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

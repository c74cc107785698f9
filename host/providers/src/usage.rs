//! Token counts and charges as each protocol reports them.

use insula_core::Meters;
use rust_decimal::Decimal;
use serde_json::Value;

use crate::json::tokens;
use crate::limits;

/// Chat and Responses differ only in their words for input and output.
pub fn openai(usage: &Value) -> Meters {
    if usage.is_null() {
        return Meters::default();
    }
    let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| usage.pointer(pointer).and_then(tokens));
    let input = first(&["/prompt_tokens", "/input_tokens"]);
    let cached = first(&[
        "/prompt_tokens_details/cached_tokens",
        "/input_tokens_details/cached_tokens",
        "/prompt_cache_hit_tokens",
    ]);
    let written = first(&["/prompt_tokens_details/cache_write_tokens", "/input_tokens_details/cache_write_tokens"]);
    // Gemini bills its thinking as output, but counts it only in the total.
    let rest_of_total = first(&["/total_tokens"]).zip(input).map_or(0, |(total, input)| total.saturating_sub(input));
    let output = first(&["/completion_tokens", "/output_tokens"]).map(|output| output.max(rest_of_total));
    let reasoning = first(&["/completion_tokens_details/reasoning_tokens", "/output_tokens_details/reasoning_tokens"]);
    consistent(input, cached, written, output, reasoning)
}

/// OpenRouter's charge. With the operator's own key for the vendor behind it, `cost` is only its fee.
pub fn charge(usage: &Value) -> Option<Decimal> {
    let amount = |value: &Value| {
        let amount = value.as_f64().filter(|amount| (0.0..=limits::CHARGE).contains(amount))?;
        Some(Decimal::try_from(amount).ok()?.round_dp(12))
    };
    let cost = amount(&usage["cost"])?;
    if usage["is_byok"] == true {
        Some(cost + amount(&usage["cost_details"]["upstream_inference_cost"])?)
    } else {
        Some(cost)
    }
}

/// Vendors leave the cache out of a report when it served nothing, and bill all the input in full.
pub fn uncached_unless_told(meters: Meters) -> Meters {
    if meters.input.is_none() || meters.cached_input.is_some() {
        return meters;
    }
    consistent(meters.input, Some(0), meters.cache_write, meters.output, meters.reasoning)
}

/// Messages reports in instalments, and its `input_tokens` leaves out what the cache read and wrote.
#[derive(Default)]
pub struct AnthropicUsage {
    fresh: Option<u64>,
    read: Option<u64>,
    written: Option<u64>,
    output: Option<u64>,
    thinking: Option<u64>,
}

impl AnthropicUsage {
    pub fn update_input(&mut self, usage: &Value) {
        self.fresh = tokens(&usage["input_tokens"]).or(self.fresh);
        self.read = tokens(&usage["cache_read_input_tokens"]).or(self.read);
        self.written = tokens(&usage["cache_creation_input_tokens"]).or(self.written);
    }

    pub fn update_output(&mut self, usage: &Value) {
        self.output = tokens(&usage["output_tokens"]).or(self.output);
        self.thinking = tokens(&usage["output_tokens_details"]["thinking_tokens"]).or(self.thinking);
    }

    pub fn meters(&self) -> Meters {
        let through_cache = self.read.unwrap_or(0) + self.written.unwrap_or(0);
        let input = self.fresh.map(|fresh| (fresh + through_cache).min(limits::TOKENS));
        consistent(input, self.read, self.written, self.output, self.thinking)
    }
}

/// No part may exceed its whole. A server that reports cache reads and no writes does not charge for writes.
fn consistent(
    input: Option<u64>,
    cached: Option<u64>,
    written: Option<u64>,
    output: Option<u64>,
    reasoning: Option<u64>,
) -> Meters {
    // No request has no input, so such a report is a placeholder.
    if input == Some(0) {
        return Meters::default();
    }
    let within = |part: Option<u64>, whole: Option<u64>| part.map(|part| part.min(whole.unwrap_or(part)));
    let cached_input = within(cached, input);
    let uncached_input = input.zip(cached_input).map(|(input, cached)| input - cached);
    let cache_write = within(written.or(cached.and(Some(0))), uncached_input.or(input));
    Meters { input, cached_input, uncached_input, cache_write, output, reasoning: within(reasoning, output) }
}

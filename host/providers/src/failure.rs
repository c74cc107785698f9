//! Reads providers' errors, in all their shapes, and decides what Core should do about them.

use std::error::Error;
use std::time::Duration;

use chrono::{DateTime, Utc};
use insula_core::{Failure, ModelError};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::{list, text};
use crate::limits;

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "credit balance is too low",
    "insufficient balance",
    "exceeded_current_quota_error",
    "spend_limit_reached",
    "spending limit",
    "specified api usage limits",
    "specified workspace api usage limits",
];
/// OpenRouter holds credit for each request under way, and has it back when those end.
const CREDIT_HELD: &[&str] = &["in_flight_budget_exhausted"];
/// OpenAI's and Groq's words for a request above a whole minute's allowance, which no waiting lets through.
const ABOVE_ALLOWANCE: &[&str] = &["request too large for"];
const DAILY: &[&str] = &["perday", "per day", "per-day"];
const HELD_FOR_REVIEW: &[&str] = &["misalignment_policy_violation"];
/// Local servers give these with status 500, and OpenRouter with 404.
const BAD_IMAGE: &[&str] =
    &["image input is not supported", "missing data required for image input", "support image input"];
/// Cohere's overflow, which begins with the words of Bedrock's throttling.
const TOO_MANY_IN_PROMPT: &[&str] = &["too many tokens: total number of tokens"];
const MODERATED: &[&str] = &[
    "content_filter",
    "content filtering policy",
    "content management policy",
    "content_policy",
    "usage policy",
    "bio_policy",
    "cyber_policy",
    "moderation_blocked",
    "requires moderation",
    "content was flagged",
    "input was flagged",
    "prompt was flagged",
    "prohibited_content",
    "content exists risk",
    "considered high risk",
    "data_inspection_failed",
];
const THROTTLED: &[&str] = &["rate limit", "rate_limit", "too many tokens", "too many requests", "throttl"];
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "request_too_large",
    "prompt is too long",
    "input is too long",
    "maximum context length",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "exceeds the maximum context",
    "exceeds the maximum allowed input",
    "exceeds the context window",
    "exceeds the available context size",
    "exceed context limit",
    "context size has been exceeded",
    "context length exceeded",
    "context_window_exceeded",
    "context window exceeds limit",
    "exceeded model token limit",
    "exceeds the context length",
    "greater than the context length",
    "longer than the model's context length",
    "max_prompt_tokens_exceeded",
    "prompt exceeds max length",
    "prompt token count of",
    "prompt too long",
    "range of input length",
    "reduce the length of the messages",
];
const WRONG_ACCOUNT: &[&str] = &[
    "authentication_error",
    "permission_error",
    "not_found_error",
    "invalid_api_key",
    "api key not valid",
    "valid api key",
    "model_not_found",
    "model not exist",
    "not a valid model",
    "data_residency_mismatch",
    "organization_on_hold",
];
const BAD_REQUEST: &[&str] = &["invalid_request", "invalid_prompt", "invalid_argument", "_policy"];

pub fn transient(message: impl Into<String>) -> ModelError {
    ModelError::new(Failure::Transient, message)
}

pub fn account(message: impl Into<String>) -> ModelError {
    ModelError::new(Failure::Account, message)
}

pub fn too_large(what: &str, limit: usize) -> ModelError {
    transient(format!("{what} is larger than {} MiB", limit >> 20))
}

/// The innermost cause is the one that tells a person something.
pub fn transport(doing: &str, error: reqwest::Error) -> ModelError {
    let error = error.without_url();
    let mut cause: &(dyn Error + 'static) = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let status = error.is_connect().then_some(ModelError::NOT_CONNECTED);
    ModelError { status, ..transient(format!("{doing}: {cause}")) }
}

/// Whether this event or body, which came with status 200, reports an error.
pub fn is_error(body: &Value) -> bool {
    let body = body.get(0).unwrap_or(body);
    let error = &body["error"];
    error.as_object().is_some_and(|fields| fields.values().any(|field| !field.is_null()))
        || !text(error).is_empty()
        || body["type"] == "error"
        || body["object"] == "error"
        || (body["message"].is_string() && body["choices"].is_null() && !body["code"].is_null())
}

/// `status` is None for an error inside a stream.
pub fn from_text(status: Option<u16>, body: &str) -> ModelError {
    match serde_json::from_str::<Value>(body) {
        Ok(json) => from_json(status, &json),
        Err(_) => build(status, "", body.trim()),
    }
}

pub fn from_json(status: Option<u16>, body: &Value) -> ModelError {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
    let given = [&error["message"], &body["message"], error, &body["detail"]].into_iter().find_map(Value::as_str);
    let mut reason = given.map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter keeps the reason of the provider behind it here.
    if let Some(raw) = error["metadata"]["raw"].as_str() {
        reason = format!("{reason}: {raw}");
    }
    let flagged_for: Vec<&str> = list(&error["metadata"]["reasons"]).iter().map(text).collect();
    if !flagged_for.is_empty() {
        reason = format!("{reason} (the input was flagged for {})", flagged_for.join(", "));
    }
    if let Some(explanation) = error["misalignment"]["detailed_explanation"].as_str() {
        reason = format!("{reason} ({explanation})");
    }
    let numeric = error["code"].as_u64().or_else(|| text(&error["code"]).parse().ok());
    let inner_status = numeric.and_then(|code| u16::try_from(code).ok()).filter(|code| (400..600).contains(code));
    let (details, metadata) = (&error["details"], &error["metadata"]);
    let codes = [&error["code"], &error["type"], &error["status"], &details["error_code"], &metadata["reason"]];
    let quotas = list(details).iter().flat_map(|detail| list(&detail["violations"])).map(|quota| &quota["quotaId"]);
    let codes: Vec<&str> = codes.into_iter().chain(quotas).map(text).collect();
    let error = build(status.or(inner_status), &codes.join(" "), &reason);
    ModelError { retry_after: list(details).iter().find_map(retry_delay), ..error }
}

/// Google gives the delay among an error's details, as in `"37.5s"`.
fn retry_delay(detail: &Value) -> Option<Duration> {
    delay(text(&detail["retryDelay"]).strip_suffix('s')?.parse().ok()?)
}

fn delay(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.min(limits::RETRY_AFTER.as_secs_f64())).ok()
}

fn build(status: Option<u16>, codes: &str, reason: &str) -> ModelError {
    let failure = classify(status, codes, reason);
    let message = match status {
        Some(status) if reason.is_empty() => format!("the provider answered {status}"),
        Some(status) => format!("the provider answered {status}: {reason}"),
        None => format!("the provider reported an error: {reason}"),
    };
    ModelError { failure, message, status, retry_after: None }
}

/// The order matters: spent credit comes as 429, moderation as 403, and throttling can sound like an overflow.
fn classify(status: Option<u16>, codes: &str, reason: &str) -> Failure {
    let said = format!("{codes} {reason}").to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(*phrase));
    let bad_signature = says(&["thinking", "thought"]) && says(&["signature", "cannot be modified"]);
    match status {
        _ if says(HELD_FOR_REVIEW) => Failure::Blocked,
        _ if says(CREDIT_HELD) => Failure::Transient,
        _ if says(NO_CREDIT) => Failure::Account,
        Some(401 | 402) => Failure::Account,
        _ if says(ABOVE_ALLOWANCE) => Failure::Overflow,
        None | Some(429) if says(DAILY) => Failure::Quota,
        Some(429) => Failure::Transient,
        None | Some(400 | 403 | 422 | 451) if says(MODERATED) => Failure::Declined,
        _ if says(TOO_MANY_IN_PROMPT) => Failure::Overflow,
        _ if says(THROTTLED) => Failure::Transient,
        Some(413) => Failure::Overflow,
        _ if says(OVERFLOW) => Failure::Overflow,
        _ if bad_signature || says(&["invalid_encrypted_content"]) => Failure::StaleReasoning,
        _ if says(BAD_IMAGE) => Failure::Refused,
        Some(408 | 500..) => Failure::Transient,
        Some(403..=405 | 407) => Failure::Account,
        _ if says(WRONG_ACCOUNT) => Failure::Account,
        Some(_) => Failure::Refused,
        None if says(BAD_REQUEST) || codes.contains("image") => Failure::Refused,
        None => Failure::Transient,
    }
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &'static str| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    let number = |name: &'static str| header(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let until_date = || {
        let date = DateTime::parse_from_rfc2822(header("retry-after")?).ok()?;
        Some((date.timestamp() - Utc::now().timestamp()).max(0) as f64)
    };
    let millis = number("retry-after-ms").map(|millis| millis / 1000.0);
    delay(millis.or_else(|| number("retry-after")).or_else(until_date)?)
}

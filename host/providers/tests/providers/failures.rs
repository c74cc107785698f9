//! Errors whose status alone would mislead.

use std::time::Duration;

use insula_core::Failure;
use insula_providers::Kind;
use serde_json::{Value, json};

use crate::http::{JSON, error_from};
use crate::support::{Outcome, sse};

async fn failure(status: u16, error: &Value) -> Failure {
    error_from(status, JSON, json!({"error": error}).to_string()).await.failure
}

fn google(quota: &str) -> Value {
    let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "37.5s"}]);
    json!({"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED", "details": details})
}

#[tokio::test]
async fn limits_are_told_apart_by_what_ends_them() {
    let anthropic = |code: &str| json!({"type": "rate_limit_error", "message": "No.", "details": {"error_code": code}});
    let own_limit =
        |whose: &str| json!({"message": format!("You have reached your specified {whose}API usage limits.")});
    let rate = |message: &str| json!({"code": "rate_limit_exceeded", "message": message});
    let too_large = rate("Request too large for m in organization o on tokens per min (TPM): Limit 9, Requested 10.");
    for (status, error, expected) in [
        (429, anthropic("enforced_spend_limit_reached"), Failure::Account),
        (429, anthropic("contract_spend_limit_reached"), Failure::Account),
        (429, anthropic("ramp_limit_exceeded"), Failure::Transient),
        (400, own_limit(""), Failure::Account),
        (400, own_limit("workspace "), Failure::Account),
        (429, json!({"type": "exceeded_current_quota_error", "message": "No."}), Failure::Account),
        (402, json!({"message": "No.", "metadata": {"reason": "in_flight_budget_exhausted"}}), Failure::Transient),
        (429, google("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), Failure::Quota),
        (429, google("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"), Failure::Transient),
        (429, rate("Rate limit reached for m on tokens per day (TPD): Limit 9, Used 9"), Failure::Quota),
        (429, rate("Rate limit exceeded: free-models-per-day"), Failure::Quota),
        (429, rate("Rate limit reached for m on tokens per min (TPM): Limit 9, Used 8"), Failure::Transient),
        (429, too_large.clone(), Failure::Overflow),
        (413, too_large, Failure::Overflow),
        (403, json!({"code": "misalignment_policy_violation", "message": "No."}), Failure::Blocked),
        (500, json!({"message": "image input is not supported - hint: provide the mmproj"}), Failure::Refused),
        (404, json!({"code": 404, "message": "No endpoints found that support image input"}), Failure::Refused),
    ] {
        assert_eq!(failure(status, &error).await, expected, "{error}");
    }
}

#[tokio::test]
async fn googles_delay_is_read_from_the_body_unless_a_header_gives_one() {
    let body = json!([{"error": google("PerMinute")}]).to_string();
    assert_eq!(error_from(429, JSON, body.clone()).await.retry_after, Some(Duration::from_millis(37_500)));
    assert_eq!(error_from(429, ("retry-after", "3"), body).await.retry_after, Some(Duration::from_secs(3)));
}

#[tokio::test]
async fn an_overflow_is_known_in_each_vendors_words_and_other_maximums_are_not_one() {
    for message in [
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "invalid params, context window exceeds limit",
        "Your request exceeded model token limit: 8 (requested: 9)",
        "prompt token count of 9 exceeds the limit of 8",
        "prompt too long; exceeded max context length by 1 tokens",
        "The input token count (9) exceeds the maximum number of tokens allowed (8)",
        "too many tokens: total number of tokens in the prompt cannot exceed 8 - received 9",
        "Prompt exceeds max length",
        "Please reduce the length of the messages or completion.",
    ] {
        assert_eq!(failure(400, &json!({"message": message})).await, Failure::Overflow, "{message}");
    }
    for message in ["The number of tools exceeds the maximum of 128", "The image exceeds the maximum size"] {
        assert_eq!(failure(400, &json!({"message": message})).await, Failure::Refused, "{message}");
    }
}

#[test]
fn a_failed_response_is_not_retried_unless_it_may_pass() {
    let failed = |error: Value| {
        let body = sse(&[json!({"type": "response.failed", "response": {"error": error}})]);
        Outcome::decoded(Kind::OpenaiResponses, body).error.unwrap()
    };
    for (code, expected) in [
        ("image_too_large", Failure::Refused),
        ("image_parse_error", Failure::Refused),
        ("invalid_base64_image", Failure::Refused),
        ("unsupported_image_media_type", Failure::Refused),
        ("empty_image_file", Failure::Refused),
        ("image_content_policy_violation", Failure::Declined),
        ("data_residency_mismatch", Failure::Account),
        ("server_error", Failure::Transient),
    ] {
        assert_eq!(failed(json!({"code": code, "message": "No."})).failure, expected, "{code}");
    }
    let why = json!({"detailed_explanation": "It sent files away."});
    let blocked = failed(json!({"code": "misalignment_policy_violation", "message": "No.", "misalignment": why}));
    assert!(blocked.failure == Failure::Blocked && blocked.message.contains("sent files away"), "{blocked:?}");
}

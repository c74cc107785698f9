//! What a failing HTTP status means.

use std::time::Duration;

use insula_sdk::Error;
use insula_sdk::http::Response;
use readable_text::retry_after_ms;
use serde_json::Value;

use crate::inbox::{Fault, excerpt};

const BODY_BYTES: usize = 64 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

fn asked_wait(response: &Response) -> Option<Duration> {
    Some(Duration::from_millis(retry_after_ms(response)?.try_into().ok()?).min(LONGEST_WAIT))
}

fn advice(status: u16, challenge: &str, has_secrets: bool) -> &'static str {
    match (status, has_secrets, challenge.contains("resource_metadata")) {
        _ if challenge.contains("insufficient_scope") => "its token lacks a permission that this needs",
        (403, true, _) => "it does not allow this, or not with this token or key",
        (_, true, false) => "check the secret `token` or `key`",
        (_, true, true) => {
            "check the secret `token` or `key`; the server may take only OAuth sign-in, which this World lacks"
        }
        (_, false, true) => {
            "it wants OAuth sign-in, which this World lacks; if its vendor also issues tokens, set the secret `token`"
        }
        (_, false, false) => "set the secret `token` or `key`",
    }
}

pub async fn fault_of(response: Response, has_secrets: bool) -> Fault {
    let status = response.status();
    let body = response.bytes(BODY_BYTES).await.unwrap_or_default();
    let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
    let challenge = response.header("www-authenticate").unwrap_or_default();
    let body = String::from_utf8_lossy(&body);
    let words = [body.trim(), challenge.trim()].into_iter().find(|words| !words.is_empty());
    let answered = match words {
        Some(words) => format!("the server answered with the status {status} and {}", excerpt(words)),
        None => format!("the server answered with the status {status}"),
    };
    match status {
        401 | 403 => Error::Unavailable(format!("{answered}: {}", advice(status, &challenge, has_secrets))).into(),
        408 | 429 | 500.. => Fault::Passing(Error::Unavailable(answered), asked_wait(&response)),
        _ if answer["error"]["code"].is_i64() => Fault::of(&answer["error"]),
        400..500 => Fault::Refused(answered),
        _ => Error::Unavailable(answered).into(),
    }
}

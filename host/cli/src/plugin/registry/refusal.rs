//! A registry's answers other than success: whether to ask again, and what they say.

use std::time::Duration;

use reqwest::header::RETRY_AFTER;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::Value;

use crate::plugin::download::{self, JSON_BYTES};

const PAUSES_MS: [u64; 3] = [500, 2000, 5000];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const QUOTED_CHARS: usize = 500;

pub fn may_pass(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}

fn asked_pause(response: &Response) -> Option<Duration> {
    let asked = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    asked.parse().ok().map(Duration::from_secs).or_else(|| {
        let until = chrono::DateTime::parse_from_rfc2822(asked).ok()?;
        Some((until.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default())
    })
}

/// Asks again while the server is busy or failing, and returns its last answer.
pub async fn send_patiently(request: impl Fn() -> RequestBuilder) -> reqwest::Result<Response> {
    let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
    loop {
        let response = request().send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        let pause = pauses.next().map(|usual| asked_pause(&response).unwrap_or(usual));
        let Some(pause) = pause.filter(|pause| may_pass(status) && *pause <= LONGEST_PAUSE) else {
            return Ok(response);
        };
        eprintln!("The registry answered {status}. Trying again in {:.1} s.", pause.as_secs_f64());
        tokio::time::sleep(pause).await;
    }
}

pub struct Refusal {
    pub status: StatusCode,
    /// Such as `NAME_UNKNOWN`, or empty.
    pub code: String,
    /// The registry's own words, ready to follow a sentence, or empty.
    pub said: String,
}

impl Refusal {
    pub async fn read(response: Response) -> Self {
        let status = response.status();
        let body = download::body("the answer", response, JSON_BYTES).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = &body["errors"][0];
        let message = error["message"].as_str().or(body["details"].as_str()).unwrap_or_default();
        let message: String = message.trim().chars().take(QUOTED_CHARS).collect();
        Self {
            status,
            code: error["code"].as_str().unwrap_or_default().into(),
            said: if message.is_empty() { message } else { format!(" (it said {message:?})") },
        }
    }
}

//! Keeps searches within the rate of the key's plan, which Brave states with each answer.

use std::time::Duration;

use futures::lock::Mutex;
use insula_sdk::secrets::Secret;
use insula_sdk::{Error, Instant, Result, clock, http, sleep};

/// Another program may use the same key.
const RETRIES: usize = 2;
/// A longer window is the month's.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const USUAL_WAIT: Duration = Duration::from_secs(1);

/// How long until each window that is used up begins again. The headers have one number for each window.
fn wait_of(response: &http::Response) -> Duration {
    let numbers = |name: &str| -> Vec<Option<u32>> {
        response.header(name).unwrap_or_default().split(',').map(|number| number.trim().parse().ok()).collect()
    };
    let [limits, left, resets] = ["x-ratelimit-limit", "x-ratelimit-remaining", "x-ratelimit-reset"].map(numbers);
    // A limit of 0 means none.
    let is_used_up = |window: usize| left.get(window) == Some(&Some(0)) && limits.get(window) != Some(&Some(0));
    let waits = resets.iter().enumerate().filter(|(window, _)| is_used_up(*window));
    let stated = waits.map(|(_, seconds)| Duration::from_secs(seconds.unwrap_or(0).into()).max(USUAL_WAIT)).max();
    stated.unwrap_or(if response.status() == 429 { USUAL_WAIT } else { Duration::ZERO })
}

#[derive(Default)]
pub struct Quota {
    /// When a wait began, and its length. Held through each search, so that those side by side take turns.
    pause: Mutex<Option<(Instant, Duration)>>,
}

impl Quota {
    pub async fn send(&self, request: http::Request, key: &Secret) -> Result<http::Response> {
        let (mut pause, mut retries) = (self.pause.lock().await, 0);
        loop {
            if let Some((began, wait)) = *pause {
                // A clock that was set back does not lengthen it.
                let passed = Duration::from_millis((clock::now() - began).try_into().unwrap_or(0));
                sleep(wait.saturating_sub(passed)).await;
            }
            let response = request.clone().send_with(key).await?;
            let wait = wait_of(&response);
            *pause = (wait <= LONGEST_WAIT).then(|| (clock::now(), wait));
            match response.status() {
                429 if wait > LONGEST_WAIT => {
                    let hours = wait.as_secs().div_ceil(3600);
                    return Err(Error::Limit(format!("the searches of the Brave plan are used up for {hours} h")));
                }
                429 if retries < RETRIES => retries += 1,
                _ => return Ok(response),
            }
        }
    }
}

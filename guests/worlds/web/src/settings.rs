//! The operator's settings, as `plugin.toml` describes them.

use std::time::Duration;

use insula_sdk::{Result, timeout};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    pub sites: Vec<String>,
    #[serde(default)]
    pub searxng_url: String,
    pub brave_url: String,
    pub page_chars: usize,
    pub results: usize,
    pub timeout_seconds: f64,
}

impl Settings {
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(Duration::from_secs_f64(self.timeout_seconds), work).await?
    }
}

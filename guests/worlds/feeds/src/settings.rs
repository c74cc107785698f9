//! The operator's settings, as `plugin.toml` describes them.

use insula_sdk::Result;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    #[serde(default)]
    pub feeds: Vec<String>,
    pub about: String,
    pub interval_minutes: f64,
    pub wake: bool,
    pub first_entries: usize,
    pub max_entries: usize,
    pub summary_chars: usize,
}

impl Settings {
    pub fn now() -> Result<Self> {
        insula_sdk::settings()
    }

    pub fn interval_ms(&self) -> i64 {
        (self.interval_minutes * 60_000.0) as i64
    }
}

//! The operator's settings, as `plugin.toml` describes them.

use insula_sdk::Result;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    pub folder: String,
    pub result_chars: usize,
    pub foreground_seconds: u64,
}

impl Settings {
    pub fn now() -> Result<Self> {
        insula_sdk::settings()
    }
}

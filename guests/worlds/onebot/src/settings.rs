//! The operator's settings, as `plugin.toml` describes them.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    /// Empty for a reverse WebSocket.
    #[serde(default)]
    pub url: String,
    pub message_chars: usize,
    pub file_mib: usize,
}

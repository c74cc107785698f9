//! The operator's settings, as `plugin.toml` describes them.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    pub result_chars: usize,
    pub event_chars: usize,
}

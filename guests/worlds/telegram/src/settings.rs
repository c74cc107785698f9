//! The operator's settings, as `plugin.toml` describes them.

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    pub api: String,
    pub file_mib: usize,
}

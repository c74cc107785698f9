//! The operator's settings, as `plugin.toml` describes them.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Settings {
    pub server: String,
    pub tls: bool,
    pub nick: String,
    pub account: String,
    #[serde(default)]
    pub channel_keys: BTreeMap<String, String>,
    #[serde(default)]
    pub accounts: BTreeMap<String, String>,
    pub sample: usize,
}

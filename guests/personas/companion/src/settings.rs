//! The operator's settings. `plugin.toml` holds their defaults, bounds and descriptions.

use insula_sdk::{Result, model};
use serde::Deserialize;

#[derive(Deserialize)]
#[cfg_attr(test, serde(deny_unknown_fields))]
pub struct Settings {
    pub context_budget: u64,
    pub warn_at_percent: u64,
    pub min_history_tokens: u64,
    pub note_percent: u64,
    pub note_entry_chars: usize,
    pub note_old_entry_chars: usize,
    pub soft_rounds: u32,
    pub hard_rounds: u32,
    pub send_reminder: bool,
    pub tidy: bool,
    pub tidy_rounds: u32,
    pub cognition: bool,
    pub cognition_rounds: u32,
    pub cognition_at_once: u32,
    pub heartbeat_minutes: f64,
    pub heartbeat_max_minutes: f64,
    pub max_alarms: usize,
    pub alarm_note_chars: usize,
    pub alarm_late_seconds: u32,
    pub sleep_max_minutes: u32,
    pub sleep_backlog: u32,
    pub result_chars: usize,
    pub grep_line_chars: usize,
    pub grep_file_bytes: u64,
    pub constitution_chars: usize,
    pub index_files: usize,
}

impl Settings {
    pub fn now() -> Result<Self> {
        insula_sdk::settings()
    }

    pub fn page_chars(&self) -> usize {
        within_window(self.result_chars)
    }

    #[cfg(test)]
    pub fn defaults() -> Self {
        let manifest: serde_json::Value = toml::from_str(include_str!("../plugin.toml")).unwrap();
        let properties = manifest["settings"]["properties"].as_object().unwrap();
        let defaults = properties.iter().map(|(name, schema)| (name.clone(), schema["default"].clone())).collect();
        serde_json::from_value(serde_json::Value::Object(defaults)).unwrap()
    }
}

/// Lowers a length in characters to what takes about a tenth of the model's window.
pub fn within_window(chars: usize) -> usize {
    let window = model::facts().and_then(|facts| usize::try_from(facts.window?).ok());
    window.map_or(chars, |window| chars.min(window / 3).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manifest_has_a_default_for_every_setting() {
        let settings = Settings::defaults();
        assert_eq!((settings.context_budget, settings.soft_rounds, settings.hard_rounds), (64_000, 6, 12));
    }
}

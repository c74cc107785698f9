//! `config.json` as a `bot.toml`.

use chrono_tz::Tz;
use insula_core::{Batching, Error, Result};
use serde_json::Value;

use super::Import;
use super::reading::find;
use crate::files;
use crate::settings::{self, BotSettings, ContextSettings};

const CARRIED: [&str; 7] =
    ["timezone", "providers", "activeProvider", "providerSchemaVersion", "batching", "context", "paths"];
const BATCHING: [&str; 4] = ["quietGapMs", "minBatchAgeMs", "maxBatchAgeMs", "maxBatchSize"];

impl Import<'_> {
    /// Reports each member that is not among the known.
    pub(super) fn pass_over(&mut self, within: &str, object: &Value, known: &[&str]) {
        let keys =
            object.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| !known.contains(&key.as_str()));
        let keys: Vec<_> = keys
            .map(|key| match settings::closest(key, known.iter().copied()) {
                Some(like) => format!("{within}{key} (did you mean {like}?)"),
                None => format!("{within}{key}"),
            })
            .collect();
        if !keys.is_empty() {
            self.report.remark("settings that have no counterpart were left out", keys.join(", "));
        }
    }

    /// A member that is there with another type is reported.
    pub(super) fn member<T>(&mut self, object: &Value, key: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
        let value = read(&object[key]);
        if value.is_none() && !object[key].is_null() {
            self.report.remark("settings of the wrong type were left out", format!("{key}: {}", object[key]));
        }
        value
    }

    pub(super) fn settings(&mut self, config: &Value, provider: &str) -> Result<Tz> {
        let named = self.member(config, "timezone", |zone| zone.as_str().map(String::from));
        let named = named.as_deref().unwrap_or("Asia/Shanghai");
        let unknown = |_| {
            Error::invalid(format!("config.json: {named:?} is not a time zone; write one such as \"Asia/Shanghai\""))
        };
        let zone = Tz::from_str_insensitive(named.trim()).map_err(unknown)?;
        self.pass_over("", config, &CARRIED);
        self.pass_over("batching.", &config["batching"], &BATCHING);
        self.pass_over("context.", &config["context"], &["keepPastThinking"]);
        if let Some(persona) = self.object(&find(&self.source, "deployment.json"))?["bot"].as_str() {
            self.report.remark("the Persona `companion` takes the place of the old one", persona);
        }

        let [quiet_gap_ms, min_age_ms, max_age_ms, max_size] =
            BATCHING.map(|key| self.member(&config["batching"], key, |number| u32::try_from(number.as_u64()?).ok()));
        let usual = Batching::default();
        let batching = Batching {
            quiet_gap_ms: quiet_gap_ms.unwrap_or(usual.quiet_gap_ms),
            min_age_ms: min_age_ms.unwrap_or(usual.min_age_ms),
            max_age_ms: max_age_ms.unwrap_or(usual.max_age_ms),
            max_size: max_size.unwrap_or(usual.max_size),
            ..usual
        };
        let context = self
            .member(&config["context"], "keepPastThinking", Value::as_bool)
            .map(|keep_past_thinking| ContextSettings { keep_past_thinking });
        let file = self.target.join("bot.toml");
        files::write(&file, settings::new_bot(provider, "companion"))?;
        settings::edit::<BotSettings>(&file, |document| {
            settings::set_text(document, "timezone", Some(zone.name()));
            (batching != usual)
                .then(|| settings::set_table(document.as_table_mut(), "batching", &batching))
                .transpose()?;
            context.iter().try_for_each(|context| settings::set_table(document.as_table_mut(), "context", context))
        })?;
        Ok(zone)
    }
}

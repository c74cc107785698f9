//! `config.json` as a `bot.toml`.

use chrono_tz::Tz;
use insula_core::{Batching, Error, Result};
use insula_runtime::transfer::{FirstSettings, closest};
use serde_json::Value;

use crate::job::Job;
use crate::reading::{find, object};

const CARRIED: [&str; 7] =
    ["timezone", "providers", "activeProvider", "providerSchemaVersion", "batching", "context", "paths"];
const BATCHING: [&str; 4] = ["quietGapMs", "minBatchAgeMs", "maxBatchAgeMs", "maxBatchSize"];

/// Reports each member that is not among the known.
pub fn pass_over(job: &mut Job<'_>, within: &str, object: &Value, known: &[&str]) {
    let keys =
        object.as_object().into_iter().flatten().map(|(key, _)| key).filter(|key| !known.contains(&key.as_str()));
    let keys: Vec<_> = keys
        .map(|key| match closest(key, known.iter().copied()) {
            Some(like) => format!("{within}{key} (did you mean {like}?)"),
            None => format!("{within}{key}"),
        })
        .collect();
    if !keys.is_empty() {
        job.report.remark("settings that have no counterpart were left out", keys.join(", "));
    }
}

/// A member that is there with another type is reported.
pub fn member<T>(job: &mut Job<'_>, object: &Value, key: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let value = read(&object[key]);
    if value.is_none() && !object[key].is_null() {
        job.report.remark("settings of the wrong type were left out", format!("{key}: {}", object[key]));
    }
    value
}

pub fn carry(job: &mut Job<'_>, config: &Value, provider: String) -> Result<Tz> {
    let named = member(job, config, "timezone", |zone| zone.as_str().map(String::from));
    let named = named.as_deref().unwrap_or("Asia/Shanghai");
    let unknown =
        |_| Error::invalid(format!("config.json: {named:?} is not a time zone; write one such as \"Asia/Shanghai\""));
    let zone = Tz::from_str_insensitive(named.trim()).map_err(unknown)?;
    pass_over(job, "", config, &CARRIED);
    pass_over(job, "batching.", &config["batching"], &BATCHING);
    pass_over(job, "context.", &config["context"], &["keepPastThinking"]);
    if let Some(persona) = object(&find(&job.source, "deployment.json"), &mut job.report)?["bot"].as_str() {
        job.report.remark("the Persona `companion` takes the place of the old one", persona);
    }

    let [quiet_gap_ms, min_age_ms, max_age_ms, max_size] =
        BATCHING.map(|key| member(job, &config["batching"], key, |number| u32::try_from(number.as_u64()?).ok()));
    let usual = Batching::default();
    let batching = Batching {
        quiet_gap_ms: quiet_gap_ms.unwrap_or(usual.quiet_gap_ms),
        min_age_ms: min_age_ms.unwrap_or(usual.min_age_ms),
        max_age_ms: max_age_ms.unwrap_or(usual.max_age_ms),
        max_size: max_size.unwrap_or(usual.max_size),
        ..usual
    };
    let keep_past_thinking = member(job, &config["context"], "keepPastThinking", Value::as_bool);
    let persona = "companion".into();
    job.bot.write_settings(FirstSettings { provider, persona, zone, batching, keep_past_thinking })?;
    Ok(zone)
}

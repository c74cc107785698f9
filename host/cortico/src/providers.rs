//! Providers and their keys, which go into the home's own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use insula_core::{Price, Result};
use insula_providers::{Kind, ProviderConfig};
use insula_runtime::transfer::{Additions, Secrets, check_provider_name, read_secrets};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::job::Job;
use crate::reading::{find, name_of, object, sorted};
use crate::settings::{member, pass_over};

/// The name itself if it is free or already holds the same, and otherwise the first numbered one that is.
fn free_name(name: &str, is_usable: impl Fn(&str) -> bool) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| is_usable(name)).unwrap_or_default()
}

fn price(definition: &Value) -> Option<Price> {
    let mut price = Map::new();
    for key in ["models", "currency", "basis"] {
        price.extend(definition.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    for rule in definition["rules"].as_array()? {
        let meter = rule["meter"].as_str()?.replace("Input", "_input").replace("Write", "_write");
        price.insert(meter, rule["perMillion"].clone());
    }
    serde_json::from_value::<Price>(price.into()).ok().filter(|price| price.check().is_ok())
}

fn keys_in(directory: &Path) -> Result<Secrets> {
    read_secrets(&find(directory, ".env"))
}

fn provider(job: &mut Job<'_>, name: &str, entry: &Value) -> ProviderConfig {
    let (spec, text) = (&entry["spec"], |value: &Value| {
        value.as_str().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    });
    let kind = match text(&entry["kind"]).unwrap_or_default().to_lowercase() {
        kind if kind.contains("responses") => Kind::OpenaiResponses,
        kind if kind.contains("anthropic") || kind.contains("claude") => Kind::Anthropic,
        kind => {
            job.report.remark("providers of other kinds became `openai-chat`; test them", format!("{name}: {kind}"));
            Kind::OpenaiChat
        }
    };
    let known = ["kind", "baseUrl", "secret", "spec", "serviceTier", "pricing", "multimodal"];
    pass_over(job, &format!("{name}."), entry, &known);
    let known = ["model", "thinking", "reasoningEffort", "temperature", "maxTokens", "contextWindow"];
    pass_over(job, &format!("{name}.spec."), spec, &known);
    let mut prices = Vec::new();
    for definition in entry["pricing"].as_array().into_iter().flatten() {
        pass_over(job, &format!("{name}.pricing."), definition, &["models", "currency", "basis", "rules", "source"]);
        match price(definition) {
            Some(price) => prices.push(price),
            None => job.report.remark("prices that cannot be read were left out", name),
        }
    }
    ProviderConfig {
        kind,
        base_url: text(&entry["baseUrl"]),
        model: text(&spec["model"]),
        secret: text(&entry["secret"]),
        context_window: member(job, spec, "contextWindow", Value::as_u64),
        max_tokens: member(job, spec, "maxTokens", Value::as_u64),
        temperature: member(job, spec, "temperature", Value::as_f64),
        thinking: member(job, spec, "thinking", Value::as_bool),
        reasoning_effort: text(&spec["reasoningEffort"]),
        service_tier: text(&entry["serviceTier"]),
        multimodal: member(job, entry, "multimodal", Value::as_bool),
        prices,
        ..ProviderConfig::default()
    }
}

/// Also returns the name of the one that the bot is to use. Nothing that the home already has is changed.
pub fn carry(job: &mut Job<'_>, config: &Value) -> Result<(Additions, String)> {
    let mut entries: BTreeMap<String, (Value, PathBuf)> = BTreeMap::new();
    let inline = config["providers"].as_object().into_iter().flatten();
    entries.extend(inline.map(|(name, entry)| (name.clone(), (entry.clone(), job.source.clone()))));
    let shared = job.source.parent().map(|beside| find(beside, "providers")).filter(|shared| shared.is_dir());
    for directory in shared.as_deref().map(sorted).transpose()?.unwrap_or_default() {
        let entry =
            directory.is_dir().then(|| object(&find(&directory, "config.json"), &mut job.report)).transpose()?;
        entries.extend(entry.filter(Value::is_object).map(|entry| (name_of(&directory), (entry, directory))));
    }

    let (present, own_keys) = (job.bot.providers_of_home()?, keys_in(&job.source)?);
    let kept = job.bot.secrets_of_home()?;
    let (mut new, mut active, mut unused) = (Additions::default(), None, Vec::from_iter(own_keys.keys().cloned()));
    for (old_name, (entry, directory)) in entries {
        let mut provider = provider(job, &old_name, &entry);
        if let Err(why) = provider.check() {
            job.report.remark("providers that cannot be used were left out", format!("{old_name}: {why}"));
            continue;
        }
        if let Some(secret) = &mut provider.secret {
            unused.retain(|name| name != secret);
            let key = keys_in(&directory)?.get(secret.as_str()).or(own_keys.get(secret.as_str())).cloned();
            // No key may go to a server that it was never meant for, by way of a name that two providers share.
            let is_same =
                |held: &SecretString| key.as_ref().is_some_and(|key| key.expose_secret() == held.expose_secret());
            let is_for_another = |name: &str| {
                let mut others = present.values().chain(new.providers.values());
                others.any(|other| other.secret.as_deref() == Some(name) && other.base_url != provider.base_url)
            };
            *secret = free_name(secret, |name| {
                kept.get(name).or(new.secrets.get(name)).map_or_else(|| !is_for_another(name), is_same)
            });
            match key {
                Some(key) => drop(new.secrets.insert(secret.clone(), key)),
                None => job.report.remark("keys were not found; give them with `insula secret set`", &secret),
            }
        }
        let plain = old_name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let plain = if plain.starts_with(|c: char| c.is_ascii_lowercase()) { plain } else { format!("cortico{plain}") };
        let is_usable = |name: &str| {
            check_provider_name(name).is_ok()
                && present.get(name).or(new.providers.get(name)).is_none_or(|same| *same == provider)
        };
        let name = free_name(&plain[..plain.len().min(28)], is_usable);
        if name != old_name {
            job.report.remark("providers got another name", format!("{old_name} is now {name}"));
        }
        let wanted = config["activeProvider"].as_str().unwrap_or_default().trim();
        if wanted == old_name || (active.is_none() && wanted.eq_ignore_ascii_case(&old_name)) {
            active = Some(name.clone());
        }
        new.providers.insert(name, provider);
    }
    unused.iter().for_each(|name| job.report.remark("keys in .env that no provider names were left out", name));
    job.report.count("providers", new.providers.len());
    if active.is_none() {
        job.report
            .remark("no active provider was found, so the bot uses `offline`", "choose one with `insula provider use`");
    }
    Ok((new, active.unwrap_or("offline".into())))
}

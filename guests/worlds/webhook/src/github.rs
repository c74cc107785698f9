//! GitHub's deliveries. A payload is mostly API addresses and whole records of the same few accounts, which would cost
//! thousands of tokens each time, so those are taken out.

use insula_sdk::text::shorten;
use insula_sdk::{Error, NewEvent, Result, quote};
use readable_text::json::check_size;
use serde_json::{Map, Value};

const NAME_CHARS: usize = 100;
const STRING_CHARS: usize = 2000;
const LIST_ITEMS: usize = 20;
const PAYLOAD_CHARS: usize = 8000;
/// Addresses that a person would follow.
const LINKS: [&str; 4] = ["html_url", "target_url", "details_url", "browser_download_url"];

fn is_noise(key: &str, value: &Value) -> bool {
    let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    let is_address = (key == "url" || key.ends_with("_url")) && !LINKS.contains(&key);
    is_empty || is_address || ["node_id", "_links", "reactions", "installation"].contains(&key)
}

fn condense_members(members: Map<String, Value>) -> Value {
    let kept = members.into_iter().filter(|(key, value)| !is_noise(key, value));
    kept.map(|(key, value)| (key, condense(value))).collect()
}

fn condense(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            let name = ["login", "full_name"].iter().find_map(|key| members.get(*key)).cloned();
            name.map_or_else(|| condense_members(members), condense)
        }
        Value::Array(items) => {
            let more = (items.len() > LIST_ITEMS).then(|| format!("and {} more", items.len() - LIST_ITEMS).into());
            items.into_iter().take(LIST_ITEMS).map(condense).chain(more).collect()
        }
        Value::String(text) => shorten(&text, STRING_CHARS).into(),
        other => other,
    }
}

/// The body is JSON, or a form with the JSON in `payload`.
pub fn read(kind: &str, body: &str) -> Result<NewEvent> {
    let fields = || form_urlencoded::parse(body.as_bytes());
    let json = if body.starts_with('{') { None } else { fields().find(|(name, _)| name == "payload") };
    let json = json.as_ref().map_or(body, |(_, json)| json);
    check_size(json.as_bytes())?;
    let payload: Map<String, Value> = serde_json::from_str(json)
        .map_err(|why| Error::Invalid(format!("GitHub's payload must be a JSON object: {why}")))?;
    let payload = condense_members(payload);
    let named = |key: &str| payload[key].as_str().map(|name| shorten(name, NAME_CHARS));
    let mut text = format!("GitHub {}", quote(&shorten(kind, NAME_CHARS)));
    for (word, key) in [(",", "action"), (" in", "repository"), (" by", "sender")] {
        text.extend(named(key).map(|name| format!("{word} {}", quote(&name))));
    }
    let text = format!("{text}\n{}", shorten(&payload.to_string(), PAYLOAD_CHARS));
    // A ping only shows that the hook was set up.
    Ok(NewEvent { sender: named("sender"), store_only: kind == "ping", ..NewEvent::external("webhook.github", text) })
}

//! Bodies from any sender: our own JSON messages, or text that is kept whole.

use insula_sdk::{Error, NewEvent, Result, Trigger};
use readable_text::json::check_size;
use serde_json::{Map, Value};

fn event(text: &str) -> NewEvent {
    NewEvent::external("webhook.message", text)
}

/// An object is one of ours if it has `text` and nothing that we do not know, so another service's JSON stays whole.
fn as_message(value: &Value) -> Option<&Map<String, Value>> {
    let is_known = |key: &String| ["text", "sender", "trigger", "id"].contains(&key.as_str());
    value.as_object().filter(|object| object.get("text").is_some_and(Value::is_string) && object.keys().all(is_known))
}

fn read_message(message: &Map<String, Value>) -> Result<NewEvent> {
    let field = |name: &str| match message.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone()).filter(|text| !text.trim().is_empty())),
        Some(Value::Number(number)) => Ok(Some(number.to_string())),
        Some(_) => Err(Error::Invalid(format!("`{name}` must be a string"))),
    };
    let trigger = field("trigger")?.map(|name| match name.trim().to_ascii_lowercase().as_str() {
        "piggyback" => Ok(Trigger::Piggyback),
        "debounce" => Ok(Trigger::Debounce),
        "flush" => Ok(Trigger::Flush),
        "preempt" => Ok(Trigger::Preempt),
        "interrupt" => Ok(Trigger::Interrupt),
        _ => Err(Error::Invalid("`trigger` must be piggyback, debounce, flush, preempt or interrupt".into())),
    });
    let text = field("text")?.ok_or_else(|| Error::Invalid("`text` is empty".into()))?;
    let sender = field("sender")?;
    Ok(NewEvent { sender, trigger: trigger.transpose()?, dedupe_key: field("id")?, ..event(&text) })
}

pub fn text_of(body: &[u8]) -> Result<&str> {
    let text = str::from_utf8(body).map_err(|why| Error::Invalid(format!("the body is not UTF-8 text: {why}")))?;
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() {
        return Err(Error::Invalid("the body is empty".into()));
    }
    Ok(text)
}

pub fn read(text: &str) -> Result<Vec<NewEvent>> {
    // JSON that is too large to parse is no list of ours, and stays text.
    let json = check_size(text.as_bytes()).ok().and_then(|()| serde_json::from_str(text).ok()).unwrap_or(Value::Null);
    let messages = match &json {
        Value::Array(list) if list.is_empty() => return Err(Error::Invalid("the list is empty".into())),
        Value::Array(list) => list.iter().map(as_message).collect(),
        single => as_message(single).map(|message| vec![message]),
    };
    messages.map_or_else(|| Ok(vec![event(text)]), |messages| messages.into_iter().map(read_message).collect())
}

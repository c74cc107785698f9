//! Turns HTTP requests into events. The host has checked the bearer token before a request gets here.

use insula_sdk::{Error, NewEvent, Pair, Plugin, Prompt, Request, Response, Result, Trigger, events, mount};
use serde_json::{Map, Value, json};

const PROMPT: &str = "\
Events labelled `[{{id}}]` are messages that other programs sent you over HTTP. You cannot answer them there. \
{{about}}";

#[derive(Default)]
struct Webhook;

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

fn read_body(body: &[u8]) -> Result<Vec<NewEvent>> {
    let text = str::from_utf8(body).map_err(|why| Error::Invalid(format!("the body is not UTF-8 text: {why}")))?;
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() {
        return Err(Error::Invalid("the body is empty".into()));
    }
    let json = serde_json::from_str(text).unwrap_or(Value::Null);
    let messages = match &json {
        Value::Array(list) if list.is_empty() => return Err(Error::Invalid("the list is empty".into())),
        Value::Array(list) => list.iter().map(as_message).collect(),
        single => as_message(single).map(|message| vec![message]),
    };
    messages.map_or_else(|| Ok(vec![event(text)]), |messages| messages.into_iter().map(read_message).collect())
}

impl Plugin for Webhook {
    fn prompts(&self) -> Vec<Prompt> {
        let prompt = Prompt::world(PROMPT).variable("id", "The id that this World is mounted under.");
        vec![prompt.variable("about", "The setting `about`.")]
    }

    async fn variables(&self) -> Option<Vec<Pair>> {
        let settings: Value = insula_sdk::settings().unwrap_or_default();
        Some(vec![Pair::new("id", mount::id()), Pair::new("about", settings["about"].as_str().unwrap_or_default())])
    }

    async fn inbound(&self, request: Request) -> Result<Response> {
        if request.method != "POST" {
            return Ok(Response { status: 405, headers: vec![Pair::new("allow", "POST")], body: Vec::new() });
        }
        let receipts = events::push(read_body(&request.body)?, Vec::new()).await?;
        let cursors: Vec<_> = receipts.iter().map(|receipt| receipt.cursor).collect();
        match cursors[..] {
            [cursor] => Response::json(202, &json!({ "cursor": cursor })),
            _ => Response::json(202, &json!({ "cursor": cursors.last(), "cursors": cursors })),
        }
    }
}

insula_sdk::export_world!(
    Webhook,
    r#"
id = "webhook"
description = "Turns HTTP requests from other programs into events."

[grants]
inbound = { bearer = "token" }

[secrets.token]
description = "The bearer token that senders must present."
required = true

[settings]
type = "object"
additionalProperties = false
properties.about = { type = "string", default = "", description = "Tells the bot who sends these and what to do with them." }
"#
);

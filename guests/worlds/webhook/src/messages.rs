//! Bodies from any sender: our own JSON messages, or text that is kept whole.

use insula_sdk::text::fingerprint;
use insula_sdk::{Error, NewEvent, Result, Trigger};
use readable_text::json::check_size;
use serde_json::{Map, Value};

const CONVERSATION: &str = "conversation";
const MEMBERS: [&str; 5] = ["text", "sender", "trigger", "id", CONVERSATION];
/// The host's limits.
const KEY_BYTES: usize = 256;
const DEDUPE_KEY_BYTES: usize = 512;
/// From here on, two numbers that are no 64-bit integers can be read as one.
const EXACT_BELOW: f64 = 1e15;

/// An event, and the sender's key for its conversation.
pub struct Message {
    pub event: NewEvent,
    pub conversation: Option<String>,
}

/// Whether the member `conversation` is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Routing {
    Separate,
    Shared,
}

impl From<NewEvent> for Message {
    fn from(event: NewEvent) -> Self {
        Self { event, conversation: None }
    }
}

impl Message {
    /// The host keeps one set of dedupe keys for all of a mount's conversations, so a guest's carry its key.
    pub fn into_event(self) -> NewEvent {
        let Self { mut event, conversation: Some(key) } = self else { return self.event };
        event.dedupe_key = event.dedupe_key.map(|id| match format!("conversation:{}:{key}:{id}", key.len()) {
            whole if whole.len() <= DEDUPE_KEY_BYTES => whole,
            _ => format!("conversation:{}:{key}#{:x}", key.len(), fingerprint(&id)),
        });
        event.in_conversation(&key, &key)
    }
}

fn invalid<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(why.into()))
}

fn event(text: &str) -> NewEvent {
    NewEvent::external("webhook.message", text)
}

/// An object is one of ours if it has `text` and nothing that we do not know, so another service's JSON stays whole.
fn as_message(value: &Value, routing: Routing) -> Option<&Map<String, Value>> {
    let is_known =
        |key: &String| MEMBERS.contains(&key.as_str()) && (key != CONVERSATION || routing == Routing::Separate);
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

/// Null is refused too, since a sender that has lost its key must not write to the owner's conversation.
fn key_of(conversation: &Value) -> Result<String> {
    let key = match conversation {
        Value::String(key) => key.clone(),
        Value::Number(number) if number.is_f64() && number.as_f64().is_some_and(|size| size.abs() >= EXACT_BELOW) => {
            return invalid("`conversation` is too large a number to be read exactly, so send it as a string");
        }
        Value::Number(number) => number.to_string(),
        _ => return invalid("`conversation` must be a string or a number"),
    };
    let bytes = key.len();
    if !(1..=KEY_BYTES).contains(&bytes) {
        return invalid(format!("`conversation` must have 1 to {KEY_BYTES} bytes, and has {bytes}"));
    }
    Ok(key)
}

/// One item of a body in which some have a `conversation`. `whole` is the body, if that is no list.
fn read_routed(item: &Value, whole: Option<&str>) -> Result<Message> {
    let conversation = item.get(CONVERSATION).map(key_of).transpose()?;
    let has_others = item.as_object().is_some_and(|object| object.keys().any(|key| !MEMBERS.contains(&key.as_str())));
    let event = match as_message(item, Routing::Separate) {
        Some(message) => read_message(message)?,
        None if conversation.is_none() => {
            return invalid("an item of the list has no `conversation`, unlike another, and is no message");
        }
        None if has_others => whole.map_or_else(|| event(&item.to_string()), event),
        None => return invalid("a message with `conversation` needs a string as its `text`"),
    };
    Ok(Message { event, conversation })
}

fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}

fn parse(text: &str) -> Result<Value> {
    check_size(text.as_bytes())?;
    Ok(serde_json::from_str(text)?)
}

/// Of JSON that cannot be read, only the looks can tell.
fn seems_routed(text: &str) -> bool {
    let is_a_member = |after: &str| after.trim_start().starts_with(':');
    text.starts_with(['{', '[']) && text.split("\"conversation\"").skip(1).any(is_a_member)
}

fn is_routed(json: &Value) -> bool {
    items(json).iter().any(|item| item.get(CONVERSATION).is_some())
}

pub fn names_a_conversation(text: &str, routing: Routing) -> bool {
    routing == Routing::Separate && seems_routed(text) && parse(text).ok().is_none_or(|json| is_routed(&json))
}

pub fn text_of(body: &[u8]) -> Result<&str> {
    let text = str::from_utf8(body).map_err(|why| Error::Invalid(format!("the body is not UTF-8 text: {why}")))?;
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() {
        return invalid("the body is empty");
    }
    Ok(text)
}

pub fn read(text: &str, routing: Routing) -> Result<Vec<Message>> {
    let json = match parse(text) {
        Err(why) if routing == Routing::Separate && seems_routed(text) => {
            let why = why.message();
            return invalid(format!("the body has a `conversation`, but cannot be read as JSON: {why}"));
        }
        // JSON that is too large to parse is no list of ours, and stays text.
        json => json.unwrap_or_default(),
    };
    if items(&json).is_empty() {
        return invalid("the list is empty");
    }
    if routing == Routing::Separate && is_routed(&json) {
        return items(&json).iter().map(|item| read_routed(item, json.is_object().then_some(text))).collect();
    }
    match items(&json).iter().map(|item| as_message(item, routing)).collect::<Option<Vec<_>>>() {
        Some(messages) => messages.into_iter().map(|message| read_message(message).map(Message::from)).collect(),
        None => Ok(vec![event(text).into()]),
    }
}

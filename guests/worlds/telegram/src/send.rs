//! The tool that speaks.

use std::time::Duration;

use insula_chat::{Attached, Chat, Id, Limit, Part, Room, Unsent, Upload};
use insula_sdk::{Error, Result, ToolCall, ToolResult, cancellable, sleep};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::api::{Api, Fault};

const TEXT: Limit = Limit::Utf16(4096);
const CAPTION: Limit = Limit::Utf16(1024);
const FILES: usize = 10;
/// For all the files of one call, which are in memory together.
const UPLOAD_BYTES: usize = 50_000_000;
const PHOTO_BYTES: usize = 10_000_000;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const PAUSES: usize = 3;

type Fields = Map<String, Value>;

#[derive(Deserialize, JsonSchema)]
pub struct Outgoing {
    /// The id of a chat, or of a person to write to in private.
    chat: Id,
    /// Plain text.
    text: Option<String>,
    /// The id of a message in that chat to reply to.
    reply_to: Option<Id>,
    /// The topic, in a chat whose messages name one.
    topic: Option<Id>,
    /// Up to 10 photos or other files.
    files: Option<Vec<Attached>>,
}

#[derive(Deserialize)]
struct Sent {
    message_id: i64,
}

fn number(what: &str, id: &str) -> Result<i64> {
    id.parse().map_err(|_| Error::Invalid(format!("`{what}` must be a number, so nothing was sent")))
}

pub fn address(room: &Room) -> Result<Fields> {
    let mut fields = Fields::from_iter([("chat_id".into(), number("chat", &room.id)?.into())]);
    if let Some(topic) = &room.topic {
        fields.insert("message_thread_id".into(), number("topic", topic)?.into());
    }
    Ok(fields)
}

/// The text goes with the first file if it fits a caption, and else before the files.
async fn parts(text: &str, files: Vec<Attached>) -> Result<Vec<Part>> {
    let is_caption = !files.is_empty() && CAPTION.holds(text.trim());
    let mut caption = is_caption.then(|| text.trim().to_owned());
    let mut parts = if is_caption { Vec::new() } else { Part::split(text, TEXT) };
    for file in Upload::read_all(files, FILES, UPLOAD_BYTES).await? {
        parts.push(Part { text: caption.take().unwrap_or_default(), files: vec![file] });
    }
    Ok(parts)
}

pub async fn send(chat: &Chat, outgoing: Outgoing, call: ToolCall) -> Result<ToolResult> {
    let room = Room { topic: Id::given(outgoing.topic), ..chat.room(&outgoing.chat.0)? };
    let address = address(&room)?;
    let reply_to = Id::given(outgoing.reply_to).map(|id| number("reply_to", &id)).transpose()?;
    let parts = parts(&outgoing.text.unwrap_or_default(), outgoing.files.unwrap_or_default()).await?;
    let api = Api::open()?;
    let send = async |index, part: &Part| {
        let mut fields = address.clone();
        if let Some(id) = reply_to.filter(|_| index == 0) {
            fields.insert("reply_parameters".into(), json!({ "message_id": id, "allow_sending_without_reply": true }));
        }
        let sent = cancellable(call.id, send_patiently(&api, &fields, part)).await?.map_err(Unsent::from)?;
        Ok(Some(sent.message_id.to_string()))
    };
    chat.say(&call, &room, parts, send).await
}

/// Only a request that flood control has turned away is repeated. Any other may have had its effect.
async fn send_patiently(api: &Api, fields: &Fields, part: &Part) -> Result<Sent, Fault> {
    for _ in 0..PAUSES {
        match send_part(api, fields.clone(), part).await {
            Err(Fault::Refusal { code: 429, retry_after: Some(pause), .. }) if pause <= LONGEST_PAUSE => {
                sleep(pause).await
            }
            outcome => return outcome,
        }
    }
    send_part(api, fields.clone(), part).await
}

async fn send_part(api: &Api, mut fields: Fields, part: &Part) -> Result<Sent, Fault> {
    let Some(file) = part.files.first() else {
        fields.insert("text".into(), part.text.as_str().into());
        return api.call("sendMessage", &fields.into()).await;
    };
    fields.extend((!part.text.is_empty()).then(|| ("caption".into(), part.text.as_str().into())));
    if ["image/jpeg", "image/png", "image/webp"].contains(&file.mime.as_str()) && file.bytes.len() <= PHOTO_BYTES {
        match api.upload("sendPhoto", &fields, ("photo", file)).await {
            // Telegram takes a picture of odd proportions only as a file.
            Err(fault) if fault.code() == Some(400) => {}
            outcome => return outcome,
        }
    }
    api.upload("sendDocument", &fields, ("document", file)).await
}

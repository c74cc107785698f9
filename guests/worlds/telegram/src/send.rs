//! The tool that speaks.

use std::time::Duration;

use insula_chat::{Abilities, Attached, Chat, Id, Limit, Part, Room, Unsent, Upload, render_markdown};
use insula_sdk::{Error, Result, ToolCall, ToolResult, conversations, sleep};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::api::{Api, Fault};
use crate::entities;
use crate::recent::Recent;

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
    /// Markdown.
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
    message_thread_id: Option<i64>,
    #[serde(default)]
    is_topic_message: bool,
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

fn is_photo(file: &Upload) -> bool {
    ["image/jpeg", "image/png", "image/webp"].contains(&file.mime.as_str()) && file.bytes.len() <= PHOTO_BYTES
}

/// The text goes with the first file if it fits a caption, and else before the files. Photos in a row make an album.
async fn parts(markdown: &str, files: Vec<Attached>) -> Result<Vec<Part>> {
    let mut pieces = render_markdown(markdown, Abilities::All).split(TEXT, |piece| entities::fit(piece, TEXT));
    let is_caption = !files.is_empty() && matches!(&pieces[..], [only] if entities::fit(only, CAPTION));
    let mut caption = pieces.pop_if(|_| is_caption);
    let mut parts: Vec<_> = pieces.into_iter().map(Part::from).collect();
    for file in Upload::read_all(files, FILES, UPLOAD_BYTES).await? {
        match parts.last_mut().filter(|last| last.files.last().is_some_and(is_photo) && is_photo(&file)) {
            Some(album) => album.files.push(file),
            None => parts.push(Part { words: caption.take().unwrap_or_default(), files: vec![file] }),
        }
    }
    Ok(parts)
}

pub async fn send(chat: &'static Chat, recent: &Recent, outgoing: Outgoing, call: ToolCall) -> Result<ToolResult> {
    let room = chat.room(&conversations::of_call(call.id)?, &outgoing.chat.0)?;
    let reply_to = Id::given(outgoing.reply_to).map(|id| number("reply_to", &id)).transpose()?;
    let topic = Id::given(outgoing.topic).or_else(|| recent.topic_of(&room.id, reply_to?));
    let room = Room { topic, ..room };
    let mut address = address(&room)?;
    let parts = parts(&outgoing.text.unwrap_or_default(), outgoing.files.unwrap_or_default()).await?;
    let api = Api::open()?;
    let send = async move |index, part: &Part| {
        let mut fields = address.clone();
        if let Some(id) = reply_to.filter(|_| index == 0) {
            fields.insert("reply_parameters".into(), json!({ "message_id": id, "allow_sending_without_reply": true }));
        }
        let sent = send_in_any_form(&api, fields, part).await.map_err(Unsent::from)?;
        // A reply goes to the topic of what it answers, and the further parts must follow it.
        if let Some(topic) = sent.message_thread_id.filter(|_| sent.is_topic_message) {
            address.insert("message_thread_id".into(), topic.into());
        }
        Ok(Some(sent.message_id.to_string()))
    };
    insula_chat::say(chat, &call, room, parts, send).await
}

/// If Telegram objects to a message with formatting, it goes without.
async fn send_in_any_form(api: &Api, mut fields: Fields, part: &Part) -> Result<Sent, Fault> {
    let (text, formatting) = if part.files.is_empty() { ("text", "entities") } else { ("caption", "caption_entities") };
    if !part.words.spans.is_empty() {
        let mut formatted = fields.clone();
        formatted.insert(text.into(), part.words.text.as_str().into());
        formatted.insert(formatting.into(), entities::of(&part.words).into());
        match send_patiently(api, &formatted, part).await {
            Err(fault) if fault.code() == Some(400) => {}
            outcome => return outcome,
        }
    }
    fields.extend((!part.words.text.is_empty()).then(|| (text.into(), part.words.with_addresses().into())));
    send_patiently(api, &fields, part).await
}

/// Only a request that flood control has turned away is repeated. Any other may have had its effect.
async fn send_patiently(api: &Api, fields: &Fields, part: &Part) -> Result<Sent, Fault> {
    for _ in 0..PAUSES {
        match send_part(api, fields, part).await {
            Err(Fault::Refusal { code: 429, retry_after: Some(pause), .. }) if pause <= LONGEST_PAUSE => {
                sleep(pause).await
            }
            outcome => return outcome,
        }
    }
    send_part(api, fields, part).await
}

async fn send_part(api: &Api, fields: &Fields, part: &Part) -> Result<Sent, Fault> {
    let Some(first) = part.files.first() else { return api.call("sendMessage", &fields.clone().into()).await };
    if is_photo(first) {
        match upload(api, fields, &part.files, ("sendPhoto", "photo")).await {
            // Telegram takes a picture of odd proportions only as a file.
            Err(fault) if fault.code() == Some(400) => {}
            outcome => return outcome,
        }
    }
    upload(api, fields, &part.files, ("sendDocument", "document")).await
}

/// `method` is the one for a single file of that kind. Of an album, it gives the first message.
async fn upload(api: &Api, fields: &Fields, files: &[Upload], (method, kind): (&str, &str)) -> Result<Sent, Fault> {
    if let [file] = files {
        return api.upload(method, fields, &[(kind.into(), file)]).await;
    }
    let named: Vec<_> = files.iter().enumerate().map(|(index, file)| (format!("file{index}"), file)).collect();
    let mut fields = fields.clone();
    // The first one takes the caption.
    let item = |(name, _): &(String, &Upload)| {
        let caption = ["caption", "caption_entities"].into_iter().filter_map(|key| Some((key, fields.remove(key)?)));
        Value::from_iter(caption.chain([("type", kind.into()), ("media", format!("attach://{name}").into())]))
    };
    let media = named.iter().map(item).collect();
    fields.insert("media".into(), media);
    let sent: Vec<Sent> = api.upload("sendMediaGroup", &fields, &named).await?;
    sent.into_iter().next().ok_or_else(|| Error::Failed("Telegram named no message for the album".into()).into())
}

//! The tool that speaks.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use insula_chat::{Attached, Chat, Form, Id, Limit, Part, Room, Styled, Unsent, Upload, split_markdown};
use insula_sdk::conversations::{self, Audience};
use insula_sdk::http::Request;
use insula_sdk::{Error, Result, ToolCall, ToolResult, sleep};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::api::{Api, Fault, UPLOAD_SILENCE};
use crate::channels::{address_of, is_private_thread, snowflake};
use crate::state::Discord;
use crate::types::{Identified, Snowflake};

const TEXT: Limit = Limit::Utf16(2000);
const FILES: usize = 10;
/// Discord's limit for one request. It has a lower one for each file, which depends on the server.
const UPLOAD_BYTES: usize = 25 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(Deserialize, JsonSchema)]
pub struct Outgoing {
    /// The id of a channel or thread, or of a person to write to in private.
    chat: Id,
    /// Markdown.
    text: Option<String>,
    /// The id of a message in that chat to reply to.
    reply_to: Option<Id>,
    /// Up to 10 pictures or other files.
    files: Option<Vec<Attached>>,
}

/// A channel is looked up even if it is listed, since a thread can belong to another's conversation.
async fn room_of(world: &Discord, chat: &Chat, api: &Api<'_>, id: &str) -> Result<Room> {
    let person = Room::direct(id, "");
    match Snowflake::parse(id) {
        Some(channel) if !chat.listens(&person) => Ok(world.channels.room(chat, api, channel, None).await?),
        _ => Ok(person),
    }
}

pub async fn send(
    world: &'static Discord,
    chat: &'static Chat,
    outgoing: Outgoing,
    call: ToolCall,
) -> Result<ToolResult> {
    let api = Api::open(&world.limits)?;
    let audience = conversations::of_call(call.id)?;
    let room = room_of(world, chat, &api, &outgoing.chat.0).await?;
    chat.check_room(&audience, &room)?;
    // A mention brings a person into a private thread.
    let may_mention = audience == Audience::Owner || !is_private_thread(&room);
    let reply_to = Id::given(outgoing.reply_to).map(|id| snowflake("reply_to", &id)).transpose()?;
    let files = Upload::read_all(outgoing.files.unwrap_or_default(), FILES, UPLOAD_BYTES).await?;
    let pieces = split_markdown(&outgoing.text.unwrap_or_default(), TEXT);
    let parts = Part::ending_with(files, pieces.into_iter().map(Styled::plain));
    let receiver = room.clone();
    let send = async move |index, part: &Part| {
        let channel = address_of(&api, world.ledger.position().bot, &receiver).await;
        let channel = channel.map_err(|fault| Unsent::Refused(fault.why()))?;
        let request = request(&api, channel, part, reply_to.filter(|_| index == 0), may_mention)?;
        let sent = post(chat, &api, &request).await?;
        Ok(Some(sent.id.to_string()))
    };
    insula_chat::say(chat, &call, room, parts, send).await
}

fn request(
    api: &Api,
    channel: Snowflake,
    part: &Part,
    reply_to: Option<Snowflake>,
    may_mention: bool,
) -> Result<Request, Error> {
    let mentioned = Vec::from_iter(may_mention.then_some("users"));
    let mut message = json!({
        "content": part.words.text,
        // Whoever talks the model into writing @everyone gets only the word.
        "allowed_mentions": { "parse": mentioned, "replied_user": true },
        "nonce": RandomState::new().hash_one(()).to_string(),
        "enforce_nonce": true,
    });
    if let Some(id) = reply_to {
        message["message_reference"] = json!({ "message_id": id, "fail_if_not_exists": false });
    }
    let request = api.request("POST", &format!("channels/{channel}/messages"));
    if part.files.is_empty() {
        return request.json(&message);
    }
    let files = part.files.iter().enumerate();
    message["attachments"] = files.clone().map(|(id, file)| json!({ "id": id, "filename": file.name })).collect();
    let form = Form::default().field("payload_json", &message.to_string());
    Ok(files
        .fold(form, |form, (id, file)| form.file(&format!("files[{id}]"), file))
        .into_body_of(request.timeout(UPLOAD_SILENCE)))
}

/// The nonce makes a second try safe: Discord answers it with the first message, if that arrived.
async fn post(chat: &Chat, api: &Api<'_>, request: &Request) -> Result<Identified, Unsent> {
    let fault: Fault = match api.call(request).await {
        Ok(sent) => return Ok(sent),
        Err(fault) => fault,
    };
    if fault.is_uncertain() {
        sleep(RETRY_PAUSE).await;
        return api.call(request).await.map_err(|_| fault.into());
    }
    // The lamp should say so too.
    if fault.status() == Some(401) && chat.is_online() {
        chat.reconnect();
    }
    Err(fault.into())
}

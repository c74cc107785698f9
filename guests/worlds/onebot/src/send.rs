//! The two tools that speak: one drafts, and one confirms.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_chat::{Abilities, Attached, Chat, Id, Limit, Part, Room, RoomKind, Unsent, Upload, render_markdown};
use insula_sdk::conversations::{self, Audience};
use insula_sdk::events::{self, DrainFilter};
use insula_sdk::{Cursor, Error, Result, ToolCall, ToolResult, timeout};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{not_connected, text_of, wire_id};
use crate::drafts::Draft;
use crate::origin::check_quotable;
use crate::settings::Settings;
use crate::state::OneBot;

const PICTURES: usize = 9;
/// For all the pictures of a draft, which go in one frame.
const PICTURE_BYTES: usize = 10 << 20;
const FILES: usize = 5;
/// For all the files of a draft. Ten drafts can be in memory together.
const FILE_BYTES: usize = 10 << 20;
const MENTIONS: usize = 20;
/// How long a draft waits for a message whose picture is still being fetched.
const CATCHING_UP: Duration = Duration::from_secs(5);
const SENDING: Duration = Duration::from_secs(60);
/// The server is silent until QQ has the whole file.
const UPLOADING: Duration = Duration::from_secs(600);

#[derive(Deserialize, JsonSchema)]
pub struct Wording {
    /// The id of the group to write in.
    group: Option<Id>,
    /// Instead of `group`, the id of a person to write to in private.
    person: Option<Id>,
    /// Markdown is made plain text.
    text: Option<String>,
    /// The id of a message in that chat to reply to.
    reply_to: Option<Id>,
    /// In a group, the ids of people to mention.
    mention: Option<Vec<Id>>,
    /// Up to 9.
    pictures: Option<Vec<Attached>>,
    /// Up to 5 of any type, which follow the message.
    files: Option<Vec<Attached>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Choice {
    /// The number that drafting gave.
    #[schemars(required)]
    draft: Option<Id>,
    /// The host's reply or notice comes with no draft. The model is not offered this.
    #[schemars(skip)]
    #[serde(flatten)]
    wording: Wording,
}

fn invalid<T>(why: &str) -> Result<T> {
    Err(Error::Invalid(format!("{why}, so nothing was drafted")))
}

impl Wording {
    async fn into_draft(self, world: &OneBot, chat: &Chat, audience: &Audience) -> Result<Draft> {
        // A group and a person can have the same number.
        let room = match (Id::given(self.group), Id::given(self.person)) {
            (Some(id), None) => Room::group(id, ""),
            (None, Some(id)) => Room::direct(id, ""),
            _ => return invalid("it needs either `group` or `person`"),
        };
        chat.check_room(audience, &room)?;
        let reply_to = Id::given(self.reply_to);
        if let Some(id) = reply_to.as_ref().filter(|_| *audience != Audience::Owner) {
            check_quotable(world.api().as_deref(), id, &room).await?;
        }
        let mentions: Vec<_> = self.mention.into_iter().flatten().filter_map(|id| Id::given(Some(id))).collect();
        // This also keeps out `all`, which would ring every phone in the group.
        if mentions.len() > MENTIONS || mentions.iter().any(|id| !id.parse::<u64>().is_ok_and(|number| number > 0)) {
            return invalid(&format!("`mention` takes up to {MENTIONS} QQ numbers"));
        }
        if room.kind == RoomKind::Direct && !mentions.is_empty() {
            return invalid("`mention` works only in a group");
        }
        let pictures = Upload::read_all(self.pictures.unwrap_or_default(), PICTURES, PICTURE_BYTES).await?;
        if let Some(other) = pictures.iter().find(|file| !file.mime.starts_with("image/")) {
            return invalid(&format!("one of `pictures` is {}, which belongs in `files`", other.mime));
        }
        let limit = Limit::Chars(insula_sdk::settings::<Settings>()?.message_chars);
        let pictures = pictures.into_iter().map(Upload::for_a_later_call).collect();
        let text = render_markdown(&self.text.unwrap_or_default(), Abilities::None);
        let mut parts = Part::ending_with(pictures, text.split(limit, |_| true));
        let messages = parts.len();
        if messages == 0 && !mentions.is_empty() {
            return invalid("`mention` needs a text or a picture");
        }
        for file in Upload::read_all(self.files.unwrap_or_default(), FILES, FILE_BYTES).await? {
            parts.push(Part { files: vec![file.for_a_later_call()], ..Part::default() });
        }
        Ok(Draft { room, reply_to, mentions, parts, messages })
    }
}

/// Takes the room's waiting messages off the queue. Handed back with the result, they follow it at once as events, with
/// their pictures. Only the main session takes events, so for others they stay where they are.
async fn arrived_meanwhile(world: &OneBot, chat: &Chat, room: &Room, call: &ToolCall) -> Result<Vec<Cursor>> {
    if call.turn.is_none() {
        return Ok(Vec::new());
    }
    let _the_rest_comes_later = timeout(CATCHING_UP, world.inbox.caught_up()).await;
    let meta = Some(json!({ "insula:chat": chat.key_of(room) }).to_string());
    let drained = events::drain(DrainFilter { meta, ..DrainFilter::default() }, Some(call.id)).await?;
    Ok(drained.iter().map(|event| event.cursor).collect())
}

pub async fn draft(world: &OneBot, chat: &Chat, wording: Wording, call: ToolCall) -> Result<ToolResult> {
    let audience = conversations::of_call(call.id)?;
    let draft = wording.into_draft(world, chat, &audience).await?;
    insula_chat::check_reply(chat, &audience, &draft.room, &draft.parts)?;
    let (label, hand_back) = (draft.room.label(), arrived_meanwhile(world, chat, &draft.room, &call).await?);
    let would_be_heard = call.turn.is_some() && chat.is_heard_by(&audience, &draft.room);
    let number = world.drafts.keep(&call, audience, draft)?;
    let advice = match hand_back.len() {
        0 if !would_be_heard => "Confirm it to send it.".into(),
        0 => "Nothing new has come from that chat. Confirm it to send it.".into(),
        count => format!(
            "That chat has gone on meanwhile: {count} new, shown next. Read that, and then confirm the draft, draft \
            again or leave it."
        ),
    };
    Ok(ToolResult { hand_back, ..format!("Draft {number} to {label} is not sent yet. {advice}").into() })
}

fn segment(kind: &str, field: &str, value: &str) -> Value {
    json!({ "type": kind, "data": { field: value } })
}

fn encoded(file: &Upload) -> String {
    format!("base64://{}", BASE64_STANDARD.encode(&file.bytes))
}

pub async fn confirm(
    world: &'static OneBot,
    chat: &'static Chat,
    choice: Choice,
    call: ToolCall,
) -> Result<ToolResult> {
    let audience = conversations::of_call(call.id)?;
    let Draft { room, reply_to, mentions, parts, messages } = match choice.draft {
        Some(Id(number)) => world.drafts.take(&call, &audience, &number)?,
        None if choice.wording.text.is_some() => choice.wording.into_draft(world, chat, &audience).await?,
        None => return Err(Error::Invalid("`draft` is missing, so nothing was sent".into())),
    };
    let (sending, uploading, receiver) = match room.kind {
        RoomKind::Group => ("send_group_msg", "upload_group_file", "group_id"),
        RoomKind::Direct => ("send_private_msg", "upload_private_file", "user_id"),
    };
    let id = wire_id(&room.id);
    let mut opening = Vec::from_iter(reply_to.map(|id| segment("reply", "id", &id)));
    opening.extend(mentions.iter().flat_map(|id| [segment("at", "qq", id), segment("text", "text", " ")]));
    let send = async move |index: usize, part: &Part| {
        let api = world.api().ok_or_else(not_connected)?;
        if let Some(file) = part.files.first().filter(|_| index >= messages) {
            api.upload(uploading, json!({ receiver: id, "file": encoded(file), "name": file.name }), UPLOADING).await?;
            return Ok(None);
        }
        // As an array, so that a CQ code in the text is only text.
        let mut message = std::mem::take(&mut opening);
        message.extend((!part.words.text.is_empty()).then(|| segment("text", "text", &part.words.text)));
        message.extend(part.files.iter().map(|file| segment("image", "file", &encoded(file))));
        let patience = if part.files.is_empty() { SENDING } else { UPLOADING };
        let sent = api.upload(sending, json!({ receiver: id, "message": message }), patience).await?;
        Ok::<_, Unsent>(text_of(&sent["message_id"]))
    };
    insula_chat::say(chat, &call, room, parts, send).await
}

//! Turns a OneBot event into a message.

use insula_chat::{Chat, Downloads, Message, NOTHING_TO_SHOW, Person, Reply, Room, RoomKind, lateness, text};
use insula_sdk::Result;
use insula_sdk::text::fingerprint;
use serde_json::Value;

use crate::api::{Api, text_of};
use crate::names::Names;
use crate::segments::Content;
use crate::settings::Settings;
use crate::state::OneBot;
use crate::{files, forwards, notices, origin};

/// Each may cost a request.
const MENTIONS: usize = 10;

pub struct Reader {
    world: &'static OneBot,
    chat: &'static Chat,
    names: Names,
}

/// The sender of an event, or of the message that `get_msg` gives.
fn sender_of(event: &Value) -> Option<Person> {
    let sender = &event["sender"];
    let name = [&event["anonymous"]["name"], &sender["card"], &sender["nickname"]].into_iter().find_map(text_of);
    Some(Person::new(text_of(&event["user_id"]).or_else(|| text_of(&sender["user_id"]))?, name.unwrap_or_default()))
}

/// The message that another answers, as far as the server still has it. Nothing is told of one from another room,
/// and only the id of one that may be.
async fn answered(api: Option<&Api>, id: String, room: &Room, me: &str) -> (Reply, Content) {
    let earlier = origin::message(api, &id).await;
    match origin::is_in(&id, &earlier, room, me).await.unwrap_or_default() {
        Some(true) => {}
        Some(false) => return Default::default(),
        None => return (Reply { id: Some(id), ..Reply::default() }, Content::default()),
    }
    let reply = Reply { id: Some(id), sender: sender_of(&earlier), ..Reply::default() };
    (reply, Content::of(&earlier["message"]).unwrap_or_default())
}

/// With `downloads`, all of the earlier message is given. The bot may never have seen it.
async fn filled(
    api: Option<&Api>,
    mut reply: Reply,
    mut content: Content,
    downloads: Option<&mut Downloads<'_>>,
) -> Reply {
    if let Some(downloads) = downloads {
        forwards::open(api, &mut content).await;
        (reply.in_full, reply.files) = (true, files::fetch(api, downloads, content.media).await);
    } else {
        content.notes.extend(content.media.iter().map(|file| file.kind.to_owned()));
        content.notes.extend(content.forwards.first().map(|_| "forwarded messages".into()));
    }
    Reply { text: content.text, notes: content.notes, ..reply }
}

impl Reader {
    pub fn new(world: &'static OneBot, chat: &'static Chat) -> Self {
        Self { world, chat, names: Names::default() }
    }

    fn malformed(&self, field: &str) -> Result<Option<Message>> {
        self.chat.trouble(text!(
            "A malformed message was skipped: it has no usable `{field}`.",
            "已跳过一条格式有误的消息：缺少可用的 `{field}`。",
        ));
        Ok(None)
    }

    /// Gives none for an event that the model need not or may not see.
    pub async fn read(&mut self, event: &Value) -> Result<Option<Message>> {
        let (api, me) = (self.world.api(), text_of(&event["self_id"]).unwrap_or_default());
        let api = api.as_deref();
        if event["post_type"] == "notice" {
            return Ok(self.notice(api, event, &me).await);
        }
        let Some(sender) = sender_of(event) else { return self.malformed("user_id") };
        let Some(mut content) = Content::of(&event["message"]) else { return self.malformed("message") };
        if sender.id == me {
            return Ok(None);
        }
        // A private message from a fellow member who is no friend can have a `group_id` too.
        let room = match (event["message_type"].as_str(), text_of(&event["group_id"])) {
            (Some("private"), _) => Room::direct(&sender.id, &sender.name),
            (Some("group"), Some(id)) => self.names.group(api, &id).await,
            (Some("group"), None) => return self.malformed("group_id"),
            _ => return self.malformed("message_type"),
        };
        if !self.chat.admits(&room).await? {
            return Ok(None);
        }
        if content.is_empty() {
            content.notes.push(NOTHING_TO_SHOW.into());
        }
        forwards::open(api, &mut content).await;
        let mentioned = self.mentioned(api, &room, &content, &me).await;

        let mut downloads = Downloads::new(self.chat, insula_sdk::settings::<Settings>()?.file_mib);
        let files = files::fetch(api, &mut downloads, content.media).await;
        let (mut addressed, mut reply) = (content.mentions.contains(&me), None);
        if let Some(id) = content.reply_to {
            let (earlier, its_content) = answered(api, id, &room, &me).await;
            addressed |= earlier.sender.as_ref().is_some_and(|sender| sender.id == me);
            let in_full = addressed || room.kind == RoomKind::Direct;
            reply = Some(filled(api, earlier, its_content, in_full.then_some(&mut downloads)).await);
        }
        let (id, time) = (text_of(&event["message_id"]), event["time"].as_i64().unwrap_or_default());
        // An id has only 32 bits, and a server may use it again.
        let identity = id.as_ref().map(|id| fingerprint(&format!("{me} {} {} {id}", room.id, sender.id)));
        Ok(Some(Message {
            text: content.text,
            notes: lateness(time.saturating_mul(1000)).into_iter().chain(mentioned).chain(content.notes).collect(),
            dedupe_key: identity.map(|identity| format!("{identity:x}:{time}")),
            quiet: false,
            addressed,
            room,
            sender,
            id,
            reply,
            files,
        }))
    }

    async fn mentioned(&mut self, api: Option<&Api>, room: &Room, content: &Content, me: &str) -> Vec<String> {
        let is_other = |id: &&String| room.kind == RoomKind::Group && *id != me && id.parse::<u64>().is_ok();
        let mut notes = Vec::new();
        for id in content.mentions.iter().filter(is_other).take(MENTIONS) {
            let member = self.names.member(api, &room.id, id).await;
            notes.extend((!member.name.is_empty()).then(|| format!("mentioning {}", member.label())));
        }
        notes
    }

    async fn notice(&mut self, api: Option<&Api>, event: &Value, me: &str) -> Option<Message> {
        let room = match text_of(&event["group_id"]) {
            Some(id) if self.chat.listens(&Room::group(&id, "")) => self.names.group(api, &id).await,
            Some(_) => return None,
            None => Some(Room::direct(text_of(&event["user_id"])?, "")).filter(|room| self.chat.listens(room))?,
        };
        notices::read(self.chat, event, room, me)
    }
}

//! Turns a OneBot event into a message.

use std::collections::BTreeMap;
use std::time::Duration;

use insula_chat::{Chat, Downloads, File, Message, Person, Reply, Room, RoomKind, lateness, note, text};
use insula_sdk::text::fingerprint;
use insula_sdk::{Instant, Result, clock};
use serde_json::{Value, json};

use crate::api::{text_of, wire_id};
use crate::segments::{Content, Media};
use crate::{OneBot, Settings};

/// A message goes on without a name or a quotation that takes longer.
const LOOK_UP: Duration = Duration::from_secs(3);
const NAME_LIFE_MS: i64 = 3_600_000;

pub enum Heard {
    Message(Message),
    /// From a listed room, and not worth waking the bot for.
    Aside(Message),
    Nothing,
}

pub struct Reader {
    world: &'static OneBot,
    chat: &'static Chat,
    /// Each group's name, with when it was asked for.
    names: BTreeMap<String, (String, Instant)>,
}

/// The sender of an event, or of the message that `get_msg` gives.
fn sender_of(event: &Value) -> Option<Person> {
    let sender = &event["sender"];
    let name = [&event["anonymous"]["name"], &sender["card"], &sender["nickname"]].into_iter().find_map(text_of);
    Some(Person::new(text_of(&event["user_id"]).or_else(|| text_of(&sender["user_id"]))?, name.unwrap_or_default()))
}

impl Reader {
    pub fn new(world: &'static OneBot, chat: &'static Chat) -> Self {
        Self { world, chat, names: BTreeMap::new() }
    }

    async fn look_up(&self, action: &str, params: Value) -> Option<Value> {
        self.world.api()?.call(action, params, LOOK_UP).await.ok()
    }

    fn malformed(&self, field: &str) -> Result<Heard> {
        self.chat.trouble(text!(
            "A malformed message was skipped: it has no usable `{field}`.",
            "已跳过一条格式有误的消息：缺少可用的 `{field}`。",
        ));
        Ok(Heard::Nothing)
    }

    async fn group(&mut self, id: String) -> Room {
        let now = clock::now();
        if self.names.get(&id).is_none_or(|(_, asked)| now - asked > NAME_LIFE_MS) {
            let group = self.look_up("get_group_info", json!({ "group_id": wire_id(&id) })).await;
            let name = group.and_then(|group| text_of(&group["group_name"])).unwrap_or_default();
            self.names.retain(|_, (_, asked)| now - *asked <= NAME_LIFE_MS);
            self.names.insert(id.clone(), (name, now));
        }
        let name = self.names.get(&id).map(|(name, _)| name.clone());
        Room::group(id, name.unwrap_or_default())
    }

    pub async fn read(&mut self, event: &Value) -> Result<Heard> {
        let me = text_of(&event["self_id"]).unwrap_or_default();
        if event["post_type"] == "notice" {
            return Ok(self.notice(event, &me).await);
        }
        let Some(sender) = sender_of(event) else { return self.malformed("user_id") };
        let Some(content) = Content::of(&event["message"], &me) else { return self.malformed("message") };
        if sender.id == me || content.is_empty() {
            return Ok(Heard::Nothing);
        }
        // A private message from a fellow member who is no friend can have a `group_id` too.
        let room = match (event["message_type"].as_str(), text_of(&event["group_id"])) {
            (Some("private"), _) => Room::direct(&sender.id, &sender.name),
            (Some("group"), Some(id)) => self.group(id).await,
            (Some("group"), None) => return self.malformed("group_id"),
            _ => return self.malformed("message_type"),
        };
        if !self.chat.admits(&room).await? {
            return Ok(Heard::Nothing);
        }

        let reply = match content.reply_to {
            Some(id) => Some(self.answered(id, &me).await),
            None => None,
        };
        let answers_me = reply.as_ref().and_then(|reply| reply.sender.as_ref()).is_some_and(|sender| sender.id == me);
        let (id, time) = (text_of(&event["message_id"]), event["time"].as_i64().unwrap_or_default());
        // An id has only 32 bits, and a server may use it again.
        let identity = id.as_ref().map(|id| fingerprint(&format!("{me} {} {} {id}", room.id, sender.id)));
        Ok(Heard::Message(Message {
            addressed: content.mentions_me || answers_me,
            text: content.text,
            notes: lateness(time.saturating_mul(1000)).into_iter().chain(content.notes).collect(),
            files: self.files(content.media).await?,
            dedupe_key: identity.map(|identity| format!("{identity:x}:{time}")),
            room,
            sender,
            id,
            reply,
        }))
    }

    async fn answered(&self, id: String, me: &str) -> Reply {
        let earlier = self.look_up("get_msg", json!({ "message_id": wire_id(&id) })).await.unwrap_or_default();
        let text = Content::of(&earlier["message"], me).unwrap_or_default().text;
        Reply { id, sender: sender_of(&earlier), text }
    }

    async fn files(&self, media: Vec<Media>) -> Result<Vec<File>> {
        let mut downloads = Downloads::new(self.chat, insula_sdk::settings::<Settings>()?.file_mib);
        let mut files = Vec::new();
        for Media { kind, name, url, size } in media {
            files.push(match url {
                Some(url) => File { name, ..downloads.fetch(kind, &url, size).await },
                None => File { kind, name, mime: String::new(), content: Err("the server gave no URL".into()) },
            });
        }
        Ok(files)
    }

    async fn notice(&mut self, event: &Value, me: &str) -> Heard {
        let field = |name: &str| text_of(&event[name]).unwrap_or_default();
        let user = field("user_id");
        let mut room = text_of(&event["group_id"]).map_or_else(|| Room::direct(&user, ""), |id| Room::group(id, ""));
        if !self.chat.listens(&room) {
            return Heard::Nothing;
        }
        if room.kind == RoomKind::Group {
            room = self.group(room.id).await;
        }
        let label = room.label();
        let deed = |who: String, note| Message {
            room,
            sender: Person::new(who, ""),
            notes: vec![note],
            dedupe_key: Some(format!("notice:{:x}", fingerprint(&event.to_string()))),
            ..Message::default()
        };
        match (field("notice_type").as_str(), field("sub_type").as_str()) {
            ("group_recall" | "friend_recall", _) => {
                let who = text_of(&event["operator_id"]).unwrap_or(user);
                return Heard::Aside(deed(who, note("recalling message", &field("message_id"))));
            }
            ("notify", "poke") if field("target_id") == me && user != me => {
                return Heard::Message(Message { addressed: true, ..deed(user, "poking you".into()) });
            }
            ("group_ban", "ban") if user == me => {
                self.chat.trouble(text!("The bot was muted in {label}.", "机器人在 {label} 被禁言。"));
            }
            ("group_decrease", "kick_me") => {
                self.chat.trouble(text!("The bot was removed from {label}.", "机器人已被移出 {label}。"));
            }
            _ => {}
        }
        Heard::Nothing
    }
}

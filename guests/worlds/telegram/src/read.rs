//! Turns an update into a message.

use std::time::Duration;

use insula_chat::{Chat, File, Message, Person, Reply, Room, lateness, note, text};
use insula_sdk::{Error, Result, sleep};

use crate::api::{Api, Fault};
use crate::types::{self, Entity, Media, Membership, Update, User};

const LINKS: usize = 10;
const DOWNLOAD_PAUSE: Duration = Duration::from_secs(1);

pub struct Reader<'a> {
    pub chat: &'a Chat,
    pub api: &'a Api,
    pub me: &'a User,
}

fn room_of(chat: &types::Chat) -> Room {
    let (id, name) = (chat.id.to_string(), chat.names.full());
    if chat.kind == "private" { Room::direct(id, name) } else { Room::group(id, name) }
}

fn sender_of(message: &types::Message) -> Person {
    let (id, names) = match (&message.sender_chat, &message.from) {
        (Some(chat), _) => (chat.id, &chat.names),
        (None, Some(user)) => (user.id, &user.names),
        (None, None) => (message.chat.id, &message.chat.names),
    };
    Person::new(id.to_string(), names.full())
}

/// In a forum, a message that answers nobody is given as a reply to its topic's first.
fn answered(message: &types::Message) -> Option<&types::Message> {
    message.reply_to_message.as_deref().filter(|earlier| earlier.forum_topic_created.is_none())
}

/// What a message holds besides text and files.
fn contents(message: &types::Message) -> Vec<String> {
    let poll = |poll: &types::Poll| {
        let options: Vec<_> = poll.options.iter().map(|option| option.text.as_str()).collect();
        note("poll", &format!("{} {}", poll.question, options.join(" / ")))
    };
    let contents = [
        message.sticker.as_ref().map(|sticker| note("sticker", &sticker.emoji)),
        message.dice.as_ref().map(|dice| format!("{} showing {}", note("dice", &dice.emoji), dice.value.unwrap_or(0))),
        message.location.as_ref().map(|at| format!("location {:.5} {:.5}", at.latitude, at.longitude)),
        message.contact.as_ref().map(|who| note("contact", &format!("{} {}", who.first_name, who.phone_number))),
        message.poll.as_ref().map(poll),
    ];
    contents.into_iter().flatten().collect()
}

fn circumstances(message: &types::Message, edited: bool) -> Vec<String> {
    let forwarded = message.forward_origin.as_ref().map(|origin| {
        let name = origin.sender_user.as_ref().map(types::Names::full).or_else(|| origin.sender_user_name.clone());
        note("forwarded from", &name.unwrap_or_default())
    });
    let late = lateness(message.date.saturating_mul(1000));
    let links = message.entities.iter().filter_map(|entity| Some(note("link", entity.url.as_ref()?))).take(LINKS);
    [edited.then(|| "edited".into()), forwarded, late].into_iter().flatten().chain(links).collect()
}

impl Reader<'_> {
    /// Gives none for an update that the model need not or may not see.
    pub async fn read(&self, number: i64, update: Update) -> Result<Option<Message>> {
        if let Some(membership) = &update.my_chat_member {
            self.note_membership(membership).await?;
        }
        let edited = update.edited_message.is_some();
        let Some(message) = update.message.or(update.edited_message) else { return Ok(None) };
        let topic = message.message_thread_id.filter(|_| message.is_topic_message).map(|id| id.to_string());
        let room = Room { topic, ..room_of(&message.chat) };
        // A live location is edited every few seconds.
        if !self.chat.admits(&room).await? || (edited && message.text.is_empty()) {
            return Ok(None);
        }
        if let Some(id) = message.migrate_to_chat_id {
            self.note_migration(&room, id).await?;
        }
        let (files, contents) = (if edited { Vec::new() } else { self.files(&message).await }, contents(&message));
        if message.text.is_empty() && files.is_empty() && contents.is_empty() {
            return Ok(None);
        }

        let reply = answered(&message).map(|earlier| Reply {
            id: earlier.message_id.to_string(),
            sender: Some(sender_of(earlier)),
            text: message.quote.as_ref().map_or(&earlier.text, |quote| &quote.text).clone(),
        });
        Ok(Some(Message {
            sender: sender_of(&message),
            id: Some(message.message_id.to_string()),
            addressed: self.is_addressed(&message),
            notes: [circumstances(&message, edited), contents].concat(),
            dedupe_key: Some(format!("{}:{number}:{}:{}", self.me.id, room.id, message.message_id)),
            text: message.text,
            room,
            reply,
            files,
        }))
    }

    /// Adding the bot to a group is enough to put the group on the page.
    async fn note_membership(&self, Membership { chat, new_chat_member }: &Membership) -> Result<()> {
        let room = room_of(chat);
        if !["left", "kicked"].contains(&new_chat_member.status.as_str()) {
            self.chat.admits(&room).await?;
        } else if self.chat.listens(&room) {
            let label = room.label();
            self.chat
                .trouble(text!("The bot was removed from or blocked by {label}.", "机器人已被 {label} 移除或屏蔽。"));
        }
        Ok(())
    }

    async fn note_migration(&self, room: &Room, id: i64) -> Result<()> {
        if !self.chat.admits(&Room::group(id.to_string(), &room.name)).await? {
            let label = room.label();
            self.chat.trouble(text!(
                "{label} has become a supergroup with the id {id}, which is not listed.",
                "{label} 已升级为超级群组，新 ID {id} 不在名单中。",
            ));
        }
        Ok(())
    }

    /// Another bot does not wake this one at once, or two could keep each other talking.
    fn is_addressed(&self, message: &types::Message) -> bool {
        let is_me = |user: &Option<User>| user.as_ref().is_some_and(|user| user.id == self.me.id);
        let units: Vec<u16> = message.text.encode_utf16().collect();
        let names_me = |entity: &Entity| {
            let covered = units.get(entity.offset..entity.offset.saturating_add(entity.length)).unwrap_or_default();
            let covered = String::from_utf16_lossy(covered);
            let named = covered.split_once('@').zip(self.me.names.username.as_ref());
            ["mention", "bot_command"].contains(&entity.kind.as_str())
                && named.is_some_and(|((_, name), mine)| name.eq_ignore_ascii_case(mine))
        };
        let from_bot = message.sender_chat.is_none() && message.from.as_ref().is_some_and(|user| user.is_bot);
        let mentions = message.entities.iter().any(|entity| is_me(&entity.user) || names_me(entity));
        !from_bot && (mentions || answered(message).is_some_and(|earlier| is_me(&earlier.from)))
    }

    async fn files(&self, message: &types::Message) -> Vec<File> {
        let fits = |size: &&Media| size.file_size <= self.api.file_bytes as u64;
        let photo = message.photo.iter().filter(fits).max_by_key(|size| size.width).or(message.photo.first());
        let kinds = [
            ("photo", "image/jpeg", photo),
            ("file", "", message.document.as_ref()),
            ("audio", "", message.audio.as_ref()),
            ("voice message", "audio/ogg", message.voice.as_ref()),
            ("video", "video/mp4", message.video.as_ref().or(message.video_note.as_ref())),
        ];
        let mut files = Vec::new();
        for (kind, usual_mime, media) in kinds {
            let Some(media) = media else { continue };
            let mime = media.mime_type.clone().unwrap_or_else(|| usual_mime.into());
            files.push(File { kind, name: media.file_name.clone(), mime, content: self.fetch(media).await });
        }
        files
    }

    async fn fetch(&self, media: &Media) -> Result<Vec<u8>, String> {
        if self.api.file_bytes == 0 {
            return Err("the operator has files turned off".into());
        }
        self.download(media).await.map_err(|fault| {
            let why = fault.why();
            self.chat.trouble(text!("A file was not fetched: {why}", "有文件未能下载：{why}"));
            why
        })
    }

    async fn download(&self, media: &Media) -> Result<Vec<u8>, Fault> {
        let (size, limit) = (media.file_size, self.api.file_bytes);
        if size > limit as u64 {
            return Err(Error::Limit(format!("it has {size} bytes, and the limit is {} MiB", limit >> 20)).into());
        }
        match self.api.download(&media.file_id).await {
            Err(fault) if fault.may_pass() => {
                sleep(DOWNLOAD_PAUSE).await;
                self.api.download(&media.file_id).await
            }
            outcome => outcome,
        }
    }
}

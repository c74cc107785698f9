//! Turns Discord's message into the common one.

use std::collections::BTreeSet;

use insula_chat::{
    Chat, Down, Downloads, File, Message, NOTHING_TO_SHOW, Person, Reply, Room, is_stale, lateness, note, text,
};
use serde::de::DeserializeOwned;

use crate::api::Api;
use crate::channels::{is_private_thread, note_direct_channel};
use crate::contents::report;
use crate::state::Discord;
use crate::types::{self, Attachment, Body, Snowflake, User};

/// Of each kind.
const MENTIONS: usize = 10;

pub struct Reader<'a> {
    pub world: &'a Discord,
    pub chat: &'a Chat,
    pub api: Api<'a>,
    pub me: User,
}

fn person(user: &User) -> Person {
    Person::new(user.id.to_string(), user.name())
}

/// The first few ids that stand between `opening` and `>`, each once.
fn tagged(text: &str, opening: &str) -> BTreeSet<Snowflake> {
    text.split(opening).skip(1).filter_map(|rest| Snowflake::parse(rest.split_once('>')?.0)).take(MENTIONS).collect()
}

fn kind_of(attachment: &Attachment) -> &'static str {
    if attachment.waveform.is_some() { "voice message" } else { "file" }
}

async fn fetch(downloads: &mut Downloads<'_>, body: &Body) -> Vec<File> {
    let mut files = Vec::new();
    for attachment in body.files() {
        let file = downloads.fetch(kind_of(attachment), &attachment.url, Some(attachment.size)).await;
        let mime = attachment.content_type.clone().unwrap_or(file.mime);
        files.push(File { name: Some(attachment.filename.clone()), mime, ..file });
    }
    files
}

/// With `downloads`, all of the earlier message is given. The bot may never have seen it.
async fn reply(message: &types::Message, downloads: Option<&mut Downloads<'_>>) -> Option<Reply> {
    let Some(earlier) = &message.referenced_message else {
        let id = message.message_reference.as_ref().filter(|_| message.is_reply())?.message_id?;
        return Some(Reply { id: Some(id.to_string()), ..Reply::default() });
    };
    let mut reply = Reply {
        id: Some(earlier.id.to_string()),
        sender: Some(person(&earlier.author)),
        text: earlier.body.content.clone(),
        notes: earlier.body.notes(),
        files: Vec::new(),
        in_full: downloads.is_some(),
    };
    match downloads {
        Some(downloads) => reply.files = fetch(downloads, &earlier.body).await,
        None => reply.notes.extend(earlier.body.files().map(|file| note(kind_of(file), &file.filename))),
    }
    Some(reply)
}

impl Reader<'_> {
    /// Gives none for a message that the model need not or may not see.
    pub async fn read(&self, message: types::Message, updated: bool) -> Result<Option<Message>, Down> {
        let types::Message { author, body, .. } = &message;
        if author.id == self.me.id || message.is_loading() {
            return Ok(None);
        }
        let room = match message.guild_id {
            None => Room::direct(author.id.to_string(), author.name()),
            guild => self.world.channels.room(self.chat, &self.api, message.channel_id, guild).await?,
        };
        if !self.chat.admits(&room).await? {
            return Ok(None);
        }
        if message.guild_id.is_none() {
            note_direct_channel(self.me.id, &room.id, message.channel_id).await?;
        }
        let (report, mut contents) = (report(&message), body.notes());
        if message.starts_thread() {
            contents.push("starting this thread".into());
        } else if report.is_none() && body.content.is_empty() && body.attachments.is_empty() && contents.is_empty() {
            // Without the intent, that is how all talk looks that is not for the bot.
            if !self.api.settings.message_content && message.guild_id.is_some() {
                return Ok(None);
            }
            contents.push(NOTHING_TO_SHOW.into());
        }

        // A pin brings an old message again, with the time of its last edit.
        let time = message.edited_at().unwrap_or(message.id.time());
        let quiet = report.is_some() || (updated && is_stale(time));
        let addressed = !quiet && self.is_addressed(&message);
        let is_edit = updated && message.edited_timestamp.is_some();
        let mut downloads = Downloads::new(self.chat, self.api.settings.file_mib);
        let files = if is_edit || quiet { Vec::new() } else { fetch(&mut downloads, body).await };
        let in_full = !is_edit && !quiet && (addressed || message.guild_id.is_none() || message.starts_thread());

        let nick = message.member.as_ref().and_then(|member| member.nick.as_deref());
        let edit = message.edited_timestamp.as_deref();
        let circumstances =
            [author.bot.then(|| "from a bot".into()), edit.map(|_| "edited".into()), lateness(time), report];
        Ok(Some(Message {
            sender: Person::new(author.id.to_string(), nick.unwrap_or(author.name())),
            id: Some(message.id.to_string()),
            text: self.with_own_name(&body.content),
            notes: circumstances.into_iter().flatten().chain(self.mentioned(&message).await).chain(contents).collect(),
            reply: reply(&message, in_full.then_some(&mut downloads)).await,
            dedupe_key: Some(format!("{}:{:.40}", message.id, edit.unwrap_or_default())),
            addressed,
            quiet,
            room,
            files,
        }))
    }

    /// The text has only the ids of people, roles and channels.
    async fn mentioned(&self, message: &types::Message) -> Vec<String> {
        let others = message.mentions.iter().filter(|user| user.id != self.me.id).take(MENTIONS);
        let mut notes: Vec<_> = others.map(|user| format!("mentioning {}", person(user).label())).collect();
        let Some(guild) = message.guild_id else { return notes };
        let own_roles = self.world.ledger.position().roles;
        for role in tagged(&message.body.content, "<@&").into_iter().filter(|role| !own_roles.contains(role)) {
            if let Some(name) = self.world.roles.name(&self.api, guild, role).await {
                notes.push(format!("{} (id {role})", note("mentioning the role", &name)));
            }
        }
        for channel in tagged(&message.body.content, "<#") {
            // The sender may have no business knowing what another server's channel or a private thread is called.
            if let Ok(room) = self.world.channels.room(self.chat, &self.api, channel, None).await
                && room.within.contains(&guild.to_string())
                && (channel == message.channel_id || !is_private_thread(&room))
            {
                notes.push(format!("mentioning the channel {}", room.label()));
            }
        }
        notes
    }

    fn with_own_name(&self, content: &str) -> String {
        let (me, name) = (self.me.id, format!("@{}", self.me.name()));
        let roles = self.world.ledger.position().roles.into_iter().map(|role| format!("<@&{role}>"));
        roles
            .chain([format!("<@{me}>"), format!("<@!{me}>")])
            .fold(content.into(), |text, tag| text.replace(&tag, &name))
    }

    /// Another bot does not wake this one at once, or two could keep each other talking.
    fn is_addressed(&self, message: &types::Message) -> bool {
        let answered =
            message.referenced_message.iter().filter(|_| !message.starts_thread()).map(|earlier| &earlier.author);
        let by_role = self.world.ledger.position().roles.iter().any(|role| message.mention_roles.contains(role));
        !message.author.bot && (by_role || message.mentions.iter().chain(answered).any(|user| user.id == self.me.id))
    }

    pub fn malformed(&self, what: &str, why: &serde_json::Error) {
        self.chat.trouble(text!("A malformed {what} was skipped: {why}", "已跳过格式有误的 {what}：{why}"));
    }

    pub fn parse<T: DeserializeOwned>(&self, what: &str, json: &str) -> Option<T> {
        serde_json::from_str(json).map_err(|why| self.malformed(what, &why)).ok()
    }
}

//! Turns Discord's message into the common one.

use insula_chat::{Chat, Down, Downloads, File, Message, Person, Reply, Room, lateness, note};

use crate::Discord;
use crate::api::Api;
use crate::channels::note_direct_channel;
use crate::types::{self, User};

/// Of each kind.
const NOTES: usize = 10;

pub struct Reader<'a> {
    pub world: &'a Discord,
    pub chat: &'a Chat,
    pub api: Api<'a>,
    pub me: User,
}

fn person(user: &User) -> Person {
    Person::new(user.id.to_string(), user.name())
}

fn joined<'a>(texts: impl IntoIterator<Item = &'a Option<String>>) -> String {
    texts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" / ")
}

/// What a message holds besides text and files.
fn contents(message: &types::Message) -> Vec<String> {
    let embeds = message.embeds.iter().map(|embed| joined([&embed.title, &embed.description]));
    let embeds = embeds.filter(|text| !text.is_empty()).map(|text| note("embed", &text));
    let stickers = message.sticker_items.iter().map(|sticker| note("sticker", &sticker.name));
    let forwards = message.message_snapshots.iter().map(|snapshot| note("forwarding", &snapshot.message.content));
    let poll = message.poll.iter().map(|poll| {
        let answers = poll.answers.iter().map(|answer| &answer.poll_media.text);
        note("poll", &joined([&poll.question.text].into_iter().chain(answers)))
    });
    forwards.chain(poll).chain(stickers).chain(embeds).take(NOTES).collect()
}

impl Reader<'_> {
    /// Gives none for a message that the model need not or may not see.
    pub async fn read(&self, message: types::Message, edited: bool) -> Result<Option<Message>, Down> {
        let author = &message.author;
        if author.id == self.me.id || !message.is_speech() {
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
        let (files, contents) = (if edited { Vec::new() } else { self.files(&message).await }, contents(&message));
        if message.content.is_empty() && files.is_empty() && contents.is_empty() {
            return Ok(None);
        }

        let nick = message.member.as_ref().and_then(|member| member.nick.as_deref());
        let edit = message.edited_timestamp.as_deref().filter(|_| edited).unwrap_or_default();
        let reply = message.referenced_message.as_ref().map(|earlier| Reply {
            id: earlier.id.to_string(),
            sender: Some(person(&earlier.author)),
            text: earlier.content.clone(),
        });
        Ok(Some(Message {
            sender: Person::new(author.id.to_string(), nick.unwrap_or(author.name())),
            id: Some(message.id.to_string()),
            text: self.with_own_name(&message.content),
            addressed: self.is_addressed(&message),
            notes: [self.circumstances(&message, edited), contents].concat(),
            dedupe_key: Some(format!("{}:{edit:.40}", message.id)),
            room,
            reply,
            files,
        }))
    }

    fn circumstances(&self, message: &types::Message, edited: bool) -> Vec<String> {
        let time = if edited { Some("edited".into()) } else { lateness(message.id.time()) };
        let others = message.mentions.iter().filter(|user| user.id != self.me.id).take(NOTES);
        let mentions = others.map(|user| format!("mentioning {}", person(user).label()));
        message.author.bot.then(|| "from a bot".into()).into_iter().chain(time).chain(mentions).collect()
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
        let answered = message.referenced_message.iter().map(|earlier| &earlier.author);
        let by_role = self.world.ledger.position().roles.iter().any(|role| message.mention_roles.contains(role));
        !message.author.bot && (by_role || message.mentions.iter().chain(answered).any(|user| user.id == self.me.id))
    }

    async fn files(&self, message: &types::Message) -> Vec<File> {
        let forwarded = message.message_snapshots.iter().flat_map(|snapshot| &snapshot.message.attachments);
        let mut downloads = Downloads::new(self.chat, self.api.settings.file_mib);
        let mut files = Vec::new();
        for attachment in message.attachments.iter().chain(forwarded) {
            let file = downloads.fetch("file", &attachment.url, Some(attachment.size)).await;
            let mime = attachment.content_type.clone().unwrap_or(file.mime);
            files.push(File { name: Some(attachment.filename.clone()), mime, ..file });
        }
        files
    }
}

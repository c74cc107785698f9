//! Turns an update into a message.

use insula_chat::{Chat, Downloads, Message, Person, Reply, Room, is_stale, lateness, mentions, note, text};
use insula_sdk::Result;
use insula_sdk::text::fingerprint;

use crate::api::Api;
use crate::files::{self, Wanted};
use crate::recent::{Recent, Version};
use crate::rich::Flat;
use crate::types::{self, Body, Entity, Membership, Update, User};

pub struct Reader<'a> {
    pub chat: &'a Chat,
    pub api: &'a Api,
    pub me: &'a User,
    pub recent: &'a Recent,
}

/// A message's body, with a rich one flattened.
struct Contents<'a> {
    body: &'a Body,
    rich: Flat,
}

impl<'a> Contents<'a> {
    fn of(body: &'a Body) -> Self {
        Self { body, rich: Flat::of(&body.rich_message) }
    }

    fn text(&self) -> &str {
        if self.rich.text.is_empty() { &self.body.text } else { &self.rich.text }
    }

    fn files(&self, api: &Api) -> Vec<Wanted<'_>> {
        [self.body]
            .into_iter()
            .chain(&self.rich.media)
            .flat_map(|body| files::wanted(body, api.file_mib << 20))
            .collect()
    }

    fn version(&self, api: &Api) -> Version {
        let links = self.body.entities.iter().filter_map(|entity| entity.url.as_deref());
        let files: String = self.files(api).iter().map(|file| file.media.file_unique_id.as_str()).collect();
        let words: String = [self.text()].into_iter().chain(links).collect();
        Version { words: fingerprint(&words), files: fingerprint(&files) }
    }

    fn notes(&self, api: &Api) -> Vec<String> {
        self.body.notes(!self.text().is_empty() || !self.files(api).is_empty())
    }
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
    message.reply_to_message.as_deref().filter(|earlier| !earlier.body.rest.contains_key("forum_topic_created"))
}

fn circumstances(message: &types::Message, edited: bool) -> Vec<String> {
    let forwarded = message.forward_origin.as_ref().map(|origin| note("forwarded from", &origin.name()));
    let late = lateness(message.date.saturating_mul(1000));
    [edited.then(|| "edited".into()), forwarded, late].into_iter().flatten().collect()
}

impl Reader<'_> {
    /// `album` has the later messages that belong to it. Gives none for what the model need not or may not see.
    pub async fn read(&self, update: Update, album: Vec<types::Message>) -> Result<Option<Message>> {
        if let Some(membership) = &update.my_chat_member {
            self.note_membership(membership).await?;
        }
        let edited = update.edited_message.is_some();
        let Some(first) = update.message.or(update.edited_message) else { return Ok(None) };
        let topic = first.message_thread_id.filter(|_| first.is_topic_message).map(|id| id.to_string());
        let room = Room { topic, ..room_of(&first.chat) };
        if !self.chat.admits(&room).await? {
            return Ok(None);
        }
        if let Some(id) = first.body.rest.get("migrate_to_chat_id").and_then(|id| id.as_i64()) {
            self.note_migration(&room, id).await?;
        }
        let all: Vec<_> = [&first].into_iter().chain(&album).map(|each| (each, Contents::of(&each.body))).collect();
        let worded = || all.iter().filter(|(_, contents)| !contents.text().is_empty());
        let has_new_files = !edited || self.may_swap_files(&room, &first, &all[0].1);
        // A live location is edited every few seconds.
        if !has_new_files && worded().next().is_none() {
            return Ok(None);
        }
        // An edit of an album, or a reaction to it, comes as the message with the caption.
        let (lead, contents) = worded().next().unwrap_or(&all[0]);
        for (message, contents) in all.iter().filter(|(message, _)| message.message_id != lead.message_id) {
            self.recent.note(&room, message.message_id, contents.version(self.api));
        }
        let quiet = lead.body.is_service() || (edited && is_stale(lead.date.saturating_mul(1000)));
        let addressed = !quiet && all.iter().any(|(message, contents)| self.is_addressed(message, contents));

        let mut downloads = Downloads::new(self.chat, self.api.file_mib);
        let wanted = all.iter().filter(|_| has_new_files).flat_map(|(_, contents)| contents.files(self.api)).collect();
        let files = files::fetch(self.api, &mut downloads, wanted).await;
        let in_full = !edited && !quiet && (addressed || first.chat.kind == "private");
        let notes = all.iter().flat_map(|(_, contents)| contents.notes(self.api));
        Ok(Some(Message {
            sender: sender_of(lead),
            id: Some(lead.message_id.to_string()),
            text: worded().map(|(_, contents)| contents.text()).collect::<Vec<_>>().join("\n"),
            notes: circumstances(lead, edited).into_iter().chain(notes).collect(),
            reply: self.reply(&first, in_full.then_some(&mut downloads)).await,
            dedupe_key: Some(self.key_of(&room, lead, contents)),
            addressed,
            quiet,
            room,
            files,
        }))
    }

    /// Of a message that is not remembered, the dedupe key will tell. An album has only one for all its messages.
    fn may_swap_files(&self, room: &Room, edit: &types::Message, contents: &Contents) -> bool {
        let files = contents.version(self.api).files;
        match &self.recent.versions(room, edit.message_id)[..] {
            [] => edit.media_group_id.is_none() && !contents.files(self.api).is_empty(),
            earlier => earlier.iter().any(|version| version.files != files),
        }
    }

    /// Telegram also reports a reaction as an edit. So an edit counts only if the words or the files differ.
    fn key_of(&self, room: &Room, message: &types::Message, contents: &Contents) -> String {
        let version @ Version { words, files } = contents.version(self.api);
        let is_undone = self.recent.note(room, message.message_id, version);
        let time = message.edit_date.filter(|_| is_undone).unwrap_or_default();
        format!("{}:{}:{}:{words:x}:{files:x}:{time}", self.me.id, room.id, message.message_id)
    }

    /// With `downloads`, all of the earlier message is given. The bot may never have seen it.
    async fn reply(&self, message: &types::Message, downloads: Option<&mut Downloads<'_>>) -> Option<Reply> {
        let mut reply = Reply { in_full: downloads.is_some(), ..Reply::default() };
        let contents = Contents::of(match (answered(message), &message.external_reply) {
            (Some(earlier), _) => {
                (reply.id, reply.sender) = (Some(earlier.message_id.to_string()), Some(sender_of(earlier)));
                &earlier.body
            }
            (None, Some(elsewhere)) => {
                reply.notes.push(note("the sender", &elsewhere.origin.name()));
                &elsewhere.body
            }
            (None, None) => return None,
        });
        reply.text = message.quote.as_ref().map_or(contents.text(), |quote| &quote.text).into();
        let wanted = contents.files(self.api);
        reply.notes.extend(contents.body.notes(reply.id.is_none() || !reply.text.is_empty() || !wanted.is_empty()));
        match downloads {
            Some(downloads) => reply.files = files::fetch(self.api, downloads, wanted).await,
            None => reply.notes.extend(wanted.iter().map(|file| file.kind.to_owned())),
        }
        Some(reply)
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
    fn is_addressed(&self, message: &types::Message, contents: &Contents) -> bool {
        let is_me = |user: &Option<User>| user.as_ref().is_some_and(|user| user.id == self.me.id);
        let name = self.me.names.username.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
        let units: Vec<u16> = message.body.text.encode_utf16().collect();
        let commands_me = |entity: &Entity| {
            let covered = units.get(entity.offset..entity.offset.saturating_add(entity.length)).unwrap_or_default();
            let covered = String::from_utf16_lossy(covered);
            entity.kind == "bot_command"
                && covered.find('@').is_some_and(|at| covered[at..].eq_ignore_ascii_case(&name))
        };
        // Telegram marks no mention that touches a letter, as in Chinese it usually does.
        let names_me = mentions(contents.text(), &name, |c| c.is_ascii_alphanumeric() || c == '_')
            || contents.rich.mentioned.contains(&self.me.id)
            || message.body.entities.iter().any(|entity| is_me(&entity.user) || commands_me(entity));
        let from_bot = message.sender_chat.is_none() && message.from.as_ref().is_some_and(|user| user.is_bot);
        !from_bot && (names_me || answered(message).is_some_and(|earlier| is_me(&earlier.from)))
    }
}

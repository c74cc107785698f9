//! A message from any platform, and the one line that the model reads for it.

use insula_sdk::text::{shorten, stamp};
use insula_sdk::{Instant, NewAttachment, NewEvent, clock, quote};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::text::NAME_CHARS;

const TEXT_CHARS: usize = 16_000;
const EXCERPT_CHARS: usize = 200;
const NOTE_CHARS: usize = 500;
const LATE_MS: i64 = 120_000;
/// The host's limit for one event.
const FILES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoomKind {
    #[default]
    Group,
    /// The bot and one person.
    Direct,
}

/// Where a conversation takes place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Room {
    pub kind: RoomKind,
    /// What the operator lists and the model sends to. For a direct room it is the person's id.
    pub id: String,
    /// Empty if unknown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Ids of what holds this room, such as a thread's channel. Listing one of them lists this room too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
    /// A part of the room that has no listing of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Person {
    pub id: String,
    /// Empty if unknown.
    pub name: String,
}

/// The message that another one answers.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub id: String,
    pub sender: Option<Person>,
    /// Empty if unknown.
    pub text: String,
}

pub struct File {
    /// The World's word for it, such as `photo`.
    pub kind: &'static str,
    pub name: Option<String>,
    pub mime: String,
    /// The bytes, or why they were not fetched.
    pub content: Result<Vec<u8>, String>,
}

#[derive(Default)]
pub struct Message {
    pub room: Room,
    pub sender: Person,
    /// The platform's id, if the model can use it to reply.
    pub id: Option<String>,
    pub text: String,
    /// It mentions or answers the bot. Its sender then gets an answer or a notice, as all in a direct room do.
    pub addressed: bool,
    pub reply: Option<Reply>,
    /// The World's remarks, such as `edited`. Any outside text in one must have gone through `quote`.
    pub notes: Vec<String>,
    pub files: Vec<File>,
    /// The same for each delivery of this message by the platform, and for no other message.
    pub dedupe_key: Option<String>,
}

/// What an event's `meta` holds.
#[derive(Deserialize)]
pub(crate) struct Meta {
    pub room: Room,
    #[serde(default)]
    pub addressed: bool,
}

/// A note for a [`Message`], of the World's word and some outside text.
pub fn note(what: &str, outside: &str) -> String {
    format!("{what} {}", quote(&shorten(outside, NOTE_CHARS)))
}

/// A note with the time of a message that has waited for long.
pub fn lateness(sent: Instant) -> Option<String> {
    (sent > 0 && clock::now() - sent > LATE_MS).then(|| format!("sent {}", stamp(sent)))
}

/// An id is bare only if it could not be taken for anything else.
pub(crate) fn token(id: &str) -> String {
    let is_plain = (1..=NAME_CHARS).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    if is_plain { id.into() } else { quote(&shorten(id, NAME_CHARS)) }
}

fn label(id: &str, name: &str) -> String {
    if name.is_empty() {
        return quote(&shorten(id, NAME_CHARS));
    }
    format!("{} (id {})", quote(&shorten(name, NAME_CHARS)), token(id))
}

impl Room {
    pub fn group(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into(), ..Self::default() }
    }

    pub fn direct(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { kind: RoomKind::Direct, ..Self::group(id, name) }
    }

    /// Its name and id, quoted.
    pub fn label(&self) -> String {
        label(&self.id, &self.name)
    }
}

impl Person {
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self { id: id.into(), name: name.into() }
    }

    /// The name and id, quoted.
    pub fn label(&self) -> String {
        label(&self.id, &self.name)
    }
}

impl Reply {
    fn note(&self) -> String {
        let sender = self.sender.as_ref().map(|sender| format!(" by {}", sender.label()));
        let excerpt = (!self.text.is_empty()).then(|| format!(" {}", quote(&shorten(&self.text, EXCERPT_CHARS))));
        format!("replying to {}{}{}", token(&self.id), sender.unwrap_or_default(), excerpt.unwrap_or_default())
    }
}

/// The host writes a file's name and type into the event's text as they are, so they keep only harmless characters.
pub(crate) fn file_name(name: &str) -> String {
    let harmless = |c: char| if c.is_alphanumeric() || " .-_+".contains(c) { c } else { '_' };
    name.chars().take(NAME_CHARS).map(harmless).collect()
}

pub(crate) fn media_type(mime: &str) -> String {
    let essence = mime.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_name = |part: &str| {
        (1..=NAME_CHARS).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric() || ".-_+".contains(c))
    };
    let is_valid = essence.split_once('/').is_some_and(|(kind, subtype)| is_name(kind) && is_name(subtype));
    if is_valid { essence } else { "application/octet-stream".into() }
}

impl File {
    /// The attachment, or a note on why there is none.
    fn attach(self) -> Result<NewAttachment, String> {
        let name = self.name.as_deref().map(file_name).filter(|name| !name.trim().is_empty());
        match self.content {
            Ok(bytes) => Ok(NewAttachment { name, ..NewAttachment::fresh(media_type(&self.mime), bytes, self.kind) }),
            Err(why) => {
                let name = name.map(|name| format!(" {}", quote(&name))).unwrap_or_default();
                Err(format!("{}{name} not fetched {}", self.kind, quote(&shorten(&why, EXCERPT_CHARS))))
            }
        }
    }
}

impl Message {
    pub(crate) fn is_for_the_bot(&self) -> bool {
        self.addressed || self.room.kind == RoomKind::Direct
    }

    pub(crate) fn into_event(self, kind: String) -> NewEvent {
        let Self { mut room, sender, id, text, addressed, reply, notes, files, dedupe_key } = self;
        room.name = shorten(&room.name, NAME_CHARS);
        let is_direct = room.kind == RoomKind::Direct;
        let mut head =
            vec![format!("{} in {}", sender.label(), if is_direct { "private".into() } else { room.label() })];
        head.extend(room.topic.as_deref().map(|topic| format!("topic {}", token(topic))));
        head.extend(id.as_deref().map(|id| format!("message {}", token(id))));
        head.extend((addressed && !is_direct).then(|| "to you".into()));
        head.extend(reply.as_ref().map(Reply::note));
        head.extend(notes);
        head.extend((files.len() > FILES).then(|| format!("{} files left out", files.len() - FILES)));
        let mut attachments = Vec::new();
        for file in files.into_iter().take(FILES) {
            file.attach().map_or_else(|note| head.push(note), |attachment| attachments.push(attachment));
        }

        let addressed = addressed || is_direct;
        let line = format!("{}: {}", head.join(", "), quote(&shorten(&text, TEXT_CHARS)));
        NewEvent {
            sender: Some(shorten(&sender.id, NAME_CHARS)),
            meta: Some(json!({ "chat": room.id, "room": room, "message": id, "addressed": addressed }).to_string()),
            attachments,
            dedupe_key,
            ..NewEvent::external(kind, line)
        }
    }
}

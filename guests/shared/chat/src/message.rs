//! A message from any platform, and the one line that the model reads for it.

use insula_sdk::text::{shorten, stamp};
use insula_sdk::{Instant, NewAttachment, NewEvent, Trigger, clock, quote};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::text::NAME_CHARS;

const TEXT_CHARS: usize = 40_000;
const PASSAGE_CHARS: usize = 8_000;
const EXCERPT_CHARS: usize = 200;
const NOTE_CHARS: usize = 500;
const NOTES: usize = 40;
/// With the longest text, this keeps an event within the host's limit.
const NOTES_BYTES: usize = 200_000;
const LATE_MS: i64 = 120_000;
const STALE_MS: i64 = 3_600_000;
/// The host's limit for one event.
const FILES: usize = 32;

/// The note for a message in which the World found nothing that it knows.
pub const NOTHING_TO_SHOW: &str = "with nothing that can be shown";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoomKind {
    #[default]
    Group,
    /// The bot and one person.
    Direct,
}

/// Where people write.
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
    /// The room whose readers all read this one too, such as a public thread's channel. The two are one conversation.
    #[serde(skip)]
    pub read_with: Option<Box<Room>>,
    /// Where anyone can take a person's id: the account of whoever has it now. Each has a conversation of its own.
    #[serde(skip)]
    pub account: Option<String>,
    /// Whoever has the id now has not shown what an owner must, and so is a guest at most.
    #[serde(skip)]
    pub is_unproven: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Person {
    pub id: String,
    /// Empty if unknown.
    pub name: String,
}

/// The message that another one answers.
#[derive(Default)]
pub struct Reply {
    /// None for a message in another chat.
    pub id: Option<String>,
    pub sender: Option<Person>,
    /// Empty if unknown.
    pub text: String,
    /// What it holds besides, as for a [`Message`].
    pub notes: Vec<String>,
    pub files: Vec<File>,
    /// The model needs all of it, and not only enough to know it again.
    pub in_full: bool,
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
    /// It needs no answer and is no reason to wake, even in a direct room.
    pub quiet: bool,
    pub reply: Option<Reply>,
    /// The World's remarks, such as `edited`. Any outside text in one must have gone through `quote`.
    pub notes: Vec<String>,
    pub files: Vec<File>,
    /// The same for each delivery of this message by the platform, and for no other message.
    pub dedupe_key: Option<String>,
}

/// A note for a [`Message`], of the World's word and some outside text.
pub fn note(what: &str, outside: &str) -> String {
    format!("{what} {}", quote(&shorten(outside, NOTE_CHARS)))
}

/// As [`note`], for text that is the message's substance, such as what it forwards.
pub fn passage(what: &str, outside: &str) -> String {
    format!("{what} {}", quote(&shorten(outside, PASSAGE_CHARS)))
}

/// Whether a change to something this old is more likely a reaction or a pin than news.
pub fn is_stale(time: Instant) -> bool {
    time > 0 && clock::now() - time > STALE_MS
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

/// As many as an event has room for, and then how many are left out.
fn fitting(mut notes: Vec<String>) -> Vec<String> {
    let mut bytes = 0;
    let has_room = |note: &&String| {
        bytes += note.len();
        bytes <= NOTES_BYTES
    };
    let kept = notes.iter().take(NOTES).take_while(has_room).count();
    let left_out = notes.split_off(kept).len();
    notes.extend((left_out > 0).then(|| format!("{left_out} more things left out")));
    notes
}

impl Reply {
    fn note(&self) -> String {
        let mut words = vec![format!("replying to {}", self.id.as_deref().map_or("a message elsewhere".into(), token))];
        words.extend(self.sender.as_ref().map(|sender| format!("by {}", sender.label())));
        let chars = if self.in_full { PASSAGE_CHARS } else { EXCERPT_CHARS };
        words.extend((!self.text.is_empty()).then(|| quote(&shorten(&self.text, chars))));
        let notes = self.notes.iter().filter(|note| self.in_full || note.chars().count() <= EXCERPT_CHARS);
        let notes = fitting(notes.cloned().collect());
        words.extend((!notes.is_empty()).then(|| format!("(with {})", notes.join(", "))));
        words.join(" ")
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
    /// The attachment, or a note on why there is none. `whose` follows the World's word for it.
    fn attach(self, whose: &str) -> Result<NewAttachment, String> {
        let name = self.name.as_deref().map(file_name).filter(|name| !name.trim().is_empty());
        let kind = format!("{}{whose}", self.kind);
        match self.content {
            Ok(bytes) => Ok(NewAttachment { name, ..NewAttachment::fresh(media_type(&self.mime), bytes, &kind) }),
            Err(why) => {
                let name = name.map(|name| format!(" {}", quote(&name))).unwrap_or_default();
                Err(format!("{kind}{name} not fetched {}", quote(&shorten(&why, EXCERPT_CHARS))))
            }
        }
    }
}

impl Message {
    /// Of all that was fetched for it.
    pub fn file_bytes(&self) -> usize {
        let files = self.files.iter().chain(self.reply.iter().flat_map(|reply| &reply.files));
        files.flat_map(|file| &file.content).map(Vec::len).sum()
    }

    pub(crate) fn is_for_the_bot(&self) -> bool {
        !self.quiet && (self.addressed || self.room.kind == RoomKind::Direct)
    }

    pub(crate) fn into_event(self, kind: String) -> NewEvent {
        let addressed = self.is_for_the_bot();
        let Self { mut room, sender, id, text, quiet, reply, notes, files, dedupe_key, .. } = self;
        room.name = shorten(&room.name, NAME_CHARS);
        let is_direct = room.kind == RoomKind::Direct;
        let mut head =
            vec![format!("{} in {}", sender.label(), if is_direct { "private".into() } else { room.label() })];
        head.extend(room.topic.as_deref().map(|topic| format!("topic {}", token(topic))));
        head.extend(id.as_deref().map(|id| format!("message {}", token(id))));
        head.extend((addressed && !is_direct).then(|| "to you".into()));
        head.extend(reply.as_ref().map(Reply::note));
        head.extend(fitting(notes));
        let earlier = reply.into_iter().flat_map(|reply| reply.files).map(|file| (file, " of the earlier message"));
        let files: Vec<_> = files.into_iter().map(|file| (file, "")).chain(earlier).collect();
        head.extend((files.len() > FILES).then(|| format!("{} files left out", files.len() - FILES)));
        let mut attachments = Vec::new();
        for (file, whose) in files.into_iter().take(FILES) {
            file.attach(whose).map_or_else(|note| head.push(note), |attachment| attachments.push(attachment));
        }

        let line = format!("{}: {}", head.join(", "), quote(&shorten(&text, TEXT_CHARS)));
        NewEvent {
            sender: Some(shorten(&sender.id, NAME_CHARS)),
            meta: Some(json!({ "chat": room.id, "room": room, "message": id, "addressed": addressed }).to_string()),
            attachments,
            dedupe_key,
            trigger: quiet.then_some(Trigger::Piggyback),
            ..NewEvent::external(kind, line)
        }
    }
}

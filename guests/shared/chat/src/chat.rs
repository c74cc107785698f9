//! What a World knows of its platform's rooms, and how their messages become events.

use std::cell::RefCell;

use insula_sdk::text::shorten;
use insula_sdk::{Error, NewEvent, Result, StateWrite, events, mount, spawn};

use crate::link::{Down, Link};
use crate::message::{Message, Room, RoomKind, token};
use crate::roster::Roster;
use crate::text::{NAME_CHARS, Text};
use crate::troubles::Troubles;
use crate::typing::Typing;
use crate::voice::Voice;

pub const IDENTITY_KEY: &str = "identity";

/// The members of [`Platform`](crate::Platform) that have these names.
pub struct Dialect {
    pub name: &'static str,
    pub label: &'static str,
    pub fold: fn(&str) -> String,
    pub reply_to: fn(&Message) -> (&'static str, serde_json::Value),
}

/// The state that every chat World has.
pub struct Chat {
    pub(crate) dialect: Dialect,
    pub(crate) link: Link,
    pub(crate) roster: Roster,
    pub(crate) troubles: Troubles,
    pub(crate) typing: Typing,
    /// The bot's name on the platform.
    pub(crate) identity: RefCell<Option<String>>,
    pub(crate) voice: Voice,
}

impl Chat {
    pub(crate) fn new(dialect: Dialect, roster: Roster) -> Self {
        Self {
            dialect,
            link: Default::default(),
            roster,
            troubles: Default::default(),
            typing: Default::default(),
            identity: Default::default(),
            voice: Default::default(),
        }
    }

    /// Whether the operator has listed the room.
    pub fn listens(&self, room: &Room) -> bool {
        self.roster.has(room)
    }

    /// The ids of the listed groups, or of the listed people.
    pub fn listed(&self, kind: RoomKind) -> Vec<String> {
        self.roster.ids(kind)
    }

    /// The listed group with this id, or else the listed person.
    pub fn room(&self, id: &str) -> Result<Room> {
        let rooms = [Room::group(id.trim(), ""), Room::direct(id.trim(), "")];
        rooms.into_iter().find(|room| self.listens(room)).ok_or_else(|| unlisted(&Room::group(id, "")))
    }

    /// As [`listens`](Self::listens), and puts a room that is not listed on the page. Ask before fetching files.
    pub async fn admits(&self, room: &Room) -> Result<bool> {
        if self.listens(room) {
            self.roster.note_name(room).await?;
            return Ok(true);
        }
        self.roster.note_stranger(room).await?;
        Ok(false)
    }

    /// Stores the messages from listed rooms and the `writes`, such as an offset, in one transaction.
    pub async fn hear(&self, messages: Vec<Message>, writes: Vec<StateWrite>) -> Result<()> {
        let mut heard = Vec::new();
        for message in messages {
            if self.admits(&message.room).await? {
                heard.push(self.event(message));
            }
        }
        if !(heard.is_empty() && writes.is_empty()) {
            events::push(heard, writes).await?;
        }
        Ok(())
    }

    /// The event for a message, for a World that pushes it in a way of its own. This does not check the lists.
    pub fn event(&self, message: Message) -> NewEvent {
        let reply = message.is_for_the_bot().then(|| (self.dialect.reply_to)(&message));
        let chat = self.key_of(&message.room);
        let event = message.into_event(format!("{}.message", self.dialect.name)).in_chat(&chat);
        match reply {
            Some((tool, arguments)) => event.reply_with(tool, arguments),
            None => event,
        }
    }

    /// How the host knows a room. A group and a person can have the same id.
    pub(crate) fn key_of(&self, room: &Room) -> String {
        let id = shorten(&(self.dialect.fold)(&room.id), NAME_CHARS);
        let topic = room.topic.as_ref().map(|topic| format!(" topic {}", token(topic))).unwrap_or_default();
        format!("{} {id}{topic}", if room.kind == RoomKind::Direct { "person" } else { "group" })
    }

    /// The platform has accepted the bot, under this name. The lamp turns green.
    pub fn online(&self, identity: &str) {
        let identity = Some(shorten(identity, NAME_CHARS));
        if self.identity.replace(identity.clone()) != identity {
            mount::description_changed();
            // With it stored, the next start has the same prompt before and after it connects.
            spawn(async move { drop(insula_sdk::save(IDENTITY_KEY, &identity).await) });
        }
        self.link.set_online();
    }

    pub fn is_online(&self) -> bool {
        self.link.is_online()
    }

    /// Sets the lamp for a connection that [`Platform::connect`](crate::Platform::connect) does not own, such as an accepted socket.
    pub fn down(&self, why: Down) {
        self.link.set_down(why);
    }

    /// Drops the running [`Platform::connect`](crate::Platform::connect), or ends the wait for the next, and connects afresh.
    pub fn reconnect(&self) {
        self.link.interrupt();
    }

    /// Puts something that went wrong on the page and in the log. The model is not told.
    pub fn trouble(&self, what: impl Into<Text>) {
        self.troubles.add(what.into());
    }
}

pub fn unlisted(room: &Room) -> Error {
    Error::Denied(format!(
        "{} is not a chat or person that your operator has listed, so nothing was sent",
        room.label()
    ))
}

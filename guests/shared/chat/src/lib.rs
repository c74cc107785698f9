//! What the chat Worlds have in common, so that they behave alike.
//!
//! A World implements [`Platform`] and hands itself to [`export_chat_world!`]. Its [`Platform::connect`] gives what
//! arrives to [`Chat::hear`], and its tools send through [`Chat::say`]. The lists, the wording of events, receipts,
//! reconnecting, typing and the page are done here.

mod download;
mod form;
mod id;
mod link;
mod markdown;
mod mention;
mod message;
mod page;
mod platform;
mod receipt;
mod roster;
mod speech;
mod split;
mod text;
mod troubles;
mod typing;
mod upload;
mod world;

use std::cell::RefCell;

use insula_sdk::text::shorten;
use insula_sdk::{Error, NewEvent, Result, StateWrite, events, mount, spawn};

pub use download::{Downloads, get_url};
pub use form::Form;
pub use id::Id;
pub use link::Down;
pub use markdown::{Abilities, Span, Style, Styled, split_markdown};
pub use mention::mentions;
pub use message::{File, Message, NOTHING_TO_SHOW, Person, Reply, Room, RoomKind, is_stale, lateness, note, passage};
pub use platform::Platform;
pub use receipt::Unsent;
pub use speech::Part;
pub use split::Limit;
pub use text::Text;
pub use upload::{Attached, Upload};
#[doc(hidden)]
pub use world::World;

const IDENTITY_KEY: &str = "identity";

/// The state that every chat World has.
pub struct Chat {
    name: &'static str,
    label: &'static str,
    fold: fn(&str) -> String,
    reply_to: fn(&Message) -> (&'static str, serde_json::Value),
    link: link::Link,
    roster: roster::Roster,
    troubles: troubles::Troubles,
    typing: typing::Typing,
    /// The bot's name on the platform.
    identity: RefCell<Option<String>>,
    voice: speech::Voice,
}

impl Chat {
    fn new<P: Platform>() -> Self {
        Self {
            name: P::NAME,
            label: P::LABEL,
            fold: P::fold,
            reply_to: P::reply_to,
            link: Default::default(),
            roster: roster::Roster::new(P::GROUPS_SETTING, P::fold, P::groups_in),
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
        let reply = message.is_for_the_bot().then(|| (self.reply_to)(&message));
        let chat = self.key_of(&message.room);
        let event = message.into_event(format!("{}.message", self.name)).in_chat(&chat);
        match reply {
            Some((tool, arguments)) => event.reply_with(tool, arguments),
            None => event,
        }
    }

    /// How the host knows a room. A group and a person can have the same id.
    fn key_of(&self, room: &Room) -> String {
        let id = shorten(&(self.fold)(&room.id), text::NAME_CHARS);
        let topic = room.topic.as_ref().map(|topic| format!(" topic {}", message::token(topic))).unwrap_or_default();
        format!("{} {id}{topic}", if room.kind == RoomKind::Direct { "person" } else { "group" })
    }

    /// The platform has accepted the bot, under this name. The lamp turns green.
    pub fn online(&self, identity: &str) {
        let identity = Some(shorten(identity, text::NAME_CHARS));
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

    /// Sets the lamp for a connection that [`Platform::connect`] does not own, such as an accepted socket.
    pub fn down(&self, why: Down) {
        self.link.set_down(why);
    }

    /// Drops the running [`Platform::connect`], or ends the wait for the next, and connects afresh.
    pub fn reconnect(&self) {
        self.link.interrupt();
    }

    /// Puts something that went wrong on the page and in the log. The model is not told.
    pub fn trouble(&self, what: impl Into<Text>) {
        self.troubles.add(what.into());
    }
}

fn unlisted(room: &Room) -> Error {
    Error::Denied(format!(
        "{} is not a chat or person that your operator has listed, so nothing was sent",
        room.label()
    ))
}

//! What a World knows of its platform's rooms, and how their messages become events.

use std::cell::{Cell, RefCell};

use insula_sdk::conversations::{self, Audience};
use insula_sdk::text::shorten;
use insula_sdk::{Error, NewEvent, Result, StateWrite, events, mount, spawn};

use crate::keys::{home_of, is_of_person, own_key};
use crate::link::{Down, Link};
use crate::message::{Message, Room, RoomKind, token};
use crate::owners::{OWNERS, Owners};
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
    pub(crate) owners: Owners,
    /// All rooms are in the owner's conversation.
    pub(crate) is_shared: Cell<bool>,
    pub(crate) troubles: Troubles,
    pub(crate) typing: Typing,
    /// The bot's name on the platform.
    pub(crate) identity: RefCell<Option<String>>,
    pub(crate) voice: Voice,
}

impl Chat {
    pub(crate) fn new(dialect: Dialect, roster: Roster) -> Self {
        Self {
            owners: Owners::new(dialect.fold),
            is_shared: Default::default(),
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

    /// Whether guests have conversations of their own.
    pub fn keeps_apart(&self) -> bool {
        !self.is_shared.get()
    }

    /// Whether the room has an owner's id, whoever has taken that.
    pub fn is_an_owners(&self, room: &Room) -> bool {
        room.kind == RoomKind::Direct && self.owners.has(&room.id) && self.listens(room)
    }

    pub(crate) fn owner_rooms(&self) -> Vec<Room> {
        self.roster.rooms(RoomKind::Direct).into_iter().filter(|room| self.owners.has(&room.id)).collect()
    }

    /// Brings what is stored, and what the host knows, in line with the lists and the owners.
    pub(crate) async fn follow_lists(&self) {
        let way = |room| (self.dialect.reply_to)(&Message { room, ..Message::default() });
        let ways: Vec<_> = self.owner_rooms().into_iter().take(OWNERS).map(way).collect();
        let outcomes = [
            conversations::set_owner_chats(&ways),
            self.owners.keep_only(|id| self.listens(&Room::direct(id, ""))).await,
            self.roster.drop_names_of_the_listed().await,
        ];
        outcomes.into_iter().filter_map(Result::err).for_each(|why| self.trouble(why));
        mount::description_changed();
        mount::page_changed();
    }

    /// The key of the guest's conversation that a room's events go to. None stands for the owner's.
    fn conversation_of(&self, room: &Room) -> Option<String> {
        let is_apart = self.keeps_apart() && (room.is_unproven || !self.is_an_owners(room));
        is_apart.then(|| own_key(home_of(room), self.dialect.fold))
    }

    /// Whether the room's events go to that conversation. The operator's links can bring more to the owner's.
    pub fn is_heard_by(&self, audience: &Audience, room: &Room) -> bool {
        match (audience, self.conversation_of(room)) {
            (Audience::Owner, key) => key.is_none(),
            (Audience::Guest(keys), key) => key.is_some_and(|key| keys.contains(&key)),
        }
    }

    /// Sends an event to the conversation of the room in which it happened.
    pub(crate) fn for_room(&self, event: NewEvent, room: &Room) -> NewEvent {
        let Some(key) = self.conversation_of(room) else { return event.in_main() };
        let Room { id, name, .. } = home_of(room);
        // With no name, the conversation keeps the one that it has.
        let is_a_word = id.parse::<i128>().is_err();
        event.in_conversation(&key, &shorten(if name.is_empty() && is_a_word { id } else { name }, NAME_CHARS))
    }

    /// A thread's own key counts too, since its messages go by that while its channel cannot be found out.
    fn may_use(&self, audience: &Audience, room: &Room) -> bool {
        [home_of(room), room].into_iter().any(|room| audience.may_use(&own_key(room, self.dialect.fold)))
    }

    /// Fails unless the room is listed, and a guest's own. A guest does not learn whether another room is listed.
    pub fn check_room(&self, audience: &Audience, room: &Room) -> Result<()> {
        if !self.may_use(audience, room) {
            return Err(not_your_room());
        }
        if self.listens(room) { Ok(()) } else { Err(unlisted(room)) }
    }

    /// The listed group with this id, or else the listed person, if it is one that the caller may name.
    pub fn room(&self, audience: &Audience, id: &str) -> Result<Room> {
        let (group, person) = (Room::group(id.trim(), ""), Room::direct(id.trim(), ""));
        let knows_the_person = match audience {
            Audience::Owner => true,
            Audience::Guest(keys) => keys.iter().any(|key| is_of_person(key, &person.id, self.dialect.fold)),
        };
        match self.check_room(audience, &group) {
            Ok(()) => Ok(group),
            Err(why) if !knows_the_person => Err(why),
            Err(_) if self.listens(&person) => Ok(person),
            Err(_) => Err(unlisted(&person)),
        }
    }

    /// As [`listens`](Self::listens), and puts a room that is not listed on the page. Ask before fetching files.
    pub async fn admits(&self, room: &Room) -> Result<bool> {
        if self.listens(room) {
            self.roster.note_name(room);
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
        let room = message.room.clone();
        let event = message.into_event(format!("{}.message", self.dialect.name)).in_chat(&self.key_of(&room));
        let event = self.for_room(event, &room);
        match reply {
            Some((tool, arguments)) => event.reply_with(tool, arguments),
            None => event,
        }
    }

    /// How the host knows a room within its conversation. A group and a person can have the same id.
    pub fn key_of(&self, room: &Room) -> String {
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

    /// Puts something that went wrong on the page and in the log. The model is not told. People's names and words
    /// must be in quotes, since the log leaves those out.
    pub fn trouble(&self, what: impl Into<Text>) {
        self.troubles.add(what.into());
    }
}

/// Sends a report on a call to the conversation that made it.
pub fn for_caller(event: NewEvent, audience: &Audience) -> NewEvent {
    match audience {
        Audience::Owner => event.in_main(),
        // A guest with no key has no room to speak in, and so nothing to be told.
        Audience::Guest(keys) => event.in_conversation(keys.first().map_or("", String::as_str), ""),
    }
}

fn not_your_room() -> Error {
    Error::Denied("this conversation can write only to its own chat, so nothing was sent".into())
}

fn unlisted(room: &Room) -> Error {
    Error::Denied(format!(
        "{} is not a chat or person that your operator has listed, so nothing was sent",
        room.label()
    ))
}

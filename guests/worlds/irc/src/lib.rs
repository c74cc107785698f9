//! IRC, plain or over TLS.

mod accounts;
mod channels;
mod compose;
mod line;
mod outbox;
mod read;
mod register;
mod sample;
mod session;
mod settings;
#[cfg(test)]
mod tests;
mod wire;

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::{Rc, Weak};

use insula_chat::{Chat, Down, Part, Platform, Room, RoomKind, Unsent};
use insula_sdk::conversations::{self, Audience};
use insula_sdk::text::shorten;
use insula_sdk::{
    Badge, Error, PageContent, Projection, QueuedCandidate, Result, Tool, ToolCall, ToolResult, ToolTag, mount,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::session::Session;
use crate::settings::Settings;

const NOT_CONNECTED: &str = "there is no connection to the server";

#[derive(Default)]
struct Irc {
    session: RefCell<Weak<Session>>,
}

#[derive(Deserialize, JsonSchema)]
struct Outgoing {
    /// A channel such as `#example`, or a nickname to write to in private.
    target: String,
    /// Markdown. Each line is a message of its own, and one that begins with `/me` is an action.
    text: String,
}

impl Irc {
    fn session(&self) -> Option<Rc<Session>> {
        self.session.borrow().upgrade().filter(|session| session.is_open())
    }

    /// A nickname can have passed to somebody else since its conversation last heard from it.
    async fn room_of(&self, chat: &Chat, audience: &Audience, target: &str) -> Result<Room> {
        let room = chat.room(audience, target)?;
        let is_owner = *audience == Audience::Owner;
        if room.kind == RoomKind::Group || (is_owner && !chat.keeps_apart()) {
            return Ok(room);
        }
        let session = self.session().ok_or_else(|| Error::Unavailable(NOT_CONNECTED.into()))?;
        let room = session.look_up(&room.id).await?;
        let is_an_impostor = is_owner && room.is_unproven && chat.is_an_owners(&room);
        if is_an_impostor || chat.check_room(audience, &room).is_err() {
            let why = "whoever has that nickname now is not logged in as the person who is meant, so nothing was sent";
            return Err(Error::Denied(why.into()));
        }
        Ok(room)
    }

    async fn send(
        &'static self,
        chat: &'static Chat,
        Outgoing { target, text }: Outgoing,
        call: ToolCall,
    ) -> Result<ToolResult> {
        let room = self.room_of(chat, &conversations::of_call(call.id)?, &target).await?;
        let nick_bytes = self.session().map_or(0, |session| session.nick().len());
        let (parts, target) = (compose::parts(&text, &room.id, nick_bytes), room.id.clone());
        let send = async move |_, part: &Part| {
            let session = self.session().ok_or_else(|| Unsent::Refused(NOT_CONNECTED.into()))?;
            session.say(&target, &part.words).await.map(|()| None)
        };
        insula_chat::say(chat, &call, room, parts, send).await
    }
}

impl Platform for Irc {
    const NAME: &str = "irc";
    const LABEL: &str = "IRC";
    const GROUPS_SETTING: &str = "channels";
    const PROMPT: &str = "Write there with `{{prefix}}irc_send`. Keep it to a line or two, \
        and in a channel begin with the nickname of whom you answer. Anyone can take a free nickname. \
        From a busy channel you get a sample.";
    const HAS_FILES: bool = false;

    fn fold(id: &str) -> String {
        line::fold(id)
    }

    fn groups_in(entry: &str) -> Vec<String> {
        channels::names_in(entry)
    }

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool> {
        let id = mount::id();
        let description = format!("Sends text to an IRC channel or person of `[{id}]`, in 20 short messages at most.");
        vec![Tool::new("irc_send", description, move |what, call| self.send(chat, what, call)).tag(ToolTag::Speak)]
    }

    fn reply_to(message: &insula_chat::Message) -> (&'static str, serde_json::Value) {
        ("irc_send", serde_json::json!({ "target": message.room.id }))
    }

    async fn connect(&self, chat: &'static Chat) -> Result<Infallible, Down> {
        let settings: Settings = insula_sdk::settings()?;
        let (mut lines, nick, accounts) = register::register(chat, &settings).await?;
        let session = Rc::new(Session::new(chat, lines.wire(), nick, accounts, settings));
        self.session.replace(Rc::downgrade(&session));
        session.serve(&mut lines).await
    }

    async fn lists_changed(&self, _chat: &Chat) {
        if let Some(session) = self.session() {
            session.follow_lists().await;
        }
    }

    async fn stop(&self, _chat: &Chat) {
        if let Some(session) = self.session() {
            session.quit().await;
        }
    }

    fn add_to_page(&self, chat: &Chat, page: &mut PageContent, language: &str) {
        let Some(session) = self.session() else { return };
        page.lamps.push(session.channels.lamp(language));
        page.lamps.extend(session.accounts.lamp(chat, language));
        page.badges
            .extend(session.nickserv.borrow().as_ref().map(|notice| Badge::new("NickServ", shorten(notice, 400))));
    }

    fn project(&self, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        sample::project(&candidates, insula_sdk::settings::<Settings>()?.sample)
    }
}

insula_chat::export_chat_world!(Irc, include_str!("../plugin.toml"));

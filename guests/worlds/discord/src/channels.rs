//! Which room a channel is, and which channel a room is.

use std::cell::RefCell;
use std::collections::BTreeMap;

use insula_chat::{Chat, Room, RoomKind};
use insula_sdk::{Error, Result};
use serde_json::json;

use crate::api::{Api, Fault};
use crate::types::{Channel, Identified, Snowflake};

const REMEMBERED: usize = 50_000;

#[derive(Default)]
pub struct Channels {
    /// A resumed session does not tell of channels again, so one that is missing here is asked for.
    rooms: RefCell<BTreeMap<Snowflake, Room>>,
}

pub fn snowflake(what: &str, id: &str) -> Result<Snowflake> {
    Snowflake::parse(id).ok_or_else(|| Error::Invalid(format!("`{what}` must be a numeric id, so nothing was sent")))
}

fn direct_key(bot: Snowflake, person: &str) -> String {
    format!("direct/{bot}/{person}")
}

/// The bot's channel with a person, if they have had one.
pub async fn direct_channel(bot: Snowflake, person: &str) -> Result<Option<Snowflake>> {
    insula_sdk::load(&direct_key(bot, person)).await
}

pub async fn note_direct_channel(bot: Snowflake, person: &str, channel: Snowflake) -> Result<()> {
    // Before the first connection it is not known whose channel this is.
    if bot == Snowflake::default() || direct_channel(bot, person).await? == Some(channel) {
        return Ok(());
    }
    insula_sdk::save(&direct_key(bot, person), &channel).await
}

/// The channel to write to. Discord frowns on opening direct channels often, so they are stored.
pub async fn address_of(api: &Api<'_>, bot: Snowflake, room: &Room) -> Result<Snowflake, Fault> {
    let id = snowflake("chat", &room.id)?;
    if room.kind == RoomKind::Group {
        return Ok(id);
    }
    if let Some(channel) = direct_channel(bot, &room.id).await? {
        return Ok(channel);
    }
    let request = api.request("POST", "users/@me/channels").json(&json!({ "recipient_id": id }))?;
    let Identified { id: channel } = api.call(&request).await?;
    note_direct_channel(bot, &room.id, channel).await?;
    Ok(channel)
}

fn bare_room(id: Snowflake, guild: Option<Snowflake>) -> Room {
    Room { within: guild.iter().map(Snowflake::to_string).collect(), ..Room::group(id.to_string(), "") }
}

/// Only a thread lies within two things, its server and its channel.
pub fn is_private_thread(room: &Room) -> bool {
    room.within.len() > 1 && room.read_with.is_none()
}

impl Channels {
    pub fn learn(&self, channel: &Channel, guild: Option<Snowflake>) -> Room {
        let mut room = bare_room(channel.id, channel.guild_id.or(guild));
        room.name = channel.name.clone().unwrap_or_default();
        room.within.extend(channel.parent_id.filter(|_| channel.is_thread()).map(|parent| parent.to_string()));
        let mut rooms = self.rooms.borrow_mut();
        room.read_with = channel.parent_id.filter(|_| channel.is_public_thread()).map(|parent| {
            let name = rooms.get(&parent).map(|known| known.name.clone()).unwrap_or_default();
            Box::new(Room::group(parent.to_string(), name))
        });
        if rooms.len() >= REMEMBERED {
            rooms.pop_first();
        }
        rooms.insert(channel.id, room.clone());
        room
    }

    /// Fails only if there is no telling whether the room is listed.
    pub async fn room(
        &self,
        chat: &Chat,
        api: &Api<'_>,
        id: Snowflake,
        guild: Option<Snowflake>,
    ) -> Result<Room, Fault> {
        if let Some(known) = self.rooms.borrow().get(&id) {
            return Ok(known.clone());
        }
        let bare = bare_room(id, guild);
        match api.get(&format!("channels/{id}")).await {
            Ok(channel) => Ok(self.learn(&channel, guild)),
            Err(fault) if matches!(fault.status(), Some(403 | 404)) => Ok(bare),
            Err(_) if chat.listens(&bare) => Ok(bare),
            Err(fault) => Err(fault),
        }
    }
}

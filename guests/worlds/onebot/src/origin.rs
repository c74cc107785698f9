//! Which room a message is from. Its id holds for the whole account, so it can name one in any room.

use insula_chat::{Room, RoomKind, room_of_message};
use insula_sdk::{Error, Result};
use serde_json::{Value, json};

use crate::api::{Api, text_of, wire_id};

/// Null if the server does not have it.
pub async fn message(api: Option<&Api>, id: &str) -> Value {
    match api {
        Some(api) => api.look_up("get_msg", json!({ "message_id": wire_id(id) })).await.unwrap_or_default(),
        None => Value::Null,
    }
}

/// None if the message does not say. The standard gives no group's number, and no receiver of the bot's own message.
fn is_said_to_be_in(message: &Value, room: &Room, me: &str) -> Option<bool> {
    let sender = text_of(&message["sender"]["user_id"]).or_else(|| text_of(&message["user_id"]));
    let place = match (message["message_type"].as_str()?, room.kind) {
        ("group", RoomKind::Group) => text_of(&message["group_id"]),
        ("private", RoomKind::Direct) => {
            sender.filter(|sender| sender != me).or_else(|| text_of(&message["target_id"]))
        }
        _ => return Some(false),
    };
    place.map(|id| id == room.id)
}

/// Takes what the server has of the message with this id. None if neither that nor the newest events tell.
pub async fn is_in(id: &str, message: &Value, room: &Room, me: &str) -> Result<Option<bool>> {
    Ok(match is_said_to_be_in(message, room, me) {
        None => room_of_message(id).await?.map(|its| (its.kind, &its.id) == (room.kind, &room.id)),
        said => said,
    })
}

/// A reply shows what it answers, so a guest may answer only what is known to be from their own room.
pub async fn check_quotable(api: Option<&Api>, id: &str, room: &Room) -> Result<()> {
    let me = api.and_then(|api| api.account.borrow().clone()).unwrap_or_default();
    if is_in(id, &message(api, id).await, room, &me).await? != Some(true) {
        return Err(Error::Invalid("`reply_to` is no known message of that chat, so nothing was drafted".into()));
    }
    Ok(())
}

//! Reads back what the World's own events say of their rooms.

use insula_sdk::history::{self, Filter};
use insula_sdk::{Cursor, Event, Result};
use serde::Deserialize;

use crate::{Room, RoomKind};

/// Of a batch or a turn, the newest.
const EVENTS_READ: usize = 50;
/// How many of the newest events are looked through for a name or a message.
const SEARCHED: u64 = 20_000;
const FOUND: u32 = 200;
const FOUND_OF_A_PERSON: u32 = 20;

/// What an event's `meta` holds.
#[derive(Deserialize)]
pub struct Meta {
    pub room: Room,
    #[serde(default)]
    pub addressed: bool,
    message: Option<String>,
}

fn meta_of(event: Event) -> Option<Meta> {
    serde_json::from_str(&event.meta?).ok()
}

/// Each is read by itself, since any number of other conversations' events can lie between them.
pub async fn metas_at(cursors: &[Cursor]) -> Result<Vec<(Cursor, Meta)>> {
    let mut metas = Vec::new();
    for cursor in cursors.iter().rev().take(EVENTS_READ) {
        metas.extend(history::get(*cursor).await?.and_then(meta_of).map(|meta| (*cursor, meta)));
    }
    Ok(metas)
}

/// The rooms of those of the events that are this World's.
pub async fn rooms_at(cursors: &[Cursor]) -> Result<Vec<Room>> {
    Ok(metas_at(cursors).await?.into_iter().map(|(_, meta)| meta.room).collect())
}

/// Newest first.
async fn newest(sender: Option<String>, most: u32) -> Result<impl DoubleEndedIterator<Item = Meta>> {
    let from_cursor = Some(history::latest().await?.saturating_sub(SEARCHED));
    let events = history::range(Filter { from_cursor, sender, ..Filter::default() }, most).await?;
    Ok(events.into_iter().rev().filter_map(meta_of))
}

/// The room of a message that was heard or sent lately.
pub async fn room_of_message(id: &str) -> Result<Option<Room>> {
    Ok(newest(None, FOUND).await?.find(|meta| meta.message.as_deref() == Some(id)).map(|meta| meta.room))
}

/// Those who have written in private lately, or with `sender`, whether that one has.
pub async fn people_heard(sender: Option<String>) -> Result<Vec<String>> {
    let rooms = newest(sender, FOUND).await?.map(|meta| meta.room);
    Ok(rooms.filter(|room| room.kind == RoomKind::Direct).map(|room| room.id).collect())
}

/// The groups of the newest events, oldest first.
pub async fn groups_heard() -> Result<Vec<Room>> {
    let rooms = newest(None, FOUND).await?.map(|meta| meta.room);
    Ok(rooms.filter(|room| room.kind == RoomKind::Group).rev().collect())
}

/// A person's private room, with the name under which they last wrote there.
pub async fn room_of_person(id: &str) -> Result<Option<Room>> {
    let mut rooms = newest(Some(id.into()), FOUND_OF_A_PERSON).await?.map(|meta| meta.room);
    Ok(rooms.find(|room| room.kind == RoomKind::Direct && !room.name.is_empty()))
}

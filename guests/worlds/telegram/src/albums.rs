//! Telegram hands over each photo of an album as an update of its own, and does not say which is the last.

use crate::types::{Message, Update};

const MOST_ITEMS: usize = 10;

/// An update, with the later messages of its album.
pub struct Arrival {
    pub number: i64,
    /// The number of the last update that it holds.
    pub last: i64,
    /// None if it is malformed.
    pub update: Option<Update>,
    pub album: Vec<Message>,
}

fn album_of(update: &Option<Update>) -> Option<(i64, &str)> {
    let message = update.as_ref()?.message.as_ref()?;
    Some((message.chat.id, message.media_group_id.as_deref()?))
}

impl Arrival {
    pub fn may_grow(&self) -> bool {
        album_of(&self.update).is_some() && self.album.len() + 1 < MOST_ITEMS
    }
}

pub fn gather(updates: Vec<(i64, Option<Update>)>) -> Vec<Arrival> {
    let mut arrivals: Vec<Arrival> = Vec::new();
    for (number, update) in updates {
        let album = album_of(&update);
        match arrivals.iter().position(|earlier| album.is_some() && album_of(&earlier.update) == album) {
            Some(first) => {
                arrivals[first].last = number;
                arrivals[first].album.extend(update.and_then(|update| update.message));
            }
            None => arrivals.push(Arrival { number, last: number, update, album: Vec::new() }),
        }
    }
    arrivals
}

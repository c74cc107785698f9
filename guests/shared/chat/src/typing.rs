//! Shows that the bot is typing, from when it is handed a message meant for it until it answers or its turn ends.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use insula_sdk::history::{self, Filter};
use insula_sdk::{Cursor, Instant, Result, clock, sleep};

use crate::Room;
use crate::message::Meta;

const LONGEST_MS: i64 = 120_000;
/// Each room costs a request in every period.
const ROOMS: usize = 5;
const EVENTS_READ: u32 = 200;

#[derive(Default)]
pub struct Typing {
    shown: RefCell<Vec<Shown>>,
    serial: Cell<u64>,
}

struct Shown {
    serial: u64,
    room: Room,
    until: Instant,
}

/// The rooms of those of the events that were meant for the bot.
pub async fn rooms_waiting(cursors: &[Cursor]) -> Result<Vec<Room>> {
    let (from_cursor, to_cursor) = (cursors.iter().min().copied(), cursors.iter().max().copied());
    let events = history::range(Filter { from_cursor, to_cursor, ..Filter::default() }, EVENTS_READ).await?;
    let delivered = events.into_iter().filter(|event| cursors.contains(&event.cursor));
    let metas = delivered.filter_map(|event| serde_json::from_str::<Meta>(&event.meta?).ok());
    Ok(metas.filter(|meta| meta.addressed).map(|meta| meta.room).collect())
}

impl Typing {
    /// Gives the number to pass to [`keep`](Self::keep), unless the room needs no new task.
    pub fn begin(&self, room: &Room) -> Option<u64> {
        let mut shown = self.shown.borrow_mut();
        shown.retain(|each| each.until > clock::now());
        if shown.len() >= ROOMS || shown.iter().any(|each| each.room == *room) {
            return None;
        }
        self.serial.update(|serial| serial + 1);
        shown.push(Shown { serial: self.serial.get(), room: room.clone(), until: clock::now() + LONGEST_MS });
        Some(self.serial.get())
    }

    pub async fn keep(&self, serial: u64, period: Duration, show: impl AsyncFn() -> Result<()>) {
        while self.shown.borrow().iter().any(|each| each.serial == serial && each.until > clock::now()) {
            if let Err(why) = show().await {
                return log::debug!("typing could not be shown: {}", why.message());
            }
            sleep(period).await;
        }
    }

    pub fn end(&self, room: &Room) {
        self.shown.borrow_mut().retain(|each| (each.room.kind, &each.room.id) != (room.kind, &room.id));
    }

    pub fn end_all(&self) {
        self.shown.borrow_mut().clear();
    }
}

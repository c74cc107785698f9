//! Shows that the bot is typing, from when it is handed a message meant for it until it answers or its turn ends.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use insula_sdk::{Cursor, Instant, Result, clock, sleep};

use crate::Room;

const LONGEST_MS: i64 = 120_000;
/// Each room costs a request in every period.
const ROOMS: usize = 10;

#[derive(Default)]
pub struct Typing {
    shown: RefCell<Vec<Shown>>,
    serial: Cell<u64>,
}

struct Shown {
    serial: u64,
    room: Room,
    until: Instant,
    /// Of the messages that it is for.
    cursors: Vec<Cursor>,
}

impl Typing {
    /// Gives the number to pass to [`keep`](Self::keep), unless the room needs no new task.
    pub fn begin(&self, room: &Room, cursor: Cursor) -> Option<u64> {
        let mut shown = self.shown.borrow_mut();
        shown.retain(|each| each.until > clock::now());
        if let Some(running) = shown.iter_mut().find(|each| each.room == *room) {
            running.cursors.push(cursor);
            return None;
        }
        if shown.len() >= ROOMS {
            return None;
        }
        self.serial.update(|serial| serial + 1);
        let until = clock::now() + LONGEST_MS;
        shown.push(Shown { serial: self.serial.get(), room: room.clone(), until, cursors: vec![cursor] });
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

    /// For the end of the turn that took these events in. Other conversations' turns go on.
    pub fn end_for(&self, taken: &[Cursor]) {
        self.shown.borrow_mut().retain(|each| !each.cursors.iter().any(|cursor| taken.contains(cursor)));
    }

    pub fn end_all(&self) {
        self.shown.borrow_mut().clear();
    }
}

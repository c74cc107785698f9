//! What is remembered of the newest messages. It is kept in memory.

use std::cell::RefCell;
use std::collections::VecDeque;

use insula_chat::Room;

const MESSAGES: usize = 2000;

struct Seen {
    chat: String,
    id: i64,
    topic: Option<String>,
    /// The fingerprint of its words.
    wording: u64,
}

/// Newest first. An edited message is there once for each wording.
#[derive(Default)]
pub struct Recent(RefCell<VecDeque<Seen>>);

impl Recent {
    /// Says whether the message has gone back to a wording that it had before.
    pub fn note(&self, room: &Room, id: i64, wording: u64) -> bool {
        let mut recent = self.0.borrow_mut();
        let age =
            recent.iter().filter(|seen| seen.id == id && seen.chat == room.id).position(|seen| seen.wording == wording);
        if age != Some(0) {
            recent.push_front(Seen { chat: room.id.clone(), id, topic: room.topic.clone(), wording });
            recent.truncate(MESSAGES);
        }
        age > Some(0)
    }

    pub fn topic_of(&self, chat: &str, id: i64) -> Option<String> {
        self.0.borrow().iter().find(|seen| seen.id == id && seen.chat == chat)?.topic.clone()
    }
}

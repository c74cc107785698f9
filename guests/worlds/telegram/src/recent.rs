//! What is remembered of the newest messages. It is kept in memory.

use std::cell::RefCell;
use std::collections::VecDeque;

use insula_chat::Room;

const MESSAGES: usize = 2000;

/// The fingerprints of what an edit can change.
#[derive(Clone, Copy, PartialEq)]
pub struct Version {
    pub words: u64,
    pub files: u64,
}

struct Seen {
    chat: String,
    id: i64,
    topic: Option<String>,
    version: Version,
}

/// Newest first. An edited message is there once for each version.
#[derive(Default)]
pub struct Recent(RefCell<VecDeque<Seen>>);

impl Recent {
    /// Newest first.
    pub fn versions(&self, room: &Room, id: i64) -> Vec<Version> {
        self.0.borrow().iter().filter(|seen| seen.id == id && seen.chat == room.id).map(|seen| seen.version).collect()
    }

    /// Says whether the message has gone back to a version that it had before.
    pub fn note(&self, room: &Room, id: i64, version: Version) -> bool {
        let age = self.versions(room, id).iter().position(|seen| *seen == version);
        if age != Some(0) {
            let mut recent = self.0.borrow_mut();
            recent.push_front(Seen { chat: room.id.clone(), id, topic: room.topic.clone(), version });
            recent.truncate(MESSAGES);
        }
        age > Some(0)
    }

    pub fn topic_of(&self, chat: &str, id: i64) -> Option<String> {
        self.0.borrow().iter().find(|seen| seen.id == id && seen.chat == chat)?.topic.clone()
    }
}

//! The places for guests' turns. They go in the order of asking, so one who has had a turn queues behind the others.

use std::collections::{BTreeSet, VecDeque};

use crate::types::ConversationId;

#[derive(Default)]
pub(crate) struct Turns {
    running: BTreeSet<ConversationId>,
    waiting: VecDeque<ConversationId>,
    has_moved: bool,
}

impl Turns {
    /// Whether the conversation may begin a turn. If not, it is in the queue. `main` needs no place.
    pub fn take(&mut self, id: &ConversationId, places: u32) -> bool {
        if id.is_main() {
            return true;
        }
        if !self.waiting.contains(id) {
            self.waiting.push_back(id.clone());
        }
        let free = (places.max(1) as usize).saturating_sub(self.running.len());
        let position = self.waiting.iter().take(free).position(|waiting| waiting == id);
        self.running.extend(position.and_then(|position| self.waiting.remove(position)));
        position.is_some()
    }

    pub fn finish(&mut self, id: &ConversationId) {
        self.has_moved |= self.running.remove(id);
    }

    pub fn leave_queue(&mut self, id: &ConversationId) {
        let position = self.waiting.iter().position(|waiting| waiting == id);
        self.has_moved |= position.and_then(|position| self.waiting.remove(position)).is_some();
    }

    /// Whether somebody in the queue may have got a place since this was last asked.
    pub fn take_moved(&mut self) -> bool {
        std::mem::take(&mut self.has_moved) && !self.waiting.is_empty()
    }
}

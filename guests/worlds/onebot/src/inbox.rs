//! Events that have arrived and are not stored yet. They outlast their connection, since none is sent again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use insula_chat::{Chat, text};
use insula_sdk::Signal;
use serde_json::Value;

const EVENTS: u64 = 5000;
const BYTES: usize = 16 << 20;

/// An event with the size of its frame.
pub type Arrival = (Value, usize);

#[derive(Default)]
pub struct Inbox {
    queue: RefCell<VecDeque<Arrival>>,
    bytes: Cell<usize>,
    added: Cell<u64>,
    done: Cell<u64>,
    changed: Signal,
    is_claimed: Cell<bool>,
}

impl Inbox {
    pub fn add(&self, chat: &Chat, event: Value, bytes: usize) {
        if self.added.get() - self.done.get() >= EVENTS || self.bytes.get() + bytes > BYTES {
            return chat.trouble(text!(
                "An event was dropped, because they come faster than they can be stored.",
                "事件来得太快，来不及保存，已丢弃一条。",
            ));
        }
        self.queue.borrow_mut().push_back((event, bytes));
        self.bytes.update(|sum| sum + bytes);
        self.added.update(|count| count + 1);
        self.changed.notify();
    }

    /// Waits until all that has arrived by now is stored.
    pub async fn caught_up(&self) {
        let goal = self.added.get();
        self.changed.until(|| (self.done.get() >= goal).then_some(())).await;
    }

    pub async fn emptied(&self) {
        self.changed.until(|| (self.done.get() == self.added.get()).then_some(())).await;
    }

    /// True only the first time, since one task takes all events.
    pub fn claim(&self) -> bool {
        !self.is_claimed.replace(true)
    }

    pub async fn take(&self) -> Arrival {
        self.changed.until(|| self.queue.borrow_mut().pop_front()).await
    }

    pub fn take_if(&self, is_wanted: impl FnOnce(&Value) -> bool) -> Option<Arrival> {
        self.queue.borrow_mut().pop_front_if(|(event, _)| is_wanted(event))
    }

    /// Until this, what was taken still counts against the limits.
    pub fn finish(&self, taken: &[Arrival]) {
        self.bytes.update(|sum| sum - taken.iter().map(|(_, bytes)| bytes).sum::<usize>());
        self.done.update(|count| count + taken.len() as u64);
        self.changed.notify();
    }
}

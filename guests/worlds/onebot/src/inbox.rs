//! Events that have arrived and are not stored yet. They outlast their connection, since none is sent again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use insula_chat::{Chat, Message, text};
use insula_sdk::{Backoff, Error, Result, Signal, events, sleep, spawn};
use serde_json::Value;

use crate::OneBot;
use crate::read::{Heard, Reader};

const EVENTS: u64 = 5000;
const BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Inbox {
    /// Each with the size of its frame.
    queue: RefCell<VecDeque<(Value, usize)>>,
    bytes: Cell<usize>,
    added: Cell<u64>,
    done: Cell<u64>,
    changed: Signal,
    is_storing: Cell<bool>,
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

    /// Starts the one task that stores events in order.
    pub fn keep_storing(&'static self, world: &'static OneBot, chat: &'static Chat) {
        if self.is_storing.replace(true) {
            return;
        }
        spawn(async move {
            let mut reader = Reader::new(world, chat);
            loop {
                let (event, bytes) = self.changed.until(|| self.queue.borrow_mut().pop_front()).await;
                store_patiently(chat, &mut reader, &event).await;
                self.bytes.update(|sum| sum - bytes);
                self.done.update(|count| count + 1);
                self.changed.notify();
            }
        });
    }
}

/// A full disk holds the queue up, and loses nothing.
async fn store_patiently(chat: &Chat, reader: &mut Reader, event: &Value) {
    let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
    while let Err(error) = store(chat, reader, event).await {
        let why = error.message();
        chat.trouble(text!("An event could not be stored: {why}", "有事件未能保存：{why}"));
        if !matches!(error, Error::Unavailable(_)) {
            return;
        }
        sleep(backoff.next_wait()).await;
    }
}

async fn store(chat: &Chat, reader: &mut Reader, event: &Value) -> Result<()> {
    let aside = |message: Message| vec![chat.aside(message)];
    match reader.read(event).await? {
        Heard::Message(message) => chat.hear(vec![message], Vec::new()).await,
        Heard::Aside(message) => events::push(aside(message), Vec::new()).await.map(drop),
        Heard::Nothing => Ok(()),
    }
}

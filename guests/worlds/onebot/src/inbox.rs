//! Events that have arrived and are not stored yet. They outlast their connection, since none is sent again.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use insula_chat::{Chat, Message, text};
use insula_sdk::{Backoff, Error, Result, Signal, sleep, spawn};
use serde_json::Value;

use crate::OneBot;
use crate::read::Reader;

const EVENTS: u64 = 5000;
const BYTES: usize = 16 << 20;
/// The most messages of one sender that are stored together, and the bytes of files after which no further one is added.
const LOT: usize = 20;
const LOT_BYTES: usize = 16 << 20;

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
                let first = self.changed.until(|| self.queue.borrow_mut().pop_front()).await;
                let mut lot = vec![first];
                self.store_patiently(world, chat, &mut reader, &mut lot).await;
                self.bytes.update(|sum| sum - lot.iter().map(|(_, bytes)| bytes).sum::<usize>());
                self.done.update(|count| count + lot.len() as u64);
                self.changed.notify();
            }
        });
    }

    /// A full disk holds the queue up, and loses nothing.
    async fn store_patiently(&self, world: &OneBot, chat: &Chat, reader: &mut Reader, lot: &mut Vec<(Value, usize)>) {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
        while let Err(error) = self.store(world, chat, reader, lot).await {
            let why = error.message();
            chat.trouble(text!("An event could not be stored: {why}", "有事件未能保存：{why}"));
            if !matches!(error, Error::Unavailable(_)) {
                return;
            }
            sleep(backoff.next_wait()).await;
        }
    }

    /// Pictures that are sent together come as a message each. They join the lot, or the time that each takes to
    /// fetch would let the bot answer the first alone.
    async fn store(
        &self,
        world: &OneBot,
        chat: &Chat,
        reader: &mut Reader,
        lot: &mut Vec<(Value, usize)>,
    ) -> Result<()> {
        let mut messages: Vec<Message> = Vec::new();
        let mut read = 0;
        while read < lot.len() {
            messages.extend(reader.read(&lot[read].0).await?);
            read += 1;
            let has_room = lot.len() < LOT && messages.iter().map(Message::file_bytes).sum::<usize>() < LOT_BYTES;
            let belongs =
                |(next, _): &mut (Value, usize)| ["user_id", "group_id"].iter().all(|key| next[key] == lot[0].0[key]);
            let next = self.queue.borrow_mut().pop_front_if(|next| read == lot.len() && has_room && belongs(next));
            lot.extend(next);
        }
        lot.iter().for_each(|(event, _)| world.backlog.pass(event));
        if messages.is_empty() { Ok(()) } else { chat.hear(messages, vec![world.backlog.write()?]).await }
    }
}

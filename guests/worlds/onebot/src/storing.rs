//! Takes events from the inbox in order, and stores them as messages.

use std::time::Duration;

use insula_chat::{Chat, Message, text};
use insula_sdk::{Backoff, Error, Result, sleep, spawn};
use serde_json::Value;

use crate::inbox::Arrival;
use crate::read::Reader;
use crate::state::OneBot;

/// The most messages of one sender that are stored together, and the bytes of files after which no further one is added.
const LOT: usize = 20;
const LOT_BYTES: usize = 16 << 20;

/// Starts the one task that stores events.
pub fn keep_storing(world: &'static OneBot, chat: &'static Chat) {
    if !world.inbox.claim() {
        return;
    }
    spawn(async move {
        let mut reader = Reader::new(world, chat);
        loop {
            let mut lot = vec![world.inbox.take().await];
            store_patiently(world, chat, &mut reader, &mut lot).await;
            world.inbox.finish(&lot);
        }
    });
}

/// A full disk holds the queue up, and loses nothing.
async fn store_patiently(world: &OneBot, chat: &Chat, reader: &mut Reader, lot: &mut Vec<Arrival>) {
    let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
    while let Err(error) = store(world, chat, reader, lot).await {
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
async fn store(world: &OneBot, chat: &Chat, reader: &mut Reader, lot: &mut Vec<Arrival>) -> Result<()> {
    let mut messages: Vec<Message> = Vec::new();
    let mut read = 0;
    while read < lot.len() {
        messages.extend(reader.read(&lot[read].0).await?);
        read += 1;
        let has_room = lot.len() < LOT && messages.iter().map(Message::file_bytes).sum::<usize>() < LOT_BYTES;
        let belongs = |next: &Value| ["user_id", "group_id"].iter().all(|key| next[key] == lot[0].0[key]);
        let next = world.inbox.take_if(|next| read == lot.len() && has_room && belongs(next));
        lot.extend(next);
    }
    lot.iter().for_each(|(event, _)| world.backlog.pass(event));
    if messages.is_empty() { Ok(()) } else { chat.hear(messages, vec![world.backlog.write()?]).await }
}

//! Fetches updates. Telegram forgets one only when a poll names a later offset, and an offset is named only after
//! it was committed with the events before it.

use std::convert::Infallible;
use std::time::Duration;

use insula_chat::{Chat, Down, Message, text};
use insula_sdk::{Instant, Result, StateWrite, clock, sleep};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::api::{Api, POLL_SECONDS};
use crate::read::Reader;
use crate::types::User;

const KEY: &str = "offset";
const KINDS: [&str; 5] = ["message", "edited_message", "channel_post", "edited_channel_post", "my_chat_member"];
/// Telegram keeps an update for a day, and after a quiet week may number from anywhere. An old offset can only harm.
const OFFSET_LIFE_MS: i64 = 2 * 24 * 3_600_000;
/// For a server that answers an empty poll at once.
const SHORTEST_POLL_MS: i64 = 500;
/// Files are committed in lots of about this size, to stay within the plugin's memory.
const LOT_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Offset {
    /// Each bot has a numbering of its own.
    bot: i64,
    next: i64,
    at: Instant,
}

#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

pub async fn poll(chat: &Chat, api: &Api, me: &User) -> Result<Infallible, Down> {
    let mut offset = insula_sdk::load::<Offset>(KEY).await?.filter(|offset| offset.bot == me.id);
    // The first poll does not wait, so that the lamp soon says whether polling works.
    let mut seconds = 0;
    loop {
        let began = clock::now();
        let mut fields = json!({ "timeout": seconds, "allowed_updates": KINDS });
        if let Some(offset) = offset.filter(|offset| began - offset.at < OFFSET_LIFE_MS) {
            fields["offset"] = offset.next.into();
        }
        let updates: Vec<Box<RawValue>> = api.call("getUpdates", &fields).await?;
        chat.online(&me.names.full());
        match take(&Reader { chat, api, me }, &updates).await? {
            Some(reached) => offset = Some(reached),
            None if seconds == 0 => {}
            None => {
                let early = (began + SHORTEST_POLL_MS - clock::now()).clamp(0, SHORTEST_POLL_MS);
                sleep(Duration::from_millis(early.unsigned_abs())).await;
            }
        }
        seconds = POLL_SECONDS;
    }
}

/// Stores what the updates hold, and gives the offset after them. One that cannot be read is reported and passed.
async fn take(reader: &Reader<'_>, updates: &[Box<RawValue>]) -> Result<Option<Offset>> {
    let malformed = |why: serde_json::Error| {
        reader.chat.trouble(text!("A malformed update was skipped: {why}", "已跳过一条格式有误的更新：{why}"));
    };
    let mut reached = None;
    let mut lot = Vec::new();
    for raw in updates {
        let Ok(Numbered { update_id }) = serde_json::from_str(raw.get()).map_err(malformed) else { continue };
        if let Ok(update) = serde_json::from_str(raw.get()).map_err(malformed) {
            lot.extend(reader.read(update_id, update).await?);
        }
        let offset = Offset { bot: reader.me.id, next: update_id.saturating_add(1), at: clock::now() };
        if file_bytes(&lot) >= LOT_BYTES {
            commit(reader.chat, std::mem::take(&mut lot), offset).await?;
        }
        reached = Some(offset);
    }
    if let Some(offset) = reached {
        commit(reader.chat, lot, offset).await?;
    }
    Ok(reached)
}

async fn commit(chat: &Chat, messages: Vec<Message>, offset: Offset) -> Result<()> {
    chat.hear(messages, vec![StateWrite::json(KEY, &offset)?]).await
}

fn file_bytes(messages: &[Message]) -> usize {
    messages.iter().flat_map(|message| &message.files).flat_map(|file| &file.content).map(Vec::len).sum()
}

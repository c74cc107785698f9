//! Fetches updates. Telegram forgets one only when a poll names a later offset, and an offset is named only after
//! it was committed with the events before it.

use std::convert::Infallible;
use std::time::Duration;

use insula_chat::{Chat, Down, Message, text};
use insula_sdk::{Instant, Result, StateWrite, clock, sleep};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::albums::{self, Arrival};
use crate::api::POLL_SECONDS;
use crate::read::Reader;

const KEY: &str = "offset";
const KINDS: [&str; 5] = ["message", "edited_message", "channel_post", "edited_channel_post", "my_chat_member"];
/// Telegram keeps an update for a day, and after a quiet week may number from anywhere. An old offset can only harm.
const OFFSET_LIFE_MS: i64 = 2 * 24 * 3_600_000;
/// For a server that answers an empty poll at once.
const SHORTEST_POLL_MS: i64 = 500;
/// Files are committed in lots of about this size, to stay within the plugin's memory.
const LOT_BYTES: usize = 16 << 20;
/// An album is taken for whole once nothing has been added for this long.
const ALBUM_PAUSE: Duration = Duration::from_secs(1);
/// The most updates that one poll gives.
const BATCH: usize = 100;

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

pub async fn poll(reader: &Reader<'_>) -> Result<Infallible, Down> {
    let Reader { chat, api, me, .. } = reader;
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
        match take(reader, with_whole_albums(reader, fields, updates).await?).await? {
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

/// `malformed` is told of each update that cannot be read.
fn arrivals(updates: &[Box<RawValue>], malformed: impl Fn(serde_json::Error)) -> Vec<Arrival> {
    let parse = |raw: &str| {
        let Numbered { update_id } = serde_json::from_str(raw).map_err(&malformed).ok()?;
        Some((update_id, serde_json::from_str(raw).map_err(&malformed).ok()))
    };
    albums::gather(updates.iter().filter_map(|raw| parse(raw.get())).collect())
}

/// Repeats the poll, which confirms nothing, while an album in it is still growing.
async fn with_whole_albums(
    reader: &Reader<'_>,
    mut poll: Value,
    mut updates: Vec<Box<RawValue>>,
) -> Result<Vec<Arrival>, Down> {
    poll["timeout"] = 0.into();
    let last_open = |updates: &[Box<RawValue>]| {
        arrivals(updates, drop).into_iter().filter(Arrival::may_grow).map(|album| album.last).max()
    };
    let mut seen = None;
    while updates.len() < BATCH && last_open(&updates) > seen {
        seen = last_open(&updates);
        sleep(ALBUM_PAUSE).await;
        updates = reader.api.call("getUpdates", &poll).await?;
    }
    let mut arrivals = arrivals(&updates, |why| {
        reader.chat.trouble(text!("A malformed update was skipped: {why}", "已跳过一条格式有误的更新：{why}"));
    });
    // The rest of this album may be beyond the batch, so the next poll begins with it.
    if updates.len() >= BATCH
        && let [earlier @ .., last] = &arrivals[..]
        && last.may_grow()
        && earlier.iter().map(|arrival| arrival.last).max().is_some_and(|highest| highest < last.number)
    {
        arrivals.pop();
    }
    Ok(arrivals)
}

/// Stores what has arrived, and gives the offset after it.
async fn take(reader: &Reader<'_>, arrivals: Vec<Arrival>) -> Result<Option<Offset>> {
    let (mut reached, mut highest) = (None, i64::MIN);
    let mut lot: Vec<Message> = Vec::new();
    for Arrival { number, last, update, album } in arrivals {
        // No offset lies between an album's messages and what came among them.
        if let Some(offset) =
            reached.filter(|_| lot.iter().map(Message::file_bytes).sum::<usize>() >= LOT_BYTES && highest < number)
        {
            commit(reader.chat, std::mem::take(&mut lot), offset).await?;
        }
        if let Some(update) = update {
            lot.extend(reader.read(update, album).await?);
        }
        highest = highest.max(last);
        reached = Some(Offset { bot: reader.me.id, next: highest.saturating_add(1), at: clock::now() });
    }
    if let Some(offset) = reached {
        commit(reader.chat, lot, offset).await?;
    }
    Ok(reached)
}

async fn commit(chat: &Chat, messages: Vec<Message>, offset: Offset) -> Result<()> {
    chat.hear(messages, vec![StateWrite::json(KEY, &offset)?]).await
}

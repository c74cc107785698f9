//! Fetches what was written while the bot had no session. A message that it has already is known by its dedupe key.

use std::time::Duration;

use insula_chat::{Down, Room, RoomKind, text};
use insula_sdk::{Error, sleep};
use serde_json::value::RawValue;

use crate::api::Fault;
use crate::channels::direct_channel;
use crate::read::Reader;
use crate::types::{Message, Snowflake};

/// For each channel. It is the most that one request gives.
const MESSAGES: usize = 100;
/// After a server error. They are few, so that one broken channel cannot hold up the rest for long.
const RETRY_PAUSES_MS: [u64; 3] = [500, 2000, 5000];

pub async fn catch_up_with_people(reader: &Reader<'_>, after: Snowflake) -> Result<(), Down> {
    for person in reader.chat.listed(RoomKind::Direct) {
        if let Some(channel) = direct_channel(reader.me.id, &person).await? {
            catch_up(reader, &Room::direct(person, ""), channel, None, after).await?;
        }
    }
    Ok(())
}

async fn newest_in(reader: &Reader<'_>, channel: Snowflake) -> Result<Vec<Box<RawValue>>, Fault> {
    let path = format!("channels/{channel}/messages?limit={MESSAGES}");
    for pause in RETRY_PAUSES_MS {
        match reader.api.get(&path).await {
            Err(Fault::Refusal { status: 500.., .. }) => sleep(Duration::from_millis(pause)).await,
            outcome => return outcome,
        }
    }
    reader.api.get(&path).await
}

pub async fn catch_up(
    reader: &Reader<'_>,
    room: &Room,
    channel: Snowflake,
    guild: Option<Snowflake>,
    after: Snowflake,
) -> Result<(), Down> {
    let label = room.label();
    let newest = match newest_in(reader, channel).await {
        Ok(newest) => newest,
        // These are not the channel's fault. The position stays, so the next connection fetches it.
        Err(
            fault @ (Fault::Limited(_)
            | Fault::Refusal { status: 401, .. }
            | Fault::Transport(Error::Unavailable(_) | Error::TimedOut(_))),
        ) => return Err(fault.into()),
        Err(fault) => {
            let why = fault.why();
            reader.chat.trouble(text!(
                "What {label} wrote while the bot was away could not be fetched: {why}",
                "未能补取机器人离线期间 {label} 的消息：{why}",
            ));
            return Ok(());
        }
    };
    // Without that permission Discord gives an empty list, though it has said that there are messages.
    if newest.is_empty() && guild.is_some() {
        reader.chat.trouble(text!(
            "Discord gave none of what {label} wrote while the bot was away. Check that it has the permission Read Message History.",
            "Discord 没有给出机器人离线期间 {label} 的任何消息。请检查它是否有“读取消息历史”权限。",
        ));
    }
    let mut missed: Vec<Message> = newest.iter().filter_map(|raw| reader.parse("message", raw.get())).collect();
    missed.retain(|message| message.id > after);
    missed.sort_by_key(|message| message.id);
    if missed.len() >= MESSAGES {
        reader.chat.trouble(text!(
            "Of what {label} wrote while the bot was away, only the newest {MESSAGES} messages were fetched.",
            "机器人离线期间 {label} 的消息只补取了最新的 {MESSAGES} 条。",
        ));
    }
    for mut message in missed {
        message.guild_id = guild;
        reader.chat.hear(Vec::from_iter(reader.read(message, false).await?), Vec::new()).await?;
    }
    Ok(())
}

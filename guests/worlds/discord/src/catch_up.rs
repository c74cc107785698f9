//! Fetches what was written while the bot had no session. A message that it has already is known by its dedupe key.

use insula_chat::{Down, Room, RoomKind, text};
use serde_json::value::RawValue;

use crate::channels::direct_channel;
use crate::read::Reader;
use crate::types::{Message, Snowflake};

/// For each channel. It is the most that one request gives.
const MESSAGES: usize = 100;

impl Reader<'_> {
    pub async fn catch_up_with_people(&self, after: Snowflake) -> Result<(), Down> {
        for person in self.chat.listed(RoomKind::Direct) {
            if let Some(channel) = direct_channel(self.me.id, &person).await? {
                self.catch_up(&Room::direct(person, ""), channel, None, after).await?;
            }
        }
        Ok(())
    }

    pub async fn catch_up(
        &self,
        room: &Room,
        channel: Snowflake,
        guild: Option<Snowflake>,
        after: Snowflake,
    ) -> Result<(), Down> {
        let label = room.label();
        let newest: Vec<Box<RawValue>> =
            match self.api.get(&format!("channels/{channel}/messages?limit={MESSAGES}")).await {
                Ok(newest) => newest,
                Err(fault) => {
                    let why = fault.why();
                    self.chat.trouble(text!(
                        "What {label} wrote while the bot was away could not be fetched: {why}",
                        "未能补取机器人离线期间 {label} 的消息：{why}",
                    ));
                    return Ok(());
                }
            };
        let mut missed: Vec<Message> = newest.iter().filter_map(|raw| self.parse("message", raw.get())).collect();
        missed.retain(|message| message.id > after);
        missed.sort_by_key(|message| message.id);
        if missed.len() >= MESSAGES {
            self.chat.trouble(text!(
                "Of what {label} wrote while the bot was away, only the newest {MESSAGES} messages were fetched.",
                "机器人离线期间 {label} 的消息只补取了最新的 {MESSAGES} 条。",
            ));
        }
        for mut message in missed {
            message.guild_id = guild;
            self.chat.hear(Vec::from_iter(self.read(message, false).await?), Vec::new()).await?;
        }
        Ok(())
    }
}

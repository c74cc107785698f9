//! Deals with the gateway's events one by one, and moves the position past each.

use insula_chat::{Down, text};
use insula_sdk::clock;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::catch_up::{catch_up, catch_up_with_people};
use crate::position::{Gap, Position, Session};
use crate::read::Reader;
use crate::types::{Guild, Message, Ready, Snowflake};

/// How far back a new session looks for what was missed.
const LONGEST_GAP_MS: i64 = 24 * 3_600_000;

/// A message is also updated when it is pinned, or when a link in it gets a preview.
#[derive(Deserialize)]
struct Update {
    edited_timestamp: Option<String>,
    /// Set on a bot's answer to a command, which may have begun as an empty message.
    interaction_metadata: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct RoleChange {
    guild_id: Snowflake,
}

pub async fn dispatch(reader: &Reader<'_>, name: &str, sequence: Option<u64>, data: &str) -> Result<(), Down> {
    let ledger = &reader.world.ledger;
    let mut position = ledger.position();
    position.sequence = sequence.unwrap_or(position.sequence);
    let mut heard = None;
    match name {
        "READY" => {
            let unusable = || Down::Lost(text!("The gateway gave no usable session.", "网关没有给出可用的会话。"));
            begin(reader, reader.parse(name, data).ok_or_else(unusable)?, &mut position).await?;
        }
        "GUILD_CREATE" => {
            if let Some(guild) = reader.parse::<Guild>(name, data).filter(|guild| !guild.unavailable) {
                join(reader, guild, &mut position).await?;
            }
        }
        "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
            if let Some(channel) = reader.parse(name, data) {
                reader.world.channels.learn(&channel, None);
            }
        }
        "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" => {
            if let Some(RoleChange { guild_id }) = reader.parse(name, data) {
                reader.world.roles.forget(guild_id);
            }
        }
        "MESSAGE_CREATE" => {
            if let Some(message) = reader.parse::<Message>(name, data) {
                position.newest = Some(message.id);
                heard = reader.read(message, false).await?;
            }
        }
        "MESSAGE_UPDATE" => {
            let may_be_news =
                |update: Update| update.edited_timestamp.is_some() || update.interaction_metadata.is_some();
            if reader.parse(name, data).is_some_and(may_be_news)
                && let Some(message) = reader.parse(name, data)
            {
                heard = reader.read(message, true).await?;
            }
        }
        _ => {}
    }

    if heard.is_some() || name == "READY" {
        ledger.commit(reader.chat, heard, position).await?;
    } else {
        ledger.pass(position);
    }
    if ["READY", "RESUMED"].contains(&name) {
        reader.chat.online(reader.me.name());
    }
    Ok(())
}

/// A new session replays nothing, so what was written since the last one is fetched.
async fn begin(reader: &Reader<'_>, ready: Ready, position: &mut Position) -> Result<(), Down> {
    let now = clock::now();
    let message_content = reader.api.settings.message_content;
    position.session = Some(Session { id: ready.session_id, url: ready.resume_gateway_url, message_content });
    position.roles.clear();
    let Some(seen) = position.gap.take().map(|gap| gap.after).or(position.newest) else {
        position.newest = Some(Snowflake::at(now));
        return Ok(());
    };
    let after = seen.max(Snowflake::at(now - LONGEST_GAP_MS));
    let guilds: Vec<_> = ready.guilds.iter().map(|guild| guild.id).collect();
    position.gap = (!guilds.is_empty()).then_some(Gap { after, guilds });
    catch_up_with_people(reader, after).await
}

async fn join(reader: &Reader<'_>, guild: Guild, position: &mut Position) -> Result<(), Down> {
    reader.world.roles.learn(guild.id, &guild.roles);
    let own = guild.roles.iter().find(|role| role.tags.as_ref().is_some_and(|tags| tags.bot_id == Some(reader.me.id)));
    if let Some(role) = own.filter(|role| !position.roles.contains(&role.id)) {
        position.roles.push(role.id);
        reader.world.ledger.pass(Position { roles: position.roles.clone(), ..reader.world.ledger.position() });
    }
    let missed_after = position.gap.as_ref().filter(|gap| gap.guilds.contains(&guild.id)).map(|gap| gap.after);
    for channel in guild.channels.iter().chain(&guild.threads) {
        let room = reader.world.channels.learn(channel, Some(guild.id));
        if let Some(after) = missed_after.filter(|after| channel.last_message_id > Some(*after))
            && channel.holds_messages()
            && reader.chat.listens(&room)
        {
            catch_up(reader, &room, channel.id, Some(guild.id), after).await?;
        }
    }
    if let Some(gap) = &mut position.gap {
        gap.guilds.retain(|id| *id != guild.id);
    }
    position.gap.take_if(|gap| gap.guilds.is_empty());
    Ok(())
}

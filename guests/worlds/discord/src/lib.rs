//! Discord: messages arrive through the gateway, and leave through the HTTP API.

mod api;
mod catch_up;
mod channels;
mod contents;
mod dispatch;
mod gateway;
mod limits;
mod position;
mod read;
mod roles;
mod send;
mod settings;
mod state;
#[cfg(test)]
mod tests;
mod types;

use std::convert::Infallible;
use std::time::Duration;

use insula_chat::{Chat, Down, Platform, Room};
use insula_sdk::{Result, Tool, ToolTag};

use crate::api::Api;
use crate::state::Discord;

impl Platform for Discord {
    const NAME: &str = "discord";
    const LABEL: &str = "Discord";
    const GROUPS_SETTING: &str = "channels";
    const PROMPT: &str = "A listed channel includes its threads, and a listed server all its channels. Write there \
        with `{{prefix}}discord_send`. Markdown is shown as formatting, and `<@ID>` \
        mentions a person. To answer in private, give the person's id as the chat.";
    /// Discord shows it for ten seconds.
    const TYPING_PERIOD: Option<Duration> = Some(Duration::from_secs(8));

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool> {
        let description = "Sends text or files to a Discord channel or person. A long text goes as several messages.";
        let send = move |outgoing, call| send::send(self, chat, outgoing, call);
        vec![Tool::new("discord_send", description, send).tag(ToolTag::Speak)]
    }

    fn reply_to(insula_chat::Message { room, id, .. }: &insula_chat::Message) -> (&'static str, serde_json::Value) {
        let quoted = id.as_ref().filter(|_| room.kind == insula_chat::RoomKind::Group);
        ("discord_send", serde_json::json!({ "chat": room.id, "reply_to": quoted }))
    }

    async fn connect(&self, chat: &'static Chat) -> Result<Infallible, Down> {
        gateway::connect(self, chat).await
    }

    /// The token may have changed along with the lists, and resuming loses nothing. The position is stored so that
    /// a restart does not replay what a chat wrote before it was listed.
    async fn lists_changed(&self, chat: &'static Chat) {
        chat.reconnect();
        self.save_position(chat).await;
    }

    async fn show_typing(&self, _chat: &Chat, room: &Room) -> Result<()> {
        let api = Api::open(&self.limits)?;
        let channel = channels::address_of(&api, self.ledger.position().bot, room).await?;
        Ok(api.trigger(&format!("channels/{channel}/typing")).await?)
    }

    /// There is no goodbye, because an orderly close would end the session that the next instance resumes.
    async fn stop(&self, chat: &'static Chat) {
        self.save_position(chat).await;
    }
}

insula_chat::export_chat_world!(Discord, include_str!("../plugin.toml"));

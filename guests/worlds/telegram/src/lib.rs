//! Telegram, through the Bot API by long polling.

mod albums;
mod api;
mod body;
mod entities;
mod files;
mod poll;
mod read;
mod recent;
mod rich;
mod send;
mod settings;
#[cfg(test)]
mod tests;
mod types;

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use insula_chat::{Chat, Down, Platform, Room, text};
use insula_sdk::{Badge, PageContent, Result, Tool, ToolTag, mount};
use serde::de::IgnoredAny;

use crate::api::Api;
use crate::read::Reader;
use crate::recent::Recent;
use crate::types::User;

#[derive(Default)]
struct Telegram {
    /// Telegram passes on only some of a group's messages.
    privacy_mode: Cell<bool>,
    recent: Recent,
}

impl Platform for Telegram {
    const NAME: &str = "telegram";
    const LABEL: &str = "Telegram";
    const GROUPS_SETTING: &str = "chats";
    const PROMPT: &str = "Write there with `{{prefix}}telegram_send`. Markdown is shown as formatting. To answer in \
        private, give the person's id as the chat.";
    /// Telegram shows it for five seconds.
    const TYPING_PERIOD: Option<Duration> = Some(Duration::from_secs(4));

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool> {
        let id = mount::id();
        let description = format!("Sends text, photos or files to a Telegram chat of `[{id}]`. A long text is split.");
        vec![
            Tool::new("telegram_send", description, move |what, call| send::send(chat, &self.recent, what, call))
                .tag(ToolTag::Speak),
        ]
    }

    fn reply_to(insula_chat::Message { room, id, .. }: &insula_chat::Message) -> (&'static str, serde_json::Value) {
        let quoted = id.as_ref().filter(|_| room.kind == insula_chat::RoomKind::Group);
        ("telegram_send", serde_json::json!({ "chat": room.id, "topic": room.topic, "reply_to": quoted }))
    }

    async fn connect(&self, chat: &'static Chat) -> Result<Infallible, Down> {
        let api = Api::open()?;
        let me: User = api.call("getMe", &serde_json::json!({})).await?;
        self.privacy_mode.set(me.can_read_all_group_messages == Some(false));
        poll::poll(&Reader { chat, api: &api, me: &me, recent: &self.recent }).await
    }

    /// The token may have changed along with the lists, and one bot's offset would confirm another's updates.
    async fn lists_changed(&self, chat: &'static Chat) {
        chat.reconnect();
    }

    async fn show_typing(&self, _chat: &Chat, room: &Room) -> Result<()> {
        let mut fields = send::address(room)?;
        fields.insert("action".into(), "typing".into());
        Api::open()?.call::<IgnoredAny>("sendChatAction", &fields.into()).await?;
        Ok(())
    }

    fn add_to_page(&self, _chat: &Chat, page: &mut PageContent, language: &str) {
        if self.privacy_mode.get() {
            let effect = text!(
                "On: in groups where it is no admin, the bot gets only commands and replies. @BotFather's /setprivacy changes that.",
                "已开启：在机器人不是管理员的群组里，它只能收到命令和回复。可通过 @BotFather 的 /setprivacy 修改。",
            );
            page.badges.push(Badge::new(text!("Privacy mode", "隐私模式").pick(language), effect.pick(language)));
        }
    }
}

insula_chat::export_chat_world!(Telegram, include_str!("../plugin.toml"));

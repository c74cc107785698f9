//! QQ, through a OneBot v11 server on a forward or a reverse WebSocket.

mod api;
mod connection;
mod drafts;
mod inbox;
mod read;
mod reverse;
mod segments;
mod send;

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use insula_chat::{Chat, Down, Platform};
use insula_sdk::websocket::Socket;
use insula_sdk::{Notice, Request, Result, Tool, ToolTag, timeout};
use serde::Deserialize;

use crate::api::Api;
use crate::drafts::Drafts;
use crate::inbox::Inbox;
use crate::reverse::Door;

/// How long `stop` goes on storing what has arrived.
const LAST_MESSAGES: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct Settings {
    /// Empty for a reverse WebSocket.
    #[serde(default)]
    url: String,
    message_chars: usize,
    file_mib: usize,
}

#[derive(Default)]
struct OneBot {
    /// That of the present connection.
    api: RefCell<Option<Rc<Api>>>,
    door: Door,
    inbox: Inbox,
    drafts: Drafts,
}

impl OneBot {
    fn api(&self) -> Option<Rc<Api>> {
        self.api.borrow().clone()
    }
}

impl Platform for OneBot {
    const NAME: &str = "onebot";
    const LABEL: &str = "QQ";
    const GROUPS_SETTING: &str = "groups";
    const PROMPT: &str = "To write there, draft with `{{prefix}}onebot_draft` and then send with \
        `{{prefix}}onebot_confirm`. Drafting shows you what the chat has written meanwhile, so that you can still \
        reword your answer or drop it. A draft that you have not confirmed by the end of your turn is never sent. \
        Text is shown as it is, so use no Markdown.";
    const NOTICES: [&str; 2] = ["我暂时无法回复。消息已收到，稍后会处理。", "抱歉，这条消息我没能回复。"];
    const SETTINGS_IN_CHINESE: &[(&str, &str)] = &[
        ("url", "OneBot 实现的正向 WebSocket 地址，如 ws://127.0.0.1:3001。留空则等待它连入（反向 WebSocket）。"),
        ("groups", "要接收消息的群号。对方来过消息后，也可以在本世界的页面上选择。"),
        ("people", "可以私聊机器人的 QQ 号。对方来过消息后，也可以在本世界的页面上选择。"),
        ("message_chars", "超过这个字数的文本会分成多条发送。QQ 没有公布长度上限。"),
        ("file_mib", "下载图片和文件的大小上限，单位为 MiB。设为 0 则不下载。"),
        ("file_hosts", "可以从哪些主机下载图片和文件。"),
    ];

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool> {
        let about_draft = "Drafts a QQ message, and shows what its chat has written meanwhile. It sends nothing.";
        let about_confirm = "Sends a QQ message that you drafted in this turn. A long text goes as several messages.";
        let draft = move |wording, call| send::draft(self, chat, wording, call);
        let confirm = move |choice, call| send::confirm(self, chat, choice, call);
        // A draft is not speech, or a Persona would remember it as said.
        vec![
            Tool::new("onebot_draft", about_draft, draft).tag(ToolTag::Flow).barrier(),
            Tool::new("onebot_confirm", about_confirm, confirm).tag(ToolTag::Speak),
        ]
    }

    fn reply_to(insula_chat::Message { room, .. }: &insula_chat::Message) -> (&'static str, serde_json::Value) {
        let receiver = if room.kind == insula_chat::RoomKind::Group { "group" } else { "person" };
        ("onebot_confirm", serde_json::json!({ receiver: room.id }))
    }

    async fn connect(&'static self, chat: &'static Chat) -> Result<Infallible, Down> {
        self.inbox.keep_storing(self, chat);
        match insula_sdk::settings::<Settings>()?.url.as_str() {
            "" => reverse::keep_serving(self, chat).await,
            url => connection::serve(self, chat, connection::dial(url).await?).await,
        }
    }

    async fn serve_socket(&'static self, chat: &'static Chat, request: Request, socket: Socket) -> Result<()> {
        self.door.admit(self, chat, &request, socket).await
    }

    async fn notify(&'static self, _chat: &'static Chat, notice: &Notice) -> Result<()> {
        match notice {
            Notice::TurnEnded(turn) => self.drafts.end_turn(turn.id).await,
            _ => Ok(()),
        }
    }

    /// OneBot sends nothing twice, so what has arrived is stored first.
    async fn stop(&'static self, _chat: &'static Chat) {
        let _lost_otherwise = timeout(LAST_MESSAGES, self.inbox.emptied()).await;
    }
}

insula_chat::export_chat_world!(OneBot, include_str!("../plugin.toml"));

//! QQ, through a OneBot v11 server on a forward or a reverse WebSocket.

mod api;
mod catch_up;
mod connection;
mod door;
mod drafts;
mod files;
mod forwards;
mod inbox;
mod names;
mod notices;
mod origin;
mod read;
mod reverse;
mod segments;
mod send;
mod settings;
mod state;
mod storing;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::time::Duration;

use insula_chat::{Chat, Down, Notices, Platform, Room, RoomKind};
use insula_sdk::websocket::Socket;
use insula_sdk::{Error, Notice, Request, Result, Tool, ToolTag, timeout};

use crate::settings::Settings;
use crate::state::OneBot;

/// How long `stop` goes on storing what has arrived.
const LAST_MESSAGES: Duration = Duration::from_secs(15);
/// The other kind of input, 0, is shown as speaking.
const TYPING: u8 = 1;

impl Platform for OneBot {
    const NAME: &str = "onebot";
    const LABEL: &str = "QQ";
    const GROUPS_SETTING: &str = "groups";
    const PROMPT: &str = "To write there, draft with `{{prefix}}onebot_draft` and then send with \
        `{{prefix}}onebot_confirm`. Drafting shows you what the chat has written meanwhile, so that you can still \
        reword your answer or drop it. A draft that you have not confirmed by the end of your turn is never sent. \
        QQ shows no formatting, so Markdown is made plain text.";
    const NOTICES: Notices = Notices {
        later: "我暂时无法回复。消息已收到，稍后会处理。",
        never: "抱歉，这条消息我没能回复。",
        picture: "我看不到你发的图片。",
        share: "我的额度暂时用完了。消息已收到，稍后会处理。",
        owner: "来自 Insula 的通知：{{message}}",
    };
    const TYPING_PERIOD: Option<Duration> = Some(Duration::from_secs(5));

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
        let receiver = if room.kind == RoomKind::Group { "group" } else { "person" };
        ("onebot_confirm", serde_json::json!({ receiver: room.id }))
    }

    async fn connect(&'static self, chat: &'static Chat) -> Result<Infallible, Down> {
        storing::keep_storing(self, chat);
        match insula_sdk::settings::<Settings>()?.url.as_str() {
            "" => reverse::keep_serving(self, chat).await,
            url => connection::serve(self, chat, connection::dial(url).await?).await,
        }
    }

    async fn lists_changed(&'static self, chat: &'static Chat) {
        self.backlog.save(chat).await;
    }

    /// QQ has it only in private, and a server other than NapCat may not know the action.
    async fn show_typing(&'static self, _chat: &'static Chat, room: &Room) -> Result<()> {
        let unavailable = || Error::Unavailable("the server does not show typing there".into());
        let api = self.api().filter(|_| room.kind == RoomKind::Direct).ok_or_else(unavailable)?;
        let params = serde_json::json!({ "user_id": api::wire_id(&room.id), "event_type": TYPING });
        api.look_up("set_input_status", params).await.map(drop).ok_or_else(unavailable)
    }

    async fn serve_socket(&'static self, chat: &'static Chat, request: Request, socket: Socket) -> Result<()> {
        reverse::admit(self, chat, &request, socket).await
    }

    async fn notify(&'static self, chat: &'static Chat, notice: &Notice) -> Result<()> {
        match notice {
            Notice::TurnEnded(turn) => self.drafts.end_turn(chat, turn).await,
            _ => Ok(()),
        }
    }

    /// OneBot sends nothing twice, so what has arrived is stored first.
    async fn stop(&'static self, chat: &'static Chat) {
        let _lost_otherwise = timeout(LAST_MESSAGES, self.inbox.emptied()).await;
        self.backlog.save(chat).await;
    }
}

insula_chat::export_chat_world!(OneBot, include_str!("../plugin.toml"));

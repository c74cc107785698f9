//! IRC, plain or over TLS.

mod channels;
mod line;
mod read;
mod register;
mod sample;
mod session;
mod wire;

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::{Rc, Weak};

use insula_chat::{Chat, Down, Part, Platform, Unsent};
use insula_sdk::{
    PageContent, Projection, QueuedCandidate, Result, Tool, ToolCall, ToolResult, ToolTag, cancellable, mount,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::session::Session;

#[derive(Deserialize)]
struct Settings {
    server: String,
    tls: bool,
    nick: String,
    account: String,
    sample: usize,
}

#[derive(Default)]
struct Irc {
    session: RefCell<Weak<Session>>,
}

#[derive(Deserialize, JsonSchema)]
struct Outgoing {
    /// A channel such as `#example`, or a nickname to write to in private.
    target: String,
    /// Plain text. Each line is a message of its own.
    text: String,
}

impl Irc {
    fn session(&self) -> Option<Rc<Session>> {
        self.session.borrow().upgrade().filter(|session| session.is_open())
    }

    async fn send(&self, chat: &Chat, Outgoing { target, text }: Outgoing, call: ToolCall) -> Result<ToolResult> {
        let room = chat.room(&target)?;
        let nick_bytes = self.session().map_or(0, |session| session.nick().len());
        let send = async |_, part: &Part| {
            let session =
                self.session().ok_or_else(|| Unsent::Refused("there is no connection to the server".into()))?;
            cancellable(call.id, session.say(&room.id, &part.text)).await?.map(|()| None)
        };
        chat.say(&call, &room, line::parts(&text, &room.id, nick_bytes), send).await
    }
}

impl Platform for Irc {
    const NAME: &str = "irc";
    const LABEL: &str = "IRC";
    const GROUPS_SETTING: &str = "channels";
    const PROMPT: &str = "Write there with `{{prefix}}irc_send`. Keep it to a line or two of \
        plain text, and in a channel begin with the nickname of whom you answer. Anyone can take a free nickname. \
        From a busy channel you get a sample.";
    const SETTINGS_IN_CHINESE: &[(&str, &str)] = &[
        ("server", "服务器，格式为 主机:端口，例如 irc.libera.chat:6697。"),
        ("tls", "该端口是否使用 TLS。"),
        ("nick", "机器人的昵称。"),
        ("channels", "要加入的频道，例如 #example。邀请过机器人的频道会出现在本世界的页面上。"),
        ("people", "可以私聊机器人的昵称。对方来过消息后，也可以在本世界的页面上选择。"),
        ("account", "通过 SASL 登录的账号，其密码是密钥 sasl_password。"),
        ("sample", "除提到机器人的消息外，它每次从一个频道读取多少条。其余的留在历史记录中。"),
    ];

    /// Some servers fold `[]\~` too. Doing so on the others would let one person pass for another.
    fn fold(id: &str) -> String {
        id.to_ascii_lowercase()
    }

    fn tools(&'static self, chat: &'static Chat) -> Vec<Tool> {
        let id = mount::id();
        let description = format!("Sends text to an IRC channel or person of `[{id}]`, in 20 short messages at most.");
        vec![Tool::new("irc_send", description, |what, call| self.send(chat, what, call)).tag(ToolTag::Speak)]
    }

    fn reply_to(message: &insula_chat::Message) -> (&'static str, serde_json::Value) {
        ("irc_send", serde_json::json!({ "target": message.room.id }))
    }

    async fn connect(&self, chat: &'static Chat) -> Result<Infallible, Down> {
        let settings: Settings = insula_sdk::settings()?;
        let (mut lines, nick) = register::register(chat, &settings).await?;
        let session = Rc::new(Session::new(chat, lines.wire(), nick, settings.nick));
        self.session.replace(Rc::downgrade(&session));
        session.serve(&mut lines).await
    }

    async fn lists_changed(&self, _chat: &Chat) {
        if let Some(session) = self.session() {
            session.follow_lists().await;
        }
    }

    async fn stop(&self, _chat: &Chat) {
        if let Some(session) = self.session() {
            session.quit().await;
        }
    }

    fn add_to_page(&self, _chat: &Chat, page: &mut PageContent, language: &str) {
        page.lamps.extend(self.session().map(|session| session.channels.lamp(language)));
    }

    fn project(&self, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
        sample::project(&candidates, insula_sdk::settings::<Settings>()?.sample)
    }
}

insula_chat::export_chat_world!(Irc, include_str!("../plugin.toml"));

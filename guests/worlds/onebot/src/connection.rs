//! Serves one connection, whichever side has made it.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use futures::future::try_join;
use insula_chat::{Chat, Down, Unsent, text};
use insula_sdk::websocket::{self, Closing, Frame, Incoming, Options, Socket};
use insula_sdk::{Error, Result, Signal, secrets, timeout};
use serde_json::{Value, json};

use crate::api::{Api, text_of};
use crate::notices;
use crate::state::OneBot;

const GREETING: Duration = Duration::from_secs(15);
/// So many heartbeats may be missing before the server counts as dead.
const MISSED_BEATS: u32 = 3;
/// Some servers take the connection, and only then refuse the token.
const TOKEN_RETCODES: [i64; 2] = [1401, 1403];

struct Connection {
    world: &'static OneBot,
    chat: &'static Chat,
    api: Rc<Api>,
    name: RefCell<Option<String>>,
    /// The server runs, but its account is not signed in to QQ.
    signed_out: Cell<bool>,
    signed_in_or_out: Signal,
    /// The server's own, once it has sent a heartbeat.
    interval: Cell<Option<Duration>>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.api.end();
        self.world.api.take();
    }
}

fn token_refused() -> Down {
    Down::Refused(text!(
        "The OneBot server refuses the token. Give this World the one that is set there.",
        "OneBot 实现拒绝了令牌。请为本世界填入与它一致的令牌。",
    ))
}

pub async fn dial(url: &str) -> Result<Socket, Down> {
    websocket::connect(Options::new(url), vec![&secrets::open("token")?]).await.map_err(|error| match error {
        Error::Failed(why) if why.contains("status 401") || why.contains("status 403") => token_refused(),
        other => other.into(),
    })
}

pub async fn serve(world: &'static OneBot, chat: &'static Chat, socket: Socket) -> Result<Infallible, Down> {
    world.backlog.open_gap().await?;
    let api = Rc::new(Api::new(socket));
    world.api.replace(Some(api.clone()));
    let (name, signed_out, signed_in_or_out, interval) = Default::default();
    let connection = Connection { world, chat, api, name, signed_out, signed_in_or_out, interval };
    Ok(try_join(connection.listen(), connection.greet()).await?.0)
}

impl Connection {
    async fn greet(&self) -> Result<(), Down> {
        let login = self.api.call("get_login_info", json!({}), GREETING).await;
        let login = login.map_err(|(Unsent::Refused(why) | Unsent::Unknown(why))| {
            Down::Lost(text!("The server did not name its account: {why}", "OneBot 实现没有给出账号：{why}"))
        })?;
        if let Ok(status) = self.api.call("get_status", json!({}), GREETING).await {
            self.signed_out.set(status["online"] == false);
        }
        let account = text_of(&login["user_id"]);
        self.name.replace(Some(text_of(&login["nickname"]).or(account.clone()).unwrap_or_default()));
        self.api.account.replace(account);
        self.set_lamp();
        self.keep_catching_up().await
    }

    /// Messages are also missed while the connection stands, if the account is signed out.
    async fn keep_catching_up(&self) -> Result<(), Down> {
        loop {
            self.signed_in_or_out.until(|| (!self.signed_out.get()).then_some(())).await;
            self.world.backlog.fetch(self.chat, &self.api, &self.world.inbox).await;
            self.signed_in_or_out.until(|| self.signed_out.get().then_some(())).await;
            self.world.backlog.open_gap().await?;
        }
    }

    fn set_lamp(&self) {
        match &*self.name.borrow() {
            None => {}
            Some(_) if self.signed_out.get() => self.chat.down(Down::Lost(text!(
                "The OneBot server runs, but its account is not signed in to QQ.",
                "OneBot 实现在运行，但其 QQ 账号不在线。",
            ))),
            Some(name) => self.chat.online(name),
        }
    }

    async fn receive(&self) -> Result<Incoming, Down> {
        let Some(interval) = self.interval.get() else { return Ok(self.api.socket.receive().await?) };
        let silent = |_| Down::Lost(text!("The server's heartbeat has stopped.", "OneBot 实现的心跳已停止。"));
        Ok(timeout(interval * MISSED_BEATS, self.api.socket.receive()).await.map_err(silent)??)
    }

    /// It never waits for anything but the next frame, because answers come this way too.
    async fn listen(&self) -> Result<Infallible, Down> {
        loop {
            let bytes = match self.receive().await? {
                Incoming::Frame(Frame::Text(text)) => text.into_bytes(),
                Incoming::Frame(Frame::Binary(bytes)) => bytes,
                Incoming::Closed(Closing { code, reason }) => {
                    return Err(Down::Lost(text!(
                        "The server closed the connection: {reason} ({code})",
                        "OneBot 实现关闭了连接：{reason}（{code}）",
                    )));
                }
            };
            match serde_json::from_slice(&bytes) {
                Ok(object) => self.sort(Value::Object(object), bytes.len())?,
                Err(why) => {
                    self.chat.trouble(text!("A malformed frame was skipped: {why}", "已跳过格式有误的帧：{why}"))
                }
            }
        }
    }

    fn sort(&self, frame: Value, bytes: usize) -> Result<(), Down> {
        match frame["post_type"].as_str() {
            Some("message" | "notice") => self.world.inbox.add(self.chat, frame, bytes),
            Some("meta_event") if frame["meta_event_type"] == "heartbeat" => self.note_heartbeat(&frame),
            Some("request") => notices::report_request(self.chat, &frame),
            Some(_) => {}
            None if !frame["echo"].is_null() => self.api.answered(frame),
            None if TOKEN_RETCODES.iter().any(|code| frame["retcode"] == *code) => return Err(token_refused()),
            None => self.chat.trouble(text!(
                "A frame was skipped that is no event or answer of OneBot v11.",
                "已跳过一帧，它不是 OneBot v11 的事件或响应。",
            )),
        }
        Ok(())
    }

    fn note_heartbeat(&self, heartbeat: &Value) {
        let interval = heartbeat["interval"].as_u64().filter(|ms| *ms > 0);
        self.interval.set(interval.map(|ms| Duration::from_millis(ms.clamp(300, 3_600_000))));
        let signed_out = heartbeat["status"]["online"] == false;
        if self.signed_out.replace(signed_out) != signed_out {
            self.signed_in_or_out.notify();
            self.set_lamp();
        }
    }
}

//! One connection to the gateway. Reading, the heartbeat and dealing with events run side by side, so that a slow
//! download cannot make the connection look dead.

use std::cell::Cell;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures::future::{pending, try_join3};
use insula_chat::{Chat, Down, text};
use insula_sdk::websocket::{Closing, Frame, Incoming, Options, Socket};
use insula_sdk::{Error, Result, clock, sleep, timeout};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::api::{Api, token_refused};
use crate::dispatch::dispatch;
use crate::read::Reader;
use crate::state::Discord;
use crate::types::User;

const DISPATCH: u8 = 0;
const HEARTBEAT: u8 = 1;
const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;
const RECONNECT: u8 = 7;
const INVALID_SESSION: u8 = 9;
const HELLO: u8 = 10;
const HEARTBEAT_ACK: u8 = 11;

/// Guilds, guild messages and direct messages.
const INTENTS: u32 = 1 | 1 << 9 | 1 << 12;
const MESSAGE_CONTENT: u32 = 1 << 15;
/// Any code but 1000 and 1001 leaves the session to be resumed.
const KEEP_SESSION: u16 = 4000;
const HELLO_WAIT: Duration = Duration::from_secs(20);
const READY_WAIT_MS: i64 = 60_000;
/// Discord takes one Identify in this time.
const IDENTIFY_PERIOD: Duration = Duration::from_secs(5);
/// A second request to reconnect within this time is met with backing off.
const MOVE_PERIOD_MS: i64 = 10_000;
/// Discord resets the token of a bot that starts too many sessions in a day, so the last ones are left alone.
const SPARE_SESSIONS: u64 = 50;
/// After so many, a new session is started at the general address.
const FAILED_RESUMES: u8 = 2;
const QUEUED_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
struct Payload {
    op: u8,
    d: Option<Box<RawValue>>,
    s: Option<u64>,
    t: Option<String>,
}

#[derive(Deserialize)]
struct Entrance {
    url: String,
    session_start_limit: StartLimit,
}

#[derive(Deserialize)]
struct StartLimit {
    remaining: u64,
    reset_after: u64,
}

#[derive(Deserialize)]
struct Hello {
    heartbeat_interval: f64,
}

struct Connection<'a> {
    reader: Reader<'a>,
    socket: Socket,
    resuming: bool,
    established: Cell<bool>,
    acknowledged: Cell<bool>,
    queued_bytes: Cell<usize>,
}

impl Payload {
    fn data(&self) -> &str {
        self.d.as_deref().map_or("null", RawValue::get)
    }
}

async fn open(url: &str) -> Result<Socket> {
    Options::new(format!("{}/?v=10&encoding=json", url.trim_end_matches('/'))).connect().await
}

async fn enter(api: &Api<'_>, resume_url: Option<&str>) -> Result<Socket, Down> {
    if let Some(url) = resume_url
        && let Ok(socket) = open(url).await
    {
        return Ok(socket);
    }
    let Entrance { url, session_start_limit: limit } = api.get("gateway/bot").await?;
    if resume_url.is_none() && limit.remaining <= SPARE_SESSIONS {
        let why = text!("The bot has nearly used up its sessions for the day.", "机器人今天的会话次数即将用完。");
        return Err(Down::Wait(why, Duration::from_millis(limit.reset_after.min(86_400_000))));
    }
    Ok(open(&url).await?)
}

pub async fn connect(world: &Discord, chat: &Chat) -> Result<Infallible, Down> {
    let api = Api::open(&world.limits)?;
    let me: User = api.get("users/@me").await?;
    world.ledger.open(me.id).await?;
    if world.ledger.position().session.is_some_and(|session| session.message_content != api.settings.message_content) {
        world.ledger.forget_session();
    }
    let session = world.ledger.position().session;
    let connection = Connection {
        socket: enter(&api, session.as_ref().map(|session| session.url.as_str())).await?,
        reader: Reader { world, chat, api, me },
        resuming: session.is_some(),
        established: Cell::new(false),
        acknowledged: Cell::new(true),
        queued_bytes: Cell::new(0),
    };
    let Err(down) = connection.serve().await;
    let has_failed = connection.resuming && !connection.established.get() && matches!(down, Down::Lost(_));
    world.failed_resumes.update(|count| if has_failed { count + 1 } else { 0 });
    if world.failed_resumes.get() >= FAILED_RESUMES {
        world.failed_resumes.set(0);
        world.ledger.forget_session();
    }
    Err(down)
}

impl Connection<'_> {
    async fn serve(&self) -> Result<Infallible, Down> {
        let interval = self.greet().await?;
        // What is still queued at the end is not past the position, so the next connection brings it again.
        let (queue, queued) = mpsc::unbounded();
        Ok(try_join3(self.work(queued), self.listen(queue), self.keep_beating(interval)).await?.0)
    }

    async fn receive(&self) -> Result<Payload, Down> {
        loop {
            let parsed = match self.socket.receive().await? {
                Incoming::Frame(Frame::Text(text)) => serde_json::from_str(&text),
                Incoming::Frame(Frame::Binary(bytes)) => serde_json::from_slice(&bytes),
                Incoming::Closed(closing) => return Err(self.closed(closing)),
            };
            match parsed {
                Ok(payload) => return Ok(payload),
                Err(why) => self.reader.malformed("frame", &why),
            }
        }
    }

    /// Gives the heartbeat's interval.
    async fn greet(&self) -> Result<Duration, Down> {
        let Reader { world, api, .. } = &self.reader;
        let no_hello = || Down::Lost(text!("The gateway did not say hello.", "网关没有发来问候。"));
        let first = timeout(HELLO_WAIT, self.receive()).await.map_err(|_| no_hello())??;
        let hello = serde_json::from_str(first.data()).ok().filter(|_| first.op == HELLO);
        let Hello { heartbeat_interval } = hello.ok_or_else(no_hello)?;

        let position = world.ledger.position();
        let intents = INTENTS | if api.settings.message_content { MESSAGE_CONTENT } else { 0 };
        let properties = json!({ "os": "wasi", "browser": "insula", "device": "insula" });
        let (op, mut data) = match position.session {
            Some(session) => (RESUME, json!({ "session_id": session.id, "seq": position.sequence })),
            None => (IDENTIFY, json!({ "intents": intents, "properties": properties })),
        };
        data["token"] = Value::Null;
        self.socket.send(Frame::Text(json!({ "op": op, "d": data }).to_string()), vec![&api.token]).await?;
        Ok(Duration::from_millis((heartbeat_interval as u64).clamp(100, 600_000)))
    }

    /// It names the last event that is stored, so that the gateway keeps those that a restart would need.
    async fn beat(&self) -> Result<()> {
        let position = self.reader.world.ledger.save().await?;
        let sequence = position.session.map(|_| position.sequence);
        self.socket.send_text(json!({ "op": HEARTBEAT, "d": sequence }).to_string()).await
    }

    async fn keep_beating(&self, interval: Duration) -> Result<Infallible, Down> {
        let began = clock::now();
        sleep(interval * (RandomState::new().hash_one(()) % 1000) as u32 / 1000).await;
        while self.acknowledged.replace(false) && (self.established.get() || clock::now() - began < READY_WAIT_MS) {
            self.beat().await?;
            sleep(interval).await;
        }
        let goodbye = self.socket.close(Closing { code: KEEP_SESSION, reason: "no answer".into() });
        let _dropped_anyway = timeout(Duration::from_secs(1), goodbye).await;
        Err(Down::Lost(text!("The gateway has stopped answering.", "网关不再应答。")))
    }

    async fn listen(&self, queue: UnboundedSender<Payload>) -> Result<Infallible, Down> {
        loop {
            let payload = self.receive().await?;
            match payload.op {
                DISPATCH => {
                    self.established.set(true);
                    self.queued_bytes.update(|bytes| bytes + payload.data().len() + size_of::<Payload>());
                    if self.queued_bytes.get() > QUEUED_BYTES || queue.unbounded_send(payload).is_err() {
                        return Err(Error::Limit("events come faster than they can be stored".into()).into());
                    }
                }
                HEARTBEAT => self.beat().await?,
                HEARTBEAT_ACK => self.acknowledged.set(true),
                RECONNECT => return Err(self.move_on().await),
                INVALID_SESSION if payload.data() == "true" => return Err(self.move_on().await),
                INVALID_SESSION => return Err(self.session_ended()),
                _ => {}
            }
        }
    }

    async fn work(&self, mut queued: UnboundedReceiver<Payload>) -> Result<Infallible, Down> {
        while let Some(payload) = queued.next().await {
            dispatch(&self.reader, payload.t.as_deref().unwrap_or_default(), payload.s, payload.data()).await?;
            self.queued_bytes.update(|bytes| bytes - payload.data().len() - size_of::<Payload>());
        }
        pending().await
    }

    /// Discord asks for this as a matter of routine, so it is no fault unless it repeats.
    async fn move_on(&self) -> Down {
        let now = clock::now();
        if now - self.reader.world.asked_to_move.replace(now) < MOVE_PERIOD_MS {
            return Down::Lost(text!("The gateway keeps asking for a new connection.", "网关反复要求重新连接。"));
        }
        self.reader.chat.reconnect();
        pending().await
    }

    fn session_ended(&self) -> Down {
        self.reader.world.ledger.forget_session();
        let why = text!("The session has ended, and a new one follows.", "会话已失效，即将建立新的会话。");
        let was_refused = !self.resuming && !self.established.get();
        Down::Wait(why, if was_refused { IDENTIFY_PERIOD } else { Duration::from_secs(1) })
    }

    fn closed(&self, Closing { code, reason }: Closing) -> Down {
        let why = text!("The gateway closed the connection: {reason} ({code})", "网关关闭了连接：{reason}（{code}）");
        match code {
            4003 | 4007 | 4009 => self.session_ended(),
            4004 => Down::Refused(token_refused()),
            // Frames are counted by the minute.
            4008 => Down::Wait(why, Duration::from_secs(60)),
            4010..=4013 => Down::Refused(why),
            4014 => Down::Refused(text!(
                "Turn on the Message Content intent on the application's Bot page, or turn off `message_content` here.",
                "请在应用的 Bot 页面开启 Message Content 权限，或在此关闭 `message_content`。",
            )),
            _ => Down::Lost(why),
        }
    }
}

//! One Discord server, and the part of the HTTP API that a bot chats with, written from its documentation.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::http::Request;
use insula_sdk::testing::{FakeHost, Peer, Reply};
use insula_sdk::{Error, Instant, Result, clock};
use serde_json::{Value, json};
use world_checks::{Checks, Outage, json_reply, merged};

use super::gateway::{ADDRESS, Frame, Gateway};
use crate::ChatWorld;

pub const GROUP: &str = "2001";
pub const OTHER_GROUP: &str = "2002";
pub const THREAD: &str = "2100";
pub const PRIVATE_THREAD: &str = "2200";
pub const PERSON: &str = "3001";
/// A person's direct channel has their id after a 9.
pub const PRIVATE: &str = "93001";
const GUILD: &str = "5000";
const API: &str = "http://discord.test/api/v10";
const EPOCH: Instant = 1_420_070_400_000;

/// What takes the place of an answer.
pub enum Upset {
    Refuse(u16, Value),
    /// The request has its effect, and the answer is lost.
    Lose,
    /// The request has its effect, and empties its bucket for so many seconds.
    Exhaust(f64),
}

#[derive(Default)]
pub struct State {
    /// The id and text of each message from the bot.
    pub sent: Vec<(String, String)>,
    /// The kinds of mention that its last message allowed.
    pub mentions: Value,
    /// For the next requests that send or fetch messages.
    pub upsets: VecDeque<Upset>,
    /// Without that permission, a channel's messages are an empty list.
    pub hides_history: bool,
    requests: Vec<(String, Instant)>,
    messages: Vec<Value>,
}

pub struct Server {
    pub state: RefCell<State>,
    pub gateway: RefCell<Gateway>,
    pub outage: Outage,
}

fn me() -> Value {
    json!({ "id": "1000", "username": "islander", "global_name": null, "bot": true })
}

fn channels() -> [Value; 4] {
    [
        json!({ "id": GROUP, "type": 0, "name": "general", "parent_id": "2000" }),
        json!({ "id": OTHER_GROUP, "type": 0, "name": "offtopic", "parent_id": "2000" }),
        json!({ "id": THREAD, "type": 11, "name": "a thread", "parent_id": GROUP }),
        json!({ "id": PRIVATE_THREAD, "type": 12, "name": "a secret", "parent_id": GROUP }),
    ]
}

fn channel(id: &str) -> Option<Value> {
    match channels().into_iter().find(|channel| channel["id"] == id) {
        Some(channel) => Some(merged(&channel, json!({ "guild_id": GUILD }))),
        None => id.starts_with('9').then(|| json!({ "id": id, "type": 1 })),
    }
}

/// With `GROUP` and `PERSON` listed.
pub fn online_with(gateway: Gateway) -> (FakeHost<ChatWorld>, &'static Server) {
    let server = Server { state: RefCell::default(), gateway: gateway.into(), outage: Outage::default() };
    let server: &Server = Box::leak(Box::new(server));
    let host = FakeHost::<ChatWorld>::new().setting("api", API).secret("token", "discord-token");
    let host = host.setting("channels", vec![GROUP]).setting("people", vec![PERSON]);
    let host = host.http(move |request| server.serve(request)).listen(move |peer| server.accept(peer)).start();
    host.online();
    // An id holds its time, and that of a message must be later than the session's start.
    host.advance(Duration::from_secs(1));
    (host, server)
}

pub fn online() -> (FakeHost<ChatWorld>, &'static Server) {
    online_with(Gateway::new())
}

impl Server {
    /// `PERSON` writes, unless the fields name another author. Gives the event's data.
    pub fn post(&self, channel_id: &str, fields: Value) -> Value {
        let messages = &mut self.state.borrow_mut().messages;
        let id = ((clock::now() - EPOCH) << 22) + messages.len() as i64;
        let usual = json!({
            "id": id.to_string(), "channel_id": channel_id, "type": 0, "content": "", "edited_timestamp": null,
            "author": { "id": PERSON, "username": "member", "global_name": null },
            "mentions": [], "mention_roles": [], "attachments": [], "embeds": [],
        });
        let mut message = merged(&usual, fields);
        messages.push(message.clone());
        if !channel_id.starts_with('9') {
            message = merged(&message, json!({ "guild_id": GUILD, "member": { "nick": null } }));
        }
        self.dispatch("MESSAGE_CREATE", message.clone());
        message
    }

    pub fn say(&self, channel_id: &str, text: &str) -> Value {
        self.post(channel_id, json!({ "content": text }))
    }

    pub fn dispatch(&self, name: &str, data: Value) {
        self.gateway.borrow_mut().dispatch(name, data);
    }

    pub fn received(&self, op: u64) -> Vec<Frame> {
        self.gateway.borrow().received(op)
    }

    pub fn cut(&self) {
        self.gateway.borrow().socket().cut();
    }

    pub fn upset_next(&self, upsets: impl IntoIterator<Item = Upset>) {
        self.state.borrow_mut().upsets.extend(upsets);
    }

    /// The time of each request whose method and path match.
    pub fn requests(&self, pattern: &str) -> Vec<Instant> {
        let state = self.state.borrow();
        state.requests.iter().filter(|(route, _)| world_checks::is_match(route, pattern)).map(|(_, at)| *at).collect()
    }

    /// Newest first.
    fn history(&self, channel_id: &Value) -> Vec<Value> {
        let state = self.state.borrow();
        state.messages.iter().rev().filter(|message| message["channel_id"] == *channel_id).cloned().collect()
    }

    fn guild(&self) -> Value {
        let [first, second, thread, private] = channels().map(|channel| {
            let last = self.history(&channel["id"]).first().map(|message| message["id"].clone());
            merged(&channel, json!({ "last_message_id": last }))
        });
        let roles = json!([
            { "id": GUILD, "name": "@everyone" },
            { "id": "5001", "name": "islander", "tags": { "bot_id": "1000" } },
            { "id": "5002", "name": "Gardeners" },
        ]);
        json!({ "id": GUILD, "name": "A server", "roles": roles, "channels": [first, second], "threads": [thread, private] })
    }

    fn accept(&'static self, peer: Peer) -> Result<impl Future<Output = ()>> {
        self.outage.admit()?;
        if !peer.address.starts_with(ADDRESS) {
            return Err(Error::Unavailable("there is no gateway there".into()));
        }
        let peer = Rc::new(peer);
        self.gateway.borrow_mut().greet(&peer);
        Ok(async move {
            while let Some(text) = peer.receive().await {
                let (payload, guild) = (serde_json::from_str(&text).unwrap(), self.guild());
                self.gateway.borrow_mut().handle(&peer, &payload, me(), guild);
            }
            self.gateway.borrow_mut().part_with(&peer);
        })
    }

    fn serve(&self, request: &Request) -> Result<Reply> {
        self.outage.admit()?;
        let path = &request.url[API.len() + 1..];
        self.state.borrow_mut().requests.push((format!("{} {path}", request.method), clock::now()));
        let payload: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let upset = path.contains("/messages").then(|| self.state.borrow_mut().upsets.pop_front()).flatten();
        let answer = || self.answer(&request.method, &path.split('/').collect::<Vec<_>>(), &payload);
        match upset {
            None => Ok(answer()),
            Some(Upset::Refuse(status, body)) => Ok(json_reply(status, &body)),
            Some(Upset::Lose) => {
                answer();
                Err(Error::Unavailable("the connection was reset".into()))
            }
            Some(Upset::Exhaust(seconds)) => {
                Ok(answer().header("x-ratelimit-remaining", "0").header("x-ratelimit-reset-after", seconds.to_string()))
            }
        }
    }

    fn answer(&self, method: &str, path: &[&str], payload: &Value) -> Reply {
        let body = match (method, path) {
            ("GET", ["users", "@me"]) => Some(me()),
            ("GET", ["gateway", "bot"]) => {
                let remaining = self.gateway.borrow().sessions_left;
                let limit = json!({ "total": 1000, "remaining": remaining, "reset_after": 3_600_000 });
                Some(json!({ "url": ADDRESS, "shards": 1, "session_start_limit": limit }))
            }
            ("GET", ["guilds", GUILD, "roles"]) => Some(self.guild()["roles"].take()),
            ("POST", ["users", "@me", "channels"]) => {
                channel(&format!("9{}", payload["recipient_id"].as_str().unwrap()))
            }
            ("GET", ["channels", id]) => channel(id),
            ("GET", ["channels", _, "messages?limit=100"]) if self.state.borrow().hides_history => Some(json!([])),
            ("GET", ["channels", id, "messages?limit=100"]) => Some(self.history(&json!(id)).into()),
            ("POST", ["channels", id, "messages"]) => return self.create(id, payload),
            _ => None,
        };
        body.map_or(json_reply(404, &json!({ "code": 0, "message": "404: Not Found" })), |body| json_reply(200, &body))
    }

    fn create(&self, channel_id: &str, payload: &Value) -> Reply {
        let (text, nonce) = (payload["content"].as_str().unwrap(), payload["nonce"].as_str().unwrap());
        if text.trim().is_empty() || text.encode_utf16().count() > 2000 || nonce.len() > 25 {
            return json_reply(400, &json!({ "code": 50035, "message": "Invalid Form Body" }));
        }
        self.state.borrow_mut().mentions = payload["allowed_mentions"]["parse"].clone();
        let earlier = self.history(&channel_id.into()).into_iter().find(|message| message["nonce"] == nonce);
        let message = earlier.filter(|_| payload["enforce_nonce"] == true).unwrap_or_else(|| {
            let message = self.post(channel_id, json!({ "author": me(), "content": text, "nonce": nonce }));
            self.state.borrow_mut().sent.push((message["id"].as_str().unwrap().into(), text.into()));
            message
        });
        json_reply(200, &message)
    }
}

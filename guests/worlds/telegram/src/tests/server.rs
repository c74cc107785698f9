//! The Bot API without uploads, written from its documentation: long polling, offsets, files and its errors.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use insula_sdk::http::Request;
use insula_sdk::testing::{FakeHost, Reply};
use insula_sdk::{Error, Instant, Result, Signal, clock, secrets, timeout};
use serde_json::{Value, json};
use world_checks::{Checks, Outage, is_match, json_reply, merged};

use crate::ChatWorld;

pub const GROUP: i64 = -100_501;
pub const PERSON: i64 = 4101;
pub const TOKEN: &str = "7000:first-Token_value";
const API: &str = "http://telegram.test";
const EMPHASIS: [&str; 5] = ["bold", "italic", "underline", "strikethrough", "spoiler"];
const CODE: [&str; 2] = ["code", "pre"];

pub fn me() -> Value {
    json!({ "id": 7000, "is_bot": true, "first_name": "Helper", "username": "helper_bot" })
}

pub fn now() -> i64 {
    clock::now() / 1000
}

/// Moves a message that [`Server::message`] makes into the listed group.
pub fn in_group(fields: Value) -> Value {
    merged(&json!({ "chat": { "id": GROUP, "type": "supergroup", "title": "Garden" } }), fields)
}

/// A private message of somebody other than `PERSON`.
pub fn from_person(id: i64, name: &str, text: &str) -> Value {
    let from = json!({ "id": id, "is_bot": false, "first_name": name });
    json!({ "chat": merged(&from, json!({ "type": "private" })), "from": from, "text": text })
}

pub fn mentioning(text: &str) -> Value {
    json!({ "text": format!("@helper_bot {text}"), "entities": [{ "type": "mention", "offset": 0, "length": 11 }] })
}

pub fn ok(result: Value) -> Reply {
    json_reply(200, &json!({ "ok": true, "result": result }))
}

pub fn refusal(code: u16, description: &str, retry_after: Option<u64>) -> Reply {
    let parameters = json!({ "retry_after": retry_after });
    json_reply(code, &json!({ "ok": false, "error_code": code, "description": description, "parameters": parameters }))
}

pub fn reset() -> Error {
    Error::Unavailable("the connection was reset".into())
}

/// The start and end of an entity, in UTF-16.
pub fn span(entity: &Value) -> (usize, usize) {
    let [offset, length] = ["offset", "length"].map(|key| entity[key].as_u64().unwrap() as usize);
    (offset, offset + length)
}

fn may_hold(outer: &str, inner: &str) -> bool {
    let either_is = |kinds: &[&str]| kinds.contains(&outer) || kinds.contains(&inner);
    if either_is(&["blockquote"]) { outer != inner } else { !either_is(&CODE) && either_is(&EMPHASIS) }
}

/// Whether a message keeps the Bot API's rules for its text and formatting.
fn is_sound(text: &str, entities: &[Value]) -> bool {
    let units: Vec<_> = text.encode_utf16().collect();
    let keeps_rules = |(index, entity): (usize, &Value)| {
        let (kind, (start, end)) = (entity["type"].as_str().unwrap(), span(entity));
        let clashes = |other: &Value| {
            let (from, to) = span(other);
            let shared = end.min(to).saturating_sub(start.max(from));
            let is_nested = shared == (end - start).min(to - from);
            shared > 0 && !(is_nested && may_hold(other["type"].as_str().unwrap(), kind))
        };
        let is_link = kind == "text_link" && is_match(entity["url"].as_str().unwrap_or_default(), r"^\w+://[^/]+\.");
        (is_link || kind == "blockquote" || EMPHASIS.contains(&kind) || CODE.contains(&kind))
            && units.get(start..end).is_some_and(|covered| !covered.is_empty() && String::from_utf16(covered).is_ok())
            && !entities[..index].iter().any(clashes)
    };
    !text.trim().is_empty() && units.len() <= 4096 && entities.iter().enumerate().all(keeps_rules)
}

#[derive(Clone)]
pub struct Sent {
    pub id: i64,
    pub fields: Value,
    pub text: String,
    pub topic: Option<i64>,
    /// Telegram ignores those after the hundredth.
    pub entities: Vec<Value>,
}

#[derive(Default)]
pub struct State {
    pub me: Value,
    pub token: String,
    pub next_update: i64,
    /// Those that no poll has confirmed, each with its number. They are text, since some are not valid JSON.
    pub updates: Vec<(i64, String)>,
    pub sent: Vec<Sent>,
    calls: Vec<(String, Value, Instant)>,
    /// By method, what takes the place of its next answers. With none, the usual answer is given.
    scripts: BTreeMap<String, VecDeque<Option<Result<Reply>>>>,
    files: Vec<Vec<u8>>,
    /// Of each message, in the order of their ids.
    topics: Vec<Option<i64>>,
    cuts: usize,
}

#[derive(Default)]
pub struct Server {
    pub state: RefCell<State>,
    pub outage: Outage,
    news: Signal,
}

/// With `GROUP` and `PERSON` listed, and not started.
pub fn prepared() -> (FakeHost<ChatWorld>, &'static Server) {
    let state = State { me: me(), token: TOKEN.into(), next_update: 900, ..State::default() };
    let server: &Server = Box::leak(Box::new(Server { state: state.into(), ..Server::default() }));
    let host = FakeHost::<ChatWorld>::new().setting("api", API).setting("file_mib", 1).secret("token", TOKEN);
    let host = host.setting("chats", vec![GROUP.to_string()]).setting("people", vec![PERSON.to_string()]);
    (host.http_async(move |request| server.serve(request)), server)
}

pub fn online() -> (FakeHost<ChatWorld>, &'static Server) {
    let (host, server) = prepared();
    let host = host.start();
    host.online();
    (host, server)
}

impl Server {
    /// A new message that `PERSON` writes in private, unless the fields say otherwise.
    pub fn message(&self, fields: Value) -> Value {
        let mut state = self.state.borrow_mut();
        state.topics.push(fields["message_thread_id"].as_i64());
        let from = json!({ "id": PERSON, "is_bot": false, "first_name": "Member" });
        let chat = merged(&from, json!({ "type": "private" }));
        merged(&json!({ "message_id": state.topics.len(), "date": now(), "from": from, "chat": chat }), fields)
    }

    /// Queues an update, and gives it.
    pub fn push(&self, kind: &str, content: Value) -> Value {
        let mut state = self.state.borrow_mut();
        let number = state.next_update;
        let update = json!({ "update_id": number, kind: content });
        state.updates.push((number, update.to_string()));
        state.next_update += 1;
        self.news.notify();
        update
    }

    /// Queues a new message, and gives it.
    pub fn post(&self, fields: Value) -> Value {
        self.push("message", self.message(fields))["message"].take()
    }

    /// The members that describe a file in a message.
    pub fn file(&self, bytes: &[u8], more: Value) -> Value {
        let files = &mut self.state.borrow_mut().files;
        let id = files.len().to_string();
        files.push(bytes.into());
        merged(&json!({ "file_id": id, "file_unique_id": id, "file_size": bytes.len() }), more)
    }

    pub fn photo(&self) -> Value {
        json!([self.file(b"a picture", json!({ "width": 800 }))])
    }

    pub fn script(&self, method: &str, answer: Result<Reply>) {
        self.state.borrow_mut().scripts.entry(method.into()).or_default().push_back(Some(answer));
    }

    /// Has one call answered as usual before the next that is scripted.
    pub fn pass(&self, method: &str) {
        self.state.borrow_mut().scripts.entry(method.into()).or_default().push_back(None);
    }

    /// The fields and time of each.
    pub fn calls(&self, method: &str) -> Vec<(Value, Instant)> {
        let state = self.state.borrow();
        state.calls.iter().filter(|(name, ..)| name == method).map(|(_, fields, at)| (fields.clone(), *at)).collect()
    }

    /// Breaks the poll that is under way.
    pub fn cut(&self) {
        self.state.borrow_mut().cuts += 1;
        self.news.notify();
    }

    async fn serve(&self, request: Request) -> Result<Reply> {
        self.outage.admit()?;
        let path = &request.url[API.len() + 1..];
        let file = path.strip_prefix("file/documents/");
        let method = if file.is_some() { "download" } else { path };
        let fields: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        self.state.borrow_mut().calls.push((method.into(), fields.clone(), clock::now()));
        if secrets::open("token")?.reveal()? != self.state.borrow().token {
            return Ok(refusal(401, "Unauthorized", None));
        }
        let scripted = self.state.borrow_mut().scripts.get_mut(method).and_then(VecDeque::pop_front).flatten();
        match (scripted, method) {
            (Some(answer), _) => answer,
            (_, "getMe") => Ok(ok(self.state.borrow().me.clone())),
            (_, "getUpdates") => self.poll(&fields).await,
            (_, "sendChatAction") => Ok(ok(true.into())),
            (_, "getFile") => {
                Ok(ok(json!({ "file_path": format!("documents/{}", fields["file_id"].as_str().unwrap()) })))
            }
            (_, "download") => {
                let place: usize = file.unwrap().parse().unwrap();
                Ok(Reply::new(200, self.state.borrow().files[place].clone()))
            }
            (_, "sendMessage") => Ok(self.accept(fields)),
            _ => Ok(refusal(404, "Not Found", None)),
        }
    }

    async fn poll(&self, fields: &Value) -> Result<Reply> {
        let [offset, seconds] = ["offset", "timeout"].map(|key| fields[key].as_i64().unwrap_or(0));
        self.state.borrow_mut().updates.retain(|(number, _)| *number >= offset);
        let cuts = self.state.borrow().cuts;
        let is_over = || {
            let state = self.state.borrow();
            (seconds == 0 || state.cuts != cuts || !state.updates.is_empty()).then_some(())
        };
        let _empty_otherwise = timeout(Duration::from_secs(seconds.unsigned_abs()), self.news.until(is_over)).await;
        let state = self.state.borrow();
        let updates: Vec<_> = state.updates.iter().take(100).map(|(_, update)| update.as_str()).collect();
        let answer = format!(r#"{{"ok": true, "result": [{}]}}"#, updates.join(","));
        if state.cuts == cuts { Ok(Reply::new(200, answer)) } else { Err(reset()) }
    }

    fn accept(&self, fields: Value) -> Reply {
        let mut state = self.state.borrow_mut();
        let text = fields["text"].as_str().unwrap_or_default().to_owned();
        let mut entities = fields["entities"].as_array().cloned().unwrap_or_default();
        if !is_sound(&text, &entities) {
            return refusal(400, "Bad Request: the text or its entities break a rule", None);
        }
        let reply = &fields["reply_parameters"];
        let earlier = reply["message_id"].as_u64().and_then(|id| state.topics.get(id as usize - 1).copied());
        if reply.is_object() && earlier.is_none() && reply["allow_sending_without_reply"] != true {
            return refusal(400, "Bad Request: message to be replied not found", None);
        }
        let topic = fields["message_thread_id"].as_i64().or(earlier.flatten());
        state.topics.push(topic);
        entities.truncate(100);
        let id = state.topics.len() as i64;
        state.sent.push(Sent { id, fields, text, topic, entities });
        ok(json!({ "message_id": id, "message_thread_id": topic, "is_topic_message": topic.is_some() }))
    }
}

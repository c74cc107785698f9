//! A OneBot v11 server with a forward WebSocket, written from the standard.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use insula_sdk::testing::{FakeHost, Peer};
use insula_sdk::{Result, ToolResult, clock};
use serde_json::{Value, json};
use world_checks::{Checks, Outage, Site, capture, merged, typed};

use crate::ChatWorld;

pub const ME: i64 = 10000;
pub const GROUP: i64 = 20001;
pub const PERSON: i64 = 30001;

pub fn segment(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data })
}

pub fn words(text: &str) -> Value {
    segment("text", json!({ "text": text }))
}

pub fn picture() -> Value {
    segment("image", json!({ "file": "a.image", "url": Site::url("/picture") }))
}

pub fn failure(wording: &str, retcode: i64) -> Value {
    json!({ "status": "failed", "retcode": retcode, "data": null, "wording": wording })
}

fn ok(data: Value) -> Value {
    json!({ "status": "ok", "retcode": 0, "data": data })
}

#[derive(Default)]
pub struct State {
    pub is_signed_out: bool,
    /// `get_msg` gives no group's number, as in the standard.
    pub omits_groups: bool,
    /// The text of each message from the bot.
    pub sent: Vec<String>,
    /// By id, what `get_forward_msg` gives.
    pub bundles: BTreeMap<&'static str, Value>,
    /// Each takes the place of one answer to a message. With none, the connection breaks.
    pub upsets: VecDeque<Option<Value>>,
    /// The event of each message, in the order of their ids.
    messages: Vec<Value>,
    socket: Option<Rc<Peer>>,
}

pub struct Server {
    pub state: RefCell<State>,
    /// It has one picture.
    pub files: Site,
    pub outage: Outage,
}

/// With `GROUP` and `PERSON` listed.
pub fn online() -> (FakeHost<ChatWorld>, &'static Server) {
    let host = FakeHost::<ChatWorld>::new().setting("url", "ws://onebot.test").secret("token", "onebot-token");
    let host = host.setting("groups", vec![GROUP.to_string()]).setting("people", vec![PERSON.to_string()]);
    let (host, files) = Site::serving(host);
    files.put("/picture", typed("image/png", "not much of a picture"));
    let server: &Server = Box::leak(Box::new(Server { state: RefCell::default(), files, outage: Outage::default() }));
    let host = host.listen(move |peer| server.accept(peer)).start();
    host.online();
    (host, server)
}

/// Drafts a message to the group, and confirms it.
pub fn speak(host: &FakeHost<ChatWorld>, text: &str) -> ToolResult {
    let drafted = host.works("onebot_draft", json!({ "group": GROUP.to_string(), "text": text }));
    host.call("onebot_confirm", json!({ "draft": capture(&drafted, r"(\d+)") }))
}

impl Server {
    pub fn socket(&self) -> Rc<Peer> {
        self.state.borrow().socket.clone().expect("the bot has connected")
    }

    pub fn emit(&self, fields: Value) -> Value {
        let event = merged(&json!({ "time": clock::now() / 1000, "self_id": ME }), fields);
        if !(self.state.borrow().is_signed_out && event["post_type"] == "message") {
            self.socket().send(&event.to_string());
        }
        event
    }

    pub fn heartbeat(&self, is_signed_in: bool, interval_ms: u64) {
        self.state.borrow_mut().is_signed_out = !is_signed_in;
        let status = json!({ "online": is_signed_in, "good": true });
        let beat = json!({ "meta_event_type": "heartbeat", "status": status, "interval": interval_ms });
        self.emit(merged(&json!({ "post_type": "meta_event" }), beat));
    }

    /// `message` is a list of segments, or a string of CQ codes.
    pub fn post(&self, mut fields: Value, sender: Value, message: Value) -> usize {
        let id = self.state.borrow().messages.len() + 1;
        fields["user_id"] = sender["user_id"].clone();
        let event = json!({ "post_type": "message", "message_id": id, "sender": sender, "message": message });
        let event = self.emit(merged(&event, fields));
        self.state.borrow_mut().messages.push(event);
        id
    }

    pub fn post_in_group(&self, message: Value) {
        let sender = json!({ "user_id": PERSON, "nickname": "某人", "card": "名片" });
        self.post(json!({ "message_type": "group", "group_id": GROUP }), sender, message);
    }

    pub fn post_in_private(&self, only: Value) {
        self.post(
            json!({ "message_type": "private" }),
            json!({ "user_id": PERSON, "nickname": "某人" }),
            json!([only]),
        );
    }

    fn accept(&'static self, peer: Peer) -> Result<impl Future<Output = ()>> {
        self.outage.admit()?;
        let peer = Rc::new(peer);
        self.state.borrow_mut().socket = Some(peer.clone());
        self.emit(json!({ "post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect" }));
        Ok(async move {
            while let Some(text) = peer.receive().await {
                let call: Value = serde_json::from_str(&text).unwrap();
                match self.answer(call["action"].as_str().unwrap(), &call["params"]) {
                    Some(answer) if peer.is_open() => {
                        peer.send(&merged(&answer, json!({ "echo": call["echo"] })).to_string());
                    }
                    _ => peer.cut(),
                }
            }
        })
    }

    fn answer(&self, action: &str, params: &Value) -> Option<Value> {
        if ["send_group_msg", "send_private_msg"].contains(&action) {
            let upset = self.state.borrow_mut().upsets.pop_front();
            return upset.unwrap_or_else(|| Some(self.take(params)));
        }
        let (state, group, user) = (self.state.borrow(), &params["group_id"], &params["user_id"]);
        let data = match action {
            "get_login_info" => Some(json!({ "user_id": ME, "nickname": "岛民" })),
            "get_status" => Some(json!({ "online": !state.is_signed_out, "good": true })),
            "get_group_info" => Some(json!({ "group_id": group, "group_name": format!("群 {group}") })),
            "get_group_member_info" => {
                Some(json!({ "user_id": user, "nickname": "某人", "card": format!("成员 {user}") }))
            }
            "get_msg" => {
                let omitted = if state.omits_groups { json!({ "group_id": null }) } else { json!({}) };
                let found = state.messages.iter().find(|event| event["message_id"] == params["message_id"]);
                found.map(|event| merged(event, omitted))
            }
            "get_forward_msg" => state.bundles.get(params["id"].as_str().unwrap()).cloned(),
            "get_group_msg_history" | "get_friend_msg_history" => {
                let messages: Vec<_> = state.messages.iter().filter(|event| event["group_id"] == *group).collect();
                (!messages.is_empty()).then(|| json!({ "messages": messages }))
            }
            _ => return Some(failure("no such action", 1404)),
        };
        Some(data.map_or(failure("expired or unknown", 1200), ok))
    }

    /// As some servers do, it reports the account's own message too.
    fn take(&self, params: &Value) -> Value {
        let segments = params["message"].as_array().unwrap();
        let text = segments.iter().filter_map(|segment| segment["data"]["text"].as_str()).collect();
        self.state.borrow_mut().sent.push(text);
        let kind = if params["group_id"].is_null() { "private" } else { "group" };
        let place = json!({ "message_type": kind, "group_id": params["group_id"] });
        let id = self.post(place, json!({ "user_id": ME, "nickname": "岛民" }), params["message"].clone());
        ok(json!({ "message_id": id }))
    }
}

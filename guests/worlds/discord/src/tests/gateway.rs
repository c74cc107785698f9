//! Discord's gateway, version 10, as its documentation describes it.

use std::rc::Rc;

use insula_sdk::testing::Peer;
use insula_sdk::{Instant, clock};
use serde_json::{Value, json};

pub const ADDRESS: &str = "ws://gateway.test";
pub const HEARTBEAT: u64 = 1;
pub const IDENTIFY: u64 = 2;
pub const RESUME: u64 = 6;
pub const MESSAGE_CONTENT: u64 = 1 << 15;

/// What the bot has sent.
#[derive(Clone)]
pub struct Frame {
    op: u64,
    pub data: Value,
    pub path: String,
    pub at: Instant,
}

pub struct Session {
    id: String,
    events: Vec<Value>,
    /// As a strict server might, it stops keeping the events that a heartbeat has named.
    forgotten: usize,
}

#[derive(Default)]
pub struct Gateway {
    pub interval_ms: u64,
    pub sessions_left: u64,
    pub ignores_heartbeats: bool,
    pub forbids_content: bool,
    pub drops_resumes: bool,
    /// What new sessions are told in place of the right address.
    pub resume_url: Option<&'static str>,
    pub session: Option<Session>,
    /// Each connection so far.
    pub peers: Vec<Rc<Peer>>,
    frames: Vec<Frame>,
    /// The connection that has the session.
    socket: Option<Rc<Peer>>,
}

fn tell(peer: &Peer, payload: &Value) {
    if peer.is_open() {
        peer.send(&payload.to_string());
    }
}

impl Gateway {
    pub fn new() -> Self {
        Self { interval_ms: 41_250, sessions_left: 1000, ..Self::default() }
    }

    pub fn received(&self, op: u64) -> Vec<Frame> {
        self.frames.iter().filter(|frame| frame.op == op).cloned().collect()
    }

    pub fn socket(&self) -> &Peer {
        self.socket.as_ref().expect("the bot has had a session")
    }

    pub fn dispatch(&mut self, name: &str, data: Value) {
        let Some(Session { events, .. }) = &mut self.session else { return };
        let event = json!({ "op": 0, "t": name, "s": events.len() + 1, "d": data });
        events.push(event.clone());
        tell(self.socket(), &event);
    }

    pub fn greet(&mut self, peer: &Rc<Peer>) {
        self.peers.push(peer.clone());
        if !peer.address.ends_with("?v=10&encoding=json") {
            return peer.close(4012, "Invalid API version");
        }
        tell(peer, &json!({ "op": 10, "d": { "heartbeat_interval": self.interval_ms }, "s": null, "t": null }));
    }

    pub fn part_with(&mut self, peer: &Peer) {
        if matches!(peer.close_code(), Some(1000 | 1001)) {
            self.session = None;
        }
    }

    pub fn handle(&mut self, peer: &Rc<Peer>, payload: &Value, me: Value, guild: Value) {
        let (op, data) = (payload["op"].as_u64().unwrap(), &payload["d"]);
        let path = peer.address[ADDRESS.len()..].split('?').next().unwrap().into();
        self.frames.push(Frame { op, data: data.clone(), path, at: clock::now() });
        match op {
            HEARTBEAT => self.acknowledge(peer, data),
            IDENTIFY => self.identify(peer, data, me, guild),
            RESUME => self.resume(peer, data),
            _ => peer.close(4001, "Unknown opcode"),
        }
    }

    fn acknowledge(&mut self, peer: &Peer, sequence: &Value) {
        if let Some(session) = &mut self.session {
            session.forgotten = sequence.as_u64().unwrap_or(0) as usize;
        }
        if !self.ignores_heartbeats {
            tell(peer, &json!({ "op": 11 }));
        }
    }

    fn identify(&mut self, peer: &Rc<Peer>, data: &Value, me: Value, guild: Value) {
        if !["os", "browser", "device"].iter().all(|key| data["properties"][key].is_string()) {
            return peer.close(4002, "Decode error");
        }
        if self.forbids_content && data["intents"].as_u64().unwrap() & MESSAGE_CONTENT != 0 {
            return peer.close(4014, "Disallowed intent(s)");
        }
        self.sessions_left -= 1;
        let id = format!("session-{}", self.peers.len());
        let url = self.resume_url.map_or(format!("{ADDRESS}/resume"), String::from);
        let guilds = json!([{ "id": guild["id"], "unavailable": true }]);
        let ready = json!({ "v": 10, "user": me, "guilds": guilds, "session_id": id, "resume_gateway_url": url });
        (self.socket, self.session) = (Some(peer.clone()), Some(Session { id, events: Vec::new(), forgotten: 0 }));
        self.dispatch("READY", ready);
        self.dispatch("GUILD_CREATE", guild);
    }

    fn resume(&mut self, peer: &Rc<Peer>, data: &Value) {
        if self.drops_resumes {
            return peer.close(4000, "Unknown error");
        }
        let Some(session) = self.session.as_ref().filter(|session| data["session_id"] == session.id) else {
            return tell(peer, &json!({ "op": 9, "d": false }));
        };
        let sequence = data["seq"].as_u64().unwrap() as usize;
        if !(session.forgotten..=session.events.len()).contains(&sequence) {
            return peer.close(4007, "Invalid seq");
        }
        session.events[sequence..].iter().for_each(|event| tell(peer, event));
        self.socket = Some(peer.clone());
        self.dispatch("RESUMED", json!({}));
    }
}

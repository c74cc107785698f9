//! An MCP server with sessions over HTTP, which a test can make misbehave.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::pending;
use std::rc::Rc;

use insula_sdk::Result;
use insula_sdk::http::Request;
use insula_sdk::testing::{OpenBody, Reply};
use serde_json::{Value, json};
use world_checks::{header, json_reply, merged, typed};

const STREAM: &str = "text/event-stream";

/// With none, the server stays silent.
pub type Answer = Option<Result<Reply>>;
type Handler = dyn Fn(&Value) -> Answer;

pub fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" } })
}

pub fn saying(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn reply(message: &Value, result: Value) -> Reply {
    json_reply(200, &json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
}

pub fn result(message: &Value, result: Value) -> Answer {
    Some(Ok(reply(message, result)))
}

/// A stream that ends after this text.
pub fn stream(text: &str) -> Answer {
    Some(Ok(typed(STREAM, text)))
}

#[derive(Default)]
pub struct State {
    /// The one page of tools.
    pub tools: Vec<Value>,
    pub session: u32,
    /// The id of the last event of each stream that was to be taken up.
    pub resumptions: Vec<String>,
    messages: Vec<Value>,
    instead: BTreeMap<&'static str, Rc<Handler>>,
    /// What the client listens to, and what it has taken up.
    announcements: Option<OpenBody>,
    resumed: Vec<OpenBody>,
}

#[derive(Default)]
pub struct Server {
    pub state: RefCell<State>,
}

impl Server {
    /// Stands in for the usual answer to a method.
    pub fn on(&self, method: &'static str, handler: impl Fn(&Value) -> Answer + 'static) {
        self.state.borrow_mut().instead.insert(method, Rc::new(handler));
    }

    pub fn on_call(&self, outcome: Value) {
        self.on("tools/call", move |message| result(message, outcome.clone()));
    }

    /// The client's messages that have this value for a member.
    pub fn messages(&self, member: &str, value: &str) -> Vec<Value> {
        self.state.borrow().messages.iter().filter(|message| message[member] == value).cloned().collect()
    }

    pub fn is_heard(&self) -> bool {
        self.state.borrow().announcements.as_ref().is_some_and(OpenBody::is_open)
    }

    /// Sends on the stream that the client keeps open.
    pub fn send(&self, message: Value) {
        let message = merged(&json!({ "jsonrpc": "2.0" }), message);
        let event = format!(": keep-alive\r\nevent: message\r\ndata: {message}\r\n\r\n");
        self.state.borrow().announcements.as_ref().expect("the client listens").send(event);
    }

    pub fn announce(&self, tools: Vec<Value>) {
        self.state.borrow_mut().tools = tools;
        self.send(json!({ "method": "notifications/tools/list_changed" }));
    }

    pub async fn serve(&self, request: Request) -> Result<Reply> {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        self.state.borrow_mut().messages.push(message.clone());
        self.state.borrow_mut().resumptions.extend(header(&request, "last-event-id").map(String::from));
        let expected = format!("s{}", self.state.borrow().session);
        let session = header(&request, "mcp-session-id");
        let handler = self.state.borrow().instead.get(message["method"].as_str().unwrap_or_default()).cloned();
        let answer = match handler {
            _ if session.is_some_and(|session| session != expected) => Some(Ok(Reply::new(404, ""))),
            Some(handler) => handler(&message),
            None => Some(Ok(self.usual_answer(&request, &message))),
        };
        match answer {
            Some(answer) => answer,
            None => pending().await,
        }
    }

    fn usual_answer(&self, request: &Request, message: &Value) -> Reply {
        let mut state = self.state.borrow_mut();
        match (message["method"].as_str(), header(request, "last-event-id")) {
            (Some("initialize"), _) => {
                state.session += 1;
                let greeting = json!({
                    "protocolVersion": "2025-06-18", "capabilities": { "tools": { "listChanged": true } },
                    "serverInfo": { "name": "fake", "version": "1" },
                });
                reply(message, greeting).header("mcp-session-id", format!("s{}", state.session))
            }
            _ if header(request, "mcp-session-id").is_none() => Reply::new(400, "no session"),
            // The last call is answered with that id, over two lines that end as few servers end them.
            (_, Some(from)) => {
                let call = state.messages.iter().rfind(|message| message["method"] == "tools/call").unwrap();
                let (id, result) = (&call["id"], saying(from));
                let event = format!("data: {{\"jsonrpc\": \"2.0\", \"id\": {id},\rdata: \"result\": {result}}}\r\r");
                let (reply, body) = typed(STREAM, event).keep_open();
                state.resumed.push(body);
                reply
            }
            _ if request.method == "GET" => {
                let (reply, body) = typed(STREAM, "").keep_open();
                state.announcements = Some(body);
                reply
            }
            (Some("tools/list"), _) => reply(message, json!({ "tools": state.tools })),
            _ => Reply::new(202, ""),
        }
    }
}

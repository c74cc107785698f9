//! Actions on one connection. Each answer comes back among the events, and is known by its `echo`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use insula_chat::Unsent;
use insula_sdk::websocket::Socket;
use insula_sdk::{Error, timeout};
use serde_json::{Value, json};

/// A message goes on without a name or a quotation that takes longer.
const LOOK_UP: Duration = Duration::from_secs(3);

pub struct Api {
    pub socket: Socket,
    /// The account's QQ number, once the server has said it.
    pub account: RefCell<Option<String>>,
    /// None once the connection has ended.
    waiting: RefCell<Option<BTreeMap<String, UnboundedSender<Value>>>>,
    last_echo: Cell<u64>,
}

/// The text of a string or a number. Servers differ in which they give.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// An id as the standard has it, which is a number.
pub fn wire_id(id: &str) -> Value {
    id.parse::<i64>().map_or_else(|_| id.into(), Value::from)
}

pub fn not_connected() -> Unsent {
    Unsent::Refused("there is no connection to the OneBot server".into())
}

impl Api {
    pub fn new(socket: Socket) -> Self {
        Self { socket, account: RefCell::default(), waiting: Some(BTreeMap::new()).into(), last_echo: Cell::new(0) }
    }

    /// Gives the answer's `data`.
    pub async fn call(&self, action: &str, params: Value, patience: Duration) -> Result<Value, Unsent> {
        timeout(patience, async { self.begin(action, params).await?.next().await }).await?
    }

    /// As [`call`](Self::call), but the time counts from when the server has all of it. The host ends a stalled write.
    pub async fn upload(&self, action: &str, params: Value, patience: Duration) -> Result<Value, Unsent> {
        let mut answers = self.begin(action, params).await?;
        timeout(patience, answers.next()).await?
    }

    pub async fn look_up(&self, action: &str, params: Value) -> Option<Value> {
        self.call(action, params, LOOK_UP).await.ok()
    }

    /// For an action that is answered in several frames.
    pub async fn begin(&self, action: &str, params: Value) -> Result<Answers, Unsent> {
        self.last_echo.update(|echo| echo + 1);
        let echo = self.last_echo.get().to_string();
        let (sender, answers) = mpsc::unbounded();
        {
            let mut waiting = self.waiting.borrow_mut();
            let waiting = waiting.as_mut().ok_or_else(not_connected)?;
            waiting.retain(|_, earlier| !earlier.is_closed());
            waiting.insert(echo.clone(), sender);
        }
        let frame = json!({ "action": action, "params": params, "echo": echo }).to_string();
        drop(params);
        self.socket.send_text(frame).await?;
        Ok(Answers(answers))
    }

    pub fn answered(&self, answer: Value) {
        let sender = text_of(&answer["echo"]).and_then(|echo| self.waiting.borrow().as_ref()?.get(&echo).cloned());
        if let Some(sender) = sender {
            let _caller_may_be_gone = sender.unbounded_send(answer);
        }
    }

    /// Fails the calls that wait, and all later ones.
    pub fn end(&self) {
        self.waiting.take();
    }
}

pub struct Answers(UnboundedReceiver<Value>);

impl Answers {
    /// Gives the next one's `data`.
    pub async fn next(&mut self) -> Result<Value, Unsent> {
        let ended = || Error::Unavailable("the connection ended before the server answered".into());
        outcome(self.0.next().await.ok_or_else(ended)?)
    }
}

fn outcome(mut answer: Value) -> Result<Value, Unsent> {
    let words = ["wording", "message", "msg"].iter().find_map(|field| text_of(&answer[field]));
    let why = format!("{} (retcode {})", words.as_deref().unwrap_or("no reason was given"), answer["retcode"]);
    match answer["status"].as_str() {
        Some("ok") => Ok(answer["data"].take()),
        Some("async") => Err(Unsent::Unknown("the server has only queued it".into())),
        // A server that has waited in vain for QQ says that it failed, though the message often arrives.
        Some("failed") if !why.to_lowercase().contains("timeout") => Err(Unsent::Refused(why)),
        _ => Err(Unsent::Unknown(why)),
    }
}

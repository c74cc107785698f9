//! What a server has sent, whichever transport brought it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use insula_sdk::text::one_line;
use insula_sdk::{Error, Signal, mount, quote};
use readable_text::json;
use serde_json::{Value, json};

pub const MESSAGE_BYTES: usize = 16 << 20;
const METHOD_NOT_FOUND: i64 = -32601;

pub fn too_long() -> Error {
    Error::Limit(format!("the server sent a message of more than {} MiB", MESSAGE_BYTES >> 20))
}

/// Cuts between words, since the host masks only whole secrets.
fn in_whole_words(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", text[..end].trim_end_matches(|last: char| last.is_ascii_graphic()).trim_end()),
        None => text.into(),
    }
}

/// A server's words, made fit for a page or a result.
pub fn excerpt(text: &str) -> String {
    quote(&in_whole_words(&one_line(text), 300))
}

/// Why a request has no result.
pub enum Fault {
    /// The server understood it and said no.
    Refused(String),
    /// The server has forgotten the session, and did nothing.
    Expired,
    /// It may work later, in the same session. The server may have said how much later.
    Passing(Error, Option<Duration>),
    Other(Error),
}

impl Fault {
    pub fn of(error: &Value) -> Self {
        let message = quote(&in_whole_words(error["message"].as_str().unwrap_or_default(), 2000));
        Self::Refused(format!("the server refused with the code {}: {message}", error["code"].as_i64().unwrap_or(0)))
    }

    pub fn asked_wait(&self) -> Duration {
        if let Self::Passing(_, Some(wait)) = self { *wait } else { Duration::ZERO }
    }
}

impl From<Error> for Fault {
    fn from(why: Error) -> Self {
        Self::Other(why)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(why) => Self::Failed(why),
            Fault::Expired => Self::Unavailable("the server has ended the session".into()),
            Fault::Passing(why, _) | Fault::Other(why) => why,
        }
    }
}

#[derive(Default)]
pub struct Inbox {
    /// A place for each request that is still waited for.
    answers: RefCell<BTreeMap<u64, Option<Value>>>,
    are_tools_stale: Cell<bool>,
    loss: RefCell<Option<Error>>,
    /// The last thing that was not a message.
    pub garbage: RefCell<Option<String>>,
    signal: Signal,
}

impl Inbox {
    pub fn expect(&self, id: u64) {
        self.answers.borrow_mut().insert(id, None);
    }

    pub fn forget(&self, id: u64) {
        self.answers.borrow_mut().remove(&id);
    }

    pub fn has_answer(&self, id: u64) -> bool {
        self.answers.borrow().get(&id).is_some_and(Option::is_some)
    }

    pub async fn answer(&self, id: u64) -> Result<Value, Fault> {
        let arrived = || self.answers.borrow_mut().get_mut(&id).and_then(Option::take).map(Ok);
        let mut answer = self.signal.until(|| arrived().or_else(|| self.loss.borrow().clone().map(Err))).await?;
        match (answer["result"].take(), &answer["error"]) {
            (result @ Value::Object(_), Value::Null) => Ok(result),
            (_, Value::Null) => Err(Error::Failed("the server's answer has no result".into()).into()),
            (_, error) => Err(Fault::of(error)),
        }
    }

    /// Has the tools listed again, which also shows whether the server is still there.
    pub fn doubt(&self) {
        self.are_tools_stale.set(true);
        self.signal.notify();
    }

    pub async fn doubted(&self) {
        self.signal.until(|| self.are_tools_stale.take().then_some(())).await;
    }

    /// Nothing more will come. The first reason stands.
    pub fn lose(&self, why: Error) {
        self.loss.borrow_mut().get_or_insert(why);
        self.signal.notify();
    }

    pub async fn lost(&self) -> Error {
        self.signal.until(|| self.loss.borrow().clone()).await
    }

    /// Takes a message or a batch, and gives the replies that the server is owed.
    pub fn receive(&self, bytes: &[u8]) -> Result<Vec<Value>, Error> {
        json::check_size(bytes)?;
        let messages = match serde_json::from_slice(bytes) {
            _ if bytes.trim_ascii().is_empty() => Vec::new(),
            Ok(Value::Array(batch)) => batch,
            Ok(message @ Value::Object(_)) if message["jsonrpc"] == "2.0" => vec![message],
            _ => {
                self.garbage.replace(Some(excerpt(&String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]))));
                mount::page_changed();
                Vec::new()
            }
        };
        Ok(messages.into_iter().filter_map(|message| self.take(message)).collect())
    }

    fn take(&self, message: Value) -> Option<Value> {
        match (message["method"].as_str(), message.get("id")) {
            (Some("ping"), Some(id)) => return Some(json!({ "jsonrpc": "2.0", "id": id, "result": {} })),
            (Some(_), Some(id)) => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "This client only calls tools." });
                return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
            }
            // A change could have slipped in before the subscription began.
            (Some("notifications/tools/list_changed" | "notifications/subscriptions/acknowledged"), _) => self.doubt(),
            (Some("notifications/message"), _) => {
                log::debug!("the server says {}", excerpt(&message["params"]["data"].to_string()));
            }
            (Some(_), None) => {}
            (None, id) => {
                let id = id?.as_u64()?;
                *self.answers.borrow_mut().get_mut(&id)? = Some(message);
                self.signal.notify();
            }
        }
        None
    }
}

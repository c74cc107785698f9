//! The Streamable HTTP transport.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::http::{self, Request, Response};
use insula_sdk::secrets::Secret;
use insula_sdk::{Error, Pair, Result, sleep, timeout};
use serde_json::Value;

use crate::inbox::{Fault, Inbox, MESSAGE_BYTES, excerpt};
use crate::settings::Settings;
use crate::sse::{Events, Position};

/// The longest that the host allows. A call's own deadline ends it sooner.
const SILENCE: Duration = Duration::from_secs(3600);
/// For a message that nothing depends on.
const COURTESY: Duration = Duration::from_secs(2);
const ERROR_BYTES: usize = 64 << 10;
const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "mcp-session-id";

pub struct Endpoint {
    url: String,
    secrets: Vec<Secret>,
    inbox: Rc<Inbox>,
    session: RefCell<Option<String>>,
    pub version: RefCell<Option<String>>,
}

fn is_stream(response: &Response) -> bool {
    response.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

impl Endpoint {
    pub fn new(settings: &Settings, inbox: Rc<Inbox>) -> Result<Self> {
        let (session, version) = Default::default();
        Ok(Self { url: settings.url.clone(), secrets: settings.secrets()?, inbox, session, version })
    }

    async fn send(&self, mut request: Request) -> Result<Response> {
        for (name, value) in [(SESSION, &self.session), ("mcp-protocol-version", &self.version)] {
            request.headers.extend(value.borrow().as_ref().map(|value| Pair::new(name, value)));
        }
        http::send(request.timeout(SILENCE), self.secrets.iter().collect()).await
    }

    async fn accepted(&self, response: Response) -> Result<Response, Fault> {
        let status = response.status();
        match status {
            200..300 => return Ok(response),
            404 if self.session.borrow().is_some() => return Err(Fault::Expired),
            401 | 403 => {
                let advice = if self.secrets.is_empty() { "set" } else { "check" };
                let why = format!("the server answered with the status {status}: {advice} the secret `token` or `key`");
                return Err(Error::Unavailable(why).into());
            }
            _ => {}
        }
        let body = response.bytes(ERROR_BYTES).await.unwrap_or_default();
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let why = format!("the server answered with the status {status}: {}", excerpt(&String::from_utf8_lossy(&body)));
        Err(match status {
            _ if answer["error"]["code"].is_i64() => Fault::of(&answer["error"]),
            400..500 => Fault::Refused(why),
            _ => Error::Unavailable(why).into(),
        })
    }

    pub async fn post(&self, message: &Value, headers: Vec<Pair>) -> Result<Response, Fault> {
        let request = Request { headers, ..Request::post(&self.url) };
        let request = request.header("accept", format!("application/json, {EVENT_STREAM}")).json(message)?;
        self.accepted(self.send(request).await?).await
    }

    pub async fn post_in_passing(&self, message: &Value) {
        let _nothing_depends_on_it = timeout(COURTESY, self.post(message, Vec::new())).await;
    }

    async fn get(&self, position: &Position) -> Result<Response> {
        let mut request = Request::get(&self.url).header("accept", EVENT_STREAM);
        request.headers.extend(position.last_id.as_ref().map(|id| Pair::new("last-event-id", id)));
        self.send(request).await
    }

    async fn deliver(&self, bytes: &[u8]) -> Result<()> {
        for reply in self.inbox.receive(bytes)? {
            self.post_in_passing(&reply).await;
        }
        Ok(())
    }

    /// Reads to the stream's end, or until the request `awaited` has its answer.
    async fn follow(&self, response: &Response, position: &mut Position, awaited: Option<u64>) -> Result<()> {
        let mut events = Events::default();
        while !awaited.is_some_and(|id| self.inbox.has_answer(id))
            && let Some(bytes) = response.read().await?
        {
            for message in events.feed(&bytes, position)? {
                self.deliver(&message).await?;
            }
        }
        Ok(())
    }

    /// Sends a request, and returns when its answer is in the inbox.
    pub async fn exchange(&self, id: u64, request: &Value, headers: Vec<Pair>) -> Result<(), Fault> {
        let mut response = self.post(request, headers).await?;
        if request["method"] == "initialize" {
            self.session.replace(response.header(SESSION));
        }
        let mut position = Position::default();
        while is_stream(&response) {
            let ending = self.follow(&response, &mut position, Some(id)).await;
            if self.inbox.has_answer(id) {
                return Ok(());
            }
            if position.last_id.is_none() || matches!(ending, Err(Error::Limit(_))) {
                let why = ending.err().map_or("the stream ended".into(), |why| why.message().to_owned());
                return Err(Error::Unavailable(format!("{why}, so the outcome is unknown")).into());
            }
            sleep(Duration::from_millis(position.retry_ms.unwrap_or(1000).max(100))).await;
            // The request has been taken, so no failure from here on may count as a refusal.
            response = self.get(&position).await.and_then(Response::error_for_status).map_err(|why| {
                Error::Unavailable(format!(
                    "the stream could not be resumed, so the outcome is unknown: {}",
                    why.message()
                ))
            })?;
        }
        self.deliver(&response.bytes(MESSAGE_BYTES).await?).await?;
        let unanswered = || Error::Failed("the server's response is not an MCP answer; check `url`".into()).into();
        self.inbox.has_answer(id).then_some(()).ok_or_else(unanswered)
    }

    /// Takes what a session's server sends by itself, until the stream ends. Says whether it has such a stream.
    pub async fn listen(&self, position: &mut Position) -> Result<bool> {
        let response = self.get(position).await?;
        if response.status() == 405 {
            return Ok(false);
        }
        let response = response.error_for_status().inspect_err(|_| position.last_id = None)?;
        // A change could have slipped in while there was no stream.
        self.inbox.doubt();
        self.follow(&response, position, None).await.map(|()| is_stream(&response))
    }

    pub async fn close(&self) {
        if self.session.borrow().is_some() {
            let _it_will_expire = timeout(COURTESY, self.send(Request::new("DELETE", &self.url))).await;
        }
    }
}

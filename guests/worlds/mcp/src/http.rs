//! The Streamable HTTP transport, and the one before it, where all answers come on one stream.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::http::{self, Request, Response};
use insula_sdk::secrets::Secret;
use insula_sdk::{Error, Pair, Result, sleep, spawn, timeout, unless};
use readable_text::url;
use serde_json::Value;

use crate::events::Events;
use crate::inbox::{Fault, Inbox, MESSAGE_BYTES};
use crate::refusals::fault_of;
use crate::settings::Settings;

/// The longest that the host allows. A call's own deadline ends it sooner.
const SILENCE: Duration = Duration::from_secs(3600);
/// For a message that nothing depends on.
const COURTESY: Duration = Duration::from_secs(2);
const SOONEST_RESUMPTION: Duration = Duration::from_millis(100);
const EVENT_STREAM: &str = "text/event-stream";
const SESSION: &str = "mcp-session-id";

pub struct Endpoint {
    url: String,
    headers: Vec<Pair>,
    secrets: Vec<Secret>,
    inbox: Rc<Inbox>,
    session: RefCell<Option<String>>,
    version: RefCell<Option<String>>,
    /// Where a server with one stream takes messages.
    letterbox: RefCell<Option<String>>,
}

fn is_stream(response: &Response) -> bool {
    response.header("content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

impl Endpoint {
    pub fn new(settings: &Settings, inbox: Rc<Inbox>) -> Result<Self> {
        let (session, version, letterbox) = Default::default();
        let headers = settings.headers.iter().map(|(name, value)| Pair::new(name.trim(), value.trim())).collect();
        Ok(Self {
            url: settings.url.clone(),
            headers,
            secrets: settings.secrets()?,
            inbox,
            session,
            version,
            letterbox,
        })
    }

    pub fn speak(&self, version: Option<&str>) {
        self.version.replace(version.map(String::from));
    }

    pub fn has_one_stream(&self) -> bool {
        self.letterbox.borrow().is_some()
    }

    async fn send(&self, mut request: Request) -> Result<Response> {
        for (name, value) in [(SESSION, &self.session), ("mcp-protocol-version", &self.version)] {
            request.headers.extend(value.borrow().as_ref().map(|value| Pair::new(name, value)));
        }
        let is_free = |extra: &&Pair| !request.headers.iter().any(|own| own.name.eq_ignore_ascii_case(&extra.name));
        let extra: Vec<_> = self.headers.iter().filter(is_free).cloned().collect();
        request.headers.extend(extra);
        http::send(request.timeout(SILENCE), self.secrets.iter().collect()).await
    }

    pub async fn post(&self, message: &Value, headers: Vec<Pair>) -> Result<Response, Fault> {
        let url = self.letterbox.borrow().clone().unwrap_or_else(|| self.url.clone());
        let request = Request { headers, ..Request::post(url) };
        let request = request.header("accept", format!("application/json, {EVENT_STREAM}")).json(message)?;
        let response = self.send(request).await.map_err(|why| match why {
            Error::Unavailable(why) => {
                Fault::Passing(Error::Unavailable(format!("the connection to the server failed: {why}")), None)
            }
            Error::TimedOut(_) => Fault::Passing(why, None),
            _ => Fault::Other(why),
        })?;
        match response.status() {
            200..300 => Ok(response),
            404 if self.session.borrow().is_some() || self.has_one_stream() => Err(Fault::Expired),
            _ => Err(fault_of(response, !self.secrets.is_empty()).await),
        }
    }

    pub async fn post_in_passing(&self, message: &Value) {
        let _nothing_depends_on_it = timeout(COURTESY, self.post(message, Vec::new())).await;
    }

    async fn get(&self, events: &mut Events) -> Result<Response> {
        events.resume();
        let mut request = Request::get(&self.url).header("accept", EVENT_STREAM);
        request.headers.extend(events.last_id().map(|id| Pair::new("last-event-id", id)));
        self.send(request).await
    }

    async fn deliver(&self, bytes: &[u8]) -> Result<()> {
        for reply in self.inbox.receive(bytes)? {
            self.post_in_passing(&reply).await;
        }
        Ok(())
    }

    /// Reads to the stream's end, or until the request `awaited` has its answer.
    async fn follow(&self, response: &Response, events: &mut Events, awaited: Option<u64>) -> Result<()> {
        while !awaited.is_some_and(|id| self.inbox.has_answer(id))
            && let Some(read) = events.read(response).await?
        {
            for message in read.iter().filter(|event| event.event == "message") {
                self.deliver(message.data.as_bytes()).await?;
            }
        }
        Ok(())
    }

    /// Sends a request. Its answer is then in the inbox, or will come on the one stream.
    pub async fn exchange(&self, id: u64, request: &Value, headers: Vec<Pair>, may_resume: bool) -> Result<(), Fault> {
        let mut response = self.post(request, headers).await?;
        if self.has_one_stream() {
            return Ok(());
        }
        if request["method"] == "initialize" {
            self.session.replace(response.header(SESSION));
        }
        // The request has been taken, so no failure from here on may count as a refusal.
        let unknown = |why: &str| Fault::Passing(Error::Unavailable(format!("{why}, so the outcome is unknown")), None);
        let mut events = Events::default();
        while is_stream(&response) {
            let ending = self.follow(&response, &mut events, Some(id)).await;
            if self.inbox.has_answer(id) {
                return Ok(());
            }
            if !may_resume || events.last_id().is_none() || matches!(ending, Err(Error::Limit(_))) {
                return Err(unknown(ending.as_ref().err().map_or("the stream ended", |why| why.message())));
            }
            sleep(events.retry.unwrap_or(Duration::from_secs(1)).max(SOONEST_RESUMPTION)).await;
            let resumed = self.get(&mut events).await.and_then(Response::error_for_status);
            response =
                resumed.map_err(|why| unknown(&format!("the stream could not be resumed ({})", why.message())))?;
        }
        self.deliver(&response.bytes(MESSAGE_BYTES).await?).await?;
        let unanswered = || Error::Failed("the server's response is not an MCP answer; check `url`".into()).into();
        self.inbox.has_answer(id).then_some(()).ok_or_else(unanswered)
    }

    /// Says whether the server has the transport with one stream. If so, all further messages go that way.
    pub async fn open_one_stream(self: &Rc<Self>) -> Result<bool> {
        self.speak(None);
        let mut events = Events::default();
        let response = self.get(&mut events).await?;
        if response.status() != 200 || !is_stream(&response) {
            return Ok(false);
        }
        let first = loop {
            let Some(read) = events.read(&response).await? else { return Ok(false) };
            if let Some(first) = read.into_iter().next() {
                break first;
            }
        };
        if first.event != "endpoint" {
            return Ok(false);
        }
        let origin = |address: &str| url::resolve(address, "/");
        let letterbox = url::resolve(&self.url, &first.data).filter(|named| origin(named) == origin(&self.url));
        let elsewhere = || Error::Failed("the server wants its messages at another host than the one in `url`".into());
        self.letterbox.replace(Some(letterbox.ok_or_else(elsewhere)?));
        let own = self.clone();
        spawn(async move {
            if let Some(ending) = unless(own.follow(&response, &mut events, None), own.inbox.lost()).await {
                own.inbox.lose(ending.err().unwrap_or(Error::Unavailable("the server has ended its stream".into())));
            }
        });
        Ok(true)
    }

    /// Takes what a session's server sends by itself, until the stream ends. Says whether it has such a stream.
    pub async fn listen(&self, events: &mut Events) -> Result<bool> {
        let response = self.get(events).await?;
        if response.status() == 405 {
            return Ok(false);
        }
        let response = response.error_for_status().inspect_err(|_| *events = Events::default())?;
        // A change could have slipped in while there was no stream.
        self.inbox.doubt();
        self.follow(&response, events, None).await.map(|()| is_stream(&response))
    }

    pub async fn close(&self) {
        if self.has_one_stream() {
            self.inbox.lose(Fault::Expired.into());
        } else if self.session.borrow().is_some() {
            let _it_will_expire = timeout(COURTESY, self.send(Request::new("DELETE", &self.url))).await;
        }
    }
}

//! One connection to a server, in either of the protocol's two forms: with the `initialize` handshake, or stateless.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use insula_sdk::{Backoff, Error, Result, calls, clock, sleep, timeout, unless};
use serde_json::{Value, json};

use crate::events::Events;
use crate::http::Endpoint;
use crate::inbox::{Fault, Inbox, excerpt};
use crate::mirror::{self, Mirror};
use crate::program::Program;
use crate::settings::Settings;

const STATELESS: &str = "2026-07-28";
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// An older server may leave a request of another form unanswered.
const PROBING: Duration = Duration::from_secs(5);
/// A connection that lasted this long was not part of a run of failures.
pub const STEADY_MS: i64 = 30_000;

enum Transport {
    Program(Rc<Program>),
    Http(Rc<Endpoint>),
}

/// What a server says of itself.
pub struct Greeting {
    pub server: Value,
    pub version: &'static str,
    pub capabilities: Value,
    pub instructions: String,
}

impl Greeting {
    fn new(version: &'static str, server: &Value, result: &Value) -> Self {
        let instructions = result["instructions"].as_str().unwrap_or_default().into();
        Self { server: server.clone(), version, capabilities: result["capabilities"].clone(), instructions }
    }
}

pub struct Session {
    pub inbox: Rc<Inbox>,
    transport: Transport,
    is_stateless: Cell<bool>,
    last_id: Cell<u64>,
}

/// A request that is waited for.
struct Expected<'i>(&'i Inbox, u64);

impl Drop for Expected<'_> {
    fn drop(&mut self) {
        self.0.forget(self.1);
    }
}

fn client() -> Value {
    json!({ "name": "insula", "version": env!("CARGO_PKG_VERSION") })
}

fn after(refusal: &str, fault: Fault) -> Fault {
    match fault {
        Fault::Refused(second) if second != refusal => Fault::Refused(format!("{refusal}; then {second}")),
        fault => fault,
    }
}

pub fn backoff() -> Backoff {
    Backoff::new(Duration::from_secs(1), Duration::from_secs(300))
}

impl Session {
    pub async fn open(settings: &Settings) -> Result<Self> {
        let inbox = Rc::<Inbox>::default();
        let transport = match (settings.url.is_empty(), settings.command.trim().is_empty()) {
            (true, false) => Transport::Program(Program::start(settings, inbox.clone()).await?),
            (false, true) => Transport::Http(Endpoint::new(settings, inbox.clone())?.into()),
            _ => return Err(Error::Invalid("give either `url` or `command`, not both".into())),
        };
        Ok(Self { inbox, transport, is_stateless: Cell::new(false), last_id: Cell::new(0) })
    }

    pub fn is_http(&self) -> bool {
        matches!(self.transport, Transport::Http(_))
    }

    fn speak(&self, version: Option<&str>) {
        self.is_stateless.set(version == Some(STATELESS));
        if let Transport::Http(endpoint) = &self.transport {
            endpoint.speak(version);
        }
    }

    pub async fn greet(&self) -> Result<Greeting, Fault> {
        match &self.transport {
            Transport::Http(endpoint) => self.greet_over_http(endpoint).await,
            // Some older programs exit at any first request but `initialize`.
            Transport::Program(_) => match self.initialize().await {
                Err(Fault::Refused(first)) => self.discover().await.map_err(|second| after(&first, second)),
                settled => settled,
            },
        }
    }

    /// The newer form goes first, since a server with both may announce changes only in that. Older servers and their
    /// gateways fail it in every way that there is.
    async fn greet_over_http(&self, endpoint: &Rc<Endpoint>) -> Result<Greeting, Fault> {
        let probed = match timeout(PROBING, self.discover()).await {
            Ok(settled @ (Ok(_) | Err(Fault::Other(Error::Denied(_) | Error::Invalid(_))))) => return settled,
            Ok(Err(fault)) => Some(fault),
            Err(_) => None,
        };
        let refusal = match self.initialize().await {
            Err(Fault::Refused(why)) => why,
            settled => return settled,
        };
        if timeout(PROBING, endpoint.open_one_stream()).await.unwrap_or(Ok(false))? {
            return self.initialize().await;
        }
        match probed {
            Some(Fault::Refused(first)) => Err(after(&first, Fault::Refused(refusal))),
            // It does not take the handshake, so this is what stands in the way.
            Some(fault) => Err(fault),
            // It may only have been slow to wake.
            None => self.discover().await.map_err(|second| after(&refusal, second)),
        }
    }

    async fn discover(&self) -> Result<Greeting, Fault> {
        self.speak(Some(STATELESS));
        let result = self.request("server/discover", json!({})).await?;
        let versions = &result["supportedVersions"];
        if !versions.as_array().is_some_and(|versions| versions.iter().any(|version| version == STATELESS)) {
            return Err(Fault::Refused(format!("the server speaks only {}", excerpt(&versions.to_string()))));
        }
        Ok(Greeting::new(STATELESS, &result["_meta"]["io.modelcontextprotocol/serverInfo"], &result))
    }

    async fn initialize(&self) -> Result<Greeting, Fault> {
        self.speak(None);
        let offer = json!({ "protocolVersion": WITH_HANDSHAKE[0], "capabilities": {}, "clientInfo": client() });
        let result = self.request("initialize", offer).await?;
        let chosen = result["protocolVersion"].as_str().unwrap_or_default();
        let unknown = || Fault::Refused(format!("the server speaks the unknown version {}", excerpt(chosen)));
        let version = WITH_HANDSHAKE.into_iter().find(|known| *known == chosen).ok_or_else(unknown)?;
        self.speak(Some(version));
        let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        match &self.transport {
            Transport::Program(program) => program.send(&ready),
            Transport::Http(endpoint) => drop(endpoint.post(&ready, Vec::new()).await?),
        }
        Ok(Greeting::new(version, &result["serverInfo"], &result))
    }

    pub async fn request(&self, method: &str, parameters: Value) -> Result<Value, Fault> {
        self.request_within(None, method, parameters, &[]).await
    }

    /// If the tool call `call` is cancelled, the server is told to stop.
    pub async fn request_within(
        &self,
        call: Option<u64>,
        method: &str,
        mut parameters: Value,
        mirrors: &[Mirror],
    ) -> Result<Value, Fault> {
        self.last_id.update(|last| last + 1);
        let Expected(inbox, id) = &Expected(&self.inbox, self.last_id.get());
        inbox.expect(*id);
        let mut headers = Vec::new();
        if self.is_stateless.get() {
            headers = mirror::headers(method, &parameters, mirrors);
            parameters["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": parameters });
        let exchange = async {
            match &self.transport {
                Transport::Program(program) => program.send(&request),
                Transport::Http(endpoint) => {
                    endpoint.exchange(*id, &request, headers, !self.is_stateless.get()).await?
                }
            }
            inbox.answer(*id).await
        };
        let Some(call) = call else { return exchange.await };
        // A cancellation also makes a waiting request fail, and that may be noticed first.
        if let Some(answer) = unless(exchange, calls::ended(call)).await
            && (answer.is_ok() || !calls::has_ended(call))
        {
            return answer;
        }
        let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
        match &self.transport {
            Transport::Program(program) => program.send(&cancel),
            // Hanging up has said it.
            Transport::Http(_) if self.is_stateless.get() => {}
            Transport::Http(endpoint) => endpoint.post_in_passing(&cancel).await,
        }
        Err(Error::Cancelled("the call was cancelled, and the server may have done part of it".into()).into())
    }

    /// Keeps open whatever the server announces changes on. It never returns.
    pub async fn listen(&self, greeting: &Greeting) {
        let (mut events, mut backoff) = (Events::default(), backoff());
        loop {
            let began = clock::now();
            let is_offered = match &self.transport {
                _ if self.is_stateless.get() && greeting.capabilities["tools"]["listChanged"] != true => false,
                _ if self.is_stateless.get() => {
                    let wanted = json!({ "notifications": { "toolsListChanged": true } });
                    let _ended_somehow = self.request("subscriptions/listen", wanted).await;
                    true
                }
                Transport::Http(endpoint) if endpoint.has_one_stream() => false,
                Transport::Http(endpoint) => endpoint.listen(&mut events).await.unwrap_or(true),
                Transport::Program(_) => false,
            };
            if !is_offered {
                return pending().await;
            }
            self.inbox.doubt();
            if clock::now() - began > STEADY_MS {
                backoff.reset();
            }
            sleep(backoff.next_wait().max(events.retry.unwrap_or_default())).await;
        }
    }

    pub async fn close(&self) {
        match &self.transport {
            Transport::Program(program) => program.close().await,
            Transport::Http(endpoint) => endpoint.close().await,
        }
    }
}

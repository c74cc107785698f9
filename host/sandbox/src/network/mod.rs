//! The `network` grant. Every way out goes through `Network::resolve`, and connects to the addresses that it checked.

mod http;
mod policy;
mod tcp;
mod upload;
mod wasi;
mod websocket;

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use insula_core::{Error, Result};
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

pub use self::http::Response;
pub(crate) use policy::Rule;
pub use tcp::Connection;
pub(crate) use wasi::{HttpHooks, confine_sockets};
pub use websocket::{Io, Socket, accept_key};

use self::policy::{Policy, canonical};
use crate::grants::{Place, Placement};
use crate::terms::Terms;

const CONNECT: Duration = Duration::from_secs(30);

/// One instance's way out. Its connections end with it.
pub(crate) struct Network {
    terms: Arc<Terms>,
    policy: Policy,
    connections: Arc<Semaphore>,
    clients: http::Clients,
}

/// The far end of a connection.
#[derive(Clone)]
struct Peer {
    host: String,
    port: u16,
    /// What is sent cannot be read on the public internet.
    private: bool,
}

fn rules(terms: &Terms, names: &[String]) -> Vec<Rule> {
    terms
        .resolve(names)
        .iter()
        .filter_map(|named| Some(Rule::parse(&named.value)?.written_by_operator(named.by_operator)))
        .collect()
}

/// The system's certificates are read at the first use.
fn tls() -> Result<ClientConfig> {
    static CONFIG: OnceLock<Result<ClientConfig>> = OnceLock::new();
    let build = || {
        ClientConfig::with_platform_verifier().map_err(|why| Error::unavailable(format!("TLS cannot be set up: {why}")))
    };
    CONFIG.get_or_init(build).clone()
}

/// The plugin's choice, within what can be called a deadline.
fn silence_limit(asked_ms: Option<u32>, usual: Duration) -> Duration {
    asked_ms.map_or(usual, |ms| {
        Duration::from_millis(ms.into()).clamp(Duration::from_millis(100), Duration::from_secs(3600))
    })
}

fn silent(limit: Duration) -> Error {
    Error::timed_out(format!("the peer was silent for {} s", limit.as_secs_f64()))
}

impl Network {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        let policy =
            Policy { rules: rules(terms, &terms.manifest.grants.network), own: terms.environment.listeners.clone() };
        let connections = Arc::new(Semaphore::new(terms.environment.limits.connections));
        Arc::new(Self { terms: terms.clone(), policy, connections, clients: http::Clients::default() })
    }

    pub fn open_slot(&self) -> Result<OwnedSemaphorePermit> {
        let full = |_| {
            Error::limit(
                self.terms
                    .deny(format!("it has its {} connections open", self.terms.environment.limits.connections))
                    .message,
            )
        };
        self.connections.clone().try_acquire_owned().map_err(full)
    }

    fn check_name(&self, host: &str, port: u16) -> Result<String> {
        let host = canonical(host).ok_or_else(|| Error::invalid("that is not a host name or an address"))?;
        self.policy.check_name(&host, port).map_err(|why| self.terms.deny(why))?;
        Ok(host)
    }

    /// `host` has passed `check_name`.
    async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>> {
        let found = look_up(host, port).await?;
        self.policy.check_addresses(host, port, &found, is_local).map_err(|why| self.terms.deny(why))
    }

    /// The placements of a secret that are of one of these kinds and name this peer, each with its text.
    fn placed(&self, secret: &str, kinds: &[Place], peer: &Peer) -> Result<Vec<(Placement, secrecy::SecretString)>> {
        if !peer.private {
            return Err(self.terms.deny(format!("the secret `{secret}` goes to a public host only over TLS")));
        }
        let names_peer = |placement: &Placement| {
            rules(&self.terms, &placement.to)
                .iter()
                .any(|rule| !rule.is_for_anyone() && rule.names(&peer.host, peer.port))
        };
        self.terms.placed(secret, |placement| kinds.contains(&placement.at) && names_peer(placement), &peer.host)
    }
}

async fn look_up(host: &str, port: u16) -> Result<Vec<IpAddr>> {
    let found = timeout(CONNECT, tokio::net::lookup_host((host, port))).await.map_err(|_| silent(CONNECT))?;
    Ok(found
        .map_err(|why| Error::unavailable(format!("{host} was not found: {why}")))?
        .map(|address| address.ip())
        .collect())
}

/// Only an address of this machine can be bound. Nothing is sent.
fn is_local(address: IpAddr) -> bool {
    UdpSocket::bind((address, 0)).is_ok()
}

//! An instance's rules and limits for connections, and the secrets that may go over them.

use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::Arc;

use insula_core::{Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::peer::{CONNECT, Peer, silent};
use super::policy::{Policy, Rule, canonical};
use super::pools::Pools;
use crate::grants::{Place, Placement};
use crate::terms::Terms;

/// One instance's way out. Its connections end with it.
pub(crate) struct Network {
    pub(super) terms: Arc<Terms>,
    pub(super) policy: Policy,
    connections: Arc<Semaphore>,
    pub(super) pools: Pools,
}

impl Network {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        let policy =
            Policy { rules: rules(terms, &terms.manifest.grants.network), own: terms.environment.listeners.clone() };
        let connections = Arc::new(Semaphore::new(terms.environment.limits.connections));
        Arc::new(Self { terms: terms.clone(), policy, connections, pools: Pools::default() })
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

    /// It has no request or connection open.
    pub fn is_idle(&self) -> bool {
        self.connections.available_permits() == self.terms.environment.limits.connections
    }

    pub(super) fn check_name(&self, host: &str, port: u16) -> Result<String> {
        let host = canonical(host).ok_or_else(|| Error::invalid("that is not a host name or an address"))?;
        self.policy.check_name(&host, port).map_err(|why| self.terms.deny(why))?;
        Ok(host)
    }

    /// `host` has passed `check_name`.
    pub(super) async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>> {
        let found = look_up(host, port).await?;
        self.policy.check_addresses(host, port, &found, is_local).map_err(|why| self.terms.deny(why))
    }

    /// The placements of a secret that are of one of these kinds and name this peer, each with its text.
    pub(super) fn placed(
        &self,
        secret: &str,
        kinds: &[Place],
        peer: &Peer,
    ) -> Result<Vec<(Placement, secrecy::SecretString)>> {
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

    /// A socket gives an address and no name, so the address must be allowed by itself or be a named host's now.
    pub(super) async fn may_connect(&self, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        let Err(why) = self.policy.check_addresses(&ip.to_string(), port, &[ip], is_local) else { return true };
        for name in
            self.policy.exact_names().filter(|name| self.policy.check_addresses(name, port, &[ip], is_local).is_ok())
        {
            if look_up(name, port).await.is_ok_and(|found| found.contains(&ip)) {
                return true;
            }
        }
        self.terms.deny(why);
        false
    }
}

fn rules(terms: &Terms, names: &[String]) -> Vec<Rule> {
    terms
        .resolve(names)
        .iter()
        .filter_map(|named| Some(Rule::parse(&named.value)?.written_by_operator(named.by_operator)))
        .collect()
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

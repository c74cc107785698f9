//! A pool of HTTP connections for each route. A pool connects only to the addresses that were checked for it.

use std::collections::HashMap;
use std::net::SocketAddr;

use insula_core::Result;
use parking_lot::Mutex;
use reqwest::{Client, redirect};

use super::hidden::Hidden;
use super::peer::{CONNECT, tls};

const POOLS: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Route {
    pub name: String,
    /// Empty under a proxy, which does the looking up.
    pub addresses: Vec<SocketAddr>,
    pub tls: bool,
    pub upgrades: bool,
}

#[derive(Default)]
pub(super) struct Pools(Mutex<HashMap<Route, Client>>);

impl Pools {
    pub fn client(&self, route: Route) -> Result<Client> {
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        let agent = concat!("insula/", env!("CARGO_PKG_VERSION"));
        let mut builder = Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT)
            .user_agent(agent)
            .pool_max_idle_per_host(2);
        if !route.addresses.is_empty() {
            builder = builder.no_proxy().resolve_to_addrs(&route.name, &route.addresses);
        }
        builder = match route.tls || route.addresses.is_empty() {
            true => {
                let mut config = tls()?;
                config.alpn_protocols = [b"h2".to_vec(), b"http/1.1".to_vec()][usize::from(route.upgrades)..].into();
                builder.tls_backend_preconfigured(config)
            }
            false => builder.tls_certs_only([]),
        };
        let client = builder.build().map_err(|why| Hidden::default().explain(why))?;
        if clients.len() >= POOLS {
            clients.clear();
        }
        clients.insert(route, client.clone());
        Ok(client)
    }
}

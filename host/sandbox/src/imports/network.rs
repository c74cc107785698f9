//! HTTP, WebSocket and TCP.

use std::sync::Arc;

use wasmtime::component::{Accessor, Resource};

use super::secrets::{SecretHandle, names};
use super::{Imports, Outcome, State, held, hold, lent, loan, waiting};
use crate::bindings::host::{http, tcp, websocket};
use crate::bindings::wit;
use crate::network::Network;

pub type Response = Arc<crate::network::Response>;
pub type Socket = Arc<crate::network::Socket>;
pub type Connection = Arc<crate::network::Connection>;
type Secrets = Vec<Resource<SecretHandle>>;

fn network<T>(store: &Accessor<T, Imports>) -> Arc<Network> {
    store.with(|mut access| access.get().network.clone())
}

impl http::Host for State {}

impl<T> http::HostWithStore<T> for Imports {
    async fn send(store: &Accessor<T, Self>, request: http::Request, secrets: Secrets) -> Outcome<Resource<Response>> {
        let _loan = lent!(store, &request);
        hold(store, waiting(store, network(store).fetch(request, names(store, &secrets)?)).await)
    }
}

impl http::HostResponse for State {
    fn status(&mut self, response: Resource<Response>) -> wasmtime::Result<u16> {
        Ok(self.table.get(&response)?.status)
    }

    fn url(&mut self, response: Resource<Response>) -> wasmtime::Result<String> {
        Ok(self.table.get(&response)?.url.clone())
    }

    fn headers(&mut self, response: Resource<Response>) -> wasmtime::Result<Vec<wit::Pair>> {
        Ok(self.table.get(&response)?.headers.clone())
    }

    fn drop(&mut self, response: Resource<Response>) -> wasmtime::Result<()> {
        self.release(response)
    }
}

impl<T> http::HostResponseWithStore<T> for Imports {
    async fn read(store: &Accessor<T, Self>, response: Resource<Response>) -> Outcome<Option<Vec<u8>>> {
        Ok(waiting(store, held(store, &response)?.read()).await.map(|bytes| bytes.map(Vec::from)))
    }
}

impl websocket::Host for State {}

impl<T> websocket::HostWithStore<T> for Imports {
    async fn connect(
        store: &Accessor<T, Self>,
        options: websocket::Options,
        secrets: Secrets,
    ) -> Outcome<Resource<Socket>> {
        let _loan = lent!(store, &options);
        hold(store, waiting(store, network(store).connect_websocket(options, names(store, &secrets)?)).await)
    }
}

impl websocket::HostSocket for State {
    fn protocol(&mut self, socket: Resource<Socket>) -> wasmtime::Result<Option<String>> {
        Ok(self.table.get(&socket)?.protocol.clone())
    }

    fn drop(&mut self, socket: Resource<Socket>) -> wasmtime::Result<()> {
        self.release(socket)
    }
}

impl<T> websocket::HostSocketWithStore<T> for Imports {
    async fn send(
        store: &Accessor<T, Self>,
        socket: Resource<Socket>,
        frame: websocket::Frame,
        secrets: Secrets,
    ) -> Outcome<()> {
        let _loan = lent!(store, &frame);
        Ok(waiting(store, network(store).send_frame(&*held(store, &socket)?, frame, names(store, &secrets)?)).await)
    }

    async fn receive(store: &Accessor<T, Self>, socket: Resource<Socket>) -> Outcome<websocket::Incoming> {
        Ok(waiting(store, held(store, &socket)?.receive()).await)
    }

    async fn close(
        store: &Accessor<T, Self>,
        socket: Resource<Socket>,
        closing: websocket::Closing,
    ) -> wasmtime::Result<()> {
        if let Ok(_loan) = loan(store, &closing.reason) {
            held(store, &socket)?.close(closing).await;
        }
        Ok(())
    }
}

impl tcp::Host for State {}

impl<T> tcp::HostWithStore<T> for Imports {
    async fn connect(store: &Accessor<T, Self>, options: tcp::Options) -> Outcome<Resource<Connection>> {
        let _loan = lent!(store, &options);
        hold(store, waiting(store, network(store).connect_tcp(options)).await)
    }
}

impl tcp::HostConnection for State {
    fn drop(&mut self, connection: Resource<Connection>) -> wasmtime::Result<()> {
        self.release(connection)
    }
}

impl<T> tcp::HostConnectionWithStore<T> for Imports {
    async fn read(store: &Accessor<T, Self>, connection: Resource<Connection>) -> Outcome<Option<Vec<u8>>> {
        Ok(waiting(store, held(store, &connection)?.read()).await)
    }

    async fn write(store: &Accessor<T, Self>, connection: Resource<Connection>, bytes: Vec<u8>) -> Outcome<()> {
        let _loan = lent!(store, &bytes);
        Ok(waiting(store, held(store, &connection)?.write(&bytes)).await)
    }

    async fn write_secret(
        store: &Accessor<T, Self>,
        connection: Resource<Connection>,
        secret: Resource<SecretHandle>,
    ) -> Outcome<()> {
        let name = names(store, &[secret])?.concat();
        Ok(waiting(store, network(store).write_secret(&*held(store, &connection)?, &name)).await)
    }

    async fn start_tls(store: &Accessor<T, Self>, connection: Resource<Connection>) -> Outcome<()> {
        Ok(waiting(store, held(store, &connection)?.start_tls()).await)
    }

    async fn shutdown(store: &Accessor<T, Self>, connection: Resource<Connection>) -> wasmtime::Result<()> {
        held(store, &connection)?.shutdown().await;
        Ok(())
    }
}

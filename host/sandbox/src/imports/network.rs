//! HTTP, WebSocket and TCP.

use std::sync::Arc;

use tokio_tungstenite::tungstenite::Message;
use wasmtime::component::{Accessor, Resource};

use super::secrets::names;
use super::serving::{Imports, Outcome, held, hold, lent, loan, waiting};
use super::state::State;
use crate::bindings::host::{http, tcp, websocket};
use crate::bindings::wit;
use crate::convert::{pairs, wit_pairs};
use crate::handles::{Connection, Response, SecretHandle, Socket};
use crate::network::{self, Handshake, Network, Request, fetch};

type Secrets = Vec<Resource<SecretHandle>>;

fn way_out<T>(store: &Accessor<T, Imports>) -> Arc<Network> {
    store.with(|mut access| access.get().network.clone())
}

fn incoming(message: Message) -> websocket::Incoming {
    match message {
        Message::Text(text) => websocket::Incoming::Frame(websocket::Frame::Text(text.to_string())),
        Message::Close(frame) => {
            let (code, reason) =
                frame.map_or((1005, String::new()), |frame| (frame.code.into(), frame.reason.to_string()));
            websocket::Incoming::Closed(websocket::Closing { code, reason })
        }
        binary => websocket::Incoming::Frame(websocket::Frame::Binary(binary.into_data().into())),
    }
}

impl http::Host for State {}

impl<T> http::HostWithStore<T> for Imports {
    async fn send(store: &Accessor<T, Self>, request: http::Request, secrets: Secrets) -> Outcome<Resource<Response>> {
        let _loan = lent!(store, &request);
        let http::Request { method, url, headers, body, timeout_ms, follow_redirects } = request;
        let request = Request { method, url, headers: pairs(headers), body, timeout_ms, follow_redirects };
        hold(store, waiting(store, fetch(&way_out(store), request, names(store, &secrets)?)).await)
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
        Ok(wit_pairs(self.table.get(&response)?.headers.clone()))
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
        let websocket::Options { url, headers, protocols, idle_timeout_ms } = options;
        let handshake = Handshake { url, headers: pairs(headers), protocols, idle_timeout_ms };
        hold(store, waiting(store, network::Socket::connect(&way_out(store), handshake, names(store, &secrets)?)).await)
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
        let message = match frame {
            websocket::Frame::Text(text) => Message::text(text),
            websocket::Frame::Binary(bytes) => Message::binary(bytes),
        };
        Ok(waiting(store, held(store, &socket)?.send(&way_out(store), message, names(store, &secrets)?)).await)
    }

    async fn receive(store: &Accessor<T, Self>, socket: Resource<Socket>) -> Outcome<websocket::Incoming> {
        Ok(waiting(store, held(store, &socket)?.receive()).await.map(incoming))
    }

    async fn close(
        store: &Accessor<T, Self>,
        socket: Resource<Socket>,
        closing: websocket::Closing,
    ) -> wasmtime::Result<()> {
        if let Ok(_loan) = loan(store, &closing.reason) {
            held(store, &socket)?.close(closing.code, &closing.reason).await;
        }
        Ok(())
    }
}

impl tcp::Host for State {}

impl<T> tcp::HostWithStore<T> for Imports {
    async fn connect(store: &Accessor<T, Self>, options: tcp::Options) -> Outcome<Resource<Connection>> {
        let _loan = lent!(store, &options);
        let tcp::Options { host, port, tls, idle_timeout_ms } = options;
        hold(store, waiting(store, network::Connection::open(&way_out(store), &host, port, tls, idle_timeout_ms)).await)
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
        Ok(waiting(store, held(store, &connection)?.write_secret(&way_out(store), &name)).await)
    }

    async fn start_tls(store: &Accessor<T, Self>, connection: Resource<Connection>) -> Outcome<()> {
        Ok(waiting(store, held(store, &connection)?.start_tls()).await)
    }

    async fn shutdown(store: &Accessor<T, Self>, connection: Resource<Connection>) -> wasmtime::Result<()> {
        held(store, &connection)?.shutdown().await;
        Ok(())
    }
}

//! Fake HTTP, WebSocket and TCP. Secrets are not put in place.

use std::cell::RefCell;

use super::imports::secrets::Secret;
use super::wire::{Pipe, Reply, bytes_of};
use super::world::{spawn_server, with};
use crate::bindings::host::insula::plugin as real;
use crate::bindings::host::insula::plugin::websocket::{Frame, Incoming};
use crate::{Error, Pair, Result};

fn dial(address: String) -> Result<Pipe> {
    let (pipe, peer) = Pipe::to(address);
    match with(|world| world.listener.clone()) {
        Some(listener) => spawn_server(listener(peer)?),
        None => with(|world| world.peers.push_back(peer)),
    }
    Ok(pipe)
}

pub mod http {
    pub use super::real::http::Request;
    use super::*;

    pub struct Response {
        url: String,
        reply: Reply,
        unread: RefCell<Vec<u8>>,
    }

    impl Response {
        pub fn status(&self) -> u16 {
            self.reply.status
        }

        pub fn url(&self) -> String {
            self.url.clone()
        }

        pub fn headers(&self) -> Vec<Pair> {
            self.reply.headers.clone()
        }

        pub async fn read(&self) -> Result<Option<Vec<u8>>> {
            let unread = self.unread.take();
            Ok(if unread.is_empty() { self.reply.later_piece().await } else { Some(unread) })
        }
    }

    pub async fn send(request: Request, _: Vec<&Secret>) -> Result<Response> {
        let server = with(|world| world.server.clone());
        let server = server.ok_or_else(|| Error::Unavailable("the fake host was given no `http` server".into()))?;
        let (url, mut reply) = (request.url.clone(), server(request).await?);
        Ok(Response { url, unread: std::mem::take(&mut reply.body).into(), reply })
    }
}

pub mod websocket {
    pub use super::real::websocket::{Closing, Frame, Incoming, Options};
    use super::{Pipe, Result, Secret, dial};

    pub struct Socket(Pipe);

    impl Socket {
        pub fn protocol(&self) -> Option<String> {
            None
        }

        pub async fn send(&self, frame: Frame, _: Vec<&Secret>) -> Result<()> {
            self.0.send(frame)
        }

        pub async fn receive(&self) -> Result<Incoming> {
            self.0.receive().await
        }

        pub async fn close(&self, closing: Closing) {
            self.0.close(closing.code);
        }
    }

    pub async fn connect(options: Options, _: Vec<&Secret>) -> Result<Socket> {
        dial(options.url).map(Socket)
    }
}

pub mod tcp {
    pub use super::real::tcp::Options;
    use super::*;

    pub struct Connection(Pipe);

    impl Connection {
        pub async fn read(&self) -> Result<Option<Vec<u8>>> {
            match self.0.receive().await? {
                Incoming::Frame(frame) => Ok(Some(bytes_of(frame))),
                Incoming::Closed(_) => Ok(None),
            }
        }

        pub async fn write(&self, bytes: Vec<u8>) -> Result<()> {
            self.0.send(Frame::Binary(bytes))
        }

        /// The peer gets the secret's name in angle brackets.
        pub async fn write_secret(&self, secret: &Secret) -> Result<()> {
            self.0.send(Frame::Text(format!("<{}>\r\n", secret.0)))
        }

        pub async fn start_tls(&self) -> Result<()> {
            Ok(())
        }

        pub async fn shutdown(&self) {}
    }

    pub async fn connect(options: Options) -> Result<Connection> {
        dial(format!("{}:{}", options.host, options.port)).map(Connection)
    }
}

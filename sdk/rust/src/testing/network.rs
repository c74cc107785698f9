//! Fake HTTP, WebSocket and TCP. Secrets are not put in place.

use std::cell::RefCell;
use std::rc::Rc;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::lock::Mutex;

use super::world::with;
use crate::bindings::host::insula::plugin as real;
use crate::secrets::Secret;
use crate::websocket::Frame;
use crate::{Error, Pair, Result};

/// What a fake server answers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<Pair>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push(Pair::new(name, value));
        self
    }
}

/// The test's end of a connection. Dropping it closes the connection.
pub struct Peer {
    /// The URL, or `host:port`.
    pub address: String,
    to_plugin: UnboundedSender<Frame>,
    from_plugin: Rc<RefCell<Vec<Frame>>>,
}

impl Peer {
    pub fn send(&self, text: &str) {
        self.to_plugin.unbounded_send(Frame::Text(text.into())).expect("the plugin has closed the connection");
    }

    /// What the plugin has sent since this was last asked.
    pub fn received(&self) -> Vec<String> {
        self.from_plugin.take().into_iter().map(|frame| String::from_utf8_lossy(&bytes_of(frame)).into()).collect()
    }
}

fn bytes_of(frame: Frame) -> Vec<u8> {
    match frame {
        Frame::Text(text) => text.into(),
        Frame::Binary(bytes) => bytes,
    }
}

struct Pipe {
    incoming: Mutex<UnboundedReceiver<Frame>>,
    outgoing: std::rc::Weak<RefCell<Vec<Frame>>>,
}

impl Pipe {
    fn to(address: String) -> Self {
        let ((to_plugin, incoming), from_plugin) = (unbounded(), Rc::default());
        let pipe = Self { incoming: incoming.into(), outgoing: Rc::downgrade(&from_plugin) };
        with(|world| world.peers.push_back(Peer { address, to_plugin, from_plugin }));
        pipe
    }

    fn send(&self, frame: Frame) -> Result<()> {
        let sent = self.outgoing.upgrade().map(|frames| frames.borrow_mut().push(frame));
        sent.ok_or_else(|| Error::Unavailable("the connection is closed".into()))
    }

    async fn next(&self) -> Option<Frame> {
        self.incoming.lock().await.next().await
    }
}

pub mod http {
    pub use super::real::http::Request;
    use super::*;

    pub struct Response(String, RefCell<Reply>);

    impl Response {
        pub fn status(&self) -> u16 {
            self.1.borrow().status
        }

        pub fn url(&self) -> String {
            self.0.clone()
        }

        pub fn headers(&self) -> Vec<Pair> {
            self.1.borrow().headers.clone()
        }

        pub async fn read(&self) -> Result<Option<Vec<u8>>> {
            Ok(Some(std::mem::take(&mut self.1.borrow_mut().body)).filter(|rest| !rest.is_empty()))
        }
    }

    pub async fn send(request: Request, _: Vec<&Secret>) -> Result<Response> {
        let server = with(|world| world.server.clone());
        let server = server.ok_or_else(|| Error::Unavailable("the fake host was given no `http` server".into()))?;
        Ok(Response(request.url.clone(), server(&request)?.into()))
    }
}

pub mod websocket {
    pub use super::real::websocket::{Closing, Frame, Incoming, Options};
    use super::{Pipe, Result, Secret};

    pub struct Socket(Pipe);

    impl Socket {
        pub fn protocol(&self) -> Option<String> {
            None
        }

        pub async fn send(&self, frame: Frame, _: Vec<&Secret>) -> Result<()> {
            self.0.send(frame)
        }

        pub async fn receive(&self) -> Result<Incoming> {
            let closed = Incoming::Closed(Closing { code: 1000, reason: String::new() });
            Ok(self.0.next().await.map_or(closed, Incoming::Frame))
        }

        pub async fn close(&self, _: Closing) {
            self.0.incoming.try_lock().iter_mut().for_each(|incoming| incoming.close());
        }
    }

    pub async fn connect(options: Options, _: Vec<&Secret>) -> Result<Socket> {
        Ok(Socket(Pipe::to(options.url)))
    }
}

pub mod tcp {
    pub use super::real::tcp::Options;
    use super::*;

    pub struct Connection(Pipe);

    impl Connection {
        pub async fn read(&self) -> Result<Option<Vec<u8>>> {
            Ok(self.0.next().await.map(bytes_of))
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
        Ok(Connection(Pipe::to(format!("{}:{}", options.host, options.port))))
    }
}

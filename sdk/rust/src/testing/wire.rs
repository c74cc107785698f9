//! What passes between a plugin and a test's servers.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::lock::Mutex;
use futures::{FutureExt, StreamExt};

use crate::bindings::host::insula::plugin::websocket::{Closing, Frame, Incoming};
use crate::{Error, Pair, Result};

/// What a fake server answers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<Pair>,
    pub body: Vec<u8>,
    rest: Option<Arc<Mutex<UnboundedReceiver<Vec<u8>>>>>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), rest: None }
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push(Pair::new(name, value));
        self
    }

    /// The body goes on with what the [`OpenBody`] is sent.
    pub fn keep_open(self) -> (Self, OpenBody) {
        let (sender, rest) = unbounded();
        (Self { rest: Some(Arc::new(rest.into())), ..self }, OpenBody(sender))
    }

    pub(super) async fn later_piece(&self) -> Option<Vec<u8>> {
        self.rest.as_ref()?.lock().await.next().await
    }
}

/// The test's end of a response that is still under way. Dropping it ends the body.
pub struct OpenBody(UnboundedSender<Vec<u8>>);

impl OpenBody {
    pub fn send(&self, piece: impl Into<Vec<u8>>) {
        self.0.unbounded_send(piece.into()).expect("the plugin has dropped the response");
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }
}

/// The test's end of a connection. Dropping it closes the connection.
pub struct Peer {
    /// The URL, or `host:port`.
    pub address: String,
    to_plugin: UnboundedSender<Result<Incoming>>,
    from_plugin: RefCell<UnboundedReceiver<Frame>>,
    close_code: Rc<Cell<Option<u16>>>,
}

impl Peer {
    pub fn send(&self, text: &str) {
        self.send_frame(Frame::Text(text.into()));
    }

    pub fn send_bytes(&self, bytes: impl Into<Vec<u8>>) {
        self.send_frame(Frame::Binary(bytes.into()));
    }

    fn send_frame(&self, frame: Frame) {
        self.to_plugin.unbounded_send(Ok(Incoming::Frame(frame))).expect("the connection is closed");
    }

    /// What the plugin has sent since this was last asked.
    pub fn received(&self) -> Vec<String> {
        std::iter::from_fn(|| self.receive().now_or_never().flatten()).collect()
    }

    /// Waits for the next message or write of the plugin. Gives none once it has closed the connection.
    pub async fn receive(&self) -> Option<String> {
        let frame = poll_fn(|context| self.from_plugin.borrow_mut().poll_next_unpin(context)).await?;
        Some(String::from_utf8_lossy(&bytes_of(frame)).into())
    }

    pub fn is_open(&self) -> bool {
        !self.to_plugin.is_closed()
    }

    /// Closes the connection in good order. TCP has no use for the code and the reason.
    pub fn close(&self, code: u16, reason: &str) {
        self.end(Ok(Incoming::Closed(Closing { code, reason: reason.into() })));
    }

    /// Breaks the connection, as a network does.
    pub fn cut(&self) {
        self.end(Err(Error::Unavailable("the connection was reset".into())));
    }

    fn end(&self, last: Result<Incoming>) {
        let _ended_already = self.to_plugin.unbounded_send(last);
        self.to_plugin.close_channel();
        self.from_plugin.borrow_mut().close();
    }

    /// The code with which the plugin has closed a WebSocket, if it has.
    pub fn close_code(&self) -> Option<u16> {
        self.close_code.get()
    }
}

pub(super) fn bytes_of(frame: Frame) -> Vec<u8> {
    match frame {
        Frame::Text(text) => text.into(),
        Frame::Binary(bytes) => bytes,
    }
}

/// The plugin's end of a connection.
pub(super) struct Pipe {
    incoming: RefCell<UnboundedReceiver<Result<Incoming>>>,
    outgoing: UnboundedSender<Frame>,
    close_code: Rc<Cell<Option<u16>>>,
}

impl Pipe {
    pub(super) fn to(address: String) -> (Self, Peer) {
        let ((to_plugin, incoming), (outgoing, from_plugin)) = (unbounded(), unbounded());
        let pipe = Self { incoming: incoming.into(), outgoing, close_code: Rc::default() };
        let peer = Peer { address, to_plugin, from_plugin: from_plugin.into(), close_code: pipe.close_code.clone() };
        (pipe, peer)
    }

    pub(super) fn send(&self, frame: Frame) -> Result<()> {
        self.outgoing.unbounded_send(frame).map_err(|_| Error::Unavailable("the connection is closed".into()))
    }

    pub(super) async fn receive(&self) -> Result<Incoming> {
        let next = poll_fn(|context| self.incoming.borrow_mut().poll_next_unpin(context)).await;
        next.unwrap_or(Ok(Incoming::Closed(Closing { code: 1000, reason: String::new() })))
    }

    pub(super) fn close(&self, code: u16) {
        self.close_code.set(Some(code));
        self.outgoing.close_channel();
        self.incoming.borrow_mut().close();
    }
}

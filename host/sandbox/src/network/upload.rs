//! Tells a slow upload from a silent peer.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use insula_core::Result;
use reqwest::Body;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::peer::{Io, silent};

/// Small, because the connection queues several pieces, and what is queued shows no progress as it leaves.
const PIECE_BYTES: usize = 8 << 10;

/// Follows one request's body, or what is written to one connection.
#[derive(Clone, Default)]
pub(super) struct Progress(Arc<Notify>);

/// Hands a body to the connection piece by piece, which asks for the next only as the peer takes the earlier ones.
struct Watched {
    body: Body,
    rest: Bytes,
    moved: Arc<Notify>,
}

/// Only a write that had to wait shows that the peer is taking bytes. The kernel takes the others from a dead one too.
struct WatchedIo {
    io: Box<dyn Io>,
    is_waiting: bool,
    moved: Arc<Notify>,
}

impl Progress {
    pub fn watch_writes(&self, io: Box<dyn Io>) -> Box<dyn Io> {
        Box::new(WatchedIo { io, is_waiting: false, moved: self.0.clone() })
    }

    pub fn watch(&self, body: Body) -> Body {
        // A short one stays whole, so that the client can still repeat a request that a server turned away unread.
        if body.as_bytes().is_some_and(|bytes| bytes.len() <= PIECE_BYTES) {
            return body;
        }
        Body::wrap(Watched { body, rest: Bytes::new(), moved: self.0.clone() })
    }

    /// Waits for the answer until the peer has taken nothing for this long.
    pub async fn unless_silent<T>(&self, silence: Duration, answer: impl Future<Output = T>) -> Result<T> {
        let mut answer = pin!(answer);
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return Ok(answer),
                moved = timeout(silence, self.0.notified()) => moved.map_err(|_| silent(silence))?,
            }
        }
    }
}

impl http_body::Body for Watched {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        while self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)).map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(data))) => self.rest = data,
                Some(Ok(Err(trailers))) => return Poll::Ready(Some(Ok(trailers))),
                Some(Err(why)) => return Poll::Ready(Some(Err(why))),
                None => return Poll::Ready(None),
            }
        }
        self.moved.notify_waiters();
        let length = self.rest.len().min(PIECE_BYTES);
        Poll::Ready(Some(Ok(Frame::data(self.rest.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    /// It becomes the request's `Content-Length`.
    fn size_hint(&self) -> SizeHint {
        let unread = self.body.size_hint().exact();
        unread.map_or_else(SizeHint::default, |unread| SizeHint::with_exact(unread + self.rest.len() as u64))
    }
}

impl AsyncRead for WatchedIo {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl AsyncWrite for WatchedIo {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.io).poll_write(context, bytes);
        if std::mem::replace(&mut self.is_waiting, written.is_pending()) && written.is_ready() {
            self.moved.notify_waiters();
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}

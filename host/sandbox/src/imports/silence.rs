//! Puts a deadline on a plugin's wait for the peer of a `wasi:sockets` connection.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::sync::mpsc;
use tokio::time::{Instant, Sleep, sleep, timeout_at};
use tokio_util::sync::PollSender;
use wasmtime::StoreContextMut;
use wasmtime::component::{Destination, Source, StreamConsumer, StreamProducer, StreamReader, StreamResult};
use wasmtime_wasi::p2::{self, DynInputStream, DynOutputStream, InputStream, OutputStream, Pollable, StreamError};

use super::state::{Slot, State};
use crate::terms::Terms;

/// What is sent goes on in pieces of this size, so that a peer which reads slowly is seen to read.
const PIECE_BYTES: usize = 64 << 10;

fn give_up(terms: &Terms) -> wasmtime::Error {
    let seconds = terms.environment.limits.silence.as_secs();
    wasmtime::Error::new(terms.deny(format!("a socket's peer was silent for {seconds} s")))
}

/// One wait for data, or for room to send it. A plugin that polls with a timeout of its own goes on with the same wait.
#[derive(Default)]
struct Wait {
    deadline: Option<Instant>,
    left_at: Option<Instant>,
}

impl Wait {
    const PAUSE: Duration = Duration::from_secs(1);

    fn enter(&mut self, terms: &Terms) -> Instant {
        if self.left_at.take().is_some_and(|at| at.elapsed() > Self::PAUSE) {
            self.deadline = None;
        }
        *self.deadline.get_or_insert(Instant::now() + terms.environment.limits.silence)
    }

    /// Returns whether the deadline came first.
    async fn outlasts(&mut self, terms: &Terms, ready: impl Future<Output = ()>) -> bool {
        let deadline = self.enter(terms);
        let _leaving = Leaving(self);
        timeout_at(deadline, ready).await.is_err()
    }
}

struct Leaving<'a>(&'a mut Wait);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.left_at = Some(Instant::now());
    }
}

/// For WASI 0.2, where the read or the write fails.
pub(super) struct Watched<S> {
    stream: S,
    terms: Arc<Terms>,
    wait: Wait,
    timed_out: bool,
}

impl<S> Watched<S> {
    pub fn new(stream: S, terms: Arc<Terms>) -> Self {
        Self { stream, terms, wait: Wait::default(), timed_out: false }
    }
}

#[async_trait::async_trait]
impl Pollable for Watched<DynOutputStream> {
    async fn ready(&mut self) {
        self.timed_out = self.wait.outlasts(&self.terms, self.stream.ready()).await;
    }
}

#[async_trait::async_trait]
impl OutputStream for Watched<DynOutputStream> {
    fn write(&mut self, bytes: Bytes) -> p2::StreamResult<()> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> p2::StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> p2::StreamResult<usize> {
        let room = self.stream.check_write()?;
        if room > 0 {
            (self.wait, self.timed_out) = Default::default();
        } else if self.timed_out {
            return Err(StreamError::LastOperationFailed(give_up(&self.terms)));
        }
        Ok(room)
    }

    /// The stream would wait until the peer has taken all that was written.
    async fn cancel(&mut self) {
        self.wait.outlasts(&self.terms, self.stream.cancel()).await;
    }
}

#[async_trait::async_trait]
impl Pollable for Watched<DynInputStream> {
    async fn ready(&mut self) {
        self.timed_out = self.wait.outlasts(&self.terms, self.stream.ready()).await;
    }
}

#[async_trait::async_trait]
impl InputStream for Watched<DynInputStream> {
    fn read(&mut self, size: usize) -> p2::StreamResult<Bytes> {
        let bytes = self.stream.read(size)?;
        if !bytes.is_empty() {
            (self.wait, self.timed_out) = Default::default();
        } else if self.timed_out {
            return Err(StreamError::LastOperationFailed(give_up(&self.terms)));
        }
        Ok(bytes)
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

/// For WASI 0.3, whose streams can only be watched by passing them on. They cannot be failed from outside, so a peer's
/// silence ends the instance.
pub(super) fn relay(
    mut store: StoreContextMut<State>,
    stream: StreamReader<u8>,
    slot: Option<Slot>,
    receives: bool,
) -> wasmtime::Result<StreamReader<u8>> {
    let (sender, pieces) = mpsc::channel(1);
    let timer =
        Timer { terms: store.data().terms.clone(), sleep: Box::pin(sleep(Duration::ZERO)), wait: Wait::default() };
    // The end that waits for the peer has it. The other waits for the plugin.
    let (at_intake, at_outlet) = if receives { (None, Some(timer)) } else { (Some(timer), None) };
    stream.pipe(&mut store, Intake { pieces: PollSender::new(sender), timer: at_intake })?;
    StreamReader::new(store, Outlet { pieces, timer: at_outlet, _slot: slot })
}

struct Timer {
    terms: Arc<Terms>,
    sleep: Pin<Box<Sleep>>,
    wait: Wait,
}

fn waiting(timer: &mut Option<Timer>, context: &mut Context<'_>, finish: bool) -> Poll<wasmtime::Result<StreamResult>> {
    if let Some(Timer { terms, sleep, wait }) = timer {
        sleep.as_mut().reset(wait.enter(terms));
        if sleep.as_mut().poll(context).is_ready() {
            return Poll::Ready(Err(give_up(terms)));
        }
        wait.left_at = finish.then(Instant::now);
    }
    if finish { Poll::Ready(Ok(StreamResult::Cancelled)) } else { Poll::Pending }
}

fn end_wait(timer: &mut Option<Timer>) {
    if let Some(timer) = timer {
        timer.wait = Wait::default();
    }
}

struct Intake {
    pieces: PollSender<BytesMut>,
    timer: Option<Timer>,
}

impl<D> StreamConsumer<D> for Intake {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        store: StoreContextMut<D>,
        source: Source<u8>,
        finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let Poll::Ready(room) = self.pieces.poll_reserve(context) else {
            return waiting(&mut self.timer, context, finish);
        };
        end_wait(&mut self.timer);
        let mut source = source.as_direct(store);
        let remaining = source.remaining();
        let piece = BytesMut::from(&remaining[..remaining.len().min(PIECE_BYTES)]);
        source.mark_read(piece.len());
        let passed = room.is_ok() && (piece.is_empty() || self.pieces.send_item(piece).is_ok());
        Poll::Ready(Ok(if passed { StreamResult::Completed } else { StreamResult::Dropped }))
    }
}

struct Outlet {
    pieces: mpsc::Receiver<BytesMut>,
    timer: Option<Timer>,
    /// The stream can outlive its socket's handle.
    _slot: Option<Slot>,
}

impl<D> StreamProducer<D> for Outlet {
    type Item = u8;
    type Buffer = BytesMut;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        _: StoreContextMut<'a, D>,
        mut destination: Destination<'a, u8, BytesMut>,
        finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        match self.pieces.poll_recv(context) {
            Poll::Ready(Some(piece)) => {
                end_wait(&mut self.timer);
                destination.set_buffer(piece);
                Poll::Ready(Ok(StreamResult::Completed))
            }
            Poll::Ready(None) => Poll::Ready(Ok(StreamResult::Dropped)),
            Poll::Pending => waiting(&mut self.timer, context, finish),
        }
    }
}

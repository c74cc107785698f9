//! Puts a deadline on a plugin's wait for the peer of a `wasi:sockets` connection.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{Instant, Sleep, sleep, timeout_at};
use tokio_util::sync::PollSender;
use wasmtime::StoreContextMut;
use wasmtime::component::{Destination, Source, StreamConsumer, StreamProducer, StreamReader, StreamResult};
use wasmtime_wasi::p2::{self, DynInputStream, InputStream, Pollable, StreamError};

use super::State;
use crate::terms::Terms;

/// The connection's place among those that its mount may have open.
pub(super) type Slot = Arc<OwnedSemaphorePermit>;

fn give_up(terms: &Terms) -> wasmtime::Error {
    let seconds = terms.environment.limits.silence.as_secs();
    wasmtime::Error::new(terms.deny(format!("a socket's peer was silent for {seconds} s")))
}

/// One wait for data. A plugin that polls with a timeout of its own goes on with the same wait.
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
}

struct Leaving<'a>(&'a mut Wait);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.left_at = Some(Instant::now());
    }
}

/// For WASI 0.2, where the read fails.
pub(super) struct Watched {
    stream: DynInputStream,
    terms: Arc<Terms>,
    wait: Wait,
    timed_out: bool,
}

impl Watched {
    pub fn new(stream: DynInputStream, terms: Arc<Terms>) -> Self {
        Self { stream, terms, wait: Wait::default(), timed_out: false }
    }
}

#[async_trait::async_trait]
impl Pollable for Watched {
    async fn ready(&mut self) {
        let deadline = self.wait.enter(&self.terms);
        let _leaving = Leaving(&mut self.wait);
        self.timed_out = timeout_at(deadline, self.stream.ready()).await.is_err();
    }
}

#[async_trait::async_trait]
impl InputStream for Watched {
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

/// For WASI 0.3, whose streams can only be watched by passing them on. One that `receives` cannot be failed from
/// outside, so its silence ends the instance.
pub(super) fn relay(
    mut store: StoreContextMut<State>,
    stream: StreamReader<u8>,
    slot: Option<Slot>,
    receives: bool,
) -> wasmtime::Result<StreamReader<u8>> {
    let (sender, pieces) = mpsc::channel(1);
    stream.pipe(&mut store, Intake(PollSender::new(sender)))?;
    let terms = store.data().terms.clone();
    let timer = receives.then(|| Box::pin(sleep(Duration::ZERO)));
    StreamReader::new(store, Outlet { pieces, terms, timer, wait: Wait::default(), _slot: slot })
}

fn waiting(finish: bool) -> Poll<wasmtime::Result<StreamResult>> {
    if finish { Poll::Ready(Ok(StreamResult::Cancelled)) } else { Poll::Pending }
}

struct Intake(PollSender<BytesMut>);

impl<D> StreamConsumer<D> for Intake {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        store: StoreContextMut<D>,
        source: Source<u8>,
        finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let Poll::Ready(room) = self.0.poll_reserve(context) else { return waiting(finish) };
        let mut source = source.as_direct(store);
        let piece = BytesMut::from(source.remaining());
        source.mark_read(piece.len());
        let passed = room.is_ok() && (piece.is_empty() || self.0.send_item(piece).is_ok());
        Poll::Ready(Ok(if passed { StreamResult::Completed } else { StreamResult::Dropped }))
    }
}

struct Outlet {
    pieces: mpsc::Receiver<BytesMut>,
    terms: Arc<Terms>,
    timer: Option<Pin<Box<Sleep>>>,
    wait: Wait,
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
                self.wait = Wait::default();
                destination.set_buffer(piece);
                Poll::Ready(Ok(StreamResult::Completed))
            }
            Poll::Ready(None) => Poll::Ready(Ok(StreamResult::Dropped)),
            Poll::Pending => {
                let Self { timer: Some(timer), wait, terms, .. } = &mut *self else { return waiting(finish) };
                timer.as_mut().reset(wait.enter(terms));
                if timer.as_mut().poll(context).is_ready() {
                    return Poll::Ready(Err(give_up(terms)));
                }
                wait.left_at = finish.then(Instant::now);
                waiting(finish)
            }
        }
    }
}

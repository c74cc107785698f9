//! Ends the receiving side of a `wasi:sockets` connection whose peer has been silent for too long.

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

/// For WASI 0.2.
pub(super) struct Watched {
    stream: DynInputStream,
    terms: Arc<Terms>,
    deadline: Instant,
}

impl Watched {
    pub fn new(stream: DynInputStream, terms: Arc<Terms>) -> Self {
        Self { stream, deadline: Instant::now() + terms.environment.limits.silence, terms }
    }
}

#[async_trait::async_trait]
impl Pollable for Watched {
    async fn ready(&mut self) {
        let _the_read_tells = timeout_at(self.deadline, self.stream.ready()).await;
    }
}

#[async_trait::async_trait]
impl InputStream for Watched {
    fn read(&mut self, size: usize) -> p2::StreamResult<Bytes> {
        let bytes = self.stream.read(size)?;
        if !bytes.is_empty() {
            self.deadline = Instant::now() + self.terms.environment.limits.silence;
        } else if size > 0 && Instant::now() >= self.deadline {
            return Err(StreamError::LastOperationFailed(give_up(&self.terms)));
        }
        Ok(bytes)
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

/// For WASI 0.3, whose streams can only be watched by passing them on.
pub(super) fn watch(
    mut store: StoreContextMut<State>,
    stream: StreamReader<u8>,
    slot: Option<Slot>,
) -> wasmtime::Result<StreamReader<u8>> {
    let (sender, pieces) = mpsc::channel(1);
    stream.pipe(&mut store, Intake(PollSender::new(sender)))?;
    let terms = store.data().terms.clone();
    let timer = Box::pin(sleep(terms.environment.limits.silence));
    StreamReader::new(store, Outlet { pieces, terms, timer, _slot: slot })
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
    timer: Pin<Box<Sleep>>,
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
                let silence: Duration = self.terms.environment.limits.silence;
                self.timer.as_mut().reset(Instant::now() + silence);
                destination.set_buffer(piece);
                Poll::Ready(Ok(StreamResult::Completed))
            }
            Poll::Ready(None) => Poll::Ready(Ok(StreamResult::Dropped)),
            Poll::Pending if self.timer.as_mut().poll(context).is_ready() => {
                let _listed_as_a_denial = give_up(&self.terms);
                Poll::Ready(Ok(StreamResult::Dropped))
            }
            Poll::Pending => waiting(finish),
        }
    }
}

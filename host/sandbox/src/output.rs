//! A plugin's log lines and standard streams, bounded, masked and made safe for a terminal.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use insula_masking::mask_start;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use tracing::Span;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::bindings::host::log::Level;
use crate::log_budget::LogBudget;
use crate::terms::Terms;

const AREA: &str = "insula_plugins";
const LINE_CHARS: usize = 4000;

/// One line, without control characters.
pub(crate) fn printable(text: &str) -> String {
    text.trim().chars().take(LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// For a plugin's own words. A program or a server may quote the secret that it was sent, and the plugin cannot tell.
pub(crate) fn masked_line(text: &str) -> String {
    printable(&mask_start(text.trim(), LINE_CHARS))
}

/// Line breaks stay, so that a traceback can be read. Whoever shows the log indents them.
fn lines(text: &str) -> String {
    mask_start(text.trim_end(), LINE_CHARS).chars().map(|c| if c.is_control() && c != '\n' { ' ' } else { c }).collect()
}

pub(crate) struct Log {
    mount: String,
    budget: Arc<LogBudget>,
    /// What a Rust guest printed as it panicked, which says more than the trap that follows.
    panic: Mutex<Option<String>>,
    /// Of the call that printed that, whose text it may quote.
    span_of_panic: Mutex<Span>,
}

impl Log {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        let mount = terms.host.as_ref().map_or(&terms.manifest.id, |host| &host.spec().id).clone();
        let budget = terms.guests_log.clone().unwrap_or_default();
        Arc::new(Self { mount, budget, panic: Mutex::default(), span_of_panic: Mutex::new(Span::none()) })
    }

    pub fn write(&self, level: Level, message: String) {
        let mount = self.mount.as_str();
        let message = self.budget.fits_window(mount).then(|| lines(&message));
        let Some(message) = message.filter(|message| self.budget.fits_hour(mount, level as usize, message.len()))
        else {
            return;
        };
        match level {
            Level::Trace => tracing::trace!(target: AREA, mount, "{message}"),
            Level::Debug => tracing::debug!(target: AREA, mount, "{message}"),
            Level::Info => tracing::info!(target: AREA, mount, "{message}"),
            Level::Warn => tracing::warn!(target: AREA, mount, "{message}"),
            Level::Error => tracing::error!(target: AREA, mount, "{message}"),
        }
    }

    pub fn backtrace(&self, trap: &wasmtime::Error) {
        if let Some(frames) = trap.downcast_ref::<wasmtime::WasmBacktrace>() {
            tracing::info!(target: AREA, mount = self.mount, "{}", lines(&frames.to_string()));
        }
    }

    /// A panic ends in this kind of trap. Any other has a cause of its own, whatever was printed before.
    pub fn panic_message(&self, trap: &wasmtime::Error) -> Option<String> {
        let is_abort = matches!(trap.downcast_ref(), Some(wasmtime::Trap::UnreachableCodeReached));
        self.panic.lock().take().filter(|_| is_abort).map(|message| printable(&message))
    }

    pub fn span_of_panic(&self) -> Span {
        self.span_of_panic.lock().clone()
    }

    fn stream_line(&self, level: Level, line: String) {
        // A plugin has no environment in which to set it.
        if line.starts_with("note: run with `RUST_BACKTRACE") {
            return;
        }
        let mut panic = self.panic.lock();
        match (line.find("panicked at "), &mut *panic) {
            (Some(start), _) => {
                *panic = Some(masked_line(&line[start..]));
                *self.span_of_panic.lock() = Span::current();
            }
            (None, Some(message)) if message.len() < LINE_CHARS => message.extend([" ", &masked_line(&line)]),
            _ => {}
        }
        if !line.trim().is_empty() {
            self.write(level, line);
        }
    }
}

/// Standard output or standard error. Writing never waits, so the lines before a trap are not lost.
#[derive(Clone)]
pub(crate) struct Stream {
    log: Arc<Log>,
    level: Level,
    line: Arc<Mutex<Vec<u8>>>,
}

impl Stream {
    pub fn new(log: &Arc<Log>, level: Level) -> Self {
        Self { log: log.clone(), level, line: Arc::default() }
    }

    fn take(&self, bytes: &[u8]) {
        let mut line = self.line.lock();
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = (LINE_CHARS * 4).saturating_sub(line.len());
            line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                self.log.stream_line(self.level, String::from_utf8_lossy(&std::mem::take(&mut *line)).into());
            }
        }
    }
}

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.take(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.take(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

//! A plugin's log lines and standard streams, bounded and made safe for a terminal.

use std::cmp::Reverse;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::bindings::host::log::Level;
use crate::terms::Terms;

pub const MASK: &str = "[masked]";
/// Masking a shorter value would riddle the text, and so give it away.
const SHORTEST_MASKED: usize = 4;
const AREA: &str = "insula_plugins";
const LINE_CHARS: usize = 4000;
const LINES_PER_WINDOW: u32 = 200;
const WINDOW: Duration = Duration::from_secs(10);

/// One line, without control characters.
pub(crate) fn printable(text: &str) -> String {
    text.trim().chars().take(LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The longest go first, so that a secret which starts with another does not keep its end.
pub fn mask_secrets<'a>(text: String, values: impl Iterator<Item = &'a str>) -> String {
    let mut values: Vec<_> = values.filter(|value| value.len() >= SHORTEST_MASKED).collect();
    values.sort_by_key(|value| Reverse(value.len()));
    values.into_iter().fold(text, |text, value| text.replace(value, MASK))
}

/// Line breaks stay, so that a traceback can be read. Whoever shows the log indents them.
fn lines(text: &str) -> String {
    text.trim_end().chars().take(LINE_CHARS).map(|c| if c.is_control() && c != '\n' { ' ' } else { c }).collect()
}

pub(crate) struct Log {
    mount: String,
    terms: Arc<Terms>,
    window: Mutex<(Instant, u32)>,
    /// What a Rust guest printed as it panicked, which says more than the trap that follows.
    panic: Mutex<Option<String>>,
}

impl Log {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        let mount = terms.host.as_ref().map_or(&terms.manifest.id, |host| &host.spec().id).clone();
        Arc::new(Self { mount, terms: terms.clone(), window: Mutex::new((Instant::now(), 0)), panic: Mutex::default() })
    }

    pub fn write(&self, level: Level, message: String) {
        self.write_masked(level, &self.terms.without_secrets(message));
    }

    fn write_masked(&self, level: Level, message: &str) {
        let mut window = self.window.lock();
        if window.0.elapsed() > WINDOW {
            *window = (Instant::now(), 0);
        }
        window.1 = window.1.saturating_add(1);
        let mount = self.mount.as_str();
        match level {
            _ if window.1 == LINES_PER_WINDOW + 1 => {
                tracing::warn!(mount, "it logged {LINES_PER_WINDOW} lines within {WINDOW:?}; more are dropped");
            }
            _ if window.1 > LINES_PER_WINDOW => {}
            Level::Trace => tracing::trace!(target: AREA, mount, "{}", lines(message)),
            Level::Debug => tracing::debug!(target: AREA, mount, "{}", lines(message)),
            Level::Info => tracing::info!(target: AREA, mount, "{}", lines(message)),
            Level::Warn => tracing::warn!(target: AREA, mount, "{}", lines(message)),
            Level::Error => tracing::error!(target: AREA, mount, "{}", lines(message)),
        }
    }

    pub fn backtrace(&self, trap: &wasmtime::Error) {
        if let Some(frames) = trap.downcast_ref::<wasmtime::WasmBacktrace>() {
            tracing::info!(target: AREA, mount = self.mount, "{}", lines(&frames.to_string()));
        }
    }

    pub fn panic_message(&self) -> Option<String> {
        self.panic.lock().take()
    }

    fn stream_line(&self, level: Level, line: String) {
        let line = &self.terms.without_secrets(line);
        let mut panic = self.panic.lock();
        match &mut *panic {
            _ if line.contains("panicked at") => *panic = Some(printable(line)),
            Some(place) if place.ends_with(':') => place.extend([" ", &printable(line)]),
            _ => {}
        }
        if !line.trim().is_empty() {
            self.write_masked(level, line);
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

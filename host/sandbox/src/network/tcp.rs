//! TCP connections, plain or with TLS.

use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Result};
use secrecy::ExposeSecret;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf, split};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::Network;
use super::peer::{CONNECT, Io, Peer, silence_limit, silent, tls};
use super::policy::is_public;
use crate::grants::Place;

const READ_BYTES: usize = 16 << 10;
/// Each piece of a write has its own deadline, so that a slow peer is not taken for a silent one.
const WRITE_BYTES: usize = 8 << 10;

struct Writer {
    half: Option<WriteHalf<Box<dyn Io>>>,
    peer: Peer,
    /// Nothing is sent yet, or the last byte ended a line. Only then is a secret's line a line of its own.
    at_line_start: bool,
}

/// The halves are none after TLS failed to start.
pub struct Connection {
    reader: Mutex<Option<ReadHalf<Box<dyn Io>>>>,
    writer: Mutex<Writer>,
    silence: Duration,
    _slot: OwnedSemaphorePermit,
}

fn closed() -> Error {
    Error::unavailable("the connection is closed")
}

async fn within<T>(limit: Duration, io: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    timeout(limit, io).await.map_err(|_| silent(limit))?.map_err(|why| Error::unavailable(why.to_string()))
}

impl Writer {
    async fn write(&mut self, bytes: &[u8], silence: Duration) -> Result<()> {
        let half = self.half.as_mut().ok_or_else(closed)?;
        // False until all is written, so that a write that was cut off does not count as a finished line.
        let was_at_start = std::mem::take(&mut self.at_line_start);
        for piece in bytes.chunks(WRITE_BYTES) {
            within(silence, half.write_all(piece)).await?;
        }
        within(silence, half.flush()).await?;
        self.at_line_start = bytes.last().map_or(was_at_start, |last| *last == b'\n');
        Ok(())
    }
}

impl Connection {
    pub(crate) async fn open(
        network: &Network,
        host: &str,
        port: u16,
        secure: bool,
        idle_ms: Option<u32>,
    ) -> Result<Self> {
        let slot = network.open_slot()?;
        let host = network.check_name(host, port)?;
        let addresses = network.resolve(&host, port).await?;
        let stream = within(CONNECT, TcpStream::connect(&addresses[..])).await?;
        let _only_slower = stream.set_nodelay(true);
        let peer = Peer { host, port, private: stream.peer_addr().is_ok_and(|address| !is_public(address.ip())) };
        let (reader, half) = split(Box::new(stream) as Box<dyn Io>);
        let connection = Self {
            reader: Mutex::new(Some(reader)),
            writer: Mutex::new(Writer { half: Some(half), peer, at_line_start: true }),
            silence: silence_limit(idle_ms, network.terms.environment.limits.silence),
            _slot: slot,
        };
        if secure {
            connection.start_tls().await?;
        }
        Ok(connection)
    }

    pub(crate) async fn read(&self) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        let count =
            within(self.silence, self.reader.lock().await.as_mut().ok_or_else(closed)?.read_buf(&mut bytes)).await?;
        Ok((count > 0).then_some(bytes))
    }

    pub(crate) async fn write(&self, bytes: &[u8]) -> Result<()> {
        self.writer.lock().await.write(bytes, self.silence).await
    }

    pub(crate) async fn shutdown(&self) {
        if let Some(half) = &mut self.writer.lock().await.half {
            let _already_gone = within(self.silence, half.shutdown()).await;
        }
    }

    pub(crate) async fn start_tls(&self) -> Result<()> {
        let mut reader =
            self.reader.try_lock().map_err(|_| Error::invalid("TLS cannot start while a read is waiting"))?;
        let mut writer = self.writer.lock().await;
        let name =
            writer.peer.host.clone().try_into().map_err(|_| Error::invalid("that host cannot be named in TLS"))?;
        let (read_half, write_half) = reader.take().zip(writer.half.take()).ok_or_else(closed)?;
        let secured =
            within(CONNECT, TlsConnector::from(Arc::new(tls()?)).connect(name, read_half.unsplit(write_half))).await?;
        let (read_half, write_half) = split(Box::new(secured) as Box<dyn Io>);
        (*reader, writer.half, writer.peer.private, writer.at_line_start) =
            (Some(read_half), Some(write_half), true, true);
        Ok(())
    }

    pub(crate) async fn write_secret(&self, network: &Network, secret: &str) -> Result<()> {
        let mut writer = self.writer.lock().await;
        if !writer.at_line_start {
            return Err(network
                .terms
                .deny(format!("the secret `{secret}` goes on a line of its own, and a line is unfinished")));
        }
        for (_, text) in network.placed(secret, &[Place::Line], &writer.peer)?.into_iter().take(1) {
            writer.write(format!("{}\r\n", text.expose_secret()).as_bytes(), self.silence).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_write_lasts_while_the_peer_takes_bytes() -> Result<()> {
        let (silence, bytes) = (Duration::from_secs(60), vec![0; 10 * WRITE_BYTES]);
        let (near, mut far) = tokio::io::duplex(WRITE_BYTES);
        let peer = Peer { host: String::new(), port: 0, private: true };
        let mut writer = Writer { half: Some(split(Box::new(near) as Box<dyn Io>).1), peer, at_line_start: true };
        let take_slowly = async {
            for _ in 0..10 {
                sleep(silence / 2).await;
                within(silence, far.read_exact(&mut [0; WRITE_BYTES])).await?;
            }
            Ok(())
        };
        tokio::try_join!(writer.write(&bytes, silence), take_slowly)?;
        assert!(writer.write(&bytes, silence).await.is_err());
        Ok(())
    }
}

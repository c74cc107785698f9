//! WebSocket connections, outgoing or accepted. The host pings each, so that a dead one is noticed.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{SplitSink, SplitStream};
use futures::{SinkExt, StreamExt};
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, StatusCode};
use insula_core::{Error, Result};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::{Mutex, OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_util::task::AbortOnDropHandle;

use super::Network;
use super::http::{Outgoing, Sent, parse_headers, parse_url, send};
use super::peer::{CONNECT, Io, Peer, silence_limit, silent};
use super::upload::Progress;
use crate::grants::Place;

const USUAL_SILENCE: Duration = Duration::from_secs(90);
const MESSAGE_BYTES: usize = 16 << 20;
/// Messages read ahead of the plugin. Past this the peer has to wait.
const READ_AHEAD: usize = 4;
/// Nothing is read ahead of a longer message, since the host holds it outside the plugin's limit on memory.
const READ_AHEAD_BYTES: usize = 64 << 10;

type Stream = WebSocketStream<Box<dyn Io>>;

#[derive(Clone)]
struct Sink {
    half: Arc<Mutex<SplitSink<Stream, Message>>>,
    progress: Progress,
}

pub(crate) struct Handshake {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub protocols: Vec<String>,
    pub idle_timeout_ms: Option<u32>,
}

pub struct Socket {
    pub(crate) protocol: Option<String>,
    /// None for an accepted connection, to which no secret goes.
    peer: Option<Peer>,
    sink: Sink,
    incoming: Mutex<mpsc::Receiver<Result<Message>>>,
    silence: Duration,
    _reader: AbortOnDropHandle<()>,
    _slot: OwnedSemaphorePermit,
}

/// What a server answers to a handshake's key.
pub fn accept_key(key: &[u8]) -> String {
    derive_accept_key(key)
}

fn broken(why: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the connection broke: {why}"))
}

impl Socket {
    async fn over(
        io: Box<dyn Io>,
        peer: Option<Peer>,
        protocol: Option<String>,
        silence: Duration,
        slot: OwnedSemaphorePermit,
    ) -> Self {
        let config = WebSocketConfig::default().read_buffer_size(16 << 10).max_message_size(Some(MESSAGE_BYTES));
        let role = if peer.is_some() { Role::Client } else { Role::Server };
        let progress = Progress::default();
        let (half, stream) =
            WebSocketStream::from_raw_socket(progress.watch_writes(io), role, Some(config)).await.split();
        let sink = Sink { half: Arc::new(Mutex::new(half)), progress };
        let (sender, incoming) = mpsc::channel(READ_AHEAD);
        let reader = AbortOnDropHandle::new(tokio::spawn(read(stream, sink.clone(), sender, silence)));
        Self { protocol, peer, sink, incoming: Mutex::new(incoming), silence, _reader: reader, _slot: slot }
    }

    pub(crate) async fn accepted(io: Box<dyn Io>, slot: OwnedSemaphorePermit) -> Self {
        Self::over(io, None, None, USUAL_SILENCE, slot).await
    }

    pub(crate) async fn connect(network: &Network, options: Handshake, secrets: Vec<String>) -> Result<Self> {
        let slot = network.open_slot()?;
        let mut url = parse_url(&options.url)?;
        let scheme = [("ws", "http"), ("wss", "https")].into_iter().find(|(known, _)| *known == url.scheme());
        scheme
            .and_then(|(_, scheme)| url.set_scheme(scheme).ok())
            .ok_or_else(|| Error::invalid("the URL must start with ws: or wss:"))?;

        let (key, protocols) = (generate_key(), options.protocols.join(", "));
        let handshake = [
            (header::CONNECTION, "Upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_VERSION, "13"),
            (header::SEC_WEBSOCKET_KEY, &key),
            (header::SEC_WEBSOCKET_PROTOCOL, &protocols),
        ];
        let usable = |(name, value): (_, &str)| {
            Some((name, HeaderValue::try_from(value).ok().filter(|value| !value.is_empty())?))
        };
        let upgrade: Option<HeaderMap> = Some(handshake.into_iter().filter_map(usable).collect());
        let outgoing = Outgoing {
            method: Method::GET,
            url,
            headers: parse_headers(options.headers)?,
            body: "".into(),
            silence: CONNECT,
            upgrade,
        };
        let Sent { response, peer, hidden } = send(network, outgoing, &secrets).await?;

        let answered = |name| response.headers().get(name).and_then(|value: &HeaderValue| value.to_str().ok());
        if response.status() != StatusCode::SWITCHING_PROTOCOLS
            || answered(header::SEC_WEBSOCKET_ACCEPT) != Some(&accept_key(key.as_bytes()))
        {
            return Err(Error::failed(format!(
                "the server refused the WebSocket with the status {}",
                response.status()
            )));
        }
        let protocol = answered(header::SEC_WEBSOCKET_PROTOCOL).map(|protocol| hidden.redact(protocol));
        let io = response.upgrade().await.map_err(|why| hidden.explain(why))?;
        Ok(Self::over(Box::new(io), Some(peer), protocol, silence_limit(options.idle_timeout_ms, USUAL_SILENCE), slot)
            .await)
    }

    pub(crate) async fn send(&self, network: &Network, message: Message, secrets: Vec<String>) -> Result<()> {
        let message = match (message, &self.peer) {
            (message, _) if secrets.is_empty() => message,
            (Message::Text(text), Some(peer)) => Message::text(with_secrets(network, &text, &secrets, peer)?),
            _ => return Err(network.terms.deny("a secret goes only into a text frame of an outgoing connection")),
        };
        write(&self.sink, message, self.silence).await
    }

    /// Gives text, bytes or the close, and never a ping.
    pub(crate) async fn receive(&self) -> Result<Message> {
        self.incoming.lock().await.recv().await.unwrap_or_else(|| Err(broken("it is closed")))
    }

    pub(crate) async fn close(&self, code: u16, reason: &str) {
        let reason = reason[..reason.floor_char_boundary(120)].to_owned().into();
        let _closed_anyway =
            write(&self.sink, Message::Close(Some(CloseFrame { code: code.into(), reason })), self.silence).await;
    }
}

/// The frame is written out anew, so that the peer cannot read it otherwise than the host did.
fn with_secrets(network: &Network, text: &str, secrets: &[String], peer: &Peer) -> Result<String> {
    let mut frame: Value =
        serde_json::from_str(text).map_err(|why| Error::invalid(format!("the frame is not JSON: {why}")))?;
    for secret in secrets {
        let fits = |when: &serde_json::Map<_, _>| when.iter().all(|(name, value)| frame.get(name) == Some(value));
        let placed =
            network.placed(secret, &[Place::Json], peer)?.into_iter().find(|(placement, _)| fits(&placement.when));
        let slot = placed.and_then(|(placement, text)| Some((frame.pointer_mut(&placement.name)?, text)));
        let (slot, text) =
            slot.ok_or_else(|| network.terms.deny(format!("the secret `{secret}` has no place in that frame")))?;
        *slot = text.expose_secret().into();
    }
    Ok(frame.to_string())
}

async fn write(sink: &Sink, message: Message, silence: Duration) -> Result<()> {
    sink.progress.unless_silent(silence, async { sink.half.lock().await.send(message).await }).await?.map_err(broken)
}

async fn read(mut stream: SplitStream<Stream>, sink: Sink, plugin: mpsc::Sender<Result<Message>>, silence: Duration) {
    let mut pinged = false;
    loop {
        // A peer that is taking a long message is alive, and could not answer a ping before its end.
        let incoming = match sink.progress.unless_silent(silence / 2, stream.next()).await {
            Err(_) if pinged => Err(silent(silence)),
            Err(_) => {
                pinged = true;
                let _noticed_by_the_silence = write(&sink, Message::Ping(Default::default()), silence / 2).await;
                continue;
            }
            Ok(Some(Ok(message @ (Message::Text(_) | Message::Binary(_))))) => Ok(message),
            Ok(Some(Ok(closing @ Message::Close(_)))) => {
                let _answered_if_it_can_be = timeout(silence, async { sink.half.lock().await.flush().await }).await;
                Ok(closing)
            }
            Ok(Some(Ok(_))) => {
                pinged = false;
                continue;
            }
            Ok(Some(Err(why))) => Err(broken(why)),
            Ok(None) => Err(broken("the peer went away")),
        };
        let goes_on = incoming.as_ref().is_ok_and(|message| !message.is_close());
        let is_long = incoming.as_ref().is_ok_and(|message| message.len() > READ_AHEAD_BYTES);
        pinged = false;
        if plugin.send(incoming).await.is_err() || !goes_on {
            return;
        }
        if is_long {
            let _once_all_are_taken = plugin.reserve_many(READ_AHEAD).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::sync::Semaphore;
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_write_lasts_while_the_peer_takes_bytes() -> Result<()> {
        let (near, mut far) = tokio::io::duplex(1000);
        let slot = Arc::new(Semaphore::new(1)).try_acquire_owned().map_err(broken)?;
        let socket = Socket::accepted(Box::new(near), slot).await;
        let send = || write(&socket.sink, Message::binary(vec![0; 20_000]), socket.silence);
        let take_slowly = async {
            for _ in 0..20 {
                sleep(USUAL_SILENCE / 3).await;
                far.read_exact(&mut [0; 1000]).await.map_err(broken)?;
            }
            Ok(())
        };
        tokio::try_join!(send(), take_slowly)?;
        assert!(socket.incoming.lock().await.is_empty());

        let began = Instant::now();
        assert!(send().await.is_err());
        assert!(began.elapsed() < USUAL_SILENCE * 2);
        Ok(())
    }

    #[tokio::test(start_paused = true)]
    async fn writes_that_only_fill_a_buffer_do_not_hide_a_dead_peer() -> Result<()> {
        let (near, _far) = tokio::io::duplex(1000);
        let slot = Arc::new(Semaphore::new(1)).try_acquire_owned().map_err(broken)?;
        let socket = Socket::accepted(Box::new(near), slot).await;
        for _ in 0..4 {
            write(&socket.sink, Message::text("beat"), socket.silence).await?;
            sleep(USUAL_SILENCE / 3).await;
        }
        assert!(matches!(socket.incoming.lock().await.try_recv(), Ok(Err(_))));
        Ok(())
    }

    #[tokio::test]
    async fn only_short_messages_are_read_ahead() -> Result<()> {
        for (bytes, held) in [(READ_AHEAD_BYTES, READ_AHEAD), (READ_AHEAD_BYTES + 1, 1)] {
            let (near, far) = tokio::io::duplex(MESSAGE_BYTES);
            let slot = Arc::new(Semaphore::new(1)).try_acquire_owned().map_err(broken)?;
            let socket = Socket::accepted(Box::new(near), slot).await;
            let mut peer = WebSocketStream::from_raw_socket(far, Role::Client, None).await;
            for number in 0..6u8 {
                peer.send(Message::binary(vec![number; bytes])).await.map_err(broken)?;
            }
            // On this one thread, that lets the reader get as far as it will.
            for _ in 0..100 {
                tokio::task::yield_now().await;
            }
            assert_eq!(socket.incoming.lock().await.len(), held);
            for number in 0..6u8 {
                let received = socket.receive().await?;
                assert!(matches!(received, Message::Binary(got) if got == vec![number; bytes]));
            }
        }
        Ok(())
    }
}

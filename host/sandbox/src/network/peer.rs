//! What all kinds of connection have in common.

use std::sync::OnceLock;
use std::time::Duration;

use insula_core::{Error, Result};
use rustls::ClientConfig;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};

pub(super) const CONNECT: Duration = Duration::from_secs(30);

/// The far end of a connection.
#[derive(Clone)]
pub(super) struct Peer {
    pub host: String,
    pub port: u16,
    /// What is sent cannot be read on the public internet.
    pub private: bool,
}

/// The system's certificates are read at the first use.
pub(super) fn tls() -> Result<ClientConfig> {
    static CONFIG: OnceLock<Result<ClientConfig>> = OnceLock::new();
    let build = || {
        ClientConfig::with_platform_verifier().map_err(|why| Error::unavailable(format!("TLS cannot be set up: {why}")))
    };
    CONFIG.get_or_init(build).clone()
}

/// The plugin's choice, within what can be called a deadline.
pub(super) fn silence_limit(asked_ms: Option<u32>, usual: Duration) -> Duration {
    asked_ms.map_or(usual, |ms| {
        Duration::from_millis(ms.into()).clamp(Duration::from_millis(100), Duration::from_secs(3600))
    })
}

pub(super) fn silent(limit: Duration) -> Error {
    Error::timed_out(format!("the peer was silent for {} s", limit.as_secs_f64()))
}

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Io for T {}

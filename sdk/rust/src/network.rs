//! Short ways to make requests and connections.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::secrets::Secret;
use crate::websocket::{Frame, Incoming};
use crate::{Error, Pair, Result, http, tcp, websocket};

/// The most that [`http::Response::text`] and [`http::Response::json`] read.
const BODY_BYTES: usize = 16 << 20;

impl http::Request {
    /// With no headers or body. It follows redirects.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let (headers, body) = Default::default();
        Self { method: method.into(), url: url.into(), headers, body, timeout_ms: None, follow_redirects: true }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push(Pair::new(name, value));
        self
    }

    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self.header("content-type", content_type) }
    }

    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.body("application/json", serde_json::to_vec(value)?))
    }

    /// How long the server may stay silent.
    pub fn timeout(self, silence: Duration) -> Self {
        Self { timeout_ms: Some(silence.as_millis().try_into().unwrap_or(u32::MAX)), ..self }
    }

    pub async fn send(self) -> Result<http::Response> {
        http::send(self, Vec::new()).await
    }

    /// The host puts the secret's value where the manifest says.
    pub async fn send_with(self, secret: &Secret) -> Result<http::Response> {
        http::send(self, vec![secret]).await
    }
}

impl http::Response {
    pub fn header(&self, name: &str) -> Option<String> {
        self.headers().into_iter().find(|header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
    }

    pub fn error_for_status(self) -> Result<Self> {
        match self.status() {
            200..300 => Ok(self),
            status => Err(Error::Failed(format!("the server answered with the status {status}"))),
        }
    }

    /// The rest of the body, unless that is longer than `limit`.
    pub async fn bytes(&self, limit: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(piece) = self.read().await? {
            body.extend(piece);
            if body.len() > limit {
                return Err(Error::Limit(format!("the response is longer than {limit} bytes")));
            }
        }
        Ok(body)
    }

    /// Up to 16 MiB, as UTF-8.
    pub async fn text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(BODY_BYTES).await?).into())
    }

    /// Up to 16 MiB.
    pub async fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let body = self.bytes(BODY_BYTES).await?;
        serde_json::from_slice(&body)
            .map_err(|why| Error::Failed(format!("the response is not the JSON expected: {why}")))
    }
}

impl websocket::Options {
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), headers: Vec::new(), protocols: Vec::new(), idle_timeout_ms: None }
    }

    pub async fn connect(self) -> Result<websocket::Socket> {
        websocket::connect(self, Vec::new()).await
    }
}

impl websocket::Socket {
    pub async fn send_text(&self, text: impl Into<String>) -> Result<()> {
        self.send(Frame::Text(text.into()), Vec::new()).await
    }

    /// The next text message, or none once the peer has closed. Binary messages are passed over.
    pub async fn next_text(&self) -> Result<Option<String>> {
        loop {
            match self.receive().await? {
                Incoming::Frame(Frame::Text(text)) => return Ok(Some(text)),
                Incoming::Frame(Frame::Binary(_)) => {}
                Incoming::Closed(_) => return Ok(None),
            }
        }
    }
}

impl tcp::Options {
    pub fn new(host: impl Into<String>, port: u16, tls: bool) -> Self {
        Self { host: host.into(), port, tls, idle_timeout_ms: None }
    }

    pub async fn connect(self) -> Result<tcp::Connection> {
        tcp::connect(self).await
    }
}

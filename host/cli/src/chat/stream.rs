//! Reads a bot's server-sent events.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::{Method, Response};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;

use crate::client::Client;

/// How long a message that the host has already sent may take to be read.
const IN_FLIGHT: Duration = Duration::from_millis(10);
const LOOK_AHEAD: usize = 256;
/// Above any message of the host's, even with each character escaped.
const MESSAGE_BYTES: NonZeroUsize = NonZeroUsize::new(128 << 20).unwrap();

/// Whether this is a piece of the model's response, or its end.
pub fn is_output(message: &Value) -> bool {
    matches!(message["type"].as_str(), Some("text" | "call" | "arguments" | "round-ended"))
}

pub struct Stream {
    response: Response,
    decoder: SseDecoder,
    ahead: Vec<Value>,
}

impl Stream {
    pub async fn open(client: &Client, bot: &str) -> Result<Self> {
        Ok(Self {
            response: client.open(client.request(Method::GET, &["bots", bot, "stream"])).await?,
            decoder: SseDecoder::with_limit(MESSAGE_BYTES),
            ahead: Vec::new(),
        })
    }

    /// The messages that have arrived, once there is one. Safe to cancel.
    pub async fn next(&mut self) -> Result<Vec<Value>> {
        if self.ahead.is_empty() { self.read().await } else { Ok(std::mem::take(&mut self.ahead)) }
    }

    /// Whether output has been sent that `next` has yet to give.
    pub async fn has_output_ahead(&mut self) -> bool {
        while !self.ahead.iter().any(is_output) {
            match timeout(IN_FLIGHT, self.read()).await {
                Ok(Ok(messages)) => self.ahead.extend(messages),
                _ => return false,
            }
            if self.ahead.len() > LOOK_AHEAD {
                break;
            }
        }
        self.ahead.iter().any(is_output)
    }

    async fn read(&mut self) -> Result<Vec<Value>> {
        loop {
            let mut chunk = self.response.chunk().await.ok().flatten().context("the host has stopped")?;
            let mut messages = Vec::new();
            while let Some(event) = self.decoder.next(&mut chunk) {
                if let SseEvent::Message(event) = event.context("the host sent a message that is too large")? {
                    messages.extend(serde_json::from_str::<Value>(&event.data).ok());
                }
            }
            if !messages.is_empty() {
                return Ok(messages);
            }
        }
    }
}

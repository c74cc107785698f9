//! Reads a bot's server-sent events.

use anyhow::{Context, Result};
use reqwest::{Method, Response};
use serde_json::Value;

use crate::client::Client;

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
}

impl Stream {
    pub async fn open(client: &Client, bot: &str) -> Result<Self> {
        Ok(Self {
            response: client.open(client.request(Method::GET, &["bots", bot, "stream"])).await?,
            unread: Vec::new(),
        })
    }

    /// The messages that have arrived, once there is one. Safe to cancel.
    pub async fn next(&mut self) -> Result<Vec<Value>> {
        loop {
            self.unread.extend(self.response.chunk().await.ok().flatten().context("the host has stopped")?);
            let whole = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let lines: Vec<u8> = self.unread.drain(..whole).collect();
            let data = lines.split(|byte| *byte == b'\n').filter_map(|line| line.strip_prefix(b"data:"));
            let messages: Vec<Value> = data.filter_map(|json| serde_json::from_slice(json).ok()).collect();
            if !messages.is_empty() {
                return Ok(messages);
            }
        }
    }
}

//! Splits a stream of server-sent events.

use insula_sdk::Result;

use crate::inbox::{MESSAGE_BYTES, too_long};

/// Where to take a stream up again.
#[derive(Default)]
pub struct Position {
    pub last_id: Option<String>,
    pub retry_ms: Option<u64>,
}

#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    id: Option<String>,
    is_other_kind: bool,
    follows_return: bool,
}

impl Events {
    /// Gives the data of each message that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], position: &mut Position) -> Result<Vec<Vec<u8>>> {
        let mut messages = Vec::new();
        for &byte in bytes {
            match (byte, std::mem::replace(&mut self.follows_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\n' | b'\r', _) => messages.extend(self.end_line(position)),
                _ => self.line.push(byte),
            }
        }
        if self.line.len() + self.data.len() > MESSAGE_BYTES { Err(too_long()) } else { Ok(messages) }
    }

    fn end_line(&mut self, position: &mut Position) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            position.last_id = self.id.take().or(position.last_id.take()).filter(|id| !id.is_empty());
            let data = std::mem::take(&mut self.data);
            return (!std::mem::take(&mut self.is_other_kind)).then_some(data);
        }
        let mut parts = line.splitn(2, |byte| *byte == b':');
        let (field, value) = (parts.next()?, parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => self.data.extend(value.iter().chain(b"\n")),
            b"event" => self.is_other_kind = !value.is_empty() && value != b"message",
            b"id" => self.id = Some(String::from_utf8_lossy(value).into()),
            b"retry" => position.retry_ms = String::from_utf8_lossy(value).parse().ok().or(position.retry_ms),
            _ => {}
        }
        None
    }
}

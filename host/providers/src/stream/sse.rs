//! Server-sent events. Written here because `sse-stream` and `eventsource-stream` both buffer an event without
//! limit and drop a last event that has no blank line after it, and the latter panics on a byte order mark.

use std::mem::take;

use insula_core::ModelError;

use crate::failure::too_large;
use crate::limits;

pub struct Event {
    pub name: String,
    pub data: String,
}

#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    name: Vec<u8>,
    data: Vec<u8>,
    /// The last line ended with CR, so an LF that comes next belongs to it.
    after_cr: bool,
}

impl Parser {
    /// Consumes `bytes` up to the end of the next event, or all of them.
    pub fn next_event(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>, ModelError> {
        while !bytes.is_empty() {
            let mut rest = *bytes;
            if take(&mut self.after_cr) {
                rest = rest.strip_prefix(b"\n").unwrap_or(rest);
            }
            let length = rest.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(rest.len());
            if self.data.len() + self.line.len() + length > limits::EVENT_BYTES {
                return Err(too_large("one event", limits::EVENT_BYTES));
            }
            let (line, rest) = rest.split_at(length);
            self.line.extend_from_slice(line);
            let Some((ending, rest)) = rest.split_first() else {
                *bytes = &[];
                break;
            };
            *bytes = rest;
            self.after_cr = *ending == b'\r';
            if !self.line.is_empty() {
                self.read_field();
            } else if let Some(event) = self.take_event() {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The event that was under way when the body ended.
    pub fn last_event(&mut self) -> Option<Event> {
        self.read_field();
        self.take_event()
    }

    fn read_field(&mut self) {
        let mut halves = self.line.splitn(2, |byte| *byte == b':');
        let field = halves.next().unwrap_or_default();
        let value = halves.next().unwrap_or_default();
        match field {
            b"event" => self.name = value.trim_ascii().to_vec(),
            b"data" => {
                self.data.extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
                self.data.push(b'\n');
            }
            // Older llama.cpp servers report a failure in a field of their own.
            b"error" => {
                self.name = field.to_vec();
                self.data = value.to_vec();
            }
            _ => {}
        }
        self.line.clear();
    }

    fn take_event(&mut self) -> Option<Event> {
        let (name, data) = (take(&mut self.name), take(&mut self.data));
        let data = data.trim_ascii();
        let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (!data.is_empty()).then(|| Event { name: lossy(&name), data: lossy(data) })
    }
}

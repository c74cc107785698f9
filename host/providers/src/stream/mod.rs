//! Turns the bytes of an answer into Core's events. Nothing here does I/O or reads a clock.

mod output;
mod protocol;
mod tags;

use std::num::NonZeroUsize;

use insula_core::{ModelError, StreamEvent};
use serde_json::Value;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

pub use self::output::Output;
pub use self::protocol::Protocol;
pub use self::tags::StartsInThought;
use crate::anthropic::Messages;
use crate::chat::Chat;
use crate::failure::{self, too_large, transient};
use crate::kind::Kind;
use crate::limits;
use crate::responses::Responses;

/// Decodes a whole answer, split into chunks in any way. The result ends with `Done` or with one error.
pub fn decode(kind: Kind, chunks: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Result<StreamEvent, ModelError>> {
    let mut decoder = Decoder::new(kind, StartsInThought::default());
    for chunk in chunks {
        decoder.push(chunk.as_ref());
    }
    decoder.end();
    std::iter::from_fn(|| decoder.pop()).collect()
}

/// Told by the first byte, because servers mislabel their content type.
enum Body {
    NotBegun,
    Json(Vec<u8>),
    Events(SseDecoder),
}

pub struct Decoder {
    protocol: Box<dyn Protocol>,
    body: Body,
    out: Output,
    received: usize,
    saw_event: bool,
}

impl Decoder {
    pub fn new(kind: Kind, starts_in_thought: StartsInThought) -> Self {
        let protocol: Box<dyn Protocol> = match kind {
            Kind::OpenaiResponses => Box::new(Responses::default()),
            Kind::Anthropic => Box::new(Messages::default()),
            Kind::OpenaiChat | Kind::Llamacpp | Kind::Offline => Box::new(Chat::default()),
        };
        Self { protocol, body: Body::NotBegun, out: Output::new(starts_in_thought), received: 0, saw_event: false }
    }

    pub fn pop(&mut self) -> Option<Result<StreamEvent, ModelError>> {
        self.out.pop()
    }

    /// No more bytes are wanted.
    pub fn has_ended(&self) -> bool {
        self.out.has_ended()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (allowed, excess) = bytes.split_at(bytes.len().min(limits::RESPONSE_BYTES - self.received));
        self.received += allowed.len();
        if let Err(error) = self.read(allowed) {
            self.out.fail(error);
        } else if !excess.is_empty() {
            self.out.fail(too_large("the response", limits::RESPONSE_BYTES));
        }
    }

    /// The body ended in good order.
    pub fn end(&mut self) {
        if self.has_ended() {
            return;
        }
        let outcome = match std::mem::replace(&mut self.body, Body::NotBegun) {
            Body::NotBegun => Err(transient("the answer was empty")),
            Body::Json(bytes) => self.read_json(&bytes),
            // Some servers leave out the blank line after their last event.
            Body::Events(mut parser) => match parser.next(&mut b"\n\n".as_slice()) {
                Some(Ok(SseEvent::Message(event))) if is_whole(&event) => self.read_event(&event),
                None if !self.saw_event => Err(transient("the answer held no events; check `base_url` and `kind`")),
                _ => Ok(()),
            },
        };
        match outcome {
            Ok(()) => self.break_off(ended_early()),
            Err(error) => self.out.fail(error),
        }
    }

    /// Nothing more will come. That is no failure if the model had already stopped and only its usage is missing.
    pub fn break_off(&mut self, error: ModelError) {
        if self.out.has_stopped() { self.out.done() } else { self.out.fail(error) }
    }

    fn read(&mut self, mut bytes: &[u8]) -> Result<(), ModelError> {
        while !bytes.is_empty() && !self.has_ended() {
            match &mut self.body {
                Body::NotBegun => match bytes {
                    // White space and a byte order mark.
                    [b' ' | b'\t' | b'\r' | b'\n' | 0xEF | 0xBB | 0xBF, rest @ ..] => bytes = rest,
                    [b'{' | b'[', ..] => self.body = Body::Json(Vec::new()),
                    _ => self.body = Body::Events(SseDecoder::with_limit(EVENT_BYTES)),
                },
                Body::Json(whole) => {
                    if whole.len() + bytes.len() > limits::EVENT_BYTES {
                        return Err(too_large("the answer", limits::EVENT_BYTES));
                    }
                    whole.extend_from_slice(bytes);
                    break;
                }
                Body::Events(parser) => {
                    let event = parser.next(&mut bytes).transpose();
                    let event = event.map_err(|_| too_large("one event", limits::EVENT_BYTES))?;
                    if let Some(SseEvent::Message(event)) = event {
                        self.read_event(&event)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read_json(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        let body: Value = serde_json::from_str(&String::from_utf8_lossy(bytes))
            .map_err(|error| transient(format!("the answer is malformed JSON: {error}")))?;
        if failure::is_error(&body) {
            return Err(failure::from_json(None, &body));
        }
        self.protocol.whole(&body, &mut self.out)?;
        if !self.out.has_stopped() {
            return Err(transient(format!("the answer is not in this protocol; check `base_url` and `kind`: {body}")));
        }
        Ok(())
    }

    fn read_event(&mut self, event: &MessageEvent) -> Result<(), ModelError> {
        let (name, data) = (event.event.trim(), event.data.trim());
        if data.is_empty() {
            return Ok(());
        }
        self.saw_event = true;
        if data == DONE {
            self.protocol.done_marker(&mut self.out)?;
            self.break_off(ended_early());
            return Ok(());
        }
        if name == "error" {
            return Err(failure::from_text(None, data));
        }
        match serde_json::from_str::<Value>(data) {
            Ok(data) if failure::is_error(&data) => Err(failure::from_json(None, &data)),
            Ok(data) => self.protocol.event(data["type"].as_str().unwrap_or(name), &data, &mut self.out),
            // Skipping this could leave a hole in a call's arguments.
            Err(error) if may_carry_output(name) => Err(transient(format!("an event is malformed: {error}"))),
            Err(_) => Ok(()),
        }
    }
}

const DONE: &str = "[DONE]";
const EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(limits::EVENT_BYTES).unwrap();

fn ended_early() -> ModelError {
    transient("the stream ended before the response was complete")
}

fn is_whole(event: &MessageEvent) -> bool {
    event.data.trim() == DONE || serde_json::from_str::<serde::de::IgnoredAny>(&event.data).is_ok()
}

fn may_carry_output(name: &str) -> bool {
    ["message", "content_block", "response."].iter().any(|prefix| name.starts_with(*prefix))
}

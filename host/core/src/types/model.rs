//! Requests to a language model, what comes back, and how a call can fail.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rust_decimal::Decimal;
use serde_json::Value;

use super::record::{Maker, Record};
use super::tool::ToolSchema;
use crate::types::usage::{Meters, Price};

#[derive(Clone, Debug, PartialEq)]
pub struct ModelFacts {
    pub maker: Maker,
    /// The exact media types whose bytes the model takes.
    pub accepts: Vec<String>,
    /// The smaller of the detected and the configured window.
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub prices: Arc<[Price]>,
    /// Somebody may bill its calls, so the default cap applies.
    pub billed: bool,
    /// Its answers say what they cost, so a cap on cost needs no price.
    pub reports_charge: bool,
}

impl ModelFacts {
    /// The most that a request may hold.
    pub fn hard_tokens(&self) -> Option<u64> {
        self.window.map(|window| window.saturating_sub(self.max_output.unwrap_or(0)))
    }
}

/// Every call in `records` is followed by its result before any other message or response.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub system: Arc<str>,
    pub records: Vec<Arc<Record>>,
    pub tools: Arc<[ToolSchema]>,
    /// By handle, the pictures to send, each of the type that its record gives. Other attachments stand in the text
    /// only.
    pub blobs: HashMap<String, Bytes>,
    /// Near a spending cap: the limit to send if the model has none of its own.
    pub max_output: Option<u64>,
}

/// Neighbouring pieces of one kind make one item. `slot` tells the calls of a response apart.
#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    Text(String),
    Refusal(String),
    Reasoning(String),
    /// Closes the current reasoning item, or makes an empty one, with what the provider wants back.
    ReasoningSealed(Value),
    /// The text so far has turned out to be reasoning.
    TextWasReasoning,
    /// Closes the current text, with the provider's label for it.
    Phase(String),
    /// An empty or repeated `id` is replaced by Core.
    CallBegan {
        slot: usize,
        id: String,
        name: String,
    },
    CallArguments {
        slot: usize,
        text: String,
    },
    /// The model finished writing the call. One that is never closed is never run.
    CallClosed {
        slot: usize,
        opaque: Option<Value>,
    },
    /// Everything reported so far. It replaces an earlier report.
    Usage(Meters),
    Done(Finish),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finish {
    /// The output was cut short, by the token cap or a filter.
    pub incomplete: bool,
    /// The model or a filter declined to answer: the provider's category and reason, for the operator.
    pub declined: Option<String>,
    /// What the provider says that the call cost, in USD.
    pub charged: Option<Decimal>,
    pub service_tier: Option<String>,
}

/// Failures, by what Core does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Transport failures, cut or malformed streams, 408, 429 and 5xx: try again.
    Transient,
    /// The day's allowance is used up: tell the operator, and try again much later.
    Quota,
    /// The provider stopped what the model was doing, for a person to review: pause the bot.
    Blocked,
    /// The input is too long: hand off, then try again.
    Overflow,
    /// Reasoning that was sent back is no longer valid: drop it, then try again.
    StaleReasoning,
    /// Something in the request was refused: end the turn.
    Refused,
    /// The model or a filter declined the content: find the part that it declines, and go on without it.
    Declined,
    /// The output limit was used up before any text or call.
    Exhausted,
    /// The provider, or the limit that Core sends it, has changed meanwhile: try again at once.
    Replaced,
    /// The key, the credit, the address or the model's name is wrong: end the turn and tell the operator.
    Account,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub failure: Failure,
    /// For the operator, with the provider's own reason and never a key.
    pub message: String,
    pub status: Option<u16>,
    pub retry_after: Option<Duration>,
}

impl ModelError {
    pub const NOT_CONNECTED: u16 = 0;

    pub fn new(failure: Failure, message: impl Into<String>) -> Self {
        Self { failure, message: message.into(), status: None, retry_after: None }
    }

    /// The body was too large, whatever its tokens.
    pub fn is_about_bytes(&self) -> bool {
        self.failure == Failure::Overflow && self.status == Some(413)
    }

    /// Whether the provider surely did no work that it could bill. A client says that it never got a connection
    /// with the status `NOT_CONNECTED`.
    pub(crate) fn never_ran(&self) -> bool {
        self.failure == Failure::Account || self.status.is_some_and(|status| !(200..300).contains(&status))
    }
}

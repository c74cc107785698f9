//! A stream of server-sent events, and where to take it up again.

use std::num::NonZeroUsize;
use std::time::Duration;

use insula_sdk::Result;
use insula_sdk::http::Response;
use sse_core::{MessageEvent, SseDecoder, SseEvent};

use crate::inbox::{MESSAGE_BYTES, too_long};

pub struct Events {
    decoder: SseDecoder,
    /// The wait that the server has asked for before the next connection.
    pub retry: Option<Duration>,
}

impl Default for Events {
    fn default() -> Self {
        Self { decoder: SseDecoder::with_limit(NonZeroUsize::MIN.saturating_add(MESSAGE_BYTES - 1)), retry: None }
    }
}

impl Events {
    pub fn last_id(&self) -> Option<&str> {
        self.decoder.last_event_id().map(|id| &**id).filter(|id| !id.is_empty())
    }

    /// Drops what is unfinished, for a new connection that goes on after the last id.
    pub fn resume(&mut self) {
        self.decoder.reconnect();
    }

    /// The events that the next piece of the response completes, or none at its end.
    pub async fn read(&mut self, response: &Response) -> Result<Option<Vec<MessageEvent>>> {
        let Some(bytes) = response.read().await? else { return Ok(None) };
        let (mut unread, mut events) = (bytes.as_slice(), Vec::new());
        while let Some(event) = self.decoder.next(&mut unread) {
            match event.map_err(|_| too_long())? {
                SseEvent::Message(event) => events.push(event),
                SseEvent::Retry(ms) => self.retry = Some(Duration::from_millis(ms.into())),
            }
        }
        Ok(Some(events))
    }
}

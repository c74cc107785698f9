//! One request to a model, and the reading of its answer against the clock.

use std::sync::Arc;

use insula_core::{ModelError, StreamEvent};
use reqwest::Response;
use tokio::time::{Instant, timeout_at};

use crate::endpoint::{Endpoint, no_answer};
use crate::failure::{transient, transport};
use crate::kind::Kind;
use crate::limits;
use crate::stream::{Decoder, StartsInThought};

pub struct Attempt {
    endpoint: Arc<Endpoint>,
    response: Response,
    decoder: Decoder,
    started: Instant,
    body_began: bool,
    output_began: bool,
}

impl Attempt {
    pub async fn start(
        endpoint: Arc<Endpoint>,
        body: Vec<u8>,
        starts_in_thought: StartsInThought,
    ) -> Result<Self, ModelError> {
        let path = match endpoint.kind() {
            Kind::OpenaiResponses => "responses",
            Kind::Anthropic => "messages",
            Kind::OpenaiChat | Kind::Llamacpp | Kind::Offline => "chat/completions",
        };
        let started = Instant::now();
        let sent = timeout_at(started + limits::FIRST_BYTE, endpoint.send(endpoint.api_url(path), Some(body))).await;
        let response = sent.unwrap_or_else(|_| Err(no_answer(limits::FIRST_BYTE))).map_err(|e| endpoint.scrub(e))?;
        let decoder = Decoder::new(endpoint.kind(), starts_in_thought);
        Ok(Self { endpoint, response, decoder, started, body_began: false, output_began: false })
    }

    pub async fn next_event(&mut self) -> Option<Result<StreamEvent, ModelError>> {
        loop {
            if let Some(mut event) = self.decoder.pop() {
                if let Ok(StreamEvent::Done(finish)) = &mut event {
                    finish.declined = finish.declined.take().map(|reason| self.endpoint.fit_to_show(&reason));
                }
                self.output_began |= event.is_ok();
                return Some(event.map_err(|error| self.with_status(self.endpoint.scrub(error))));
            }
            if self.decoder.has_ended() {
                return None;
            }
            if let Err(error) = self.read_chunk().await {
                self.decoder.break_off(error);
            }
        }
    }

    /// Core takes an error status to mean that nothing is billed, which is untrue of a code that follows output.
    fn with_status(&self, error: ModelError) -> ModelError {
        let status = error.status.filter(|_| !self.output_began).unwrap_or(self.response.status().as_u16());
        ModelError { status: Some(status), ..error }
    }

    async fn read_chunk(&mut self) -> Result<(), ModelError> {
        let now = Instant::now();
        if now - self.started >= limits::ATTEMPT {
            return Err(transient(format!("the response took more than {} s", limits::ATTEMPT.as_secs())));
        }
        let deadline = if self.body_began { now + limits::SILENCE } else { self.started + limits::FIRST_BYTE };
        match timeout_at(deadline, self.response.chunk()).await {
            Ok(Ok(Some(chunk))) => self.decoder.push(&chunk),
            Ok(Ok(None)) => self.decoder.end(),
            Ok(Err(error)) => return Err(transport("the stream broke off", error)),
            Err(_) if self.body_began => {
                return Err(transient(format!("the stream was silent for {} s", limits::SILENCE.as_secs())));
            }
            Err(_) => return Err(no_answer(limits::FIRST_BYTE)),
        }
        self.body_began = true;
        Ok(())
    }
}

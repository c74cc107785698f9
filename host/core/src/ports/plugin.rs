//! What Core asks of Worlds and Personas. `wit/` documents each item for plugin authors.

use std::sync::Arc;

use async_trait::async_trait;

use super::capabilities::Host;
use super::store::Timer;
use crate::types::{
    CallHandle, ConversationId, Description, Error, Event, HandoffRequest, Moment, NewEvent, Notice, Observation,
    Output, OutsideCheck, Projection, QueuedCandidate, Record, Result, Segment, SessionSpec, Step, Tail, Thought,
    ToolCall, ToolOutput, WakeUp,
};

/// A World is exactly this. Core gives up on a call by dropping its future.
#[async_trait]
pub trait Plugin: Send + Sync {
    async fn start(&self, host: Host) -> Result<()>;
    async fn describe(&self) -> Result<Description>;
    async fn call(&self, call: ToolCall) -> Result<ToolOutput>;

    async fn stop(&self) -> Result<Vec<OutsideCheck>> {
        Ok(Vec::new())
    }

    /// `call` says for which conversation, here and in the next two.
    async fn timer_due(&self, _timer: Timer, _call: CallHandle) -> Result<WakeUp> {
        Ok(WakeUp::default())
    }

    async fn render(&self, _key: String, _payload: String, _call: CallHandle) -> Result<Option<NewEvent>> {
        Ok(None)
    }

    async fn project(
        &self,
        _projector: String,
        _candidates: Vec<QueuedCandidate>,
        _call: CallHandle,
    ) -> Result<Vec<Projection>> {
        Err(Error::not_found("the plugin has no projector"))
    }

    async fn notify(&self, _notice: Notice) -> Result<()> {
        Ok(())
    }

    async fn tap(&self, _steps: Vec<Output>) -> Result<()> {
        Ok(())
    }

    /// Returns text for the prompt.
    async fn observe(&self, _step: Step, _observation: Observation) -> Result<Option<String>> {
        Ok(None)
    }

    /// Resolves when no change of its code is holding calls back, so that a deadline does not run meanwhile.
    async fn settled(&self) {}
}

#[async_trait]
pub trait Persona: Plugin {
    /// Another instance of the same code, yet to be started, which shares nothing with this one.
    async fn for_guest(&self, conversation: &ConversationId) -> Result<Arc<dyn Persona>>;
    async fn sessions(&self) -> Result<Vec<SessionSpec>>;
    async fn prefix(&self, worlds: Vec<(String, String)>) -> Result<Vec<Segment>>;
    async fn on_moment(&self, moment: Moment) -> Result<()>;
    async fn on_delivery(&self, events: &[Event]) -> Result<Vec<NewEvent>>;
    async fn session_head(&self) -> Result<Vec<Record>>;
    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>>;
    async fn should_stop(&self, fork: String) -> Result<bool>;
    async fn nudge(&self, fork: String, last_text: String) -> Result<Option<String>>;
    async fn think(&self, task: Thought) -> Result<String>;
}

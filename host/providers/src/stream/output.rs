//! What a response has produced so far. It bounds the output, and decides when a call is safe to run.

use std::collections::VecDeque;

use insula_core::{Finish, Meters, ModelError, StreamEvent};
use serde_json::Value;

use super::tags::{End, StartsInThought, Tags};
use crate::failure::{too_large, transient};
use crate::json::{is_object, is_unfinished};
use crate::{limits, usage};

const LABEL_BYTES: usize = 64;

#[derive(Default)]
pub struct Output {
    events: VecDeque<Result<StreamEvent, ModelError>>,
    tags: Tags,
    calls: Vec<Call>,
    /// Calls close in the order in which they began, so this many are closed.
    closed: usize,
    bytes: usize,
    meters: Meters,
    finish: Finish,
    /// What the model wrote in place of an answer.
    refusal: String,
    /// The model has stopped, though its usage may still follow.
    stopped: bool,
    ended: bool,
}

#[derive(Default)]
struct Call {
    id: String,
    /// A call is announced once its name is known, which may be after its first fragment.
    name: String,
    arguments: String,
    opaque: Option<Value>,
}

impl Output {
    pub fn new(starts_in_thought: StartsInThought) -> Self {
        Self { tags: Tags::new(starts_in_thought), ..Self::default() }
    }

    pub fn pop(&mut self) -> Option<Result<StreamEvent, ModelError>> {
        self.events.pop_front()
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Counts bytes that will be kept towards the limit.
    pub fn spend(&mut self, bytes: usize) -> Result<(), ModelError> {
        self.bytes += bytes;
        if self.bytes > limits::OUTPUT_BYTES { Err(too_large("the output", limits::OUTPUT_BYTES)) } else { Ok(()) }
    }

    /// `kind` is `Text` or `Reasoning`.
    pub fn write(&mut self, kind: fn(String) -> StreamEvent, text: &str) -> Result<(), ModelError> {
        self.spend(text.len())?;
        match kind(text.to_owned()) {
            _ if text.is_empty() || self.ended => {}
            StreamEvent::Text(text) => self.tags.read(&text, &mut self.events),
            other => {
                self.tags.note_reasoning();
                self.emit(other);
            }
        }
        Ok(())
    }

    /// One of several messages in a response is complete. `phase` is the provider's label for it, if any.
    pub fn end_message(&mut self, phase: &str, cut: bool) {
        self.tags.end_message(if cut { End::Cut } else { End::Stop }, &mut self.events);
        if (1..=LABEL_BYTES).contains(&phase.len()) {
            self.emit(StreamEvent::Phase(phase.to_owned()));
        }
    }

    pub fn refuse(&mut self, text: &str) -> Result<(), ModelError> {
        self.write(StreamEvent::Refusal, text)?;
        self.refusal.push_str(text);
        Ok(())
    }

    /// The model or a filter declined. `reason` goes from the general to the particular, and may have gaps.
    pub fn decline(&mut self, reason: &[&str]) {
        let given: Vec<&str> = reason.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
        self.finish.declined = Some(given.join(": "));
    }

    pub fn seal_reasoning(&mut self, seal: Value) -> Result<(), ModelError> {
        self.spend(seal.to_string().len())?;
        self.emit(StreamEvent::ReasoningSealed(seal));
        Ok(())
    }

    /// Returns the call's slot.
    pub fn begin_call(&mut self, id: &str, name: &str) -> Result<usize, ModelError> {
        let slot = self.calls.len();
        if slot == limits::CALLS {
            return Err(transient(format!("the response holds more than {} tool calls", limits::CALLS)));
        }
        self.spend(id.len())?;
        self.tags.settle(End::Call, &mut self.events);
        // Some servers give a finish reason after each call.
        self.stopped = false;
        self.calls.push(Call { id: id.to_owned(), ..Call::default() });
        self.name_call(slot, name)?;
        Ok(slot)
    }

    /// The first name given stands.
    pub fn name_call(&mut self, slot: usize, name: &str) -> Result<(), ModelError> {
        if let Some(call) = self.open_call(slot).filter(|call| call.name.is_empty() && !name.is_empty()) {
            call.name = name.to_owned();
            self.spend(name.len())?;
            self.announce(slot);
        }
        Ok(())
    }

    pub fn add_arguments(&mut self, slot: usize, text: &str) -> Result<(), ModelError> {
        self.spend(text.len())?;
        if let Some(call) = self.open_call(slot).filter(|_| !text.is_empty()) {
            call.arguments.push_str(text);
            if !call.name.is_empty() {
                self.emit(StreamEvent::CallArguments { slot, text: text.to_owned() });
            }
        }
        Ok(())
    }

    pub fn set_opaque(&mut self, slot: usize, opaque: Value) -> Result<(), ModelError> {
        self.spend(opaque.to_string().len())?;
        if let Some(call) = self.open_call(slot) {
            call.opaque = Some(opaque);
        }
        Ok(())
    }

    pub fn name(&self, slot: usize) -> &str {
        self.calls.get(slot).map_or("", |call| call.name.as_str())
    }

    pub fn arguments(&self, slot: usize) -> &str {
        self.calls.get(slot).map_or("", |call| call.arguments.as_str())
    }

    /// Closes the calls before slot `end`, as far as their arguments are whole. Others may yet prove to be cut.
    pub fn close_whole_calls(&mut self, end: usize) {
        while self.closed < end && !self.name(self.closed).is_empty() && is_object(self.arguments(self.closed)) {
            self.close_next();
        }
    }

    /// For when no call can have been cut. Malformed ones close too, so that the model is told of its mistake.
    pub fn close_all_calls(&mut self) {
        while self.closed < self.calls.len() {
            self.close_next();
        }
    }

    /// The only sign of a cut where a server gives no reason for stopping, or always the same one.
    pub fn ends_inside_call(&self) -> bool {
        self.calls.last().is_some_and(|call| is_unfinished(&call.arguments))
    }

    pub fn ends_before_arguments(&self) -> bool {
        self.calls.last().is_some_and(|call| call.arguments.trim().is_empty())
    }

    pub fn usage(&mut self, meters: Meters) {
        if meters != Meters::default() && meters != self.meters {
            self.meters = meters;
            self.emit(StreamEvent::Usage(meters));
        }
    }

    pub fn charge(&mut self, usage: &Value) {
        self.finish.charged = usage::charge(usage).or(self.finish.charged);
    }

    pub fn service_tier(&mut self, tier: &Value) {
        if let Some(tier) = tier.as_str().filter(|tier| (1..=LABEL_BYTES).contains(&tier.len())) {
            self.finish.service_tier = Some(tier.to_owned());
        }
    }

    /// The model stopped writing, by its own choice or because it was `cut`.
    pub fn stop(&mut self, cut: bool) {
        self.stopped = true;
        self.finish.incomplete |= cut;
        self.tags.settle(if self.finish.incomplete { End::Cut } else { End::Stop }, &mut self.events);
        if self.finish.incomplete {
            // The last call stays open even if it looks whole, since some servers complete cut JSON.
            self.close_whole_calls(self.calls.len().saturating_sub(1));
        } else {
            self.close_all_calls();
        }
    }

    pub fn done(&mut self) {
        self.stop(self.closed < self.calls.len() && self.ends_inside_call());
        let refusal = std::mem::take(&mut self.refusal);
        if self.finish.declined.is_none() && !refusal.trim().is_empty() {
            self.decline(&["refusal", &refusal]);
        }
        self.emit(StreamEvent::Done(self.finish.clone()));
        self.ended = true;
    }

    pub fn fail(&mut self, error: ModelError) {
        if !self.ended {
            self.tags.settle(End::Cut, &mut self.events);
            self.events.push_back(Err(error));
        }
        self.ended = true;
    }

    fn emit(&mut self, event: StreamEvent) {
        if !self.ended {
            self.events.push_back(Ok(event));
        }
    }

    fn open_call(&mut self, slot: usize) -> Option<&mut Call> {
        if slot < self.closed { None } else { self.calls.get_mut(slot) }
    }

    fn announce(&mut self, slot: usize) {
        let Some(call) = self.calls.get(slot) else { return };
        let (id, name, text) = (call.id.clone(), call.name.clone(), call.arguments.clone());
        self.emit(StreamEvent::CallBegan { slot, id, name });
        if !text.is_empty() {
            self.emit(StreamEvent::CallArguments { slot, text });
        }
    }

    fn close_next(&mut self) {
        let slot = self.closed;
        if self.name(slot).is_empty() {
            self.announce(slot);
        }
        // A call to a tool without parameters often comes with no arguments at all.
        if self.arguments(slot).trim().is_empty() {
            self.emit(StreamEvent::CallArguments { slot, text: "{}".into() });
        }
        let opaque = self.calls.get_mut(slot).and_then(|call| call.opaque.take());
        self.emit(StreamEvent::CallClosed { slot, opaque });
        self.closed += 1;
    }
}

//! Watches how fast a model call gives output, and raises an alarm while it gives next to none.

use std::time::Duration;

use tokio::time::Instant;

use crate::state::remote::Remote;
use crate::types::{AlarmKind, Failure, Maker, ModelError, Output, Result, Undo};

/// A call is slow when it gives fewer than `LEAST_BYTES` in this time.
const SPAN: Duration = Duration::from_secs(45);
const LEAST_BYTES: usize = 90;
/// A server can keep a connection alive for ever with lines that hold nothing.
const LONGEST_SILENCE: Duration = Duration::from_secs(10 * 60);

pub(crate) struct Pace {
    span_began: Instant,
    bytes: usize,
    last_output: Instant,
    steady: bool,
    /// Keeps the alarm up until it is dropped.
    slow: Option<Undo>,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { span_began: now, bytes: 0, last_output: now, steady: false, slow: None }
    }

    /// It has given a fair amount of output lately.
    pub fn is_steady(&self) -> bool {
        self.steady
    }

    pub fn span_ends(&self) -> Instant {
        self.span_began + SPAN
    }

    pub fn note(&mut self, output: &Output) {
        self.last_output = Instant::now();
        self.bytes += match output {
            Output::Text(text) | Output::Reasoning(text) | Output::Refusal(text) => text.len(),
            Output::CallArguments { text, .. } => text.len(),
            // It may be running already.
            Output::CallClosed(_) => LEAST_BYTES,
            _ => 0,
        };
        if self.bytes >= LEAST_BYTES {
            (self.span_began, self.bytes, self.steady, self.slow) = (self.last_output, 0, true, None);
        }
    }

    /// A span has ended with too little in it. Fails when it is time to give up.
    pub fn fall_short(&mut self, remote: &Remote, maker: &Maker) -> Result<(), ModelError> {
        let Maker { provider, model } = maker;
        if self.last_output.elapsed() >= LONGEST_SILENCE {
            let minutes = LONGEST_SILENCE.as_secs() / 60;
            return Err(ModelError::new(Failure::Transient, format!("`{model}` gave no output for {minutes} minutes")));
        }
        (self.span_began, self.bytes, self.steady) = (Instant::now(), 0, false);
        self.slow.get_or_insert_with(|| {
            remote.tell_quietly(|bot| bot.commons.health.begin_slow_call());
            remote.on_drop(|bot| bot.commons.health.end_slow_call())
        });
        let advice = "the bot goes on waiting, unless you stop the turn or change the provider";
        let seconds = SPAN.as_secs();
        let message = format!(
            "`{model}` of the provider `{provider}` has given next to no output for {seconds} s or more; {advice}"
        );
        remote.tell_quietly(|bot| bot.commons.raise(AlarmKind::Slow, message));
        Ok(())
    }
}

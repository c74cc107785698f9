//! Reminds a model that wrote a reply as plain text to send it.

use std::cell::Cell;

use insula_sdk::{Event, EventTag, Result, ToolTag, Turn, TurnOutcome, mind};

use crate::prompts;
use crate::settings::Settings;
use crate::sleep::Sleep;
use crate::sources::is_world;

#[derive(Default)]
pub struct Reminder {
    /// Only a World's message sets this and a reminder uses it up, so a reminder never leads to another.
    armed: Cell<bool>,
}

impl Reminder {
    pub fn is_armed(&self) -> bool {
        self.armed.get()
    }

    pub fn resume(&self, armed: bool) {
        self.armed.set(armed);
    }

    pub fn delivering(&self, events: &[Event]) {
        if events.iter().any(|event| is_world(&event.source) && !event.tags.contains(&EventTag::Snapshot)) {
            self.armed.set(true);
        }
    }

    /// Returns whether a reminder is on its way.
    pub async fn turn_ended(&self, turn: &Turn) -> Result<bool> {
        let speaking = mind::tools_tagged(ToolTag::Speak);
        if !self.is_due(turn, &speaking) || !Settings::now()?.send_reminder || Sleep::current().is_some() {
            return Ok(false);
        }
        let tools = speaking.join(" or ");
        let Some(reminder) = prompts::SEND_REMINDER.event(&[("tools", tools.as_str())]).await? else {
            return Ok(false);
        };
        reminder.push().await.map(|_| true)
    }

    fn is_due(&self, turn: &Turn, speaking: &[String]) -> bool {
        let unanswered = self.armed.take() && !turn.tools.iter().any(|tool| speaking.contains(tool));
        // A failed turn is taken up again.
        self.armed.set(unanswered && turn.outcome == TurnOutcome::Failed);
        unanswered
            && turn.outcome == TurnOutcome::Completed
            && !turn.final_text.trim().is_empty()
            && !speaking.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_due(reminder: &Reminder, outcome: TurnOutcome, text: &str, tool: &str) -> bool {
        let usage = Vec::new();
        let turn = Turn { id: 1, outcome, final_text: text.into(), tools: vec![tool.into()], usage, cursors: vec![] };
        reminder.is_due(&turn, &["send".to_owned()])
    }

    fn armed() -> Reminder {
        Reminder { armed: Cell::new(true) }
    }

    #[test]
    fn a_message_earns_one_reminder_even_across_a_failed_turn() {
        let reminder = armed();
        assert!(!is_due(&reminder, TurnOutcome::Failed, "", "memory_read"));
        assert!(is_due(&reminder, TurnOutcome::Completed, "Hello!", "end_turn"));
        assert!(!is_due(&reminder, TurnOutcome::Completed, "Hello!", "end_turn"));
    }

    #[test]
    fn speech_silence_and_a_stop_earn_none() {
        assert!(!is_due(&armed(), TurnOutcome::Completed, "Sent it.", "send"));
        assert!(!is_due(&armed(), TurnOutcome::Completed, " ", "end_turn"));
        assert!(!is_due(&armed(), TurnOutcome::Stopped, "Hel", "memory_read"));
    }
}

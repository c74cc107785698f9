//! How full the session is. Shares are of the room beside the prefix and the tools, which no handoff can shrink.

use insula_sdk::context::{Entry, Item, Role};
use insula_sdk::mind::SessionInfo;
use insula_sdk::model::estimate_tokens;
use insula_sdk::{Attachment, Event, Result, mind, model};

use crate::sessions;
use crate::settings::Settings;

/// The host's estimates.
pub const PER_ENTRY: u64 = 8;
const PER_ATTACHMENT: u64 = 1200;

fn accepted_types() -> Vec<String> {
    model::facts().map(|facts| facts.accepts).unwrap_or_default()
}

fn attachment_tokens(attachments: &[Attachment], accepted: &[String]) -> u64 {
    attachments.iter().filter(|attachment| accepted.contains(&attachment.mime)).count() as u64 * PER_ATTACHMENT
}

/// Reasoning is left out, because the host may not be sending it.
pub fn history_tokens(snapshot: &[Entry]) -> u64 {
    let accepted = accepted_types();
    let size = |entry: &Entry| {
        let content = match &entry.item {
            Item::Reasoning(_) => return 0,
            Item::Message(message) if message.role == Role::System => return 0,
            Item::Message(message) => estimate_tokens(&message.text),
            Item::Call(call) => estimate_tokens(&call.name) + estimate_tokens(&call.arguments),
            Item::CallResult(result) => estimate_tokens(&result.text),
        };
        PER_ENTRY + content + attachment_tokens(&entry.attachments, &accepted)
    };
    snapshot.iter().filter(|entry| !entry.head).map(size).sum()
}

pub fn limit(settings: &Settings, hard: Option<u64>) -> u64 {
    settings.context_budget.min(hard.unwrap_or(u64::MAX))
}

/// Whether the session will be full enough for the warning once these events are in it.
pub fn fills_up(events: &[Event], settings: &Settings) -> Result<bool> {
    let accepted = accepted_types();
    let size =
        |event: &Event| PER_ENTRY + estimate_tokens(&event.text) + attachment_tokens(&event.attachments, &accepted);
    let incoming: u64 = events.iter().map(size).sum();
    let session = mind::session(sessions::MAIN)?;
    let total = session.estimated_tokens.unwrap_or(0) + incoming;
    // Most batches are spared the copy of the session that measuring takes.
    if total * 100 < limit(settings, session.hard_tokens) * settings.warn_at_percent {
        return Ok(false);
    }
    // Past the hard limit the host hands off before the model could act on a warning.
    let in_time = session.hard_tokens.is_none_or(|hard| total <= hard);
    Ok(in_time && Budget::measure(&session, settings).is_full(incoming, settings))
}

pub struct Budget {
    pub history: u64,
    /// What the budget has for history.
    room: u64,
    /// What the model has for history.
    hard_room: u64,
    limit: u64,
}

impl Budget {
    pub fn measure(session: &SessionInfo, settings: &Settings) -> Self {
        let history = history_tokens(&mind::snapshot());
        Self::new(session.estimated_tokens.unwrap_or(history), history, session.hard_tokens, settings)
    }

    fn new(total: u64, history: u64, hard: Option<u64>, settings: &Settings) -> Self {
        let history = history.min(total);
        let fixed = total - history;
        let limit = limit(settings, hard);
        let hard_room = hard.unwrap_or(u64::MAX).saturating_sub(fixed);
        let room = limit.saturating_sub(fixed).max(settings.min_history_tokens).min(hard_room);
        Self { history, room, hard_room, limit }
    }

    fn is_full(&self, incoming: u64, settings: &Settings) -> bool {
        (self.history + incoming) * 100 >= self.room * settings.warn_at_percent
    }

    /// The tokens for a note that `unseen` tokens of events will follow.
    pub fn note_tokens(&self, unseen: u64, settings: &Settings) -> u64 {
        let share = self.room.min(self.limit) * settings.note_percent / 100;
        // The host would cut off the note's newest end: past three quarters of its room, or, after a provider's
        // overflow error, past half of the history.
        let uncut = (self.hard_room / 4 * 3).saturating_sub(unseen);
        share.min(uncut).min((self.history * 2 / 5).max(settings.min_history_tokens))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn budget(fixed: u64, history: u64, hard: Option<u64>) -> Budget {
        Budget::new(fixed + history, history, hard, &Settings::defaults())
    }

    #[test]
    fn the_warning_comes_at_its_share_of_the_room() {
        let settings = Settings::defaults();
        assert!(!budget(4000, 50_999, None).is_full(0, &settings));
        assert!(budget(4000, 50_999, None).is_full(1, &settings));
        assert!(budget(2000, 5100, Some(8000)).is_full(0, &settings));
    }

    #[test]
    fn a_session_is_never_full_just_after_a_handoff() {
        let settings = Settings::defaults();
        for (fixed, hard) in [(3500, Some(4000)), (2000, Some(200_000)), (70_000, None)] {
            let note = budget(fixed, 60_000, hard).note_tokens(0, &settings);
            assert!(note > 0 && note * 3 <= limit(&settings, hard));
            assert!(!budget(fixed, note, hard).is_full(100, &settings));
        }
    }
}

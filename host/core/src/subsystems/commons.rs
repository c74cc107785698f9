//! What a conversation shares with the rest of its bot, and may read and change as it decides.

use std::sync::Arc;

use chrono::NaiveDate;

use super::budget::Budget;
use super::health::Health;
use super::model_choice::ModelChoice;
use super::turns::Turns;
use crate::mounts::company::Company;
use crate::mounts::roster::Roster;
use crate::ports::Write;
use crate::types::{Alarm, AlarmKind, ConversationId, Cursor, Error, ErrorKind, Now, Settings, zoned};

pub(crate) struct Commons {
    /// The time of the input that is being handled.
    pub now: Now,
    /// Names this process lifetime.
    pub run: Arc<str>,
    /// The highest cursor that the store has given out.
    pub latest: Cursor,
    pub is_closing: bool,
    pub settings: Settings,
    pub models: ModelChoice,
    pub budget: Budget,
    pub health: Health,
    pub roster: Roster,
    pub turns: Turns,
}

impl Commons {
    pub fn company<'a>(&'a self, conversation: &'a ConversationId) -> Company<'a> {
        Company::of(&self.roster, conversation)
    }

    pub fn today(&self) -> NaiveDate {
        zoned(self.now.wall, self.settings.zone).date_naive()
    }

    pub fn raise(&mut self, kind: AlarmKind, message: String) {
        self.health.raise(kind, message, self.now.wall);
    }

    pub fn set_alarm(&mut self, kind: AlarmKind, message: Option<String>) {
        self.health.set(kind, message, self.now.wall);
    }

    pub fn alarms(&self) -> Vec<Alarm> {
        self.health.alarms(self.health.has(AlarmKind::Budget) && self.missing_price().is_some())
    }

    /// For a reservation under the caps that failed.
    pub fn raise_refusal(&mut self, why: &Error) {
        self.health.clear(AlarmKind::BudgetWarning);
        self.raise(
            if why.kind == ErrorKind::Limit { AlarmKind::Budget } else { AlarmKind::Store },
            why.message.clone(),
        );
    }

    /// Why a cap on cost keeps the bot's model from being called at all, if it does.
    fn missing_price(&self) -> Option<Error> {
        self.settings.caps.refuse_unpriced(&self.models.facts()?).err()
    }

    /// For other caps or another model: what held the bot no longer counts, and a missing price is told at once.
    pub fn review_price(&mut self) {
        self.set_alarm(AlarmKind::Budget, self.missing_price().map(|why| why.message));
    }

    pub fn note_lapse(&mut self, message: String) -> Write {
        self.health.note_lapse(message, self.now.wall)
    }

    pub fn note_failure(&mut self, why: &str) -> Write {
        self.health.note_failure(why, self.now.wall)
    }

    pub fn note_success(&mut self) -> Option<Write> {
        if !self.models.is_on_fallback() {
            self.health.clear(AlarmKind::Provider);
        }
        let (write, recovered) = self.health.note_success(self.now.wall)?;
        self.company(&ConversationId::MAIN).tell_persona(recovered);
        Some(write)
    }

    /// The most that a request may hold, if the model's window is known.
    pub fn hard_tokens(&self) -> Option<u64> {
        self.models.facts()?.hard_tokens()
    }
}

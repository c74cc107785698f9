//! What one guest, or all guests together, have used. It is stored with each bill, so that waking reads no ledger.

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::types::usage::Spent;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outlay {
    date: NaiveDate,
    day: Spent,
    month: Spent,
    /// Left for the owner on that day.
    messages: u32,
}

impl Outlay {
    fn as_of(&self, date: NaiveDate) -> Self {
        match date {
            _ if date == self.date => self.clone(),
            _ if date.with_day(1) == self.date.with_day(1) => {
                Self { date, month: self.month.clone(), ..Self::default() }
            }
            _ => Self { date, ..Self::default() },
        }
    }

    /// That day's and that month's.
    pub fn spent(&self, date: NaiveDate) -> (Spent, Spent) {
        let Self { day, month, .. } = self.as_of(date);
        (day, month)
    }

    pub fn add(&mut self, date: NaiveDate, more: &Spent) {
        *self = self.as_of(date);
        self.day.add(more);
        self.month.add(more);
    }

    /// Returns how many that makes on the day.
    pub fn count_message(&mut self, date: NaiveDate) -> u32 {
        *self = self.as_of(date);
        self.messages = self.messages.saturating_add(1);
        self.messages
    }
}

use std::sync::Arc;

use tokio::time::Instant;

use super::change::{Arrival, Change};
use super::job::Job;
use crate::ports::Write;

/// What a conversation has decided to do next.
pub(crate) enum Action {
    /// Its state has moved on, so there is another decision to make.
    Next,
    /// Nothing is decided until the change is stored and the job, if there is one, has been done after that.
    Store(Box<Change>, Option<Job>),
    Deliver(Arc<Arrival>, Vec<Write>),
    /// Nothing is decided until the job is done. Only a round runs beside other work, since it can take minutes.
    Run(Job),
    HandOff(Option<Overflow>),
    /// Nothing happens before the next input, or else before this time.
    Wait(Option<Instant>),
}

/// The provider refused a request as too long. Whatever its window is said to be, the next must be shorter.
#[derive(Clone, Copy)]
pub(crate) struct Overflow;

impl From<Change> for Action {
    fn from(change: Change) -> Self {
        Self::Store(Box::new(change), None)
    }
}

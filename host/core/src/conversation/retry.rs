//! The one retry policy.

use std::time::Duration;

use crate::types::ModelError;

const DELAYS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];
const IN_ALL: u32 = 4;
/// A longer `Retry-After` is not waited out within the turn.
const LONGEST_DELAY: Duration = Duration::from_secs(120);
const FIRST_RESUME: Duration = Duration::from_secs(30);
const LONGEST_RESUME: Duration = Duration::from_secs(15 * 60);

/// The retries of one turn or fork.
#[derive(Default)]
pub(crate) struct Retries {
    in_a_row: usize,
    in_all: u32,
}

impl Retries {
    /// How long to wait before trying again after a transient failure, unless it is time to give up.
    pub fn after(&mut self, failure: &ModelError) -> Option<Duration> {
        let usual = *DELAYS.get(self.in_a_row).filter(|_| self.in_all < IN_ALL)?;
        self.in_a_row += 1;
        self.in_all += 1;
        Some(failure.retry_after.unwrap_or(usual)).filter(|delay| *delay <= LONGEST_DELAY)
    }

    pub fn succeeded(&mut self) {
        self.in_a_row = 0;
    }
}

/// How long an unanswered turn waits, after that many tries at it.
pub(crate) fn resume_delay(tries: u32, retry_after: Option<Duration>) -> Duration {
    let doubled = FIRST_RESUME * (1 << tries.saturating_sub(1).min(8));
    doubled.max(retry_after.unwrap_or_default()).min(LONGEST_RESUME)
}

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Waits that double, for trying something again.
pub struct Backoff {
    first: Duration,
    longest: Duration,
    next: Duration,
}

impl Backoff {
    pub fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, next: first }
    }

    /// Up to a quarter is added at random, so that clients that failed together do not return together.
    pub fn next_wait(&mut self) -> Duration {
        let wait = self.next;
        self.next = self.longest.min(wait * 2);
        wait + wait * (RandomState::new().hash_one(()) % 256) as u32 / 1024
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

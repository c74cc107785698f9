//! The requests of one conversation that its next ones are logged as differences from.

use std::collections::HashMap;

use crate::ports::LoggedRequest;
use crate::types::{Millis, Request};

/// A chain of differences ends after this long, so that putting a request together stays quick.
const CHAIN_MS: Millis = 24 * 3600 * 1000;

/// The last stored request of each running fork, and under none the main session's: its id, chain and content.
#[derive(Default)]
pub(crate) struct LastRequests {
    by_fork: HashMap<Option<u64>, (String, Millis, Request)>,
    clearings: u64,
}

impl LastRequests {
    /// Also returns what `remember` needs, to tell whether the base may have been deleted since.
    pub fn difference(&self, fork: Option<u64>, id: String, ts: Millis, request: &Request) -> (LoggedRequest, u64) {
        let base = self.by_fork.get(&fork).or(self.by_fork.get(&None)).filter(|(_, began, _)| ts - began < CHAIN_MS);
        (LoggedRequest::new(id, ts, request, base), self.clearings)
    }

    pub fn remember(&mut self, fork: Option<u64>, request: (String, Millis, Request), clearings: u64) {
        if clearings == self.clearings {
            self.by_fork.insert(fork, request);
        }
    }

    pub fn forget(&mut self, fork: u64) {
        self.by_fork.remove(&Some(fork));
    }

    pub fn forget_all(&mut self) {
        self.clearings += 1;
        self.by_fork.clear();
    }
}

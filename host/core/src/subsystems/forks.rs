//! The forks that are running, for whoever watches or cancels them.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::types::{ConversationId, ForkStatus, Record, Result, Role, limits};

struct Running {
    status: ForkStatus,
    cancel: CancellationToken,
    records: Vec<Arc<Record>>,
    /// The text of the response that is being written.
    writing: String,
}

#[derive(Default)]
pub(crate) struct Forks {
    last_id: u64,
    running: BTreeMap<u64, Running>,
}

impl Forks {
    /// Gives the fork its id.
    pub fn add(&mut self, status: ForkStatus, cancel: CancellationToken) -> Result<u64> {
        let most = if status.conversation.is_main() { limits::FORKS } else { limits::FORKS_OF_A_GUEST };
        limits::at_most("forks at once", self.of(&status.conversation).count() + 1, most)?;
        self.last_id += 1;
        let status = ForkStatus { id: self.last_id, ..status };
        self.running.insert(self.last_id, Running { status, cancel, records: Vec::new(), writing: String::new() });
        Ok(self.last_id)
    }

    pub fn remove(&mut self, id: u64) {
        self.running.remove(&id);
    }

    pub fn show(&mut self, id: u64, round: u32, records: Vec<Arc<Record>>) {
        if let Some(fork) = self.running.get_mut(&id) {
            (fork.status.round, fork.records, fork.writing) = (round, records, String::new());
        }
    }

    pub fn show_text(&mut self, id: u64, text: &str) {
        if let Some(fork) = self.running.get_mut(&id) {
            fork.writing.push_str(text);
        }
    }

    pub fn of(&self, conversation: &ConversationId) -> impl Iterator<Item = &ForkStatus> {
        self.running.values().map(|fork| &fork.status).filter(move |fork| fork.conversation == *conversation)
    }

    pub fn statuses(&self) -> Vec<ForkStatus> {
        self.running.values().map(|fork| fork.status.clone()).collect()
    }

    /// A running fork's context, with what the model is writing now at its end.
    pub fn records(&self, id: u64) -> Option<Vec<Arc<Record>>> {
        let fork = self.running.get(&id)?;
        let writing = (!fork.writing.is_empty()).then(|| Arc::new(Record::message(Role::Assistant, &fork.writing)));
        Some(fork.records.iter().cloned().chain(writing).collect())
    }

    /// Returns whether any was meant.
    pub fn cancel(&self, is_meant: impl Fn(&ForkStatus) -> bool) -> bool {
        self.running.values().filter(|fork| is_meant(&fork.status)).map(|fork| fork.cancel.cancel()).count() > 0
    }
}

//! All that stands in the model's window, and its size.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::estimate::{estimate_attachments, estimate_record};
use super::prefix::Prefix;
use crate::types::{Record, Role, SessionSpec};

pub(crate) struct Entry {
    pub id: u64,
    pub record: Arc<Record>,
    /// Without attachments, whose cost depends on the model.
    tokens: u64,
    /// It counts the same whatever the model and the settings, so sizing the context need not visit its record.
    is_plain: bool,
}

impl Entry {
    pub fn new(id: u64, record: Arc<Record>) -> Self {
        let is_plain = !record.is_reasoning() && record.blobs.is_empty();
        Self { id, tokens: estimate_record(&record), is_plain, record }
    }
}

/// What the provider said that the session held, up to and including an entry.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Count {
    pub through: u64,
    pub tokens: u64,
    pub reasoning: u64,
}

#[derive(Default)]
pub(crate) struct Context {
    pub sessions: Vec<SessionSpec>,
    pub prefix: Arc<Prefix>,
    pub head: Vec<Arc<Record>>,
    pub entries: Vec<Entry>,
    pub count: Option<Count>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Size {
    pub total: u64,
    /// The part of `total` that the provider counted.
    pub counted: u64,
    /// The estimate for the prefix, the tools and the head, which no handoff can shrink.
    pub fixed: u64,
    /// The estimate for the history.
    pub history: u64,
}

impl Context {
    pub fn records(&self) -> impl Iterator<Item = Arc<Record>> {
        self.entries.iter().map(|entry| entry.record.clone())
    }

    /// The given history behind the prefix and the head.
    pub fn snapshot(&self, history: impl IntoIterator<Item = Arc<Record>>) -> Vec<Arc<Record>> {
        let system = Arc::new(Record::message(Role::System, &*self.prefix.system));
        [system].into_iter().chain(self.head.iter().cloned()).chain(history).collect()
    }

    /// Entries that hold events and come after the last one that the model has answered.
    pub fn unseen(&self, seen: u64) -> impl Iterator<Item = &Entry> {
        let newer = self.entries.iter().rev().take_while(move |entry| entry.id > seen);
        newer.filter(|entry| !entry.record.events.is_empty())
    }

    pub fn unseen_tokens(&self, seen: u64) -> u64 {
        self.unseen(seen).map(|entry| entry.tokens).sum()
    }

    pub fn fixed_tokens(&self) -> u64 {
        self.prefix.tokens + self.head.iter().map(|record| estimate_record(record)).sum::<u64>()
    }

    pub fn size(&self, keep_thinking: bool, accepts: &[String]) -> Size {
        let sent = |entry: &Entry| match entry {
            Entry { is_plain: true, tokens, .. } => *tokens,
            Entry { record, .. } if !keep_thinking && record.is_reasoning() => 0,
            Entry { record, tokens, .. } => tokens + estimate_attachments(record, accepts),
        };
        let fixed = self.fixed_tokens();
        let history = self.entries.iter().map(sent).sum();
        let Some(count) = self.count else { return Size { total: fixed + history, counted: 0, fixed, history } };
        let counted = count.tokens.saturating_sub(if keep_thinking { 0 } else { count.reasoning });
        let later: u64 = self.entries.iter().rev().take_while(|entry| entry.id > count.through).map(sent).sum();
        Size { total: counted + later, counted, fixed, history }
    }
}

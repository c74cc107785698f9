//! The main session as the model will get it, and its size.

mod estimate;
mod frame;
mod pairing;
mod refusal;
mod tail;

use std::sync::Arc;

use sha2::{Digest, Sha256};

pub(crate) use estimate::{estimate_event, estimate_record, estimate_whole};
pub use estimate::{estimate_request, estimate_text, estimate_tool};
pub(crate) use frame::{delivery_records, fold};
pub(crate) use pairing::repair_pairing;
pub(crate) use refusal::{Refusals, SentPictures, Trial};
pub(crate) use tail::{fit_all, fit_tail};

use crate::bot::Core;
use crate::mounts::ToolTable;
use crate::plugin::{Segment, SessionSpec};
use crate::record::{Record, Role};
use crate::tool::ToolSchema;

/// The system text and the tool table, which change together.
#[derive(Default)]
pub(crate) struct Prefix {
    pub segments: Vec<Segment>,
    pub system: Arc<str>,
    pub table: ToolTable,
    pub tools: Arc<[ToolSchema]>,
    pub system_hash: String,
    pub tools_hash: String,
    tokens: u64,
}

impl Prefix {
    pub fn new(segments: Vec<Segment>, all_tools: &ToolTable, main: &SessionSpec) -> Self {
        let texts: Vec<_> =
            segments.iter().map(|segment| segment.text.trim()).filter(|text| !text.is_empty()).collect();
        let system: Arc<str> = texts.join("\n\n").into();
        let table = all_tools.choose(&main.tools);
        let tools = table.schemas();
        let tokens = estimate::PER_RECORD + estimate_text(&system) + tools.iter().map(estimate_tool).sum::<u64>();
        let (system_hash, tools_hash) = (fingerprint(&system), fingerprint(&tools));
        Self { segments, system, table, tools, system_hash, tools_hash, tokens }
    }
}

pub(crate) fn fingerprint(value: &impl serde::Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..6])
}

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
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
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

#[derive(Clone, Copy, Debug)]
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

    fn size(&self, keep_thinking: bool, accepts: &[String]) -> Size {
        let sent = |entry: &Entry| match entry {
            Entry { is_plain: true, tokens, .. } => *tokens,
            Entry { record, .. } if !keep_thinking && record.is_reasoning() => 0,
            Entry { record, tokens, .. } => tokens + estimate::estimate_attachments(record, accepts),
        };
        let fixed = self.prefix.tokens + self.head.iter().map(|record| estimate_record(record)).sum::<u64>();
        let history = self.entries.iter().map(sent).sum();
        let Some(count) = self.count else { return Size { total: fixed + history, counted: 0, fixed, history } };
        let counted = count.tokens.saturating_sub(if keep_thinking { 0 } else { count.reasoning });
        let later: u64 = self.entries.iter().rev().take_while(|entry| entry.id > count.through).map(sent).sum();
        Size { total: counted + later, counted, fixed, history }
    }
}

impl Core {
    pub(crate) fn context_size(&self) -> Size {
        let accepts = self.model().map(|model| model.facts().accepts).unwrap_or_default();
        let keep_thinking = self.settings.lock().keep_past_thinking;
        self.context.lock().size(keep_thinking, &accepts)
    }

    pub(crate) fn hard_tokens(&self) -> Option<u64> {
        self.model().ok()?.facts().hard_tokens()
    }
}

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::estimate::{PER_RECORD, estimate_text, estimate_tool};
use crate::mounts::table::ToolTable;
use crate::types::{Segment, ToolSchema};

/// The system text and the tool table, which change together.
#[derive(Default)]
pub(crate) struct Prefix {
    pub segments: Vec<Segment>,
    pub system: Arc<str>,
    pub table: ToolTable,
    pub tools: Arc<[ToolSchema]>,
    pub system_hash: String,
    pub tools_hash: String,
    pub tokens: u64,
}

impl Prefix {
    pub fn new(segments: Vec<Segment>, table: ToolTable) -> Self {
        let texts: Vec<_> =
            segments.iter().map(|segment| segment.text.trim()).filter(|text| !text.is_empty()).collect();
        let system: Arc<str> = texts.join("\n\n").into();
        let tools = table.schemas();
        let tokens = PER_RECORD + estimate_text(&system) + tools.iter().map(estimate_tool).sum::<u64>();
        let (system_hash, tools_hash) = (fingerprint(&system), fingerprint(&tools));
        Self { segments, system, table, tools, system_hash, tools_hash, tokens }
    }
}

/// The segments that a conversation had when it went to sleep, where its Persona would by then have given others, such
/// as for what it has written to Memory. They stand on waking unless something has changed meanwhile.
#[derive(Serialize, Deserialize)]
pub(crate) struct KeptPrefix {
    pub segments: Vec<Segment>,
    /// The hash of the system text that the Persona would have given.
    pub in_place_of: String,
}

pub(crate) fn fingerprint(value: &impl serde::Serialize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..6])
}

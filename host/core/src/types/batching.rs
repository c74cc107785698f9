//! What decides when waiting events are due.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Batching {
    pub quiet_gap_ms: u32,
    /// The quiet gap after an event that addresses the bot. People often send one thought as several messages.
    pub burst_gap_ms: u32,
    pub min_age_ms: u32,
    pub max_age_ms: u32,
    pub max_size: u32,
}

impl Default for Batching {
    fn default() -> Self {
        Self { quiet_gap_ms: 2500, burst_gap_ms: 1500, min_age_ms: 0, max_age_ms: 15_000, max_size: 100 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub id: String,
    pub keyword: Option<String>,
    pub overflow_limit: u32,
}

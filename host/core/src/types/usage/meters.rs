use serde::{Deserialize, Serialize};

/// Token counts. One that the provider did not report is unknown, never zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meters {
    /// All input: `cached_input + uncached_input`.
    pub input: Option<u64>,
    pub cached_input: Option<u64>,
    /// Includes `cache_write`.
    pub uncached_input: Option<u64>,
    pub cache_write: Option<u64>,
    /// Includes `reasoning`.
    pub output: Option<u64>,
    pub reasoning: Option<u64>,
}

impl Meters {
    pub fn total(&self) -> Option<u64> {
        Some(self.input?.saturating_add(self.output?))
    }

    /// Adds what is known. A meter stays unknown only if neither side has it.
    pub fn add(&mut self, other: &Self) {
        let pairs = [
            (&mut self.input, other.input),
            (&mut self.cached_input, other.cached_input),
            (&mut self.uncached_input, other.uncached_input),
            (&mut self.cache_write, other.cache_write),
            (&mut self.output, other.output),
            (&mut self.reasoning, other.reasoning),
        ];
        for (sum, more) in pairs {
            if let Some(more) = more {
                *sum = Some(sum.unwrap_or(0).saturating_add(more));
            }
        }
    }
}

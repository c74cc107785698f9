use chrono_tz::Tz;

use super::batching::Batching;
use crate::types::usage::Caps;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub zone: Tz,
    pub batching: Batching,
    pub keep_past_thinking: bool,
    pub caps: Caps,
}

impl Default for Settings {
    fn default() -> Self {
        Self { zone: Tz::UTC, batching: Batching::default(), keep_past_thinking: true, caps: Caps::default() }
    }
}

use std::time::Duration;

use chrono_tz::Tz;

use super::batching::Batching;
use crate::types::usage::Caps;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub zone: Tz,
    pub batching: Batching,
    pub keep_past_thinking: bool,
    pub caps: Caps,
    pub guests: GuestSettings,
}

impl Default for Settings {
    fn default() -> Self {
        let (batching, caps, guests) = Default::default();
        Self { zone: Tz::UTC, batching, keep_past_thinking: true, caps, guests }
    }
}

/// What the conversations other than `main` may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuestSettings {
    pub turns_at_once: u32,
    pub awake_at_once: u32,
    /// It holds for the whole bot too.
    pub sleep_after: Duration,
    /// Of each cap, for one guest.
    pub share_percent: u32,
    /// Of each cap, for all guests together.
    pub all_percent: u32,
}

impl Default for GuestSettings {
    fn default() -> Self {
        let sleep_after = Duration::from_secs(300);
        Self { turns_at_once: 8, awake_at_once: 64, sleep_after, share_percent: 10, all_percent: 80 }
    }
}

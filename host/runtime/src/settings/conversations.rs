//! `[conversations]` in `bot.toml`: what guests may take, and when they and the bot sleep.

use std::ops::RangeInclusive;
use std::time::Duration;

use insula_core::GuestSettings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConversationSettings {
    pub turns_at_once: u32,
    pub awake_at_once: u32,
    pub sleep_after_seconds: u32,
    pub guest_share_percent: u32,
    pub all_guests_percent: u32,
    pub bot_sleeps: bool,
}

impl Default for ConversationSettings {
    fn default() -> Self {
        let usual = GuestSettings::default();
        Self {
            turns_at_once: usual.turns_at_once,
            awake_at_once: usual.awake_at_once,
            sleep_after_seconds: usual.sleep_after.as_secs().try_into().unwrap_or(u32::MAX),
            guest_share_percent: usual.share_percent,
            all_guests_percent: usual.all_percent,
            bot_sleeps: true,
        }
    }
}

impl ConversationSettings {
    pub const TURNS_AT_ONCE: RangeInclusive<u32> = 1..=256;
    pub const AWAKE_AT_ONCE: RangeInclusive<u32> = 1..=1024;
    pub const SLEEP_AFTER_SECONDS: RangeInclusive<u32> = 0..=7 * 24 * 3600;
    pub const PERCENT: RangeInclusive<u32> = 1..=100;

    /// Gives the key that is wrong, and why.
    pub(super) fn check(&self) -> Result<(), (&'static str, String)> {
        for (key, value, bounds) in [
            ("turns_at_once", self.turns_at_once, Self::TURNS_AT_ONCE),
            ("awake_at_once", self.awake_at_once, Self::AWAKE_AT_ONCE),
            ("sleep_after_seconds", self.sleep_after_seconds, Self::SLEEP_AFTER_SECONDS),
            ("guest_share_percent", self.guest_share_percent, Self::PERCENT),
            ("all_guests_percent", self.all_guests_percent, Self::PERCENT),
        ] {
            if !bounds.contains(&value) {
                let (least, most) = bounds.into_inner();
                return Err((key, format!("`{key}` must be from {least} to {most}, not {value}")));
            }
        }
        Ok(())
    }

    pub(super) fn for_core(&self) -> GuestSettings {
        GuestSettings {
            turns_at_once: self.turns_at_once,
            awake_at_once: self.awake_at_once,
            sleep_after: Duration::from_secs(self.sleep_after_seconds.into()),
            share_percent: self.guest_share_percent,
            all_percent: self.all_guests_percent,
        }
    }
}

//! Wall time, and its reading in a bot's zone.

use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveDateTime, Offset, SecondsFormat, TimeDelta, TimeZone};
use chrono_tz::Tz;
use tokio::time::Instant;

use super::error::{Error, Result};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

/// One moment on both clocks. Waiting is measured on the steady one, and what is stored or shown on the wall's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    pub instant: Instant,
    pub wall: Millis,
}

impl Now {
    /// A time that has passed gives this moment.
    pub fn instant_at(self, wall: Millis) -> Instant {
        self.instant + Duration::from_millis(wall.saturating_sub(self.wall).max(0) as u64)
    }

    /// When to look whether a time has come. The wall clock jumps when a machine sleeps or is set, so that is soon.
    pub fn next_look_for(self, wall: Millis) -> Instant {
        self.instant_at(wall.min(self.wall + 30_000))
    }

    pub fn wall_at(self, instant: Instant) -> Millis {
        self.wall + instant.saturating_duration_since(self.instant).as_millis() as Millis
    }
}

/// Instants outside the years 1 to 9999 are clamped into them.
pub fn zoned(ts: Millis, zone: Tz) -> DateTime<Tz> {
    let ts = ts.clamp(-62_135_510_400_000, 253_402_214_400_000);
    DateTime::from_timestamp_millis(ts).unwrap_or_default().with_timezone(&zone)
}

/// ISO 8601, with milliseconds and the zone's offset.
pub fn iso_time(ts: Millis, zone: Tz) -> String {
    zoned(ts, zone).to_rfc3339_opts(SecondsFormat::Millis, false)
}

/// A time that occurs twice gives the first. One that a clock change skips moves forward by the length of the gap.
pub fn instant_of(local: NaiveDateTime, zone: Tz) -> Millis {
    if let Some(time) = zone.from_local_datetime(&local).earliest() {
        return time.timestamp_millis();
    }
    let day_before = local.checked_sub_signed(TimeDelta::days(1)).unwrap_or(local);
    let offset_before_gap = zone.offset_from_utc_datetime(&day_before).fix().local_minus_utc();
    local.and_utc().timestamp_millis() - Millis::from(offset_before_gap) * 1000
}

/// Reads a query's time bound. With no offset it is in the bot's zone; a bare date as an upper bound means its end.
pub fn parse_bound(text: &str, zone: Tz, upper: bool) -> Result<Millis> {
    // An unescaped `+` in a query string arrives as a space.
    let text = text.trim();
    let restored = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    for candidate in [Some(text), restored.as_deref()].into_iter().flatten() {
        let parsed = DateTime::parse_from_rfc3339(candidate)
            .or_else(|_| DateTime::parse_from_str(candidate, "%Y-%m-%dT%H:%M%#z"));
        if let Ok(time) = parsed {
            return Ok(time.timestamp_millis());
        }
    }
    for format in ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"] {
        if let Ok(local) = NaiveDateTime::parse_from_str(text, format) {
            return Ok(instant_of(local, zone));
        }
    }
    match NaiveDate::parse_from_str(text, "%Y-%m-%d") {
        Ok(day) if upper => Ok(instant_of(day.succ_opt().unwrap_or(day).into(), zone) - 1),
        Ok(day) => Ok(instant_of(day.into(), zone)),
        Err(_) => Err(Error::invalid(format!("{text:?} is not a time; write it like 2026-03-05 or 2026-03-05T08:30"))),
    }
}

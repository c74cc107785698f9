//! Wall-clock times in the bot's zone.

use chrono::{DateTime, Datelike, NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use insula_sdk::{Error, Instant, Result, clock};

pub const MINUTE: i64 = 60_000;
const DATE_AND_TIME: &str = "%Y-%m-%d %H:%M";

pub trait Zone {
    fn local(&self, at: Instant) -> Result<NaiveDateTime>;
    /// A repeated time gives the first, and a skipped one moves past the gap.
    fn instant(&self, local: NaiveDateTime) -> Result<Instant>;
}

pub struct BotZone;

impl Zone for BotZone {
    fn local(&self, at: Instant) -> Result<NaiveDateTime> {
        shifted(at, i64::from(clock::to_local(at)?.offset_seconds) * 1000)
    }

    fn instant(&self, local: NaiveDateTime) -> Result<Instant> {
        let [month, day, hour, minute, second] =
            [local.month(), local.day(), local.hour(), local.minute(), local.second()].map(|part| part as u8);
        clock::from_local(clock::LocalTime { year: local.year(), month, day, hour, minute, second })
    }
}

fn out_of_range() -> Error {
    Error::Invalid("that time is out of range".into())
}

fn shifted(at: Instant, offset_ms: i64) -> Result<NaiveDateTime> {
    DateTime::from_timestamp_millis(at.saturating_add(offset_ms)).map(|time| time.naive_utc()).ok_or_else(out_of_range)
}

/// Such as `Thu 2026-03-05 08:30`.
pub fn with_weekday(at: Instant) -> String {
    BotZone.local(at).map_or_else(|_| "unknown time".into(), |local| local.format("%a %Y-%m-%d %H:%M").to_string())
}

pub fn duration(ms: i64) -> String {
    let seconds = ms.max(0) / 1000;
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60) {
        (0, 0, 0) => format!("{seconds} s"),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

pub fn after_minutes(now: Instant, minutes: f64) -> Result<Instant> {
    if minutes > 0.0 {
        Ok(now.saturating_add((minutes * MINUTE as f64) as i64))
    } else {
        Err(Error::Invalid("the minutes must be more than 0".into()))
    }
}

/// The first time after `after` that the wall clock shows `time`, counting each day once.
pub fn next_daily(zone: &impl Zone, time: NaiveTime, after: Instant) -> Result<Instant> {
    let today = zone.local(after)?.date();
    // A clock change can push yesterday's time past midnight.
    for days in -1..=2 {
        let day = today.checked_add_signed(TimeDelta::days(days)).ok_or_else(out_of_range)?;
        let at = zone.instant(day.and_time(time))?;
        if at > after {
            return Ok(at);
        }
    }
    Err(out_of_range())
}

/// Reads `HH:MM`, meaning the next such time, or a date and a time. Returns the instant and the time as written.
pub fn parse(zone: &impl Zone, text: &str, now: Instant) -> Result<(Instant, NaiveTime)> {
    let text = text.trim().replacen('T', " ", 1);
    for format in ["%H:%M", "%H:%M:%S"] {
        if let Ok(time) = NaiveTime::parse_from_str(&text, format) {
            return Ok((next_daily(zone, time, now)?, time));
        }
    }
    for format in [DATE_AND_TIME, "%Y-%m-%d %H:%M:%S"] {
        if let Ok(local) = NaiveDateTime::parse_from_str(&text, format) {
            return Ok((zone.instant(local)?, local.time()));
        }
    }
    Err(Error::Invalid("write the time as HH:MM or YYYY-MM-DD HH:MM, in local time with no offset".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 60 * MINUTE;

    fn utc(text: &str) -> Instant {
        NaiveDateTime::parse_from_str(text, DATE_AND_TIME).unwrap().and_utc().timestamp_millis()
    }

    /// Central Europe in 2026.
    struct Berlin;

    fn offset(at: Instant) -> i64 {
        if (utc("2026-03-29 01:00")..utc("2026-10-25 01:00")).contains(&at) { 2 * HOUR } else { HOUR }
    }

    impl Zone for Berlin {
        fn local(&self, at: Instant) -> Result<NaiveDateTime> {
            shifted(at, offset(at))
        }

        fn instant(&self, local: NaiveDateTime) -> Result<Instant> {
            let in_summer = local.and_utc().timestamp_millis() - 2 * HOUR;
            Ok(if offset(in_summer) == 2 * HOUR { in_summer } else { in_summer + HOUR })
        }
    }

    fn next(after: &str) -> Instant {
        next_daily(&Berlin, NaiveTime::from_hms_opt(2, 30, 0).unwrap(), utc(after)).unwrap()
    }

    #[test]
    fn a_time_that_spring_skips_still_comes_that_day() {
        assert_eq!(next("2026-03-28 01:30"), utc("2026-03-29 01:30"));
        assert_eq!(next("2026-03-29 01:30"), utc("2026-03-30 00:30"));
    }

    #[test]
    fn a_time_that_autumn_repeats_comes_once() {
        assert_eq!(next("2026-10-24 00:30"), utc("2026-10-25 00:30"));
        assert_eq!(next("2026-10-25 00:30"), utc("2026-10-26 01:30"));
    }

    #[test]
    fn times_are_read_in_the_zone() {
        let read = |text: &str| parse(&Berlin, text, utc("2026-01-10 12:00")).map(|(at, _)| at).ok();
        assert_eq!(read("8:00"), Some(utc("2026-01-11 07:00")));
        assert_eq!(read("2026-07-01T08:00"), Some(utc("2026-07-01 06:00")));
        assert_eq!(read("25:00"), None);
        assert_eq!(read("明天"), None);
    }
}

//! A bot's time zone, and the system's.

use std::sync::Once;

use chrono::{Offset, Utc};
use chrono_tz::{TZ_VARIANTS, Tz};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::spelling::closest;

pub(super) fn named<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Tz>, D::Error> {
    of_setting(String::deserialize(from)?.trim()).map(Some).map_err(D::Error::custom)
}

/// A name, or whole hours ahead of UTC, for which the zones' own names have the opposite sign.
fn of_setting(name: &str) -> Result<Tz, String> {
    let minutes = minutes_ahead(name);
    let fixed = || {
        let hours = minutes.filter(|minutes| minutes % 60 == 0)? / 60;
        format!("Etc/GMT{:+}", -hours).parse().ok()
    };
    Tz::from_str_insensitive(name).ok().or_else(fixed).ok_or_else(|| {
        let names = || TZ_VARIANTS.iter().map(|zone| zone.name());
        let place = format!("/{}", name.rsplit('/').next().unwrap_or(name).replace(' ', "_").to_lowercase());
        let like = match minutes {
            Some(minutes) => place_ahead_by(minutes),
            None => names().find(|zone| zone.to_lowercase().ends_with(&place)).or_else(|| closest(name, names())),
        };
        format!("{name:?} is not a time zone; write one such as {:?}", like.unwrap_or("Europe/Berlin"))
    })
}

/// As in `UTC+1`, `GMT-05:00` and `+0530`.
fn minutes_ahead(name: &str) -> Option<i32> {
    let name = name.to_uppercase().replace(' ', "").replace('\u{2212}', "-");
    let offset = name.strip_prefix("UTC").or(name.strip_prefix("GMT")).unwrap_or(&name);
    let (sign, time) =
        offset.strip_prefix('+').map(|time| (1, time)).or(offset.strip_prefix('-').map(|time| (-1, time)))?;
    let unparted = time.split_at_checked(2).filter(|_| time.len() == 4);
    let (hours, minutes) = time.split_once(':').or(unparted).unwrap_or((time, "0"));
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    Some(sign * (i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes)))
}

fn place_ahead_by(minutes: i32) -> Option<&'static str> {
    let is_ahead = |zone: &&Tz| Utc::now().with_timezone(*zone).offset().fix().local_minus_utc() == minutes * 60;
    TZ_VARIANTS.iter().find(is_ahead).map(|zone| zone.name())
}

/// As for other programs, `TZ` comes before the machine's setting.
pub(super) fn of_system() -> Tz {
    let of_machine = || iana_time_zone::get_timezone().ok().and_then(|name| name.parse().ok()).unwrap_or(Tz::UTC);
    let variable = std::env::var("TZ").ok().filter(|value| !value.ends_with("/etc/localtime"));
    let Some(value) = variable else { return of_machine() };
    of_variable(&value).unwrap_or_else(|| {
        static TOLD: Once = Once::new();
        let (zone, advice) = (of_machine(), "set it to a name such as Europe/Berlin");
        TOLD.call_once(|| tracing::warn!("TZ={value:?} names no time zone, so {zone} is used; {advice}"));
        zone
    })
}

/// A name, the path of a zone's file, or whole hours west of Greenwich after some letters, as in `JST-9`.
fn of_variable(value: &str) -> Option<Tz> {
    let name = value.trim().trim_start_matches(':').rsplit("zoneinfo/").next()?;
    let fixed = || {
        let hours: i8 = name.trim_start_matches(|c: char| c.is_ascii_alphabetic()).parse().ok()?;
        format!("Etc/GMT{hours:+}").parse().ok()
    };
    if name.is_empty() { Some(Tz::UTC) } else { Tz::from_str_insensitive(name).ok().or_else(fixed) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_read_as_people_mean_it() {
        for (setting, hours) in
            [("UTC+1", 1), ("utc -5", -5), ("GMT+08:00", 8), ("+0900", 9), ("UTC\u{2212}3", -3), ("UTC+0", 0)]
        {
            let now = Utc::now().with_timezone(&of_setting(setting).unwrap());
            assert_eq!(now.offset().fix().local_minus_utc(), hours * 3600, "{setting}");
        }
    }

    #[test]
    fn what_is_no_zone_is_refused_with_one_that_may_be_meant() {
        for (setting, meant) in [
            ("UTC+5:45", "Asia/Kathmandu"),
            ("UTC+25", "Europe/Berlin"),
            ("new york", "America/New_York"),
            ("Europe/Tokyo", "Asia/Tokyo"),
            ("Europe/Pariss", "Europe/Paris"),
        ] {
            let why = of_setting(setting).unwrap_err();
            assert!(why.contains(meant), "{why}");
        }
    }

    #[test]
    fn reads_the_variable_in_its_usual_forms() {
        for (value, zone) in [
            ("America/New_York", Some("America/New_York")),
            (":Asia/Tokyo", Some("Asia/Tokyo")),
            (":/usr/share/zoneinfo/Europe/Berlin", Some("Europe/Berlin")),
            ("EST5EDT", Some("EST5EDT")),
            ("CST-8", Some("Etc/GMT-8")),
            ("", Some("UTC")),
            ("Mars/Olympus", None),
        ] {
            assert_eq!(of_variable(value).map(|zone| zone.name()), zone, "{value}");
        }
    }
}

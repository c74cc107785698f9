//! A bot's time zone, and the system's.

use std::sync::Once;

use chrono_tz::Tz;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::closest;

pub(super) fn named<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Tz>, D::Error> {
    let name = String::deserialize(from)?;
    Tz::from_str_insensitive(name.trim()).map(Some).map_err(|_| {
        let like = closest(&name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name())).unwrap_or("Europe/Berlin");
        D::Error::custom(format!("{name:?} is not a time zone; write one such as {like:?}"))
    })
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

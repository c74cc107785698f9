//! Fits outside text into an event or a result. Lengths are in characters.

use crate::{Instant, clock};

/// Splits after so many characters, or at the end.
pub fn split(text: &str, chars: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(chars).map_or(text.len(), |(index, _)| index))
}

/// Ends with `…` if anything was cut.
pub fn shorten(text: &str, chars: usize) -> String {
    match split(text, chars) {
        (whole, "") => whole.into(),
        (start, _) => format!("{start}…"),
    }
}

pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters from `offset` on, and a line that tells the model how to get the rest.
pub fn page(text: &str, offset: usize, limit: usize) -> String {
    let total = text.chars().count();
    match split(split(text, offset).1, limit) {
        ("", _) => format!("[Nothing here: the text has {total} characters.]"),
        (shown, "") => shown.into(),
        (shown, _) => format!("{shown}\n[Cut at character {0} of {total}. Go on with offset={0}.]", offset + limit),
    }
}

/// In the bot's zone, such as `2026-03-05 08:30`.
pub fn stamp(time: Instant) -> String {
    let Ok(clock::ZonedTime { local: at, .. }) = clock::to_local(time) else { return "unknown time".into() };
    format!("{:04}-{:02}-{:02} {:02}:{:02}", at.year, at.month, at.day, at.hour, at.minute)
}

/// The FNV-1a hash, which is the same in every build and so can be stored. It is no defence against forgery.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xCBF2_9CE4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3))
}

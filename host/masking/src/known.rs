//! Finds known values in a text, however they are quoted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

pub const MASK: &str = "[masked]";
/// Masking a shorter value would riddle the text, and so give it away.
pub const SHORTEST: usize = 4;
/// As in a URL inside JSON, or JSON inside JSON.
const LAYERS_OF_ESCAPES: u8 = 2;

/// Reads one escape at the start of a text: what it stands for, and its length.
type Escape = fn(&[u8]) -> Option<(Vec<u8>, usize)>;

fn percent_escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    Some((hex::decode(text.strip_prefix(b"%")?.get(..2)?).ok()?, 3))
}

fn json_escape(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    text.strip_prefix(b"\\")?;
    [2, 6, 12].into_iter().find_map(|length| {
        let quoted = [b"\"".as_slice(), text.get(..length)?, b"\"".as_slice()].concat();
        Some((serde_json::from_slice::<char>(&quoted).ok()?.to_string().into_bytes(), length))
    })
}

/// The text without its escapes, and where in the original each byte, and the end, is. None if it has no escapes.
fn unescape(text: &[u8], escape: Escape) -> Option<(Vec<u8>, Vec<usize>)> {
    (0..text.len()).find_map(|at| escape(&text[at..]))?;
    let (mut plain, mut places, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let length = match escape(&text[at..]) {
            Some((bytes, length)) => {
                plain.extend(bytes);
                length
            }
            None => {
                plain.push(text[at]);
                1
            }
        };
        places.resize(plain.len(), at);
        at += length;
    }
    places.push(at);
    Some((plain, places))
}

/// The value, as a form writes it, and its base64 at each of the three places that it can have in a longer text.
fn forms(value: &str) -> Vec<Vec<u8>> {
    let mut forms = vec![value.as_bytes().to_vec(), value.replace(' ', "+").into_bytes()];
    for before in 0..3 {
        let bytes = [&[0u8; 2][..before], value.as_bytes()].concat();
        // The letters at either end also hold bits of its neighbours.
        let own = (before * 8).div_ceil(6)..bytes.len() * 8 / 6;
        for engine in [&BASE64_STANDARD_NO_PAD, &BASE64_URL_SAFE_NO_PAD] {
            forms.extend(engine.encode(&bytes).as_bytes().get(own.clone()).map(<[u8]>::to_vec));
        }
    }
    forms
}

/// By their first bytes. An automaton would have to be built anew for each bot that starts.
#[derive(Default)]
pub struct Known(BTreeMap<u32, BTreeSet<Vec<u8>>>);

fn start(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk::<SHORTEST>().copied().map(u32::from_be_bytes)
}

/// The length of the longest that starts the text. A plugin can store thousands that begin alike, so none is tried in turn.
fn longest_start(alike: &BTreeSet<Vec<u8>>, mut text: &[u8]) -> Option<usize> {
    loop {
        let nearest = alike.range::<[u8], _>((Unbounded, Included(text))).next_back()?;
        if text.starts_with(nearest) {
            return Some(nearest.len());
        }
        text = &text[..nearest.iter().zip(text).take_while(|(one, other)| one == other).count()];
    }
}

impl Known {
    pub fn add(&mut self, value: &str) {
        for form in forms(value) {
            let Some(start) = start(&form) else { continue };
            self.0.entry(start).or_default().insert(form);
        }
    }

    pub fn remove(&mut self, value: &str) {
        for form in forms(value) {
            let Some(start) = start(&form) else { continue };
            let alike = self.0.entry(start).or_default();
            alike.remove(&form);
            if alike.is_empty() {
                self.0.remove(&start);
            }
        }
    }

    fn find(&self, text: &[u8], layers: u8) -> Vec<Range<usize>> {
        let longest_at = |at: usize| {
            let alike = self.0.get(&start(&text[at..])?)?;
            longest_start(alike, &text[at..]).map(|length| at..at + length)
        };
        let mut found: Vec<_> = (0..text.len()).filter_map(longest_at).collect();
        let escapes: &[Escape] = if layers > 0 { &[percent_escape, json_escape] } else { &[] };
        for (plain, places) in escapes.iter().filter_map(|escape| unescape(text, *escape)) {
            found.extend(self.find(&plain, layers - 1).into_iter().map(|range| places[range.start]..places[range.end]));
        }
        found
    }

    /// Values that overlap become one mask, so that neither keeps an end.
    pub fn mask(&self, text: &str) -> String {
        let text = text.as_bytes();
        let mut found = self.find(text, LAYERS_OF_ESCAPES);
        found.sort_by_key(|range| range.start);
        let (mut masked, mut done) = (Vec::<u8>::with_capacity(text.len()), 0);
        for range in found {
            if range.start >= done {
                masked.extend(&text[done..range.start]);
                masked.extend(MASK.as_bytes());
            }
            done = done.max(range.end);
        }
        masked.extend(&text[done..]);
        String::from_utf8_lossy(&masked).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    fn knowing(values: &[&str]) -> Known {
        let mut known = Known::default();
        values.iter().for_each(|value| known.add(value));
        known
    }

    #[test]
    fn a_value_is_found_under_any_escapes() {
        let known = knowing(&["p/é \"<😀"]);
        for quoted in [
            "p/é \"<😀",
            r#"p/é \"<😀"#,
            r#"p\/\u00e9 \"\u003C\ud83d\ude00"#,
            r#"p/é \\\"<😀"#,
            "p%2F%C3%A9%20%22%3C%F0%9F%98%80",
            "%70/%c3%a9+%22<😀",
            "p%252Fé%2520%2522<😀",
            r"p\/é%20%22<😀",
        ] {
            assert_eq!(known.mask(&format!("密 100% {quoted}钥\\")), "密 100% [masked]钥\\", "{quoted}");
        }
    }

    #[test]
    fn a_value_is_found_anywhere_in_base64() {
        let known = knowing(&["open>>>sesame???"]);
        for user in ["", "a:", "ab:", "abc:"] {
            let masked = known.mask(&BASE64_STANDARD.encode(format!("{user}open>>>sesame???")));
            let (before, after) = masked.split_once(MASK).expect("it is masked");
            assert!(before.len() <= (user.len() * 8).div_ceil(6) && after.len() <= 3, "{masked}");
        }
    }

    #[test]
    fn a_value_is_found_among_others_that_begin_like_it() {
        let known = knowing(&["abcd", "abcd-1", "abcd-22", "abcd-23"]);
        assert_eq!(known.mask("abcd-24 abcd-22 abcd-0 abcd-2"), "[masked]-24 [masked] [masked]-0 [masked]-2");
    }

    #[test]
    fn overlapping_values_keep_no_end() {
        let known = knowing(&["abcd", "abcdefgh", "ghijkl"]);
        assert_eq!(known.mask("-abcdefghijkl-abcd-abc"), "-[masked]-[masked]-abc");
    }
}

//! Keeps the secrets that the process has seen out of what it shows.
//!
//! Whoever reads a secret calls `remember`, and text passes through `mask` where it comes in from a plugin or a
//! provider, and where it goes out to a log, a report or an export. There is one list for the process, as there is
//! one log.
//!
//! Only whole values are found. Whoever can have a text of their own masked and read the result could otherwise
//! guess a secret letter by letter. For the same reason nothing is masked on its way back to a plugin or a stranger.

mod known;
mod pasted;
mod suspects;

use std::sync::LazyLock;

use parking_lot::RwLock;
use serde_json::Value;

use crate::known::Known;
pub use crate::known::MASK;
pub use crate::pasted::unwrap_pasted;
use crate::suspects::Suspects;

/// How far past a cut `mask_start` looks for the end of a secret.
const OVERHANG_CHARS: usize = 8 << 10;

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);

fn remember_all(suspects: Suspects) {
    let mut known = KNOWN.write();
    suspects.into_iter().for_each(|secret| known.add(&secret));
}

/// A value that is surely a secret. It stays masked after it has been replaced.
pub fn remember(secret: &str) {
    remember_all(Suspects::of_secret(secret));
}

/// Undoes `remember`, but for what the secret has in common with those that are `kept`.
pub fn forget<'a>(secret: &str, kept: impl Iterator<Item = &'a str>) {
    let kept: Vec<String> = kept.flat_map(Suspects::of_secret).collect();
    let mut known = KNOWN.write();
    Suspects::of_secret(secret).into_iter().for_each(|secret| known.remove(&secret));
    kept.iter().for_each(|secret| known.add(secret));
}

/// Whatever in these settings is a credential by its name, its place or its look, or by their JSON Schema.
pub fn remember_settings(settings: &Value, schema: Option<&Value>) {
    remember_all(Suspects::in_settings(settings, schema));
}

/// Whatever is a credential by its name or its look in text that could not be parsed.
pub fn remember_text(text: &str) {
    remember_all(Suspects::in_text(text));
}

/// For what should be the name of a secret and names none. Many keys would do as names, and people paste them there.
pub fn remember_unknown_name(name: &str) {
    if name.contains(|c: char| c.is_ascii_lowercase()) {
        remember_text(name);
    }
}

pub fn mask(text: &str) -> String {
    KNOWN.read().mask(text)
}

/// The first characters of the masked text. Cutting it first could leave the start of a secret.
pub fn mask_start(text: &str, chars: usize) -> String {
    let start: String = text.chars().take(chars.saturating_add(OVERHANG_CHARS)).collect();
    mask(&start).chars().take(chars).collect()
}

/// Masks every string, and the names of members. Returns whether anything changed.
pub fn mask_json(value: &mut Value) -> bool {
    let mut changed = false;
    match value {
        Value::String(text) => {
            let masked = mask(text);
            changed = masked != *text;
            *text = masked;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| changed |= mask_json(item)),
        Value::Object(members) => {
            for (name, mut member) in std::mem::take(members) {
                let masked = mask(&name);
                changed |= mask_json(&mut member) || masked != name;
                members.insert(masked, member);
            }
        }
        _ => {}
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_leaves_no_part_of_a_secret() {
        remember("cut-in-the-middle");
        assert_eq!(mask_start("it said cut-in-the-middle", 14), "it said [maske");
    }

    #[test]
    fn forgetting_a_secret_keeps_what_another_shares() {
        remember("the older line\nthe shared line");
        forget("the older line\nthe shared line", ["the shared line"].into_iter());
        assert_eq!(mask("the older line, the shared line"), "the older line, [masked]");
    }
}

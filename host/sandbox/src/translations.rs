//! A plugin's words for the operator in other languages. Each language is a custom section, which hosts that do not
//! know it pass over. The console applies them, so nothing here reaches a model.

use std::collections::{BTreeMap, BTreeSet};

use insula_core::{Error, Result, limits};
use wasmparser::{Parser, Payload};

/// Before the language, in a section's name.
pub const TRANSLATIONS_SECTION: &str = "insula-translations:";
const TRANSLATIONS_BYTES: usize = 256 << 10;

/// By the English text.
pub type Translations = BTreeMap<String, String>;

/// Each language that a component has, with its JSON.
pub fn translation_sections(component: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    Parser::new(0).parse_all(component).map_while(Result::ok).filter_map(|payload| match payload {
        Payload::CustomSection(section) => Some((section.name().strip_prefix(TRANSLATIONS_SECTION)?, section.data())),
        _ => None,
    })
}

pub fn parse_translations(language: &str, json: &[u8]) -> Result<Translations> {
    if !(2..=3).contains(&language.len()) || !language.bytes().all(|letter| letter.is_ascii_lowercase()) {
        return Err(Error::invalid(format!(
            "{language:?} is not a language; use 2 or 3 lower-case letters, such as `zh`"
        )));
    }
    limits::fits("the file", json.len(), TRANSLATIONS_BYTES)?;
    let translations: Translations = serde_json::from_slice(json)
        .map_err(|why| Error::invalid(format!("it is not a JSON object from English texts to translations: {why}")))?;
    for (english, translation) in &translations {
        if translation.trim().is_empty() {
            return Err(Error::invalid(format!("the translation of {english:?} is empty")));
        }
        if placeholders(english) != placeholders(translation) {
            return Err(Error::invalid(format!("the translation of {english:?} does not have the same placeholders")));
        }
    }
    Ok(translations)
}

/// The names in `{name}` and `{+name}`.
fn placeholders(text: &str) -> BTreeSet<&str> {
    let braced = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_name = |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    braced.map(|name| name.strip_prefix('+').unwrap_or(name)).filter(is_name).collect()
}

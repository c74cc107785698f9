//! Parses settings, with errors that say where and what to do. `place` is what such an error calls the text.

use std::ops::Range;

use insula_core::{Error, Result};
use insula_masking::{remember_settings, remember_text, remember_unknown_name};
use serde::de::DeserializeOwned;
use toml_edit::{Document, Item};

use crate::spelling::closest;

pub(crate) trait Checked: DeserializeOwned {
    /// What the types alone cannot refuse: the path of the table at fault, and why.
    fn check(&self) -> Result<(), (Vec<&str>, String)>;
}

/// For a line of a settings file that an error is about to quote.
fn remember_line(line: &str) {
    // That one holds the name of a secret, which the operator needs to see.
    if let Some((_, name)) = line.split_once('=').filter(|(key, _)| key.trim() == "secret") {
        return remember_unknown_name(name);
    }
    remember_text(line);
    remember_settings(&toml::from_str::<serde_json::Value>(line).unwrap_or_default(), None);
}

pub(super) fn fault(place: &str, text: &str, span: Option<Range<usize>>, message: &str) -> Error {
    let line = span.map(|span| text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1);
    let at = line.map(|line| format!(", line {line}")).unwrap_or_default();
    // serde words it as "unknown field `x`, expected one of `a`, `b`".
    let mut quoted = message.split('`').skip(1).step_by(2);
    let meant = quoted
        .next()
        .filter(|_| message.starts_with("unknown"))
        .and_then(|wrong| Some((wrong, closest(wrong, quoted)?)));
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    remember_line(written);
    let message = match meant {
        _ if written.contains(['\u{A0}', '\u{202F}', '\u{3000}']) && !message.starts_with("invalid type") => {
            "it holds a no-break space; type an ordinary one in its place".into()
        }
        _ if written.trim_start().starts_with("```") => {
            "remove the ``` lines, which are not part of the settings".into()
        }
        _ if message.starts_with("invalid type: string")
            && message
                .split('"')
                .nth(1)
                .is_some_and(|value| value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok()) =>
        {
            format!("{message}; write it without the quotes")
        }
        Some((wrong, meant)) => format!("`{wrong}` is not known; did you mean `{meant}`?"),
        None => message.trim().replace('\n', "; ").replace(" field ", " key "),
    };
    Error::invalid(insula_masking::mask(&format!("{place}{at}: {message}")))
}

pub(crate) fn parse<T: Checked>(place: &str, text: &str) -> Result<T> {
    let settings: T = toml::from_str(text).map_err(|why| fault(place, text, why.span(), why.message()))?;
    settings.check().map_err(|(keys, why)| fault_at(place, text, &keys, &format!("in [{}], {why}", keys.join("."))))?;
    Ok(settings)
}

/// A fault of the key at this path, with its line.
pub(crate) fn fault_at(place: &str, text: &str, keys: &[&str], message: &str) -> Error {
    let document = Document::parse(text).ok();
    let item =
        document.as_ref().and_then(|document| keys.iter().try_fold(document.as_item(), |item, key| item.get(key)));
    fault(place, text, item.and_then(Item::span), message)
}

//! What a feed calls an entry. These fingerprints are stored, so how they are made must never change.

use insula_sdk::text::{fingerprint, split};
use readable_text::{html, url};
use serde_json::Value;

use crate::mend::MARKUP_CHARS;
use crate::tree::Element;

/// What a fingerprint depends on beside the feed's bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Ascii,
    /// On the encoding that was chosen.
    Decoded,
    /// On how markup became text.
    Rendered,
}

#[derive(Clone, Copy)]
pub struct Identity {
    pub fingerprint: u64,
    pub basis: Basis,
}

fn start_of(words: &str) -> Option<String> {
    Some(split(words.trim(), MARKUP_CHARS).0).filter(|start| !start.is_empty()).map(String::from)
}

/// RSS lets the id be the entry's address too, and Atom's often is.
pub fn permalink(item: &Element) -> Option<String> {
    let guid = item.named(&["guid", "id"]).next().filter(|guid| guid.attribute("isPermaLink") != Some("false"))?;
    Some(guid.text().trim().to_owned()).filter(|guid| guid.contains("://") && url::check(guid).is_ok())
}

impl Identity {
    fn of(id: &str) -> Self {
        Self { fingerprint: fingerprint(id), basis: if id.is_ascii() { Basis::Ascii } else { Basis::Decoded } }
    }

    /// Some feeds give all their entries one link, so without an id the title counts too. Both are as written.
    fn without_id(link: Option<&str>, words: Option<String>) -> Self {
        Self::of(&format!("{}\n{}", link.unwrap_or_default(), words.unwrap_or_default()))
    }

    pub fn of_xml(item: &Element) -> Self {
        let guid = item.named(&["guid", "id"]).next().map(|guid| guid.text().trim().to_owned());
        if let Some(id) = guid.or(item.attribute("rdf:about").map(String::from)).filter(|id| !id.is_empty()) {
            return Self::of(&id);
        }
        let link = item
            .named(&["link"])
            .filter(|link| matches!(link.attribute("rel"), None | Some("alternate")))
            .map(|link| link.attribute("href").map_or_else(|| link.text(), String::from))
            .chain(item.named(&["enclosure"]).filter_map(|file| file.attribute("url").map(String::from)))
            .find(|link| !link.trim().is_empty());
        let videos = item.named(&["media:group"]).flat_map(|group| group.named(&["media:description"]));
        let mut texts = item.named(&["title", "summary", "description", "content:encoded", "content"]).chain(videos);
        let words = texts.find(|element| !element.is_blank());
        let is_rendered = words.is_some_and(|words| words.elements().next().is_some());
        let words = words.map(|words| match is_rendered {
            true => html::plain(split(&words.inner_html(), MARKUP_CHARS).0),
            false => words.text(),
        });
        let identity = Self::without_id(link.as_deref().map(str::trim), words.as_deref().and_then(start_of));
        Self { basis: if is_rendered { Basis::Rendered } else { identity.basis }, ..identity }
    }

    pub fn of_json(item: &Value) -> Self {
        let texts = |keys: &'static [&str]| keys.iter().filter_map(|key| item[key].as_str());
        match &item["id"] {
            Value::String(id) if !id.is_empty() => Self::of(id),
            Value::Number(id) => Self::of(&id.to_string()),
            _ => Self::without_id(
                texts(&["url", "external_url"]).next(),
                texts(&["title", "summary", "content_text", "content_html"]).find_map(start_of),
            ),
        }
    }
}

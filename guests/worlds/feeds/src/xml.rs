//! Reads XML into a tree. It forgives what feeds often get wrong: a bare `&`, HTML's entities, an unclosed `<br>`.
//! Entities that a document declares are not expanded.

use std::collections::BTreeMap;

use insula_sdk::{Error, Result};
use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesRef, BytesStart, Event};
use readable_text::encoding::{self, Encoding};
use readable_text::{html, pause_if_due};

use crate::tree::{Builder, Element, NODES};

/// Names get these prefixes, whichever the document chose. The formats' own names get none.
const PREFIXES: [(&str, &str); 12] = [
    ("http://www.w3.org/2005/Atom", "atom:"),
    ("http://purl.org/atom/ns#", "atom:"),
    ("http://purl.org/rss/1.0/", ""),
    ("http://backend.userland.com/rss2", ""),
    ("http://www.w3.org/1999/xhtml", ""),
    ("http://www.w3.org/1999/02/22-rdf-syntax-ns#", "rdf:"),
    ("http://purl.org/rss/1.0/modules/content/", "content:"),
    ("http://purl.org/dc/elements/1.1/", "dc:"),
    ("http://purl.org/dc/terms/", "dcterms:"),
    ("http://search.yahoo.com/mrss/", "media:"),
    ("http://search.yahoo.com/mrss", "media:"),
    ("http://www.itunes.com/dtds/podcast-1.0.dtd", "itunes:"),
];
const BINDINGS: usize = 64;
const ATTRIBUTES: usize = 64;
const ENTITIES: usize = 1000;
const PAUSE_BYTES: u64 = 64 << 10;

/// The document's prefixes, each with ours. Feeds do not bind one prefix in two ways, so scopes are not tracked.
#[derive(Default)]
struct Prefixes(Vec<(String, &'static str)>);

impl Prefixes {
    fn learn(&mut self, (key, namespace): &(String, String)) {
        let ours = PREFIXES.iter().find(|(known, _)| known.eq_ignore_ascii_case(namespace));
        if let Some((theirs, (_, ours))) = key.strip_prefix("xmlns:").zip(ours)
            && self.0.len() < BINDINGS
        {
            self.0.push((theirs.into(), ours));
        }
    }

    fn name(&self, written: &str) -> String {
        let (prefix, local) = written.split_once(':').unwrap_or_default();
        self.0.iter().find(|(theirs, _)| theirs == prefix).map_or(written.into(), |(_, ours)| format!("{ours}{local}"))
    }
}

/// Looking up one of HTML's entities is slow, so each is looked up once, and only so many.
#[derive(Default)]
struct Entities(BTreeMap<String, String>);

impl Entities {
    fn write(&mut self, reference: &BytesRef, tree: &mut Builder) {
        let name: &str = reference;
        if let Ok(Some(character)) = reference.resolve_char_ref() {
            tree.text(character.encode_utf8(&mut [0; 4]));
        } else if let Some(text) = resolve_xml_entity(name).or_else(|| self.0.get(name).map(String::as_str)) {
            tree.text(text);
        } else if self.0.len() < ENTITIES && name.chars().all(|c| c == '#' || c.is_ascii_alphanumeric()) {
            let text = html::parse_short(&format!("<body>&{name};")).text().into();
            tree.text(self.0.entry(name.into()).or_insert(text));
        } else {
            ["&", name, ";"].iter().for_each(|part| tree.text(part));
        }
    }
}

fn attributes(tag: &BytesStart) -> Vec<(String, String)> {
    let mut attributes = tag.html_attributes();
    let pairs = attributes.with_checks(false).map_while(Result::ok).take(ATTRIBUTES).map(|attribute| {
        let value = unescape(&attribute.value).map_or_else(|_| attribute.value.replace("&amp;", "&"), String::from);
        (attribute.key.0.into(), value)
    });
    pairs.collect()
}

/// The encoding that the XML declaration names.
pub fn own_label(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]);
    let Ok(Event::Decl(declaration)) = Reader::from_str(&start[start.find("<?xml")?..]).read_event() else {
        return None;
    };
    encoding::of_own_label(&declaration.encoding()?.ok()?)
}

/// Gives the root element.
pub async fn parse(text: &str) -> Result<Element> {
    let mut reader = Reader::from_str(text);
    let config = reader.config_mut();
    (config.allow_dangling_amp, config.allow_unmatched_ends) = (true, true);
    (config.check_end_names, config.expand_empty_elements) = (false, true);
    let (mut tree, mut prefixes, mut entities) = (Builder::default(), Prefixes::default(), Entities::default());
    let mut paused_at = 0;
    loop {
        if reader.buffer_position() - paused_at > PAUSE_BYTES {
            paused_at = reader.buffer_position();
            pause_if_due().await;
        }
        let event = reader.read_event();
        match event
            .map_err(|why| Error::Invalid(format!("the XML is broken at byte {}: {why}", reader.error_position())))?
        {
            _ if tree.is_full() => return Err(Error::Limit(format!("the XML has more than {NODES} nodes"))),
            Event::Start(tag) => {
                let attributes = attributes(&tag);
                attributes.iter().for_each(|attribute| prefixes.learn(attribute));
                tree.open(prefixes.name(tag.name().0), attributes);
            }
            Event::End(tag) => {
                let name = prefixes.name(tag.name().0);
                let was_open = tree.open_names().next().is_some();
                tree.close(&name);
                if was_open && tree.open_names().next().is_none() {
                    return tree.finish().into_first().ok_or_else(|| Error::Invalid("it is not XML".into()));
                }
            }
            Event::Text(text) => tree.text(&text),
            Event::CData(text) => tree.text(&text),
            Event::GeneralRef(name) => entities.write(&name, &mut tree),
            Event::Eof if tree.open_names().next().is_none() => return Err(Error::Invalid("it is not XML".into())),
            Event::Eof => return Err(Error::Invalid("the XML breaks off before its end".into())),
            _ => {}
        }
    }
}

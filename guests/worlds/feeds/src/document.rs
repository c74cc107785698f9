//! RSS, Atom and JSON Feed, read into one form.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use insula_sdk::text::{fingerprint, one_line, shorten, split, stamp};
use insula_sdk::{Error, Instant, Result, quote};
use readable_text::tree::Element;
use readable_text::{html, json, plain, url};
use serde_json::Value;

use crate::xml;

pub const TITLE_CHARS: usize = 200;
const ENTRIES: usize = 10_000;
/// How many of an entry's links are tried for one that leads to a web page.
const LINKS: usize = 8;
/// Enough markup for the longest summary.
const MARKUP_CHARS: usize = 100_000;

/// Markup is read only for the few entries that are shown.
#[derive(Default)]
struct Words {
    source: String,
    is_html: bool,
}

impl Words {
    fn new(source: &str, is_html: bool) -> Option<Self> {
        let source = split(source.trim(), MARKUP_CHARS).0;
        (!source.is_empty()).then(|| Self { source: source.into(), is_html })
    }

    fn of(element: &Element, is_html: bool) -> Option<Self> {
        match element.elements().next() {
            Some(_) => Self::new(&plain(element), false),
            None => Self::new(&element.text(), element.attribute("type").map_or(is_html, |kind| kind.contains("html"))),
        }
    }

    fn shown(&self, chars: usize) -> String {
        shorten(&if self.is_html { plain(&html::parse(&self.source).root) } else { one_line(&self.source) }, chars)
    }
}

#[derive(Default)]
pub struct Entry {
    /// Stays the same when the entry is edited, if it has an id.
    pub fingerprint: u64,
    title: Words,
    author: Words,
    summary: Words,
    /// As written, best first. They are joined to the base only for the few entries that are shown.
    links: Vec<String>,
    base: String,
    time: Option<Instant>,
}

impl Entry {
    /// Some feeds give all their entries one link, so without an id the title counts too.
    fn identified(self, id: Option<String>) -> Self {
        let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| {
            let words = if self.title.source.is_empty() { &self.summary } else { &self.title };
            format!("{}\n{}", self.links.first().map_or("", String::as_str), words.source)
        });
        Self { fingerprint: fingerprint(&id), ..self }
    }

    pub fn text(&self, summary_chars: usize) -> String {
        let quoted =
            |words: &Words, chars| Some(words.shown(chars)).filter(|text| !text.is_empty()).map(|text| quote(&text));
        let mut text = quoted(&self.title, TITLE_CHARS).unwrap_or("an entry with no title".into());
        text.extend(quoted(&self.author, TITLE_CHARS).map(|author| format!(" by {author}")));
        text.extend(self.time.map(|time| format!(", {}", stamp(time))));
        let summary = quoted(&self.summary, summary_chars).filter(|_| summary_chars > 0);
        let link = self.links.iter().find_map(|link| url::resolve(&self.base, link));
        text.extend(link.iter().chain(&summary).map(|line| format!("\n{line}")));
        text
    }
}

fn parse_time(text: &str) -> Option<Instant> {
    let text = text.trim();
    // Feeds often name the wrong weekday, or a zone that the mail format lacks.
    let mail = text.split_once(',').map_or(text, |(_, rest)| rest).replace("UTC", "GMT");
    let zoned = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(&mail));
    let bare = || NaiveDateTime::parse_from_str(&text.replace('T', " "), "%Y-%m-%d %H:%M:%S").ok();
    let day = || NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0);
    Some(zoned.ok().map(|time| time.naive_utc()).or_else(bare).or_else(day)?.and_utc().timestamp_millis())
}

/// The children with these names, by the order of the names. Atom's may come with or without their prefix.
fn children<'e>(parent: &'e Element, names: &'e [&str]) -> impl Iterator<Item = &'e Element> {
    let named = move |name| {
        parent.elements().filter(move |child| child.name.strip_prefix("atom:").unwrap_or(&child.name) == name)
    };
    names.iter().copied().flat_map(named)
}

fn base_of(element: &Element, outer: &str) -> String {
    element.attribute("xml:base").and_then(|base| url::resolve(outer, base)).unwrap_or_else(|| outer.into())
}

fn xml_entry(item: &Element, base: &str) -> Entry {
    let (base, is_rss) = (base_of(item, base), item.name == "item");
    let words = |parent, names, is_html| children(parent, names).find_map(|child| Words::of(child, is_html));
    let guid = children(item, &["guid", "id"]).next();
    let pages = children(item, &["link"]).filter(|link| matches!(link.attribute("rel"), None | Some("alternate")));
    let permalink = guid.filter(|guid| guid.attribute("isPermaLink") != Some("false")).map(Element::text);
    let links = pages
        .map(|link| link.attribute("href").map_or_else(|| link.text(), String::from))
        .chain(permalink.filter(|guid| url::check(guid.trim()).is_ok()))
        .chain(children(item, &["enclosure"]).filter_map(|file| file.attribute("url").map(String::from)));
    let author = children(item, &["author"]).find_map(|author| words(author, &["name"], false));
    let video = || children(item, &["media:group"]).find_map(|group| words(group, &["media:description"], false));
    let summary = words(item, &["summary", "description", "content:encoded", "content"], is_rss).or_else(video);
    let mut times = children(item, &["published", "pubDate", "dc:date", "updated", "issued", "modified"]);
    // RSS does not say whether a title is markup. `Vec<T>` is not, and one with entities or an end tag is.
    let title = words(item, &["title"], false).map(|title| {
        let looks_marked = ["&amp;", "&#", "&quot;", "&lt;", "</"].iter().any(|mark| title.source.contains(mark));
        Words { is_html: title.is_html || (is_rss && looks_marked), ..title }
    });
    let entry = Entry {
        title: title.unwrap_or_default(),
        author: author.or_else(|| words(item, &["dc:creator", "author"], false)).unwrap_or_default(),
        summary: summary.unwrap_or_default(),
        links: links.map(|link| link.trim().to_owned()).filter(|link| !link.is_empty()).take(LINKS).collect(),
        base,
        time: times.find_map(|time| parse_time(&time.text())),
        ..Entry::default()
    };
    entry.identified(guid.map(|guid| guid.text().trim().into()).or(item.attribute("rdf:about").map(String::from)))
}

fn json_entry(item: &Value, base: &str) -> Entry {
    let words = |pointer: &str| Words::new(item.pointer(pointer)?.as_str()?, pointer == "/content_html");
    let first = |pointers: &[&str]| pointers.iter().copied().find_map(words).unwrap_or_default();
    let entry = Entry {
        title: first(&["/title"]),
        author: first(&["/authors/0/name", "/author/name"]),
        summary: first(&["/summary", "/content_text", "/content_html"]),
        links: ["url", "external_url"].iter().filter_map(|key| item[key].as_str().map(String::from)).collect(),
        base: base.into(),
        time: ["date_published", "date_modified"].iter().find_map(|key| parse_time(item[key].as_str()?)),
        ..Entry::default()
    };
    entry.identified(item["id"].as_str().map(String::from).or(item["id"].as_number().map(ToString::to_string)))
}

pub struct Document {
    pub title: String,
    /// Newest first, each once.
    pub entries: Vec<Entry>,
}

impl Document {
    pub async fn parse(text: &str, address: &str) -> Result<Self> {
        let text = text.trim_start();
        let start = split(text, 20).0.to_ascii_lowercase();
        if start.starts_with("<!doctype html") || start.starts_with("<html") {
            Err(not_a_feed(text, address))
        } else if text.starts_with('{') {
            Self::from_json(text, address)
        } else {
            Self::from_xml(&xml::parse(text).await?, address)
        }
    }

    fn from_json(text: &str, address: &str) -> Result<Self> {
        json::check_size(text.as_bytes())?;
        let feed: Value =
            serde_json::from_str(text).map_err(|why| Error::Invalid(format!("the JSON is broken: {why}")))?;
        let items =
            feed["items"].as_array().ok_or_else(|| Error::Invalid("it is JSON, but has no list `items`".into()))?;
        let entries = items.iter().filter(|item| item.is_object()).map(|item| json_entry(item, address));
        Self::new(feed["title"].as_str().and_then(|title| Words::new(title, false)), entries)
    }

    fn from_xml(root: &Element, address: &str) -> Result<Self> {
        if !["rss", "rdf:RDF", "feed", "atom:feed"].contains(&root.name.as_str()) {
            return Err(Error::Invalid("it is XML, but neither RSS nor Atom".into()));
        }
        let channel = children(root, &["channel"]).next().unwrap_or(root);
        let base = base_of(root, address);
        let items = root.find(&|element| ["item", "entry", "atom:entry"].contains(&element.name.as_str()));
        let title = children(channel, &["title"]).find_map(|title| Words::of(title, false));
        Self::new(title, items.into_iter().map(|item| xml_entry(item, &base)))
    }

    fn new(title: Option<Words>, entries: impl Iterator<Item = Entry>) -> Result<Self> {
        let mut entries: Vec<_> = entries.take(ENTRIES + 1).collect();
        if entries.len() > ENTRIES {
            return Err(Error::Limit(format!("the feed has more than {ENTRIES} entries")));
        }
        // Without dates, the custom that the newest comes first is all there is to go by.
        if entries.iter().all(|entry| entry.time.is_some()) {
            entries.sort_by_key(|entry| Reverse(entry.time));
        }
        let mut seen = BTreeSet::new();
        entries.retain(|entry| seen.insert(entry.fingerprint));
        Ok(Self { title: title.unwrap_or_default().shown(TITLE_CHARS), entries })
    }
}

/// People often give a site's address for its feed's, so name the feed that the page points to.
fn not_a_feed(page: &str, address: &str) -> Error {
    let is_feed = |kind: &str| ["rss+xml", "atom+xml", "feed+json"].iter().any(|known| kind.ends_with(known));
    let head = html::parse(split(page, MARKUP_CHARS).0).root;
    let links = head.find(&|element| element.name == "link" && element.attribute("type").is_some_and(is_feed));
    let feed = links.iter().find_map(|link| url::resolve(address, link.attribute("href")?));
    let advice = feed.map(|feed| format!("; it names the feed {feed}")).unwrap_or_default();
    Error::Invalid(format!("it is a web page, not a feed{advice}"))
}

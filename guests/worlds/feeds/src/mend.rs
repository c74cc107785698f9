//! Rewrites one entry in the form that `feed-rs` takes. By itself that reads only well-formed feeds of the current
//! dialects, refuses a whole feed for one odd entry, and panics on some authors.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Datelike, NaiveDateTime};
use insula_sdk::text::split;
use quick_xml::escape::escape;
use readable_text::url;
use serde_json::{Map, Value, json};

use crate::tree::Element;

/// Enough markup for the longest summary.
pub const MARKUP_CHARS: usize = 100_000;
const OF_ONE_NAME: usize = 32;
const ZONELESS: [&str; 8] =
    ["%F %T%.f", "%F %R", "%Y/%m/%d %T", "%Y/%m/%d %R", "%d %b %y %T", "%d %b %y %R", "%d %b %Y %T", "%d %b %Y %R"];
/// Stands for `@` in a name. `feed-rs` cuts an address out by bytes, and panics beside a letter outside ASCII.
pub const AT: &str = "\u{FDD0}";
const NAMESPACES: &str = r#"xmlns:content="http://purl.org/rss/1.0/modules/content/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:media="http://search.yahoo.com/mrss/""#;

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Date,
    Person,
    Link,
}

/// The elements that are passed on, each with the names that it goes by in other dialects and modules, best first.
const FIELDS: [(Kind, &[&str]); 14] = [
    (Kind::Text, &["title", "dc:title", "media:title", "itunes:title"]),
    (Kind::Text, &["summary"]),
    (Kind::Text, &["description", "dc:description"]),
    (Kind::Text, &["content:encoded", "body", "fullitem"]),
    (Kind::Text, &["content", "media:description", "itunes:summary", "itunes:subtitle"]),
    (Kind::Date, &["published", "issued", "dcterms:issued", "dcterms:created", "created"]),
    (Kind::Date, &["pubDate", "pubdate"]),
    (Kind::Date, &["dc:date"]),
    (Kind::Date, &["updated", "modified", "dcterms:modified"]),
    (Kind::Person, &["author"]),
    (Kind::Person, &["dc:creator", "dc:author", "itunes:author"]),
    (Kind::Link, &["link"]),
    (Kind::Link, &["enclosure"]),
    (Kind::Link, &["media:content"]),
];

/// RSS does not say whether a title is markup. `Vec<T>` is not, and one with an entity or an end tag is.
fn looks_marked(title: &str) -> bool {
    let is_entity = |name: &str| !name.is_empty() && name.chars().all(|c| c == '#' || c.is_ascii_alphanumeric());
    title.contains("</")
        || title.split('&').skip(1).any(|rest| rest.split_once(';').is_some_and(|(name, _)| is_entity(name)))
}

fn text(name: &str, element: &Element, is_rss: bool) -> Option<String> {
    let (kind, has_markup) = (element.attribute("type"), element.elements().next().is_some());
    let mut text = if has_markup { element.inner_html() } else { element.text() };
    // Atom has all but text and XML in Base64.
    let is_binary = |kind: &str| kind.contains('/') && !kind.starts_with("text/") && !kind.contains("xml");
    if element.attribute("mode").map_or(kind.is_some_and(is_binary), |mode| mode == "base64") {
        text = String::from_utf8(BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?).ok()?;
    }
    let text = split(text.trim(), MARKUP_CHARS).0;
    let is_html =
        has_markup || kind.map_or(is_rss && (name != "title" || looks_marked(text)), |kind| kind.contains("html"));
    Some(format!(r#"<{name} type="{}">{}</{name}>"#, if is_html { "html" } else { "text" }, escape(text)))
}

/// Adds the forms that `feed-rs` lacks: a weekday in any language, no seconds, and no zone, which is taken for UTC.
fn date(text: &str) -> String {
    let text = split(text.trim(), 100).0;
    let after_weekday = text.split_once(',').filter(|(weekday, _)| !weekday.contains(|c: char| c.is_ascii_digit()));
    let text = after_weekday.map_or(text, |(_, rest)| rest.trim());
    let spaced = text.replacen('T', " ", 1);
    let read = |format: &str| NaiveDateTime::parse_from_str(&spaced, format).ok().map(|time| time.and_utc());
    // `%Y` takes two digits too, which may be a day or a month.
    let bare = |format: &str| read(format).filter(|time| time.year() >= 1000);
    let zoned = DateTime::parse_from_str(&spaced, "%F %R%#z").ok().map(|time| time.to_utc());
    zoned.or_else(|| ZONELESS.into_iter().find_map(bare)).map_or(text.into(), |time| time.to_rfc3339())
}

fn person(name: &str, element: &Element) -> String {
    let written = element.named(&["name", "email"]).find(|part| !part.is_blank()).unwrap_or(element).text();
    format!("<{name}>{}</{name}>", escape(split(written.trim(), 1000).0.replace('@', AT)))
}

fn link(name: &str, element: &Element, base: &str) -> String {
    let own_base = element.attribute("xml:base").and_then(|own| url::resolve(base, own));
    let attributes = ["href", "rel", "url"].map(|key| (key, element.attribute(key)));
    let attributes = attributes.into_iter().chain([("xml:base", own_base.as_deref())]);
    let attributes: String =
        attributes.filter_map(|(key, value)| Some(format!(r#" {key}="{}""#, escape(value?)))).collect();
    format!("<{name}{attributes}>{}</{name}>", escape(element.text().trim()))
}

/// The entry as a feed in RSS 2.0 and as one in Atom, since feeds mix the elements of both.
pub fn xml(item: &Element, base: &str, is_rss: bool) -> [String; 2] {
    let mut fields = String::new();
    for (kind, names) in FIELDS {
        // What is below a group describes the entry too.
        let grouped = item.named(&["media:group"]).flat_map(|group| group.named(names));
        let mut found = item.named(names).chain(grouped).take(OF_ONE_NAME);
        let name = names[0];
        match kind {
            Kind::Link => fields.extend(found.map(|element| link(name, element, base))),
            Kind::Text => {
                fields.extend(found.filter(|found| !found.is_blank()).find_map(|found| text(name, found, is_rss)))
            }
            Kind::Person => fields.extend(found.find(|found| !found.is_blank()).map(|found| person(name, found))),
            Kind::Date => {
                let written = found.find(|found| !found.is_blank());
                fields.extend(written.map(|written| format!("<{name}>{}</{name}>", escape(date(&written.text())))));
            }
        }
    }
    [
        format!(r#"<rss version="2.0" {NAMESPACES}><channel><item>{fields}</item></channel></rss>"#),
        format!("<entry {NAMESPACES}>{fields}</entry>"),
    ]
}

/// The item as a JSON Feed, without the values that have another type than the format gives them.
pub fn json(item: &Value) -> String {
    let texts = ["title", "summary", "content_text", "content_html", "url", "external_url"]
        .map(|key| Some((key.into(), split(item[key].as_str()?, MARKUP_CHARS).0.into())));
    let dates = ["date_published", "date_modified"].map(|key| Some((key.into(), date(item[key].as_str()?).into())));
    let mut mended: Map<String, Value> = texts.into_iter().chain(dates).flatten().collect();
    if let Some(name) = item["authors"][0]["name"].as_str().or(item["author"]["name"].as_str()) {
        mended.insert("author".into(), json!({ "name": split(name, 1000).0.replace('@', AT) }));
    }
    if let Some(file) = item["attachments"][0]["url"].as_str() {
        mended.insert("attachments".into(), json!([{ "url": file, "mime_type": "" }]));
    }
    json!({ "version": "https://jsonfeed.org/version/1.1", "title": "", "items": [mended] }).to_string()
}

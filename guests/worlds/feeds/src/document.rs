//! A feed in RSS, Atom or JSON Feed, taken apart into its entries.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use insula_sdk::text::{one_line, shorten, split};
use insula_sdk::{Error, Result};
use readable_text::{html, json, pause_if_due, url};
use serde_json::Value;

use crate::entry::{Entry, TITLE_CHARS};
use crate::known::Record;
use crate::mend::MARKUP_CHARS;
use crate::tree::Element;
use crate::xml;

const ENTRIES: usize = 10_000;
const ENTRY_NAMES: [&str; 3] = ["item", "entry", "atom:entry"];

pub struct Document {
    pub title: String,
    /// Newest first, each once.
    pub entries: Vec<Entry>,
}

fn base_of(element: &Element, outer: &str) -> String {
    element.attribute("xml:base").and_then(|base| url::resolve(outer, base)).unwrap_or_else(|| outer.into())
}

async fn read_all<T>(items: &[T], read: impl Fn(&T) -> Result<Entry>) -> Result<Vec<Entry>> {
    if items.len() > ENTRIES {
        return Err(Error::Limit(format!("the feed has more than {ENTRIES} entries")));
    }
    let mut entries = Vec::new();
    for item in items {
        entries.push(read(item)?);
        pause_if_due().await;
    }
    // Without dates, the custom that the newest comes first is all there is to go by.
    if entries.iter().all(|entry| entry.time().is_some()) {
        entries.sort_by_key(|entry| Reverse(entry.time()));
    }
    let mut seen = BTreeSet::new();
    entries.retain(|entry| seen.insert(Record::of(entry).exact()));
    Ok(entries)
}

impl Document {
    pub async fn parse(text: &str, address: &str) -> Result<Self> {
        let text = text.trim_start();
        let start = split(text, 20).0.to_ascii_lowercase();
        if start.starts_with("<!doctype html") || start.starts_with("<html") {
            Err(not_a_feed(text, address))
        } else if text.starts_with('{') {
            Self::from_json(text, address).await
        } else {
            match xml::parse(text).await? {
                root if root.name == "html" => Err(not_a_feed(text, address)),
                root => Self::from_xml(&root, address).await,
            }
        }
    }

    async fn from_json(text: &str, address: &str) -> Result<Self> {
        json::check_size(text.as_bytes())?;
        let feed: Value =
            serde_json::from_str(text).map_err(|why| Error::Invalid(format!("the JSON is broken: {why}")))?;
        let items =
            feed["items"].as_array().ok_or_else(|| Error::Invalid("it is JSON, but has no list `items`".into()))?;
        let items: Vec<_> = items.iter().filter(|item| item.is_object()).collect();
        let title = shorten(&one_line(split(feed["title"].as_str().unwrap_or_default(), MARKUP_CHARS).0), TITLE_CHARS);
        Ok(Self { title, entries: read_all(&items, |item| Entry::from_json(item, address)).await? })
    }

    async fn from_xml(root: &Element, address: &str) -> Result<Self> {
        let is_rss = match root.name.as_str() {
            "rss" | "rdf:RDF" => true,
            "feed" | "atom:feed" => false,
            "entry" | "atom:entry" => {
                let entries = vec![Entry::from_xml(root, &base_of(root, address), false)?];
                return Ok(Self { title: String::new(), entries });
            }
            _ => return Err(Error::Invalid("it is XML, but neither RSS nor Atom".into())),
        };
        let (channel, base) = (root.named(&["channel"]).next(), base_of(root, address));
        let base = channel.map_or(base.clone(), |channel| base_of(channel, &base));
        // A feed has its title and author in the same elements as an entry.
        let head = Entry::from_xml(channel.unwrap_or(root), &base, is_rss)?;
        let items = root.find(&|element| ENTRY_NAMES.contains(&element.name.as_str()));
        let mut entries = read_all(&items, |item| Entry::from_xml(item, &base_of(item, &base), is_rss)).await?;
        for entry in entries.iter_mut().filter(|entry| !is_rss && entry.author.is_empty()) {
            entry.author.clone_from(&head.author);
        }
        Ok(Self { title: head.title.shown(TITLE_CHARS), entries })
    }
}

/// People often give a site's address for its feed's, so name the feed that the page points to.
fn not_a_feed(page: &str, address: &str) -> Error {
    let is_feed = |kind: &str| ["rss+xml", "atom+xml", "feed+json"].iter().any(|known| kind.ends_with(known));
    let head = html::parse_short(split(page, MARKUP_CHARS).0);
    let mut links = head.root().descendants();
    links.retain(|node| node.has_name("link") && node.attr("type").is_some_and(|kind| is_feed(&kind)));
    let feed = links.iter().find_map(|link| url::resolve(address, &link.attr("href")?));
    let advice = feed.map(|feed| format!("; it names the feed {feed}")).unwrap_or_default();
    Error::Invalid(format!("it is a web page, not a feed{advice}"))
}

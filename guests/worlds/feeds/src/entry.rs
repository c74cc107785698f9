//! One entry, as `feed-rs` reads it and as the bot is told of it.

use feed_rs::model;
use insula_sdk::text::{one_line, shorten, stamp};
use insula_sdk::{Error, Instant, Result, quote};
use readable_text::{html, url};
use serde_json::Value;

use crate::identity::{Identity, permalink};
use crate::mend;
use crate::tree::Element;

pub const TITLE_CHARS: usize = 200;

/// Markup is read only for the few entries that are shown.
#[derive(Default)]
pub struct Words {
    pub source: String,
    is_html: bool,
}

impl Words {
    fn new(source: String, content_type: &str) -> Option<Self> {
        (!source.is_empty()).then(|| Self { source, is_html: content_type.contains("html") })
    }

    fn of(text: &mut Option<model::Text>) -> Option<Self> {
        text.take().and_then(|text| Self::new(text.content, text.content_type.as_str()))
    }

    fn of_content(entry: &mut model::Entry) -> Option<Self> {
        entry.content.take().and_then(|content| Self::new(content.body?, content.content_type.as_str()))
    }

    pub fn shown(&self, chars: usize) -> String {
        shorten(&if self.is_html { html::plain(&self.source) } else { one_line(&self.source) }, chars)
    }
}

pub struct Entry {
    pub identity: Identity,
    pub title: Words,
    pub author: String,
    pub summary: Words,
    pub link: Option<String>,
    pub published: Option<Instant>,
    updated: Option<Instant>,
}

fn read(feed: &str, base: &str) -> Result<model::Entry> {
    let parser = feed_rs::parser::Builder::new().base_uri(Some(base)).id_generator(|_, _, _| String::new()).build();
    let feed =
        parser.parse(feed.as_bytes()).map_err(|why| Error::Invalid(format!("an entry cannot be read: {why}")))?;
    Ok(feed.entries.into_iter().next().unwrap_or_default())
}

impl Entry {
    /// Takes each part from a reading that has it. `page` is a link that `feed-rs` does not know of.
    fn new(identity: Identity, readings: &mut [model::Entry], page: Option<String>, base: &str) -> Self {
        let links = |rel: Option<&'static str>| {
            let all = readings.iter().flat_map(|entry| &entry.links);
            all.filter(move |link| link.rel.as_deref() == rel).map(|link| link.href.as_str())
        };
        let media = readings.iter().flat_map(|entry| &entry.media).flat_map(|media| &media.content);
        let files = links(Some("enclosure")).chain(media.filter_map(|file| Some(file.url.as_ref()?.as_str())));
        let link = links(None).chain(links(Some("alternate"))).chain(page.as_deref()).chain(files);
        let link = link.filter(|link| !link.is_empty()).find_map(|link| url::resolve(base, link));
        let author = readings.iter().flat_map(|entry| &entry.authors).find_map(|author| author.name.as_deref());
        let author = shorten(&one_line(&author.unwrap_or_default().replace(mend::AT, "@")), TITLE_CHARS);
        let summary = readings.iter_mut().rev().find_map(|entry| Words::of(&mut entry.summary));
        Self {
            identity,
            link,
            author,
            summary: summary.or_else(|| readings.iter_mut().rev().find_map(Words::of_content)).unwrap_or_default(),
            title: readings.iter_mut().find_map(|entry| Words::of(&mut entry.title)).unwrap_or_default(),
            published: readings.iter().find_map(|entry| entry.published).map(|time| time.timestamp_millis()),
            updated: readings.iter().find_map(|entry| entry.updated).map(|time| time.timestamp_millis()),
        }
    }

    pub fn from_xml(item: &Element, base: &str, is_rss: bool) -> Result<Self> {
        let [rss, atom] = mend::xml(item, base, is_rss);
        let elsewhere = || item.named(&["content"]).find_map(|content| content.attribute("src")).map(String::from);
        let readings = &mut [read(&atom, base)?, read(&rss, base)?];
        Ok(Self::new(Identity::of_xml(item), readings, permalink(item).or_else(elsewhere), base))
    }

    pub fn from_json(item: &Value, base: &str) -> Result<Self> {
        Ok(Self::new(Identity::of_json(item), &mut [read(&mend::json(item), base)?], None, base))
    }

    pub fn time(&self) -> Option<Instant> {
        self.published.or(self.updated)
    }

    pub fn text(&self, summary_chars: usize) -> String {
        let quoted = |text: &str| (!text.is_empty()).then(|| quote(text));
        let mut text = quoted(&self.title.shown(TITLE_CHARS)).unwrap_or("an entry with no title".into());
        text.extend(quoted(&self.author).map(|author| format!(" by {author}")));
        text.extend(self.time().map(|time| format!(", {}", stamp(time))));
        let summary = quoted(&self.summary.shown(summary_chars)).filter(|_| summary_chars > 0);
        text.extend(self.link.iter().chain(&summary).map(|line| format!("\n{line}")));
        text
    }
}

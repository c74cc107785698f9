//! One check of one feed.

use std::time::Duration;

use insula_sdk::{Error, NewEvent, Result, StateWrite, Trigger, clock, events, http, mount, quote, state, timeout};
use readable_text::{Arrival, Body, Visit, encoding, pause_if_due, retry_after_ms, url};

use crate::document::Document;
use crate::entry::Entry;
use crate::known::Known;
use crate::settings::Settings;
use crate::subscriptions::{Feed, LONGEST_DELAY_MS, Subscriptions};
use crate::xml;

const FEED_BYTES: usize = 16 << 20;
const FETCHING: Duration = Duration::from_secs(60);
const GONE: &str = "the server says that the feed is gone for good (410), so it is checked only when you ask";
const ACCEPT: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5";

/// A server's charset is often only its default, and a declaration often outlives a conversion. Where they disagree,
/// neither is believed.
fn label(response: &http::Response, bytes: &[u8]) -> Option<&'static encoding::Encoding> {
    match (encoding::of_content_type(&response.header("content-type").unwrap_or_default()), xml::own_label(bytes)) {
        (Some(sent), Some(own)) if sent != own => None,
        (sent, own) => sent.or(own),
    }
}

async fn download(feed: &mut Feed) -> Result<Option<Document>> {
    feed.is_gone = false;
    url::check(&feed.url)?;
    let validators = [("if-none-match", &feed.etag), ("if-modified-since", &feed.last_modified)];
    let validators = validators.into_iter().filter_map(|(name, validator)| Some((name, validator.as_deref()?)));
    let headers: Vec<_> = validators.chain([("accept", ACCEPT)]).collect();
    let address = feed.moved_to.as_ref().unwrap_or(&feed.url);
    let Arrival { response, moved_to } = Visit::default().get(address, &headers).await?;
    if let Some(address) = moved_to.filter(|address| url::check(address).is_ok()) {
        feed.moved_to = Some(address).filter(|address| *address != feed.url);
    }
    match response.status() {
        304 => return Ok(None),
        410 => {
            feed.is_gone = true;
            return Err(Error::NotFound(GONE.into()));
        }
        429 | 503 => feed.not_before = clock::now() + retry_after_ms(&response).unwrap_or(0).clamp(0, LONGEST_DELAY_MS),
        _ => {}
    }
    let response = response.error_for_status()?;
    let Body { bytes, is_cut: false } = Body::read(&response, FEED_BYTES).await? else {
        return Err(Error::Limit(format!("the feed is larger than {} MiB", FEED_BYTES >> 20)));
    };
    let text = encoding::decode(&bytes, label(&response, &bytes), &response.url());
    drop(bytes);
    let document = Document::parse(&text, &url::without_credentials(&response.url())).await?;
    let validator = |name| response.header(name).filter(|value| value.len() <= 1000 && value.is_ascii());
    (feed.etag, feed.last_modified) = (validator("etag"), validator("last-modified"));
    if !document.title.is_empty() {
        feed.title = document.title.clone();
    }
    Ok(Some(document))
}

/// Gives none if the feed is unchanged since its validators. Notes in `feed` what the server said.
pub async fn fetch(feed: &mut Feed) -> Result<Option<Document>> {
    timeout(FETCHING, download(feed)).await?
}

/// Oldest first.
async fn announce(feed: &Feed, new: &[&Entry], is_first: bool, settings: &Settings) -> Vec<NewEvent> {
    let event = |kind: &str, text: String| {
        let trigger = if settings.wake { Trigger::Debounce } else { Trigger::Piggyback };
        NewEvent { sender: Some(feed.id()), ..NewEvent::external(kind, text).trigger(trigger) }
    };
    let (name, told) = (quote(&feed.name()), if is_first { settings.first_entries } else { settings.max_entries });
    let left_out = new.len().saturating_sub(told);
    let note = (left_out > 0 && !is_first).then(|| {
        let (prefix, id) = (mount::tool_prefix(), feed.id());
        let text =
            format!("{name} has {left_out} more new entries, which `{prefix}feeds_read` shows for the feed {id}.");
        event("feeds.overflow", text)
    });
    let mut events = Vec::new();
    for entry in new.iter().take(told).rev() {
        events.push(event("feeds.entry", format!("{name}: {}", entry.text(settings.summary_chars))));
        pause_if_due().await;
    }
    events.extend(note);
    events
}

/// The events, the entries now known and the validators are stored together, so none is skipped or repeated.
async fn take_news(subscriptions: &Subscriptions, feed: &mut Feed) -> Result<()> {
    let (mut events, mut writes) = (Vec::new(), Vec::new());
    if let Some(document) = fetch(feed).await? {
        let known = Known::load(feed).await?;
        let is_first = known.is_none();
        let (new, record) = known.unwrap_or_default().take(feed, &document.entries);
        (events, writes) = (announce(feed, &new, is_first, &Settings::now()?).await, record);
    }
    (feed.checked, feed.failures, feed.problem) = (Some(clock::now()), 0, None);
    if let Some(write) = write_if_followed(subscriptions, feed)? {
        writes.push(write);
        events::push(events, writes).await?;
    }
    Ok(())
}

fn write_if_followed(subscriptions: &Subscriptions, feed: &Feed) -> Result<Option<StateWrite>> {
    subscriptions.get(&feed.id()).map(|now| Feed { imported: now.imported, ..feed.clone() }.write()).transpose()
}

pub async fn check(subscriptions: &Subscriptions, before: Feed) {
    let mut feed = before.clone();
    if let Err(why) = take_news(subscriptions, &mut feed).await {
        // The old validators stay, so that what was not taken in is fetched again. A move is forgotten, in case it
        // was a mistake: if it was not, the first address leads there again.
        let (checked, failures) = (Some(clock::now()), before.failures.saturating_add(1));
        let (problem, Feed { not_before, is_gone, .. }) = (Some(why.message().into()), feed);
        feed = Feed { checked, failures, problem, not_before, is_gone, moved_to: None, ..before };
        if let Ok(Some(write)) = write_if_followed(subscriptions, &feed) {
            let _shown_on_the_page_anyway = state::write(vec![write]).await;
        }
    }
    subscriptions.finish(feed);
}

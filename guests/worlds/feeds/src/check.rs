//! One check of one feed.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::DateTime;
use insula_sdk::{
    Error, NewEvent, Result, StateWrite, Trigger, clock, events, http, load, mount, quote, state, timeout,
};
use readable_text::{Body, decode, url};

use crate::Settings;
use crate::document::{Document, Entry};
use crate::subscriptions::{Feed, LONGEST_DELAY_MS, Subscriptions};

const FEED_BYTES: usize = 16 << 20;
const FETCHING: Duration = Duration::from_secs(60);
/// Entries that have left the feed are remembered too, since feeds shuffle and caches serve old copies.
const GONE_ENTRIES: usize = 1000;
const ACCEPT: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5";

fn retry_after_ms(response: &http::Response) -> Option<i64> {
    let value = response.header("retry-after")?;
    let until_date = || Some(DateTime::parse_from_rfc2822(&value).ok()?.timestamp_millis() - clock::now());
    value.trim().parse().ok().map(|seconds: i64| seconds.saturating_mul(1000)).or_else(until_date)
}

async fn download(feed: &mut Feed) -> Result<Option<Document>> {
    url::check(&feed.url)?;
    let mut request = http::Request::get(&feed.url).header("accept", ACCEPT).header("accept-encoding", Body::PACKINGS);
    for (name, validator) in [("if-none-match", &feed.etag), ("if-modified-since", &feed.last_modified)] {
        if let Some(validator) = validator {
            request = request.header(name, validator);
        }
    }
    let response = request.send().await?;
    match response.status() {
        304 => return Ok(None),
        429 | 503 => feed.not_before = clock::now() + retry_after_ms(&response).unwrap_or(0).clamp(0, LONGEST_DELAY_MS),
        _ => {}
    }
    let response = response.error_for_status()?;
    let Body { bytes, is_cut: false } = Body::read(&response, FEED_BYTES).await? else {
        return Err(Error::Limit(format!("the feed is larger than {} MiB", FEED_BYTES >> 20)));
    };
    let text = decode(&bytes, &response.header("content-type").unwrap_or_default());
    drop(bytes);
    let document = Document::parse(&text, &response.url()).await?;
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
fn announce(feed: &Feed, new: &[&Entry], is_first: bool, settings: &Settings) -> Vec<NewEvent> {
    let event = |kind: &str, text: String| {
        let trigger = if settings.wake { Trigger::Debounce } else { Trigger::Piggyback };
        NewEvent { sender: Some(feed.id()), ..NewEvent::external(kind, text).trigger(trigger) }
    };
    let (name, told) = (quote(feed.name()), if is_first { settings.first_entries } else { settings.max_entries });
    let left_out = new.len().saturating_sub(told);
    let note = (left_out > 0 && !is_first).then(|| {
        let (prefix, id) = (mount::tool_prefix(), feed.id());
        let text =
            format!("{name} has {left_out} more new entries, which `{prefix}feeds_read` shows for the feed {id}.");
        event("feeds.overflow", text)
    });
    let entries = new.iter().take(told).rev();
    let entries = entries.map(|entry| event("feeds.entry", format!("{name}: {}", entry.text(settings.summary_chars))));
    entries.chain(note).collect()
}

/// The events, the entries now known and the validators are stored together, so none is skipped or repeated.
async fn take_news(subscriptions: &Subscriptions, feed: &mut Feed) -> Result<()> {
    let (mut events, mut writes) = (Vec::new(), Vec::new());
    if let Some(document) = fetch(feed).await? {
        let known = load::<Vec<u64>>(&feed.seen_key()).await?;
        let (is_first, known) = (known.is_none(), known.unwrap_or_default());
        let was_known = BTreeSet::from_iter(&known);
        let new: Vec<_> = document.entries.iter().filter(|entry| !was_known.contains(&entry.fingerprint)).collect();
        events = announce(feed, &new, is_first, &Settings::now()?);
        let present: BTreeSet<_> = document.entries.iter().map(|entry| &entry.fingerprint).collect();
        let gone = known.iter().filter(|fingerprint| !present.contains(fingerprint)).take(GONE_ENTRIES);
        writes.push(StateWrite::json(feed.seen_key(), &Vec::from_iter(present.iter().copied().chain(gone)))?);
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
        // The old validators stay, so that what was not taken in is fetched again.
        let (checked, failures) = (Some(clock::now()), before.failures.saturating_add(1));
        feed = Feed { checked, failures, problem: Some(why.message().into()), not_before: feed.not_before, ..before };
        if let Ok(Some(write)) = write_if_followed(subscriptions, &feed) {
            let _shown_on_the_page_anyway = state::write(vec![write]).await;
        }
    }
    subscriptions.finish(feed);
}

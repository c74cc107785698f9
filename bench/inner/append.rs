//! How fast the store takes events, each batch in one synced transaction.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use insula_core::{Event, EventFilter, Write};
use insula_store::Database;
use serde_json::{Value, json};

const BATCH: usize = 1000;

/// Chat lines of about 100 characters, from 500 senders in three Worlds.
fn events(count: usize) -> Vec<Event> {
    let (mut dice, run) = (Rng::with_seed(1), Arc::<str>::from("r-20260101-000000-0a0a"));
    let words: Vec<String> = (0..20_000).map(|_| (0..dice.usize(2..10)).map(|_| dice.lowercase()).collect()).collect();
    let event = |number: usize| {
        let (sender, source) = (format!("user{}", dice.u32(..500)), ["chat", "feed", "game"][dice.usize(..3)]);
        let said: Vec<&str> = (0..dice.usize(4..24)).map(|_| words[dice.usize(..words.len())].as_str()).collect();
        Event {
            sender: Some(sender.clone()),
            meta: json!({"room": dice.u32(..6)}).as_object().cloned(),
            ..Event::new(run.clone(), number as i64, source, "message", format!("{sender}: {}", said.join(" ")))
        }
    };
    (0..count).map(event).collect()
}

pub async fn measure(scratch: &Path, count: usize) -> Result<Value> {
    let (store, events) = (Database::in_directory(scratch).open().await?, events(count));
    let last_text = events.last().map(|event| event.text.clone()).unwrap_or_default();
    let mut writes = events.into_iter().map(|event| Write::Append { event, dedupe_key: None }).peekable();

    let began = Instant::now();
    while writes.peek().is_some() {
        store.commit(writes.by_ref().take(BATCH).collect()).await?;
    }
    let appended = began.elapsed();
    store.index_all().await?;
    let indexed = began.elapsed();

    let found = store.search(last_text, EventFilter::default(), 10).await?;
    ensure!(found.contains(&(count as u64)), "the last event is not found");
    let rate = |seconds: f64| (count as f64 / seconds).round();
    Ok(json!({
        "events": count,
        "batch": BATCH,
        "perSecond": rate(appended.as_secs_f64()),
        "perSecondIndexed": rate(indexed.as_secs_f64()),
    }))
}

//! Events, under their own cursors.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use chrono_tz::Tz;
use insula_core::{Attachment, ConversationId, Cursor, Delivery, Event, EventTag, Origin, Result, Write};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::job::{BATCH, Job};
use crate::reading::{Lines, find, instant, name_of, sorted};
use crate::report::Report;

/// The member of `meta` that holds the keys which we do not know.
pub const UNKNOWN_KEYS: &str = "corticoKeys";
/// Cursors must stay exact in JSON, with room to go on.
const HIGHEST_CURSOR: Cursor = 1 << 52;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    cursor: Cursor,
    run: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    ts: String,
    source: String,
    origin: Option<Origin>,
    tags: Option<Vec<String>>,
    context_delivery: Option<String>,
    text: Option<String>,
    sender_key: Option<Value>,
    meta: Option<Map<String, Value>>,
    blobs: Option<Vec<Attachment>>,
    ephemeral: Option<bool>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Envelope {
    fn event(mut self, run: &str, delivered_through: Cursor, zone: Tz) -> Option<Event> {
        let known = |tag: &String| serde_json::from_value::<EventTag>(tag.as_str().into()).ok();
        let tags: Vec<_> = self.tags.iter().flatten().filter_map(known).collect();
        if let Some(all) = self.tags.filter(|all| all.len() > tags.len()) {
            self.unknown.insert("tags".into(), all.into());
        }
        if !self.unknown.is_empty() {
            self.meta.get_or_insert_default().insert(UNKNOWN_KEYS.into(), self.unknown.into());
        }
        let (origin, archive_only) =
            (self.origin.unwrap_or_default(), self.context_delivery.is_some_and(|how| how == "archive-only"));
        let is_waiting =
            origin == Origin::External && self.cursor > delivered_through && !tags.contains(&EventTag::Speak);
        Some(Event {
            cursor: Some(self.cursor).filter(|cursor| (1..=HIGHEST_CURSOR).contains(cursor))?,
            conversation: ConversationId::MAIN,
            run: self.run.as_deref().unwrap_or(run).into(),
            kind: self.kind,
            ts: instant(&self.ts, zone)?,
            source: self.source,
            text: self.text.unwrap_or_default(),
            sender: self.sender_key.map(|key| key.as_str().map_or_else(|| key.to_string(), String::from)),
            meta: self.meta,
            blobs: self.blobs.unwrap_or_default(),
            ephemeral: self.ephemeral == Some(true),
            delivery: match (is_waiting, archive_only) {
                (true, false) => Delivery::Pending,
                (true, true) => Delivery::Candidate,
                (false, false) => Delivery::Delivered,
                (false, true) => Delivery::StoreOnly,
            },
            durable: false,
            operator_line: false,
            quiet: false,
            archive_only,
            origin,
            tags,
        })
    }
}

/// In order of their first cursors, since names follow a clock that can be wrong.
fn runs(job: &Job<'_>) -> Result<Vec<(Cursor, PathBuf, u64)>> {
    let mut runs = Vec::new();
    for run in sorted(&find(&job.data, "runs"))?.into_iter().filter(|run| run.is_dir()) {
        let Some(mut lines) = Lines::open(&find(&run, "events.jsonl"), &job.source)? else { continue };
        let first = lines.next::<Envelope>(&mut Report::default())?.map_or(Cursor::MAX, |first| first.cursor);
        runs.push((first, run, lines.bytes));
    }
    runs.sort();
    Ok(runs)
}

/// `framed` are the cursors that the session already holds.
pub async fn carry(job: &mut Job<'_>, state: &Value, framed: HashSet<Cursor>, zone: Tz) -> Result<()> {
    let runs = runs(job)?;
    let through = state["lastDeliveredCursor"].as_u64().unwrap_or_else(|| {
        if !runs.is_empty() {
            job.report.remark("with no record of what was delivered, all events count as delivered", "core-state.json");
        }
        Cursor::MAX
    });
    let (total, mut done) = (runs.iter().map(|(.., bytes)| bytes).sum(), 0);
    let (mut projected, mut repeated) = (BTreeSet::new(), Vec::new());
    for (_, run, bytes) in &runs {
        let Some(mut lines) = Lines::open(&find(run, "events.jsonl"), &job.source)? else { continue };
        let (name, mut repeats) = (name_of(run), BTreeSet::new());
        loop {
            let (mut numbers, mut events) = (Vec::new(), Vec::new());
            while events.len() < BATCH
                && let Some(envelope) = lines.next::<Envelope>(&mut job.report)?
            {
                let Some(event) = envelope.event(&name, through, zone) else {
                    job.report.remark("events with no valid cursor or time were left out", lines.place());
                    continue;
                };
                let sources = event.meta.as_ref().and_then(|meta| meta.get("sourceCursors")?.as_array());
                projected
                    .extend(sources.into_iter().flatten().filter_map(Value::as_u64).filter(|source| *source > through));
                numbers.push(lines.number);
                events.push(event);
            }
            if events.is_empty() {
                break;
            }
            job.report.count("events", events.len());
            repeats.extend(job.bot.store().restore_events(events).await?.into_iter().map(|index| numbers[index]));
            (job.progress)("events", done + lines.bytes_read.min(*bytes), total);
        }
        done += bytes;
        (job.progress)("events", done, total);
        repeated.push((run, repeats));
    }
    let settle = |cursors: Vec<Cursor>, to| Write::Settle { cursors, to };
    let named =
        [settle(Vec::from_iter(projected), Delivery::Projected), settle(Vec::from_iter(framed), Delivery::Delivered)];
    job.bot.store().commit(named.into()).await?;
    for (run, repeats) in repeated.into_iter().filter(|(_, repeats)| !repeats.is_empty()) {
        renumber(job, run, &repeats, through, zone).await?;
    }
    job.report.count("events that still wait", job.bot.store().backlog().await?.behind as usize);
    Ok(())
}

/// Appends the events on these lines, whose cursors were taken.
async fn renumber(
    job: &mut Job<'_>,
    run: &std::path::Path,
    repeats: &BTreeSet<u64>,
    through: Cursor,
    zone: Tz,
) -> Result<()> {
    let Some(mut lines) = Lines::open(&find(run, "events.jsonl"), &job.source)? else { return Ok(()) };
    let (name, mut next, mut events) = (name_of(run), job.bot.store().latest().await?, Vec::new());
    while let Some(envelope) = lines.next::<Envelope>(&mut Report::default())? {
        if let Some(event) = envelope.event(&name, through, zone).filter(|_| repeats.contains(&lines.number)) {
            next += 1;
            job.report.remark(
                "events whose cursor was taken got a new one",
                format!("{} of {name} is now {next}", event.cursor),
            );
            events.push(Event { cursor: next, ..event });
        }
        if events.len() == BATCH {
            job.bot.store().restore_events(std::mem::take(&mut events)).await?;
        }
    }
    job.bot.store().restore_events(events).await.map(drop)
}

//! Writes the events, attachments and usage of a bot's `main` as a Cortico deployment's `data/`.
//! The bot may be running.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use chrono_tz::Tz;
use insula_core::{ConversationId, Cursor, Error, Event, EventFilter, Millis, Page, Result, iso_time, limits};
use insula_runtime::transfer::{Departure, explain, rename};
use insula_runtime::{Home, write_file};
use insula_store::BotStore;
use serde_json::{Value, json};

use crate::events::UNKNOWN_KEYS;
use crate::job::BATCH;
use crate::report::{Progress, Remark, Report};
use crate::usage;

/// Returns whether anything changed.
fn mask(event: &mut Event) -> bool {
    let text = insula_masking::mask(&event.text);
    let mut changed = text != event.text;
    event.text = text;
    for member in event.meta.iter_mut().flat_map(|meta| meta.values_mut()) {
        changed |= insula_masking::mask_json(member);
    }
    changed
}

fn envelope(mut event: Event, zone: Tz) -> Value {
    let unknown = event.meta.as_mut().and_then(|meta| meta.shift_remove(UNKNOWN_KEYS));
    let mut envelope = json!({
        "cursor": event.cursor, "run": event.run, "type": event.kind, "source": event.source, "origin": event.origin,
        "ts": iso_time(event.ts, zone),
        "contextDelivery": if event.archive_only { "archive-only" } else { "deliver" },
        "text": event.text, "senderKey": event.sender, "tags": event.tags, "blobs": event.blobs,
        "meta": event.meta.filter(|meta| unknown.is_none() || !meta.is_empty()), "ephemeral": event.ephemeral.then_some(true),
    });
    if let Some(members) = envelope.as_object_mut() {
        members.retain(|_, member| !member.is_null() && *member != json!([]));
        for (key, member) in unknown.as_ref().and_then(Value::as_object).into_iter().flatten() {
            if key == "tags" || !members.contains_key(key) {
                members.insert(key.clone(), member.clone());
            }
        }
    }
    envelope
}

struct JsonLines(BufWriter<File>, std::path::PathBuf);

impl JsonLines {
    fn create(path: &Path) -> Result<Self> {
        let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
        Ok(Self(BufWriter::new(file.map_err(|why| explain(path, why))?), path.into()))
    }

    fn add(&mut self, line: &Value) -> Result<()> {
        writeln!(self.0, "{line}").map_err(|why| explain(&self.1, why))
    }

    fn finish(mut self) -> Result<()> {
        self.0.flush().and_then(|()| self.0.get_ref().sync_all()).map_err(|why| explain(&self.1, why))
    }
}

/// All go into one run's file, because Cortico reads runs in order of name and needs the cursors to rise.
async fn write_events(
    store: &dyn BotStore,
    data: &Path,
    zone: Tz,
    report: &mut Report,
    progress: Progress<'_>,
) -> Result<()> {
    let (latest, mut next) = (store.latest().await?, 1);
    let mut file = JsonLines::create(&data.join("runs/r-19700101-000000-0000/events.jsonl"))?;
    loop {
        let filter = EventFilter {
            conversation: Some(ConversationId::MAIN),
            from_cursor: Some(next),
            to_cursor: Some(latest),
            from_start: true,
            most_bytes: Some(limits::PAGE_BYTES),
            ..EventFilter::default()
        };
        let events = store.range(filter, BATCH).await?;
        let Some(last) = events.last() else { return file.finish() };
        next = last.cursor + 1;
        report.count("events", events.len());
        for mut event in events {
            if mask(&mut event) {
                report.remark("events have a secret replaced by [masked]", format!("cursor {}", event.cursor));
            }
            for name in event.blobs.iter().filter_map(|blob| blob.handle.strip_prefix("log:")) {
                let path = data.join("media").join(name);
                match store.blob(None, format!("log:{name}"), None).await?.filter(|_| !name.contains(['/', '\\'])) {
                    Some(_) if path.exists() => {}
                    Some(blob) => write_file(&path, blob.bytes).map(|()| report.count("attachments", 1))?,
                    None => report.remark("attachments are no longer stored", name),
                }
            }
            file.add(&envelope(event, zone))?;
        }
        progress("events", next - 1, latest);
    }
}

/// No event of `main` up to this one waits.
async fn delivered_through(store: &dyn BotStore) -> Result<Cursor> {
    let latest = store.latest().await?;
    let waiting = store.waiting(Some(ConversationId::MAIN), 0, 1).await?;
    Ok(waiting.first().map_or(latest, |first| first.cursor - 1))
}

/// With no name, the home's only bot. The directory appears whole or not at all.
pub async fn export(home: &Home, bot: Option<&str>, target: &Path, progress: Progress<'_>) -> Result<Report> {
    let target = std::path::absolute(target).map_err(|why| explain(target, why))?;
    if target.exists() && fs::read_dir(&target).map_or(true, |mut entries| entries.next().is_some()) {
        return Err(Error::conflict(format!("{} is not an empty directory; choose another", target.display())));
    }
    let Departure { bot, zone, store } = Departure::open(home, bot).await?;
    let beside = target.parent().unwrap_or(&target);
    let staging =
        fs::create_dir_all(beside).and_then(|()| tempfile::tempdir_in(beside)).map_err(|why| explain(beside, why))?;
    let (data, mut report) = (staging.path().join("data"), Report { bot, ..Report::default() });

    let state = json!({ "lastDeliveredCursor": delivered_through(&*store).await? });
    write_events(&*store, &data, zone, &mut report, progress).await?;
    let (mut ledger, mut after) = (JsonLines::create(&data.join("usage.jsonl"))?, 0);
    loop {
        let page = Page { after: Some(after), before: None, limit: BATCH };
        let rows = store.usage_rows_of(ConversationId::MAIN, Millis::MIN, Millis::MAX, page).await?;
        let Some((last, _)) = rows.last() else { break };
        after = *last;
        report.count("usage rows", rows.len());
        rows.iter()
            .try_for_each(|(id, row)| ledger.add(&usage::write(&format!("insula-{}-{id}", row.ts), row, zone)))?;
    }
    ledger.finish()?;
    let count = store.guest_count().await?;
    if count > 0 {
        let examples = vec!["`insula conversation export ID` gives all that is held of one".into()];
        report.remarks.insert("guests' conversations were left out, with their usage", Remark { count, examples });
    }
    write_file(&data.join("core-state.json"), state.to_string())?;
    write_file(&staging.path().join("config.json"), json!({ "timezone": zone.name() }).to_string())?;
    rename(staging.path(), &target).map_err(|why| explain(&target, why))?;
    Ok(report)
}

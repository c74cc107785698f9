//! All that is held on a person, as one JSON document. It is read and written a page at a time.

use std::fs::File;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use insula_core::{ConversationId, ErrorKind, Event, EventFilter, Memory, Millis, Page, Result, limits};
use insula_store::{ConversationSummary, Replayed};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::json_writer::JsonWriter;
use super::stores::Stores;
use crate::files::{self, explain};
use crate::home::guests;
use crate::logs::Mentions;

const FORMAT: u32 = 1;
const PAGE: usize = 200;

/// The file has no name, so nothing is left of it when it is dropped or the host is killed.
pub(super) async fn of_person(stores: Stores, person: Vec<ConversationId>) -> Result<File> {
    let runtime = Handle::current();
    files::blocking(move || {
        let scratch = stores.directory().join("data");
        let out = JsonWriter::to(tempfile::tempfile_in(&scratch).map_err(|why| explain(&scratch, why))?);
        runtime.block_on(document(out, &stores, &person))?.into_file()
    })
    .await
}

async fn document(mut out: JsonWriter, stores: &Stores, person: &[ConversationId]) -> Result<JsonWriter> {
    out.object()?;
    out.key("format")?.value(FORMAT)?;
    out.key("bot")?.value(&stores.bot)?;
    out.key("exported")?.value(stores.core.now())?;
    out.key("conversations")?.list()?;
    for summary in stores.conversations(person).await? {
        out = conversation(out, stores, &summary).await?;
    }
    out.close()?;
    out.key("log")?.list()?;
    stores.shared.logs.mentioning(&Mentions::of(&stores.bot, person)).try_for_each(|line| out.value(line))?;
    out.close()?;
    out.close().map(|()| out)
}

async fn conversation(mut out: JsonWriter, stores: &Stores, summary: &ConversationSummary) -> Result<JsonWriter> {
    let (store, id) = (&*stores.store, &summary.id);
    out.object()?;
    out.key("id")?.value(id)?;
    out.key("name")?.value(&summary.name)?;
    out.key("created")?.value(summary.created)?;
    out.key("lastActivity")?.value(summary.last_activity)?;
    out.key("linkedTo")?.value(stores.core.links().get(id))?;
    out.key("cost")?.value(&summary.cost)?;
    out.key("tokens")?.value(summary.tokens)?;

    paged(out.key("events")?, |page| events(stores, id, page)).await?;
    let entries = |page| async move {
        Ok(store.transcript(id.clone(), page).await?.into_iter().map(|entry| (entry.id, entry)).collect())
    };
    paged(out.key("transcript")?, entries).await?;
    out.key("openRound")?.value(store.session(id.clone()).await?.open_round)?;
    let calls = |page| async move {
        Ok(store.tool_log(id.clone(), page).await?.into_iter().map(|row| (row.id, row)).collect())
    };
    paged(out.key("toolLog")?, calls).await?;
    paged(out.key("requests")?, |page| store.requests_of(id.clone(), page)).await?;
    paged(out.key("usage")?, |page| store.usage_rows_of(id.clone(), Millis::MIN, Millis::MAX, page)).await?;
    attachments(out.key("attachments")?, stores, id).await?;
    state(out.key("state")?, stores, id).await?;

    let timers = store.timers(id.clone()).await?.into_iter();
    let timers = timers
        .map(|(owner, timer)| json!({ "owner": owner, "id": timer.id, "at": timer.at, "payload": timer.payload }));
    out.key("timers")?.value(Vec::from_iter(timers))?;
    let questions = stores.core.questions().into_iter().filter(|question| question.conversation == *id);
    out.key("questions")?.value(Vec::from_iter(questions))?;
    private_files(out.key("privateFiles")?, stores, id)?;

    let memory = stores.memories.own(id);
    memory_files(out.key("memory")?, &*memory).await?;
    out.key("memoryHistory")?;
    let mut out = memory.replay(move |steps| memory_history(&mut out, steps).map(|()| out)).await?;
    out.close().map(|()| out)
}

/// `read` gives each row with its number.
async fn paged<T: Serialize, F: Future<Output = Result<Vec<(u64, T)>>>>(
    out: &mut JsonWriter,
    read: impl Fn(Page) -> F,
) -> Result<()> {
    out.list()?;
    let mut after = 0;
    loop {
        let rows = read(Page { before: None, after: Some(after), limit: PAGE }).await?;
        let Some((last, _)) = rows.last() else { return out.close() };
        after = *last;
        rows.into_iter().try_for_each(|(_, row)| out.value(row))?;
    }
}

async fn events(stores: &Stores, id: &ConversationId, page: Page) -> Result<Vec<(u64, Value)>> {
    let filter = EventFilter {
        conversation: Some(id.clone()),
        from_cursor: page.after.map(|after| after + 1),
        from_start: true,
        most_bytes: Some(limits::PAGE_BYTES),
        ..EventFilter::default()
    };
    let shown = |event: Event| {
        let Event { cursor, ts, kind, source, origin, text, delivery, tags, sender, meta, blobs, .. } = event;
        let shown = json!({
            "cursor": cursor, "ts": ts, "type": kind, "source": source, "origin": origin, "text": text,
            "delivery": delivery, "tags": tags, "senderKey": sender, "meta": meta, "blobs": blobs,
        });
        (cursor, shown)
    };
    Ok(stores.store.range(filter, page.limit).await?.into_iter().map(shown).collect())
}

/// Adds `text` to an object, or `base64` for bytes that are not text.
fn with_content(mut about: Value, bytes: &[u8]) -> Value {
    match str::from_utf8(bytes) {
        Ok(text) => about["text"] = text.into(),
        Err(_) => about["base64"] = STANDARD.encode(bytes).into(),
    }
    about
}

async fn attachments(out: &mut JsonWriter, stores: &Stores, id: &ConversationId) -> Result<()> {
    out.list()?;
    let mut after = None;
    loop {
        let page = stores.store.attachments_of(id.clone(), after, PAGE).await?;
        let Some(last) = page.last() else { return out.close() };
        after = Some(last.handle.clone());
        for held in page {
            if let Some(blob) = stores.store.blob(Some(id.clone()), held.handle.clone(), None).await? {
                out.value(with_content(json!({ "handle": held.handle, "mime": blob.mime }), &blob.bytes))?;
            }
        }
    }
}

async fn state(out: &mut JsonWriter, stores: &Stores, id: &ConversationId) -> Result<()> {
    out.list()?;
    let mut after = None;
    loop {
        let page = stores.store.state_of(id.clone(), after, PAGE).await?;
        let Some(last) = page.last() else { return out.close() };
        after = Some((last.owner.clone(), last.key.clone()));
        for held in page {
            out.value(with_content(json!({ "owner": held.owner, "key": held.key }), &held.value))?;
        }
    }
}

/// A file that cannot be read, or is too large, is listed with the reason.
fn file(path: &str, content: Result<impl AsRef<[u8]>>) -> Value {
    match content {
        Ok(bytes) => with_content(json!({ "path": path }), bytes.as_ref()),
        Err(why) => json!({ "path": path, "error": why.message }),
    }
}

fn private_files(out: &mut JsonWriter, stores: &Stores, id: &ConversationId) -> Result<()> {
    out.list()?;
    guests::each_private_file(&stores.directory(), id, &mut |path, content| out.value(file(path, content)))?;
    out.close()
}

async fn memory_files(out: &mut JsonWriter, memory: &dyn Memory) -> Result<()> {
    out.list()?;
    for listed in memory.files().await? {
        match memory.read(&listed.path).await {
            Err(why) if why.kind == ErrorKind::NotFound => {}
            read => out.value(file(&listed.path, read.map(|blob| blob.bytes)))?,
        }
    }
    out.close()
}

fn memory_history(out: &mut JsonWriter, steps: &mut dyn Iterator<Item = Result<Replayed>>) -> Result<()> {
    out.list()?;
    let mut is_open = false;
    for step in steps {
        if !std::mem::replace(&mut is_open, true) {
            out.object()?;
            out.key("changes")?.list()?;
        }
        match step? {
            Replayed::Deleted(path) => out.value(json!({ "path": path, "deleted": true }))?,
            Replayed::Written(path, bytes) => out.value(file(&path, Ok(bytes)))?,
            Replayed::Version { id, ts, message } => {
                out.close()?;
                out.key("id")?.value(id)?;
                out.key("ts")?.value(ts)?;
                out.key("message")?.value(message)?;
                out.close()?;
                is_open = false;
            }
        }
    }
    out.close()
}

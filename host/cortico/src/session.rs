//! The main session, from Open Responses items.

use std::collections::HashSet;

use chrono_tz::Tz;
use insula_core::{Cursor, EventSpan, Item, Record, Result, Role, adopt_session};
use serde_json::Value;

use crate::job::Job;
use crate::reading::{Lines, find, instant};

/// A string, or a list of parts. Also says whether a part that is not text was left out.
fn text_of(content: &Value) -> (String, bool) {
    let Some(parts) = content.as_array() else { return (content.as_str().unwrap_or_default().into(), false) };
    let texts: Vec<_> = parts.iter().filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect();
    (texts.concat(), texts.len() < parts.len())
}

fn byte_offset(text: &str, utf16: u64) -> Option<usize> {
    let mut units = 0;
    for (at, c) in text.char_indices() {
        if units >= utf16 {
            return (units == utf16).then_some(at);
        }
        units += c.len_utf16() as u64;
    }
    (units == utf16).then_some(text.len())
}

/// None if the offsets are stale: an event always fills whole lines.
fn span(named: &Value, text: &str) -> Option<EventSpan> {
    let (first, length) = (named["start"].as_u64()?, named["chars"].as_u64()?);
    let (start, end) = (byte_offset(text, first)?, byte_offset(text, first.checked_add(length)?)?);
    let fills_lines =
        (start == 0 || text[..start].ends_with('\n')) && (end == text.len() || text[end..].starts_with('\n'));
    fills_lines.then_some(())?;
    Some(EventSpan {
        cursor: named["cursor"].as_u64()?,
        ts: instant(named["ts"].as_str()?, Tz::UTC)?,
        kind: named["type"].as_str()?.into(),
        source: named["source"].as_str()?.into(),
        tags: serde_json::from_value(named["tags"].clone()).unwrap_or_default(),
        start,
        len: end - start,
    })
}

fn record(job: &mut Job<'_>, item: &Value, place: &str) -> Option<Record> {
    let text = |key: &str| item[key].as_str().unwrap_or_default();
    let mut content = |key: &str| {
        let (text, lacks_parts) = text_of(&item[key]);
        lacks_parts.then(|| job.report.remark("parts of the session that are not text were left out", place));
        text
    };
    Some(match (item["type"].as_str().unwrap_or("message"), text("role")) {
        // The Persona makes the prefix anew.
        ("message", "system" | "developer") => return None,
        ("message", "user") => Record::message(Role::User, content("content")),
        ("message", "assistant") => Record::message(Role::Assistant, content("content")),
        ("function_call", _) => Record::call(text("call_id"), text("name"), text("arguments")),
        ("function_call_output", _) => Record::result(text("call_id"), content("output"), false),
        ("reasoning", _) => {
            let text = [&item["content"], &item["summary"]]
                .map(|parts| text_of(parts).0)
                .into_iter()
                .find(|text| !text.is_empty());
            if item["encrypted_content"].is_string() {
                job.report.remark("encrypted reasoning was left out, as it is bound to the old prefix", place);
            }
            Item::Reasoning { text: text?, opaque: None }.into()
        }
        (other, _) => {
            job.report.remark("items of the session of an unknown kind were left out", format!("{place}: {other}"));
            return None;
        }
    })
}

/// Returns the cursors of the events that it holds.
pub async fn carry(job: &mut Job<'_>, state: &Value) -> Result<HashSet<Cursor>> {
    let (mut records, mut framed) = (Vec::new(), HashSet::new());
    let mut file = Lines::open(&find(&job.data, "session-main.jsonl"), &job.source)?;
    while let Some(lines) = &mut file
        && let Some(line) = lines.next::<Value>(&mut job.report)?
    {
        let (context, place) = (&line["context"], lines.place());
        let named = context["frame"]["events"].as_array().map_or(&[][..], Vec::as_slice);
        framed.extend(named.iter().filter_map(|event| event["cursor"].as_u64()));
        let Some(mut record) = record(job, &line["item"], &place).filter(|_| context["head"] != true) else {
            continue;
        };
        let spans: Option<Vec<_>> = named.iter().map(|event| span(event, record.text())).collect();
        match spans.filter(|spans| spans.windows(2).all(|pair| pair[0].start + pair[0].len <= pair[1].start)) {
            Some(spans) => record.events = spans,
            None => job.report.remark("frames with stale offsets were kept as plain text", &place),
        }
        record.ts = context["ts"].as_str().and_then(|ts| instant(ts, Tz::UTC));
        record.blobs = serde_json::from_value(context["blobs"].clone()).unwrap_or_default();
        record.ephemeral = context["ephemeral"] == true;
        records.push(record);
    }
    job.report.count("records of the session", records.len());
    if state["persona"].as_object().is_some_and(|own| !own.is_empty()) {
        job.report.remark("the old Persona's own state was left out", "core-state.json");
    }
    let visibility = state["worldVisibility"].as_object().into_iter().flatten();
    let hidden = visibility.filter(|(_, visible)| **visible == false).map(|(id, _)| id.clone()).collect();
    let last_handoff = state["lastTruncateAt"].as_str().and_then(|ts| instant(ts, Tz::UTC));
    job.bot.store().commit(adopt_session(records, last_handoff, &hidden).into()).await?;
    Ok(framed)
}

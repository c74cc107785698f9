//! Turns a batch of events into records, and cuts records that do not fit.

use serde_json::Value;

use super::estimate::{PER_RECORD, estimate_record, estimate_text, estimate_whole, start_within};
use crate::types::{Event, EventSpan, FRAME_TOOL, Item, Origin, Record, Role, markers};

/// Below this an event is not worth its own marker.
const SMALLEST_EVENT: u64 = 30;

/// Internal lines go in one user message. External events go in a frame, or after those lines.
pub(crate) fn delivery_records(events: &[Event], user_delivery: bool, frame_id: String) -> Vec<Record> {
    let (internal, external): (Vec<_>, Vec<_>) = events.iter().partition(|event| event.origin == Origin::Internal);
    let mut message = Record::message(Role::User, "");
    internal.iter().for_each(|event| add_event(&mut message, event));
    message.ephemeral = external.is_empty() && internal.iter().all(|event| event.ephemeral);

    let mut frame = Record::result(&frame_id, "", false);
    let holder = if user_delivery { &mut message } else { &mut frame };
    if !external.is_empty() {
        add_line(holder.text_mut(), &markers::frame_header(external.len()));
        external.iter().for_each(|event| add_event(holder, event));
    }
    let call = (!frame.events.is_empty()).then(|| Record::call(frame_id, FRAME_TOOL, "{}"));
    let holding = |record: Record| (!record.events.is_empty()).then_some(record);
    [holding(message), call, holding(frame)].into_iter().flatten().collect()
}

/// Returns where the line starts.
fn add_line(text: &mut String, line: &str) -> usize {
    if !text.is_empty() {
        text.push('\n');
    }
    text.push_str(line);
    text.len() - line.len()
}

/// Only Core writes at the start of a line, so no text can pass for another event or for the operator.
fn add_event(record: &mut Record, event: &Event) {
    let is_break =
        |c| matches!(c, '\n' | '\r' | '\u{0B}' | '\u{0C}' | '\u{1C}'..='\u{1E}' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let line = format!("[{}] {}", event.source, event.text.replace("\r\n", "\n").replace(is_break, "\n  "));
    let start = add_line(record.text_mut(), &line);
    record.blobs.extend(event.blobs.iter().cloned());
    record.events.push(EventSpan {
        cursor: event.cursor,
        ts: event.ts,
        kind: event.kind.clone(),
        source: event.source.clone(),
        tags: event.tags.clone(),
        start,
        len: line.len(),
    });
}

fn cut(text: &str, tokens: u64, marker: &str) -> String {
    if estimate_text(text) <= tokens {
        return text.into();
    }
    format!("{}{marker}", start_within(text, tokens.saturating_sub(estimate_text(marker))))
}

/// A copy of about `tokens` at most that says what it lost. Arguments stay valid JSON, and events keep their spans.
pub(crate) fn fold(record: &Record, tokens: u64) -> Record {
    let mut folded = record.clone();
    let already_left_out = record.events.first().is_some_and(|span| span.len == 0);
    if estimate_whole(record) <= tokens || already_left_out {
        return folded;
    }
    let room = tokens.saturating_sub(PER_RECORD);
    // An attachment's line stays in the text. Its bytes stay while they leave half the room.
    while estimate_whole(&folded) - estimate_record(&folded) > room / 2 {
        folded.blobs.remove(0);
    }
    let room = room - (estimate_whole(&folded) - estimate_record(&folded));
    match &mut folded.item {
        Item::Call(call) => call.arguments = fold_arguments(&call.arguments, room),
        _ if record.events.is_empty() => *folded.text_mut() = cut(record.text(), room, markers::CUT),
        _ => fold_events(record, &mut folded, room),
    }
    folded
}

fn fold_arguments(arguments: &str, tokens: u64) -> String {
    let Ok(Value::Object(mut members)) = serde_json::from_str(arguments) else { return "{}".into() };
    let each = tokens / members.len().max(1) as u64;
    for value in members.values_mut() {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if estimate_text(&text) > each {
            *value = cut(&text, each, markers::CUT).into();
        }
    }
    Some(Value::Object(members).to_string()).filter(|json| estimate_text(json) <= tokens * 2).unwrap_or("{}".into())
}

/// Short events stay whole, and the long ones share what is left.
fn fold_events(record: &Record, folded: &mut Record, tokens: u64) {
    let line =
        |span: &EventSpan| record.text().get(span.start..span.start.saturating_add(span.len)).unwrap_or_default();
    let mut sizes: Vec<u64> = record.events.iter().map(|span| estimate_text(line(span)) + 1).collect();
    sizes.sort_unstable();
    let mut left = tokens.saturating_sub(PER_RECORD);
    let mut share = u64::MAX;
    for (index, size) in sizes.iter().enumerate() {
        let even = left / (sizes.len() - index) as u64;
        if *size > even {
            share = even;
            break;
        }
        left -= size;
    }
    if share < SMALLEST_EVENT {
        let cursors = || record.events.iter().map(|span| span.cursor);
        let (first, last) = (cursors().min().unwrap_or(0), cursors().max().unwrap_or(0));
        *folded.text_mut() = markers::events_left_out(sizes.len(), first, last);
        return folded.events.iter_mut().for_each(|span| (span.start, span.len) = (0, 0));
    }
    let mut text = String::new();
    let mut read = 0;
    for span in &mut folded.events {
        text.push_str(record.text().get(read..span.start).unwrap_or_default());
        read = span.start.saturating_add(span.len);
        let kept = cut(line(span), share, &markers::event_cut(span.cursor));
        (span.start, span.len) = (text.len(), kept.len());
        text.push_str(&kept);
    }
    *folded.text_mut() = text;
}

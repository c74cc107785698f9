//! Token estimates, for what no provider has counted yet.

use super::gallery::is_picture;
use crate::types::{Event, Record, Request, ToolSchema};

pub(crate) const PER_RECORD: u64 = 8;
/// About what providers charge for a picture of ordinary size.
const PER_ATTACHMENT: u64 = 1200;

/// In tenths of a token.
fn weight(c: char) -> u64 {
    let cjk = matches!(
        c,
        '\u{2E80}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FFEF}'
            | '\u{20000}'..='\u{323AF}'
    );
    if cjk { 6 } else { 3 }
}

pub fn estimate_text(text: &str) -> u64 {
    let tenths = if text.is_ascii() { text.len() as u64 * 3 } else { text.chars().map(weight).sum() };
    tenths.div_ceil(10)
}

/// The longest start of the text that fits.
pub(crate) fn start_within(text: &str, tokens: u64) -> &str {
    let mut tenths = 0;
    let end = text.char_indices().find(|(_, c)| {
        tenths += weight(*c);
        tenths > tokens.saturating_mul(10)
    });
    end.map_or(text, |(end, _)| &text[..end])
}

pub fn estimate_tool(tool: &ToolSchema) -> u64 {
    PER_RECORD
        + estimate_text(&tool.name)
        + estimate_text(&tool.description)
        + estimate_text(&tool.parameters.to_string())
}

pub(crate) fn estimate_record(record: &Record) -> u64 {
    PER_RECORD + estimate_text(record.text()) + record.as_call().map_or(0, |call| estimate_text(&call.name))
}

pub(crate) fn estimate_attachments(record: &Record, accepts: &[String]) -> u64 {
    record.blobs.iter().filter(|blob| !accepts.is_empty() && is_picture(blob)).count() as u64 * PER_ATTACHMENT
}

/// With all its attachments, as if the model took them.
pub(crate) fn estimate_whole(record: &Record) -> u64 {
    estimate_record(record) + record.blobs.len() as u64 * PER_ATTACHMENT
}

pub(crate) fn estimate_event(event: &Event) -> u64 {
    2 + estimate_text(&event.source) + estimate_text(&event.text) + event.blobs.len() as u64 * PER_ATTACHMENT
}

pub fn estimate_request(request: &Request) -> u64 {
    let records: u64 = request.records.iter().map(|record| estimate_record(record)).sum();
    let tools: u64 = request.tools.iter().map(estimate_tool).sum();
    PER_RECORD + estimate_text(&request.system) + records + tools + request.blobs.len() as u64 * PER_ATTACHMENT
}

//! A server's result, as text and attachments.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use insula_sdk::text::split;
use insula_sdk::{NewAttachment, ToolResult};
use readable_text::json::check_size;
use serde_json::Value;

use crate::inbox::excerpt;

const ATTACHMENTS: usize = 32;

fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

fn media_type(claimed: &str) -> String {
    let bare = claimed.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_word = |word: &str| {
        (1..=100).contains(&word.len()) && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let is_sound = bare.split_once('/').is_some_and(|(kind, subtype)| is_word(kind) && is_word(subtype));
    if is_sound { bare } else { "application/octet-stream".into() }
}

/// Gives a remark if it could not.
fn attach(holder: &Value, key: &str, attachments: &mut Vec<NewAttachment>) -> Option<String> {
    let mime = media_type(text(holder, "mimeType"));
    let encoded: Vec<_> =
        text(holder, key).bytes().filter(|byte| *byte != b'=' && !byte.is_ascii_whitespace()).collect();
    match BASE64_STANDARD_NO_PAD.decode(encoded).ok().filter(|bytes| !bytes.is_empty()) {
        None => Some(format!("[The server sent {mime} that is not valid base64.]")),
        Some(_) if attachments.len() == ATTACHMENTS => {
            Some(format!("[Left out {mime}: {ATTACHMENTS} files are the limit.]"))
        }
        Some(bytes) => {
            let fallback = format!("{mime}, {} bytes", bytes.len());
            attachments.push(NewAttachment::fresh(mime, bytes, fallback));
            None
        }
    }
}

fn read_block(block: &Value, attachments: &mut Vec<NewAttachment>) -> Option<String> {
    let resource = &block["resource"];
    match text(block, "type") {
        "text" => Some(text(block, "text").into()),
        "image" | "audio" => attach(block, "data", attachments),
        "resource" => {
            let content = resource["text"].as_str().map(String::from).or_else(|| attach(resource, "blob", attachments));
            Some(format!("[Resource {}]\n{}", text(resource, "uri"), content.unwrap_or_default()).trim_end().into())
        }
        "resource_link" => {
            let [uri, name, description] = ["uri", "name", "description"].map(|key| text(block, key));
            Some(format!("[Link to {uri}] {name}: {description}").trim_end_matches([' ', ':']).into())
        }
        other => Some(format!("[Left out content of the unknown type {}.]", excerpt(other))),
    }
}

fn says(text: &str, value: &Value) -> bool {
    let parsed = || check_size(text.as_bytes()).ok().and_then(|()| serde_json::from_str::<Value>(text).ok());
    value == text || parsed().is_some_and(|parsed| parsed == *value)
}

/// Whether the text holds all of the structured content, and not just a summary. Servers put what is no object into
/// one with a single member, and give a list as one block for each item.
fn is_repeated(structured: &Value, blocks: &[Value]) -> bool {
    let texts: Vec<_> =
        blocks.iter().filter(|block| block["type"] == "text").map(|block| text(block, "text")).collect();
    let wrapped =
        structured.as_object().filter(|members| members.len() == 1).and_then(|members| members.values().next());
    let is_item_by_item = |items: &Vec<Value>| {
        !items.is_empty() && items.len() == texts.len() && texts.iter().zip(items).all(|(text, item)| says(text, item))
    };
    [Some(structured), wrapped]
        .into_iter()
        .flatten()
        .any(|value| texts.iter().any(|text| says(text, value)) || value.as_array().is_some_and(is_item_by_item))
}

pub fn convert(result: &Value, chars: usize) -> ToolResult {
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let mut attachments = Vec::new();
    let mut parts: Vec<_> = blocks.iter().filter_map(|block| read_block(block, &mut attachments)).collect();
    parts.retain(|part| !part.is_empty());
    let structured = &result["structuredContent"];
    if !structured.is_null() && !is_repeated(structured, blocks) {
        parts.push(structured.to_string());
    }
    let whole = parts.join("\n");
    let text = match split(&whole, chars) {
        ("", _) if attachments.is_empty() => "[The server's result is empty.]".into(),
        (_, "") => whole,
        (start, _) => format!("{start}\n[Cut at character {chars} of {}.]", whole.chars().count()),
    };
    ToolResult { attachments, failed: result["isError"] == true, ..text.into() }
}

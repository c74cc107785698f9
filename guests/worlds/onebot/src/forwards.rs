//! Opens a bundle of forwarded messages.

use std::time::Duration;

use insula_chat::{Unsent, note, passage};
use serde_json::{Value, json};

use crate::api::{Api, text_of};
use crate::segments::{Content, MEDIA, Media};

const PATIENCE: Duration = Duration::from_secs(10);
/// Of one message, besides those inside others.
const BUNDLES: usize = 3;

/// Servers differ in where they put the list, and a message's segments.
fn first_of<'a>(object: &'a Value, fields: [&str; 3]) -> &'a Value {
    let is_filled = |value: &&Value| value.as_array().map_or(value.is_string(), |list| !list.is_empty());
    fields.iter().map(|field| &object[field]).find(is_filled).unwrap_or(&Value::Null)
}

fn inside(bundle: &Value) -> &Value {
    first_of(bundle, ["messages", "message", "content"])
}

/// A line for each message. One inside another bundle is indented.
fn transcribe(messages: &Value, indent: &str, lines: &mut Vec<String>, media: &mut Vec<Media>) {
    for message in messages.as_array().into_iter().flatten() {
        let message = if message["type"] == "node" { &message["data"] } else { message };
        let sender = [&message["sender"]["nickname"], &message["nickname"], &message["user_id"]];
        let content = Content::of(inside(message)).unwrap_or_default();
        let kinds = content.media.iter().map(|file| format!("[{}]", file.kind));
        let bundles = content.forwards.iter().map(|_| "[forwarded messages]".into());
        let words = [content.text.replace('\n', " ")].into_iter().chain(content.notes).chain(kinds).chain(bundles);
        let sender = sender.into_iter().find_map(text_of).unwrap_or_default();
        lines.push(format!("{indent}{sender}: {}", words.collect::<Vec<_>>().join(" ").trim()));
        // Whoever makes a bundle can make up its segments, so the server is asked for no file by an id from there.
        media.extend(content.media.into_iter().map(|file| Media { id: None, ..file }));
        for bundle in &content.forwards {
            transcribe(inside(bundle), &format!("{indent}  "), lines, media);
        }
    }
}

/// Turns the content's bundles into notes, and adds their pictures and files to its own.
pub async fn open(api: Option<&Api>, content: &mut Content) {
    for (index, bundle) in std::mem::take(&mut content.forwards).into_iter().enumerate() {
        let opened = match (api.filter(|_| index < BUNDLES), text_of(&bundle["id"])) {
            _ if inside(&bundle).is_array() => Ok(bundle),
            (Some(api), Some(id)) => api.call("get_forward_msg", json!({ "id": id, "message_id": id }), PATIENCE).await,
            _ => Ok(Value::Null),
        };
        let mut lines = Vec::new();
        if let Ok(bundle) = &opened {
            transcribe(inside(bundle), "", &mut lines, &mut content.media);
        }
        content.notes.push(match opened {
            Err(Unsent::Refused(why) | Unsent::Unknown(why)) => note("forwarded messages not fetched", &why),
            Ok(_) if lines.is_empty() => "forwarded messages that are not shown".into(),
            Ok(_) => passage("forwarding", &lines.join("\n")),
        });
    }
    content.media.truncate(MEDIA);
}

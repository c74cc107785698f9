//! Puts into words what a message holds besides its text.

use insula_chat::{note, passage};
use serde_json::Value;

use crate::types::{Attachment, Body, Message};

fn joined(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" / ")
}

fn text_at(object: &Value, pointer: &str) -> String {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().into()
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn embed(embed: &Value) -> String {
    let at = |pointer| text_at(embed, pointer);
    let fields =
        each(&embed["fields"]).map(|field| format!("{}: {}", text_at(field, "/name"), text_at(field, "/value")));
    let head = ["/author/name", "/title", "/description"].map(at);
    joined(head.into_iter().chain(fields).chain(["/footer/text", "/url", "/image/url"].map(at)))
}

/// Its words and addresses, and those of all that is inside it.
fn component(node: &Value) -> String {
    let own = ["/content", "/label", "/placeholder", "/description", "/url", "/media/url", "/file/url"];
    let lists = ["components", "items", "options"].into_iter().flat_map(|key| each(&node[key]));
    let inside = lists.chain(node.get("accessory")).map(component);
    joined(own.map(|pointer| text_at(node, pointer)).into_iter().chain(inside))
}

impl Body {
    pub fn notes(&self) -> Vec<String> {
        let forwards = self.message_snapshots.iter().flat_map(|snapshot| {
            [passage("forwarding", &snapshot.message.content)].into_iter().chain(snapshot.message.notes())
        });
        let poll = self.poll.iter().map(|poll| {
            let answers = poll.answers.iter().map(|answer| &answer.poll_media.text);
            passage("poll", &joined([&poll.question.text].into_iter().chain(answers).flatten().cloned()))
        });
        let stickers = self.sticker_items.iter().map(|sticker| note("sticker", &sticker.name));
        let embeds = self.embeds.iter().map(|one| ("embed", embed(one)));
        let laid_out = embeds.chain([("components", joined(self.components.iter().map(component)))]);
        let laid_out = laid_out.filter(|(_, text)| !text.is_empty()).map(|(what, text)| passage(what, &text));
        forwards.chain(poll).chain(stickers).chain(laid_out).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = &Attachment> {
        let forwarded = self.message_snapshots.iter().flat_map(|snapshot| &snapshot.message.attachments);
        self.attachments.iter().chain(forwarded)
    }
}

/// A note on a message that is Discord's own report. None for somebody's words, and for the start of a thread.
pub fn report(message: &Message) -> Option<String> {
    let about = message.message_reference.as_ref().and_then(|reference| reference.message_id);
    Some(match (message.kind, about) {
        (0 | 19 | 20 | 21 | 23, _) => return None,
        (4, _) => "renaming the chat".into(),
        (6, Some(id)) => format!("pinning message {id}"),
        (7, _) => "joining the server".into(),
        (8..=11, _) => "boosting the server".into(),
        (18, _) => "opening a thread".into(),
        (46, _) => "the end of a poll".into(),
        (kind, _) => format!("Discord's notice of the type {kind}"),
    })
}

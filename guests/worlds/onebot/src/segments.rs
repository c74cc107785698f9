//! The pieces of a message, which a server gives as an array or as a string with CQ codes.

use insula_chat::note;
use serde_json::{Map, Value, json};

use crate::api::text_of;

const NOTES: usize = 10;
/// One more than an event takes, so that it says that some were left out.
const MEDIA: usize = 33;

pub struct Media {
    pub kind: &'static str,
    pub name: Option<String>,
    pub url: Option<String>,
    pub size: Option<u64>,
}

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub mentions_me: bool,
    /// The id of the message that it answers.
    pub reply_to: Option<String>,
    pub media: Vec<Media>,
    pub notes: Vec<String>,
}

fn unescape(text: &str) -> String {
    text.replace("&#91;", "[").replace("&#93;", "]").replace("&#44;", ",").replace("&amp;", "&")
}

fn from_codes(mut rest: &str) -> Vec<Value> {
    let plain = |text| json!({ "type": "text", "data": { "text": unescape(text) } });
    let mut segments = Vec::new();
    while let Some((before, from_code)) = rest.split_once("[CQ:")
        && let Some((code, after)) = from_code.split_once(']')
    {
        let (kind, fields) = code.split_once(',').unwrap_or((code, ""));
        let fields = fields.split(',').filter_map(|field| field.split_once('='));
        let data: Map<_, _> = fields.map(|(name, value)| (name.into(), unescape(value).into())).collect();
        segments.extend([plain(before), json!({ "type": kind, "data": data })]);
        rest = after;
    }
    segments.push(plain(rest));
    segments
}

/// What a shared link or mini program says of itself.
fn card(json: &str) -> String {
    let card: Value = serde_json::from_str(json).unwrap_or_default();
    let details = card["meta"].as_object().and_then(|meta| meta.values().next()).unwrap_or(&Value::Null);
    let words = joined(details, &["title", "desc", "jumpUrl", "qqdocurl"]);
    if words.is_empty() { joined(&card, &["prompt"]) } else { words }
}

fn joined(data: &Value, fields: &[&str]) -> String {
    fields.iter().filter_map(|field| text_of(&data[field])).collect::<Vec<_>>().join(" ")
}

impl Content {
    /// `me` is the bot's QQ number. Gives none if the message has neither form.
    pub fn of(message: &Value, me: &str) -> Option<Self> {
        let mut content = Self::default();
        match message {
            Value::Array(segments) => segments.iter().for_each(|segment| content.add(segment, me)),
            Value::String(codes) => from_codes(codes).iter().for_each(|segment| content.add(segment, me)),
            _ => return None,
        }
        content.text = content.text.trim().into();
        content.notes.truncate(NOTES);
        content.media.truncate(MEDIA);
        Some(content)
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.media.is_empty() && self.notes.is_empty()
    }

    fn add(&mut self, segment: &Value, me: &str) {
        let data = &segment["data"];
        let field = |name: &str| text_of(&data[name]);
        let media = |kind, name| Media {
            kind,
            name,
            url: field("url").filter(|url| url.starts_with("http://") || url.starts_with("https://")),
            size: field("file_size").and_then(|size| size.parse().ok()),
        };
        match segment["type"].as_str().unwrap_or_default() {
            "text" => self.text += &field("text").unwrap_or_default(),
            "at" => {
                let who = field("qq").unwrap_or_default();
                self.mentions_me |= who == me;
                self.text += &format!("@{who}");
            }
            "reply" => self.reply_to = field("id"),
            "image" => self.media.push(media("picture", None)),
            "record" => self.media.push(media("voice message", None)),
            "video" => self.media.push(media("video", None)),
            "file" => self.media.push(media("file", field("name").or_else(|| field("file")))),
            "face" => {
                let meaning = text_of(&data["raw"]["faceText"]).or_else(|| field("id"));
                self.text += &format!("[face {}]", meaning.unwrap_or_default());
            }
            "mface" => self.notes.push(note("sticker", &joined(data, &["summary"]))),
            "json" => self.notes.push(note("card", &card(&joined(data, &["data"])))),
            "share" => self.notes.push(note("link", &joined(data, &["title", "url"]))),
            "location" => self.notes.push(note("location", &joined(data, &["title", "lat", "lon"]))),
            "forward" => self.notes.push("forwarded messages that are not shown".into()),
            other => self.notes.push(note("content of the type", other)),
        }
    }
}

//! The pieces of a message, which a server gives as an array or as a string with CQ codes.

use insula_chat::{note, passage};
use serde_json::{Map, Value, json};

use crate::api::text_of;

/// One more than an event takes, so that it says that some were left out.
pub const MEDIA: usize = 33;

pub struct Media {
    pub kind: &'static str,
    pub name: Option<String>,
    pub url: Option<String>,
    pub size: Option<u64>,
    /// By which the server hands over a file.
    pub id: Option<String>,
}

#[derive(Default)]
pub struct Content {
    pub text: String,
    /// QQ numbers, each once.
    pub mentions: Vec<String>,
    /// The id of the message that it answers.
    pub reply_to: Option<String>,
    pub media: Vec<Media>,
    /// The `data` of each bundle of forwarded messages.
    pub forwards: Vec<Value>,
    pub notes: Vec<String>,
    after_mention: bool,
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
    /// Gives none if the message has neither form.
    pub fn of(message: &Value) -> Option<Self> {
        let mut content = Self::default();
        match message {
            Value::Array(segments) => segments.iter().for_each(|segment| content.add(segment)),
            Value::String(codes) => from_codes(codes).iter().for_each(|segment| content.add(segment)),
            Value::Object(_) => content.add(message),
            _ => return None,
        }
        content.text = content.text.trim().into();
        content.media.truncate(MEDIA);
        Some(content)
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.media.is_empty() && self.notes.is_empty() && self.forwards.is_empty()
    }

    /// What follows a mention must not run into its number.
    fn write(&mut self, text: &str) {
        if !text.is_empty() && std::mem::take(&mut self.after_mention) && text.starts_with(char::is_alphanumeric) {
            self.text.push(' ');
        }
        self.text += text;
    }

    fn add(&mut self, segment: &Value) {
        let data = &segment["data"];
        let field = |name: &str| text_of(&data[name]);
        let media = |kind: &'static str, name| Media {
            kind,
            name,
            url: field("url").filter(|url| url.starts_with("http://") || url.starts_with("https://")),
            size: field("file_size").and_then(|size| size.parse().ok()),
            id: field("file_id").filter(|_| kind == "file"),
        };
        match segment["type"].as_str().unwrap_or_default() {
            "text" => self.write(&field("text").unwrap_or_default()),
            "at" => {
                let who = field("qq").unwrap_or_default();
                self.write(&format!("@{who}"));
                self.after_mention = true;
                if !self.mentions.contains(&who) {
                    self.mentions.push(who);
                }
            }
            "reply" => self.reply_to = field("id"),
            "image" => self.media.push(media("picture", None)),
            "record" => self.media.push(media("voice message", None)),
            "video" => self.media.push(media("video", None)),
            "file" => self.media.push(media("file", field("name").or_else(|| field("file")))),
            "face" => {
                let meaning = text_of(&data["raw"]["faceText"]).or_else(|| field("id"));
                self.write(&format!("[face {}]", meaning.unwrap_or_default()));
            }
            "mface" => self.notes.push(note("sticker", &joined(data, &["summary"]))),
            "json" => self.notes.push(note("card", &card(&joined(data, &["data"])))),
            "share" => self.notes.push(note("link", &joined(data, &["title", "url"]))),
            "location" => self.notes.push(note("location", &joined(data, &["title", "lat", "lon"]))),
            "markdown" => self.notes.push(passage("Markdown", &joined(data, &["content"]))),
            "xml" => self.notes.push(note("card", &joined(data, &["data"]))),
            "contact" => self.notes.push(note("contact", &joined(data, &["type", "id"]))),
            "music" => self.notes.push(note("music", &joined(data, &["title", "url"]))),
            "dice" => self.notes.push(note("dice showing", &joined(data, &["result"]))),
            "onlinefile" => self.notes.push(note("offering the file", &joined(data, &["fileName"]))),
            "forward" => self.forwards.push(data.clone()),
            other => self.notes.push(note("content of the type", other)),
        }
    }
}

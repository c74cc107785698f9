//! Sends a reply part by part, stores what was said, and tells the model no more than the platform confirmed.

use insula_sdk::text::shorten;
use insula_sdk::{Error, NewAttachment, NewEvent, Result, ToolCall, ToolResult, attachments, calls, quote};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::message::{file_name, media_type, token};
use crate::{Chat, Limit, Room, split, unlisted};

const PARTS: usize = 20;
const REASON_CHARS: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Attached {
    /// Such as `log:…` from an event, or `mem:PATH` for a file in Memory.
    handle: String,
    /// The file name that people see.
    name: Option<String>,
}

/// A file that the model has asked to send.
pub struct Upload {
    /// None once it can no longer be read.
    handle: Option<String>,
    /// It has no quote, slash or line break, so it is safe in a header.
    pub name: String,
    pub mime: String,
    pub bytes: Vec<u8>,
}

/// One message on the platform.
#[derive(Default)]
pub struct Part {
    pub text: String,
    pub files: Vec<Upload>,
}

/// Why a part has no confirmation.
#[derive(Debug)]
pub enum Unsent {
    /// It certainly did not arrive.
    Refused(String),
    /// It may have arrived, as when the connection broke before the answer.
    Unknown(String),
}

impl From<Error> for Unsent {
    /// For an error of the call that was to carry the message.
    fn from(error: Error) -> Self {
        match error {
            Error::Denied(why) | Error::Invalid(why) | Error::NotFound(why) => Self::Refused(why),
            _ => Self::Unknown(error.message().into()),
        }
    }
}

impl Upload {
    /// Reads a handle from the arguments of the running call. With no `name`, one is made from the handle or the type.
    pub async fn read(handle: &str, name: Option<&str>, most_bytes: usize) -> Result<Self> {
        let blob = attachments::read(handle.into()).await?;
        if blob.bytes.len() > most_bytes {
            let size = blob.bytes.len();
            return Err(Error::Limit(format!("{handle} has {size} bytes, and the limit is {most_bytes}")));
        }
        let mime = media_type(&blob.mime);
        let in_memory = handle.strip_prefix("mem:").and_then(|path| path.rsplit('/').next());
        let name = name.filter(|name| !name.trim().is_empty()).or(in_memory);
        let name = name.map_or_else(|| format!("file.{}", extension(&mime)), file_name);
        Ok(Self { handle: Some(handle.into()), name, mime, bytes: blob.bytes })
    }

    /// `most_bytes` is for all of them together.
    pub async fn read_all(files: Vec<Attached>, most_files: usize, mut most_bytes: usize) -> Result<Vec<Self>> {
        if files.len() > most_files {
            return Err(Error::Limit(format!("one call takes {most_files} files at most, so nothing was sent")));
        }
        let mut uploads = Vec::new();
        for Attached { handle, name } in files {
            let upload = Self::read(&handle, name.as_deref(), most_bytes).await?;
            most_bytes -= upload.bytes.len();
            uploads.push(upload);
        }
        Ok(uploads)
    }

    /// A handle holds only during the call that names it, so such a file is stored with the speech from its bytes.
    pub fn for_a_later_call(self) -> Self {
        Self { handle: None, ..self }
    }

    fn attachment(&self) -> NewAttachment {
        let attachment = match &self.handle {
            Some(handle) => NewAttachment::stored(handle, "file"),
            None => NewAttachment::fresh(&self.mime, self.bytes.clone(), "file"),
        };
        NewAttachment { name: Some(self.name.clone()), ..attachment }
    }
}

fn extension(mime: &str) -> &str {
    match mime.split_once('/').map_or("", |(_, subtype)| subtype) {
        "plain" => "txt",
        "markdown" => "md",
        "svg+xml" => "svg",
        subtype if (1..=4).contains(&subtype.len()) => subtype,
        _ => "bin",
    }
}

impl Part {
    /// A part for each piece of the text.
    pub fn split(text: &str, limit: Limit) -> Vec<Self> {
        split(text, limit).into_iter().map(|text| Self { text, files: Vec::new() }).collect()
    }

    /// As [`split`](Self::split), with all the files on the last part.
    pub fn ending_with(files: Vec<Upload>, text: &str, limit: Limit) -> Vec<Self> {
        let mut parts = Self::split(text, limit);
        if !files.is_empty() {
            let last = parts.pop().unwrap_or_default();
            parts.push(Self { files, ..last });
        }
        parts
    }
}

impl Chat {
    /// Fails if [`say`](Self::say) would refuse these before it sends anything.
    pub fn check(&self, room: &Room, parts: &[Part]) -> Result<()> {
        if !self.listens(room) {
            return Err(unlisted(room));
        }
        if parts.is_empty() {
            return Err(Error::Invalid("the text is empty, so nothing was sent".into()));
        }
        let total = parts.len();
        if total > PARTS {
            return Err(Error::Limit(format!(
                "that makes {total} messages and the limit is {PARTS}, so nothing was sent"
            )));
        }
        Ok(())
    }

    /// Sends the parts in order to a listed room, and stops at the first that fails.
    ///
    /// `send` gets each part with its index. It returns `Ok` only once the platform has confirmed the part, with the
    /// message's id if the platform gives one.
    pub async fn say(
        &self,
        call: &ToolCall,
        room: &Room,
        parts: Vec<Part>,
        mut send: impl AsyncFnMut(usize, &Part) -> Result<Option<String>, Unsent>,
    ) -> Result<ToolResult> {
        self.check(room, &parts)?;
        let _alone = self.speaking.lock().await;
        self.typing.end(room);
        let mut confirmed = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let outcome = match calls::has_ended(call.id) {
                true => Err(Unsent::Refused("the call was cancelled".into())),
                false => send(index, part).await,
            };
            if !matches!(outcome, Err(Unsent::Refused(_))) {
                self.record(room, part, outcome.as_ref().ok()).await;
            }
            match outcome {
                Ok(id) => confirmed.push(id),
                Err(unsent) => return Ok(self.shortfall(&confirmed, parts.len(), part, unsent)),
            }
        }
        Ok(self.confirmation(&confirmed).into())
    }

    /// A failure here must not fail the call, or the model would say it all again.
    async fn record(&self, room: &Room, part: &Part, confirmed: Option<&Option<String>>) {
        let id = confirmed.and_then(Option::as_deref);
        let note = match (confirmed, id) {
            (None, _) => ", unconfirmed".into(),
            (_, Some(id)) => format!(", message {}", token(id)),
            _ => String::new(),
        };
        let meta = json!({ "chat": room.id, "room": room, "message": id, "confirmed": confirmed.is_some() });
        let line = format!("You to {}{note}: {}", room.label(), quote(&part.text));
        let event = NewEvent {
            meta: Some(meta.to_string()),
            attachments: part.files.iter().map(Upload::attachment).collect(),
            ..NewEvent::speech(format!("{}.sent", self.name), line)
        };
        if let Err(why) = event.in_chat(&self.key_of(room)).push().await {
            let why = why.message();
            self.trouble(crate::text!("A sent message could not be stored: {why}", "已发送的消息未能保存：{why}"));
        }
    }

    fn confirmation(&self, confirmed: &[Option<String>]) -> String {
        let count = if confirmed.len() == 1 { "1 message".into() } else { format!("{} messages", confirmed.len()) };
        let ids: Vec<_> = confirmed.iter().flatten().map(|id| token(id)).collect();
        let ids = if ids.is_empty() { String::new() } else { format!(" (id {})", ids.join(", ")) };
        format!("{} accepted {count}{ids}.", self.label)
    }

    fn shortfall(&self, confirmed: &[Option<String>], total: usize, part: &Part, unsent: Unsent) -> ToolResult {
        let mut sentences = Vec::from_iter((!confirmed.is_empty()).then(|| self.confirmation(confirmed)));
        let place = confirmed.len() + 1;
        let which = match total {
            1 => "The message".into(),
            _ => format!("Part {place} of {total}, which begins {},", quote(&shorten(&part.text, 40))),
        };
        let (fate, why) = match &unsent {
            Unsent::Refused(why) => ("was not sent", why),
            Unsent::Unknown(why) => ("was not confirmed, and may or may not have arrived", why),
        };
        sentences.push(format!("{which} {fate}: {}.", quote(&shorten(why, REASON_CHARS))));
        sentences.extend((place < total).then(|| "The rest was not sent.".into()));
        ToolResult { failed: true, ..sentences.join(" ").into() }
    }
}

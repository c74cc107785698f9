//! The files that the model sends.

use insula_sdk::{Error, NewAttachment, Result, attachments};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::message::{file_name, media_type};

/// The host's limit for one attachment.
const STORED_BYTES: usize = 32 << 20;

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

    #[cfg(test)]
    pub(crate) fn made_up() -> Self {
        Self { handle: None, name: "a.txt".into(), mime: "text/plain".into(), bytes: b"a".into() }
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

    /// Gives none for a file that is too large to store again.
    pub(crate) fn attachment(&self, call_is_over: bool) -> Option<NewAttachment> {
        let attachment = match self.handle.as_ref().filter(|_| !call_is_over) {
            Some(handle) => NewAttachment::stored(handle, "file"),
            None if self.bytes.len() > STORED_BYTES => return None,
            None => NewAttachment::fresh(&self.mime, self.bytes.clone(), "file"),
        };
        Some(NewAttachment { name: Some(self.name.clone()), ..attachment })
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

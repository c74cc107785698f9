//! Stores and resolves the files that go with events and tool results.

use sha2::{Digest, Sha256};

use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{Attachment, AttachmentContent, Blob, Error, NewAttachment, Result, limits};

/// Resolves any handle. Whether the asker may is the caller's business.
pub(crate) async fn any_attachment(link: &Link, handle: &str) -> Result<Blob> {
    let blob = match handle.strip_prefix("mem:") {
        Some(path) => Some(link.ports.memory.read(path).await?),
        None => link.ports.store.blob(handle.into(), None).await?,
    };
    blob.map(typed_by_content).ok_or_else(|| Error::not_found(format!("no attachment {handle}")))
}

pub(crate) async fn attachment_for(link: &Link, reader: &Terms, handle: &str) -> Result<Blob> {
    limits::fits("an attachment's handle", handle.len(), limits::NAME_BYTES)?;
    if reader.is_persona() || was_handed(link, reader, handle) {
        return any_attachment(link, handle).await;
    }
    let own = link.ports.store.blob(handle.into(), Some(reader.owner.clone())).await?;
    own.map(typed_by_content)
        .ok_or_else(|| reader.deny(format!("{handle} is not this World's, and no call handed it over")))
}

/// The handle must be a whole JSON string, or stand between spaces in one, so that a part of it unlocks nothing.
fn was_handed(link: &Link, reader: &Terms, handle: &str) -> bool {
    let ends = ["\"", " ", "]", "\\n"];
    ends.iter().any(|end| link.calls.arguments_mention(reader.serial, &format!("{handle}{end}")))
}

/// Adds each attachment's line to the text and its bytes to the writes.
pub(crate) async fn attach(
    link: &Link,
    owner: &Terms,
    new: Vec<NewAttachment>,
    text: &mut String,
    writes: &mut Vec<Write>,
) -> Result<Vec<Attachment>> {
    limits::at_most("attachments", new.len(), limits::ATTACHMENTS)?;
    let mut attached = Vec::new();
    for NewAttachment { content, name, fallback_text } in new {
        limits::fits("an attachment's name", name.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        limits::fits("an attachment's fallback text", fallback_text.len(), limits::JSON_BYTES)?;
        let (handle, mime) = match content {
            AttachmentContent::Stored(handle) => {
                let mime = attachment_for(link, owner, &handle).await?.mime;
                (handle, mime)
            }
            AttachmentContent::Fresh(Blob { mime, bytes }) => {
                limits::fits("an attachment", bytes.len(), limits::ATTACHMENT_BYTES)?;
                let blob = typed_by_content(Blob { mime: media_type(&mime)?, bytes });
                let handle = format!("log:{}", hex::encode(&Sha256::digest(&blob.bytes)[..16]));
                let mime = blob.mime.clone();
                writes.push(Write::Blob { handle: handle.clone(), owner: owner.owner.clone(), blob });
                (handle, mime)
            }
        };
        let shown_name = name.as_deref().map(|name| format!(" {}", name.replace(char::is_control, " ")));
        let separator = if text.is_empty() { "" } else { "\n" };
        let line = format!("{separator}[blob {handle} {mime}{}] {fallback_text}", shown_name.unwrap_or_default());
        text.push_str(line.trim_end());
        attached.push(Attachment { handle, mime, name, fallback_text });
    }
    Ok(attached)
}

/// Senders go by a file's name, and vendors refuse a picture whose type and content disagree.
fn typed_by_content(Blob { mime, bytes }: Blob) -> Blob {
    // Other formats have signatures so short that a text can begin with one.
    let unmistakable = ["image/png", "image/jpeg", "image/webp", "image/heif", "image/avif"];
    let is_vague = mime == "application/octet-stream";
    let is_believed = |found: &&str| {
        unmistakable.contains(found)
            || (is_vague && found.starts_with("image/"))
            || (mime.starts_with("image/") && mime != "image/svg+xml" && !found.starts_with("text/"))
    };
    let found = infer::get(&bytes).map(|found| found.mime_type()).filter(is_believed);
    Blob { mime: found.map_or(mime, String::from), bytes }
}

/// The bare type in lower case, which is safe in a header and in a data URL.
fn media_type(mime: &str) -> Result<String> {
    let bare = mime.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_token = |part: &str| {
        (1..=127).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    match bare.split_once('/') {
        Some((kind, subtype)) if is_token(kind) && is_token(subtype) => Ok(bare),
        _ => Err(Error::invalid("an attachment's media type must look like image/png")),
    }
}

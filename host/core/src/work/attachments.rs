//! Stores and resolves the files that go with events and tool results.

use sha2::{Digest, Sha256};

use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{Attachment, AttachmentContent, Blob, ConversationId, Error, NewAttachment, Result, limits};

/// Resolves any handle of the link's conversation.
pub(crate) async fn any_attachment(link: &Link, handle: &str) -> Result<Blob> {
    let blob = match handle.strip_prefix("mem:") {
        Some(path) => Some(link.stay.memory.read(path).await?),
        None => link.ports.store.blob(Some(link.id().clone()), handle.into(), None).await?,
    };
    blob.map(typed_by_content).ok_or_else(|| Error::not_found(format!("no attachment {handle}")))
}

/// Who reads an attachment.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub mount: &'a Terms,
    /// It acts for the link's conversation. A World that acts by itself has its own attachments of all.
    pub is_bound: bool,
}

pub(crate) async fn attachment_for(link: &Link, Reader { mount, is_bound }: Reader<'_>, handle: &str) -> Result<Blob> {
    limits::fits("an attachment's handle", handle.len(), limits::NAME_BYTES)?;
    if mount.is_persona() || was_handed(link, mount, handle) {
        return any_attachment(link, handle).await;
    }
    let conversation = is_bound.then(|| link.id().clone());
    let own = link.ports.store.blob(conversation, handle.into(), Some(mount.owner.clone())).await?;
    own.map(typed_by_content)
        .ok_or_else(|| mount.deny(format!("{handle} is not this World's, and no call handed it over")))
}

/// The handle must be a whole JSON string, or stand between spaces in one, so that a part of it unlocks nothing.
fn was_handed(link: &Link, reader: &Terms, handle: &str) -> bool {
    let ends = ["\"", " ", "]", "\\n"];
    ends.iter().any(|end| link.calls.mentioning(reader.serial, &format!("{handle}{end}")).contains(link.id()))
}

/// Adds each attachment's line to the text, and to the writes its bytes for the conversation `to`.
pub(crate) async fn attach(
    link: &Link,
    owner: Reader<'_>,
    to: &ConversationId,
    new: Vec<NewAttachment>,
    text: &mut String,
    writes: &mut Vec<Write>,
) -> Result<Vec<Attachment>> {
    limits::at_most("attachments", new.len(), limits::ATTACHMENTS)?;
    let mut attached = Vec::new();
    for NewAttachment { content, name, fallback_text } in new {
        limits::fits("an attachment's name", name.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        limits::fits("an attachment's fallback text", fallback_text.len(), limits::JSON_BYTES)?;
        let content = match content {
            // A handle means nothing in another conversation, which gets a copy.
            AttachmentContent::Stored(handle) if to != link.id() => {
                AttachmentContent::Fresh(attachment_for(link, owner, &handle).await?)
            }
            content => content,
        };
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
                let (conversation, owner) = (to.clone(), owner.mount.owner.clone());
                writes.push(Write::Blob { conversation, handle: handle.clone(), owner, blob });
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

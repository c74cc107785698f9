//! Fetches a message's photos and other files.

use std::time::Duration;

use insula_chat::{Downloads, File};
use insula_sdk::{Result, sleep};

use crate::api::Api;
use crate::types::{Body, Media};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Wanted<'a> {
    pub kind: &'static str,
    usual_mime: &'static str,
    pub media: &'a Media,
}

/// Of a photo, the largest size that has no more than `most_bytes`.
pub fn wanted(body: &Body, most_bytes: usize) -> Vec<Wanted<'_>> {
    let fits = |size: &&Media| size.file_size <= most_bytes as u64;
    let photo = body.photo.iter().filter(fits).max_by_key(|size| size.width).or(body.photo.first());
    let kinds = [
        ("photo", "image/jpeg", photo),
        // An animation is given as a document too, except in a rich message.
        ("file", "", body.document.as_ref().or(body.animation.as_ref())),
        ("audio", "", body.audio.as_ref()),
        ("voice message", "audio/ogg", body.voice.as_ref()),
        ("video", "video/mp4", body.video.as_ref().or(body.video_note.as_ref())),
    ];
    kinds.into_iter().filter_map(|(kind, usual_mime, media)| Some(Wanted { kind, usual_mime, media: media? })).collect()
}

pub async fn fetch(api: &Api, downloads: &mut Downloads<'_>, wanted: Vec<Wanted<'_>>) -> Vec<File> {
    let mut files = Vec::new();
    for Wanted { kind, usual_mime, media } in wanted {
        let get = async |most_bytes| Ok((String::new(), download(api, media, most_bytes).await?));
        let file = downloads.fetch_with(kind, Some(media.file_size), get).await;
        let mime = media.mime_type.clone().unwrap_or_else(|| usual_mime.into());
        files.push(File { name: media.file_name.clone(), mime, ..file });
    }
    files
}

async fn download(api: &Api, media: &Media, most_bytes: usize) -> Result<Vec<u8>> {
    match api.download(&media.file_id, most_bytes).await {
        Err(fault) if fault.may_pass() => sleep(RETRY_PAUSE).await,
        outcome => return Ok(outcome?),
    }
    Ok(api.download(&media.file_id, most_bytes).await?)
}

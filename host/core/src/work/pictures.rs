//! Which pictures go with a request, and in what form. The stored file stays as it came.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::attachments::any_attachment;
use crate::context::gallery::{Fitted, Gallery, is_picture};
use crate::state::link::Link;
use crate::types::{Attachment, Blob, Event, Halted, Record, Request, Result, limits, markers};

/// Adds the bytes of the newest pictures, as many as a request may hold. The others stand in the text only, and a
/// record says so of one that cannot be read.
pub(crate) async fn add_pictures(link: &Link, request: &mut Request, accepts: &[String], gallery: &mut Gallery) {
    let mut known = std::mem::take(gallery);
    if known.accepts != accepts {
        known.by_handle.clear();
    }
    gallery.accepts = accepts.into();
    request.blobs.clear();
    if accepts.is_empty() {
        return;
    }
    let pictures = request.records.iter().flat_map(|record| &record.blobs).filter(|blob| is_picture(blob));
    let handles: Vec<String> = pictures.rev().map(|blob| blob.handle.clone()).collect();
    let (mut room, mut types) = (limits::REQUEST_ATTACHMENT_BYTES, HashMap::new());
    let (mut places_left, mut older) = (limits::REQUEST_ATTACHMENTS, handles.len());
    // One that came several times is sent, and so counts, each time.
    for handle in handles {
        if places_left == 0 {
            break;
        }
        let before = gallery.by_handle.remove(&handle).or_else(|| known.by_handle.remove(&handle));
        let (fitted, blob) = fit_picture(link, &handle, accepts, before).await;
        gallery.by_handle.extend(fitted.map(|fitted| (handle.clone(), fitted)));
        if let Some(Blob { mime, bytes }) = blob {
            let Some(left) = room.checked_sub(bytes.len()) else { break };
            (room, places_left) = (left, places_left - 1);
            types.insert(handle.clone(), mime);
            request.blobs.insert(handle, bytes);
        }
        older -= 1;
    }
    leave_out_repeats(request, older);
    request.records.iter_mut().for_each(|record| describe_as_sent(record, &types, gallery));
}

/// What to remember of it, and what to send. Neither, if it has been deleted.
async fn fit_picture(
    link: &Link,
    handle: &str,
    accepts: &[String],
    known: Option<Fitted>,
) -> (Option<Fitted>, Option<Blob>) {
    match known {
        Some(Fitted::Held(blob)) => return (Some(Fitted::Held(blob.clone())), Some(blob)),
        Some(Fitted::Unfit(_)) => return (known, None),
        Some(Fitted::AsStored) => return (known, any_attachment(link, handle).await.ok()),
        None => {}
    }
    let Ok(stored) = any_attachment(link, handle).await else { return (None, None) };
    match link.ports.pictures.fit(stored.bytes.clone(), accepts).await {
        Ok(None) if !handle.starts_with("mem:") => (Some(Fitted::AsStored), Some(stored)),
        Ok(changed) => {
            let blob = changed.unwrap_or(stored);
            (Some(Fitted::Held(blob.clone())), Some(blob))
        }
        Err(why) => {
            tracing::warn!("the picture {handle} is not shown to the model: {why}");
            (Some(Fitted::Unfit(why.message)), None)
        }
    }
}

/// Gives a request from the log the pictures that were sent with it, as far as they are still stored.
pub(crate) async fn restore_pictures(link: &Link, request: &mut Request, handles: &[String]) {
    let mut wanted: HashSet<&String> = handles.iter().collect();
    for Attachment { handle, mime, .. } in request.records.iter().flat_map(|record| &record.blobs) {
        if wanted.remove(handle) {
            let accepts = [mime.as_str(), "image/png", "image/jpeg"].map(String::from);
            let (_, blob) = fit_picture(link, handle, &accepts, None).await;
            request.blobs.extend(blob.map(|blob| (handle.clone(), blob.bytes)));
        }
    }
}

/// The events in these records that have a picture which the request lacks.
pub(super) async fn unshown_events(
    link: &Link,
    request: &Request,
    records: &[Arc<Record>],
) -> Result<Vec<Event>, Halted> {
    let is_unshown = |blob: &Attachment| is_picture(blob) && !request.blobs.contains_key(&blob.handle);
    let lacking = records.iter().filter(|record| record.blobs.iter().any(is_unshown));
    let mut events = link.events(lacking.flat_map(|record| &record.events).map(|span| span.cursor).collect()).await?;
    events.retain(|event| event.blobs.iter().any(is_unshown));
    Ok(events)
}

/// So many pictures at the start have no room, even if a later record holds the same one.
fn leave_out_repeats(request: &mut Request, mut older: usize) {
    for record in &mut request.records {
        let mut kept = record.blobs.clone();
        kept.retain(|blob| {
            let is_older = older > 0 && is_picture(blob);
            older -= usize::from(is_older);
            !(is_older && request.blobs.contains_key(&blob.handle))
        });
        if kept.len() < record.blobs.len() {
            Arc::make_mut(record).blobs = kept;
        }
    }
}

fn describe_as_sent(record: &mut Arc<Record>, types: &HashMap<String, String>, gallery: &Gallery) {
    for index in 0..record.blobs.len() {
        let Attachment { handle, mime, .. } = &record.blobs[index];
        if let Some(sent) = types.get(handle).filter(|sent| *sent != mime) {
            Arc::make_mut(record).blobs[index].mime = sent.clone();
        } else if let Some(Fitted::Unfit(why)) = gallery.by_handle.get(handle) {
            let line = markers::picture_not_shown(handle, why);
            Arc::make_mut(record).text_mut().extend(["\n", &line]);
        }
    }
}

//! Tells whoever sent the bot a picture that the model does not get to see it.

use std::collections::HashSet;

use super::MainLoop;
use super::waiting::{Apology, Content, Letter};
use crate::address::Address;
use crate::bot::Halted;
use crate::event::Cursor;
use crate::model::Request;
use crate::pictures::is_picture;

/// The new events of a request that lacks some of their pictures.
#[derive(Default)]
pub(super) struct Unshown {
    cursors: Vec<Cursor>,
    handles: HashSet<String>,
}

impl MainLoop {
    pub(super) fn unshown_in(&self, request: &Request) -> Unshown {
        let mut unshown = Unshown::default();
        for entry in self.core.context.lock().unseen(self.progress.seen) {
            let pictures = entry.record.blobs.iter().filter(|blob| is_picture(blob));
            let missing: Vec<_> = pictures.filter(|blob| !request.blobs.contains_key(&blob.handle)).collect();
            if !missing.is_empty() {
                unshown.cursors.extend(entry.record.events.iter().map(|span| span.cursor));
                unshown.handles.extend(missing.into_iter().map(|blob| blob.handle.clone()));
            }
        }
        unshown
    }

    /// One notice for each chat, and none again for an event whose request is repeated.
    pub(super) async fn tell_of_unshown(&mut self, Unshown { cursors, handles }: Unshown) -> Result<(), Halted> {
        if cursors.is_empty() {
            return Ok(());
        }
        let mut events = self.core.insist(|| self.core.store.events(cursors.clone())).await?;
        events.retain(|event| event.blobs.iter().any(|blob| handles.contains(&blob.handle)));
        let untold = events.iter().filter(|event| !self.progress.waiting.told_of_pictures.contains(&event.cursor));
        let mut chats: Vec<_> = untold.filter_map(Address::of).collect();
        let mut lanes = HashSet::new();
        chats.retain(|chat| lanes.insert(chat.lane()));
        if chats.is_empty() {
            return Ok(());
        }
        let mut change = self.change();
        let waiting = &mut change.progress.waiting;
        self.hear_speech_but(&[], waiting).await?;
        waiting.told_of_pictures = events.iter().map(|event| event.cursor).collect();
        waiting.outbox.extend(chats.into_iter().map(|to| Letter { to, content: Content::Notice(Apology::Picture) }));
        self.commit(change).await?;
        self.send_outbox().await
    }
}

//! Keeps replies apart, and counts the uploads under way.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use insula_sdk::{Signal, timeout};

const LAST_WORDS: Duration = Duration::from_secs(2);

/// What all of a World's replies share.
#[derive(Default)]
pub struct Voice {
    /// The rooms that a call is sending to.
    speaking: RefCell<BTreeSet<String>>,
    pub uploads: Cell<usize>,
    pub stopping: Cell<bool>,
    pub changed: Signal,
}

/// Held while a call sends, so that the parts of two replies do not mingle.
pub struct Floor<'a>(&'a Voice, String);

impl Drop for Floor<'_> {
    fn drop(&mut self) {
        self.0.speaking.borrow_mut().remove(&self.1);
        self.0.changed.notify();
    }
}

impl Voice {
    /// Each room has its own, so that a slow reply holds up no other conversation.
    pub async fn floor_of(&self, room: String) -> Floor<'_> {
        self.changed.until(|| self.speaking.borrow_mut().insert(room.clone()).then_some(())).await;
        Floor(self, room)
    }

    /// Ends the uploads, and lets them tell the model so.
    pub async fn stop(&self) {
        self.stopping.set(true);
        self.changed.notify();
        let _ends_anyway = timeout(LAST_WORDS, self.changed.until(|| (self.uploads.get() == 0).then_some(()))).await;
    }
}

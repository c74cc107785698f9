//! Keeps replies apart, and counts the uploads under way.

use std::cell::Cell;
use std::time::Duration;

use futures::lock::Mutex;
use insula_sdk::{Signal, timeout};

const LAST_WORDS: Duration = Duration::from_secs(2);

/// What all of a World's replies share.
#[derive(Default)]
pub struct Voice {
    /// Held while a call sends, so that the parts of two replies do not mingle.
    pub turn: Mutex<()>,
    pub uploads: Cell<usize>,
    pub stopping: Cell<bool>,
    pub changed: Signal,
}

impl Voice {
    /// Ends the uploads, and lets them tell the model so.
    pub async fn stop(&self) {
        self.stopping.set(true);
        self.changed.notify();
        let _ends_anyway = timeout(LAST_WORDS, self.changed.until(|| (self.uploads.get() == 0).then_some(()))).await;
    }
}

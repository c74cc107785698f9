//! Stores a line of the operator once, however often a client that got no answer sends it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::bot::{Core, Halted};
use crate::error::Result;
use crate::event::Cursor;
use crate::limits;

#[derive(Default)]
pub(crate) struct Lines {
    one_at_a_time: tokio::sync::Mutex<()>,
    /// The mount that is being handed a line, and the dedupe key for the event that it makes of it.
    expected: Mutex<Option<(&'static str, String)>>,
}

impl Lines {
    pub fn take_key(&self, mount: &str) -> Option<String> {
        self.expected.lock().take_if(|(expected, _)| *expected == mount).map(|(_, key)| key)
    }
}

impl Core {
    /// Runs `handing`, which has the mount push the line. With an `id` that was used before, that stores nothing.
    pub async fn hand_line(
        self: &Arc<Self>,
        mount: &'static str,
        id: Option<String>,
        handing: impl Future<Output = Result<Cursor>> + Send + 'static,
    ) -> Result<Cursor> {
        limits::fits("a line's id", id.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        let core = self.clone();
        // In a task of its own, or a client that hangs up would leave its key to the next line.
        let task = self.spawn(async move {
            let _only_one = core.lines.one_at_a_time.lock().await;
            *core.lines.expected.lock() = id.map(|id| (mount, format!("line/{id}")));
            let cursor = handing.await;
            *core.lines.expected.lock() = None;
            cursor
        });
        task.await.map_err(|_| Halted)?
    }
}

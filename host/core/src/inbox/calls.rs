//! The calls into plugins that are under way, each with the events that it has drained.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::taken::Taken;
use crate::types::{CallHandle, CallId, Ending, Result};

/// It has a lock of its own, since the sandbox must find a call in the instant that it is opened.
#[derive(Default)]
pub(crate) struct Calls {
    last_id: AtomicU64,
    open: Mutex<HashMap<CallId, (CallHandle, Vec<Taken>)>>,
}

impl Calls {
    pub fn open(&self, mount: u64, chain: Vec<Arc<str>>, arguments: Option<String>) -> Ticket<'_> {
        let handle = CallHandle::new(self.last_id.fetch_add(1, Ordering::Relaxed) + 1, mount, chain, arguments);
        self.open.lock().insert(handle.id(), (handle.clone(), Vec::new()));
        Ticket { calls: self, handle }
    }

    /// A mount can name only the calls that were made to it.
    pub fn find(&self, mount: u64, id: CallId) -> Option<CallHandle> {
        self.open.lock().get(&id).map(|(call, _)| call.clone()).filter(|call| call.is_to(mount))
    }

    pub fn arguments_mention(&self, mount: u64, text: &str) -> bool {
        self.open.lock().values().any(|(call, _)| call.is_to(mount) && call.arguments_mention(text))
    }

    /// If the call has ended, the items go back to the bus.
    pub fn lease(&self, id: CallId, taken: Taken) {
        if let Some((_, leases)) = self.open.lock().get_mut(&id) {
            leases.push(taken);
        }
    }
}

/// Keeps a call known to Core. Dropping it cancels the call and returns what it had leased.
pub(crate) struct Ticket<'a> {
    calls: &'a Calls,
    pub handle: CallHandle,
}

impl Ticket<'_> {
    pub async fn run<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = call => {
                self.handle.end(Ending::Finished);
                result
            }
            late = self.handle.overdue(allowed) => Err(late),
        }
    }

    pub fn take_leases(&self) -> Vec<Taken> {
        let mut open = self.calls.open.lock();
        open.get_mut(&self.handle.id()).map(|(_, leases)| std::mem::take(leases)).unwrap_or_default()
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.handle.end(Ending::Cancelled);
        self.calls.open.lock().remove(&self.handle.id());
    }
}

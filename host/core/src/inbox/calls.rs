//! The calls into plugins that are under way, each with the events that it has drained.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::taken::Taken;
use crate::types::{CallHandle, CallId, ConversationId, Ending, Errand, Result};

/// It has a lock of its own, since the sandbox must find a call in the instant that it is opened.
#[derive(Default)]
pub(crate) struct Calls {
    last_id: AtomicU64,
    open: Mutex<HashMap<CallId, (CallHandle, Vec<Taken>)>>,
}

impl Calls {
    pub fn open(&self, errand: Errand) -> Ticket<'_> {
        let handle = CallHandle::new(self.last_id.fetch_add(1, Ordering::Relaxed) + 1, errand);
        self.open.lock().insert(handle.id(), (handle.clone(), Vec::new()));
        Ticket { calls: self, handle }
    }

    /// A mount can name only the calls that were made to it.
    pub fn find(&self, mount: u64, id: CallId) -> Option<CallHandle> {
        self.open.lock().get(&id).map(|(call, _)| call.clone()).filter(|call| call.is_to(mount))
    }

    /// The conversations of the calls to a mount whose arguments hold the text.
    pub fn mentioning(&self, mount: u64, text: &str) -> Vec<ConversationId> {
        let open = self.open.lock();
        let calls = open.values().filter(|(call, _)| call.is_to(mount) && call.arguments_mention(text));
        calls.map(|(call, _)| call.conversation().clone()).collect()
    }

    pub fn is_serving_a_guest(&self, mount: u64) -> bool {
        self.open.lock().values().any(|(call, _)| call.is_to(mount) && !call.conversation().is_main())
    }

    pub fn is_empty(&self) -> bool {
        self.open.lock().is_empty()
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
            result = self.finishing(call) => result,
            late = self.handle.overdue(allowed) => Err(late),
        }
    }

    /// What the plugin has begun in a call that returns goes on, as it would not after a cancellation.
    pub async fn finishing<T>(&self, call: impl Future<Output = T>) -> T {
        let answer = call.await;
        self.handle.end(Ending::Finished);
        answer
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

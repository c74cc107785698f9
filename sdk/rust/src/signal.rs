use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::{Poll, Waker};

/// Lets tasks wait for a condition that other calls into the plugin bring about.
#[derive(Default)]
pub struct Signal {
    waiting: RefCell<BTreeMap<u64, Waker>>,
    last_ticket: Cell<u64>,
}

/// Forgets a waiter that was dropped, as by a timeout.
struct Ticket<'s>(&'s Signal, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.waiting.borrow_mut().remove(&self.1);
    }
}

impl Signal {
    /// Has every waiter run its check again.
    pub fn notify(&self) {
        self.waiting.take().into_values().for_each(Waker::wake);
    }

    /// Runs `check` now and after each [`notify`](Self::notify), until it gives a value.
    pub async fn until<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        self.last_ticket.update(|last| last + 1);
        let ticket = Ticket(self, self.last_ticket.get());
        let poll = poll_fn(|context| {
            let Some(found) = check() else {
                self.waiting.borrow_mut().insert(ticket.1, context.waker().clone());
                return Poll::Pending;
            };
            Poll::Ready(found)
        });
        poll.await
    }
}

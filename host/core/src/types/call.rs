//! A call into a plugin that is under way: its id, deadline and cancellation.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::conversation::ConversationId;
use super::error::{Error, Result};
use super::limits;

pub type CallId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Cancelled,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    ending: Option<Ending>,
    /// Forks and the like that the call is waiting for. Its clock stands still while there are any.
    patient_waits: u32,
}

/// Who is called, and for what.
#[derive(Default)]
pub(crate) struct Errand {
    /// The mount's serial.
    pub mount: u64,
    pub conversation: ConversationId,
    pub chain: Vec<Arc<str>>,
    /// A tool call's.
    pub arguments: Option<String>,
    /// It tells the owner of trouble, which is no answer to anything that they wrote.
    pub is_tiding: bool,
}

struct OpenCall {
    id: CallId,
    errand: Errand,
    progress: watch::Sender<Progress>,
}

#[derive(Clone)]
pub struct CallHandle(Arc<OpenCall>);

impl CallHandle {
    pub(crate) fn new(id: CallId, errand: Errand) -> Self {
        Self(Arc::new(OpenCall { id, errand, progress: watch::Sender::default() }))
    }

    pub fn id(&self) -> CallId {
        self.0.id
    }

    /// The mounts that are waiting on each other down to this call, outermost first and its own last.
    pub fn chain(&self) -> &[Arc<str>] {
        &self.0.errand.chain
    }

    pub fn conversation(&self) -> &ConversationId {
        &self.0.errand.conversation
    }

    pub(crate) fn is_tiding(&self) -> bool {
        self.0.errand.is_tiding
    }

    pub fn has_ended(&self) -> bool {
        self.0.progress.borrow().ending.is_some()
    }

    pub async fn ended(&self) -> Ending {
        let mut progress = self.0.progress.subscribe();
        let ended = progress.wait_for(|progress| progress.ending.is_some()).await;
        ended.ok().and_then(|progress| progress.ending).unwrap_or(Ending::Finished)
    }

    pub(crate) fn end(&self, ending: Ending) {
        self.0.progress.send_modify(|progress| progress.ending = progress.ending.or(Some(ending)));
    }

    pub(crate) fn is_tool_call(&self) -> bool {
        self.0.errand.arguments.is_some()
    }

    pub(crate) fn is_to(&self, mount: u64) -> bool {
        self.0.errand.mount == mount
    }

    pub(crate) fn arguments_mention(&self, text: &str) -> bool {
        self.0.errand.arguments.as_ref().is_some_and(|arguments| arguments.contains(text))
    }

    /// Runs work that the call is waiting for, with the call's clock stopped, until the call is cancelled.
    pub(crate) async fn patiently<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        struct Waiting<'a>(&'a watch::Sender<Progress>);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.send_modify(|progress| progress.patient_waits -= 1);
            }
        }
        self.0.progress.send_modify(|progress| progress.patient_waits += 1);
        let _waiting = Waiting(&self.0.progress);
        tokio::select! {
            biased;
            _ = self.ended() => Err(Error::cancelled("the call that was waiting for this has ended")),
            result = work => result,
        }
    }

    /// Resolves when the call has used its time, or its grace period after being cancelled.
    pub(crate) async fn overdue(&self, allowed: Duration) -> Error {
        let mut progress = self.0.progress.subscribe();
        let mut left = allowed;
        loop {
            let Progress { ending, patient_waits } = *progress.borrow_and_update();
            if ending.is_some() {
                sleep(left.min(limits::GRACE)).await;
                return Error::timed_out("it was asked to stop and did not answer");
            }
            let since = Instant::now();
            tokio::select! {
                biased;
                _ = progress.changed() => {}
                () = sleep(left), if patient_waits == 0 => return past_deadline(allowed),
            }
            if patient_waits == 0 {
                left = left.saturating_sub(since.elapsed());
            }
        }
    }
}

pub fn past_deadline(allowed: Duration) -> Error {
    Error::timed_out(format!("it passed its deadline of {} s", allowed.as_secs_f64()))
}

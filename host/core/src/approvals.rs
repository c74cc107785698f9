//! Questions that only the operator can answer yes to. Each covers one call, and silence is a no.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::bot::Core;
use crate::calls::CallId;
use crate::clock::Millis;
use crate::error::{Error, Result};
use crate::limits;
use crate::markers;
use crate::mounts::Host;
use crate::status::Update;

const PATIENCE: Duration = Duration::from_secs(120);
const WAITING_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolPolicy {
    #[default]
    Allow,
    /// Each call waits for the operator.
    Ask,
    /// The model sees the tool, and every call is refused.
    Deny,
    /// The model does not see the tool.
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApprovalKind {
    Tool,
    /// A program that would run with more than its mount is granted.
    Process,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: String,
    pub mount: String,
    pub kind: ApprovalKind,
    /// The tool or the program.
    pub name: String,
    /// Exactly what would run, as JSON.
    pub arguments: String,
    /// When silence becomes a no.
    pub expires: Millis,
}

#[derive(Default)]
pub(crate) struct Approvals {
    waiting: Mutex<BTreeMap<u64, (Approval, oneshot::Sender<bool>)>>,
}

/// Takes the question away however the wait ends.
struct Asked<'a>(&'a Core, u64);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.0.approvals.waiting.lock().remove(&self.1);
        self.0.publish(Update::Changed);
    }
}

impl Core {
    pub fn approvals(&self) -> Vec<Approval> {
        self.approvals.waiting.lock().values().map(|(approval, _)| approval.clone()).collect()
    }

    pub fn decide(&self, id: &str, allow: bool) -> Result<()> {
        let decided = self.approvals.waiting.lock().extract_if(.., |_, (approval, _)| approval.id == id).next();
        let heard = decided.and_then(|(_, (_, answer))| answer.send(allow).ok());
        heard.ok_or_else(|| {
            Error::not_found(format!("no approval {id:?} is waiting; it was answered, or its time ran out"))
        })
    }

    pub(crate) async fn ask_operator(
        &self,
        mount: &str,
        kind: ApprovalKind,
        name: &str,
        arguments: String,
    ) -> Result<()> {
        let number = self.next_serial();
        let id = self.short_id(number);
        let expires = self.now() + PATIENCE.as_millis() as Millis;
        let (answer, answered) = oneshot::channel();
        {
            let mut waiting = self.approvals.waiting.lock();
            limits::at_most("approvals waiting", waiting.len() + 1, WAITING_AT_ONCE)?;
            tracing::warn!(mount, "`{name}` waits for your approval {id}");
            waiting.insert(
                number,
                (Approval { id, mount: mount.into(), kind, name: name.into(), arguments, expires }, answer),
            );
        }
        let _asked = Asked(self, number);
        self.publish(Update::Changed);
        match self.closing.run_until_cancelled(timeout(PATIENCE, answered)).await {
            Some(Ok(Ok(true))) => Ok(()),
            Some(Ok(_)) => Err(Error::denied(markers::OPERATOR_REFUSED)),
            Some(Err(_)) | None => Err(Error::denied(markers::OPERATOR_SILENT)),
        }
    }
}

impl Host {
    /// Has the operator approve one run of a program. The clock of the call `within` stands still meanwhile.
    pub async fn approve_process(&self, program: &str, details: String, within: Option<CallId>) -> Result<()> {
        let core = self.core()?;
        let asked = core.ask_operator(&self.lease.id, ApprovalKind::Process, program, details);
        match self.within(within)? {
            Some(call) => call.patiently(asked).await,
            None => asked.await,
        }
    }
}

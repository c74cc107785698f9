//! What only the Persona may ask of Core.

use std::sync::Arc;

use tokio::time::Instant;

use super::Host;
use crate::bot::{Core, keys};
use crate::bus::Gate;
use crate::calls::CallId;
use crate::error::{Error, Result};
use crate::fork::ForkSpec;
use crate::limits;
use crate::memory::Memory;
use crate::plugin::ToolChoice;
use crate::record::Record;
use crate::store::Write;
use crate::tool::ToolTag;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SessionInfo {
    pub running: usize,
    pub estimated_tokens: Option<u64>,
    pub fixed_tokens: Option<u64>,
    pub hard_tokens: Option<u64>,
}

impl Host {
    fn mind(&self) -> Result<Arc<Core>> {
        if !self.lease.is_persona() {
            return Err(self.deny("only the Persona may do that"));
        }
        self.core()
    }

    pub fn memory(&self) -> Result<Arc<dyn Memory>> {
        Ok(self.mind()?.memory.clone())
    }

    pub fn request_handoff(&self) -> Result<bool> {
        Ok(self.mind()?.request_handoff())
    }

    pub fn request_clear(&self) -> Result<()> {
        self.mind().map(|core| core.request_clear())
    }

    pub fn session(&self, id: &str) -> Result<SessionInfo> {
        let core = self.mind()?;
        let main = core.context.lock().sessions.iter().find(|session| session.id == id).map(|session| session.main);
        let main = main.ok_or_else(|| Error::not_found(format!("no session is declared as {id:?}")))?;
        let size = main.then(|| core.context_size());
        Ok(SessionInfo {
            running: core.forks.statuses().iter().filter(|fork| fork.session == id).count(),
            estimated_tokens: size.as_ref().map(|size| size.total),
            fixed_tokens: size.map(|size| size.fixed),
            hard_tokens: core.hard_tokens().filter(|_| main),
        })
    }

    pub fn snapshot(&self) -> Result<Vec<Arc<Record>>> {
        let core = self.mind()?;
        let context = core.context.lock();
        Ok(context.snapshot(context.records()))
    }

    pub fn tools_tagged(&self, tag: ToolTag) -> Result<Vec<String>> {
        let tagged = self.mind()?.context.lock().prefix.table.choose(&ToolChoice::Tagged(vec![tag]));
        Ok(tagged.schemas().iter().map(|schema| schema.name.clone()).collect())
    }

    pub async fn fork(&self, spec: ForkSpec, within: Option<CallId>) -> Result<String> {
        let core = self.mind()?;
        match self.within(within)? {
            Some(call) => call.patiently(core.fork(spec, call.chain().to_vec())).await,
            None => core.fork(spec, Vec::new()).await,
        }
    }

    /// One model call with no tools.
    pub async fn complete(&self, session: String, context: Vec<Record>, within: Option<CallId>) -> Result<String> {
        self.fork(
            ForkSpec { session, context, tools: Some(Vec::new()), single_call: true, ..ForkSpec::default() },
            within,
        )
        .await
    }

    pub fn cancel_fork(&self, key: &str) -> Result<bool> {
        Ok(self.mind()?.forks.cancel(key))
    }

    pub async fn set_gate(&self, gate: Gate) -> Result<()> {
        let core = self.mind()?;
        limits::fits("a gate's id", gate.id.len(), limits::NAME_BYTES)?;
        limits::fits("a gate's keyword", gate.keyword.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
        let _switching = core.switching.lock().await;
        core.submit(vec![Write::save(keys::GATE, &gate)], |core, _| core.bus.lock().set_gate(gate)).await
    }

    pub async fn clear_gate(&self, id: &str, deliver: bool) -> Result<bool> {
        let core = self.mind()?;
        let _switching = core.switching.lock().await;
        if core.bus.lock().gate().is_none_or(|gate| gate.id != id) {
            return Ok(false);
        }
        core.submit(vec![Write::forget(keys::GATE)], move |core, _| {
            core.bus.lock().clear_gate(deliver, Instant::now())
        })
        .await?;
        Ok(true)
    }

    pub fn gate(&self) -> Result<Option<Gate>> {
        Ok(self.mind()?.bus.lock().gate().cloned())
    }
}

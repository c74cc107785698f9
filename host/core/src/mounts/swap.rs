//! Changes what stands behind a mount while the bot runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Grants, Host, MountSpec, table};
use crate::approvals::ToolPolicy;
use crate::bot::{Core, keys};
use crate::error::Result;
use crate::event::PERSONA;
use crate::plugin::{Description, Persona};
use crate::store::Write;

impl Core {
    /// Resolves between batches, and keeps the next one from starting until the guard is dropped.
    pub async fn between_batches(&self) -> impl Send + '_ {
        self.batch_lock.lock().await
    }

    /// Memory and the session stay. If the new Persona does not start, the old one is started again.
    pub async fn swap_persona(self: &Arc<Self>, new: Arc<dyn Persona>, spec: MountSpec) -> Result<()> {
        let _between = self.between_batches().await;
        let (old, plugin) = (self.mount(PERSONA).ok(), spec.plugin.clone());
        self.forks.cancel_all();
        if let Some(old) = &old {
            self.stop_mount(old).await;
        }
        let previous = std::mem::replace(&mut *self.persona.lock(), new.clone());
        let started = self.start_mount(new, spec).await;
        match old {
            Some(old) if started.is_err() => {
                *self.persona.lock() = previous.clone();
                self.start_mount(previous, old.lease.spec.clone()).await?;
            }
            Some(old) if old.lease.spec.plugin == plugin => {}
            _ => {
                // Only the Persona that set a gate knows when to clear it.
                let writes = vec![Write::save(keys::PERSONA, &plugin), Write::forget(keys::GATE)];
                self.submit(writes, |core, _| core.bus.lock().clear_gate(true, tokio::time::Instant::now())).await?;
            }
        }
        started
    }

    /// By a tool's own name, or `*` for the rest. It applies to the next call.
    pub fn set_tool_policies(&self, id: &str, policies: &BTreeMap<String, ToolPolicy>) -> Result<()> {
        if std::mem::replace(&mut *self.mount(id)?.lease.policies.lock(), policies.clone()) != *policies {
            self.mark_drifted(id);
        }
        Ok(())
    }
}

/// A mount's key-value state, and the two copies of it that upgrades keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateCopy {
    Live,
    /// From before the upgrade that is being tried.
    Attempt,
    /// From before the last upgrade that worked.
    Previous,
}

impl Host {
    pub async fn copy_state(&self, from: StateCopy, to: StateCopy) -> Result<()> {
        let [from, to] = [from, to].map(|copy| match copy {
            StateCopy::Live => self.lease.owner.clone(),
            StateCopy::Attempt => format!("{}/attempt", self.lease.owner),
            StateCopy::Previous => format!("{}/previous", self.lease.owner),
        });
        let mut sizes = self.lease.state_sizes.lock().await;
        *sizes = None;
        self.core()?.submit(vec![Write::CopyState { from, to }], |_, _| ()).await
    }

    /// For new code, or fewer grants, under the same mount.
    pub fn set_grants(&self, grants: Grants) {
        if !self.lease.is_persona() {
            *self.lease.grants.lock() = grants;
        }
    }

    /// Whether new code that offers this could take over the mount.
    pub fn check_description(&self, description: &Description) -> Result<()> {
        let prefix = &self.lease.spec.tool_prefix;
        table::check(description, prefix)?;
        let mut others = self.core()?.mounts.lock().ready();
        others.retain(|mount| mount.lease.serial != self.lease.serial);
        table::refuse_clash(description.tools.iter().map(|tool| format!("{prefix}{}", tool.schema.name)), &others)
    }
}

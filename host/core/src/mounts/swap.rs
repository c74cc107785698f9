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
        self.replace_persona(new, spec).await
    }

    /// As `swap_persona`, for a caller that holds `between_batches`.
    pub async fn replace_persona(self: &Arc<Self>, new: Arc<dyn Persona>, spec: MountSpec) -> Result<()> {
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
                self.start_mount(previous, old.lease.present_spec()).await?;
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

    /// Reopens a mount's last upgrade, so that the earlier version gets its own state whenever it starts.
    pub async fn begin_rollback(&self, id: &str, plugin: &str, to_version: &str) -> Result<()> {
        let copy = |name: &str| format!("{id}/{plugin}/{name}");
        let note = Write::Put { owner: copy("trial"), key: UPGRADING_FROM.into(), value: Some(to_version.into()) };
        self.submit(vec![Write::CopyState { from: copy("previous"), to: copy("attempt") }, note], |_, _| ()).await
    }

    /// By a tool's own name, or `*` for the rest. It applies to the next call.
    pub fn set_tool_policies(&self, id: &str, policies: &BTreeMap<String, ToolPolicy>) -> Result<()> {
        if std::mem::replace(&mut *self.mount(id)?.lease.policies.lock(), policies.clone()) != *policies {
            self.mark_drifted(id);
        }
        Ok(())
    }
}

/// The key, under a mount's `trial` owner, of the version that an unfinished upgrade started from.
const UPGRADING_FROM: &str = "from";

impl Host {
    fn state_copy(&self, name: &str) -> String {
        format!("{}/{name}", self.lease.owner)
    }

    /// Copies the key-value state, and notes in the same transaction which version it belongs to.
    pub async fn begin_upgrade(&self, from_version: &str) -> Result<()> {
        self.copy_state(self.lease.owner.clone(), self.state_copy("attempt"), Some(from_version)).await
    }

    /// Ends an upgrade that was begun, if there is one, in favour of the version that serves from now on.
    /// The old version gets its state back; with a new one that copy is kept for a rollback.
    pub async fn end_upgrade(&self, serving_version: &str) -> Result<()> {
        let Some(from) = self.core()?.store.get(self.state_copy("trial"), UPGRADING_FROM.into()).await? else {
            return Ok(());
        };
        let to =
            if from == serving_version.as_bytes() { self.lease.owner.clone() } else { self.state_copy("previous") };
        self.copy_state(self.state_copy("attempt"), to, None).await
    }

    async fn copy_state(&self, from: String, to: String, upgrading_from: Option<&str>) -> Result<()> {
        let value = upgrading_from.map(Vec::from);
        let note = Write::Put { owner: self.state_copy("trial"), key: UPGRADING_FROM.into(), value };
        let mut sizes = self.lease.state_sizes.lock().await;
        *sizes = None;
        self.core()?.submit(vec![Write::CopyState { from, to }, note], |_, _| ()).await
    }

    /// For new code, or fewer grants, under the same mount.
    pub fn set_grants(&self, grants: Grants) {
        *self.lease.grants.lock() = if self.lease.is_persona() { grants.of_persona() } else { grants };
    }

    /// Whether new code that offers this could take over the mount.
    pub fn check_description(&self, description: &Description) -> Result<()> {
        let prefix = &self.lease.spec.tool_prefix;
        table::check(description, prefix)?;
        let mut others = self.core()?.mounts.lock().ready();
        others.retain(|mount| mount.lease.serial != self.lease.serial);
        let own = description.tools.iter().map(|tool| &tool.schema.name);
        let names = own.filter(|name| self.lease.policy(name) != ToolPolicy::Off).map(|name| format!("{prefix}{name}"));
        table::refuse_clash(&self.lease, names, &others)
    }
}

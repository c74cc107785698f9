//! A mount's handle on its bot. It is dead once the mount has ended.

use std::sync::{Arc, Weak};

use chrono_tz::Tz;

use super::{Lease, MountSpec};
use crate::alarms::Parking;
use crate::bot::Core;
use crate::calls::{CallHandle, CallId};
use crate::clock::Millis;
use crate::error::{Error, Result};
use crate::event::Blob;
use crate::history::History;
use crate::limits;
use crate::model::ModelFacts;
use crate::plugin::WorldChange;
use crate::status::Update;
use crate::template::{fill, placeholders};

#[derive(Clone)]
pub struct Host {
    core: Weak<Core>,
    pub(crate) lease: Arc<Lease>,
}

impl Host {
    pub(super) fn new(core: &Arc<Core>, lease: &Arc<Lease>) -> Self {
        Self { core: Arc::downgrade(core), lease: lease.clone() }
    }

    pub(crate) fn core(&self) -> Result<Arc<Core>> {
        let core = self.core.upgrade().filter(|_| !self.lease.ended.is_cancelled());
        core.ok_or_else(|| Error::unavailable(format!("the mount `{}` has ended", self.lease.id)))
    }

    pub fn spec(&self) -> &MountSpec {
        &self.lease.spec
    }

    /// Resolves when the mount is over, whether or not the plugin stopped in time.
    pub async fn ended(&self) {
        self.lease.ended.cancelled().await;
    }

    pub fn bot(&self) -> Result<String> {
        Ok(self.core()?.name.clone())
    }

    pub fn now(&self) -> Result<Millis> {
        Ok(self.core()?.now())
    }

    pub fn zone(&self) -> Result<Tz> {
        Ok(self.core()?.zone())
    }

    pub fn description_changed(&self) {
        if let Ok(core) = self.core() {
            core.mark_drifted(&self.lease.id);
        }
    }

    /// Tells watchers to look at this mount again.
    pub fn page_changed(&self) {
        if let Ok(core) = self.core() {
            core.publish(Update::Changed);
        }
    }

    /// For a supervisor: says that the plugin was restarted or given up on.
    pub fn report(&self, change: WorldChange) {
        if let Ok(core) = self.core() {
            core.announce(&self.lease.id, change);
        }
    }

    /// For a supervisor: raises an alarm for as long as the result is kept.
    pub fn park(&self, cause: &str) -> Parking {
        Parking::begin(self.core.clone(), self.lease.id.clone(), cause)
    }

    pub async fn render_prompt(&self, key: &str, variables: &[(String, String)]) -> Result<String> {
        self.core()?.render_prompt(&self.lease, key, variables).await
    }

    /// A call to this mount that is still under way.
    pub fn call(&self, id: CallId) -> Option<CallHandle> {
        self.core().ok()?.calls.find(self.lease.serial, id)
    }

    pub(crate) fn within(&self, id: Option<CallId>) -> Result<Option<CallHandle>> {
        let ended = || Error::cancelled("the call that this was to be part of has ended");
        id.map(|id| self.call(id).filter(|call| !call.has_ended()).ok_or_else(ended)).transpose()
    }

    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.core()?.store.get(self.lease.owner.clone(), key.into()).await
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.core()?.store.keys(self.lease.owner.clone(), prefix.into()).await
    }

    pub async fn write(&self, changes: Vec<(String, Option<Vec<u8>>)>) -> Result<()> {
        let core = self.core()?;
        let writes = self.state_writes(&core, changes).await?;
        self.settling_state(core.submit(writes, |_, _| ())).await
    }

    pub fn history(&self) -> Result<History> {
        let only = (!self.lease.grants().history).then(|| self.lease.clone());
        Ok(History { store: self.core()?.store.clone(), only })
    }

    pub async fn attachment(&self, handle: &str) -> Result<Blob> {
        self.core()?.attachment_for(&self.lease, handle).await
    }

    pub fn model_facts(&self) -> Option<ModelFacts> {
        Some(self.core().ok()?.model().ok()?.facts())
    }

    pub fn recent_failures(&self, within_ms: u64) -> usize {
        self.core().map_or(0, |core| core.failures.lock().within(within_ms, core.now()))
    }
}

impl Core {
    pub(crate) async fn render_prompt(&self, of: &Lease, key: &str, variables: &[(String, String)]) -> Result<String> {
        let description = of.description();
        let declared = description.prompts.iter().find(|prompt| prompt.key == key);
        let declared = declared.ok_or_else(|| Error::not_found(format!("no prompt is declared as {key:?}")))?;
        let overridden = self.prompts.overridden(&of.id, key).await;
        let text = fill(overridden.as_deref().unwrap_or(&declared.template), variables);
        let mut unknown = declared.unknown_placeholders(overridden.as_deref().unwrap_or_default());
        let last = of.renders.lock().get(key).filter(|_| !unknown.is_empty()).map(|(_, text)| text.clone());
        // One that the last text held has been warned of.
        unknown.retain(|name| !placeholders(last.as_deref().unwrap_or_default()).any(|earlier| earlier == *name));
        if let Some(name) = unknown.first() {
            tracing::warn!(
                mount = &*of.id,
                "its prompt `{key}` has no placeholder {{{{{name}}}}}, which stays as typed"
            );
        }
        if variables.iter().map(|(name, value)| name.len() + value.len() + 1).sum::<usize>() + text.len()
            <= 2 * limits::PROMPT_BYTES
        {
            of.renders.lock().insert(key.into(), (variables.into(), text.clone()));
        }
        Ok(text)
    }
}

//! One mounted plugin: calls to it under its deadlines, and what it offers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;

use super::mail::Mail;
use super::{Lease, Offered, table};
use crate::calls::past_deadline;
use crate::error::{Error, Result};
use crate::limits;
use crate::plugin::{Description, OutsideCheck, Plugin, TapMode};
use crate::schema::portable;
use crate::tool::{Tool, ToolSchema};

pub(crate) struct Mount {
    pub lease: Arc<Lease>,
    pub plugin: Arc<dyn Plugin>,
    pub(super) mail: mpsc::Sender<Mail>,
}

impl Mount {
    pub async fn hook<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.starting_now(self.lease.spec.hook_deadline, call).await
    }

    /// Waits out a change of the plugin's code.
    pub async fn settled(&self) {
        self.lease.ended.run_until_cancelled(self.plugin.settled()).await;
    }

    /// For calls whose failure would lose something, so that an upgrade does not use up their time.
    pub async fn within<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.settled().await;
        self.starting_now(allowed, call).await
    }

    async fn starting_now<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        timeout(allowed, self.while_mounted(call)).await.unwrap_or_else(|_| Err(past_deadline(allowed)))
    }

    pub async fn while_mounted<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let gone = || Err(Error::crashed(format!("`{}` was unmounted", self.lease.id)));
        self.lease.ended.run_until_cancelled(call).await.unwrap_or_else(gone)
    }

    /// Asks the plugin again. After a failure its last good answer stands.
    pub async fn describe(&self) -> Result<()> {
        let mut description = self.hook(self.plugin.describe()).await?;
        table::check(&description, &self.lease.spec.tool_prefix)?;
        if !self.lease.grants().observe && std::mem::take(&mut description.tap) != TapMode::Off {
            self.lease.deny("taking the model's output needs the `observe` grant");
        }
        static DESCRIPTIONS: AtomicU64 = AtomicU64::new(0);
        let now = DESCRIPTIONS.fetch_add(1, Ordering::Relaxed);
        let mut declared = self.lease.declared.lock();
        let names = description.tools.iter().map(|tool| &tool.schema.name);
        *declared = names.map(|name| (name.clone(), declared.get(name).copied().unwrap_or(now))).collect();
        let old = std::mem::replace(&mut *self.lease.description.lock(), Arc::new(description));
        if *old != Description::default() {
            self.lease.note_changes(&old, &self.lease.description());
        }
        Ok(())
    }

    pub fn offered(&self) -> Vec<Offered> {
        let offer = |tool: &Tool| {
            let name = format!("{}{}", self.lease.spec.tool_prefix, tool.schema.name);
            let (parameters, aliases) = portable(&tool.schema.parameters);
            Offered {
                owner: self.lease.id.clone(),
                schema: ToolSchema { name, description: tool.schema.description.clone(), parameters },
                aliases,
                tool: tool.clone(),
                policy: self.lease.policy(&tool.schema.name),
                declared: self.lease.declared.lock().get(&tool.schema.name).copied().unwrap_or(u64::MAX),
            }
        };
        self.lease.description().tools.iter().map(offer).collect()
    }

    pub(super) async fn stop(&self) -> StopReport {
        match self.starting_now(limits::STOP, self.plugin.stop()).await {
            Ok(checks) => StopReport { id: self.lease.id.to_string(), failure: None, checks },
            Err(why) => StopReport::failed(&self.lease.id, why),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct StopReport {
    pub id: String,
    pub failure: Option<String>,
    pub checks: Vec<OutsideCheck>,
}

impl StopReport {
    pub(crate) fn failed(id: &str, why: Error) -> Self {
        Self { id: id.into(), failure: Some(why.message), checks: Vec::new() }
    }
}

//! The plugins that a bot has mounted: starting, hiding and stopping them.

mod allowance;
mod cognition;
mod host;
mod incidents;
mod lease;
mod mail;
mod mind;
mod mount;
mod push;
mod roster;
mod swap;
mod table;
mod tenancy;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::mpsc;

pub use allowance::Allowance;
pub use host::Host;
pub use incidents::{Incident, IncidentKind};
pub(crate) use lease::Lease;
pub use lease::{Grants, MountSpec};
pub use mind::SessionInfo;
pub(crate) use mount::Mount;
pub use mount::StopReport;
pub use push::{Candidate, Deferred, DrainFilter};
pub(crate) use roster::Mounts;
pub(crate) use table::{Offered, ToolTable};

use crate::approvals::ToolPolicy;
use crate::bot::{Core, Halted, keys};
use crate::error::{Error, Result};
use crate::event::PERSONA;
use crate::plugin::{Moment, Plugin, Prompt, WorldChange};
use crate::store::Write;
use crate::tool::Tool;

#[derive(Clone, Debug)]
pub struct WorldStatus {
    pub visible: bool,
    pub drifted: bool,
    /// Under the names that the model knows them by.
    pub tools: Vec<(Tool, ToolPolicy)>,
    /// Newest first.
    pub incidents: Vec<Incident>,
    pub prompts: Vec<Prompt>,
}

/// Ends a mount and frees its id, also if the work of starting or stopping it is dropped halfway.
struct Release<'a>(&'a Core, Option<&'a Mount>);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        if let Self(core, Some(mount)) = self {
            mount.lease.ended.cancel();
            core.mounts.lock().taken.retain(|_, other| other.lease.serial != mount.lease.serial);
        }
    }
}

impl Core {
    pub async fn mount_world(self: &Arc<Self>, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
        MountSpec::check_id(&spec.id)?;
        let id = spec.id.clone();
        self.start_mount(plugin, spec).await?;
        self.announce(&id, WorldChange::Mounted);
        Ok(())
    }

    /// Stops the World under this id, if there is one, and starts another that inherits its timers.
    pub async fn remount_world(self: &Arc<Self>, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
        let id = spec.id.clone();
        let Ok(old) = self.mount(&id) else { return self.mount_world(plugin, spec).await };
        if let Some(why) = self.stop_mount(&old).await.failure {
            tracing::warn!(mount = id, "it did not stop cleanly: {why}");
        }
        let started = self.start_mount(plugin, spec).await;
        self.announce(&id, if started.is_ok() { WorldChange::Restarted } else { WorldChange::Unmounted });
        started
    }

    /// Its timers, questions and hidden flag wait for its next start. Gives nothing if it was not running.
    pub async fn stop_world(&self, id: &str) -> Option<StopReport> {
        let mount = self.world(id).ok()?;
        let report = self.stop_mount(&mount).await;
        self.announce(id, WorldChange::Unmounted);
        Some(report)
    }

    /// A World that is not running, as after a failed start, loses its timers, questions and hidden flag too.
    pub async fn unmount_world(&self, id: &str) -> Result<StopReport> {
        MountSpec::check_id(id)?;
        let running = self.mount(id).ok();
        let mut report = match &running {
            Some(mount) => self.stop_mount(mount).await,
            None => StopReport { id: id.into(), failure: None, checks: Vec::new() },
        };
        let owners = format!("{id}/");
        let timers = self.remove_timers(|owner, _| owner.starts_with(&owners)).await;
        let forgotten = timers.and(self.withdraw_questions(id).await);
        if let Err(why) = forgotten.and(self.store_visibility(id, true).await) {
            report.failure.get_or_insert(why.context("forgetting its timers, questions and visibility").message);
        }
        if running.is_some() {
            self.announce(id, WorldChange::Unmounted);
        }
        Ok(report)
    }

    pub async fn set_visible(&self, id: &str, visible: bool) -> Result<()> {
        self.world(id)?;
        if self.store_visibility(id, visible).await? {
            self.announce(id, if visible { WorldChange::Shown } else { WorldChange::Hidden });
        }
        Ok(())
    }

    /// Returns whether that changed anything.
    async fn store_visibility(&self, id: &str, visible: bool) -> Result<bool> {
        let _switching = self.switching.lock().await;
        let mut hidden = self.mounts.lock().hidden.clone();
        let changed = if visible { hidden.remove(id) } else { hidden.insert(id.into()) };
        if changed {
            self.submit(vec![Write::save(keys::HIDDEN, &hidden)], move |core, _| core.mounts.lock().hidden = hidden)
                .await?;
        }
        Ok(changed)
    }

    pub fn mount_status(&self, id: &str) -> Option<WorldStatus> {
        let mounts = self.mounts.lock();
        let mount = mounts.get(id)?;
        Some(WorldStatus {
            visible: !mounts.is_hidden(id),
            drifted: mounts.drift.contains_key(id),
            tools: mount
                .offered()
                .into_iter()
                .map(|offered| (Tool { schema: offered.schema, ..offered.tool }, offered.policy))
                .collect(),
            prompts: mount.lease.description().prompts.clone(),
            incidents: mount.lease.incidents.lock().recent.iter().cloned().collect(),
        })
    }

    pub(crate) fn mount(&self, id: &str) -> Result<Arc<Mount>> {
        self.mounts.lock().get(id).ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    fn world(&self, id: &str) -> Result<Arc<Mount>> {
        MountSpec::check_id(id)?;
        self.mount(id)
    }

    pub(crate) fn mark_drifted(&self, id: &str) {
        let mut mounts = self.mounts.lock();
        let change = mounts.next_change();
        mounts.drift.insert(id.into(), change);
        drop(mounts);
        self.poke();
    }

    fn announce(&self, id: &str, change: WorldChange) {
        self.mark_drifted(id);
        if id != PERSONA && self.activity.lock().running {
            self.tell_persona(Moment::WorldChanged { id: id.into(), change });
        }
    }

    pub(crate) async fn start_mount(self: &Arc<Self>, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
        let (mail, letters) = mpsc::channel(mail::QUEUE);
        let mount = {
            let mut mounts = self.mounts.lock();
            if self.closing.is_cancelled() {
                return Err(Halted.into());
            }
            if mounts.taken.contains_key(spec.id.as_str()) {
                return Err(Error::conflict(format!("a World is already mounted as {:?}", spec.id)));
            }
            let lease = Lease {
                id: spec.id.as_str().into(),
                serial: mounts.next_change(),
                owner: format!("{}/{}", spec.id, spec.plugin),
                grants: Mutex::new(spec.grants),
                policies: Mutex::new(spec.policies.clone()),
                clock: self.clock.clone(),
                incidents: Mutex::default(),
                event_bucket: Mutex::default(),
                wake_bucket: Mutex::default(),
                state_sizes: tokio::sync::Mutex::default(),
                spec,
                ended: self.sealed.child_token(),
                renders: Mutex::default(),
                description: Mutex::default(),
                declared: Mutex::default(),
                tenancy: Default::default(),
                thinking: AtomicU32::new(0),
                hidden_push_logged: Mutex::default(),
            };
            let mount = Arc::new(Mount { lease: Arc::new(lease), plugin, mail });
            mounts.taken.insert(mount.lease.id.clone(), mount.clone());
            mount
        };
        let mut release = Release(self, Some(&mount));
        let tenancy = self.take_tenancy(&mount.lease.id, &mount.lease.spec.plugin).await?;
        mount.lease.tenancy.get_or_init(|| tenancy);
        let started = async {
            mount
                .hook(mount.plugin.start(Host::new(self, &mount.lease)))
                .await
                .map_err(|why| why.context("it did not start"))?;
            mount.describe().await.map_err(|why| why.context("it gave no usable description"))?;
            let mut mounts = self.mounts.lock();
            let usable = mount.offered().into_iter().filter(|offered| offered.policy != ToolPolicy::Off);
            table::refuse_clash(&mount.lease, usable.map(|offered| offered.schema.name), &mounts.ready())?;
            mounts.ready.insert(mount.lease.id.clone());
            Ok(())
        };
        if let Err(why) = started.await {
            self.stop_mount(&mount).await;
            return Err(why);
        }
        release.1 = None;
        self.spawn(mail::carry(self.persona(), mount.clone(), letters));
        self.timers.changed.notify_one();
        self.mark_drifted(&mount.lease.id);
        Ok(())
    }

    async fn stop_mount(&self, mount: &Mount) -> StopReport {
        self.mounts.lock().ready.remove(&mount.lease.id);
        let _release = Release(self, Some(mount));
        mount.stop().await
    }

    pub(crate) async fn stop_all_mounts(&self) -> Vec<StopReport> {
        let mounts: Vec<_> = self.mounts.lock().taken.values().cloned().collect();
        let mut reports = join_all(mounts.iter().map(|mount| self.stop_mount(mount))).await;
        reports.retain(|report| report.failure.is_some() || !report.checks.is_empty());
        reports
    }
}

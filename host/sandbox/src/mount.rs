//! One mount of a plugin, whose code and grants can be changed under it with no call lost.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use insula_core::{Error, Host, OutsideCheck, Result, WorldChange, limits};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use crate::code::{Code, Exports};
use crate::description::describe;
use crate::folders::granted_folders;
use crate::instance::{Answer, Guest, call, within};
use crate::library::PluginFile;
use crate::manifest::Manifest;
use crate::supervisor::{Health, Supervisor};
use crate::terms::{Environment, Terms};
use crate::traffic::Traffic;

/// New code whose background task fails this soon has not started.
const PROBATION: Duration = Duration::from_millis(50);

/// Why a mount's code or grants are changed, which decides what becomes of its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The state is copied first. If the new code does not start, the old code and that copy come back.
    Upgrade,
    /// The state goes back to that copy.
    Rollback,
    /// The same code under other terms. It is never undone, because a grant that was taken away must stay away.
    Terms,
}

#[derive(Clone)]
struct Version {
    code: Arc<Code>,
    environment: Environment,
    /// None until it is started.
    supervisor: Option<Arc<Supervisor>>,
}

pub(crate) struct Mount {
    version: Mutex<Version>,
    pub traffic: Traffic,
}

fn cycle() -> Error {
    Error::unavailable("the plugin serves one call at a time, and is itself waiting for this one")
}

impl Version {
    fn supervised(&self, host: &Host) -> Arc<Supervisor> {
        Supervisor::new(
            self.code.clone(),
            Terms::new(&self.code.manifest, self.environment.clone(), host.clone()),
            host.clone(),
        )
    }
}

impl Mount {
    pub async fn new(file: &PluginFile, environment: Environment) -> Result<Self> {
        let version = Version { code: file.code().await?, environment, supervisor: None };
        Ok(Self { version: Mutex::new(version), traffic: Traffic::default() })
    }

    pub fn manifest(&self) -> Arc<Manifest> {
        self.version.lock().code.manifest.clone()
    }

    pub fn health(&self) -> Health {
        self.supervisor().map_or(Health::Stopped, |supervisor| supervisor.health())
    }

    pub async fn reconfigure(&self, settings: &Value) -> Result<()> {
        self.version.lock().environment.settings = settings.clone();
        *self.supervisor()?.terms.settings.lock() = settings.clone();
        within(limits::HOOK, call!(self, lifecycle.call_settings_changed())).await.map(drop)
    }

    /// Lets calls in flight finish, holds new ones, and hands them to the new code once that runs.
    pub async fn change(&self, file: &PluginFile, environment: Environment, change: Change) -> Result<()> {
        let new = Version { code: file.code().await?, environment, supervisor: None };
        let (old, host) = (self.supervisor()?, self.supervisor()?.host.clone());
        let candidate = new.supervised(&host);
        // A bad folder must not stop what runs, and must not stand in the way of revoking either.
        if change != Change::Terms || new.environment.revoked == old.terms.environment.revoked {
            granted_folders(&candidate.terms)?;
        }
        let _held =
            self.traffic.hold(if change == Change::Terms { Duration::ZERO } else { host.spec().tool_deadline }).await;
        // What is being denied a grant gets no time to use it for a last word.
        let patience = if change == Change::Terms { Duration::from_secs(1) } else { limits::STOP };
        if let Err(why) = within(patience, old.ask_to_stop()).await {
            tracing::warn!(mount = host.spec().id, "it did not stop cleanly: {why}");
        }
        old.retire().await;

        host.set_grants(candidate.terms.manifest.core_grants()).await;
        let started = match change {
            Change::Upgrade => upgrade(&candidate, &old.code.digest).await,
            Change::Rollback => host.end_upgrade(&candidate.code.digest).await,
            Change::Terms => Ok(()),
        };
        let (version, supervisor) = match &started {
            Ok(()) => (new, candidate),
            Err(_) => {
                let version = self.version.lock().clone();
                host.set_grants(old.terms.manifest.core_grants()).await;
                (version.clone(), version.supervised(&host))
            }
        };
        if change != Change::Upgrade || started.is_err() {
            supervisor.start_anyway().await;
        }
        *self.version.lock() = Version { supervisor: Some(supervisor), ..version };
        host.report(if started.is_ok() && change != Change::Terms {
            WorldChange::Upgraded
        } else {
            WorldChange::Restarted
        });
        started
    }

    pub async fn confirm_upgrade(&self) -> Result<()> {
        let supervisor = self.supervisor()?;
        supervisor.host.end_upgrade(&supervisor.code.digest).await
    }

    pub async fn launch(&self, host: Host) -> Result<()> {
        let supervisor = self.version.lock().supervised(&host);
        host.end_upgrade(&supervisor.code.digest).await?;
        supervisor.start().await?;
        self.version.lock().supervisor = Some(supervisor);
        Ok(())
    }

    pub async fn ask_to_stop(&self) -> Result<Vec<OutsideCheck>> {
        let Ok(supervisor) = self.supervisor() else { return Ok(Vec::new()) };
        supervisor.ask_to_stop().await
    }

    pub fn supervisor(&self) -> Result<Arc<Supervisor>> {
        self.version.lock().supervisor.clone().ok_or_else(|| Error::unavailable("the plugin is not running"))
    }

    pub async fn call<T, F>(&self, function: F) -> Result<Option<T>>
    where
        T: Send + 'static,
        F: for<'a> FnOnce(&'a Guest, &'a Exports) -> BoxFuture<'a, Answer<T>> + Send + 'static,
    {
        let _in_flight = self.traffic.enter().await;
        self.supervisor()?.instance().await?.call(function).await
    }

    /// Runs a call under a deadline that begins once no change of code holds calls back.
    pub async fn within<T>(&self, allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.traffic.released().await;
        within(allowed, call).await
    }

    /// Refuses a call that could only wait for itself. `chain` lists the mounts that wait for it, its own last.
    pub fn refuse_cycle(&self, chain: &[Arc<str>]) -> Result<()> {
        match chain.split_last() {
            Some((own, waiting)) if !self.manifest().concurrent && waiting.contains(own) => Err(cycle()),
            _ => Ok(()),
        }
    }

    /// For the hooks that a fork asks.
    pub fn refuse_while_blocked(&self) -> Result<()> {
        match self.supervisor()?.running() {
            Some(instance) if instance.is_blocked_on_fork() => Err(cycle()),
            _ => Ok(()),
        }
    }
}

/// Starts new code on a copied state, and takes back what it did to that state if it fails.
async fn upgrade(candidate: &Arc<Supervisor>, from: &str) -> Result<()> {
    let host = &candidate.host;
    host.begin_upgrade(from).await?;
    let started = async {
        candidate.start().await?;
        let instance = candidate.instance().await?;
        host.check_description(&describe(&instance).await?)?;
        timeout(PROBATION, instance.ended()).await.map_or(Ok(()), |cause| Err(Error::crashed(cause)))
    };
    let started = started.await;
    if started.is_err() {
        candidate.retire().await;
        host.end_upgrade(from).await?;
    }
    started
}

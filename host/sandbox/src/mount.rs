//! One mount of a plugin, whose code and grants can be changed under it with no call lost.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use insula_core::{Error, Host, OutsideCheck, Result, WorldChange, limits};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;
use tracing::Span;

use crate::code::{Code, Exports};
use crate::description::describe;
use crate::folders::granted_folders;
use crate::instance::{Answer, Guest, call, within};
use crate::manifest::Manifest;
use crate::supervisor::{Health, Supervisor};
use crate::terms::{Environment, ServedGuest, Terms};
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
    guest: Option<ServedGuest>,
    /// Core starts and stops a guest's instance whenever it likes, also while the operator changes the terms.
    starting_or_stopping: tokio::sync::Mutex<()>,
    pub traffic: Traffic,
}

fn cycle() -> Error {
    Error::unavailable("the plugin serves one call at a time, and is itself waiting for this one")
}

impl Mount {
    pub fn new(code: Arc<Code>, environment: Environment, guest: Option<ServedGuest>) -> Self {
        let version = Mutex::new(Version { code, environment, supervisor: None });
        Self { version, guest, starting_or_stopping: tokio::sync::Mutex::default(), traffic: Traffic::default() }
    }

    pub fn code(&self) -> Arc<Code> {
        self.version.lock().code.clone()
    }

    pub fn code_and_environment(&self) -> (Arc<Code>, Environment) {
        let version = self.version.lock();
        (version.code.clone(), version.environment.clone())
    }

    fn supervised(&self, Version { code, environment, .. }: &Version, host: &Host) -> Arc<Supervisor> {
        let terms = match &self.guest {
            Some(guest) => Terms::of_guest(&code.manifest, environment.clone(), host.clone(), guest),
            None => Terms::new(&code.manifest, environment.clone(), host.clone()),
        };
        Supervisor::new(code.clone(), terms, host.clone())
    }

    pub fn manifest(&self) -> Arc<Manifest> {
        self.version.lock().code.manifest.clone()
    }

    pub fn health(&self) -> Health {
        self.supervisor().map_or(Health::Stopped, |supervisor| supervisor.health())
    }

    pub fn span_of_guest(&self) -> Span {
        self.guest.as_ref().map_or_else(Span::none, |guest| guest.span.lock().clone())
    }

    pub fn may_sleep(&self) -> bool {
        let instance = self.supervisor().ok().and_then(|supervisor| supervisor.running());
        self.code().can_sleep() && self.traffic.is_quiet() && instance.is_some_and(|instance| instance.is_at_rest())
    }

    pub async fn reconfigure(&self, settings: &Value) -> Result<()> {
        let alone = self.starting_or_stopping.lock().await;
        self.version.lock().environment.settings = settings.clone();
        drop(alone);
        *self.supervisor()?.terms.settings.lock() = settings.clone();
        within(limits::HOOK, call!(self, lifecycle.call_settings_changed())).await.map(drop)
    }

    /// A bad folder must not stop what runs, and must not stand in the way of revoking either.
    pub fn check_change(&self, code: &Code, environment: &Environment, change: Change) -> Result<()> {
        let old = self.supervisor()?;
        if change != Change::Terms || environment.revoked == old.terms.environment.revoked {
            granted_folders(&Terms::new(&code.manifest, environment.clone(), old.host.clone()))?;
        }
        Ok(())
    }

    /// Lets calls in flight finish, holds new ones, and hands them to the new code once that runs.
    pub async fn change(&self, code: Arc<Code>, environment: Environment, change: Change) -> Result<()> {
        let new = Version { code, environment, supervisor: None };
        let (old, host) = (self.supervisor()?, self.supervisor()?.host.clone());
        let candidate = self.supervised(&new, &host);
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
                (version.clone(), self.supervised(&version, &host))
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

    /// Puts a guest's instance under the terms that the owner's has been given, however far it is in its life.
    pub async fn follow(&self, code: Arc<Code>, environment: Environment) -> Result<()> {
        let _alone = self.starting_or_stopping.lock().await;
        match self.supervisor() {
            Ok(supervisor) if supervisor.is_stopping() => supervisor.retire().await,
            Ok(_) => self.change(code, environment, Change::Terms).await?,
            Err(_not_started) => *self.version.lock() = Version { code, environment, supervisor: None },
        }
        Ok(())
    }

    pub async fn confirm_upgrade(&self) -> Result<()> {
        let supervisor = self.supervisor()?;
        supervisor.host.end_upgrade(&supervisor.code.digest).await
    }

    pub async fn launch(&self, host: Host) -> Result<()> {
        let _alone = self.starting_or_stopping.lock().await;
        if let Some(guest) = &self.guest {
            *guest.span.lock() = Span::current();
        }
        let supervisor = self.supervised(&self.version.lock(), &host);
        host.end_upgrade(&supervisor.code.digest).await?;
        supervisor.start().await?;
        self.version.lock().supervisor = Some(supervisor);
        Ok(())
    }

    pub async fn ask_to_stop(&self) -> Result<Vec<OutsideCheck>> {
        let _alone = self.starting_or_stopping.lock().await;
        let Ok(supervisor) = self.supervisor() else { return Ok(Vec::new()) };
        let checks = supervisor.ask_to_stop().await;
        // Its folder may be about to be erased.
        if self.guest.is_some() {
            supervisor.retire().await;
        }
        checks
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

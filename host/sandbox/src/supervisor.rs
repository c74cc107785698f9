//! One mount of a plugin. A trap ends a whole instance, so starting another is a normal path.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use insula_core::{Description, Error, Host, OutsideCheck, Result, WorldChange, limits};
use parking_lot::Mutex;
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tracing::Instrument;

use crate::code::{Code, Exports};
use crate::instance::{Answer, Guest, Instance, call};
use crate::library::PluginFile;
use crate::manifest::Manifest;
use crate::metering::Limits;

const FIRST_DELAY: Duration = Duration::from_millis(250);
const FAILURES_TO_PARK: u32 = 6;
/// An instance that lived this long starts the count of failures afresh.
const HEALTHY_AFTER: Duration = Duration::from_secs(60);
/// A call waits this long for a restart that is under way.
const WAIT_FOR_RESTART: Duration = Duration::from_secs(3);

/// One mount's secrets, by the names that its manifest declares.
pub trait Secrets: Send + Sync {
    fn get(&self, name: &str) -> Option<SecretString>;
    /// Blocks until it is on disk.
    fn set(&self, name: &str, value: SecretString) -> Result<()>;
}

/// What the operator has given a mount.
pub struct Environment {
    pub(crate) settings: Mutex<String>,
    pub(crate) secrets: Option<Arc<dyn Secrets>>,
    pub(crate) limits: Limits,
}

impl Environment {
    pub fn new(settings: &Value, secrets: Arc<dyn Secrets>, limits: Limits) -> Self {
        Self { settings: Mutex::new(settings.to_string()), secrets: Some(secrets), limits }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Running,
    Restarting(String),
    /// It failed too often in a row, and stays down until the operator restarts it.
    Parked(String),
    Stopped,
}

#[derive(Clone)]
enum Stage {
    Running(Arc<Instance>),
    Down(Health),
}

/// Has all that its manifest asks for. Whoever makes one has checked that the operator approved that.
pub struct WasmPlugin {
    supervisor: Arc<Supervisor>,
}

struct Supervisor {
    code: Arc<Code>,
    environment: Arc<Environment>,
    stage: watch::Sender<Stage>,
    stopping: tokio_util::sync::CancellationToken,
}

impl WasmPlugin {
    pub async fn new(file: &PluginFile, environment: Environment) -> Result<Arc<Self>> {
        let (code, environment) = (file.code().await?, Arc::new(environment));
        let stage = watch::Sender::new(Stage::Down(Health::Stopped));
        Ok(Arc::new(Self {
            supervisor: Arc::new(Supervisor { code, environment, stage, stopping: Default::default() }),
        }))
    }

    pub(crate) async fn describe_unmounted(code: Arc<Code>) -> Result<Description> {
        let settings = Mutex::new(code.manifest.with_defaults(json!({})).to_string());
        let instance =
            Instance::spawn(&code, &Arc::new(Environment { settings, secrets: None, limits: Limits::default() }), None);
        let described = timeout(limits::HOOK, call!(instance, plugin.call_describe())).await;
        let described = described.map_err(|_| Error::timed_out("the plugin did not describe itself in time"))??;
        described.map_or_else(|| Ok(Description::default()), Description::try_from)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.supervisor.code.manifest
    }

    pub fn health(&self) -> Health {
        match &*self.supervisor.stage.borrow() {
            Stage::Running(_) => Health::Running,
            Stage::Down(health) => health.clone(),
        }
    }

    /// Gives it new settings, or tells it that a secret has changed.
    pub async fn reconfigure(&self, settings: &Value) -> Result<()> {
        *self.environment().settings.lock() = settings.to_string();
        within(limits::HOOK, call!(self, lifecycle.call_settings_changed())).await.map(drop)
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.supervisor.environment
    }

    pub(crate) async fn launch(&self, host: Host) -> Result<()> {
        let instance = self.supervisor.start_instance(&host).await?;
        tokio::spawn(self.supervisor.clone().supervise(host, instance).in_current_span());
        Ok(())
    }

    /// The instance goes on until the mount has ended, so that calls in flight can still finish while it stops.
    pub(crate) async fn ask_to_stop(&self) -> Result<Vec<OutsideCheck>> {
        self.supervisor.stopping.cancel();
        let Stage::Running(instance) = self.supervisor.stage.borrow().clone() else { return Ok(Vec::new()) };
        let checks = call!(instance, lifecycle.call_stop()).await?.unwrap_or_default();
        Ok(checks.into_iter().map(OutsideCheck::from).collect())
    }

    pub(crate) async fn call<T, F>(&self, function: F) -> Result<Option<T>>
    where
        T: Send + 'static,
        F: for<'a> FnOnce(&'a Guest, &'a Exports) -> BoxFuture<'a, Answer<T>> + Send + 'static,
    {
        self.instance().await?.call(function).await
    }

    /// Refuses a call that could only wait for itself. `chain` lists the mounts that wait for it, its own last.
    pub(crate) fn refuse_cycle(&self, chain: &[Arc<str>]) -> Result<()> {
        match chain.split_last() {
            Some((own, waiting)) if !self.manifest().concurrent && waiting.contains(own) => Err(cycle()),
            _ => Ok(()),
        }
    }

    /// For the hooks that a fork asks.
    pub(crate) fn refuse_while_blocked(&self) -> Result<()> {
        match &*self.supervisor.stage.borrow() {
            Stage::Running(instance) if instance.is_blocked_on_fork() => Err(cycle()),
            _ => Ok(()),
        }
    }

    async fn instance(&self) -> Result<Arc<Instance>> {
        let is_settled = |stage: &Stage| match stage {
            Stage::Running(instance) => !instance.has_ended(),
            Stage::Down(health) => !matches!(health, Health::Restarting(_)),
        };
        let mut stage = self.supervisor.stage.subscribe();
        if !is_settled(&stage.borrow()) {
            let _still_down = timeout(WAIT_FOR_RESTART, stage.wait_for(is_settled)).await.is_err();
        }
        let stage = stage.borrow().clone();
        match stage {
            Stage::Running(instance) => Ok(instance),
            Stage::Down(Health::Restarting(why)) => Err(Error::unavailable(format!("the plugin is restarting: {why}"))),
            Stage::Down(Health::Parked(why)) => {
                Err(Error::unavailable(format!("the plugin kept failing and is parked: {why}")))
            }
            Stage::Down(_) => Err(Error::unavailable("the plugin is not running")),
        }
    }
}

fn cycle() -> Error {
    Error::unavailable("the plugin serves one call at a time, and is itself waiting for this one")
}

pub(crate) async fn within<T>(allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(allowed, call)
        .await
        .unwrap_or_else(|_| Err(Error::timed_out(format!("the plugin did not answer within {allowed:?}"))))
}

impl Supervisor {
    async fn start_instance(&self, host: &Host) -> Result<Arc<Instance>> {
        let instance = Arc::new(Instance::spawn(&self.code, &self.environment, Some(host.clone())));
        call!(instance, lifecycle.call_start()).await?;
        self.stage.send_replace(Stage::Running(instance.clone()));
        Ok(instance)
    }

    async fn supervise(self: Arc<Self>, host: Host, first: Arc<Instance>) {
        tokio::select! {
            () = host.ended() => {}
            never = self.keep_running(&host, first) => match never {},
        }
        if let Stage::Running(instance) = self.stage.send_replace(Stage::Down(Health::Stopped)) {
            instance.end("it was unmounted".into());
        }
    }

    async fn keep_running(&self, host: &Host, first: Arc<Instance>) -> std::convert::Infallible {
        let mount = host.spec().id.as_str();
        let mut started = Ok(first);
        let mut failures = 0;
        loop {
            let since = Instant::now();
            let cause = match started {
                Ok(instance) => self.run_until_it_fails(&instance).await,
                Err(Error { message, .. }) => message,
            };
            if self.stopping.is_cancelled() {
                break;
            }
            failures = if since.elapsed() > HEALTHY_AFTER { 1 } else { failures + 1 };
            if failures == FAILURES_TO_PARK {
                tracing::error!(
                    mount,
                    "it failed {failures} times in a row and is parked until you restart it: {cause}"
                );
                self.stage.send_replace(Stage::Down(Health::Parked(cause)));
                host.report(WorldChange::Parked);
                break;
            }
            tracing::warn!(mount, "it failed and will be restarted: {cause}");
            self.stage.send_replace(Stage::Down(Health::Restarting(cause)));
            host.page_changed();
            if self.stopping.run_until_cancelled(sleep(FIRST_DELAY * (1 << (failures - 1)))).await.is_none() {
                break;
            }
            started = within(host.spec().hook_deadline, self.start_instance(host)).await;
            match started {
                Ok(_) if failures == 1 => host.report(WorldChange::Restarted),
                _ => host.description_changed(),
            }
        }
        std::future::pending().await
    }

    async fn run_until_it_fails(&self, instance: &Instance) -> String {
        if let Err(why) = call!(instance, lifecycle.call_run()).await
            && !self.stopping.is_cancelled()
        {
            instance.end(format!("its background task failed: {why}"));
        }
        instance.ended().await
    }
}

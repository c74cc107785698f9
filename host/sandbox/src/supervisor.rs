//! Keeps one version of a plugin running. A trap ends a whole instance, so starting another is a normal path.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Host, OutsideCheck, Result, WorldChange};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use crate::code::Code;
use crate::folders::private_folder_overflows;
use crate::instance::{Instance, call, within};
use crate::terms::Terms;

const FIRST_DELAY: Duration = Duration::from_millis(250);
const FAILURES_TO_PARK: u32 = 6;
/// A parked plugin is still tried, since what it fails on may be outside it and may pass.
const FIRST_PARKED_DELAY: Duration = Duration::from_secs(20);
const LONGEST_DELAY: Duration = Duration::from_secs(15 * 60);
/// An instance that lived this long starts the count of failures afresh.
const HEALTHY_AFTER: Duration = Duration::from_secs(60);
/// A call waits this long for a restart that is under way.
const WAIT_FOR_RESTART: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Running,
    Restarting(String),
    /// It failed too often in a row, and is tried again only now and then.
    Parked(String),
    Stopped,
}

#[derive(Clone)]
enum Stage {
    Running(Arc<Instance>),
    Down(Health),
}

pub(crate) struct Supervisor {
    pub code: Arc<Code>,
    pub terms: Arc<Terms>,
    pub host: Host,
    stage: watch::Sender<Stage>,
    /// No restart follows a failure.
    stopping: CancellationToken,
    retired: CancellationToken,
}

fn delay_after(failures: u32) -> Duration {
    let (first, doublings) = match failures.checked_sub(FAILURES_TO_PARK) {
        Some(while_parked) => (FIRST_PARKED_DELAY, while_parked),
        None => (FIRST_DELAY, failures.saturating_sub(1)),
    };
    first.saturating_mul(2_u32.saturating_pow(doublings)).min(LONGEST_DELAY)
}

impl Supervisor {
    pub fn new(code: Arc<Code>, terms: Arc<Terms>, host: Host) -> Arc<Self> {
        let (stage, retired) = (watch::Sender::new(Stage::Down(Health::Stopped)), CancellationToken::new());
        Arc::new(Self { code, terms, host, stage, stopping: retired.child_token(), retired })
    }

    /// Fails if the first instance does not start.
    pub async fn start(self: &Arc<Self>) -> Result<()> {
        let first = self.start_instance().await?;
        self.supervise(Ok(first));
        Ok(())
    }

    /// Takes a failure to start like any other, and tries again.
    pub async fn start_anyway(self: &Arc<Self>) {
        self.supervise(self.start_instance().await);
    }

    pub fn health(&self) -> Health {
        match &*self.stage.borrow() {
            Stage::Running(_) => Health::Running,
            Stage::Down(health) => health.clone(),
        }
    }

    pub fn running(&self) -> Option<Arc<Instance>> {
        if let Stage::Running(instance) = &*self.stage.borrow() { Some(instance.clone()) } else { None }
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// The instance goes on until it is retired, so that calls in flight can still finish while it stops.
    pub async fn ask_to_stop(&self) -> Result<Vec<OutsideCheck>> {
        self.stopping.cancel();
        let Some(instance) = self.running() else { return Ok(Vec::new()) };
        let checks = call!(instance, lifecycle.call_stop()).await?.unwrap_or_default();
        Ok(checks.into_iter().map(OutsideCheck::from).collect())
    }

    /// Returns when the instance is gone, with all that it held.
    pub async fn retire(&self) {
        self.retired.cancel();
        if let Stage::Running(instance) = self.stage.send_replace(Stage::Down(Health::Stopped)) {
            instance.end("it was unmounted or replaced".into());
            instance.gone().await;
        }
    }

    pub async fn instance(&self) -> Result<Arc<Instance>> {
        let is_settled = |stage: &Stage| match stage {
            Stage::Running(instance) => !instance.has_ended(),
            Stage::Down(health) => !matches!(health, Health::Restarting(_)),
        };
        let mut stage = self.stage.subscribe();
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

    async fn start_instance(&self) -> Result<Arc<Instance>> {
        let instance = Arc::new(Instance::spawn(&self.code, &self.terms)?);
        let starting = within(self.host.spec().hook_deadline, call!(instance, lifecycle.call_start()));
        // Core does not wait for a start that replaces an instance, so it cannot end one either.
        tokio::select! {
            biased;
            started = starting => started.map(drop)?,
            () = self.host.ended() => return Err(Error::unavailable("the plugin is not running")),
        }
        self.stage.send_replace(Stage::Running(instance.clone()));
        Ok(instance)
    }

    fn supervise(self: &Arc<Self>, first: Result<Arc<Instance>>) {
        let this = self.clone();
        let task = async move {
            tokio::select! {
                biased;
                () = this.host.ended() => {}
                () = this.retired.cancelled() => {}
                never = this.keep_running(first) => match never {},
            }
            this.retire().await;
        };
        tokio::spawn(task.in_current_span());
    }

    async fn keep_running(&self, mut started: Result<Arc<Instance>>) -> std::convert::Infallible {
        let host = &self.host;
        let mount = host.spec().id.as_str();
        let (mut failures, mut parking) = (0, None);
        loop {
            let (cause, span) = match started {
                Ok(instance) => {
                    let mut failure = pin!(self.run_until_it_fails(&instance));
                    let cause = match timeout(HEALTHY_AFTER, &mut failure).await {
                        Ok(cause) => cause,
                        Err(_) => {
                            failures = 0;
                            if parking.take().is_some() {
                                host.report(WorldChange::Restarted);
                            }
                            failure.await
                        }
                    };
                    (cause, instance.log.span_of_panic())
                }
                Err(Error { message, .. }) => (message, Span::none()),
            };
            if self.stopping.is_cancelled() {
                break;
            }
            failures += 1;
            let delay = delay_after(failures);
            span.in_scope(|| tracing::warn!(mount, "it failed and will be restarted in {delay:?}: {cause}"));
            let down = if failures < FAILURES_TO_PARK { Health::Restarting } else { Health::Parked };
            self.stage.send_replace(Stage::Down(down(cause.clone())));
            // The Persona hears of it once, since each report may cost a turn.
            if failures == FAILURES_TO_PARK {
                parking = Some(host.park(&cause));
                host.report(WorldChange::Parked);
            }
            host.page_changed();
            if self.stopping.run_until_cancelled(sleep(delay)).await.is_none() {
                break;
            }
            started = self.start_instance().await;
            match started {
                Ok(_) if failures == 1 => host.report(WorldChange::Restarted),
                _ => host.description_changed(),
            }
        }
        std::future::pending().await
    }

    async fn run_until_it_fails(&self, instance: &Instance) -> String {
        let running = async {
            match instance.run().await {
                Err(why) if !self.stopping.is_cancelled() => format!("its background task failed: {why}"),
                _ => instance.ended().await,
            }
        };
        instance
            .end(tokio::select! { cause = running => cause, cause = private_folder_overflows(&self.terms) => cause });
        instance.ended().await
    }
}

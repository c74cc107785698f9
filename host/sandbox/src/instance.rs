//! One running instance: a task that owns its store and makes calls into it, many at once.
//!
//! wasmtime cannot cancel one call. A call that its caller gives up on gets a grace period, and then the whole
//! instance is ended, which also ends a guest that spins or blocks.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use insula_core::{Error, Result, limits, past_deadline};
use tokio::sync::{Mutex, OwnedMutexGuard, mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use wasmtime::Store;
use wasmtime::component::Accessor;

use crate::bindings::wit;
use crate::code::{Code, Exports};
use crate::imports::State;
use crate::metering::CpuMeter;
use crate::network::Network;
use crate::output::{Log, printable};
use crate::process::Programs;
use crate::terms::Terms;
use crate::wasm::root_cause;

/// Calls under way in one instance. Past this, callers wait.
const CALLS_AT_ONCE: usize = 1024;

pub(crate) type Guest = Accessor<State>;
/// None if the plugin does not export the function.
pub(crate) type Answer<T> = wasmtime::Result<Option<Result<T, wit::Error>>>;
type Job = Box<dyn for<'a> FnOnce(&'a Guest, &'a Exports) -> BoxFuture<'a, wasmtime::Result<()>> + Send>;

/// Calls an export of an `Instance` or a `WasmPlugin`. Gives none if the plugin does not have that interface.
macro_rules! call {
    ($target:expr, $interface:ident.$function:ident($($argument:expr),*)) => {
        $target.call(move |store, exports| {
            Box::pin(async move {
                match &exports.$interface {
                    Some(guest) => guest.$function(store, $($argument),*).await.map(Some),
                    None => Ok(None),
                }
            })
        })
    };
}
pub(crate) use call;

#[derive(Default)]
struct Life {
    ended: CancellationToken,
    /// Its store is dropped, and its programs have ended.
    gone: CancellationToken,
    cause: OnceLock<String>,
}

impl Life {
    fn end(&self, cause: impl Into<String>) {
        self.cause.get_or_init(|| cause.into());
        self.ended.cancel();
    }
}

pub(crate) struct Instance {
    jobs: mpsc::Sender<Job>,
    life: Arc<Life>,
    /// For a plugin that serves one call at a time.
    turn: Option<Arc<Mutex<()>>>,
    awaited_forks: Arc<AtomicUsize>,
    run_has_returned: AtomicBool,
    programs: Weak<Programs>,
    pub network: Arc<Network>,
    pub log: Arc<Log>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.life.end("it was stopped");
    }
}

/// A call's answer. If the caller stops waiting for it, the grace period begins.
struct Awaited<T: Send + 'static> {
    answer: Option<oneshot::Receiver<T>>,
    turn: Option<OwnedMutexGuard<()>>,
    life: Arc<Life>,
}

impl<T: Send + 'static> Drop for Awaited<T> {
    fn drop(&mut self) {
        let Some((answer, runtime)) = self.answer.take().zip(tokio::runtime::Handle::try_current().ok()) else {
            return;
        };
        let (life, turn) = (self.life.clone(), self.turn.take());
        runtime.spawn(async move {
            if timeout(limits::GRACE, answer).await.is_err() {
                life.end("a call went on after it was cancelled");
            }
            drop(turn);
        });
    }
}

impl Instance {
    pub fn spawn(code: &Arc<Code>, terms: &Arc<Terms>) -> Result<Self> {
        let (jobs, queue) = mpsc::channel(CALLS_AT_ONCE);
        let life = Arc::<Life>::default();
        let state = State::new(terms)?;
        let (log, awaited_forks, network) = (state.log.clone(), state.awaited_forks.clone(), state.network.clone());
        let (programs, turn) = (state.programs.clone(), (!code.manifest.concurrent).then(Arc::default));
        let instance = Self {
            jobs,
            life: life.clone(),
            turn,
            awaited_forks,
            run_has_returned: AtomicBool::new(false),
            programs: Arc::downgrade(&programs),
            network,
            log: log.clone(),
        };
        let (code, own_life, meter) = (code.clone(), life, CpuMeter::new(terms.environment.limits.cpu));
        let task = async move {
            // Also if the host's own side panics, so that no caller waits for ever.
            let _on_exit = [&own_life.ended, &own_life.gone].map(|token| token.clone().drop_guard());
            let serving = meter.measure(&code.engine.ticker, serve(&code, state, meter.clone(), queue));
            if let Some(Err(trap)) = own_life.ended.run_until_cancelled(serving).await {
                log.backtrace(&trap);
                own_life.end(log.panic_message(&trap).unwrap_or_else(|| printable(&root_cause(&trap))));
            }
            programs.all_ended().await;
        };
        tokio::spawn(task.in_current_span());
        Ok(instance)
    }

    pub async fn call<T, F>(&self, function: F) -> Result<Option<T>>
    where
        T: Send + 'static,
        F: for<'a> FnOnce(&'a Guest, &'a Exports) -> BoxFuture<'a, Answer<T>> + Send + 'static,
    {
        let turn = match &self.turn {
            Some(turn) => Some(turn.clone().lock_owned().await),
            None => None,
        };
        let (reply, answer) = oneshot::channel();
        let job: Job = Box::new(|store, exports| {
            Box::pin(async {
                let _given_up = reply.send(function(store, exports).await?);
                Ok(())
            })
        });
        if self.jobs.send(job).await.is_err() {
            return Err(Error::unavailable(format!("the plugin has crashed: {}", self.ended().await)));
        }
        let mut awaited = Awaited { answer: Some(answer), turn, life: self.life.clone() };
        let answered = match &mut awaited.answer {
            Some(answer) => answer.await.ok(),
            None => None,
        };
        awaited.answer = None;
        match answered {
            Some(answer) => answer.transpose().map_err(Error::from),
            None => Err(Error::crashed(format!("the plugin crashed: {}", self.ended().await))),
        }
    }

    /// Calls its background task.
    pub async fn run(&self) -> Result<()> {
        call!(self, lifecycle.call_run()).await?;
        self.run_has_returned.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Its background task has returned, and it holds no connection or program.
    pub fn is_at_rest(&self) -> bool {
        self.run_has_returned.load(Ordering::Relaxed)
            && !self.has_ended()
            && self.network.is_idle()
            && self.programs.upgrade().is_none_or(|programs| programs.is_idle())
    }

    pub fn end(&self, cause: String) {
        self.life.end(cause);
    }

    pub async fn gone(&self) {
        self.life.gone.cancelled().await;
    }

    pub fn has_ended(&self) -> bool {
        self.life.ended.is_cancelled()
    }

    /// Resolves with the cause.
    pub async fn ended(&self) -> String {
        self.life.ended.cancelled().await;
        self.life.cause.get().cloned().unwrap_or_else(|| "the host failed while serving it".into())
    }

    /// It serves one call at a time, and that call is waiting for a fork.
    pub fn is_blocked_on_fork(&self) -> bool {
        self.turn.is_some() && self.awaited_forks.load(Ordering::Relaxed) > 0
    }
}

async fn serve(
    code: &Code,
    state: State,
    meter: Arc<CpuMeter>,
    mut queue: mpsc::Receiver<Job>,
) -> wasmtime::Result<Infallible> {
    let mut store = Store::new(&code.engine.wasmtime, state);
    store.limiter(|state| &mut state.memory);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| meter.on_epoch());
    let exports = code.instantiate(&mut store).await?;
    let serving = store.run_concurrent(async |guest| {
        let mut calls = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(done) = calls.next() => done?,
                Some(job) = queue.recv(), if calls.len() < CALLS_AT_ONCE => calls.push(job(guest, &exports)),
                else => std::future::pending().await,
            }
        }
    });
    serving.await?
}

pub(crate) async fn within<T>(allowed: Duration, call: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(allowed, call).await.unwrap_or_else(|_| Err(past_deadline(allowed)))
}

pub(crate) fn required<T>(answer: Option<T>, interface: &str) -> Result<T> {
    answer.ok_or_else(|| Error::not_found(format!("the plugin does not export `{interface}`")))
}

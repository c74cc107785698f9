//! The host's side of what plugins import. Each file serves a few related interfaces.
//!
//! An interface that is not linked here cannot be imported: a component that needs it is listed with that reason.

mod ask;
mod basics;
mod events;
mod mind;
mod network;
mod secrets;
mod silence;
mod sockets;
mod system;
mod weight;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insula_core::{CallHandle, Ending, Error, Host, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Span;
use wasmtime::AsContextMut;
use wasmtime::component::{Access, Accessor, GuestTaskId, HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::filesystem::FsPerms;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub use self::network::{Connection, Response, Socket};
pub use self::secrets::SecretHandle;
pub use self::system::Child;
use self::weight::Weight;
use crate::bindings::host::log::Level;
use crate::bindings::{host, wit};
use crate::folders::Folder;
use crate::metering::MemoryCap;
use crate::network::{HttpHooks, Network, confine_sockets};
use crate::output::{Log, Stream};
use crate::process::Programs;
use crate::terms::Terms;

/// Handles of all kinds that one instance may hold. Each can stand for one of the host's file descriptors.
const RESOURCES: usize = 1024;

type Imports = HasSelf<State>;
type Reply<T> = Result<T, wit::Error>;
/// For an import that takes a handle: a handle that is not valid traps.
type Outcome<T> = wasmtime::Result<Reply<T>>;

/// The data of one instance's store.
pub(crate) struct State {
    terms: Arc<Terms>,
    wasi: WasiCtx,
    http: (WasiHttpCtx, HttpHooks),
    folders: Vec<Folder>,
    pub programs: Arc<Programs>,
    /// In KiB, what waiting imports may still hold of the host's memory.
    loans: Arc<Semaphore>,
    /// The places among its connections that its `wasi:sockets` hold, by handle.
    socket_slots: HashMap<u32, silence::Slot>,
    secret_writes: Vec<tokio::time::Instant>,
    pub network: Arc<Network>,
    pub table: ResourceTable,
    pub memory: MemoryCap,
    pub log: Arc<Log>,
    pub awaited_forks: Arc<AtomicUsize>,
    pub tool_calls: HashMap<GuestTaskId, (CallHandle, Span)>,
}

impl State {
    /// WASI gives it clocks, randomness, a log for its output, and what it is granted. No arguments or variables.
    pub fn new(terms: &Arc<Terms>) -> Result<Self> {
        let log = Log::new(terms);
        let (network, folders) = (Network::new(terms), terms.folders()?);
        let mut wasi = WasiCtx::builder();
        wasi.stdout(Stream::new(&log, Level::Info)).stderr(Stream::new(&log, Level::Warn));
        confine_sockets(&mut wasi, &network);
        for Folder { in_guest, on_host, writable, .. } in &folders {
            let opened =
                wasi.preopened_dir(on_host, in_guest, if *writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly });
            opened
                .map_err(|why| Error::invalid(format!("{} cannot be opened as a folder: {why}", on_host.display())))?;
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(RESOURCES);
        Ok(Self {
            terms: terms.clone(),
            wasi: wasi.build(),
            http: (WasiHttpCtx::new(), HttpHooks(network.clone())),
            programs: Programs::new(terms),
            memory: MemoryCap::new(terms.environment.limits.memory_bytes),
            loans: Arc::new(Semaphore::new(terms.environment.limits.memory_bytes >> 10)),
            awaited_forks: Arc::default(),
            tool_calls: HashMap::new(),
            socket_slots: HashMap::new(),
            secret_writes: Vec::new(),
            folders,
            network,
            table,
            log,
        })
    }

    fn host(&self) -> Result<&Host> {
        self.terms.host()
    }

    fn release<R: 'static>(&mut self, handle: Resource<R>) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http.0, hooks: &mut self.http.1, table: &mut self.table }
    }
}

fn host<T>(store: &Accessor<T, Imports>) -> Result<Host> {
    store.with(|mut access| access.get().host().cloned())
}

/// Each import gets its own copy of its arguments, so many waiting at once could hold far more than the guest has.
/// Their sum is held to the guest's own memory limit.
fn loan<T>(store: &Accessor<T, Imports>, arguments: impl Weight) -> Reply<OwnedSemaphorePermit> {
    let (loans, terms) = store.with(|mut access| (access.get().loans.clone(), access.get().terms.clone()));
    let kib = u32::try_from(arguments.bytes() >> 10).unwrap_or(u32::MAX).saturating_add(1);
    let refusal =
        |_| Error::limit(terms.deny("its waiting calls to the host hold as much as its memory limit").message).into();
    loans.try_acquire_many_owned(kib).map_err(refusal)
}

/// `loan` for an import that returns an `Outcome`, where `?` would make the refusal a trap.
macro_rules! lent {
    ($store:expr, $arguments:expr) => {
        match $crate::imports::loan($store, $arguments) {
            Ok(loan) => loan,
            Err(why) => return Ok(Err(why)),
        }
    };
}
use lent;

fn held<T, R: 'static>(store: &Accessor<T, Imports>, handle: &Resource<Arc<R>>) -> wasmtime::Result<Arc<R>> {
    Ok(store.with(|mut access| access.get().table.get(handle).cloned())?)
}

fn hold<T, R: Send + Sync + 'static>(store: &Accessor<T, Imports>, made: Reply<R>) -> Outcome<Resource<Arc<R>>> {
    match made {
        Ok(made) => Ok(Ok(store.with(|mut access| access.get().table.push(Arc::new(made)))?)),
        Err(why) => Ok(Err(why)),
    }
}

/// The tool call that is making an import, if it is one.
fn tool_call<T>(store: &mut Access<T, Imports>) -> Option<(CallHandle, Span)> {
    let tasks: Vec<GuestTaskId> = store.as_context_mut().async_call_stack().ok()?.collect();
    tasks.iter().find_map(|task| store.get().tool_calls.get(task).cloned())
}

/// Waits for something outside, unless the tool call that is waiting for it is cancelled first.
async fn waiting<T, R>(store: &Accessor<T, Imports>, work: impl Future<Output = Result<R>>) -> Reply<R> {
    let call = store.with(|mut access| tool_call(&mut access)).map(|(call, _)| call);
    // What a call begins after its cancellation is its cleaning up, and is left alone.
    let cancelled = async { Some(call.filter(|call| !call.has_ended())?.ended().await) };
    tokio::select! {
        biased;
        done = work => Ok(done?),
        Some(Ending::Cancelled) = cancelled => Err(Error::cancelled("the tool call was cancelled").into()),
    }
}

/// Counts a fork as awaited for as long as the import that waits for it lasts.
async fn awaiting_fork<T, R>(store: &Accessor<T, Imports>, fork: impl Future<Output = R>) -> R {
    struct Counted(Arc<AtomicUsize>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let counted = Counted(store.with(|mut access| access.get().awaited_forks.clone()));
    counted.0.fetch_add(1, Ordering::Relaxed);
    fork.await
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi::p3::add_to_linker(linker)?;
    sockets::link(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    macro_rules! link {
        ($($interface:ident),*) => {$(host::$interface::add_to_linker::<_, Imports>(linker, |state| state)?;)*};
    }
    link!(log, clock, mount, calls, state, timers, model, events, history, attachments, cognition, mind, memory);
    link!(ask, secrets, http, websocket, tcp, folders, process);
    Ok(())
}

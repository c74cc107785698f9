//! The host's side of what plugins import. Each file serves a few related interfaces.
//!
//! An interface that is not linked here cannot be imported: a component that needs it is listed with that reason.

mod basics;
mod events;
mod mind;
mod secrets;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insula_core::{Error, Host, Result};
use wasmtime::component::{Accessor, HasSelf, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub use secrets::SecretHandle;

use crate::bindings::host::log::Level;
use crate::bindings::{host, wit};
use crate::manifest::Manifest;
use crate::metering::MemoryCap;
use crate::output::{Log, Stream};
use crate::supervisor::Environment;

/// Handles of all kinds that one instance may hold.
const RESOURCES: usize = 10_000;

type Imports = HasSelf<State>;
type Reply<T> = Result<T, wit::Error>;

/// The data of one instance's store.
pub(crate) struct State {
    manifest: Arc<Manifest>,
    environment: Arc<Environment>,
    host: Option<Host>,
    wasi: WasiCtx,
    table: ResourceTable,
    pub memory: MemoryCap,
    pub log: Arc<Log>,
    pub awaited_forks: Arc<AtomicUsize>,
}

impl State {
    /// WASI gives it clocks, randomness and a log for its output: no files, sockets, arguments or variables.
    pub fn new(manifest: Arc<Manifest>, environment: Arc<Environment>, host: Option<Host>) -> Self {
        let log = Log::new(host.as_ref().map_or(&manifest.id, |host| &host.spec().id));
        let mut wasi = WasiCtx::builder();
        wasi.stdout(Stream::new(&log, Level::Info)).stderr(Stream::new(&log, Level::Warn));
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let mut table = ResourceTable::new();
        table.set_max_capacity(RESOURCES);
        let memory = MemoryCap::new(environment.limits.memory_bytes);
        Self { manifest, environment, host, wasi: wasi.build(), table, memory, log, awaited_forks: Arc::default() }
    }

    fn host(&self) -> Result<&Host> {
        self.host.as_ref().ok_or_else(|| Error::denied("the plugin is not mounted"))
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

fn host<T>(store: &Accessor<T, Imports>) -> Result<Host> {
    store.with(|mut access| access.get().host().cloned())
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
    macro_rules! link {
        ($($interface:ident),*) => {$(host::$interface::add_to_linker::<_, Imports>(linker, |state| state)?;)*};
    }
    link!(
        log,
        clock,
        mount,
        calls,
        state,
        timers,
        model,
        events,
        history,
        attachments,
        cognition,
        secrets,
        mind,
        memory
    );
    Ok(())
}

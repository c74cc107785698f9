//! The data of one instance's store.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use insula_core::{Error, Host, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::FsPerms;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::served::ServedCalls;
use crate::bindings::host::log::Level;
use crate::folders::{Folder, all_folders};
use crate::metering::MemoryCap;
use crate::network::{HttpHooks, Network, confine_sockets};
use crate::output::{Log, Stream};
use crate::process::Programs;
use crate::terms::Terms;

/// Handles of all kinds that one instance may hold. Each can stand for one of the host's file descriptors.
const RESOURCES: usize = 1024;

/// The connection's place among those that its mount may have open.
pub(super) type Slot = Arc<OwnedSemaphorePermit>;

pub(crate) struct State {
    pub(super) terms: Arc<Terms>,
    wasi: WasiCtx,
    http: (WasiHttpCtx, HttpHooks),
    pub(super) folders: Vec<Folder>,
    pub programs: Arc<Programs>,
    /// In KiB, what waiting imports may still hold of the host's memory.
    pub(super) loans: Arc<Semaphore>,
    /// The places among its connections that its `wasi:sockets` hold, by handle.
    pub(super) socket_slots: HashMap<u32, Slot>,
    pub(super) secret_writes: Vec<tokio::time::Instant>,
    pub network: Arc<Network>,
    pub table: ResourceTable,
    pub memory: MemoryCap,
    pub log: Arc<Log>,
    pub awaited_forks: Arc<AtomicUsize>,
    pub served: ServedCalls,
}

impl State {
    /// WASI gives it clocks, randomness, a log for its output, and what it is granted. No arguments or variables.
    pub fn new(terms: &Arc<Terms>) -> Result<Self> {
        let log = Log::new(terms);
        let (network, folders) = (Network::new(terms), all_folders(terms)?);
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
            served: ServedCalls::default(),
            socket_slots: HashMap::new(),
            secret_writes: Vec::new(),
            folders,
            network,
            table,
            log,
        })
    }

    pub(super) fn host(&self) -> Result<&Host> {
        self.terms.host()
    }

    pub(super) fn release<R: 'static>(&mut self, handle: Resource<R>) -> wasmtime::Result<()> {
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

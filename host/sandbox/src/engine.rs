//! Compiles components, and keeps what it compiled on disk.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use insula_core::{Error, Result};
use sha2::{Digest, Sha256};
use wasmtime::Config;
use wasmtime::component::{Component, Linker};

use crate::heap;
use crate::imports::{self, State};
use crate::metering::Ticker;

/// One for the process. All plugins of all bots share it.
pub struct Engine {
    pub(crate) wasmtime: wasmtime::Engine,
    pub(crate) linker: Linker<State>,
    pub(crate) ticker: Arc<Ticker>,
    cache: PathBuf,
}

pub(crate) fn root_cause(why: &wasmtime::Error) -> String {
    why.root_cause().to_string().lines().next().unwrap_or_default().into()
}

fn config() -> Config {
    let mut config = Config::new();
    config.wasm_component_model_async(true).epoch_interruption(true);
    // These tables would take memory for each plugin. A trap's backtrace names its functions without them.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    config
}

impl Engine {
    pub fn new(cache: &Path) -> Result<Arc<Self>> {
        let build = || -> wasmtime::Result<_> {
            let wasmtime = wasmtime::Engine::new(&config())?;
            let mut linker = Linker::new(&wasmtime);
            imports::link(&mut linker)?;
            Ok(Self { ticker: Ticker::start(&wasmtime)?, wasmtime, linker, cache: cache.into() })
        };
        build().map(Arc::new).map_err(|why| Error::failed(format!("WebAssembly cannot run here: {why:#}")))
    }

    /// Blocks, for seconds if the cache has nothing. Only then is `source` asked for the component.
    pub(crate) fn compile(&self, digest: &str, source: impl FnOnce() -> Result<Bytes>) -> Result<Component> {
        let mut version = DefaultHasher::new();
        self.wasmtime.precompile_compatibility_hash().hash(&mut version);
        let path = self.cache.join(format!("{digest}-{:016x}.cwasm", version.finish()));
        if let Some(component) = self.load(&path) {
            return Ok(component);
        }
        let compiled = Component::new(&self.wasmtime, source()?);
        let component = compiled.map_err(|why| Error::invalid(format!("it does not compile: {}", root_cause(&why))))?;
        if let Err(why) = self.save(&path, &component) {
            tracing::warn!("{} could not be written, so the plugin is compiled at each start: {why}", path.display());
        }
        heap::return_free_memory();
        Ok(component)
    }

    /// An entry is its checksum and then the code. One that is damaged counts as missing.
    #[allow(unsafe_code)]
    fn load(&self, path: &Path) -> Option<Component> {
        let entry = fs::read(path).ok()?;
        let (checksum, code) = entry.split_at_checked(Sha256::output_size())?;
        if Sha256::digest(code)[..] != *checksum {
            tracing::warn!("{} is damaged, and is built again", path.display());
            return None;
        }
        // SAFETY: these bytes are what `save` wrote, into a directory that no plugin can reach.
        unsafe { Component::deserialize(&self.wasmtime, code) }.ok()
    }

    fn save(&self, path: &Path, component: &Component) -> wasmtime::Result<()> {
        let code = component.serialize()?;
        fs::create_dir_all(&self.cache)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.cache)?;
        file.write_all(&Sha256::digest(&code))?;
        file.write_all(&code)?;
        file.persist(path)?;
        Ok(())
    }
}

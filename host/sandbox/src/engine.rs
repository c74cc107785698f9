//! Compiles components, and keeps what it compiled on disk.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use insula_core::{Error, Result};
use sha2::{Digest, Sha256};
use wasmtime::Config;
use wasmtime::component::{Component, Linker};

use crate::imports::{self, State};
use crate::metering::Ticker;
use crate::{compiler, heap};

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

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.wasm_component_model_async(true).epoch_interruption(true);
    // These tables would take memory for each plugin. A trap's backtrace names its functions without them.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    config
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|why| Error::failed(format!("loading it failed: {why}")))?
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

    /// Takes seconds or minutes if the cache has nothing. Only then is `source` asked for the component.
    pub(crate) async fn compile(
        self: &Arc<Self>,
        name: &str,
        digest: &str,
        source: impl FnOnce() -> Result<Bytes> + Send + 'static,
    ) -> Result<Component> {
        let path = self.cache_entry(digest);
        let cached = || {
            let (engine, path) = (self.clone(), path.clone());
            blocking(move || Ok(engine.load(&path)))
        };
        if let Some(component) = cached().await? {
            return Ok(component);
        }
        tracing::info!("compiling the plugin {name}, which is needed once for each version");
        let source = blocking(source).await?;
        let _turn = compiler::wait_for_turn(&source).await;
        // A copy of the same file may have been ahead in the queue.
        if let Some(component) = cached().await? {
            return Ok(component);
        }
        let began = Instant::now();
        let code = compiler::compile(&source).await?;
        tracing::info!("compiled the plugin {name} in {:.1} s", began.elapsed().as_secs_f64());
        let engine = self.clone();
        blocking(move || {
            if let Err(why) = engine.save(&path, &code) {
                tracing::warn!(
                    "{} could not be written, so the plugin is compiled at each start: {why}",
                    path.display()
                );
            }
            let component = engine.deserialize(&code);
            drop((code, source));
            heap::return_free_memory();
            component
        })
        .await
    }

    fn cache_entry(&self, digest: &str) -> PathBuf {
        let mut version = DefaultHasher::new();
        self.wasmtime.precompile_compatibility_hash().hash(&mut version);
        self.cache.join(format!("{digest}-{:016x}.cwasm", version.finish()))
    }

    /// An entry is its checksum and then the code. One that is damaged counts as missing.
    fn load(&self, path: &Path) -> Option<Component> {
        let entry = fs::read(path).ok()?;
        let (checksum, code) = entry.split_at_checked(Sha256::output_size())?;
        if Sha256::digest(code)[..] != *checksum {
            tracing::warn!("{} is damaged, and is built again", path.display());
            return None;
        }
        self.deserialize(code).ok()
    }

    #[allow(unsafe_code)]
    fn deserialize(&self, code: &[u8]) -> Result<Component> {
        // SAFETY: these bytes are what our compiler gave, at once or through a directory that no plugin can reach.
        let component = unsafe { Component::deserialize(&self.wasmtime, code) };
        component.map_err(|why| Error::unavailable(format!("its compiled code cannot be loaded: {}", root_cause(&why))))
    }

    fn save(&self, path: &Path, code: &[u8]) -> std::io::Result<()> {
        fs::create_dir_all(&self.cache)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.cache)?;
        file.write_all(&Sha256::digest(code))?;
        file.write_all(code)?;
        file.persist(path)?;
        Ok(())
    }
}

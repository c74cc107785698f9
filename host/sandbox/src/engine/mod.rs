//! Compiles components, and keeps what it compiled on disk.

mod module_type;
mod split;

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Instant;

use bytes::Bytes;
use insula_core::{Error, Result};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use wasmtime::Module;
use wasmtime::component::{Component, InstancePre, Linker};

use crate::imports::{self, State};
use crate::metering::Ticker;
use crate::wasm::{config, root_cause};
use crate::{compiler, heap};

/// One for the process. All plugins of all bots share it.
pub struct Engine {
    pub(crate) wasmtime: wasmtime::Engine,
    linker: Linker<State>,
    pub(crate) ticker: Arc<Ticker>,
    cache: PathBuf,
    libraries: Mutex<HashMap<String, Weak<SharedLibrary>>>,
}

/// A part of an interpreter, which stays loaded while any plugin holds it.
struct SharedLibrary {
    digest: String,
    module: OnceCell<Module>,
}

#[derive(Clone)]
pub(crate) struct Compiled {
    component: Component,
    libraries: Vec<Arc<SharedLibrary>>,
}

impl Compiled {
    pub fn link(&self, engine: &Engine) -> wasmtime::Result<InstancePre<State>> {
        if self.libraries.is_empty() {
            return engine.linker.instantiate_pre(&self.component);
        }
        let mut linker = engine.linker.clone();
        for library in &self.libraries {
            if let Some(module) = library.module.get() {
                linker.root().module(&format!("{}{}", split::IMPORT_PREFIX, library.digest), module)?;
            }
        }
        linker.instantiate_pre(&self.component)
    }
}

/// What the compiler makes.
#[allow(unsafe_code)]
trait Artifact: Sized + Send + 'static {
    /// # Safety
    /// The code must be what the compiler gave.
    unsafe fn from_code(engine: &wasmtime::Engine, code: &[u8]) -> wasmtime::Result<Self>;
}

#[allow(unsafe_code)]
impl Artifact for Component {
    unsafe fn from_code(engine: &wasmtime::Engine, code: &[u8]) -> wasmtime::Result<Self> {
        unsafe { Self::deserialize(engine, code) }
    }
}

#[allow(unsafe_code)]
impl Artifact for Module {
    unsafe fn from_code(engine: &wasmtime::Engine, code: &[u8]) -> wasmtime::Result<Self> {
        unsafe { Self::deserialize(engine, code) }
    }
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
            let ticker = Ticker::start(&wasmtime)?;
            Ok(Self { ticker, wasmtime, linker, cache: cache.into(), libraries: Mutex::default() })
        };
        build().map(Arc::new).map_err(|why| Error::failed(format!("WebAssembly cannot run here: {why:#}")))
    }

    /// Takes seconds or minutes if the cache has nothing. Only then is `source` asked for the component.
    pub(crate) async fn compile(
        self: &Arc<Self>,
        name: &str,
        digest: &str,
        source: impl FnOnce() -> Result<Bytes> + Send + 'static,
    ) -> Result<Compiled> {
        if let Some(compiled) = self.cached(digest).await {
            return Ok(compiled);
        }
        tracing::info!("compiling the plugin {name}, which is needed once for each version");
        let source = blocking(source).await?;
        let _turn = compiler::wait_for_turn(&source).await;
        // A copy of the same file may have been ahead in the queue.
        if let Some(compiled) = self.cached(digest).await {
            return Ok(compiled);
        }
        let began = Instant::now();
        let compiled = compiler::in_time(async {
            let parts = blocking(move || Ok(split::split(&source))).await?;
            let mut libraries = Vec::new();
            for (digest, module) in &parts.libraries {
                let library = self.library(digest);
                library.module.get_or_try_init(|| self.load_or_build(digest, module)).await?;
                libraries.push(library);
            }
            Ok(Compiled { component: self.load_or_build(digest, &parts.component).await?, libraries })
        });
        let compiled = compiled.await?;
        tracing::info!("compiled the plugin {name} in {:.1} s", began.elapsed().as_secs_f64());
        blocking(|| {
            heap::return_free_memory();
            Ok(compiled)
        })
        .await
    }

    /// The digests of the libraries that are loaded, or are in one of these components. Blocks.
    pub(crate) fn libraries_of(&self, components: impl Iterator<Item = Bytes>) -> Vec<String> {
        let mut digests: Vec<_> =
            components.flat_map(|whole| split::split(&whole).libraries).map(|(digest, _)| digest).collect();
        digests.extend(self.libraries.lock().values().filter_map(Weak::upgrade).map(|library| library.digest.clone()));
        digests
    }

    fn library(&self, digest: &str) -> Arc<SharedLibrary> {
        let mut libraries = self.libraries.lock();
        libraries.retain(|_, library| library.strong_count() > 0);
        libraries.get(digest).and_then(Weak::upgrade).unwrap_or_else(|| {
            let library = Arc::new(SharedLibrary { digest: digest.into(), module: OnceCell::new() });
            libraries.insert(digest.into(), Arc::downgrade(&library));
            library
        })
    }

    /// None unless the component is there with all its libraries.
    async fn cached(self: &Arc<Self>, digest: &str) -> Option<Compiled> {
        let component: Component = self.load(digest).await?;
        let described = component.component_type();
        let names = described.imports(&self.wasmtime).filter_map(|(name, _)| name.strip_prefix(split::IMPORT_PREFIX));
        let libraries: Vec<_> = names.map(|digest| self.library(digest)).collect();
        for library in &libraries {
            library.module.get_or_try_init(|| async { self.load(&library.digest).await.ok_or(()) }).await.ok()?;
        }
        Some(Compiled { component, libraries })
    }

    async fn load_or_build<T: Artifact>(self: &Arc<Self>, digest: &str, wasm: &[u8]) -> Result<T> {
        if let Some(loaded) = self.load(digest).await {
            return Ok(loaded);
        }
        let code = compiler::compile(wasm).await?;
        let (engine, path) = (self.clone(), self.cache_entry(digest));
        blocking(move || {
            if let Err(why) = engine.save(&path, &code) {
                tracing::warn!(
                    "{} could not be written, so the plugin is compiled at each start: {why}",
                    path.display()
                );
            }
            engine.deserialize(&code)
        })
        .await
    }

    fn cache_entry(&self, digest: &str) -> PathBuf {
        let mut version = DefaultHasher::new();
        self.wasmtime.precompile_compatibility_hash().hash(&mut version);
        self.cache.join(format!("{digest}-{:016x}.cwasm", version.finish()))
    }

    async fn load<T: Artifact>(self: &Arc<Self>, digest: &str) -> Option<T> {
        let (engine, path) = (self.clone(), self.cache_entry(digest));
        blocking(move || Ok(engine.read(&path))).await.ok()?
    }

    /// An entry is its checksum and then the code. One that is damaged counts as missing.
    fn read<T: Artifact>(&self, path: &Path) -> Option<T> {
        let entry = fs::read(path).ok()?;
        let (checksum, code) = entry.split_at_checked(Sha256::output_size())?;
        if Sha256::digest(code)[..] != *checksum {
            tracing::warn!("{} is damaged, and is built again", path.display());
            let _replaced_anyway = fs::remove_file(path);
            return None;
        }
        self.deserialize(code).ok()
    }

    #[allow(unsafe_code)]
    fn deserialize<T: Artifact>(&self, code: &[u8]) -> Result<T> {
        // SAFETY: these bytes are what our compiler gave, at once or through a directory that no plugin can reach.
        let loaded = unsafe { T::from_code(&self.wasmtime, code) };
        loaded.map_err(|why| Error::unavailable(format!("its compiled code cannot be loaded: {}", root_cause(&why))))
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

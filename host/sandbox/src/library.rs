//! The plugins that can be mounted: those in the binary, and the files in a directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use insula_core::{Description, Error, Result, limits};
use miniz_oxide::inflate::decompress_to_vec;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::code::Code;
use crate::engine::Engine;
use crate::manifest::Manifest;
use crate::mount::describe_unmounted;

pub const PLUGIN_BYTES: usize = 128 << 20;

/// A plugin in the binary. Its digest and manifest were read at build time, so its code need not be touched until
/// the cache lacks it.
pub struct Bundled {
    pub id: &'static str,
    pub digest: &'static str,
    pub manifest: &'static [u8],
    pub deflated: &'static [u8],
}

/// One version of one file. A mount keeps it alive after the file has changed or gone.
pub struct PluginFile {
    pub name: String,
    pub bundled: bool,
    /// The SHA-256 of the file, or empty if it could not be read.
    pub digest: String,
    pub manifest: Result<Arc<Manifest>>,
    /// Empty if it is bundled, or has no manifest.
    pub bytes: Bytes,
    code: LazyCode,
}

/// Built when it is first awaited.
type LazyCode = Shared<BoxFuture<'static, Result<Arc<Code>>>>;

fn code_of(
    engine: &Arc<Engine>,
    manifest: &Result<Arc<Manifest>>,
    digest: &str,
    source: impl FnOnce() -> Result<Bytes> + Send + 'static,
) -> LazyCode {
    let (engine, manifest, digest) = (engine.clone(), manifest.clone(), digest.to_owned());
    let code = async move {
        let built = tokio::task::spawn_blocking(move || Code::build(engine, manifest?, digest, source)).await;
        built.map_err(|why| Error::failed(format!("the compiler failed: {why}")))?.map(Arc::new)
    };
    code.boxed().shared()
}

impl PluginFile {
    fn new(engine: &Arc<Engine>, name: String, bytes: Result<Bytes>) -> Arc<Self> {
        let digest = bytes.as_ref().map(|bytes| hex::encode(Sha256::digest(bytes))).unwrap_or_default();
        let manifest = bytes.clone().and_then(|bytes| Manifest::of_component(&bytes)).map(Arc::new);
        let bytes = bytes.ok().filter(|_| manifest.is_ok()).unwrap_or_default();
        let source = bytes.clone();
        let code = code_of(engine, &manifest, &digest, move || Ok(source));
        Arc::new(Self { name, bundled: false, digest, manifest, bytes, code })
    }

    fn bundled(engine: &Arc<Engine>, plugin: &'static Bundled) -> Arc<Self> {
        let manifest = Manifest::parse(plugin.manifest).map(Arc::new);
        let damaged = |why| Error::failed(format!("this copy of Insula is damaged: {why}"));
        let inflate = move || decompress_to_vec(plugin.deflated).map(Bytes::from).map_err(damaged);
        let code = code_of(engine, &manifest, plugin.digest, inflate);
        let (name, digest) = (format!("{}.wasm", plugin.id), plugin.digest.into());
        Arc::new(Self { name, bundled: true, digest, manifest, bytes: Bytes::new(), code })
    }

    /// One that is in no library.
    pub fn loose(engine: &Arc<Engine>, name: &str, bytes: Bytes) -> Arc<Self> {
        Self::new(engine, name.into(), Ok(bytes))
    }

    pub fn id(&self) -> Option<&str> {
        self.manifest.as_ref().ok().map(|manifest| manifest.id.as_str())
    }

    /// Compiles it, once, however many ask.
    pub async fn compile(&self) -> Result<()> {
        self.code().await.map(drop)
    }

    pub(crate) async fn code(&self) -> Result<Arc<Code>> {
        self.code.clone().await.map_err(|why| why.context(&self.name))
    }

    /// Asks an instance that is denied everything, and is never started.
    pub async fn preview(&self) -> Result<Description> {
        describe_unmounted(self.code().await?).await
    }
}

/// A file's length and time, which tell whether it needs reading again.
type Stamp = Option<(u64, SystemTime)>;

pub struct Library {
    engine: Arc<Engine>,
    directory: PathBuf,
    bundled: Vec<Arc<PluginFile>>,
    files: Mutex<BTreeMap<String, (Stamp, Arc<PluginFile>)>>,
}

impl Library {
    pub fn new(engine: Arc<Engine>, directory: &Path, bundled: &'static [Bundled]) -> Self {
        Self {
            bundled: bundled.iter().map(|plugin| PluginFile::bundled(&engine, plugin)).collect(),
            engine,
            directory: directory.into(),
            files: Mutex::default(),
        }
    }

    /// Reads the directory again, and returns the files that are new or changed. Blocks.
    pub fn scan(&self) -> Vec<Arc<PluginFile>> {
        let known = self.files.lock().clone();
        let mut files = BTreeMap::new();
        let mut changed = Vec::new();
        for entry in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if name.starts_with('.') || !path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("wasm")) {
                continue;
            }
            let stamp = fs::metadata(&path).and_then(|facts| Ok((facts.len(), facts.modified()?))).ok();
            let file = match known.get(&name) {
                Some((old, file)) if *old == stamp && !file.digest.is_empty() => file.clone(),
                _ => changed
                    .push_mut(PluginFile::new(&self.engine, name.clone(), read_plugin(&path).map(Bytes::from)))
                    .clone(),
            };
            files.insert(name, (stamp, file));
        }
        *self.files.lock() = files;
        changed
    }

    pub fn loose(&self, name: &str, bytes: Bytes) -> Arc<PluginFile> {
        PluginFile::loose(&self.engine, name, bytes)
    }

    /// A copy that a mount has kept of the file `name`. If that is still the same, its compiled code serves. Blocks.
    pub fn kept(&self, name: &str, copy: &Path) -> Option<Arc<PluginFile>> {
        let kept = self.loose(name, read_plugin(copy).ok()?.into());
        let same = self.all().into_iter().find(|file| file.name == name && file.digest == kept.digest);
        same.or(Some(kept)).filter(|file| file.manifest.is_ok())
    }

    /// Every plugin, each with the reason why it cannot be mounted if one is known yet.
    pub fn list(&self) -> Vec<(Arc<PluginFile>, Option<Error>)> {
        let all = self.all();
        let fault = |file: &Arc<PluginFile>| {
            let compiled = file.code.peek().and_then(|code| code.as_ref().err());
            file.manifest.as_ref().err().or(compiled).cloned().or_else(|| clash(file, &all))
        };
        all.iter().map(|file| (file.clone(), fault(file))).collect()
    }

    /// With `bound_to`, only that file will do, whatever other files claim.
    pub fn find(&self, id: &str, bound_to: Option<&str>) -> Result<Arc<PluginFile>> {
        let all = self.all();
        let directory = self.directory.display();
        let Some(name) = bound_to else {
            let by_name = || all.iter().find(|file| file.manifest.is_err() && file.name == format!("{id}.wasm"));
            let file = all.iter().find(|file| file.id() == Some(id)).or_else(by_name);
            let file = file.ok_or_else(|| {
                Error::not_found(format!("there is no plugin {id:?}; copy its .wasm file into {directory}"))
            })?;
            let fault = file.manifest.clone().err().or_else(|| clash(file, &all));
            return fault.map_or(Ok(file.clone()), |why| Err(why.context(&file.name)));
        };
        let file = all.iter().find(|file| !file.bundled && file.name == name);
        let file = file.ok_or_else(|| Error::not_found(format!("{name} is no longer in {directory}")))?;
        match &file.manifest {
            Ok(manifest) if manifest.id == id => Ok(file.clone()),
            Ok(manifest) => Err(Error::conflict(format!("{name} now holds the plugin {:?}, not {id:?}", manifest.id))),
            Err(why) => Err(why.clone().context(name)),
        }
    }

    fn all(&self) -> Vec<Arc<PluginFile>> {
        self.bundled.iter().cloned().chain(self.files.lock().values().map(|(_, file)| file.clone())).collect()
    }
}

pub fn read_plugin(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |why| Error::unavailable(format!("it cannot be read: {why}"));
    let facts = fs::metadata(path).map_err(unreadable)?;
    if !facts.is_file() {
        return Err(Error::invalid("it is not a file"));
    }
    limits::fits("the file", facts.len().try_into().unwrap_or(usize::MAX), PLUGIN_BYTES)?;
    fs::read(path).map_err(unreadable)
}

fn clash(file: &PluginFile, all: &[Arc<PluginFile>]) -> Option<Error> {
    let id = file.id().filter(|_| !file.bundled)?;
    let other = all.iter().find(|other| other.id() == Some(id) && (other.bundled || other.name != file.name))?;
    Some(Error::conflict(match other.bundled {
        true => format!("the id {id:?} belongs to a bundled plugin"),
        false => format!("{} also has the id {id:?}; remove one of them", other.name),
    }))
}

//! The plugins that can be mounted: those in the binary, and the files in a directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use insula_core::{Description, Error, ErrorKind, Result, limits};
use miniz_oxide::inflate::decompress_to_vec;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::task::JoinError;

use crate::code::Code;
use crate::compiler::PLUGIN_BYTES;
use crate::description::describe_unmounted;
use crate::engine::{Engine, blocking};
use crate::manifest::Manifest;
use crate::translations::{Translations, parse_translations, translation_sections};

/// A plugin in the binary. Its digest and manifest were read at build time, so its code need not be touched until
/// the cache lacks it.
pub struct Bundled {
    pub id: &'static str,
    pub digest: &'static str,
    pub manifest: &'static [u8],
    pub deflated: &'static [u8],
    /// Each language with its JSON.
    pub translations: &'static [(&'static str, &'static [u8])],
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
    built_in: Option<&'static Bundled>,
    engine: Arc<Engine>,
    /// None until it is first asked for.
    code: Mutex<Option<Compiling>>,
}

type Compiling = Shared<BoxFuture<'static, Result<Arc<Code>>>>;

impl PluginFile {
    fn new(engine: &Arc<Engine>, name: String, bytes: Result<Bytes>) -> Arc<Self> {
        let digest = bytes.as_ref().map(|bytes| hex::encode(Sha256::digest(bytes))).unwrap_or_default();
        let manifest = bytes.clone().and_then(|bytes| Manifest::of_component(&bytes)).map(Arc::new);
        let bytes = bytes.ok().filter(|_| manifest.is_ok()).unwrap_or_default();
        let (engine, code) = (engine.clone(), Mutex::default());
        Arc::new(Self { name, bundled: false, digest, manifest, bytes, built_in: None, engine, code })
    }

    fn bundled(engine: &Arc<Engine>, plugin: &'static Bundled) -> Arc<Self> {
        Arc::new(Self {
            name: format!("{}.wasm", plugin.id),
            bundled: true,
            digest: plugin.digest.into(),
            manifest: Manifest::parse(plugin.manifest).map(Arc::new),
            bytes: Bytes::new(),
            built_in: Some(plugin),
            engine: engine.clone(),
            code: Mutex::default(),
        })
    }

    /// One that is in no library.
    pub fn loose(engine: &Arc<Engine>, name: &str, bytes: Bytes) -> Arc<Self> {
        Self::new(engine, name.into(), Ok(bytes))
    }

    pub fn id(&self) -> Option<&str> {
        self.manifest.as_ref().ok().map(|manifest| manifest.id.as_str())
    }

    /// None if it has none in that language that can be read.
    pub fn translations(&self, language: &str) -> Option<Translations> {
        let json = match self.built_in {
            Some(plugin) => plugin.translations.iter().find(|(tag, _)| *tag == language)?.1,
            None => translation_sections(&self.bytes).find(|(tag, _)| *tag == language)?.1,
        };
        parse_translations(language, json).ok()
    }

    /// Compiles it, once, however many ask.
    pub async fn compile(&self) -> Result<()> {
        self.code().await.map(drop)
    }

    pub fn is_compiled(&self) -> bool {
        self.outcome() == Some(Ok(()))
    }

    fn outcome(&self) -> Option<Result<()>> {
        Some(self.code.lock().as_ref()?.peek()?.clone().map(drop))
    }

    pub(crate) async fn code(&self) -> Result<Arc<Code>> {
        self.compiling().await.map_err(|why| why.context(&self.name))
    }

    fn compiling(&self) -> Compiling {
        let mut code = self.code.lock();
        // A compiler that was killed, or could not start, says nothing about the file.
        code.take_if(|code| matches!(code.peek(), Some(Err(why)) if why.kind == ErrorKind::Unavailable));
        code.get_or_insert_with(|| self.begin_compiling()).clone()
    }

    /// In a task, so that its place in the queue is given up even if nobody waits for it any more.
    fn begin_compiling(&self) -> Compiling {
        let (engine, manifest) = (self.engine.clone(), self.manifest.clone());
        let (name, digest, bytes, deflated) =
            (self.name.clone(), self.digest.clone(), self.bytes.clone(), self.built_in.map(|plugin| plugin.deflated));
        let source = move || match deflated {
            Some(deflated) => decompress_to_vec(deflated)
                .map(Bytes::from)
                .map_err(|why| Error::failed(format!("this copy of Insula is damaged: {why}"))),
            None => Ok(bytes),
        };
        let task = tokio::spawn(async move {
            let manifest = manifest?;
            let component = engine.compile(&name, &digest, source).await?;
            blocking(move || Code::link(engine, manifest, digest, &component).map(Arc::new)).await
        });
        let or_panic = |why: JoinError| Err(Error::failed(format!("the compiler failed: {why}")));
        task.map(move |built| built.unwrap_or_else(or_panic)).boxed().shared()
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
    /// Copies of other versions that are still in use.
    kept: Mutex<Vec<Weak<PluginFile>>>,
}

impl Library {
    pub fn new(engine: Arc<Engine>, directory: &Path, bundled: &'static [Bundled]) -> Self {
        Self {
            bundled: bundled.iter().map(|plugin| PluginFile::bundled(&engine, plugin)).collect(),
            engine,
            directory: directory.into(),
            files: Mutex::default(),
            kept: Mutex::default(),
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

    /// A copy that a mount has kept of the file `name`. If the same is loaded, its compiled code serves. Blocks.
    pub fn kept(&self, name: &str, copy: &Path) -> Option<Arc<PluginFile>> {
        let bytes = read_plugin(copy).ok()?;
        let mut loaded = self.all();
        loaded.extend(self.kept.lock().iter().filter_map(Weak::upgrade));
        let same = loaded.into_iter().find(|file| !file.bundled && file.name == name && file.bytes == bytes);
        let file = same.unwrap_or_else(|| {
            let (file, mut kept) = (self.loose(name, bytes.into()), self.kept.lock());
            kept.retain(|other| other.strong_count() > 0);
            kept.push(Arc::downgrade(&file));
            file
        });
        file.manifest.is_ok().then_some(file)
    }

    /// Every plugin, each with the reason why it cannot be mounted if one is known yet.
    pub fn list(&self) -> Vec<(Arc<PluginFile>, Option<Error>)> {
        let all = self.all();
        let fault = |file: &Arc<PluginFile>| {
            let compiled = file.outcome().and_then(Result::err);
            file.manifest.clone().err().or(compiled).or_else(|| clash(file, &all))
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

    /// The digests under which the cache keeps the interpreters that these plugins, or any that runs, need. Blocks.
    pub fn shared_code(&self) -> Vec<String> {
        self.engine.libraries_of(self.all().iter().map(|file| file.bytes.clone()))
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

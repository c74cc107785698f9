//! The `folder` grant, and a mount's private folder. WASI keeps a guest inside what it is given, links or not.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Result, limits};
use sha2::{Digest, Sha256};

use crate::manifest::Manifest;
use crate::process::{Level, ProgramPaths, passes_through};
use crate::terms::{Environment, Terms};

const ADDED_PATHS: usize = 64;
const MEASURE_EVERY: Duration = Duration::from_secs(2);
/// What an empty file or a directory counts as.
const ENTRY_BYTES: u64 = 4096;

#[derive(Clone)]
pub(crate) struct Folder {
    pub name: String,
    pub in_guest: String,
    pub on_host: PathBuf,
    pub writable: bool,
}

impl Environment {
    /// Where a path that the operator wrote really leads, or why it cannot be given.
    fn resolved(&self, path: &Path) -> Result<PathBuf, String> {
        if !path.is_absolute() {
            return Err("which is not a full path".into());
        }
        let real = fs::canonicalize(path).map_err(|why| format!("which cannot be opened: {why}"))?;
        if real.starts_with(&self.home) || self.home.starts_with(&real) {
            return Err("which overlaps Insula's home".into());
        }
        // Their links lead to the host's own memory, variables and open files.
        if ["/proc", "/sys", "/dev"].iter().any(|system| real.starts_with(system) && !real.starts_with("/dev/shm")) {
            return Err("which is part of the system".into());
        }
        Ok(real)
    }

    /// Whether the folders that the settings name could be granted.
    pub fn check_folders(&self, manifest: &Arc<Manifest>) -> Result<()> {
        let (environment, settings) = (self.clone(), self.settings.clone().into());
        granted_folders(&Terms { manifest: manifest.clone(), environment, settings, host: None, guests_log: None })
            .map(drop)
    }
}

/// A path has to lead where it did at first, since another mount could have put a link in its way.
fn givable(terms: &Terms, path: &Path) -> Result<PathBuf, String> {
    let real = terms.environment.resolved(path)?;
    if terms.host.is_none() {
        return Ok(real);
    }
    let (records, now) = (terms.environment.private_folder.with_extension("paths"), real.to_string_lossy());
    let record = records.join(hex::encode(Sha256::digest(path.as_os_str().as_encoded_bytes())));
    match fs::read_to_string(&record).ok().filter(|first| !first.is_empty()) {
        Some(first) if first != now && real != path => {
            return Err(format!("which led to {first} and now leads to {now}; if you mean that, name it itself"));
        }
        Some(_) => {}
        None => fs::create_dir_all(&records)
            .and_then(|()| fs::write(&record, now.as_bytes()))
            .map_err(|why| format!("whose place cannot be recorded: {why}"))?,
    }
    Ok(real)
}

/// The granted folders whose settings name a directory.
pub(crate) fn granted_folders(terms: &Terms) -> Result<Vec<Folder>> {
    let mut folders = Vec::new();
    let mut written = Vec::new();
    for (name, spec) in &terms.manifest.grants.folders {
        let Some(named) = terms.resolve(&[format!("setting:{}", spec.setting)]).pop() else { continue };
        let fault =
            |why: String| Error::invalid(format!("the setting `{}` names {}, {why}", spec.setting, named.value));
        let on_host = givable(terms, Path::new(&named.value)).map_err(fault)?;
        if !on_host.is_dir() {
            return Err(fault("which is a file and not a folder".into()));
        }
        folders.push(Folder {
            name: name.clone(),
            in_guest: format!("/folders/{name}"),
            on_host,
            writable: spec.writable,
        });
        written.push(PathBuf::from(named.value));
    }
    // In a folder that it can write, a plugin could replace the other one with a link to anywhere.
    for (inner, written) in folders.iter().zip(&written) {
        let holds_it = |outer: &&Folder| {
            written.parent().is_some_and(|above| passes_through(above, std::slice::from_ref(&outer.on_host)))
        };
        if let Some(outer) = folders.iter().filter(|outer| outer.writable).find(holds_it) {
            return Err(Error::invalid(format!(
                "the folder `{}` lies inside the writable folder `{}`",
                inner.name, outer.name
            )));
        }
    }
    program_paths(terms, &folders)?;
    Ok(folders)
}

/// The granted folders, and the paths in `program_reads` and `program_writes`.
pub(crate) fn program_paths(terms: &Terms, folders: &[Folder]) -> Result<ProgramPaths> {
    let (limits, user_home) = (&terms.environment.limits, std::env::home_dir().unwrap_or_default());
    let (mut paths, mut added) = (ProgramPaths::default(), Vec::new());
    for folder in folders {
        let list = if folder.writable { &mut paths.writable } else { &mut paths.readable };
        list.push(folder.on_host.clone());
    }
    let keys = [("program_reads", &limits.program_reads, false), ("program_writes", &limits.program_writes, true)];
    for (key, entries, is_writable) in keys {
        limits::at_most(&format!("paths in `{key}`"), entries.len(), ADDED_PATHS)?;
        for entry in entries {
            let written = entry.strip_prefix("~").map_or_else(|_| entry.clone(), |below| user_home.join(below));
            let fault = |why| Error::invalid(format!("`{key}` names {}, {why}", entry.display()));
            let real = givable(terms, &written).map_err(fault)?;
            let list = if is_writable { &mut paths.writable } else { &mut paths.readable };
            list.push(real.clone());
            paths.in_home.extend(written.strip_prefix(&user_home).ok().map(|below| (below.into(), real)));
            added.push((key, written));
        }
    }
    let folders = folders.iter().map(|folder| ("a folder's setting", folder.on_host.clone()));
    for (key, path) in added.into_iter().chain(folders) {
        if path.parent().is_some_and(|above| passes_through(above, &paths.writable)) {
            let why = "which lies inside a path that programs can change";
            return Err(Error::invalid(format!("{key} names {}, {why}", path.display())));
        }
    }
    Ok(paths)
}

pub(crate) fn all_folders(terms: &Terms) -> Result<Vec<Folder>> {
    let mut folders = granted_folders(terms)?;
    // Where the operator chooses the level, `read-only` holds for the plugin's own writes too.
    if terms.manifest.grants.process.level.setting().is_some() && terms.process_reach().0 == Level::ReadOnly {
        folders.iter_mut().for_each(|folder| folder.writable = false);
    }
    if terms.manifest.private_folder {
        let on_host = terms.environment.private_folder.clone();
        fs::create_dir_all(&on_host)
            .map_err(|why| Error::unavailable(format!("its private folder cannot be made: {why}")))?;
        folders.push(Folder { name: "private".into(), in_guest: "/private".into(), on_host, writable: true });
    }
    Ok(folders)
}

/// Resolves, with the cause, when the private folder has grown past its limit.
pub(crate) async fn private_folder_overflows(terms: &Terms) -> String {
    let limit = terms.environment.limits.folder_bytes;
    if !terms.manifest.private_folder {
        return std::future::pending().await;
    }
    loop {
        tokio::time::sleep(MEASURE_EVERY).await;
        let path = terms.environment.private_folder.clone();
        if tokio::task::spawn_blocking(move || is_over(path, limit)).await.unwrap_or(false) {
            return format!("its private folder holds more than its {} MiB", limit >> 20);
        }
    }
}

fn is_over(folder: PathBuf, limit: u64) -> bool {
    let (mut total, mut directories) = (0_u64, vec![folder]);
    while let Some(directory) = directories.pop().filter(|_| total <= limit) {
        // A directory nested too deep to be named could hide anything.
        let entries = match fs::read_dir(directory) {
            Ok(entries) => entries,
            Err(why) if why.kind() == std::io::ErrorKind::NotFound => continue,
            Err(why) => return why.kind() == std::io::ErrorKind::InvalidFilename,
        };
        for (path, facts) in entries.flatten().filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))) {
            total = total.saturating_add(facts.len().max(ENTRY_BYTES));
            directories.extend(facts.is_dir().then_some(path));
        }
    }
    total > limit
}

//! The `folder` grant, and a mount's private folder. WASI keeps a guest inside what it is given, links or not.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Result};

use crate::manifest::Manifest;
use crate::process::Level;
use crate::terms::{Environment, Terms};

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
    /// Whether the folders that the settings name could be granted.
    pub fn check_folders(&self, manifest: &Arc<Manifest>) -> Result<()> {
        let (environment, settings) = (self.clone(), self.settings.clone().into());
        Terms { manifest: manifest.clone(), environment, settings, host: None }.granted_folders().map(drop)
    }
}

impl Terms {
    /// The granted folders whose settings name a directory.
    pub fn granted_folders(&self) -> Result<Vec<Folder>> {
        let mut folders = Vec::new();
        let mut written = Vec::new();
        for (name, spec) in &self.manifest.grants.folders {
            let Some(named) = self.resolve(&[format!("setting:{}", spec.setting)]).pop() else { continue };
            let fault = |why: &dyn std::fmt::Display| {
                Error::invalid(format!("the setting `{}` names {}, {why}", spec.setting, named.value))
            };
            if !Path::new(&named.value).is_absolute() {
                return Err(fault(&"which is not a full path"));
            }
            let on_host =
                fs::canonicalize(&named.value).map_err(|why| fault(&format!("which cannot be opened: {why}")))?;
            let home = &self.environment.home;
            if on_host.starts_with(home) || home.starts_with(&on_host) {
                return Err(fault(&"which overlaps Insula's home"));
            }
            // Their links lead to the host's own memory, variables and open files.
            if ["/proc", "/sys", "/dev"]
                .iter()
                .any(|system| on_host.starts_with(system) && !on_host.starts_with("/dev/shm"))
            {
                return Err(fault(&"which is part of the system"));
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
            let passes_through = |outer: &&Folder| {
                written
                    .ancestors()
                    .skip(1)
                    .any(|above| fs::canonicalize(above).is_ok_and(|above| above.starts_with(&outer.on_host)))
            };
            if let Some(outer) = folders.iter().filter(|outer| outer.writable).find(passes_through) {
                return Err(Error::invalid(format!(
                    "the folder `{}` lies inside the writable folder `{}`",
                    inner.name, outer.name
                )));
            }
        }
        Ok(folders)
    }

    pub fn folders(&self) -> Result<Vec<Folder>> {
        let mut folders = self.granted_folders()?;
        // Where the operator chooses the level, `read-only` holds for the plugin's own writes too.
        if self.manifest.grants.process.level.setting().is_some() && self.process_reach().0 == Level::ReadOnly {
            folders.iter_mut().for_each(|folder| folder.writable = false);
        }
        if self.manifest.private_folder {
            let on_host = self.environment.private_folder.clone();
            fs::create_dir_all(&on_host)
                .map_err(|why| Error::unavailable(format!("its private folder cannot be made: {why}")))?;
            folders.push(Folder { name: "private".into(), in_guest: "/private".into(), on_host, writable: true });
        }
        Ok(folders)
    }

    /// Resolves, with the cause, when the private folder has grown past its limit.
    pub async fn private_folder_overflows(&self) -> String {
        let limit = self.environment.limits.folder_bytes;
        if !self.manifest.private_folder {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(MEASURE_EVERY).await;
            let path = self.environment.private_folder.clone();
            if tokio::task::spawn_blocking(move || is_over(path, limit)).await.unwrap_or(false) {
                return format!("its private folder holds more than its {} MiB", limit >> 20);
            }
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

//! The `process` grant: named programs, with a clean environment, confined, and ended with the instance.

mod child;
mod confine;
#[cfg(target_os = "linux")]
mod syscalls;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use insula_core::{Error, Result};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::process;
use tokio::sync::Semaphore;

pub use child::Child;
pub use confine::is_enforced;

use self::confine::{Confinement, confine};
use crate::bindings::host::process::Command;
use crate::folders::Folder;
use crate::grants::Place;
use crate::terms::Terms;

const AT_ONCE: usize = 16;
/// With these a named program could be made to run other code before it has started.
const HOST_ONLY: [&str; 4] = ["LD_", "DYLD_", "PATH", "GCONV_"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Level {
    #[default]
    ReadOnly,
    WorkspaceWrite,
    Full,
}

pub(crate) struct Programs {
    terms: Arc<Terms>,
    running: Arc<Semaphore>,
}

fn on_host(folders: &[Folder], directory: Option<&str>) -> Result<PathBuf> {
    let Some(directory) = directory else {
        return Ok(folders.first().map_or("/".into(), |folder| folder.on_host.clone()));
    };
    let inside = |folder: &Folder| {
        let below = Path::new(directory)
            .strip_prefix(&folder.in_guest)
            .ok()
            .filter(|below| below.components().all(|part| matches!(part, Component::Normal(_))))?;
        folder.on_host.join(below).canonicalize().ok().filter(|path| path.starts_with(&folder.on_host))
    };
    folders.iter().find_map(inside).ok_or_else(|| Error::not_found("the directory is not in a granted folder"))
}

impl Programs {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        Arc::new(Self { terms: terms.clone(), running: Arc::new(Semaphore::new(AT_ONCE)) })
    }

    pub async fn spawn(&self, command: Command, secrets: Vec<String>, within: Option<u64>) -> Result<Child> {
        let terms = &self.terms;
        let (granted, program) = (&terms.manifest.grants.process, &command.program);
        let names_it =
            |names: &[String]| terms.resolve(names).iter().any(|named| named.value == *program || named.value == "*");
        // A relative path would be looked for in a directory that the plugin chooses, and may have written.
        let is_relative_path = program.contains(['/', '\\']) && Path::new(program).is_relative();
        if !names_it(&granted.programs) || (is_relative_path && !granted.programs.iter().any(|name| name == "*")) {
            return Err(terms.deny(format!("the program {program:?} is not in its `process` grant")));
        }
        if let Some(pair) = command
            .environment
            .iter()
            .find(|pair| pair.name.contains('=') || HOST_ONLY.iter().any(|start| pair.name.starts_with(start)))
        {
            return Err(terms.deny(format!("it may not set the variable {:?}", pair.name)));
        }
        let slot = self
            .running
            .clone()
            .try_acquire_owned()
            .map_err(|_| Error::limit(format!("it has {AT_ONCE} programs running")))?;
        let folders = terms.granted_folders()?;
        let directory = on_host(&folders, command.directory.as_deref())?;
        let (granted_level, has_network) = terms.process_reach();
        let level = command.level.map_or(granted_level, Level::from);
        // Tools expect somewhere to write beside their work.
        let scratch = (level > Level::ReadOnly).then(|| tempfile::tempdir().ok()).flatten();

        let mut process = process::Command::new(program);
        process
            .args(&command.arguments)
            .current_dir(&directory)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        process.envs(scratch.iter().map(|scratch| ("TMPDIR", scratch.path())));
        process.envs(command.environment.iter().map(|pair| (&pair.name, &pair.value)));
        for secret in &secrets {
            for (placement, text) in terms.placed(
                secret,
                |placement| placement.at == Place::Environment && names_it(&placement.to),
                program,
            )? {
                if HOST_ONLY.iter().any(|start| placement.name.starts_with(start)) {
                    return Err(terms.deny(format!("it may not set the variable {:?}", placement.name)));
                }
                process.env(placement.name, text.expose_secret());
            }
        }
        if !is_enforced() || level > granted_level || (command.network && !has_network) {
            let details = json!({
                "program": program,
                "arguments": command.arguments,
                "directory": directory.to_string_lossy(),
                "environment": command.environment.iter().map(|pair| format!("{}={}", pair.name, pair.value)).collect::<Vec<_>>(),
                "secrets": secrets,
                "confined": is_enforced(),
                "grantedLevel": granted_level,
                "level": level,
                "network": command.network,
                "background": command.background,
                "input": command.input.as_deref().map(String::from_utf8_lossy),
                "timeLimitMs": command.time_limit_ms,
                "reason": command.reason,
            });
            terms.host()?.approve_process(program, details.to_string(), within).await?;
        }
        let writable = folders.into_iter().filter(|folder| folder.writable).map(|folder| folder.on_host);
        let writable = writable.chain(scratch.iter().map(|scratch| scratch.path().into())).collect();
        confine(
            &mut process,
            Confinement { level, network: command.network, home: &terms.environment.home, writable },
        )?;
        let call =
            within.filter(|_| !command.background).map(|id| terms.host().map(|host| host.call(id))).transpose()?;
        let call_ended = async move {
            match call {
                Some(Some(call)) => drop(call.ended().await),
                Some(None) => {}
                None => std::future::pending().await,
            }
        };
        child::start(process, command, (slot, scratch), call_ended)
    }
}

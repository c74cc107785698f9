//! The `process` grant: named programs, with a clean environment, confined, and ended with the instance.

mod child;
mod confinement;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod surroundings;
mod toolchains;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Host, Result};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Semaphore;

use self::child::Warden;
use self::launch::Launch;
use self::surroundings::Surroundings;
use self::toolchains::Toolchains;
use crate::bindings::host::process::Command;
use crate::folders::{Folder, granted_folders, program_paths};
use crate::grants::Place;
use crate::terms::Terms;

pub use child::Child;
pub(crate) use child::{Exit, Output};
pub use confinement::ProgramConfinement;
pub(crate) use confinement::{Level, ProgramPaths};
#[cfg(not(target_os = "linux"))]
pub use elsewhere::{is_enforced, program_confinement};
#[cfg(target_os = "linux")]
pub use linux::{is_enforced, program_confinement};
pub(crate) use toolchains::passes_through;

#[cfg(not(target_os = "linux"))]
use self::elsewhere::Confiner;
#[cfg(target_os = "linux")]
use self::linux::Confiner;

const AT_ONCE: usize = 16;
/// For an ended instance's programs to tidy up, and for the last look at what they wrote.
const WINDING_UP: Duration = Duration::from_secs(5);
/// With these a named program could be made to run other code before it has started.
const HOST_ONLY: [&str; 4] = ["LD_", "DYLD_", "PATH", "GCONV_"];

pub(crate) struct Programs {
    terms: Arc<Terms>,
    running: Arc<Semaphore>,
    confiner: Arc<Confiner>,
    /// Made for the first program, and removed after the instance's last.
    temporary: Mutex<Option<Arc<TempDir>>>,
}

/// For when all plugins have stopped. A host that exits sooner kills their programs with no warning.
pub async fn programs_ended() {
    let _killed_either_way = tokio::time::timeout(WINDING_UP, child::RUNNING.closed()).await;
}

fn on_host(folders: &[Folder], directory: Option<&str>) -> Result<Option<PathBuf>> {
    let Some(directory) = directory else {
        return Ok(folders.first().map(|folder| folder.on_host.clone()));
    };
    let inside = |folder: &Folder| {
        let below = Path::new(directory)
            .strip_prefix(&folder.in_guest)
            .ok()
            .filter(|below| below.components().all(|part| matches!(part, Component::Normal(_))))?;
        folder.on_host.join(below).canonicalize().ok().filter(|path| path.starts_with(&folder.on_host))
    };
    let found = folders.iter().find_map(inside);
    found.map(Some).ok_or_else(|| Error::not_found("the directory is not in a granted folder"))
}

fn no_home(why: std::io::Error) -> Error {
    Error::unavailable(format!("the program's home or temporary directory cannot be made: {why}"))
}

fn command_for(launch: &Launch, confiner: &Arc<Confiner>) -> Result<(std::process::Command, Option<Box<dyn Warden>>)> {
    let (mut process, warden) = if is_enforced() {
        confiner.confine(launch).map(|(process, warden)| (process, Some(warden)))?
    } else {
        let mut process = std::process::Command::new(&launch.program);
        process.args(&launch.arguments).current_dir(&launch.directory);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut process, 0);
        (process, None)
    };
    process.env_clear().envs(launch.surroundings.variables.iter().cloned());
    Ok((process, warden))
}

impl Programs {
    pub fn new(terms: &Arc<Terms>) -> Arc<Self> {
        let running = Arc::new(Semaphore::new(AT_ONCE));
        Arc::new(Self {
            terms: terms.clone(),
            running,
            confiner: Arc::new(Confiner::new(terms)),
            temporary: Mutex::default(),
        })
    }

    /// For when the instance is gone, so that its successor does not meet them.
    pub async fn all_ended(self: Arc<Self>) {
        let _killed_either_way = tokio::time::timeout(WINDING_UP, self.running.acquire_many(AT_ONCE as u32)).await;
    }

    pub fn is_idle(&self) -> bool {
        self.running.available_permits() == AT_ONCE
    }

    fn temporary(&self) -> Result<Arc<TempDir>> {
        let mut temporary = self.temporary.lock();
        if let Some(made) = temporary.as_ref() {
            return Ok(made.clone());
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let made = builder.prefix("insula-").tempdir().map_err(no_home)?;
        Ok(temporary.insert(Arc::new(made)).clone())
    }

    /// `asking` is the host of the conversation for which an approval would be needed.
    pub async fn spawn(
        &self,
        command: Command,
        secrets: Vec<String>,
        within: Option<u64>,
        asking: Result<Host>,
    ) -> Result<Child> {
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
        let folders = granted_folders(terms)?;
        let directory = on_host(&folders, command.directory.as_deref())?;
        let (granted_level, has_network) = terms.process_reach();
        let level = command.level.map_or(granted_level, Level::from);
        let mut variables: Vec<_> =
            command.environment.iter().map(|pair| (pair.name.clone(), pair.value.clone())).collect();
        for secret in &secrets {
            for (placement, text) in terms.placed(
                secret,
                |placement| placement.at == Place::Environment && names_it(&placement.to),
                program,
            )? {
                if HOST_ONLY.iter().any(|start| placement.name.starts_with(start)) {
                    return Err(terms.deny(format!("it may not set the variable {:?}", placement.name)));
                }
                variables.push((placement.name, text.expose_secret().to_owned()));
            }
        }
        let is_server = command.background && within.is_none();
        let longest = (!is_server).then_some(terms.environment.limits.program_time);
        let time_limit = command.time_limit_ms.map(Duration::from_millis).into_iter().chain(longest).min();
        let mut details = json!({
            "program": program,
            "arguments": command.arguments,
            "directory": directory.as_deref().map_or("~".into(), Path::to_string_lossy),
            "environment": command.environment.iter().map(|pair| format!("{}={}", pair.name, pair.value)).collect::<Vec<_>>(),
            "secrets": secrets,
            "confined": is_enforced(),
            "grantedLevel": granted_level,
            "level": level,
            "network": command.network,
            "background": command.background,
            "input": command.input.as_deref().map(String::from_utf8_lossy),
            "timeLimitMs": time_limit.map(|limit| limit.as_millis() as u64),
            "reason": command.reason,
        });
        if !is_enforced() || level > granted_level || (command.network && !has_network) {
            asking?.approve_process(program, details.to_string(), within).await?;
        }
        // A later question shows what the program made of it.
        details["input"] = Value::Null;

        let (call, temporary) = (within.filter(|_| !command.background), self.temporary()?);
        let prepare = {
            let (terms, confiner, temporary) = (terms.clone(), self.confiner.clone(), temporary.clone());
            let (program, arguments, network) = (program.clone(), command.arguments.clone(), command.network);
            move || {
                let paths = program_paths(&terms, &folders)?;
                let tools = Toolchains::find(&program, paths.writable.clone());
                let kept = terms.environment.private_folder.with_extension("programs");
                let reaches_all = level == Level::Full || !is_enforced();
                let surroundings =
                    Surroundings::make(&kept, temporary.path(), reaches_all, network, tools).map_err(no_home)?;
                let directory = directory.unwrap_or_else(|| surroundings.home.clone());
                let launch =
                    Launch { terms, program, arguments, directory, level, network, paths, surroundings, call, details };
                command_for(&launch, &confiner)
            }
        };
        let prepared = tokio::task::spawn_blocking(prepare).await;
        let (mut process, warden) = prepared.map_err(|why| Error::failed(why.to_string()))??;
        process.envs(variables);

        let call = call.map(|id| terms.host().map(|host| host.call(id))).transpose()?;
        let call_ended = async move {
            match call {
                Some(Some(call)) => drop(call.ended().await),
                Some(None) => {}
                None => std::future::pending().await,
            }
        };
        child::start(process.into(), &command.program, command.input, time_limit, warden, (slot, temporary), call_ended)
    }
}

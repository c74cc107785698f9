//! The `process` grant: named programs, with a clean environment, confined, and ended with the instance.

mod confine;
#[cfg(target_os = "linux")]
mod syscalls;

use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use insula_core::{Error, Result};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{self, ChildStdin};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use confine::is_enforced;

use self::confine::{Confinement, confine};
use crate::bindings::host::process::{Command, Exit, Output};
use crate::folders::Folder;
use crate::grants::Place;
use crate::terms::Terms;

const AT_ONCE: usize = 16;
/// Pieces of output read ahead of the plugin. Past this the program has to wait.
const READ_AHEAD: usize = 16;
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

pub struct Child {
    input: parking_lot::Mutex<Option<Arc<Mutex<ChildStdin>>>>,
    output: Mutex<mpsc::Receiver<Output>>,
    stop: CancellationToken,
    _stop_on_drop: DropGuard,
}

impl Child {
    pub(crate) async fn write(&self, bytes: &[u8]) -> Result<()> {
        let input = self.input.lock().clone().ok_or_else(|| Error::invalid("its input is closed"))?;
        input.lock().await.write_all(bytes).await.map_err(|why| Error::unavailable(why.to_string()))
    }

    pub(crate) fn close_input(&self) {
        self.input.lock().take();
    }

    pub(crate) async fn read(&self) -> Result<Output> {
        self.output.lock().await.recv().await.ok_or_else(|| Error::invalid("the program has ended"))
    }

    pub(crate) fn stop(&self) {
        self.stop.cancel();
    }
}

/// A child's whole process group, which is killed however the host stops waiting for it.
struct Group(process::Child, Option<u32>);

impl Group {
    fn kill(&mut self) {
        #[cfg(unix)]
        if let Some(group) = self.1.take().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _already_gone = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        let _already_gone = self.0.start_kill();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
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
        start(process, command, (slot, scratch), call_ended)
    }
}

fn start(
    mut process: process::Command,
    command: Command,
    held_meanwhile: (OwnedSemaphorePermit, Option<tempfile::TempDir>),
    call_ended: impl Future<Output = ()> + Send + 'static,
) -> Result<Child> {
    #[cfg(unix)]
    process.process_group(0);
    let spawned = process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child =
        spawned.map_err(|why| Error::failed(format!("{:?} could not be started: {why}", command.program)))?;
    let (mut input, stdout, stderr, id) = (child.stdin.take(), child.stdout.take(), child.stderr.take(), child.id());
    let feed = command.input.and_then(|bytes| Some((input.take()?, bytes)));
    let (stop, (sender, output)) = (CancellationToken::new(), mpsc::channel(READ_AHEAD));
    let (stopped, mut group) = (stop.clone(), Group(child, id));
    tokio::spawn(async move {
        let ending = async {
            let time_limit = Duration::from_millis(command.time_limit_ms.unwrap_or(u64::MAX));
            let exit = tokio::select! {
                status = group.0.wait() => status.map_or(Exit::Stopped, exit_of),
                () = tokio::time::sleep(time_limit) => Exit::TimedOut,
                () = stopped.cancelled() => Exit::Stopped,
                () = call_ended => Exit::Stopped,
            };
            group.kill();
            let _reaped = group.0.wait().await;
            exit
        };
        let feeding = async {
            if let Some((mut input, bytes)) = feed {
                let _it_may_not_read = stopped.run_until_cancelled(input.write_all(&bytes)).await;
            }
        };
        let passing =
            async { tokio::join!(pass_on(stdout, &sender, Output::Stdout), pass_on(stderr, &sender, Output::Stderr)) };
        // A descendant that left the group could hold the pipes open, so reading ends with the plugin's interest.
        let reading = async {
            tokio::select! { _ = passing => {}, () = sender.closed() => {} }
        };
        let (exit, (), ()) = tokio::join!(ending, feeding, reading);
        let _tidied = tokio::task::spawn_blocking(|| drop(held_meanwhile)).await;
        let _unread = sender.send(Output::Exit(exit)).await;
    });
    let input = input.map(|input| Arc::new(Mutex::new(input))).into();
    Ok(Child { input, output: Mutex::new(output), _stop_on_drop: stop.clone().drop_guard(), stop })
}

fn exit_of(status: std::process::ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    Exit::Code(status.code().unwrap_or(-1))
}

async fn pass_on(pipe: Option<impl AsyncRead + Unpin>, plugin: &mpsc::Sender<Output>, label: fn(Vec<u8>) -> Output) {
    let Some(mut pipe) = pipe else { return };
    loop {
        let mut bytes = Vec::with_capacity(16 << 10);
        if !matches!(pipe.read_buf(&mut bytes).await, Ok(1..)) || plugin.send(label(bytes)).await.is_err() {
            return;
        }
    }
}

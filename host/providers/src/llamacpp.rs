//! Runs a `llama-server` on loopback: starts it at first use, restarts it when it dies, and stops it.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use insula_core::ModelError;
use parking_lot::Mutex;
use reqwest::Url;
use secrecy::SecretString;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::config::ProviderConfig;
use crate::endpoint::Endpoint;
use crate::failure::{account, transient};
use crate::limits;

const PROGRAM: &str = "llama-server";
const HEALTH_POLL: Duration = Duration::from_millis(100);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// A server that stayed up this long starts again from `FIRST_PAUSE`.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LOG_BYTES: usize = 8 << 10;
const LOG_LINES: usize = 8;
/// With `HF_*`, all that the server is given of the host's environment.
const INHERITED: [&str; 8] =
    ["PATH", "HOME", "SYSTEMROOT", "LLAMA_CACHE", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// Dropping it stops the process.
pub struct Server {
    config: ProviderConfig,
    supervisor: Mutex<Option<Supervisor>>,
}

struct Supervisor {
    state: watch::Receiver<State>,
    /// Dropped to stop the task.
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

/// None while the server is starting.
type State = Option<Result<Arc<Endpoint>, ModelError>>;

impl Server {
    pub fn new(config: ProviderConfig) -> Self {
        Self { config, supervisor: Mutex::new(None) }
    }

    /// Waits until the server is healthy, starting it if need be.
    pub async fn endpoint(&self) -> Result<Arc<Endpoint>, ModelError> {
        let mut state = self.watch();
        let settled = state.wait_for(Option::is_some).await.ok().and_then(|settled| (*settled).clone());
        settled.unwrap_or_else(|| Err(transient(format!("{PROGRAM} was stopped"))))
    }

    /// Returns once the process is gone. A later use starts it again.
    pub async fn stop(&self) {
        let supervisor = self.supervisor.lock().take();
        if let Some(Supervisor { stop, task, .. }) = supervisor {
            drop(stop);
            let _ = task.await;
        }
    }

    fn watch(&self) -> watch::Receiver<State> {
        let mut supervisor = self.supervisor.lock();
        if let Some(running) = supervisor.as_ref().filter(|running| !running.task.is_finished()) {
            return running.state.clone();
        }
        let (report, state) = watch::channel(None);
        let (stop, stopped) = oneshot::channel();
        let task = tokio::spawn(supervise(self.config.clone(), report, stopped));
        *supervisor = Some(Supervisor { state: state.clone(), stop, task });
        state
    }
}

/// Gives up on a server that cannot start, since the settings are then at fault. The next use tries again.
async fn supervise(config: ProviderConfig, report: watch::Sender<State>, mut stopped: oneshot::Receiver<()>) {
    let mut pause = FIRST_PAUSE;
    loop {
        let mut process = match Process::spawn(&config) {
            Ok(process) => process,
            Err(error) => {
                report.send_replace(Some(Err(error)));
                return;
            }
        };
        let served = tokio::select! {
            served = process.serve(&report) => Some(served),
            _ = &mut stopped => None,
        };
        let _ = process.child.kill().await;
        let Some(uptime) = served else { return };
        let last_words = process.last_words().await;
        let Some(uptime) = uptime else {
            report.send_replace(Some(Err(account(format!("{PROGRAM} did not start {last_words}")))));
            return;
        };

        if uptime >= LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        let message = format!("{PROGRAM} died, and restarts in {} s {last_words}", pause.as_secs());
        tracing::warn!("{message}");
        report.send_replace(Some(Err(ModelError { retry_after: Some(pause), ..transient(message) })));
        if timeout(pause, &mut stopped).await.is_ok() {
            return;
        }
        report.send_replace(None);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

struct Process {
    child: Child,
    endpoint: Arc<Endpoint>,
    log: JoinHandle<Vec<u8>>,
}

impl Process {
    fn spawn(config: &ProviderConfig) -> Result<Self, ModelError> {
        let cannot = |reason: String| account(format!("could not start {PROGRAM}: {reason}"));
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
        let port = free.map_err(|error| cannot(error.to_string()))?.port();
        let base = Url::parse(&format!("http://127.0.0.1:{port}/v1")).map_err(|error| cannot(error.to_string()))?;
        // Loopback is open to every user of the machine, and to web pages.
        let mut random = [0u8; 24];
        getrandom::fill(&mut random).map_err(|error| cannot(error.to_string()))?;
        let key = hex::encode(random);

        let mut command = command(config, port);
        command.env("LLAMA_API_KEY", &key);
        let endpoint = Arc::new(Endpoint::new(config, base, Some(SecretString::from(key)))?);
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => cannot("it is not on PATH; install llama.cpp".into()),
            _ => cannot(error.to_string()),
        })?;
        let log = tokio::spawn(keep_tail(child.stderr.take()));
        Ok(Self { child, endpoint, log })
    }

    /// Returns when the server is of no more use, with how long it had been healthy, if it ever was.
    async fn serve(&mut self, report: &watch::Sender<State>) -> Option<Duration> {
        let endpoint = Arc::clone(&self.endpoint);
        let healthy = tokio::select! {
            waited = timeout(limits::SERVER_START, until_healthy(&endpoint)) => waited.is_ok(),
            _ = self.child.wait() => false,
        };
        if !healthy {
            return None;
        }
        report.send_replace(Some(Ok(endpoint)));
        let since = Instant::now();
        let _ = self.child.wait().await;
        Some(since.elapsed())
    }

    /// The exit status and the end of the log.
    async fn last_words(mut self) -> String {
        let status = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        // A process that the server started could hold the pipe open.
        let log = timeout(FIRST_PAUSE, &mut self.log).await.ok().and_then(Result::ok).unwrap_or_default();
        self.log.abort();
        let log = self.endpoint.redact(&String::from_utf8_lossy(&log));
        let printable = |line: &str| line.chars().filter(|c| !c.is_control()).take(240).collect::<String>();
        let lines = log.rsplit(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let mut lines: Vec<String> = lines.take(LOG_LINES).map(printable).collect();
        lines.push(format!("({status})"));
        lines.reverse();
        lines.join("\n")
    }
}

fn command(config: &ProviderConfig, port: u16) -> Command {
    let model = config.model_name();
    let is_file = model.to_ascii_lowercase().ends_with(".gguf") || model.starts_with(['/', '.']);
    let mut command = Command::new(PROGRAM);
    command.args([if is_file { "-m" } else { "-hf" }, model, "--jinja"]);
    if let Some(window) = config.context_window {
        command.arg("-c").arg(window.to_string());
    }
    command.args(&config.args).args(["--host", "127.0.0.1", "--port"]).arg(port.to_string());

    let inherited = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        name.starts_with("HF_") || INHERITED.contains(&name.as_str())
    });
    command.env_clear().envs(inherited);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    #[cfg(target_os = "linux")]
    die_with_host(&mut command);
    command
}

/// A host that is killed outright drops nothing, and the server would hold its memory for ever. The kernel sends the
/// signal when the spawning thread ends, which for a worker of the runtime is when the host does.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the parent-death signal can only be set in the child, between fork and exec")]
fn die_with_host(command: &mut Command) {
    let host = std::process::id();
    // SAFETY: the closure makes two async-signal-safe system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            if libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) != 0 {
                return Err(std::io::Error::last_os_error());
            }
            // The host may have died before the signal was set.
            if std::os::unix::process::parent_id() == host { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
        });
    }
}

async fn until_healthy(endpoint: &Endpoint) {
    while endpoint.look_up(endpoint.root_url("health"), None).await.is_err() {
        sleep(HEALTH_POLL).await;
    }
}

/// Reads for as long as the server writes, or a full pipe would block it.
async fn keep_tail(stderr: Option<ChildStderr>) -> Vec<u8> {
    let mut tail = Vec::new();
    let Some(mut stderr) = stderr else { return tail };
    let mut buffer = [0u8; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        tail.extend_from_slice(&buffer[..length]);
        let excess = tail.len().saturating_sub(LOG_BYTES);
        tail.drain(..excess);
    }
    tail
}

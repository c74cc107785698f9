//! A program that is running: its input, its output and its end.

use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use async_trait::async_trait;
use insula_core::{Error, Result};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{self, ChildStdin};
use tokio::sync::{Mutex, OwnedSemaphorePermit, mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Pieces of output read ahead of the plugin. Past this the program has to wait.
const READ_AHEAD: usize = 16;
/// Stands in for no time limit.
const AGES: Duration = Duration::from_secs(100 * 365 * 86_400);
/// For a program that was asked to end to tidy up.
const GRACE: Duration = Duration::from_secs(1);
const KILLED: Exit = Exit::Signal(9);

/// Has a receiver for each program of this host.
pub(super) static RUNNING: LazyLock<watch::Sender<()>> = LazyLock::new(|| watch::Sender::new(()));

#[derive(Clone, Copy)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Stopped,
}

pub enum Output {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// The last.
    Exit(Exit),
}

/// Holds a running program to what the kernel does not.
#[async_trait]
pub trait Warden: Send {
    fn started(&mut self, process: u32);
    /// Until it should look again.
    fn pause(&self) -> Duration;
    /// Gives how long the program was held still, or nothing if it has to end.
    async fn look(&mut self) -> Option<Duration>;
    /// Returns when all its processes have ended, or after `grace`.
    async fn ask_to_end(&mut self, grace: Duration);
    /// After the program's end: how that counts, and what its starter should be told.
    async fn settle(&mut self, exit: Exit) -> (Exit, Vec<String>);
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

#[cfg(unix)]
fn group_of(leader: Option<u32>) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(leader?.try_into().ok()?)
}

#[cfg(unix)]
fn signal_group(leader: Option<u32>, signal: rustix::process::Signal) {
    if let Some(group) = group_of(leader) {
        let _already_gone = rustix::process::kill_process_group(group, signal);
    }
}

impl Group {
    fn kill(&mut self) {
        #[cfg(unix)]
        signal_group(self.1.take(), rustix::process::Signal::KILL);
        let _already_gone = self.0.start_kill();
    }

    async fn ask_to_end(&mut self, warden: &mut Option<Box<dyn Warden>>) {
        if let Some(warden) = warden {
            return warden.ask_to_end(GRACE).await;
        }
        #[cfg(unix)]
        if let Some(group) = group_of(self.1) {
            signal_group(self.1, rustix::process::Signal::TERM);
            let all_ended = async {
                let _reaped = self.0.wait().await;
                // A shell ends at once, while what it started still tidies up.
                while rustix::process::test_kill_process_group(group).is_ok() {
                    sleep(GRACE / 50).await;
                }
            };
            let _killed_either_way = tokio::time::timeout(GRACE, all_ended).await;
        }
    }

    async fn until_its_end(&mut self, time_limit: Duration, warden: &mut Option<Box<dyn Warden>>) -> Exit {
        let mut deadline = Instant::now() + time_limit;
        loop {
            let pause = warden.as_ref().map_or(AGES, |warden| warden.pause());
            tokio::select! {
                status = self.0.wait() => return status.map_or(Exit::Stopped, exit_of),
                () = sleep_until(deadline) => return Exit::TimedOut,
                () = sleep(pause) => {}
            }
            if let Some(warden) = warden.as_mut() {
                let Some(held_still) = warden.look().await else { return KILLED };
                deadline += held_still;
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) fn start(
    mut process: process::Command,
    program: &str,
    whole_input: Option<Vec<u8>>,
    time_limit: Option<Duration>,
    mut warden: Option<Box<dyn Warden>>,
    held_meanwhile: (OwnedSemaphorePermit, Arc<tempfile::TempDir>),
    call_ended: impl Future<Output = ()> + Send + 'static,
) -> Result<Child> {
    let spawned = process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|why| Error::failed(format!("{program:?} could not be started: {why}")))?;
    let (mut input, stdout, stderr, id) = (child.stdin.take(), child.stdout.take(), child.stderr.take(), child.id());
    if let (Some(warden), Some(id)) = (&mut warden, id) {
        warden.started(id);
    }
    let feed = whole_input.and_then(|bytes| Some((input.take()?, bytes)));
    let (stop, (sender, output)) = (CancellationToken::new(), mpsc::channel(READ_AHEAD));
    let (stopped, mut group, counted) = (stop.clone(), Group(child, id), RUNNING.subscribe());
    tokio::spawn(async move {
        let ending = async {
            let exit = tokio::select! {
                exit = group.until_its_end(time_limit.unwrap_or(AGES).min(AGES), &mut warden) => exit,
                () = stopped.cancelled() => Exit::Stopped,
                () = call_ended => Exit::Stopped,
            };
            if matches!(exit, Exit::Stopped | Exit::TimedOut) {
                group.ask_to_end(&mut warden).await;
            }
            group.kill();
            let _reaped = group.0.wait().await;
            match warden.as_mut() {
                Some(warden) => warden.settle(exit).await,
                None => (exit, Vec::new()),
            }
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
        let ((exit, remarks), (), ()) = tokio::join!(ending, feeding, reading);
        let _tidied = tokio::task::spawn_blocking(|| drop((warden, held_meanwhile, counted))).await;
        for remark in remarks {
            let _unread = sender.send(Output::Stderr(format!("insula: {remark}\n").into_bytes())).await;
        }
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

//! The way to a bot's worker, which changes its mounts one command at a time.

use insula_core::{Error, Result, StopReport, ToolPolicy};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::approval::MountError;
use super::commands::request::MountRequest;

pub(crate) type Reply<T, E = Error> = oneshot::Sender<Result<T, E>>;

/// Dropping it tells those who asked for a reload that it is done.
pub(crate) type Done = Vec<DropGuard>;

pub(crate) enum Command {
    Mount(String, Box<MountRequest>, Reply<(), MountError>),
    /// One that was parked, with the revision that the mount had then.
    ResumeMount(String, Box<MountRequest>, Reply<(), MountError>, String),
    Unmount(String, Reply<StopReport>),
    Change(String, Change, Reply<()>),
    /// As far as that can be done without stopping it.
    FollowPersona(Reply<()>),
    FollowWorlds(Reply<()>),
    /// Lets the Persona that is waiting take over, once the batch has ended.
    SwapPersona(Done),
    /// Whether no command is parked.
    IsIdle(oneshot::Sender<bool>),
}

pub(crate) enum Change {
    Restart,
    RollBack,
    Grant { grant: String, revoked: bool },
    Policy { tool: String, policy: Option<ToolPolicy> },
    Forget { plugin: String },
}

pub(crate) struct Queue {
    /// Each command has a caller who waits for it, which bounds their number.
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) closed: CancellationToken,
    pub(super) ended: CancellationToken,
}

impl Queue {
    pub fn send(&self, command: Command) {
        let _dropped_with_its_reply = self.commands.send(command);
    }

    /// None if the bot stops first.
    pub async fn ask<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.send(command(reply));
        answer.await.ok()
    }

    /// No further command is begun.
    pub fn close(&self) {
        self.closed.cancel();
    }

    /// None if it is closed first.
    pub async fn unless_closed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.closed.run_until_cancelled(work).await
    }

    /// Returns once it is closed and the last command has ended. The worker writes nothing after that.
    pub async fn until_ended(&self) {
        self.ended.cancelled().await;
    }
}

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
    Unmount(String, Reply<StopReport>),
    Change(String, Change, Reply<()>),
    /// As far as that can be done without stopping it.
    FollowPersona(Reply<()>),
    FollowWorlds(Reply<()>),
    /// Lets the Persona that is waiting take over, once the batch has ended.
    SwapPersona(Done),
}

pub(crate) enum Change {
    Restart,
    RollBack,
    Grant { grant: String, revoked: bool },
    Policy { tool: String, policy: Option<ToolPolicy> },
    Forget { plugin: String },
}

impl Command {
    /// Whether whoever asked has given up. What has begun is finished all the same.
    pub(super) fn is_abandoned(&self) -> bool {
        match self {
            Self::Mount(.., reply) => reply.is_closed(),
            Self::Unmount(_, reply) => reply.is_closed(),
            Self::Change(.., reply) | Self::FollowPersona(reply) | Self::FollowWorlds(reply) => reply.is_closed(),
            Self::SwapPersona(_) => false,
        }
    }
}

pub(crate) struct Queue {
    /// Each command has a caller who waits for it, which bounds their number.
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) closed: CancellationToken,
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
}

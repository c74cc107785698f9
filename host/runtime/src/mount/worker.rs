//! The task that changes one bot's mounts.
//!
//! A batch may wait hours for an answer, and the compiler may take minutes. So a request to mount that needs either is
//! parked, as is whatever stops the Persona. Others go ahead, and it is decided anew when its wait is over. The rest
//! holds the queue up: a plugin's start and stop, and the compiler for a rollback, a restart or a file that has just come.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use insula_core::{Core, PERSONA, Result};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{self, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use super::approval::MountError;
use super::commands::request::{self, MountRequest};
use super::commands::{kept, permissions, rollback, stopping};
use super::follow;
use super::queue::{Change, Command, Done, Queue, Reply};
use super::table::Mounts;

/// A batch that goes on for longer is not waited for by whoever asked for the reload.
const SHORT_BATCH: Duration = Duration::from_secs(1);

/// No batch starts until it is dropped.
type BetweenBatches = DropGuard;

struct Worker {
    mounts: Arc<Mounts>,
    parked: JoinSet<Option<(Command, Option<BetweenBatches>)>>,
    /// One is enough, since it reads the settings when its wait is over.
    parked_swap: Option<task::Id>,
}

pub(crate) fn spawn(mounts: Arc<Mounts>) -> Queue {
    let (commands, inbox) = mpsc::unbounded_channel();
    let closed = mounts.shared.closing.child_token();
    let worker = Worker { mounts, parked: JoinSet::new(), parked_swap: None };
    let ended = CancellationToken::new();
    let (running, ending) = (worker.run(inbox, closed.clone()), ended.clone().drop_guard());
    let working = async move {
        running.await;
        drop(ending);
    };
    tokio::spawn(working.in_current_span());
    Queue { commands, closed, ended }
}

/// Core's guard borrows it, so a task holds that for as long as ours lives.
async fn between_batches(core: Arc<Core>) -> Option<BetweenBatches> {
    let (tell, told) = oneshot::channel();
    let released = CancellationToken::new();
    let guard = released.clone().drop_guard();
    tokio::spawn(released.run_until_cancelled_owned(async move {
        let _held = core.between_batches().await;
        answer(tell, ());
        std::future::pending::<()>().await;
    }));
    told.await.ok().map(|()| guard)
}

fn answer<T>(reply: oneshot::Sender<T>, outcome: T) {
    let _the_caller_may_have_gone = reply.send(outcome);
}

async fn make(mounts: &Mounts, id: &str, change: Change) -> Result<()> {
    match change {
        Change::Restart => stopping::restart(mounts, id).await,
        Change::RollBack => rollback::roll_back(mounts, id).await,
        Change::Grant { grant, revoked } => permissions::set_revoked(mounts, id, &grant, revoked).await,
        Change::Policy { tool, policy } => permissions::set_tool_policy(mounts, id, &tool, policy).await,
        Change::Forget { plugin } => kept::forget(mounts, id, &plugin).await,
    }
}

impl Worker {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>, closed: CancellationToken) {
        loop {
            let (command, between_batches) = tokio::select! {
                biased;
                () = closed.cancelled() => return,
                // Before the others, since it may be keeping the next batch from starting.
                Some(ended) = self.parked.join_next_with_id() => {
                    let (id, ready) = ended.unwrap_or_else(|panicked| (panicked.id(), None));
                    self.parked_swap = self.parked_swap.filter(|swap| *swap != id);
                    let Some(ready) = ready else { continue };
                    ready
                }
                command = inbox.recv() => match command {
                    Some(command) => (command, None),
                    None => return,
                },
            };
            // Boxed, so that an idle bot's task stays small. A panic must cost one command, not all later ones.
            let taking = AssertUnwindSafe(Box::pin(self.take(command, between_batches.is_some())));
            let _told_by_the_panic_hook = taking.catch_unwind().await;
        }
    }

    async fn take(&mut self, command: Command, is_between_batches: bool) {
        let mounts = self.mounts.clone();
        match command {
            Command::Mount(id, request, reply) => self.mount(id, request, reply, is_between_batches).await,
            Command::ResumeMount(id, mut request, reply, revision) => {
                // It must not bring back a World that was unmounted meanwhile.
                if mounts.slot(&id).is_err() {
                    request.revision.get_or_insert(revision);
                }
                self.mount(id, request, reply, is_between_batches).await;
            }
            Command::Unmount(id, reply) => answer(reply, stopping::unmount(&mounts, &id).await),
            Command::Change(id, change @ (Change::Restart | Change::RollBack), reply)
                if id == PERSONA && !is_between_batches =>
            {
                let waiting = between_batches(mounts.core.clone());
                self.parked.spawn(async move { Some((Command::Change(id, change, reply), Some(waiting.await?))) });
            }
            Command::Change(id, change, reply) => answer(reply, make(&mounts, &id, change).await),
            Command::FollowPersona(reply) => {
                follow::persona(&mounts, false).await;
                answer(reply, Ok(()));
            }
            Command::FollowWorlds(reply) => answer(reply, follow::worlds(&mounts).await),
            Command::SwapPersona(done) if is_between_batches => {
                follow::persona(&mounts, true).await;
                drop(done);
            }
            Command::SwapPersona(done) => self.park_swap(done),
            Command::IsIdle(reply) => answer(reply, self.parked.is_empty()),
        }
    }

    async fn mount(
        &mut self,
        id: String,
        request: Box<MountRequest>,
        reply: Reply<(), MountError>,
        is_between_batches: bool,
    ) {
        let accepted = match request::accept(&self.mounts, &id, &request) {
            Ok(accepted) => accepted,
            Err(why) => return answer(reply, Err(why)),
        };
        if accepted.file.is_compiled() && (is_between_batches || !accepted.stops_persona) {
            let outcome = request::carry_out(&self.mounts, &id, accepted, request.secrets).await;
            return answer(reply, outcome.map_err(MountError::from));
        }
        let (file, core) = (accepted.file.clone(), accepted.stops_persona.then(|| self.mounts.core.clone()));
        let revision = accepted.revision;
        self.parked.spawn(async move {
            if let Err(why) = file.compile().await {
                answer(reply, Err(why.into()));
                return None;
            }
            let guard = match core {
                Some(core) => Some(between_batches(core).await?),
                None => None,
            };
            Some((Command::ResumeMount(id, request, reply, revision), guard))
        });
    }

    fn park_swap(&mut self, mut done: Done) {
        let Some(file) = self.mounts.waiting_persona().filter(|_| self.parked_swap.is_none()) else { return };
        let core = self.mounts.core.clone();
        let waiting = async move {
            let _told_when_it_is_mounted = file.compile().await;
            let mut waiting = pin!(between_batches(core));
            let guard = match timeout(SHORT_BATCH, &mut waiting).await {
                Ok(guard) => guard,
                Err(_) => {
                    tracing::info!("its Persona changes to {} when the turn under way has ended", file.name);
                    done.clear();
                    waiting.await
                }
            };
            Some((Command::SwapPersona(done), Some(guard?)))
        };
        self.parked_swap = Some(self.parked.spawn(waiting.in_current_span()).id());
    }
}

//! The task that starts, reloads and stops the bot of one name. It takes its commands in order, and waits for no other
//! bot. A running bot's mounts have a worker of their own. A reload waits for that and for the compiler, so a World
//! which is slow to start holds up the next edit by hand, but neither the API's other settings nor the bot's end.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use insula_core::{Error, MountSpec, Result, StopReport};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::handle::Bot;
use crate::catalog::{Entry, Presence};
use crate::mount::{self, Done};
use crate::settings::BotSettings;
use crate::shared::Shared;

/// A start that takes longer gives up its place among those that go on at once.
const SLOW_START: Duration = Duration::from_secs(2);
/// What a command under way is given at shutdown.
const LAST_COMMAND: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) enum State {
    /// There is no bot of this name.
    Absent,
    /// With the file that it waits for the compiler for.
    Starting(Option<String>),
    Failed(Error),
    Awake(Arc<Bot>),
}

enum Command {
    /// Make the bot agree with the catalog.
    Reload(Done),
    Remove(oneshot::Sender<Result<String>>),
}

struct Inbox {
    commands: mpsc::UnboundedReceiver<Command>,
    next: Option<Command>,
}

impl Inbox {
    /// Reloads that follow each other come as one, since each would read the same.
    async fn next(&mut self) -> Option<Command> {
        let mut command = match self.next.take() {
            Some(command) => command,
            None => self.commands.recv().await?,
        };
        while let Command::Reload(done) = &mut command
            && self.next.is_none()
        {
            match self.commands.try_recv() {
                Ok(Command::Reload(more)) => done.extend(more),
                Ok(other) => self.next = Some(other),
                Err(_) => break,
            }
        }
        Some(command)
    }
}

#[derive(Clone)]
pub(crate) struct Supervisor {
    state: watch::Receiver<State>,
    commands: mpsc::UnboundedSender<Command>,
}

impl Supervisor {
    /// It does nothing until it is asked to reload. When the host closes it stops its bot, and ends with what the bot's
    /// plugins had to report.
    pub fn spawn(
        tasks: &mut JoinSet<(String, Vec<StopReport>)>,
        shared: Arc<Shared>,
        starts: Arc<Semaphore>,
        name: &str,
        first: State,
    ) -> Self {
        let ((told, state), (commands, inbox)) = (watch::channel(first), mpsc::unbounded_channel());
        let task = Task { name: name.into(), shared, starts, state: told };
        let span = tracing::info_span!(parent: None, "bot", name = %name);
        tasks.spawn(task.run(Inbox { commands: inbox, next: None }).instrument(span));
        Self { state, commands }
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub async fn until_started(mut self) {
        let _either_way = self.state.wait_for(|state| !matches!(state, State::Starting(_))).await.is_ok();
    }

    /// The token is cancelled when that is done. It goes on whether or not it is waited for.
    pub fn reload(&self) -> CancellationToken {
        let done = CancellationToken::new();
        let _done_if_the_host_has_closed = self.commands.send(Command::Reload(vec![done.clone().drop_guard()]));
        done
    }

    /// Stops the bot, and says where the catalog has put it. None if the host closes first.
    pub async fn remove(&self) -> Option<Result<String>> {
        let (reply, answer) = oneshot::channel();
        let state = self.state();
        self.commands.send(Command::Remove(reply)).ok()?;
        if let State::Awake(bot) = state {
            bot.prepare_to_stop();
        }
        answer.await.ok()
    }
}

struct Task {
    name: String,
    shared: Arc<Shared>,
    /// Shared by all bots, so that hundreds do not open their files in the same instant.
    starts: Arc<Semaphore>,
    state: watch::Sender<State>,
}

impl Task {
    async fn run(self, inbox: Inbox) -> (String, Vec<StopReport>) {
        let patience = async {
            self.shared.closing.cancelled().await;
            sleep(LAST_COMMAND).await;
        };
        tokio::select! {
            () = self.take_commands(inbox) => {}
            () = patience => {}
        }
        let reports = Box::pin(self.stop()).await;
        (self.name, reports)
    }

    async fn take_commands(&self, mut inbox: Inbox) {
        while let Some(Some(command)) = self.shared.closing.run_until_cancelled(inbox.next()).await
            && !self.shared.closing.is_cancelled()
        {
            // Boxed, so that an idle bot's task stays small. A panic must cost one command, not all later ones.
            let _told_by_the_panic_hook = AssertUnwindSafe(Box::pin(self.take(command))).catch_unwind().await;
        }
    }

    async fn take(&self, command: Command) {
        match command {
            Command::Reload(done) => self.reload(done).await,
            Command::Remove(reply) => {
                if let State::Awake(bot) = self.state.send_replace(State::Absent) {
                    bot.shutdown_in_full().await;
                }
                self.shared.forget_problems_of(&self.name);
                let _the_caller_may_have_gone = reply.send(self.shared.catalog.remove_bot(&self.name));
                // If it could not be removed, this starts it again.
                self.reload(Done::new()).await;
            }
        }
    }

    fn state(&self) -> State {
        self.state.borrow().clone()
    }

    fn set(&self, state: State) {
        self.state.send_replace(state);
    }

    async fn stop(&self) -> Vec<StopReport> {
        match self.state.send_replace(State::Absent) {
            State::Awake(bot) => bot.shutdown().await,
            _ => Vec::new(),
        }
    }

    async fn reload(&self, done: Done) {
        self.follow_catalog().await;
        self.shared.changed();
        if let State::Awake(bot) = self.state() {
            bot.swap_waiting_persona(done);
        }
    }

    async fn follow_catalog(&self) {
        let name = self.name.as_str();
        if let State::Awake(bot) = self.state() {
            if self.shared.catalog.presence(name) != Presence::Gone {
                return bot.reload().await;
            }
            bot.shutdown_in_full().await;
        }
        if self.shared.catalog.presence(name) != Presence::Listed {
            self.set(State::Absent);
            return self.shared.forget_problems_of(name);
        }
        match self.start().await {
            Ok(bot) => {
                self.set(State::Awake(bot.clone()));
                bot.catch_up().await;
            }
            Err(_) if self.shared.closing.is_cancelled() => self.set(State::Absent),
            Err(why) => {
                self.set(State::Failed(why.clone()));
                self.shared.note_of(name, "", Err(why.context(format!("the bot `{name}`"))));
            }
        }
    }

    async fn start(&self) -> Result<Arc<Bot>> {
        MountSpec::check_id(&self.name)?;
        let settings: BotSettings = self.shared.catalog.settings(Entry::Bot(&self.name))?;
        for file in mount::uncompiled(&self.shared, &settings) {
            if !file.bundled || matches!(self.state(), State::Starting(_)) {
                self.set(State::Starting(Some(file.name.clone())));
                self.shared.changed();
            }
            let _told_when_it_is_mounted = self.shared.unless_closing(file.compile()).await?;
        }
        if matches!(self.state(), State::Starting(_)) {
            self.set(State::Starting(None));
        }
        let among_the_starts = self.shared.unless_closing(self.starts.acquire()).await?;
        let mut start = Box::pin(Bot::start(self.shared.clone(), &self.name));
        if let Ok(started) = timeout(SLOW_START, &mut start).await {
            return started;
        }
        drop(among_the_starts);
        start.await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reloads_come_as_one_but_none_overtakes_a_removal() {
        let (sender, commands) = mpsc::unbounded_channel();
        let reload = || Command::Reload(vec![CancellationToken::new().drop_guard()]);
        for command in [reload(), reload(), reload(), Command::Remove(oneshot::channel().0), reload()] {
            assert!(sender.send(command).is_ok());
        }
        drop(sender);
        let (mut inbox, mut taken) = (Inbox { commands, next: None }, Vec::new());
        while let Some(command) = inbox.next().await {
            taken.push(match command {
                Command::Reload(done) => format!("reload for {}", done.len()),
                Command::Remove(_) => "remove".into(),
            });
        }
        assert_eq!(taken, ["reload for 3", "remove", "reload for 1"]);
    }
}

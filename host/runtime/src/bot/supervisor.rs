//! The way to the task that looks after the bot of one name.

use std::sync::Arc;

use insula_core::{Result, StopReport};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::in_use::BotInUse;
use super::inbox::{Command, Inbox};
use super::room::Room;
use super::sleeper::Sleeper;
use super::state::State;
use super::task::Task;
use super::usage::Usage;
use crate::shared::Shared;

#[derive(Clone)]
pub(crate) struct Supervisor {
    state: watch::Receiver<State>,
    usage: Arc<Usage>,
    commands: mpsc::UnboundedSender<Command>,
}

impl Supervisor {
    /// Unless its bot is asleep, it does nothing until it is asked to reload. When the host closes it stops its bot,
    /// and ends with what the bot's plugins had to report.
    pub fn spawn(
        tasks: &mut JoinSet<(String, Vec<StopReport>)>,
        shared: Arc<Shared>,
        room: Arc<Room>,
        name: &str,
        first: State,
    ) -> Self {
        let ((told, state), (commands, inbox), usage) = (watch::channel(first), Inbox::new(), Arc::<Usage>::default());
        let task = Task::new(name, shared, room, told, usage.clone());
        let span = tracing::info_span!(parent: None, "bot", name = %name);
        tasks.spawn(task.run(inbox).instrument(span));
        Self { state, usage, commands }
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// The bot if it is awake, and else how it is. This neither wakes it nor counts as use.
    pub fn glance(&self) -> Result<BotInUse, State> {
        // The task reads the holds while it changes the state, so one that is taken in here is never missed.
        match &*self.state.borrow() {
            State::Awake(bot) => Ok(BotInUse { bot: bot.clone(), hold: self.usage.hold(false) }),
            other => Err(other.clone()),
        }
    }

    pub fn if_awake(&self) -> Option<BotInUse> {
        self.glance().ok()
    }

    pub fn if_asleep(&self) -> Option<Sleeper> {
        if let State::Asleep(sleeper) = &*self.state.borrow() { Some(sleeper.clone()) } else { None }
    }

    /// As `glance`, once it is not asleep.
    pub async fn wake(mut self, is_use: bool) -> Result<BotInUse, State> {
        let hold = self.usage.hold(is_use);
        match self.state.wait_for(|state| !matches!(state, State::Asleep(_))).await.map(|state| state.clone()) {
            Ok(State::Awake(bot)) => Ok(BotInUse { bot, hold }),
            Ok(other) => Err(other),
            Err(_) => Err(State::Absent),
        }
    }

    /// Has it start before those that nobody waits for.
    pub async fn until_started(mut self) {
        let _hold = matches!(self.state(), State::Starting(_)).then(|| self.usage.hold(false));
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

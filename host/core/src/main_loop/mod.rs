//! The main loop: the one task that writes the session.
//!
//! It sleeps until the bus is due or an unanswered turn is to be taken up, runs that turn, and does what was asked
//! for meanwhile at the boundary after it. Its writes never fail: they wait until the store has room.

mod answers;
mod delivery;
mod failure;
mod handoff;
mod outbox;
mod prefix;
mod recovery;
mod request;
mod round;
mod session;
mod turn;
mod unshown;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

pub use recovery::adopt_session;
pub(crate) use recovery::close_open_round;

use crate::bot::{Core, Halted};
use crate::clock::Millis;
use crate::context::Count;
use crate::event::Cursor;
use crate::plugin::{Moment, Opening, SessionSpec};
use crate::record::Maker;
use crate::status::Phase;
use crate::store::Cause;

/// What a Persona has to open its gate for somebody, before they are told to wait.
const TIME_TO_WAKE: Duration = Duration::from_secs(10);

/// What others have asked of the loop.
pub(crate) struct Requests {
    /// Stays set until that handoff is over.
    pub handoff: bool,
    pub clear: bool,

    /// The models or the caps changed, so whatever held the bot may be gone.
    pub try_again: bool,
    turn: u64,
    stopped_turn: u64,
    stop: CancellationToken,
}

impl Requests {
    pub fn new(stopped_turn: u64, clear: bool) -> Self {
        Self { handoff: false, clear, try_again: false, turn: 0, stopped_turn, stop: CancellationToken::new() }
    }

    /// Returns the turn that is stopped.
    pub fn stop(&mut self) -> u64 {
        self.stop.cancel();
        self.stopped_turn = self.turn;
        self.turn
    }
}

/// Whether the last turn is to be taken up again without a new event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Owed {
    #[default]
    Nothing,
    /// After a back-off. A turn under way is stored as this, in case of a crash.
    Answer,
    /// Only once the operator has changed the provider.
    AnswerAfterChange,
}

/// What a request starts with. When this changes, providers' caches and signatures are void.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Shape {
    system: String,
    tools: String,
    head: String,
    maker: Maker,
    keep_thinking: bool,
}

/// Stored with every write of the loop.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Progress {
    turn: u64,
    round: u64,
    /// The last entry of the last request that the model answered.
    seen: u64,
    owed: Owed,
    /// Turns in a row that went unanswered.
    tries: u32,
    /// Starts in a row that found a turn under way.
    crashes: u32,
    /// The last entry of a request that was refused, while none has been accepted since.
    refused: Option<u64>,
    /// The World whose events began the turn.
    world: Option<String>,
    shape: Option<Shape>,
    /// The provider's last count, which holds for as long as `shape` does.
    count: Option<Count>,
    /// Why the next request differs from the last before its end.
    cause: Option<Cause>,
    last_handoff: Option<Millis>,
    opened: bool,
    /// Observers have been told that this session has started.
    introduced: bool,
    /// The turn's final text is to be stored as the bot's reply.
    text_is_reply: bool,
    /// Events that were delivered but did not fit the model's window. They follow, ahead of the bus.
    set_aside: Vec<Cursor>,
    /// How much of them a request can take.
    set_aside_room: u64,
    /// And how many, while the one that a model declines is looked for.
    set_aside_count: Option<usize>,
    waiting: waiting::Waiting,
}

pub(crate) struct MainLoop {
    core: Arc<Core>,
    progress: Progress,
    last_id: u64,
    /// None until the Persona has declared it.
    main: Option<SessionSpec>,
    /// When to take up an unanswered turn, or to look again at what holds the bot.
    retry_at: Option<Instant>,
    /// Something keeps the model from being asked at all, so events stay on the bus.
    held: bool,
    /// Observers have been told that the turn under way has begun.
    turn_announced: bool,
    /// After the prefix could not be built: when to try again, unless the count of changes moves on first.
    prefix_retry: Option<(Instant, u64)>,
}

impl MainLoop {
    pub async fn run(mut self) {
        let Err(Halted) = self.serve().await;
        self.core.set_phase(Phase::Idle);
    }

    async fn serve(&mut self) -> Result<std::convert::Infallible, Halted> {
        let core = self.core.clone();
        let mut wake = core.wake.subscribe();
        while !core.activity.lock().running {
            let _started = core.closing.run_until_cancelled(wake.changed()).await.ok_or(Halted)?;
        }
        self.refresh_prefix().await;
        let opening = if self.progress.opened { Opening::Restarted } else { Opening::New };
        self.progress.opened = true;
        self.commit(self.change()).await?;
        self.moment(Moment::Opening(opening)).await;

        while !core.closing.is_cancelled() {
            let working = core.closing.run_until_cancelled(core.batch_lock.lock()).await.ok_or(Halted)?;
            wake.mark_unchanged();
            self.at_boundary().await?;
            core.set_retry_at(self.retry_at.filter(|_| self.progress.owed == Owed::Answer && !self.held));
            core.set_phase(Phase::Idle);
            core.review_delivery();
            let next = self.next_turn_at();
            if next.is_some_and(|at| at <= Instant::now()) {
                self.batch().await?;
                continue;
            }
            let tell_at = core.bus.lock().last_asked_in_vain().map(|asked| asked + TIME_TO_WAKE);
            let is_late = |at: &Instant| *at <= Instant::now();
            let is_stuck = self.held || (self.progress.owed != Owed::Nothing && !self.has_room());
            let tell_later = tell_at.filter(|at| !is_late(at));
            if is_stuck || tell_at != tell_later {
                self.tell_of_delay(is_stuck).await?;
            }
            drop(working);
            let next = next.into_iter().chain(self.prefix_retry.map(|(at, _)| at)).chain(tell_later).min();
            tokio::select! {
                biased;
                () = core.closing.cancelled() => {}
                _ = wake.changed() => {}
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
            }
        }
        Err(Halted)
    }

    /// Does what was asked for while the loop was busy.
    async fn at_boundary(&mut self) -> Result<(), Halted> {
        let (clear, try_again, stopped) = {
            let mut requests = self.core.requests.lock();
            let stopped = requests.stopped_turn >= self.progress.turn;
            (std::mem::take(&mut requests.clear), std::mem::take(&mut requests.try_again), stopped)
        };
        if stopped && self.progress.owed != Owed::Nothing {
            let mut change = self.change();
            (change.progress.owed, change.progress.seen) = (Owed::Nothing, self.last_id);
            self.give_up_waiting("the turn was stopped", &mut change);
            self.commit(change).await?;
        }

        if clear {
            self.clear().await?;
        }
        let new_prefix = self.refresh_prefix().await;
        self.send_outbox().await?;
        if try_again {
            self.core.review_caps().await;
            self.review_tools();
        }
        if try_again && self.progress.owed == Owed::AnswerAfterChange {
            self.progress.owed = Owed::Answer;
        }
        if try_again || (new_prefix && self.held) {
            self.retry_at = Some(Instant::now());
        }
        self.requested_handoff().await
    }

    fn next_turn_at(&self) -> Option<Instant> {
        let now = Instant::now();
        let can_take = !self.held && self.has_room();
        let retry_at = self.retry_at.unwrap_or(now);
        let bus = self.core.bus.lock();
        let set_aside = (!self.progress.set_aside.is_empty() && !bus.is_paused()).then_some(now);
        let delivery = set_aside.or(bus.due_at(now)).map(|due| if can_take { due } else { due.max(retry_at) });
        let resumption = ((self.held || self.progress.owed == Owed::Answer) && !bus.is_paused()).then_some(retry_at);
        delivery.into_iter().chain(resumption).min()
    }

    /// A turn, and the hooks and checks that follow it.
    async fn batch(&mut self) -> Result<(), Halted> {
        if self.turn().await? {
            self.requested_handoff().await?;
            self.moment(Moment::BatchEnded).await;
            self.requested_handoff().await?;
            if self.is_over_capacity() {
                self.handoff(None).await?;
            }
        }
        if !self.held && !self.core.bus.lock().has_immediate() {
            self.moment(Moment::Idle).await;
        }
        Ok(())
    }

    async fn moment(&self, moment: Moment) {
        self.core.ask_persona("a hook", self.core.persona().on_moment(moment)).await;
    }
}

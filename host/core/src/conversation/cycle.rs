//! A conversation: makes one decision after another, until it has to wait for something.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::action::Action;
use super::change::{Arrival, Change};
use super::handoff::Handoff;
use super::job::{Done, Job, Reason};
use super::phase::Phase;
use super::progress::{Owed, Progress};
use super::rest::Rest;
use super::retry::resume_delay;
use super::scene::{Orders, Scene};
use super::session::Session;
use super::{answers, delivery, failure, outbox, phase};
use crate::inbox::bus::Bus;
use crate::ports::Write;
use crate::subsystems::budget::Bill;
use crate::subsystems::commons::Commons;
use crate::subsystems::outlay::Outlay;
use crate::types::{Activity, Call, ConversationId, ModelError, Receipt, Speech, keys};

/// What has to be over before the next decision.
enum Awaited {
    Job,
    Change(Box<Change>, Option<Job>),
    Arrival(Arc<Arrival>),
    /// Somebody is changing the Persona.
    Borrower,
}

/// What the conversation needs done.
pub(crate) enum Demand {
    /// To be answered with `stored`. The writes wait until the store has room, unless a shutdown comes first.
    Store(Vec<Write>, Option<Box<Bill>>),
    /// To be answered with `done`.
    Run(Job, tracing::Span),
}

/// Is called when the conversation stands still for it.
pub(crate) type Borrower = Box<dyn FnOnce() + Send + Sync>;

pub(crate) struct Conversation {
    scene: Scene,
    phase: Phase,
    awaited: Option<Awaited>,
    jobs_running: u32,
    deadline: Option<Instant>,
    borrowers: VecDeque<Borrower>,
    demands: Vec<Demand>,
    has_moved: bool,
}

impl Conversation {
    /// It has nothing of the store's until `restore`.
    pub fn new(id: ConversationId) -> Self {
        Self {
            scene: Scene { session: Session::empty(id), ..Scene::default() },
            phase: Phase::Unstarted(Rest::Idle),
            awaited: None,
            jobs_running: 0,
            deadline: None,
            borrowers: VecDeque::new(),
            demands: Vec::new(),
            has_moved: false,
        }
    }

    /// Picks up where the last run stopped. A turn that it left unanswered is tried at once: the back-off is for one
    /// that takes the host down each time.
    pub fn restore(&mut self, mut session: Session, bus: Bus, orders: Orders, now: Instant) {
        let Orders { leave, is_dismissed, .. } = self.scene.orders;
        (self.scene.bus, self.scene.orders) = (bus, Orders { leave, is_dismissed, ..orders });
        let progress = &mut session.progress;
        progress.turn = progress.turn.max(self.scene.orders.stopped_turn);
        if progress.owed != Owed::Nothing && matches!(self.phase, Phase::Unstarted(_)) {
            let delay = if progress.crashes > 1 { resume_delay(progress.crashes - 1, None) } else { Duration::ZERO };
            (progress.owed, progress.crashes) = (Owed::Answer, progress.crashes + 1);
            self.phase = Phase::Unstarted(Rest::Owing { retry_at: now + delay });
        }
        self.scene.session = session;
    }

    /// Makes every decision that can be made now.
    pub fn advance(&mut self, commons: &mut Commons) {
        self.deadline = None;
        // Whoever shuts the bot down may be the one who has borrowed it.
        if self.scene.is_closing(commons) && matches!(self.awaited, Some(Awaited::Borrower)) {
            self.halt();
        }
        while self.awaited.is_none() {
            match self.decide(commons) {
                Action::Wait(until) => return self.deadline = until,
                action => self.carry_out(action),
            }
        }
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn take_demands(&mut self) -> Vec<Demand> {
        std::mem::take(&mut self.demands)
    }

    /// Whether it has done anything since this was last asked.
    pub fn take_moved(&mut self) -> bool {
        std::mem::take(&mut self.has_moved)
    }

    fn decide(&mut self, commons: &mut Commons) -> Action {
        let is_closing = self.scene.is_closing(commons);
        if is_closing && !matches!(&self.phase, Phase::Turn(turn) if turn.is_in_round()) {
            self.halt();
        }
        let _logged_as_the_rounds = self.phase.span(&self.scene.session).entered();
        let is_between_batches = matches!(self.phase, Phase::Unstarted(_) | Phase::Resting(_) | Phase::Halted);
        if is_between_batches && let Some(borrower) = self.borrowers.pop_front() {
            self.awaited = Some(Awaited::Borrower);
            borrower();
            return Action::Next;
        }
        let is_open =
            !matches!(self.phase, Phase::Unstarted(_) | Phase::Starting(_) | Phase::Opening(_) | Phase::Halted)
                && !is_closing;
        if is_open && let Some(sending) = outbox::send(&self.scene, commons) {
            return sending;
        }
        let action;
        (action, self.phase) = phase::next(std::mem::replace(&mut self.phase, Phase::Halted), &mut self.scene, commons);
        action
    }

    fn carry_out(&mut self, action: Action) {
        self.has_moved = true;
        match action {
            Action::Next | Action::Wait(_) => {}
            Action::Store(mut change, job) => {
                self.demands.push(Demand::Store(change.take_writes(), change.bill.take().map(Box::new)));
                self.awaited = Some(Awaited::Change(change, job));
            }
            Action::Deliver(arrival, mut writes) => {
                let in_store = arrival.clone();
                writes.push(Write::Sequel(Arc::new(move |receipts| in_store.change(receipts).0.into_writes())));
                self.demands.push(Demand::Store(writes, None));
                self.awaited = Some(Awaited::Arrival(arrival));
            }
            Action::Run(job) => {
                if !matches!(job, Job::Round(_)) {
                    self.awaited = Some(Awaited::Job);
                }
                self.jobs_running += 1;
                self.demands.push(Demand::Run(job, self.phase.span(&self.scene.session)));
            }
            Action::HandOff(overflow) => {
                let handoff = Handoff::begin(&mut self.scene, overflow);
                let interrupted = std::mem::replace(&mut self.phase, Phase::Halted);
                self.phase = Phase::Handoff(Box::new(handoff), Box::new(interrupted));
            }
        }
    }

    /// The answer to `Demand::Store`.
    pub fn stored(&mut self, receipts: &[Receipt], commons: &Commons) {
        match self.awaited.take() {
            Some(Awaited::Change(change, job)) => {
                self.scene.session.adopt(*change);
                self.carry_out(job.map_or(Action::Next, Action::Run));
            }
            Some(Awaited::Arrival(arrival)) => {
                let cursors = delivery::arrive(&mut self.scene, commons, &arrival, receipts);
                if let Phase::Turn(turn) = &mut self.phase {
                    turn.take_cursors(cursors);
                }
            }
            other => self.awaited = other,
        }
    }

    /// The other answer, which comes only in a shutdown.
    pub fn not_stored(&mut self) {
        self.awaited = None;
        self.halt();
    }

    /// The answer to `Demand::Run`. None if the job was cut short by a shutdown or a panic.
    pub fn done(&mut self, done: Option<Done>, was_round: bool, commons: &mut Commons) {
        self.jobs_running -= 1;
        if !was_round {
            self.awaited = None;
        }
        let Some(done) = done else { return self.halt() };
        let _logged_as_the_rounds = self.phase.span(&self.scene.session).entered();
        let session = &mut self.scene.session;
        let action = match (done, &mut self.phase) {
            (Done::Sent { letters, writes, lapses }, _) => {
                outbox::sent(session, commons, &letters, writes, lapses).into()
            }
            (Done::Reread { events, why: Reason::Delay { is_fault } }, _) => {
                answers::tell_of_delay(session, commons, &events, is_fault).into()
            }
            (Done::Reread { events, why: Reason::SetAside { room } }, Phase::Turn(turn)) => {
                let (change, cursors) = delivery::bring_back(session, commons, events, room);
                turn.take_cursors(cursors);
                change.into()
            }
            (Done::Gathered(gathered), Phase::Turn(turn)) => turn.take_gathered(session, commons, gathered),
            (Done::Illustrated(illustrated), Phase::Turn(turn)) => turn.take_request(session, commons, illustrated),
            (done, current) => {
                phase::note(done, current, session, commons);
                Action::Next
            }
        };
        self.carry_out(action);
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn bus_mut(&mut self) -> &mut Bus {
        &mut self.scene.bus
    }

    pub fn outlay_mut(&mut self) -> &mut Outlay {
        &mut self.scene.session.outlay
    }

    pub fn renew_prefix(&mut self) {
        self.scene.session.renew_prefix();
    }

    /// For a block that one of its forks has met.
    pub fn pause_for_review(&mut self, commons: &mut Commons, blocked: &ModelError) -> Write {
        failure::pause_for_review(&self.scene.session.id, &mut self.scene.bus, commons, blocked)
    }

    pub fn ask_to_leave(&mut self) {
        self.scene.orders.leave = true;
    }

    /// Ends it as a shutdown would.
    pub fn dismiss(&mut self) {
        self.scene.orders.is_dismissed = true;
    }

    /// It is between turns, and nothing of it is under way.
    pub fn is_at_rest(&self) -> bool {
        matches!(self.phase, Phase::Resting(_)) && self.awaited.is_none() && self.jobs_running == 0
    }

    /// Its first prefix has been built, or that has failed.
    pub fn is_open(&self) -> bool {
        !matches!(self.phase, Phase::Starting(_) | Phase::Opening(_))
    }

    /// Whether it would have a turn if nothing held it.
    pub fn has_work(&self) -> bool {
        let Scene { bus, session: Session { progress, .. }, .. } = &self.scene;
        bus.has_waking() || progress.owed == Owed::Answer || !progress.set_aside.is_empty() || self.awaits_a_provider()
    }

    /// Its last turn waits for the operator to mend the provider, and not for a model that takes what it holds.
    pub fn awaits_a_provider(&self) -> bool {
        let progress = &self.scene.session.progress;
        progress.owed == Owed::AnswerAfterChange && progress.refused.is_none()
    }

    pub fn is_in_turn(&self) -> bool {
        matches!(self.phase, Phase::Turn(_) | Phase::Handoff(..))
    }

    /// For one at rest. Also says whether that is only another try, after a failure.
    pub fn next_turn_at(&self, commons: &Commons) -> Option<(Instant, bool)> {
        let Phase::Resting(rest) = self.phase else { return None };
        rest.next_turn_at(&self.scene, commons).map(|at| (at, rest.next_try() == Some(at)))
    }

    /// For one that is held up: stores its count of tries, and that the stay did not end in a crash.
    pub fn parting_write(&self) -> Option<Write> {
        let Session { id, progress, .. } = &self.scene.session;
        let has_news = progress.tries > 0 || progress.crashes > 0;
        has_news.then(|| Write::save_in(id, keys::PROGRESS, &Progress { crashes: 0, ..progress.clone() }))
    }

    pub fn overhear(&mut self, speech: Speech) {
        self.scene.session.overhear(speech);
    }

    /// Ends the turn under way, or the one that waits to be taken up again. Returns what makes that outlast a crash.
    pub fn stop(&mut self) -> Write {
        let Scene { orders, session, .. } = &mut self.scene;
        orders.stop.cancel();
        orders.stopped_turn = session.progress.turn;
        Write::save_in(&session.id, keys::STOPPED_TURN, &orders.stopped_turn)
    }

    /// False if one is already on its way.
    pub fn request_handoff(&mut self) -> bool {
        !std::mem::replace(&mut self.scene.orders.handoff, true)
    }

    pub fn request_clear(&mut self) {
        self.scene.orders.clear = true;
    }

    /// The models or the caps have changed.
    pub fn try_again(&mut self) {
        self.scene.orders.try_again = true;
    }

    /// The tool call that the round under way waits for.
    pub fn show_call(&mut self, call: Option<Call>) {
        if call.is_some() && self.is_running() {
            self.scene.shown.activity = Activity::Tools;
        }
        self.scene.shown.call = call;
    }

    pub fn start(&mut self) {
        if let Phase::Unstarted(rest) = self.phase {
            self.phase = Phase::Starting(rest);
        }
    }

    /// Nothing is decided from now on. Events are still taken and kept.
    pub fn halt(&mut self) {
        self.has_moved |= !matches!(self.phase, Phase::Halted);
        (self.phase, self.scene.shown.activity) = (Phase::Halted, Activity::Idle);
    }

    pub fn is_running(&self) -> bool {
        !matches!(self.phase, Phase::Unstarted(_) | Phase::Halted)
    }

    /// It has halted, and all that it began is over.
    pub fn has_ended(&self) -> bool {
        let is_storing = matches!(self.awaited, Some(Awaited::Change(..) | Awaited::Arrival(_)));
        matches!(self.phase, Phase::Halted) && self.jobs_running == 0 && !is_storing
    }

    /// The borrower's turn comes between batches, and no batch begins until `give_back`.
    pub fn lend(&mut self, borrower: Borrower) {
        self.borrowers.push_back(borrower);
    }

    pub fn drop_borrowers(&mut self) {
        self.borrowers.clear();
    }

    pub fn give_back(&mut self) {
        self.awaited.take_if(|awaited| matches!(awaited, Awaited::Borrower));
    }

    /// When a resting conversation takes up the turn that it left unanswered.
    pub fn retry_at(&self) -> Option<Instant> {
        let is_owed = self.scene.session.progress.owed == Owed::Answer && self.scene.shown.activity == Activity::Idle;
        if let Phase::Resting(Rest::Owing { retry_at }) = self.phase { is_owed.then_some(retry_at) } else { None }
    }
}

//! A turn: the steps from a wake-up to an answer.

use std::sync::Arc;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::action::{Action, Overflow};
use super::answers::LATE;
use super::change::Change;
use super::job::{Gathered, Illustrated, Illustration, Job, Purpose, RoundEnd, RoundPlan, Stream};
use super::progress::Owed;
use super::rest::Rest;
use super::retry::resume_delay;
use super::scene::Scene;
use super::session::Session;
use super::tries::{AfterRound, TurnEnd};
use super::verdict::Verdict;
use super::{answers, delivery, failure, handoff, prefix, request};
use crate::context::prefix::fingerprint;
use crate::context::refusal::Trial;
use crate::context::window::Entry;
use crate::inbox::taken::Taken;
use crate::ports::Model;
use crate::subsystems::commons::Commons;
use crate::types::{
    Activity, AlarmKind, Cause, Cursor, EndedTurn, Event, Millis, Notice, Observation, Request, SessionSpec, Step,
    ToolSchema, TurnOutcome,
};

/// What a turn does next. A round runs from `RefreshPrefix` to `TakeMore`.
enum Stage {
    TakeFirst,
    /// With nothing delivered and nothing to take up again, there is no turn after all.
    Begin,
    RefreshPrefix,
    RefreshHead,
    MakeRoom,
    ChooseModel,
    Compose(Arc<dyn Model>, Arc<[ToolSchema]>),
    /// The request's pictures are being fetched.
    Illustrating(Arc<dyn Model>),
    Ask(Arc<dyn Model>, Request),
    /// The model or a tool is at work on a request of about so many tokens.
    Asking {
        estimate: u64,
    },
    Judge {
        estimate: u64,
        round: Option<Box<RoundEnd>>,
    },
    /// The round is stored, and this follows from it.
    Follow(AfterRound),
    BackOff {
        until: Instant,
    },
    TakeMore,
    Report,
    Note,
    Over {
        took_place: bool,
    },
}

pub(super) struct Turn {
    stage: Stage,
    /// How the conversation rests when the turn is over.
    pub rest: Rest,
    /// It takes up what an earlier turn left unanswered, and so needs no new event.
    is_resuming: bool,
    began: Millis,
    /// Observers have been told that it has begun.
    is_announced: bool,
    /// When those who still wait are next told so.
    tell_at: Instant,
    verdict: Verdict,
    /// The events whose pictures a trial left out. Their senders are told if the trial is accepted.
    unshown: Vec<Event>,
    /// Events that a tool has drained, and that are to follow its result.
    handed_back: Vec<Taken>,
}

impl Turn {
    /// `rest` is what the conversation goes back to if nothing comes of it.
    pub fn new(scene: &mut Scene, commons: &Commons, spec: SessionSpec, rest: Rest, is_resuming: bool) -> Self {
        let progress = &mut scene.session.progress;
        progress.turn += 1;
        (progress.session, progress.text_is_reply) = (Some(spec.id.clone()), spec.text_is_reply);
        if progress.owed == Owed::Nothing {
            progress.world = None;
        }
        scene.orders.stop = CancellationToken::new();
        scene.shown.step = Step { session: spec.id.clone(), turn: progress.turn, step: 0 };
        Self {
            stage: Stage::TakeFirst,
            rest,
            is_resuming,
            began: commons.now.wall,
            is_announced: false,
            tell_at: commons.now.instant + LATE,
            verdict: Verdict::new(progress.turn, spec),
            unshown: Vec::new(),
            handed_back: Vec::new(),
        }
    }

    /// A shutdown waits for a round to be judged and stored.
    pub fn is_in_round(&self) -> bool {
        matches!(self.stage, Stage::Asking { .. } | Stage::Judge { .. })
    }

    pub fn has_rounds_to_go(&self) -> bool {
        use Stage::{Begin, Follow, Note, Over, Report, TakeFirst};
        !matches!(self.stage, TakeFirst | Begin | Follow(AfterRound::End(_)) | Report | Note | Over { .. })
    }

    /// Once it is over: whether there was a turn at all.
    pub fn took_place(&self) -> Option<bool> {
        if let Stage::Over { took_place } = self.stage { Some(took_place) } else { None }
    }

    pub fn next(&mut self, scene: &mut Scene, commons: &mut Commons) -> Action {
        let (session, now) = (&scene.session, commons.now.instant);
        let action;
        (action, self.stage) = match std::mem::replace(&mut self.stage, Stage::TakeFirst) {
            Stage::TakeFirst => (delivery::take_in(scene, commons, Vec::new(), true), Stage::Begin),
            Stage::Begin if self.verdict.report.cursors.is_empty() && !self.is_resuming => {
                (Action::Next, Stage::Over { took_place: false })
            }
            Stage::Begin => (self.begin(scene, commons), Stage::RefreshPrefix),
            Stage::RefreshPrefix => (prefix::refresh(session, commons).unwrap_or(Action::Next), Stage::RefreshHead),
            Stage::RefreshHead => (Action::Run(Job::Head), Stage::MakeRoom),
            Stage::MakeRoom if handoff::is_over_capacity(session, commons) => {
                (Action::HandOff(None), Stage::ChooseModel)
            }
            Stage::MakeRoom | Stage::ChooseModel => self.choose_model(scene, commons),
            Stage::Compose(model, tools) => {
                let request = request::compose(session, commons, tools, self.verdict.tries.trial);
                let (accepts, gallery) = (model.facts().accepts, session.gallery.clone());
                let unanswered = session.unseen().map(|entry| entry.record.clone()).collect();
                let illustration = Box::new(Illustration { request, accepts, gallery, unanswered });
                (Action::Run(Job::Illustrate(illustration)), Stage::Illustrating(model))
            }
            Stage::Ask(model, request) => self.ask(scene, commons, model, request),
            asking @ Stage::Asking { .. } => (self.tell_if_late(scene, commons), asking),
            Stage::Judge { round: None, .. } => self.hold(session, commons),
            Stage::Judge { round: Some(round), estimate } => self.judge(scene, commons, *round, estimate),
            Stage::Follow(AfterRound::Round) => (Action::Next, Stage::TakeMore),
            Stage::Follow(AfterRound::Wait(delay)) => {
                scene.shown.activity = Activity::Backoff;
                (Action::Next, Stage::BackOff { until: now + delay })
            }
            Stage::Follow(AfterRound::Handoff) => (Action::HandOff(Some(Overflow)), Stage::TakeMore),
            Stage::Follow(AfterRound::DropReasoning) => (
                session.rewrite(commons, Cause::Reasoning, |entry| entry.record.is_reasoning()).into(),
                Stage::TakeMore,
            ),
            Stage::Follow(AfterRound::Halve) => (failure::halve_unanswered(session, commons).into(), Stage::TakeMore),
            Stage::Follow(AfterRound::End(_)) | Stage::Report => (self.report(scene, commons), Stage::Note),
            // A change of provider ends the wait.
            Stage::BackOff { until } => {
                let orders = &mut scene.orders;
                match orders.stop.is_cancelled() || std::mem::take(&mut orders.try_again) || until <= now {
                    true => (Action::Next, Stage::TakeMore),
                    false => (Action::Wait(Some(until)), Stage::BackOff { until }),
                }
            }
            Stage::TakeMore => (self.take_more(scene, commons), Stage::RefreshPrefix),
            Stage::Note => {
                scene.note_ended(self.ended(commons));
                (Action::Next, Stage::Over { took_place: true })
            }
            stage @ (Stage::Illustrating(_) | Stage::Over { .. }) => (Action::Wait(None), stage),
        };
        action
    }

    /// Observers heard of the turn as its first events were gathered.
    pub fn take_gathered(&mut self, session: &Session, commons: &Commons, gathered: Gathered) -> Action {
        if gathered.events.is_empty() {
            return Action::Next;
        }
        self.is_announced = true;
        delivery::deliver(session, commons, gathered)
    }

    pub fn take_cursors(&mut self, cursors: Vec<Cursor>) {
        self.verdict.report.cursors.extend(cursors);
    }

    pub fn take_request(&mut self, session: &mut Session, commons: &Commons, illustrated: Illustrated) -> Action {
        let Illustrated { request, gallery, unshown } = illustrated;
        let Stage::Illustrating(model) = &self.stage else { return Action::Next };
        self.verdict.tries.pictures = request.blobs.keys().cloned().collect();
        (self.stage, self.unshown) = (Stage::Ask(model.clone(), request), Vec::new());
        match self.verdict.tries.trial {
            Some(Trial::Pictures { .. }) => self.unshown = unshown,
            Some(_) => {}
            None if unshown.is_empty() => session.gallery = gallery,
            None => {
                session.gallery = gallery;
                let mut change = session.change(commons);
                if answers::tell_of_unshown(session, &unshown, &mut change.progress.waiting) {
                    return change.into();
                }
            }
        }
        Action::Next
    }

    /// It is judged once nothing else is under way, since that may have been telling somebody of the delay.
    pub fn take_round(&mut self, round: Option<Box<RoundEnd>>) {
        if let Stage::Asking { estimate } = self.stage {
            self.stage = Stage::Judge { estimate, round };
        }
    }

    /// An ephemeral message stays until the model has had it, and goes as the next turn begins.
    fn begin(&mut self, scene: &mut Scene, commons: &Commons) -> Action {
        if !std::mem::replace(&mut self.is_announced, true) {
            scene.observe(commons, Observation::BeforeTurn(String::new()));
        }
        self.tell_at = commons.now.instant + LATE;
        scene.told_of_delay.clear();
        let session = &scene.session;
        let is_spent = |entry: &Entry| entry.record.ephemeral && entry.id <= session.progress.seen;
        match session.context.entries.iter().any(is_spent) {
            true => session.rewrite(commons, Cause::Ephemeral, is_spent).into(),
            false => Action::Next,
        }
    }

    fn choose_model(&mut self, scene: &mut Scene, commons: &mut Commons) -> (Action, Stage) {
        let session = &mut scene.session;
        if scene.orders.stop.is_cancelled() {
            let mut change = session.change(commons);
            self.end(session, commons, TurnEnd::of(TurnOutcome::Stopped, Owed::Nothing), &mut change);
            return (change.into(), Stage::Report);
        }
        let Some(model) = request::usable_model(session, commons) else { return self.hold(session, commons) };
        self.verdict.tries.asked_fallback = commons.models.is_on_fallback();
        let (tools, fingerprint) = prefix::tools_to_send(session, commons, &*model);
        (prefix::note_shape(session, commons, model.facts().maker, fingerprint), Stage::Compose(model, tools))
    }

    fn ask(&self, scene: &mut Scene, commons: &Commons, model: Arc<dyn Model>, request: Request) -> (Action, Stage) {
        let (Verdict { tries, report, .. }, progress) = (&self.verdict, &scene.session.progress);
        let estimate = scene.session.size(commons).total;
        let purpose = Purpose {
            label: tries.spec.label.clone(),
            world: progress.world.clone(),
            round: Some(progress.round + 1),
            woken_by: report.cursors.iter().take(100).copied().collect(),
            prefix_hash: Some(fingerprint(&progress.shape)),
            cause: progress.cause.or(tries.trial.map(|_| Cause::Refused)),
            ..Purpose::of(&tries.spec.id, estimate)
        };
        scene.shown.activity = Activity::Model;
        scene.shown.step.step += 1;
        let (prefix, step, stop) =
            (scene.session.context.prefix.clone(), scene.shown.step.clone(), scene.orders.stop.clone());
        let plan = RoundPlan { model, request, purpose, prefix, step, stop };
        (Action::Run(Job::Round(Box::new(plan))), Stage::Asking { estimate })
    }

    fn tell_if_late(&mut self, scene: &mut Scene, commons: &Commons) -> Action {
        if scene.is_closing(commons) {
            return Action::Wait(None);
        }
        if self.tell_at > commons.now.instant {
            return Action::Wait(Some(self.tell_at));
        }
        self.tell_at = commons.now.instant + LATE;
        answers::look_for_untold(scene, commons.health.has(AlarmKind::Slow)).unwrap_or(Action::Next)
    }

    fn judge(
        &mut self,
        scene: &mut Scene,
        commons: &mut Commons,
        mut round: RoundEnd,
        estimate: u64,
    ) -> (Action, Stage) {
        let progress = &mut scene.session.progress;
        (progress.round, progress.cause) = (progress.round + 1, None);
        let (was_answered, handed_back) =
            (matches!(round.stream, Stream::Finished), std::mem::take(&mut round.work.handed_back));
        let (mut change, next) = self.verdict.judge(scene, commons, round, estimate);
        match next {
            AfterRound::End(end) => self.end(&scene.session, commons, end, &mut change),
            _ => self.handed_back = handed_back,
        }
        if was_answered {
            answers::tell_of_unshown(&scene.session, &self.unshown, &mut change.progress.waiting);
        }
        (change.into(), Stage::Follow(next))
    }

    fn take_more(&mut self, scene: &mut Scene, commons: &Commons) -> Action {
        let handed_back = std::mem::take(&mut self.handed_back).into_iter().flat_map(Taken::keep).collect();
        let is_stopped = scene.orders.stop.is_cancelled();
        if !is_stopped && !scene.bus.is_paused() {
            return delivery::take_in(scene, commons, handed_back, false);
        }
        if !handed_back.is_empty() {
            scene.bus.put_back(handed_back);
        }
        Action::Next
    }

    /// Ends the turn because the model cannot be asked.
    fn hold(&mut self, session: &Session, commons: &mut Commons) -> (Action, Stage) {
        let mut change = session.change(commons);
        self.end(session, commons, TurnEnd::of(TurnOutcome::Failed, Owed::Answer), &mut change);
        self.rest = Rest::Held { look_again: self.rest.next_try().unwrap_or(commons.now.instant) };
        (change.into(), Stage::Report)
    }

    fn end(&mut self, session: &Session, commons: &mut Commons, end: TurnEnd, change: &mut Change) {
        self.verdict.end(session, commons, end, change);
        self.rest = Rest::after(end.owed, commons.now.instant + resume_delay(change.progress.tries, end.retry_after));
    }

    fn report(&self, scene: &mut Scene, commons: &Commons) -> Action {
        let report = &self.verdict.report;
        scene.shown.step.step = 0;
        if report.outcome == TurnOutcome::Completed && !report.final_text.is_empty() {
            scene.observe(commons, Observation::Submit(report.final_text.clone()));
        }
        scene.observe(commons, Observation::AfterTurn(report.clone()));
        scene.shown.last_turn = Some(report.clone());
        Action::Run(Job::Notify(Notice::TurnEnded(report.clone()).into()))
    }

    fn ended(&self, commons: &Commons) -> EndedTurn {
        let report = self.verdict.report.clone();
        let cause = || commons.health.last_error().map(String::from).or_else(|| Some(commons.alarms().pop()?.message));
        let error = (report.outcome == TurnOutcome::Failed).then(cause).flatten();
        EndedTurn { report, began: self.began, ended: commons.now.wall, through: commons.latest, error }
    }
}

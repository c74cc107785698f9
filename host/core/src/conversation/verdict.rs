//! What a turn's rounds come to: what each adds to the session, whether another follows, and who is owed what at the
//! end.

use super::change::Change;
use super::job::{Abort, RoundEnd, Stream, Work};
use super::progress::{Owed, Share};
use super::scene::Scene;
use super::session::Session;
use super::tries::{AfterRound, Tries, TurnEnd};
use super::waiting::{Apology, Content, Letter, Waiter};
use super::{answers, failure, request};
use crate::ports::Write;
use crate::subsystems::commons::Commons;
use crate::subsystems::health::News;
use crate::types::{AlarmKind, Cause, Observation, Record, Role, SessionSpec, TurnOutcome, TurnReport, markers};

pub(super) struct Verdict {
    pub report: TurnReport,
    pub tries: Tries,
    left_something_out: bool,
    /// A tool that ends turns has run, so any silence is the bot's choice.
    chose_to_end: bool,
    /// The model has been told that its text reached nobody.
    reminded: bool,
    /// Its last text goes to a chat.
    text_is_sent: bool,
}

impl Verdict {
    pub fn new(id: u64, spec: SessionSpec) -> Self {
        let (final_text, tools, usage, usage_by_call, cursors) = Default::default();
        Self {
            report: TurnReport { id, outcome: TurnOutcome::Failed, final_text, tools, usage, usage_by_call, cursors },
            tries: Tries { spec, ..Tries::default() },
            left_something_out: false,
            chose_to_end: false,
            reminded: false,
            text_is_sent: false,
        }
    }

    /// The round's transaction, and what follows it. `estimate` is the size that its request was taken to have.
    pub fn judge(
        &mut self,
        scene: &mut Scene,
        commons: &mut Commons,
        round: RoundEnd,
        estimate: u64,
    ) -> (Change, AfterRound) {
        let RoundEnd { stream, meters, mut work } = round;
        self.report.usage.add(&meters);
        self.report.usage_by_call.push(meters);
        self.report.tools.append(&mut work.tools_run);

        let finished = matches!(stream, Stream::Finished);
        let was_taken = finished || !work.results.is_empty();
        let mut change = if was_taken { self.accepted(&scene.session, commons) } else { scene.session.change(commons) };
        let rounds_before = self.tries.rounds;
        let mut next = self.after(scene, commons, stream, &work, &mut change);
        if self.tries.rounds > rounds_before {
            scene.shown.rounds = self.tries.rounds;
        }
        if finished {
            scene.shown.last_usage = Some(meters);
            let response_end = change.last_id + work.output.len() as u64;
            change.progress.count =
                request::trusted_count(commons, meters, estimate, response_end).or(change.progress.count);
        }
        self.chose_to_end = work.ends_turn;
        let is_plain = work.results.is_empty();
        let text = self.add_work(scene, commons, work, &mut change);
        let is_completed = matches!(next, AfterRound::End(TurnEnd { outcome: TurnOutcome::Completed, .. }));
        if is_completed && is_plain && self.use_last_text(&scene.session, commons, &text, &mut change) {
            next = AfterRound::Round;
        }
        (change, next)
    }

    /// The model took the request, so the session becomes what that held.
    fn accepted(&mut self, session: &Session, commons: &mut Commons) -> Change {
        self.tries.trials_left = None;
        let mut change = match self.tries.trial.take() {
            None => session.change(commons),
            Some(trial) => {
                let records = trial.apply(&session.context.entries);
                let mut change = session.replace(commons, Cause::Refused, records.clone());
                // The trial was the request that differed. The next one extends it.
                change.progress.cause = None;
                let lapse = format!("{} left out of the session, since {}", trial.describe(), self.tries.refusal);
                answers::leave_out(session, commons, &records, lapse, &mut change);
                self.left_something_out = true;
                change
            }
        };
        (change.progress.seen, change.progress.refused) = (change.last_id, None);
        change
    }

    fn after(
        &mut self,
        scene: &mut Scene,
        commons: &mut Commons,
        stream: Stream,
        work: &Work,
        change: &mut Change,
    ) -> AfterRound {
        let end = |outcome, owed| AfterRound::End(TurnEnd::of(outcome, owed));
        let finished = matches!(stream, Stream::Finished);
        if finished {
            commons.health.clear(AlarmKind::Prefix);
            change.writes.extend(commons.note_success());
            self.tries.retries.succeeded();
            self.tries.overflows = 0;
        }
        let next = match stream {
            _ if scene.orders.stop.is_cancelled() => end(TurnOutcome::Stopped, Owed::Nothing),
            _ if work.ends_turn || (finished && work.results.is_empty()) => end(TurnOutcome::Completed, Owed::Nothing),
            Stream::Aborted(Abort::Closing) => return AfterRound::Round,
            Stream::Failed(failure) => return failure::judge(&mut self.tries, scene, commons, failure, change),
            Stream::Finished | Stream::Aborted(_) => AfterRound::Round,
        };
        self.tries.rounds += 1;
        match next {
            AfterRound::Round if self.tries.are_used_up() => {
                let unseen = scene.session.context.unseen(change.progress.seen).next().is_some();
                end(TurnOutcome::Capped, if unseen { Owed::Answer } else { Owed::Nothing })
            }
            next => next,
        }
    }

    /// Returns the response's text.
    fn add_work(&mut self, scene: &Scene, commons: &Commons, mut work: Work, change: &mut Change) -> String {
        let said = work.output.iter().filter(|record| record.has_role(Role::Assistant));
        let text: String = said.map(Record::text).collect();
        if !text.is_empty() {
            scene.observe(commons, Observation::Message(Role::Assistant, text.clone()));
            self.report.final_text.clone_from(&text);
        }
        scene.observe(commons, Observation::AfterStep(text.clone()));
        let Tries { spec, rounds, .. } = &self.tries;
        let hint = spec.hint.as_ref().filter(|_| spec.is_hint_round(*rounds));
        if let Some((last, hint)) = work.results.last_mut().zip(hint) {
            last.text_mut().extend(["\n", hint]);
        }
        work.output.into_iter().chain(work.results).for_each(|record| change.append(record));
        change.writes.extend(work.writes.into_iter().chain([Write::CloseRound(scene.session.id.clone())]));
        (change.bill, change.settled) = (work.bill, work.drained);
        text
    }

    /// For a response with no calls. Makes its text the reply where it can only be meant for one chat. Returns whether
    /// the model is to be asked again, having been told that others still wait.
    fn use_last_text(&mut self, session: &Session, commons: &Commons, text: &str, change: &mut Change) -> bool {
        let waiting = &mut change.progress.waiting;
        session.hear(waiting, &[]);
        if text.trim().is_empty() {
            return false;
        }
        let text_is_reply = self.tries.spec.text_is_reply;
        let is_shown = |waiter: &Waiter| waiter.is_operator && text_is_reply;
        if let Some(only) = waiting.only_chat().filter(|only| !is_shown(only)) {
            let to = only.address.clone();
            let prefix = commons.roster.get(&to.source).map(|seat| seat.terms().spec.tool_prefix.clone());
            self.report.tools.push(prefix.unwrap_or_default() + &to.way.tool);
            waiting.outbox.push(Letter { to: to.clone(), content: Content::Reply(text.trim().into()) });
            waiting.chats.iter_mut().for_each(|waiter| waiter.answered = true);
            self.text_is_sent = true;
            change.mark_as_reply(&to.source);
            return false;
        }
        let left: Vec<_> = waiting.unanswered().into_iter().filter(|waiter| !is_shown(waiter)).collect();
        if left.is_empty() || self.tries.are_used_up() || std::mem::replace(&mut self.reminded, true) {
            return false;
        }
        if let Some(operator) = waiting.chats.iter_mut().find(|waiter| is_shown(waiter)) {
            operator.answered = true;
            answers::reply(&commons.run, commons.now.wall, &std::mem::take(&mut self.report.final_text), change);
        }
        let chats: Vec<_> = left.iter().map(|waiter| waiter.address.to_string()).collect();
        change.append(Record::message(Role::User, markers::text_not_sent(&chats)));
        true
    }

    /// Ends the turn in the transaction of its last round, so that no crash can have it answered twice.
    pub fn end(&mut self, session: &Session, commons: &mut Commons, end: TurnEnd, change: &mut Change) {
        self.report.outcome = end.outcome;
        self.close_waiting(session, commons, end, change);
        let progress = &mut change.progress;
        (progress.owed, progress.crashes) = (end.owed, 0);
        progress.tries = if end.owed == Owed::Nothing { 0 } else { progress.tries + 1 };
        if end.outcome == TurnOutcome::Stopped {
            progress.seen = change.last_id;
        }
        let has_reply = end.outcome != TurnOutcome::Failed && !self.report.final_text.is_empty();
        if self.tries.spec.text_is_reply && !self.text_is_sent && has_reply {
            answers::reply(&commons.run, commons.now.wall, &self.report.final_text, change);
        }
    }

    /// Adds the notices and the lapse that the turn's end calls for.
    fn close_waiting(&self, session: &Session, commons: &mut Commons, end: TurnEnd, change: &mut Change) {
        let (waiting, outcome, tries) = (&mut change.progress.waiting, end.outcome, &self.tries);
        session.hear(waiting, &[]);
        let is_shown =
            tries.spec.text_is_reply && (outcome == TurnOutcome::Capped || !self.report.final_text.is_empty());
        for waiter in &mut waiting.chats {
            waiter.turned_away |= tries.turned_away;
            waiter.answered |=
                (self.chose_to_end && outcome == TurnOutcome::Completed) || (waiter.is_operator && is_shown);
        }
        let cause = match outcome {
            TurnOutcome::Completed if self.reminded => "the model wrote text that could not be sent there".into(),
            TurnOutcome::Completed => "the model's response was empty".into(),
            TurnOutcome::Capped => format!("the turn reached its limit of {} rounds", tries.rounds),
            TurnOutcome::Stopped => "the turn was stopped".into(),
            TurnOutcome::Failed => answers::cause_of_failure(commons),
        };
        let mut left = waiting.unanswered();
        // The console and the commands show these to the operator already.
        left.retain(|waiter| !(waiter.is_operator && matches!(outcome, TurnOutcome::Failed | TurnOutcome::Stopped)));
        let comes_back = end.owed != Owed::Nothing && !tries.turned_away;
        let told =
            answers::apologise(commons, left, if comes_back { Apology::Later } else { Apology::Never }, &cause, change);
        if outcome == TurnOutcome::Failed && change.progress.share == Share::Open {
            commons.health.note_news(News::FailedTurn, format!("a turn failed: {cause}"), commons.now.wall);
        } else if !told && outcome == TurnOutcome::Capped {
            change.writes.push(commons.note_lapse(format!("{cause} before its work was done")));
        } else if !told && outcome == TurnOutcome::Completed && !self.left_something_out {
            commons.health.clear(AlarmKind::Unanswered);
        }
        change.progress.waiting.chats.retain(|waiter| waiter.is_operator || !waiter.turned_away);
        if end.owed == Owed::Nothing {
            change.progress.waiting.close(commons.now.wall);
        }
    }
}

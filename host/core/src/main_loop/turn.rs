//! A turn: the rounds from a wake-up to an answer.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::answers::LATE;
use super::handoff::Overflow;
use super::round::{Abort, Round, Stream, Work};
use super::session::Change;
use super::unshown::Unshown;
use super::{MainLoop, Owed};
use crate::alarms::AlarmKind;
use crate::bot::{Core, Halted};
use crate::context::Trial;
use crate::event::{Delivery, Event, EventTag, PERSONA};
use crate::intake::Taken;
use crate::model::{Failure, Model};
use crate::mounts::Grants;
use crate::observers::{Observation, Step};
use crate::plugin::{Notice, SessionSpec, TurnOutcome, TurnReport};
use crate::record::Role;
use crate::round::{Place, Retries, resume_delay};
use crate::status::Phase;
use crate::store::{Cause, Write};
use crate::tool::ToolSchema;

pub(super) struct Turn {
    pub session: SessionSpec,
    pub stop: CancellationToken,
    pub report: TurnReport,
    pub rounds: u32,
    pub retries: Retries,
    pub overflows: u32,
    pub fell_back: bool,
    pub sent: Sent,
    pub trial: Option<Trial>,
    /// None until a request has been refused.
    pub trials_left: Option<VecDeque<Trial>>,
    /// Why the last request was refused or declined.
    pub refusal: String,
    /// It has failed in a way that trying again will not mend.
    pub turned_away: bool,
    pub left_something_out: bool,
    /// A tool that ends turns has run, so any silence is the bot's choice.
    pub chose_to_end: bool,
    /// The model has been told that its text reached nobody.
    pub reminded: bool,
    /// Its last text goes to a chat.
    pub text_is_sent: bool,
    /// When those who still wait are next told so.
    tell_at: Instant,
}

/// Of a turn's last request, what a refusal may be about.
#[derive(Default)]
pub(super) struct Sent {
    pub model: Option<Arc<dyn Model>>,
    pub tools: Arc<[ToolSchema]>,
    pub pictures: HashSet<String>,
    /// What a trial left out. Its senders are told if the trial is accepted.
    pub unshown: Unshown,
}

pub(super) enum Next {
    Round,
    Wait(Duration),
    Handoff,
    DropReasoning,
    /// Take the unanswered events out, and deliver them again in two halves.
    Halve,
    End(Ending),
}

#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub outcome: TurnOutcome,
    pub owed: Owed,
    pub retry_after: Option<Duration>,
}

impl Ending {
    pub fn of(outcome: TurnOutcome, owed: Owed) -> Self {
        Self { outcome, owed, retry_after: None }
    }
}

impl MainLoop {
    /// Returns whether there was a turn.
    pub(super) async fn turn(&mut self) -> Result<bool, Halted> {
        let core = self.core.clone();
        let resuming = (self.progress.owed == Owed::Answer || !self.has_room())
            && self.retry_at.is_none_or(|at| at <= Instant::now());
        self.refresh_sessions().await;
        self.refresh_prefix().await;
        let (Some(_), Some(session)) = (self.model_or_hold().await, self.main.clone()) else {
            self.progress.tries += 1;
            self.retry_at = Some(Instant::now() + resume_delay(self.progress.tries, None));
            return Ok(false);
        };

        let stop = CancellationToken::new();
        {
            let mut requests = core.requests.lock();
            if requests.stopped_turn >= self.progress.turn && self.progress.owed != Owed::Nothing {
                return Ok(false);
            }
            self.progress.turn += 1;
            (requests.turn, requests.stop) = (self.progress.turn, stop.clone());
        }
        if self.progress.owed == Owed::Nothing {
            self.progress.world = None;
        }
        self.progress.text_is_reply = session.text_is_reply;
        self.turn_announced = false;
        let began = core.now();
        core.activity.lock().step = Step { session: session.id.clone(), turn: self.progress.turn, step: 0 };
        let cursors = self.take_in(Vec::new()).await?;
        if cursors.is_empty() && !resuming {
            return Ok(false);
        }
        self.announce_turn("");
        self.drop_ephemeral().await?;
        let (id, outcome) = (self.progress.turn, TurnOutcome::Failed);
        let (final_text, tools, usage, usage_by_call) = Default::default();
        let report = TurnReport { id, outcome, final_text, tools, usage, usage_by_call, cursors };
        let retries = Retries::default();
        let mut turn = Turn {
            session,
            stop,
            report,
            rounds: 0,
            retries,
            overflows: 0,
            fell_back: false,
            sent: Sent::default(),
            trial: None,
            trials_left: None,
            refusal: String::new(),
            turned_away: false,
            left_something_out: false,
            chose_to_end: false,
            reminded: false,
            text_is_sent: false,
            tell_at: Instant::now() + LATE,
        };
        loop {
            let span = tracing::info_span!("round", round = self.progress.round + 1);
            if !self.round(&mut turn).instrument(span).await? {
                break;
            }
        }

        self.send_outbox().await?;
        core.activity.lock().step.step = 0;
        if turn.report.outcome == TurnOutcome::Completed && !turn.report.final_text.is_empty() {
            core.observe(Observation::Submit(turn.report.final_text.clone()));
        }
        core.observe(Observation::AfterTurn(turn.report.clone()));
        core.activity.lock().last_turn = Some(turn.report.clone());
        self.notify_all(|grants| match grants.observe {
            true => Notice::TurnEnded(turn.report.clone()),
            false => {
                Notice::TurnEnded(TurnReport { final_text: String::new(), tools: Vec::new(), ..turn.report.clone() })
            }
        })
        .await;
        core.note_ended(turn.report, began).await;
        Ok(true)
    }

    pub(super) fn announce_turn(&mut self, input: &str) {
        if !std::mem::replace(&mut self.turn_announced, true) {
            self.core.observe(Observation::BeforeTurn(input.into()));
        }
    }

    /// The Persona first, then the visible Worlds together.
    pub(super) async fn notify_all(&self, notice: impl Fn(Grants) -> Notice) {
        let mounts = self.core.mounts.lock().visible();
        let (persona, worlds) = mounts.split_at(mounts.len().min(1));
        for group in [persona, worlds] {
            join_all(group.iter().map(|mount| mount.notify_and_wait(notice(mount.lease.grants())))).await;
        }
    }

    /// Returns whether the turn goes on.
    async fn round(&mut self, turn: &mut Turn) -> Result<bool, Halted> {
        let core = self.core.clone();
        let (attempt, estimate) = match self.begin_attempt(turn).await? {
            Ok(begun) => begun,
            Err(ending) => return self.end(turn, self.change(), ending).await,
        };
        core.activity.lock().step.step += 1;
        core.observe(Observation::BeforeStep);
        let prefix = core.context.lock().prefix.clone();
        let (round, session) = (Some(self.progress.round), turn.session.id.as_str().into());
        let place = Place { session, turn: Some(turn.report.id), round, chain: Vec::new(), by_operator: false };
        let (mut stream, meters, mut work) = self
            .telling_of_delay(&mut turn.tell_at, Round::new(&core, &prefix, place, &turn.stop).run(attempt))
            .await?;
        turn.report.usage.add(&meters);
        turn.report.usage_by_call.push(meters);
        turn.report.tools.append(&mut work.tools_run);
        let handed_back = std::mem::take(&mut work.handed_back);

        if let (Stream::Failed(failure), Some(model)) = (&mut stream, &turn.sent.model)
            && work.output.is_empty()
            && core.blame_tools(model, &turn.sent.tools, failure, &turn.stop).await
        {
            failure.failure = Failure::Replaced;
        }
        let finished = matches!(stream, Stream::Finished);
        let mut change = self.round_change(turn, finished, &work);
        let mut next = self.judge(turn, stream, &work, &mut change);
        if finished {
            let response_end = change.last_id + work.output.len() as u64;
            change.progress.count = self.trusted_count(meters, estimate, response_end).or(change.progress.count);
        }
        turn.chose_to_end = work.ends_turn;
        let is_plain = work.results.is_empty();
        let text = self.add_work(turn, work, &mut change);
        let is_completed = matches!(next, Next::End(Ending { outcome: TurnOutcome::Completed, .. }));
        if is_completed && is_plain && self.use_last_text(turn, &text, &mut change).await? {
            next = Next::Round;
        }
        let goes_on = match next {
            Next::End(ending) => self.end(turn, change, ending).await?,
            _ => self.commit(change).await.map(|_| true)?,
        };

        if finished {
            self.tell_of_unshown(std::mem::take(&mut turn.sent.unshown)).await?;
        }
        if !goes_on || core.closing.is_cancelled() {
            return if core.closing.is_cancelled() { Err(Halted) } else { Ok(false) };
        }

        match next {
            Next::Wait(delay) => {
                core.set_phase(Phase::Backoff);
                core.closing
                    .run_until_cancelled(turn.stop.run_until_cancelled(self.back_off(delay)))
                    .await
                    .ok_or(Halted)?;
            }
            Next::Handoff => self.handoff(Some(Overflow)).await?,
            Next::DropReasoning => {
                drop(self.commit(self.rewrite(Cause::Reasoning, |entry| entry.record.is_reasoning())).await?)
            }
            Next::Halve => self.halve_unanswered().await?,
            Next::Round | Next::End(_) => {}
        }
        if !turn.stop.is_cancelled() {
            let paused = core.is_paused();
            let following = handed_back.into_iter().filter(|_| !paused).flat_map(Taken::keep).collect();
            turn.report.cursors.extend(self.take_in(following).await?);
        }
        Ok(true)
    }

    /// The start of a round's transaction. If the model took the request, the session becomes what that held.
    fn round_change(&self, turn: &mut Turn, finished: bool, work: &Work) -> Change {
        if !finished && work.results.is_empty() {
            return self.change();
        }
        turn.trials_left = None;
        let mut change = match turn.trial.take() {
            None => self.change(),
            Some(trial) => {
                let records = trial.apply(&self.core.context.lock().entries);
                let mut change = self.replace(Cause::Refused, records.clone());
                // The trial was the request that differed. The next one extends it.
                change.progress.cause = None;
                let lapse = format!("{} left out of the session, since {}", trial.describe(), turn.refusal);
                self.leave_out(&records, lapse, &mut change);
                turn.left_something_out = true;
                change
            }
        };
        (change.progress.seen, change.progress.refused) = (change.last_id, None);
        change
    }

    fn judge(&self, turn: &mut Turn, stream: Stream, work: &Work, change: &mut Change) -> Next {
        let core = &self.core;
        let end = |outcome, owed| Next::End(Ending::of(outcome, owed));
        let answered = match &stream {
            Stream::Finished => {
                core.clear_alarm(AlarmKind::Prefix);
                change.writes.extend(core.note_success());
                turn.retries.succeeded();
                turn.overflows = 0;
                work.results.is_empty() || work.ends_turn
            }
            _ => work.ends_turn,
        };
        let next = match stream {
            _ if answered && !turn.stop.is_cancelled() => end(TurnOutcome::Completed, Owed::Nothing),
            _ if turn.stop.is_cancelled() => end(TurnOutcome::Stopped, Owed::Nothing),
            Stream::Aborted(Abort::Closing) => return Next::Round,
            Stream::Failed(failure) => return self.judge_failure(turn, failure, change),
            Stream::Finished | Stream::Aborted(_) => Next::Round,
        };
        self.count_round(turn);
        match next {
            Next::Round if turn.session.is_last_round(turn.rounds) => {
                let unseen = core.context.lock().unseen(change.progress.seen).next().is_some();
                end(TurnOutcome::Capped, if unseen { Owed::Answer } else { Owed::Nothing })
            }
            next => next,
        }
    }

    pub(super) fn count_round(&self, turn: &mut Turn) {
        turn.rounds += 1;
        self.core.activity.lock().rounds_last_batch = turn.rounds;
    }

    /// Returns the response's text.
    fn add_work(&self, turn: &mut Turn, mut work: Work, change: &mut Change) -> String {
        let text: String =
            work.output.iter().filter(|record| record.has_role(Role::Assistant)).map(|r| r.text()).collect();
        if !text.is_empty() {
            self.core.observe(Observation::Message(Role::Assistant, text.clone()));
            turn.report.final_text.clone_from(&text);
        }
        self.core.observe(Observation::AfterStep(text.clone()));
        let hint = turn.session.hint.as_ref().filter(|_| turn.session.is_hint_round(turn.rounds));
        if let Some((last, hint)) = work.results.last_mut().zip(hint) {
            last.text_mut().extend(["\n", hint]);
        }
        work.output.into_iter().chain(work.results).for_each(|record| change.append(record));
        change.writes.extend(work.writes.into_iter().chain([Write::ClearJournal]));
        (change.bill, change.settled) = (work.bill, work.drained);
        text
    }

    /// Ends the turn in the transaction of its last round, so that no crash can have it answered twice.
    async fn end(&mut self, turn: &mut Turn, mut change: Change, ending: Ending) -> Result<bool, Halted> {
        let Ending { outcome, owed, retry_after } = ending;
        turn.report.outcome = outcome;
        self.close_waiting(turn, ending, &mut change).await?;
        let progress = &mut change.progress;
        (progress.owed, progress.crashes) = (owed, 0);
        progress.tries = if owed == Owed::Nothing { 0 } else { progress.tries + 1 };
        self.retry_at = (owed != Owed::Nothing).then(|| Instant::now() + resume_delay(progress.tries, retry_after));
        if outcome == TurnOutcome::Stopped {
            progress.seen = change.last_id;
        }
        if turn.session.text_is_reply
            && !turn.text_is_sent
            && outcome != TurnOutcome::Failed
            && !turn.report.final_text.is_empty()
        {
            change.writes.push(reply(&self.core, &turn.report.final_text));
        }
        self.commit(change).await.map(|_| false)
    }
}

/// The store-only event for a turn whose final text is the reply.
pub(super) fn reply(core: &Core, text: &str) -> Write {
    let event = core.own_event(PERSONA, "reply", text.into());
    let event = Event { tags: vec![EventTag::Speak], archive_only: true, delivery: Delivery::StoreOnly, ..event };
    Write::Append { event, dedupe_key: None }
}

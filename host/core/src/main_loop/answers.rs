//! Sees to it that whoever addressed the bot gets an answer or a notice, and the operator the cause.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::session::Change;
use super::turn::{Ending, Turn, reply};
use super::waiting::{Apology, Content, Letter, Waiter, Waiting};
use super::{MainLoop, Owed};
use crate::alarms::AlarmKind;
use crate::bot::Halted;
use crate::event::{Delivery, Event, EventFilter};
use crate::limits;
use crate::markers;
use crate::plugin::TurnOutcome;
use crate::record::{Record, Role};

/// How long a turn may keep somebody waiting before they are told.
pub(super) const LATE: Duration = Duration::from_secs(90);
/// The alarms that can hold a bot, or explain a failed turn.
const CAUSES: [AlarmKind; 5] =
    [AlarmKind::Budget, AlarmKind::Provider, AlarmKind::Prefix, AlarmKind::Persona, AlarmKind::Slow];

impl MainLoop {
    /// Who waits once these events are delivered.
    pub(super) async fn waiting_with(&self, events: &[Event]) -> Result<Waiting, Halted> {
        let mut waiting = self.progress.waiting.clone();
        let new: Vec<_> = events.iter().filter_map(Waiter::of).collect();
        if !new.is_empty() {
            self.hear_speech(&mut waiting).await?;
            waiting.heard_through = self.core.insist(|| self.core.store.latest()).await?;
            new.into_iter().for_each(|waiter| waiting.add(waiter));
        }
        Ok(waiting)
    }

    /// What was sent is read from the store, so that it counts whoever sent it, and after a crash.
    async fn hear_speech(&self, waiting: &mut Waiting) -> Result<(), Halted> {
        self.hear_speech_but(&[], waiting).await
    }

    /// What Core has just sent for these letters does not count, since a notice is no answer.
    pub(super) async fn hear_speech_but(&self, letters: &[Letter], waiting: &mut Waiting) -> Result<(), Halted> {
        while !waiting.chats.is_empty() {
            let filter = EventFilter {
                from_cursor: Some(waiting.heard_through + 1),
                delivery: Some(Delivery::StoreOnly),
                from_start: true,
                most_bytes: Some(limits::PAGE_BYTES),
                ..EventFilter::default()
            };
            let events = self.core.insist(|| self.core.store.range(filter.clone(), limits::QUERY_EVENTS)).await?;
            for event in &events {
                waiting.heard_through = event.cursor;
                if !letters.iter().any(|letter| letter.to.is_answered_by(event)) {
                    waiting.hear(event);
                }
            }
            if events.len() < limits::QUERY_EVENTS
                && events.iter().map(Event::bytes).sum::<usize>() <= limits::PAGE_BYTES
            {
                break;
            }
        }
        Ok(())
    }

    /// For a turn that ends in a response with no calls. Makes its text the reply where it can only be meant for one
    /// chat. Returns whether the model is to be asked again, having been told that others still wait.
    pub(super) async fn use_last_text(&self, turn: &mut Turn, text: &str, change: &mut Change) -> Result<bool, Halted> {
        let waiting = &mut change.progress.waiting;
        self.hear_speech(waiting).await?;
        if text.trim().is_empty() {
            return Ok(false);
        }
        let is_shown = |waiter: &Waiter| waiter.is_operator && turn.session.text_is_reply;
        if let Some(only) = waiting.only_chat().filter(|only| !is_shown(only)) {
            let to = only.address.clone();
            let prefix = self.core.mount(&to.source).map(|mount| mount.lease.spec.tool_prefix.clone());
            turn.report.tools.push(prefix.unwrap_or_default() + &to.way.tool);
            waiting.outbox.push(Letter { to: to.clone(), content: Content::Reply(text.trim().into()) });
            waiting.chats.iter_mut().for_each(|waiter| waiter.answered = true);
            turn.text_is_sent = true;
            change.mark_as_reply(&to.source);
            return Ok(false);
        }
        let left: Vec<_> = waiting.unanswered().into_iter().filter(|waiter| !is_shown(waiter)).collect();
        if left.is_empty() || turn.session.is_last_round(turn.rounds) || std::mem::replace(&mut turn.reminded, true) {
            return Ok(false);
        }
        if let Some(operator) = waiting.chats.iter_mut().find(|waiter| is_shown(waiter)) {
            operator.answered = true;
            change.writes.push(reply(&self.core, &std::mem::take(&mut turn.report.final_text)));
        }
        let chats: Vec<_> = left.iter().map(|waiter| waiter.address.to_string()).collect();
        change.append(Record::message(Role::User, markers::text_not_sent(&chats)));
        Ok(true)
    }

    /// Adds to a turn's last transaction the notices and the lapse that its ending calls for.
    pub(super) async fn close_waiting(&self, turn: &Turn, ending: Ending, change: &mut Change) -> Result<(), Halted> {
        let (core, waiting) = (&self.core, &mut change.progress.waiting);
        self.hear_speech(waiting).await?;
        let is_shown =
            turn.session.text_is_reply && (ending.outcome == TurnOutcome::Capped || !turn.report.final_text.is_empty());
        for waiter in &mut waiting.chats {
            waiter.turned_away |= turn.turned_away;
            waiter.answered |=
                (turn.chose_to_end && ending.outcome == TurnOutcome::Completed) || (waiter.is_operator && is_shown);
        }
        let cause = match ending.outcome {
            TurnOutcome::Completed if turn.reminded => "the model wrote text that could not be sent there".into(),
            TurnOutcome::Completed => "the model's response was empty".into(),
            TurnOutcome::Capped => format!("the turn reached its limit of {} rounds", turn.rounds),
            TurnOutcome::Stopped => "the turn was stopped".into(),
            TurnOutcome::Failed => self.cause_of_failure(),
        };
        let mut left = waiting.unanswered();
        // The console and the commands show these to the operator already.
        left.retain(|waiter| {
            !(waiter.is_operator && matches!(ending.outcome, TurnOutcome::Failed | TurnOutcome::Stopped))
        });
        let comes_back = ending.owed != Owed::Nothing && !turn.turned_away;
        let told = self.tell(left, if comes_back { Apology::Later } else { Apology::Never }, &cause, change);
        if !told && ending.outcome == TurnOutcome::Capped {
            change.writes.push(core.note_lapse(format!("{cause} before its work was done")));
        } else if !told && ending.outcome == TurnOutcome::Completed && !turn.left_something_out {
            core.clear_alarm(AlarmKind::Unanswered);
        }
        change.progress.waiting.chats.retain(|waiter| waiter.is_operator || !waiter.turned_away);
        if ending.owed == Owed::Nothing {
            change.progress.waiting.close(core.now());
        }
        Ok(())
    }

    /// For a session that goes on as `kept`. The model never reads the other events, so it cannot answer them.
    pub(super) fn leave_out(&self, kept: &[Arc<Record>], why: String, change: &mut Change) {
        let holds = |record: &Record, waiter: &Waiter| record.events.iter().any(|span| span.cursor == waiter.cursor);
        let before: Vec<_> = self.core.context.lock().records().collect();
        let is_lost = |waiter: &mut Waiter| {
            let [before, after] = [&before[..], kept].map(|records| records.iter().any(|record| holds(record, waiter)));
            before && !after
        };
        let mut lost: Vec<_> = change.progress.waiting.chats.extract_if(.., is_lost).collect();
        lost.retain(|waiter| !waiter.answered && !waiter.turned_away);
        if !self.tell(lost, Apology::Never, &why, change) {
            change.writes.push(self.core.note_lapse(why));
        }
    }

    /// For an unanswered turn that the operator stops or clears away.
    pub(super) fn give_up_waiting(&self, cause: &str, change: &mut Change) {
        let (waiting, set_aside) = (&mut change.progress.waiting, &change.progress.set_aside);
        let mut left = waiting.people_left();
        left.retain(|waiter| !set_aside.contains(&waiter.cursor));
        waiting.aside.retain(|waiter| set_aside.contains(&waiter.cursor));
        self.tell(left, Apology::Never, cause, change);
        change.progress.waiting.close(self.core.now());
    }

    /// Runs a round, and tells those who wait if the turn takes long.
    pub(super) async fn telling_of_delay<T>(
        &mut self,
        at: &mut Instant,
        round: impl Future<Output = Result<T, Halted>>,
    ) -> Result<T, Halted> {
        let over = CancellationToken::new();
        let telling = async {
            while over.run_until_cancelled(sleep_until(*at)).await.is_some() {
                self.tell_of_delay(self.core.has_alarm(AlarmKind::Slow)).await?;
                *at = Instant::now() + LATE;
            }
            Ok(())
        };
        let running = async {
            let _end_the_telling = over.drop_guard_ref();
            round.await
        };
        let (ran, told) = tokio::join!(biased; running, telling);
        told.and(ran)
    }

    /// For a bot that cannot go on just now. Tells those who wait, on the bus too. Sleep and long work are no lapses.
    pub(super) async fn tell_of_delay(&mut self, is_fault: bool) -> Result<(), Halted> {
        let is_untold = |lane: &str, cursor| !self.progress.waiting.was_told(lane, cursor);
        let queued: Vec<_> = {
            let bus = self.core.bus.lock();
            bus.asked().filter(|(lane, cursor)| is_untold(lane, *cursor)).map(|(_, cursor)| cursor).take(100).collect()
        };
        let is_due = |waiter: &Waiter| is_untold(&waiter.address.lane(), waiter.cursor);
        if queued.is_empty() && !self.progress.waiting.people_left().iter().any(is_due) {
            return Ok(());
        }
        let mut change = self.change();
        self.hear_speech(&mut change.progress.waiting).await?;
        let events = self.core.insist(|| self.core.store.events(queued.clone())).await?;
        let mut left: Vec<_> = events.iter().filter_map(Waiter::of).collect();
        left.extend(change.progress.waiting.people_left().into_iter().filter(is_due));
        if is_fault {
            self.tell(left, Apology::Later, &self.cause_of_failure(), &mut change);
        } else {
            for waiter in &left {
                change.progress.waiting.tell(waiter, Apology::Later, self.core.now());
            }
        }
        self.commit(change).await?;
        self.send_outbox().await
    }

    /// Returns whether there was anybody new to tell.
    fn tell(&self, mut waiters: Vec<Waiter>, apology: Apology, cause: &str, change: &mut Change) -> bool {
        waiters.retain(|waiter| change.progress.waiting.tell(waiter, apology, self.core.now()));
        let Some(first) = waiters.first() else { return false };
        let more = if waiters.len() > 1 { format!(" and {} more", waiters.len() - 1) } else { String::new() };
        change.writes.push(self.core.note_lapse(format!("{}{more} got no answer: {cause}", first.address)));
        true
    }

    fn cause_of_failure(&self) -> String {
        let alarms = self.core.alarms();
        let alarm = CAUSES.iter().find_map(|kind| alarms.iter().find(|alarm| alarm.kind == *kind));
        let last_error = || self.core.activity.lock().last_error.clone();
        alarm.map(|alarm| alarm.message.clone()).or_else(last_error).unwrap_or("the model could not be asked".into())
    }
}

//! Replaces a session that has grown too large with a shorter one.

use std::collections::HashSet;
use std::sync::Arc;

use super::action::{Action, Overflow};
use super::change::Change;
use super::job::Job;
use super::scene::Scene;
use super::session::Session;
use super::{delivery, prefix};
use crate::context::estimate::{estimate_record, estimate_whole};
use crate::context::pairing::repair_pairing;
use crate::context::tail::{fit_all, fit_tail};
use crate::context::window::Size;
use crate::subsystems::commons::Commons;
use crate::types::{Activity, Cause, Cursor, Event, Notice, Record, Role, Tail};

/// With less than this beside the prefix, no conversation is possible.
pub(super) const LEAST_ROOM: u64 = 256;

/// What the window has beside the prefix, unless it is unknown or the prefix alone is too large for it.
fn history_room(session: &Session, commons: &Commons) -> Option<u64> {
    let room = commons.hard_tokens()?.saturating_sub(session.context.fixed_tokens());
    (room >= LEAST_ROOM).then_some(room)
}

pub(super) fn is_over_capacity(session: &Session, commons: &Commons) -> bool {
    history_room(session, commons).is_some() && commons.hard_tokens() < Some(session.size(commons).total)
}

/// The history, less the deliveries that the model has not answered, and those deliveries.
fn split_history(session: &Session) -> (Vec<Arc<Record>>, Vec<Arc<Record>>) {
    let (mut answered, mut unanswered) = (Vec::new(), Vec::new());
    for entry in &session.context.entries {
        let is_unanswered = entry.record.is_delivery() && entry.id > session.progress.seen;
        if is_unanswered { &mut unanswered } else { &mut answered }.push(entry.record.clone());
    }
    (answered, unanswered)
}

/// What a handoff does next.
#[derive(Clone, Copy)]
enum Stage {
    /// The Persona's hook may use a tool that was declared a moment ago.
    RefreshPrefix,
    AskForTail,
    /// The hook may have changed what the prefix is made from, such as Memory.
    RebuildPrefix,
    RefreshHead,
    Replace,
    Announce,
    Over,
}

pub(super) struct Handoff {
    stage: Stage,
    overflow: Option<Overflow>,
    before: Size,
    /// What the Persona wants kept, if it has said.
    tail: Option<Tail>,
    /// The events that the model has not answered, as they are stored.
    unanswered: Vec<Event>,
}

impl Handoff {
    pub fn begin(scene: &mut Scene, overflow: Option<Overflow>) -> Self {
        (scene.orders.handoff, scene.shown.activity) = (true, Activity::Handoff);
        Self { stage: Stage::RefreshPrefix, overflow, before: Size::default(), tail: None, unanswered: Vec::new() }
    }

    /// None once it is over.
    pub fn next(&mut self, scene: &mut Scene, commons: &mut Commons) -> Option<Action> {
        let session = &scene.session;
        let action;
        (action, self.stage) = match self.stage {
            Stage::RefreshPrefix => (prefix::refresh(session, commons).unwrap_or(Action::Next), Stage::AskForTail),
            Stage::AskForTail => {
                self.before = session.size(commons);
                let (answered, unanswered) = split_history(session);
                let unanswered = unanswered.iter().flat_map(|record| &record.events).map(|span| span.cursor).collect();
                let (snapshot, hard_tokens) = (session.context.snapshot(answered), commons.hard_tokens());
                (Action::Run(Job::Tail { snapshot, hard_tokens, unanswered }), Stage::RebuildPrefix)
            }
            Stage::RebuildPrefix => {
                scene.session.renew_prefix();
                (prefix::refresh(&scene.session, commons).unwrap_or(Action::Next), Stage::RefreshHead)
            }
            Stage::RefreshHead => (Action::Run(Job::Head), Stage::Replace),
            Stage::Replace => (self.shorter_session(session, commons).into(), Stage::Announce),
            Stage::Announce => {
                scene.orders.handoff = false;
                tracing::info!("handed off: from {} tokens to {}", self.before.total, session.size(commons).total);
                (Action::Run(Job::Notify(Notice::HandoffEnded.into())), Stage::Over)
            }
            Stage::Over => return None,
        };
        Some(action)
    }

    pub fn take_tail(&mut self, tail: Option<Tail>, unanswered: Vec<Event>) {
        (self.tail, self.unanswered) = (tail, unanswered);
    }

    /// For the new history. Budgets are in estimated tokens, so where the provider counted more, this shrinks to match.
    fn room(&self, session: &Session, commons: &Commons) -> Option<u64> {
        let (before, fixed) = (self.before, session.context.fixed_tokens());
        let estimated = before.fixed + before.history;
        let scaled = |room: u64| {
            (u128::from(room) * u128::from(estimated) / u128::from(before.total.max(estimated).max(1))) as u64
        };
        let in_window =
            history_room(session, commons).map(|room| scaled(room + fixed).saturating_sub(fixed).max(LEAST_ROOM));
        in_window.into_iter().chain(self.overflow.map(|_| before.history * 2 / 3)).min()
    }

    fn shorter_session(&mut self, session: &Session, commons: &Commons) -> Change {
        let owned = |records: Vec<Arc<Record>>| records.into_iter().map(Arc::unwrap_or_clone).collect::<Vec<_>>();
        let (room, (answered, unseen)) = (self.room(session, commons), split_history(session));
        let unseen_room = room.map_or(u64::MAX, |room| room * 3 / 4);
        let (unseen, set_aside) = self.fit_unseen(session, commons, owned(unseen), unseen_room);
        let beside_unseen = |budget: u64| budget.saturating_sub(unseen.iter().map(estimate_record).sum());
        let tail = match self.tail.take() {
            None => fit_tail(owned(answered), beside_unseen(room.unwrap_or(self.before.history) / 2)),
            Some(Tail { mut records, trim }) => {
                records.retain(|record| !record.head && !record.has_role(Role::System));
                let taken: HashSet<&str> = unseen.iter().filter_map(Record::answers).collect();
                records.retain(|record| record.as_call().is_none_or(|call| !taken.contains(call.id.as_str())));
                let records = repair_pairing(records);
                let budget = room.map_or(u64::MAX, |room| beside_unseen(room * 3 / 4));
                if !trim && records.iter().map(estimate_record).sum::<u64>() > budget {
                    tracing::warn!("the Persona's tail is cut to the {budget} tokens that there is room for");
                }
                fit_tail(records, budget)
            }
        };

        let mut change = session.replace(commons, Cause::Handoff, tail.into_iter().map(Arc::new));
        unseen.into_iter().for_each(|record| change.carry(Arc::new(record)));
        change.progress.last_handoff = Some(commons.now.wall);
        if !set_aside.is_empty() {
            change.progress.waiting.set_aside(&set_aside);
            change.progress.set_aside.splice(..0, set_aside);
            change.progress.set_aside_room = unseen_room;
        }
        change
    }

    /// Keeps the oldest events whole, and returns the cursors of those that have to wait for a later request.
    fn fit_unseen(
        &mut self,
        session: &Session,
        commons: &Commons,
        records: Vec<Record>,
        room: u64,
    ) -> (Vec<Record>, Vec<Cursor>) {
        let events = records.iter().flat_map(|record| &record.events).count();
        if events < 2 || records.iter().map(estimate_whole).sum::<u64>() <= room {
            return (fit_all(records, room), Vec::new());
        }
        let (fitting, later) = delivery::split_fitting(std::mem::take(&mut self.unanswered), room);
        (fit_all(delivery::framing(session, commons).records_of(&fitting), room), later)
    }
}

//! A conversation between turns: what is done at that boundary, and when the next turn begins.

use std::time::Duration;

use tokio::time::Instant;

use super::action::Action;
use super::change::Change;
use super::job::Job;
use super::progress::Owed;
use super::scene::Scene;
use super::{answers, delivery, prefix};
use crate::ports::Write;
use crate::subsystems::commons::Commons;
use crate::types::{Cause, Moment, Opening, keys};

/// What a Persona has to open its gate for somebody, before they are told to wait.
const TIME_TO_WAKE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rest {
    Idle,
    /// The last turn went unanswered. `Owed` says whether it is taken up by itself.
    Owing {
        retry_at: Instant,
    },
    /// Something keeps the model from being asked at all, so events stay on the bus.
    Held {
        look_again: Instant,
    },
}

impl Rest {
    pub fn after(owed: Owed, retry_at: Instant) -> Self {
        if owed == Owed::Nothing { Self::Idle } else { Self::Owing { retry_at } }
    }

    pub fn is_held(self) -> bool {
        matches!(self, Self::Held { .. })
    }

    pub fn next_try(self) -> Option<Instant> {
        match self {
            Self::Idle => None,
            Self::Owing { retry_at: at } | Self::Held { look_again: at } => Some(at),
        }
    }

    /// For when whatever it waits for may be over.
    pub fn cut_short(&mut self, now: Instant) {
        if let Self::Owing { retry_at: at } | Self::Held { look_again: at } = self {
            *at = now;
        }
    }

    /// Does the next of the things that were asked for while the conversation was busy.
    pub fn serve_orders(&mut self, scene: &mut Scene, commons: &mut Commons) -> Option<Action> {
        if scene.owes_a_stopped_turn() {
            let mut change = scene.session.change(commons);
            change.progress.seen = change.last_id;
            return Some(self.give_up(commons, "the turn was stopped", change).into());
        }
        if std::mem::take(&mut scene.orders.clear) {
            scene.session.renew_prefix();
            let mut change = scene.session.replace(commons, Cause::Clear, []);
            (change.progress.tries, change.progress.set_aside) = Default::default();
            change.writes.push(Write::forget_in(&scene.session.id, keys::CLEAR));
            let change = self.give_up(commons, "the session was cleared", change);
            return Some(Action::Store(Box::new(change), Some(Job::Hook(Moment::Opening(Opening::Cleared)))));
        }
        if std::mem::take(&mut scene.orders.try_again) {
            prefix::review_tools(&scene.session, commons);
            if scene.session.progress.owed == Owed::AnswerAfterChange {
                scene.session.progress.owed = Owed::Answer;
            }
            self.cut_short(commons.now.instant);
            return Some(Action::Next);
        }
        scene.orders.handoff.then_some(Action::HandOff(None))
    }

    fn give_up(&mut self, commons: &mut Commons, cause: &str, mut change: Change) -> Change {
        change.progress.owed = Owed::Nothing;
        answers::give_up(commons, cause, &mut change);
        if !self.is_held() {
            *self = Self::Idle;
        }
        change
    }

    pub fn next_turn_at(self, scene: &Scene, commons: &Commons) -> Option<Instant> {
        let (progress, now) = (&scene.session.progress, commons.now.instant);
        let due = if progress.set_aside.is_empty() { scene.bus.due_at(now) } else { Some(now) };
        match self {
            _ if scene.bus.is_paused() => None,
            Self::Idle => due,
            Self::Owing { retry_at } => {
                let due = due.map(|due| if delivery::has_room(scene, commons) { due } else { due.max(retry_at) });
                due.into_iter().chain((progress.owed == Owed::Answer).then_some(retry_at)).min()
            }
            Self::Held { look_again } => Some(look_again),
        }
    }

    /// With no turn to begin: tells whoever waits in vain, or else waits until there may be something to do.
    pub fn wait(self, scene: &mut Scene, commons: &Commons, next_turn: Option<Instant>) -> Action {
        let now = commons.now.instant;
        let is_stuck = self.is_held() || (self != Self::Idle && !delivery::has_room(scene, commons));
        let in_queue = scene.bus.last_asked().filter(|_| next_turn.is_some_and(|at| at <= now));
        let tell_at = scene.bus.last_asked_in_vain().map(|asked| asked + TIME_TO_WAKE);
        let tell_at = tell_at.or(in_queue.map(|asked| asked + answers::LATE));
        if (is_stuck || tell_at.is_some_and(|at| at <= now))
            && let Some(telling) = answers::look_for_untold(scene, is_stuck)
        {
            return telling;
        }
        let prefix_retry = scene.session.prefix_retry.map(|(at, _)| at);
        Action::Wait([next_turn, prefix_retry, tell_at].into_iter().flatten().filter(|at| *at > now).min())
    }
}

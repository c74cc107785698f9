//! The phases from rest through a turn and back, and the decision that each calls for.

use super::action::Action;
use super::handoff::Handoff;
use super::job::{Done, Job};
use super::progress::Owed;
use super::rest::Rest;
use super::retry::resume_delay;
use super::scene::Scene;
use super::session::Session;
use super::turn::Turn;
use super::{delivery, handoff, prefix, request};
use crate::subsystems::commons::Commons;
use crate::types::{Activity, AlarmKind, Moment, Opening};

/// Where the conversation is. Each phase that is not part of a turn carries how it will rest.
pub(super) enum Phase {
    Unstarted(Rest),
    /// The first prefix is yet to be built.
    Starting(Rest),
    /// The Persona is yet to be told that the session is open.
    Opening(Rest),
    Resting(Rest),
    /// A turn is due, and the Persona has been asked for its sessions.
    Waking(Rest),
    /// The prefix is current. Is there a model to ask, and room under the caps?
    Admitting(Rest),
    Turn(Box<Turn>),
    /// The Persona is yet to be told that the batch has ended.
    Ending(Rest),
    /// The session is handed off if it has to be.
    Trimming(Rest),
    /// The Persona is told if nothing else is waiting.
    Idling(Rest),
    /// It interrupts the other phase, which goes on afterwards.
    Handoff(Box<Handoff>, Box<Phase>),
    /// By a shutdown, or a fault in Insula.
    Halted,
}

impl Phase {
    /// What is logged in it says which round it belongs to.
    pub fn span(&self, session: &Session) -> tracing::Span {
        match self {
            Self::Turn(turn) if turn.has_rounds_to_go() => {
                tracing::info_span!("round", round = session.progress.round + 1)
            }
            Self::Handoff(_, interrupted) => interrupted.span(session),
            _ => tracing::Span::none(),
        }
    }
}

/// The one decision that a phase calls for, and the phase after it.
pub(super) fn next(phase: Phase, scene: &mut Scene, commons: &mut Commons) -> (Action, Phase) {
    let refresh_prefix = |scene: &Scene, commons: &Commons| prefix::refresh(&scene.session, commons);
    match phase {
        Phase::Unstarted(_) | Phase::Halted => (Action::Wait(None), phase),
        Phase::Starting(rest) => (refresh_prefix(scene, commons).unwrap_or(Action::Next), Phase::Opening(rest)),
        Phase::Opening(rest) if scene.orders.is_waking && scene.session.progress.opened => {
            (Action::Next, Phase::Resting(rest))
        }
        Phase::Opening(rest) => {
            let mut change = scene.session.change(commons);
            let opening =
                if std::mem::replace(&mut change.progress.opened, true) { Opening::Restarted } else { Opening::New };
            (Action::Store(Box::new(change), Some(Job::Hook(Moment::Opening(opening)))), Phase::Resting(rest))
        }
        Phase::Resting(mut rest) => {
            commons.turns.finish(&scene.session.id);
            if let Some(action) = rest.serve_orders(scene, commons) {
                return (action, Phase::Resting(rest));
            }
            let next_turn = rest.next_turn_at(scene, commons);
            let is_due = next_turn.is_some_and(|at| at <= commons.now.instant) && !scene.orders.leave;
            if !is_due {
                commons.turns.leave_queue(&scene.session.id);
            }
            if let Some(refreshing) = refresh_prefix(scene, commons).filter(|_| !is_due) {
                return (refreshing, Phase::Resting(rest));
            }
            scene.shown.activity = Activity::Idle;
            match is_due && commons.turns.take(&scene.session.id, commons.settings.guests.turns_at_once) {
                true if scene.session.main.is_some() => (Action::Run(Job::Sessions), Phase::Waking(rest)),
                true => (Action::Next, Phase::Waking(rest)),
                false => (rest.wait(scene, commons, next_turn), Phase::Resting(rest)),
            }
        }
        Phase::Waking(rest) => (refresh_prefix(scene, commons).unwrap_or(Action::Next), Phase::Admitting(rest)),
        Phase::Admitting(rest) => (Action::Next, admit(rest, scene, commons)),
        Phase::Turn(mut turn) => match turn.took_place() {
            None => (turn.next(scene, commons), Phase::Turn(turn)),
            Some(true) if scene.orders.handoff => (Action::HandOff(None), Phase::Ending(turn.rest)),
            Some(true) => (Action::Next, Phase::Ending(turn.rest)),
            Some(false) => (Action::Next, Phase::Idling(turn.rest)),
        },
        Phase::Ending(rest) => (Action::Run(Job::Hook(Moment::BatchEnded)), Phase::Trimming(rest)),
        Phase::Trimming(rest) if scene.orders.handoff || handoff::is_over_capacity(&scene.session, commons) => {
            (Action::HandOff(None), Phase::Idling(rest))
        }
        Phase::Trimming(rest) => (Action::Next, Phase::Idling(rest)),
        Phase::Idling(rest) if rest.is_held() || scene.bus.has_immediate() => (Action::Next, Phase::Resting(rest)),
        Phase::Idling(rest) => (Action::Run(Job::Hook(Moment::Idle)), Phase::Resting(rest)),
        Phase::Handoff(mut handoff, interrupted) => match handoff.next(scene, commons) {
            Some(action) => (action, Phase::Handoff(handoff, interrupted)),
            None => (Action::Next, *interrupted),
        },
    }
}

/// Begins a turn, unless the model cannot be asked or the operator has stopped the turn that was to be taken up.
fn admit(rest: Rest, scene: &mut Scene, commons: &mut Commons) -> Phase {
    let (session, now) = (&mut scene.session, commons.now.instant);
    let Some(spec) = session.main.clone().filter(|_| request::usable_model(session, commons).is_some()) else {
        session.progress.tries += 1;
        return Phase::Resting(Rest::Held { look_again: now + resume_delay(session.progress.tries, None) });
    };
    if rest.is_held() {
        [AlarmKind::Provider, AlarmKind::Prefix, AlarmKind::Budget]
            .into_iter()
            .for_each(|kind| commons.health.clear(kind));
    }
    let (owed, retry_at) = (session.progress.owed, rest.next_try().unwrap_or(now));
    let rest = Rest::after(owed, retry_at);
    if scene.owes_a_stopped_turn() {
        return Phase::Idling(rest);
    }
    let is_resuming = (owed == Owed::Answer || !delivery::has_room(scene, commons)) && retry_at <= now;
    Phase::Turn(Box::new(Turn::new(scene, commons, spec, rest, is_resuming)))
}

/// Takes in the outcome of a job that calls for no action of its own.
pub(super) fn note(done: Done, phase: &mut Phase, session: &mut Session, commons: &mut Commons) {
    match (done, phase) {
        (Done::Sessions(read), _) => prefix::take_sessions(session, read),
        (Done::Prefix { edition, built }, phase) => {
            if let (Ok(_), Phase::Resting(rest @ Rest::Held { .. })) = (&built, phase) {
                rest.cut_short(commons.now.instant);
            }
            prefix::take_prefix(session, commons, edition, built);
        }
        (Done::Head(Some(head)), _) => prefix::take_head(session, head),
        (Done::Tail { tail, unanswered }, Phase::Handoff(handoff, _)) => handoff.take_tail(tail, unanswered),
        (Done::Round(round), Phase::Turn(turn)) => turn.take_round(round),
        // The rest have nothing to report, or come after a halt.
        _ => {}
    }
}

//! What each kind of failed model call leads to.

use super::change::Change;
use super::handoff::LEAST_ROOM;
use super::progress::Owed;
use super::retry::Retries;
use super::scene::Scene;
use super::session::Session;
use super::tries::{AfterRound, Tries, TurnEnd};
use crate::context::refusal::{Refusals, SentPictures, Trial};
use crate::inbox::bus::Bus;
use crate::ports::Write;
use crate::subsystems::commons::Commons;
use crate::types::{AlarmKind, Cause, ConversationId, Cursor, Failure, ModelError, PERSONA, TurnOutcome, keys};

/// Each takes at least a third off the history.
const OVERFLOWS_IN_A_ROW: u32 = 6;

/// Sending less, or asking another model, would get round a block that a person is meant to look at.
pub(super) fn pause_for_review(
    id: &ConversationId,
    bus: &mut Bus,
    commons: &mut Commons,
    failure: &ModelError,
) -> Write {
    bus.set_paused(true, commons.now.instant);
    let advice = "read its last turn, clear the session if need be, and resume it";
    let message = match id.is_main() {
        true => format!("the bot is paused, as its provider blocked it for review; {advice}: {failure}"),
        false => format!("the conversation {id} is paused, as the provider blocked it for review; {advice}: {failure}"),
    };
    commons.raise(AlarmKind::Provider, message);
    Write::save_in(id, keys::PAUSED, &true)
}

pub(super) fn judge(
    tries: &mut Tries,
    scene: &mut Scene,
    commons: &mut Commons,
    failure: ModelError,
    change: &mut Change,
) -> AfterRound {
    let session = &scene.session;
    let give_up =
        |owed| AfterRound::End(TurnEnd { outcome: TurnOutcome::Failed, owed, retry_after: failure.retry_after });
    if failure.failure == Failure::Replaced {
        (tries.retries, tries.fell_back, tries.trial, tries.trials_left) = Default::default();
        return AfterRound::Round;
    }
    tracing::warn!("the model call failed: {failure}");
    match failure.failure {
        Failure::Overflow if try_fewer_pictures(tries, session, &failure) => return AfterRound::Round,
        Failure::Overflow if tries.overflows < OVERFLOWS_IN_A_ROW && session.size(commons).history > LEAST_ROOM => {
            tries.overflows += 1;
            return AfterRound::Handoff;
        }
        Failure::Overflow => {
            commons
                .raise(AlarmKind::Prefix, format!("the request is too long even with next to no history: {failure}"));
            return give_up(Owed::AnswerAfterChange);
        }
        Failure::StaleReasoning if session.context.entries.iter().any(|entry| entry.record.is_reasoning()) => {
            return AfterRound::DropReasoning;
        }
        Failure::Blocked => {
            change.writes.push(commons.note_failure(&failure.message));
            change.writes.push(pause_for_review(&session.id, &mut scene.bus, commons, &failure));
            return give_up(Owed::AnswerAfterChange);
        }
        _ => change.writes.push(commons.note_failure(&failure.message)),
    }
    let is_about_content = matches!(failure.failure, Failure::Declined | Failure::Exhausted);
    if is_about_content || matches!(failure.failure, Failure::Refused | Failure::StaleReasoning) {
        // What a guest writes must not change the model for everybody.
        if is_about_content && session.id.is_main() && !tries.asked_fallback && fall_back(tries, commons) {
            commons.raise(AlarmKind::Provider, failure.message);
            return AfterRound::Round;
        }
        if failure.failure == Failure::Declined && tries.trial.is_none() && can_halve(session) {
            return AfterRound::Halve;
        }
        tries.refusal.clone_from(&failure.message);
        let known = Refusals {
            pictures: sent_pictures(tries, session),
            seen: if is_about_content { last_answer(session) } else { session.progress.seen },
            refused: session.progress.refused,
            last: session.last_id(),
        };
        tries.trial = tries.trials_left.get_or_insert_with(|| known.trials(&failure).into()).pop_front();
        if tries.trial.is_some() {
            return AfterRound::Round;
        }
        (change.progress.refused, tries.turned_away) = (Some(change.last_id), true);
    }
    if failure.failure == Failure::Transient {
        tries.rounds += 1;
        if tries.are_used_up() {
            return give_up(Owed::Answer);
        }
        if let Some(delay) = tries.retries.after(&failure) {
            return AfterRound::Wait(delay);
        }
        if try_without_pictures(tries, session, &failure) {
            return AfterRound::Round;
        }
    } else {
        commons.raise(AlarmKind::Provider, failure.message.clone());
    }
    let passes = matches!(failure.failure, Failure::Transient | Failure::Quota);
    if (passes || failure.failure == Failure::Account) && fall_back(tries, commons) {
        return AfterRound::Round;
    }
    give_up(if passes { Owed::Answer } else { Owed::AnswerAfterChange })
}

fn sent_pictures(tries: &Tries, session: &Session) -> SentPictures {
    SentPictures::among(&session.context.entries, &tries.pictures, session.progress.seen)
}

/// A request of too many bytes is so by its pictures, which weigh little in tokens and which a handoff may keep.
fn try_fewer_pictures(tries: &mut Tries, session: &Session, failure: &ModelError) -> bool {
    if tries.trial.is_some_and(|trial| !matches!(trial, Trial::Pictures { .. })) {
        return false;
    }
    let mut trials = tries.trials_left.take().unwrap_or_else(|| sent_pictures(tries, session).trials(failure).into());
    let is_due = |trial: &Trial| failure.is_about_bytes() && matches!(trial, Trial::Pictures { .. });
    tries.trial = trials.pop_front().filter(is_due);
    tries.trials_left = tries.trial.map(|_| trials);
    tries.refusal.clone_from(&failure.message);
    tries.trial.is_some()
}

/// A local server that crashes on a picture answers as in any outage. So if that outlasts a turn, the request is
/// tried without the new pictures, and then without any.
fn try_without_pictures(tries: &mut Tries, session: &Session, failure: &ModelError) -> bool {
    if tries.trials_left.is_some() {
        return false;
    }
    tries.trial = match tries.trial {
        _ if failure.status != Some(500) || session.progress.tries == 0 => None,
        None => sent_pictures(tries, session).without_newest(),
        Some(Trial::Pictures { from: 1.., to }) => Some(Trial::Pictures { from: 0, to }),
        Some(_) => None,
    };
    tries.refusal.clone_from(&failure.message);
    tries.trial.is_some()
}

/// The end of the model's response to the last request that it took. It does not decline its own words.
fn last_answer(session: &Session) -> u64 {
    let seen = session.progress.seen;
    let newer = session.context.entries.iter().filter(|entry| entry.id > seen);
    newer.take_while(|entry| entry.record.maker.is_some()).last().map_or(seen, |entry| entry.id)
}

/// Whether the model has declined several events at once.
fn can_halve(session: &Session) -> bool {
    let outside = session.unseen().flat_map(|entry| &entry.record.events).filter(|span| span.source != PERSONA);
    session.progress.refused.is_none() && outside.count() > 1
}

/// Those that the model takes are answered as usual, until the one that it declines stands alone.
pub(super) fn halve_unanswered(session: &Session, commons: &Commons) -> Change {
    let spans = session.unseen().flat_map(|entry| &entry.record.events);
    let mut spans: Vec<(bool, Cursor)> = spans.map(|span| (span.source != PERSONA, span.cursor)).collect();
    // The Persona's lines go with the first half.
    spans.sort_unstable();
    let outside = spans.iter().filter(|(is_outside, _)| *is_outside).count();
    let seen = session.progress.seen;
    let mut change = session.rewrite(commons, Cause::Refused, |entry| entry.id > seen && entry.record.is_delivery());
    let progress = &mut change.progress;
    if progress.set_aside.is_empty() {
        progress.set_aside_room = u64::MAX;
    }
    progress.set_aside_count = Some(spans.len() - outside / 2);
    progress.set_aside.splice(..0, spans.into_iter().map(|(_, cursor)| cursor));
    progress.waiting.set_aside(&progress.set_aside);
    change
}

/// Once a turn. Another conversation may have made the change meanwhile, and a second would undo it.
fn fall_back(tries: &mut Tries, commons: &mut Commons) -> bool {
    let is_changed = commons.models.is_on_fallback() != tries.asked_fallback;
    if tries.fell_back || !(is_changed || commons.models.switch(commons.now.instant)) {
        return false;
    }
    (tries.fell_back, tries.retries) = (true, Retries::default());
    true
}

//! Decides which guests wake and which go to sleep.

use std::time::Duration;

use tokio::time::Instant;

use super::bot_state::{BotState, Effect, Plan};
use super::guests::{Guest, Hold, Stage};
use super::resident::Resident;
use crate::ports::Write;
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::types::{ConversationId, Millis, PERSONA};

/// Nobody goes to sleep with something to do this soon.
const SOON: Duration = Duration::from_secs(10);
/// When to look again at a conversation that a fault has halted, or at the timer of a World that is not running.
const RETRY_MS: Millis = 15 * 60_000;
/// How seldom the store is asked who is due while a crowd waits, all of whom its answer lists.
const BEHIND_A_CROWD_MS: Millis = 60_000;

/// Returns whether anybody has come or gone.
pub(super) fn follow(bot: &mut BotState) -> bool {
    let has_left = |(id, guest): (&ConversationId, &Guest)| match guest.stage {
        Stage::Left(wake_at) => Some((id.clone(), wake_at)),
        _ => None,
    };
    let left: Vec<_> = bot.guests.present.iter().filter_map(has_left).collect();
    let has_changed = !left.is_empty();
    left.into_iter().for_each(|(id, wake_at)| see_off(bot, id, wake_at));
    if bot.commons.is_closing {
        return has_changed;
    }
    if next_asking(bot).is_some_and(|at| at <= bot.commons.now.wall) {
        (bot.guests.next_due, bot.guests.is_asking_store, bot.guests.last_asked) = (None, true, bot.commons.now.wall);
        bot.effects.push(Effect::ReadDue);
    }
    has_changed | send_to_sleep(bot) | wake(bot)
}

/// When to ask the store who is due.
fn next_asking(bot: &BotState) -> Option<Millis> {
    let may_ask = bot.is_started && !bot.commons.is_closing && !bot.guests.is_asking_store;
    let earliest = if bot.guests.waiting() < places(bot) { 0 } else { bot.guests.last_asked + BEHIND_A_CROWD_MS };
    bot.guests.next_due.filter(|_| may_ask).map(|at| at.max(earliest))
}

pub(super) fn next_deadline(bot: &BotState) -> Option<Instant> {
    let (Commons { now, settings, .. }, guests) = (&bot.commons, &bot.guests);
    let awake = guests.present.values().filter(|guest| guest.stage == Stage::Awake);
    let times =
        awake.flat_map(|guest| guest.leave_at.into_iter().chain([guest.last_active + settings.guests.sleep_after]));
    times.filter(|at| *at > now.instant).chain(next_asking(bot).map(|at| now.next_look_for(at))).min()
}

fn may_let_in(bot: &BotState) -> bool {
    bot.is_started && !bot.main.bus().is_paused()
}

fn places(bot: &BotState) -> usize {
    bot.commons.settings.guests.awake_at_once.max(1) as usize
}

fn wake(bot: &mut BotState) -> bool {
    let (before, places, may_let_in) = (bot.guests.present.len(), places(bot), may_let_in(bot));
    while let Some(id) = bot.guests.next_to_wake(may_let_in && bot.guests.present.len() < places) {
        let stay = bot.main.stay.of_guest(id.clone());
        if !bot.guests.let_in(stay.clone(), bot.commons.now.instant) {
            bot.store(Manner::Once, Ok(Plan::new(vec![Write::Rouse(id)], |_, _| ())), |_, _| ());
        }
        // Every later event will come by way of `enqueue`.
        bot.effects.push(Effect::Wake { stay, through: bot.commons.latest });
    }
    bot.guests.present.len() > before
}

/// When a timer next calls for the conversation. Those of an earlier Persona never do.
fn next_timer(resident: &Resident, commons: &Commons) -> Option<Millis> {
    let time = |(owner, at): (&str, Millis)| match commons.roster.ready().any(|seat| seat.terms().owner == owner) {
        true => Some(at),
        false if owner.split('/').next() == Some(PERSONA) && commons.roster.get(PERSONA).is_ok() => None,
        false => Some(at.max(commons.now.wall + RETRY_MS)),
    };
    resident.timers.next_times().filter_map(time).min()
}

/// Nothing of it is under way.
pub(super) fn is_still(bot: &BotState, resident: &Resident) -> bool {
    let id = &resident.stay.id;
    (resident.conversation.is_at_rest() || resident.conversation.has_ended())
        && !resident.timers.is_firing()
        && bot.forks.of(id).next().is_none()
        && !bot.desk.holds_up(id)
}

/// Whether it has a batch coming, or else a timer or another try so soon that sleep would not be worth it.
pub(super) fn has_plans(resident: &Resident, commons: &Commons) -> bool {
    let soon = commons.now.instant + SOON.min(commons.settings.guests.sleep_after);
    let turn = resident.conversation.next_turn_at(commons);
    turn.is_some_and(|(at, is_retry)| !is_retry || at <= soon)
        || next_timer(resident, commons).is_some_and(|at| commons.now.instant_at(at) <= soon)
}

fn send_to_sleep(bot: &mut BotState) -> bool {
    let now = bot.commons.now.instant;
    for guest in bot.guests.present.values_mut() {
        if guest.resident.conversation.is_in_turn() {
            (guest.last_active, guest.has_had_a_turn) = (now, true);
        }
        if guest.leave_at.take_if(|at| *at <= now).is_some() {
            guest.resident.conversation.ask_to_leave();
        }
    }
    let (mut leaving, mut spare, mut staying) = (Vec::new(), Vec::new(), 0);
    for (id, Guest { resident, stage, last_active, has_had_a_turn, .. }) in &bot.guests.present {
        if matches!(stage, Stage::Leaving(_) | Stage::Left(_)) {
            continue;
        }
        let is_still = *stage == Stage::Awake && is_still(bot, resident);
        let must_leave = resident.conversation.scene().orders.leave || resident.conversation.has_ended();
        let is_spare = is_still && !bot.guests.is_held(Hold::Visit, id);
        let is_idle = now >= *last_active + bot.commons.settings.guests.sleep_after && resident.bus().is_all_stored();
        if *stage == Stage::Failed
            || bot.guests.is_held(Hold::Bar, id)
            || (is_still && must_leave)
            || (is_spare && is_idle && !has_plans(resident, &bot.commons))
        {
            leaving.push(id.clone());
        } else {
            staying += 1;
            // Whoever keeps having something to do gives way too, though last, and queues again.
            let turn = resident.conversation.next_turn_at(&bot.commons);
            let wants_a_turn = turn.is_some_and(|(at, is_retry)| !is_retry || at <= now);
            spare.extend((is_spare && (*has_had_a_turn || !wants_a_turn)).then_some((wants_a_turn, *last_active, id)));
        }
    }
    let wanted = staying + if may_let_in(bot) { bot.guests.waiting() } else { 0 };
    spare.sort_unstable();
    leaving.extend(spare.into_iter().take(wanted.saturating_sub(places(bot))).map(|(.., id)| id.clone()));
    leaving.iter().for_each(|id| begin_leaving(bot, id));
    !leaving.is_empty()
}

fn begin_leaving(bot: &mut BotState, id: &ConversationId) {
    let Some(Guest { resident, stage, .. }) = bot.guests.present.get_mut(id) else { return };
    let (conversation, now) = (&mut resident.conversation, bot.commons.now);
    let bus = &conversation.scene().bus;
    let wake_at = match conversation.next_turn_at(&bot.commons) {
        _ if conversation.has_ended() || *stage == Stage::Failed => Some(now.wall + RETRY_MS),
        _ if !conversation.is_at_rest() => Some(now.wall),
        // Only the bot's pause holds it, and the lobby keeps it until that ends.
        None if bus.is_paused() && !bus.is_paused_by_itself() && conversation.has_work() => Some(now.wall),
        // Asleep, it would not hear of the mending.
        None if !bus.is_paused() && conversation.awaits_a_provider() => Some(now.wall + RETRY_MS),
        turn => turn.map(|(at, is_retry)| if is_retry { now.wall_at(at) } else { now.wall }),
    };
    let is_in_order = *stage == Stage::Awake && conversation.is_at_rest();
    *stage = Stage::Leaving(wake_at);
    conversation.dismiss();
    bot.effects.push(Effect::Sleep { stay: resident.stay.clone(), is_in_order });
}

fn see_off(bot: &mut BotState, id: ConversationId, wake_at: Option<Millis>) {
    let Some(Guest { mut resident, mut arrived, was_awake, .. }) = bot.guests.present.remove(&id) else { return };
    bot.commons.turns.finish(&id);
    bot.commons.turns.leave_queue(&id);
    if was_awake {
        bot.guests.wake_if_visited(id.clone());
    } else if wake_at.is_some() {
        // What has failed once would fail again at once. Its events are in the store.
        arrived.clear();
    }
    let is_called = arrived.iter().any(|(item, _)| item.wakes());
    let timer = next_timer(&resident, &bot.commons).filter(|_| was_awake);
    let times = [wake_at, timer, is_called.then_some(bot.commons.now.wall)];
    let wake_at = times.into_iter().flatten().min();
    let rest = Write::Rest { conversation: id.clone(), wake_at, through: bot.commons.latest };
    // If that fails it stays due, which costs one needless waking.
    bot.store(Manner::Once, Ok(Plan::new(vec![rest], |_, _| ())), move |bot, _| bot.guests.expect_at(wake_at));

    // One that only gives way queues again, with what the store does not know of its items.
    if was_awake && !bot.guests.is_held(Hold::Bar, &id) && wake_at.is_some_and(|at| at <= bot.commons.now.wall) {
        bot.guests.call_up(id.clone());
        arrived.splice(..0, resident.bus_mut().remove(|_| true).into_iter().map(|item| (item, String::new())));
    }
    arrived.into_iter().for_each(|arrived| bot.guests.keep_for(&id, arrived));
}

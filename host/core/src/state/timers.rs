//! Changes to a conversation's timers. Each is made in turn, since it depends on what the ones before it left.

use super::admission::{Push, admit};
use super::bot_state::{BotState, Plan};
use crate::mounts::terms::Terms;
use crate::ports::{Timer, Write};
use crate::subsystems::timers::Timers;
use crate::types::{ConversationId, Millis, Receipt, Result, Undo, limits};

/// Keeps a timer that repeats at a time already past from spinning.
const SHORTEST_REPEAT_MS: Millis = 100;

/// One that has gone to sleep meanwhile is woken, so that it learns when its timers are due.
pub(crate) fn change(bot: &mut BotState, conversation: &ConversationId, change: impl FnOnce(&mut Timers)) {
    match bot.resident_mut(conversation) {
        Ok(resident) => change(&mut resident.timers),
        Err(_) => bot.guests.call_up(conversation.clone()),
    }
}

/// The timer does not fire until it is armed.
pub(crate) fn set(
    bot: &BotState,
    conversation: ConversationId,
    owner: String,
    timer: Timer,
    arm: impl FnOnce() -> Undo + Send + Sync + 'static,
) -> Result<Plan<Undo>> {
    let most = if conversation.is_main() { limits::TIMERS } else { limits::TIMERS_OF_A_GUEST };
    limits::at_most("timers", bot.resident(&conversation)?.timers.count_with(&owner, &timer.id), most)?;
    let write = Write::SetTimer { conversation: conversation.clone(), owner: owner.clone(), timer: timer.clone() };
    Ok(Plan::new(vec![write], move |bot, _| {
        change(bot, &conversation, |timers| timers.set(owner, None, timer));
        arm()
    }))
}

/// `is_meant` gets each timer's owner and id. The plan gives the number removed.
pub(crate) fn remove(
    bot: &BotState,
    conversation: ConversationId,
    is_meant: impl Fn(&str, &str) -> bool,
) -> Result<Plan<usize>> {
    let meant = bot.resident(&conversation)?.timers.keys().filter(|(owner, id)| is_meant(owner, id));
    let meant: Vec<_> = meant.map(|(owner, id)| (owner.clone(), id.clone())).collect();
    let write = |(owner, id)| Write::RemoveTimer { conversation: conversation.clone(), owner, id };
    Ok(Plan::new(meant.iter().cloned().map(write).collect(), move |bot, _| {
        change(bot, &conversation, |timers| meant.iter().for_each(|(owner, id)| timers.remove(owner, id)));
        meant.len()
    }))
}

/// In every conversation, whichever plugin has had the mount's id.
pub(crate) fn remove_all_of(mount: &str) -> Plan<()> {
    let owners = format!("{mount}/");
    Plan::new(vec![Write::RemoveTimersOf(owners.clone())], move |bot, _| {
        bot.residents_mut().for_each(|resident| resident.timers.remove_owners(&owners));
    })
}

/// A timer leaves the store, or moves on to the time `again`, in the transaction that stores its wake-up.
/// Cancelling it while it fired drops the wake-up. Setting its id anew keeps the wake-up, and the new time.
pub(crate) fn fired(
    bot: &mut BotState,
    (conversation, of): (ConversationId, &Terms),
    timer: Timer,
    again: Option<Millis>,
    push: Push,
) -> Result<Plan<Vec<Receipt>>> {
    let owner = of.owner.clone();
    let Some(is_untouched) = bot.resident(&conversation)?.timers.get(&owner, &timer.id).map(|known| *known == timer)
    else {
        return Ok(Plan::done(Vec::new()));
    };
    let mut admitted = admit(bot, of, push, Vec::new())?;
    if !is_untouched {
        return Ok(admitted.plan(|_| ()));
    }
    let Some(at) = again else {
        let id = timer.id;
        admitted.writes.push(Write::RemoveTimer {
            conversation: conversation.clone(),
            owner: owner.clone(),
            id: id.clone(),
        });
        return Ok(admitted.plan(move |bot| change(bot, &conversation, |timers| timers.remove(&owner, &id))));
    };
    let (next, soonest) = (Timer { at, ..timer }, bot.commons.now.wall + SHORTEST_REPEAT_MS);
    admitted.writes.push(Write::SetTimer {
        conversation: conversation.clone(),
        owner: owner.clone(),
        timer: next.clone(),
    });
    Ok(admitted.plan(move |bot| change(bot, &conversation, |timers| timers.set(owner, Some(at.max(soonest)), next))))
}

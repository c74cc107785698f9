//! Changes to timers. Each is made in turn, since it depends on what the ones before it left.

use super::admission::{Push, admit};
use super::bot_state::{BotState, Plan};
use crate::mounts::terms::Terms;
use crate::ports::{Timer, Write};
use crate::types::{Millis, Receipt, Result, Undo, limits};

/// Keeps a timer that repeats at a time already past from spinning.
const SHORTEST_REPEAT_MS: Millis = 100;

/// The timer does not fire until it is armed.
pub(crate) fn set(
    bot: &BotState,
    owner: String,
    timer: Timer,
    arm: impl FnOnce() -> Undo + Send + Sync + 'static,
) -> Result<Plan<Undo>> {
    limits::at_most("timers", bot.timers.count_with(&owner, &timer.id), limits::TIMERS)?;
    Ok(Plan::new(vec![Write::SetTimer { owner: owner.clone(), timer: timer.clone() }], |bot, _| {
        bot.timers.set(owner, None, timer);
        arm()
    }))
}

/// `is_meant` gets each timer's owner and id. The plan gives the number removed.
pub(crate) fn remove(bot: &BotState, is_meant: impl Fn(&str, &str) -> bool) -> Plan<usize> {
    let meant = bot.timers.keys().filter(|(owner, id)| is_meant(owner, id));
    let meant: Vec<_> = meant.map(|(owner, id)| (owner.clone(), id.clone())).collect();
    let writes = meant.iter().cloned().map(|(owner, id)| Write::RemoveTimer { owner, id }).collect();
    Plan::new(writes, move |bot, _| {
        meant.iter().for_each(|(owner, id)| bot.timers.remove(owner, id));
        meant.len()
    })
}

/// A timer leaves the store, or moves on to the time `again`, in the transaction that stores its wake-up.
/// Cancelling it while it fired drops the wake-up. Setting its id anew keeps the wake-up, and the new time.
pub(crate) fn fired(
    bot: &mut BotState,
    of: &Terms,
    timer: Timer,
    again: Option<Millis>,
    push: Push,
) -> Result<Plan<Vec<Receipt>>> {
    let owner = of.owner.clone();
    let Some(is_untouched) = bot.timers.get(&owner, &timer.id).map(|known| *known == timer) else {
        return Ok(Plan::done(Vec::new()));
    };
    let mut admitted = admit(bot, of, push, Vec::new())?;
    if !is_untouched {
        return Ok(admitted.plan(|_| ()));
    }
    let Some(at) = again else {
        admitted.writes.push(Write::RemoveTimer { owner: owner.clone(), id: timer.id.clone() });
        return Ok(admitted.plan(move |bot| bot.timers.remove(&owner, &timer.id)));
    };
    let (next, soonest) = (Timer { at, ..timer }, bot.commons.now.wall + SHORTEST_REPEAT_MS);
    admitted.writes.push(Write::SetTimer { owner: owner.clone(), timer: next.clone() });
    Ok(admitted.plan(move |bot| bot.timers.set(owner, Some(at.max(soonest)), next)))
}

//! Whether a whole bot could sleep, and until when.

use super::bot_state::BotState;
use super::comings::{has_plans, is_still};
use super::guests::Stage;
use super::resident::Resident;
use crate::conversation::progress::Owed;
use crate::types::Millis;

/// It has nothing to do now. Guests that are awake and idle do not count.
pub(crate) fn is_idle(bot: &BotState) -> bool {
    let (commons, guests, main) = (&bot.commons, &bot.guests, &bot.main);
    let is_idle = |resident: &Resident| is_still(bot, resident) && !has_plans(resident, commons);
    let is_paused = main.bus().is_paused();
    let is_settled = main.session().progress.owed == Owed::Nothing && (is_paused || !main.bus().has_waking());
    (bot.is_started && !commons.is_closing && main.conversation.is_at_rest() && is_idle(main))
        && (is_settled && main.bus().is_all_stored())
        && (bot.journal.is_empty() && !commons.health.has_lasting_alarms() && bot.next_tiding().is_none())
        && (guests.waiting() == 0 && !guests.is_asking_store && !guests.has_holds())
        && guests.next_due.is_none_or(|at| at > commons.now.wall)
        && guests.present.values().all(|guest| guest.stage == Stage::Awake && is_idle(&guest.resident))
        && commons.roster.all().all(|seat| seat.is_ready && seat.thinking == 0)
}

/// When a bot that has shut down has to be awake again. `owners` are the mounts that it had.
pub(crate) fn wake_at(bot: &BotState, owners: &[String]) -> Option<Millis> {
    let (bus, now) = (bot.main.bus(), bot.commons.now.wall);
    let is_called = (bus.has_waking() && !bus.is_paused()) || bot.guests.waiting() > 0;
    let question = bot.desk.questions_where(|_| true).map(|question| question.expires).min();
    let timers = bot.main.timers.next_times().filter(|(owner, _)| owners.iter().any(|known| known == owner));
    let times = [is_called.then_some(now), timers.map(|(_, at)| at).min(), bot.guests.next_due, question];
    times.into_iter().flatten().min()
}

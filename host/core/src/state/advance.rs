//! What follows each input, and the one time at which the bot has to look again if none comes.

use std::sync::Arc;

use tokio::time::Instant;

use super::bot_state::{BotState, Effect, Plan};
use super::guests::Stage;
use super::resident::Resident;
use super::{comings, questions};
use crate::conversation::cycle::Demand;
use crate::mounts::mount::Mount;
use crate::ports::Write;
use crate::subsystems::budget::Bill;
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::subsystems::watchdog::stalled_event;
use crate::types::{AlarmKind, ConversationId, Error};

/// Makes every decision that can be made now. What needs the outside is left in `bot.effects`. Returns the deadline.
pub(crate) fn advance(bot: &mut BotState) -> Option<Instant> {
    loop {
        settle_journal(bot);
        follow_the_clock(bot);
        advance_conversations(bot);
        let have_guests_changed = comings::follow(bot);
        bot.has_changed |= have_guests_changed;
        tell_owners(bot);
        bot.effects.extend(bot.journal.begin(bot.commons.now.instant).map(Effect::Commit));
        if !(bot.commons.turns.take_moved() || have_guests_changed || bot.journal.has_more_to_settle()) {
            break;
        }
    }
    bot.has_changed |= bot.commons.health.take_changed();
    next_deadline(bot)
}

/// Batching, back-off, retries of the store, timers, questions, approvals, checks and sleep: all waiting is in this.
fn next_deadline(bot: &BotState) -> Option<Instant> {
    let Commons { now, health, models, .. } = &bot.commons;
    let timers = with_timers(bot).flat_map(|resident| {
        timer_owners(bot, resident).filter_map(|mount| resident.timers.next_deadline(&mount.terms.owner, *now))
    });
    let conversations = bot.residents().filter_map(|resident| resident.conversation.next_deadline());
    let others = [
        comings::next_deadline(bot),
        bot.journal.next_deadline(),
        bot.desk.next_deadline(),
        bot.next_tiding().map(|at| now.next_look_for(at)),
        models.next_deadline(),
        bot.watchdog.next_deadline(bot.main.bus(), health),
    ];
    timers.chain(conversations).chain(others.into_iter().flatten()).min()
}

fn advance_conversations(bot: &mut BotState) {
    let (is_paused, now, mut stores) = (bot.main.bus().is_paused(), bot.commons.now.instant, Vec::new());
    bot.guests.present.values_mut().for_each(|guest| guest.resident.bus_mut().follow_the_bot(is_paused, now));
    let guests = bot.guests.present.values_mut().map(|guest| &mut guest.resident);
    for resident in [&mut bot.main].into_iter().chain(guests) {
        resident.decide(&mut bot.commons, |conversation, commons| conversation.advance(commons));
        for demand in resident.conversation.take_demands() {
            match demand {
                Demand::Run(job, span) => bot.effects.push(Effect::Run(resident.stay.clone(), job, span)),
                Demand::Store(writes, bill) => stores.push((resident.stay.id.clone(), writes, bill)),
            }
        }
        bot.has_changed |= resident.conversation.take_moved();
        if resident.conversation.is_in_turn() {
            bot.last_active = now;
        }
    }
    for (id, writes, bill) in stores {
        store_for_conversation(bot, id, writes, bill.map(|bill| *bill));
    }
}

fn settle_journal(bot: &mut BotState) {
    loop {
        if let Some((then, stored)) = bot.journal.next_settled() {
            then(bot, stored.as_deref().map_err(Error::clone));
        } else if let Some(decide) = bot.journal.next_turn() {
            decide(bot);
        } else {
            return;
        }
    }
}

fn store_for_conversation(bot: &mut BotState, id: ConversationId, writes: Vec<Write>, bill: Option<Bill>) {
    let own = id.clone();
    let plan = Plan::new(writes, move |bot, receipts| {
        bot.in_conversation(&own, |conversation, commons| conversation.stored(receipts, commons));
    });
    let plan = bot.with_bill(plan, bill);
    bot.store(Manner::Insist, Ok(plan), move |bot, stored| {
        if stored.is_err() {
            bot.in_conversation(&id, |conversation, _| conversation.not_stored());
        }
    });
}

fn tell_owners(bot: &mut BotState) {
    let now = bot.commons.now.wall;
    if bot.next_tiding().is_some_and(|at| at <= now)
        && let Some((message, told)) = bot.herald.take_due(&bot.commons.health, now)
    {
        // Not waited for, since the trouble may be that nothing can be stored.
        bot.store(Manner::Once, Ok(Plan::new(vec![told], |_, _| ())), |_, _| ());
        bot.effects.push(Effect::TellOwners(message));
    }
}

/// The conversations whose timers may fire.
fn with_timers(bot: &BotState) -> impl Iterator<Item = &Resident> {
    let awake = bot.guests.present.values().filter(|guest| guest.stage == Stage::Awake).map(|guest| &guest.resident);
    let all = [&bot.main].into_iter().chain(awake);
    all.filter(|resident| bot.is_started && !bot.commons.is_closing && !resident.timers.is_empty())
}

fn timer_owners<'a>(bot: &'a BotState, resident: &'a Resident) -> impl Iterator<Item = &'a Arc<Mount>> {
    let company = bot.commons.company(&resident.stay.id);
    bot.roster().ready().filter_map(move |seat| company.get(&seat.terms().id).ok()).map(|seat| &seat.mount)
}

fn fire_timers(bot: &mut BotState) {
    let now = bot.commons.now;
    let mut due = Vec::new();
    for resident in with_timers(bot) {
        let is_due = |mount: &&Arc<Mount>| resident.timers.next_deadline(&mount.terms.owner, now) == Some(now.instant);
        due.extend(timer_owners(bot, resident).filter(is_due).map(|mount| (resident.stay.clone(), mount.clone())));
    }
    for (stay, mount) in due {
        let timer =
            bot.resident_mut(&stay.id).ok().and_then(|own| own.timers.begin_firing(&mount.terms.owner, now.wall));
        bot.effects.extend(timer.map(|timer| Effect::Fire(stay, mount, timer)));
    }
}

fn follow_the_clock(bot: &mut BotState) {
    let now = bot.commons.now;
    bot.commons.models.expire(now.instant);
    for id in bot.desk.expire(now.instant, bot.commons.is_closing) {
        questions::expire(bot, id);
    }
    fire_timers(bot);

    let is_checking = bot.watchdog.begin_check(now.instant);
    if is_checking {
        bot.watchdog.review_floods(bot.main.bus(), &mut bot.commons.health, now.instant);
        bot.review_caps();
    }
    if is_checking || bot.commons.health.has(AlarmKind::Delivery) {
        let is_explained = bot.commons.health.has(AlarmKind::Budget) || bot.desk.has_approvals();
        match stalled_event(bot.main.bus(), now.instant).filter(|_| !is_explained) {
            Some(stall) if is_checking => bot.watchdog.report_stall(stall, &mut bot.commons.health, now),
            Some(_) => {}
            None => bot.commons.health.clear(AlarmKind::Delivery),
        }
    }
}

//! What follows each input, and the one time at which the bot has to look again if none comes.

use std::sync::Arc;

use tokio::time::Instant;

use super::bot_state::{BotState, Effect, Plan};
use super::questions;
use crate::conversation::cycle::Demand;
use crate::mounts::mount::Mount;
use crate::ports::Write;
use crate::subsystems::budget::Bill;
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::subsystems::watchdog::stalled_event;
use crate::types::{AlarmKind, Error};

/// Makes every decision that can be made now. What needs the outside is left in `bot.effects`. Returns the deadline.
pub(crate) fn advance(bot: &mut BotState) -> Option<Instant> {
    loop {
        settle_journal(bot);
        follow_the_clock(bot);
        bot.conversation.advance(&mut bot.commons);
        for demand in bot.conversation.take_demands() {
            match demand {
                Demand::Run(job, span) => bot.effects.push(Effect::Run(job, span)),
                Demand::Store(writes, bill) => store_for_conversation(bot, writes, bill.map(|bill| *bill)),
            }
        }
        bot.effects.extend(bot.journal.begin(bot.commons.now.instant).map(Effect::Commit));
        if !bot.journal.has_more_to_settle() {
            break;
        }
    }
    bot.has_changed |= bot.conversation.take_moved() | bot.commons.health.take_changed();
    next_deadline(bot)
}

/// Batching, back-off, retries of the store, timers, questions, approvals and checks: all waiting is in this.
fn next_deadline(bot: &BotState) -> Option<Instant> {
    let Commons { now, health, models, .. } = &bot.commons;
    let timers = timer_owners(bot).filter_map(|mount| bot.timers.next_deadline(&mount.terms.owner, *now));
    let check = bot.watchdog.next_deadline(bot.bus(), health);
    let others = [
        bot.conversation.next_deadline(),
        bot.journal.next_deadline(),
        bot.desk.next_deadline(),
        models.next_deadline(),
        check,
    ];
    timers.chain(others.into_iter().flatten()).min()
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

fn store_for_conversation(bot: &mut BotState, writes: Vec<Write>, bill: Option<Bill>) {
    let plan = Plan::new(writes, |bot, receipts| bot.conversation.stored(receipts, &bot.commons));
    bot.store(Manner::Insist, Ok(BotState::with_bill(plan, bill)), |bot, stored| {
        if stored.is_err() {
            bot.conversation.not_stored();
        }
    });
}

/// The mounts whose timers may fire.
fn timer_owners(bot: &BotState) -> impl Iterator<Item = &Arc<Mount>> {
    bot.roster().ready().filter(|_| bot.is_started && !bot.commons.is_closing).map(|seat| &seat.mount)
}

fn follow_the_clock(bot: &mut BotState) {
    let now = bot.commons.now;
    bot.commons.models.expire(now.instant);
    for id in bot.desk.expire(now.instant, bot.commons.is_closing) {
        questions::expire(bot, id);
    }
    for mount in timer_owners(bot).cloned().collect::<Vec<_>>() {
        bot.effects
            .extend(bot.timers.begin_firing(&mount.terms.owner, now.wall).map(|timer| Effect::Fire(mount, timer)));
    }

    let is_checking = bot.watchdog.begin_check(now.instant);
    if is_checking {
        bot.watchdog.review_floods(&bot.conversation.scene().bus, &mut bot.commons.health, now.instant);
        bot.review_caps();
    }
    if is_checking || bot.commons.health.has(AlarmKind::Delivery) {
        let is_explained = bot.commons.health.has(AlarmKind::Budget) || bot.desk.has_approvals();
        match stalled_event(bot.bus(), now.instant).filter(|_| !is_explained) {
            Some(stall) if is_checking => bot.watchdog.report_stall(stall, &mut bot.commons.health, now),
            Some(_) => {}
            None => bot.commons.health.clear(AlarmKind::Delivery),
        }
    }
}

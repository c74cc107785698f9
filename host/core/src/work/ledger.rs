//! Reads the ledger for the budget, which cannot wait for the store itself.

use chrono::Datelike;

use crate::ports::{Write, load};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::budget::{Reservation, Standing, Totals};
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::types::{CORE, ModelFacts, Result, Undo, keys, zoned};

/// Gives the budget today's sums.
pub(super) async fn read_totals(link: &Link) -> Result<()> {
    loop {
        let (version, zone) = link.until(|bot| Some((bot.journal.ledger_version()?, bot.commons.settings.zone))).await;
        let date = zoned(link.now().wall, zone).date_naive();
        let days = link.ports.store.usage_days(zone, date.with_day(1).unwrap_or(date), date).await?;
        let totals = Totals::of(date, zone, &days);
        let is_current = move |bot: &BotState| bot.journal.ledger_version() == Some(version);
        if link
            .remote
            .ask_quietly(move |bot| is_current(bot).then(|| bot.commons.budget.set_totals(totals)))
            .await?
            .is_some()
        {
            return Ok(());
        }
    }
}

/// How the bot stands under each cap.
pub(crate) async fn standings(link: &Link) -> Result<Vec<Standing>> {
    loop {
        match link.read(|bot| bot.standings(link.now().wall)) {
            Some(standings) => return Ok(standings),
            None => read_totals(link).await?,
        }
    }
}

pub(crate) async fn review_caps(link: &Link) {
    if read_totals(link).await.is_ok() {
        link.remote.tell_quietly(BotState::review_caps);
    }
}

/// The room is the caller's until the `Undo` is dropped.
pub(super) async fn reserve(link: &Link, id: u64, facts: &ModelFacts, input: u64) -> Result<(Reservation, Undo)> {
    let release = link.remote.on_drop(move |bot| bot.commons.budget.release(id));
    loop {
        let facts = facts.clone();
        let offer = link.remote.ask_quietly(move |bot| {
            let Commons { budget, settings, now, .. } = &mut bot.commons;
            Some(
                budget.offer(settings, &facts, input, now.wall)?.inspect(|reservation| budget.reserve(id, reservation)),
            )
        });
        match offer.await? {
            Some(reservation) => return Ok((reservation?, release)),
            None => read_totals(link).await?,
        }
    }
}

/// Moves attempts that never got their row into the ledger, at their estimates.
pub(crate) async fn close_open_attempts(link: &Link) -> Result<()> {
    let (store, mut writes) = (&*link.ports.store, Vec::new());
    for key in store.keys(CORE.into(), keys::OPEN_ATTEMPT.into()).await? {
        writes.extend([Write::Usage(load(store, &key).await?), Write::forget(&key)]);
    }
    if writes.is_empty() { Ok(()) } else { link.remote.store(Manner::Last, |_| Ok(Plan::new(writes, |_, _| ()))).await }
}

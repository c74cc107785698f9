//! Reads the ledger for the budget, which cannot wait for the store itself.

use chrono::Datelike;

use crate::ports::{Write, load};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::budget::{Refusal, Reservation, Standing, Totals};
use crate::subsystems::commons::Commons;
use crate::subsystems::journal::Manner;
use crate::types::usage::UsageRow;
use crate::types::{CORE, ConversationId, Error, Halted, ModelFacts, Result, Undo, keys, zoned};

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

/// Why there is no reservation, by whom it concerns.
pub(super) enum Unreserved {
    Bot(Error),
    Conversation(Error),
}

/// The room is the caller's until the `Undo` is dropped. It waits for what other conversations have only reserved.
pub(super) async fn reserve(
    link: &Link,
    id: u64,
    facts: &ModelFacts,
    input: u64,
) -> Result<(Reservation, Undo), Unreserved> {
    let release = link.remote.on_drop(move |bot| bot.commons.budget.release(id));
    let halted = |why: Halted| Unreserved::Conversation(why.into());
    loop {
        let (facts, payer) = (facts.clone(), link.id().clone());
        let offer = link.remote.ask_quietly(move |bot| {
            let outlay = bot.resident(&payer).map(|own| own.session().outlay.clone()).unwrap_or_default();
            let Commons { budget, settings, now, .. } = &mut bot.commons;
            let offer = budget.offer(settings, &facts, input, (&payer, &outlay), now.wall)?;
            Some((offer.inspect(|reservation| budget.reserve(id, payer, reservation)), budget.releases))
        });
        match offer.await.map_err(halted)? {
            Some((Ok(reservation), _)) => return Ok((reservation, release)),
            Some((Err(Refusal::Cap(why)), _)) => return Err(Unreserved::Bot(why)),
            Some((Err(Refusal::Share(why)), _)) => return Err(Unreserved::Conversation(why)),
            Some((Err(Refusal::Crowded), releases)) => {
                let released = link.until(|bot| (bot.commons.budget.releases != releases).then_some(()));
                link.stay.closing.run_until_cancelled(released).await.ok_or(Halted).map_err(halted)?;
            }
            None => read_totals(link).await.map_err(Unreserved::Bot)?,
        }
    }
}

/// Moves attempts that never got their row into the ledger, at their estimates: a guest's, or for `main` all.
pub(crate) async fn close_open_attempts(link: &Link) -> Result<()> {
    let (store, mut writes) = (&*link.ports.store, Vec::new());
    for key in store.keys(ConversationId::MAIN, CORE.into(), keys::OPEN_ATTEMPT.into()).await? {
        let row: Box<UsageRow> = load(store, &key).await?;
        if link.id().is_main() || row.conversation == *link.id() {
            writes.extend([Write::Usage(row), Write::forget(&key)]);
        }
    }
    if writes.is_empty() { Ok(()) } else { link.remote.store(Manner::Last, |_| Ok(Plan::new(writes, |_, _| ()))).await }
}

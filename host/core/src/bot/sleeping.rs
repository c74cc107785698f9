//! Puts a whole bot to sleep.

use std::time::Duration;

use tokio::time::{sleep, sleep_until, timeout};

use super::closing;
use crate::state::bot_state::BotState;
use crate::state::idleness::{is_idle, wake_at};
use crate::state::link::Link;
use crate::types::{Millis, Slumber};
use crate::work::prefix::keep_prefix;

const TIME_FOR_GUESTS: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(200);

pub(super) fn idle_since(link: &Link) -> Option<Millis> {
    let since = link.read(|bot| is_idle(bot).then_some(bot.last_active)).filter(|_| link.calls.is_empty())?;
    Some(link.now().wall - since.elapsed().as_millis() as Millis)
}

pub(super) async fn until_idle(link: &Link) {
    let idle_at = |bot: &BotState| is_idle(bot).then(|| bot.last_active + bot.commons.settings.guests.sleep_after);
    loop {
        let at = link.until(idle_at).await;
        tokio::select! {
            biased;
            () = link.until(|bot| (idle_at(bot) != Some(at)).then_some(())) => {}
            () = sleep_until(at) => match link.calls.is_empty() {
                true => return,
                false => sleep(LOOK_AGAIN).await,
            },
        }
    }
}

pub(super) async fn fall_asleep(link: &Link) -> Option<Slumber> {
    idle_since(link)?;
    link.remote.ask_quietly(|bot| is_idle(bot).then(|| bot.guests.ask_all_to_leave())).await.ok()??;
    let is_alone = |bot: &BotState| bot.guests.present.is_empty() && is_idle(bot);
    timeout(TIME_FOR_GUESTS, link.until(|bot| is_alone(bot).then_some(()))).await.ok()?;
    if let Some(kept) = keep_prefix(link).await {
        link.remote.write(vec![kept]).await.ok()?;
    }
    let hub = link.hub.clone();
    let close = move |bot: &mut BotState| {
        // Its mounts will be gone when the time is worked out.
        let owners: Vec<_> = bot.roster().ready().map(|seat| seat.terms().owner.clone()).collect();
        (is_alone(bot) && hub.calls.is_empty()).then(|| bot.begin_closing()).map(|()| owners)
    };
    let owners = link.remote.ask(close).await.ok()??;
    for report in closing::shut_down(link, true).await {
        report.failure.iter().for_each(|why| tracing::warn!(mount = report.id, "it did not stop cleanly: {why}"));
    }
    Some(Slumber { wake_at: link.read(|bot| wake_at(bot, &owners)) })
}

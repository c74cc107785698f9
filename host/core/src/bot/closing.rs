//! Shuts a bot down.

use std::time::Duration;

use tokio::time::timeout;

use super::mounting;
use crate::mounts::stay::Stay;
use crate::state::bot_state::{BotState, Plan};
use crate::state::hub::Shutdown;
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{CORE, StopReport};
use crate::work::ledger::close_open_attempts;
use crate::work::open_round::close_open_round;

pub(super) const DRAIN: Duration = Duration::from_secs(1);

/// Ends the conversations, closes their open calls, and stops every plugin. Reports those that have something to say.
pub(super) async fn shut_down(link: &Link, is_for_sleep: bool) -> Vec<StopReport> {
    let (Stay { closing, abandoned, tasks, .. }, Shutdown { sealed, over }) = (&*link.stay, &link.shutdown);
    let conversation_ended = || link.until(|bot| bot.residents().all(|own| own.conversation.has_ended()).then_some(()));
    let mut reports = Vec::new();
    link.remote.tell(BotState::begin_closing);
    closing.cancel();
    if timeout(DRAIN, conversation_ended()).await.is_err() {
        abandoned.cancel();
        let _or_it_never_will = timeout(DRAIN, conversation_ended()).await;
        let _all_have_had_their_try = link.remote.write(Vec::new()).await;
        // A guest's is closed when they next wake.
        if let Err(why) = close_open_round(link).await {
            reports.push(StopReport::failed(CORE, why.context("closing the open round")));
        }
    }
    if !is_for_sleep {
        tracing::info!(bot = link.name, "its loop has ended; stopping its plugins");
    }
    reports.extend(mounting::stop_all(link).await);

    link.remote.tell(|bot| bot.journal.seal());
    tasks.close();
    sealed.cancel();
    let _late = timeout(DRAIN, tasks.wait()).await;
    let _all_are_stored = link.remote.store(Manner::Last, |_| Ok(Plan::done(()))).await;
    if let Err(why) = close_open_attempts(link).await {
        reports.push(StopReport::failed(CORE, why.context("writing the ledger")));
    }
    over.cancel();
    link.task_ended().await;
    reports
}

//! Shuts a bot down.

use std::time::Duration;

use tokio::time::timeout;

use super::mounting;
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::{Link, Shutdown};
use crate::subsystems::journal::Manner;
use crate::types::{CORE, StopReport};
use crate::work::ledger::close_open_attempts;
use crate::work::open_round::close_open_round;

const DRAIN: Duration = Duration::from_secs(1);

/// Ends the conversation, closes its open calls, and stops every plugin. Reports those that have something to say.
pub(super) async fn shut_down(link: &Link) -> Vec<StopReport> {
    let Shutdown { closing, abandoned, sealed, over } = &link.shutdown;
    let conversation_ended = || link.until(|bot| bot.conversation.has_ended().then_some(()));
    let mut reports = Vec::new();
    link.remote.tell(BotState::begin_closing);
    closing.cancel();
    if timeout(DRAIN, conversation_ended()).await.is_err() {
        abandoned.cancel();
        let _or_it_never_will = timeout(DRAIN, conversation_ended()).await;
        let _all_have_had_their_try = link.remote.write(Vec::new()).await;
        if let Err(why) = close_open_round(link).await {
            reports.push(StopReport::failed(CORE, why.context("closing the open round")));
        }
    }
    tracing::info!(bot = link.name, "its loop has ended; stopping its plugins");
    reports.extend(mounting::stop_all(link).await);

    link.remote.tell(|bot| bot.journal.seal());
    link.tasks.close();
    sealed.cancel();
    let _late = timeout(DRAIN, link.tasks.wait()).await;
    let _all_are_stored = link.remote.store(Manner::Last, |_| Ok(Plan::done(()))).await;
    if let Err(why) = close_open_attempts(link).await {
        reports.push(StopReport::failed(CORE, why.context("writing the ledger")));
    }
    over.cancel();
    link.task_ended().await;
    reports
}

//! The bot's one task. It takes inputs, lets the state decide, starts what that asks for, and sleeps until the next
//! input or the state's next deadline.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use crate::conversation::job::Job;
use crate::ports::Store;
use crate::state::advance::advance;
use crate::state::bot_state::{BotState, Effect};
use crate::state::link::Link;
use crate::state::remote::Command;
use crate::types::{Error, Receipt, Result, Update};
use crate::work::jobs::run_job;
use crate::work::ledger;
use crate::work::timers::fire_timer;

/// So many commands are taken before the state decides again.
const COMMANDS_AT_ONCE: usize = 256;

type Commit = BoxFuture<'static, Result<Vec<Receipt>>>;

/// Others hold only receivers of `state` and a `StoreReader`, so they can read both but change neither.
pub(super) async fn drive(
    link: Arc<Link>,
    store: Arc<dyn Store>,
    state: watch::Sender<BotState>,
    mut commands: mpsc::UnboundedReceiver<Command>,
) {
    let (mut commit, mut deadline): (Option<Commit>, Option<Instant>) = (None, None);
    loop {
        let mut inputs: Vec<Command> = Vec::new();
        tokio::select! {
            biased;
            () = link.shutdown.over.cancelled() => break,
            Some(answer) = OptionFuture::from(commit.as_mut()) => {
                commit = None;
                inputs.push(Box::new(|bot| bot.committed(answer)));
            }
            Some(command) = commands.recv() => inputs.push(command),
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => {}
        }
        inputs.extend(std::iter::from_fn(|| commands.try_recv().ok()).take(COMMANDS_AT_ONCE));

        let (mut effects, mut has_changed) = (Vec::new(), false);
        state.send_modify(|bot| {
            bot.commons.now = link.now();
            inputs.into_iter().for_each(|input| _ = guarded(bot, input));
            // After a panic the conversation is halted, and the writes that wait still have to be begun.
            deadline = (0..2).find_map(|_| guarded(bot, advance)).flatten();
            (effects, has_changed) = (std::mem::take(&mut bot.effects), std::mem::take(&mut bot.has_changed));
        });
        effects.into_iter().for_each(|effect| start(&link, store.clone(), effect, &mut commit));
        if has_changed {
            link.publish(Update::Changed);
        }
    }
    // Whoever still waits for an answer learns that none will come.
    drop((commands, commit, store, link));
    state.send_modify(BotState::drop_waiters);
}

fn start(link: &Arc<Link>, store: Arc<dyn Store>, effect: Effect, commit: &mut Option<Commit>) {
    let own = link.clone();
    match effect {
        Effect::Commit(writes) => {
            let committing = AssertUnwindSafe(async move { store.commit(writes).await }).catch_unwind();
            let as_error = |panic: Box<dyn Any + Send>| Err(Error::failed(panic_message(&*panic)));
            *commit = Some(Box::pin(async move { committing.await.unwrap_or_else(as_error) }));
        }
        Effect::Run(job, span) => drop(link.spawn(run_and_report(own, job).instrument(span))),
        Effect::Fire(mount, timer) => {
            link.spawn(async move { own.shutdown.closing.run_until_cancelled(fire_timer(&own, &mount, timer)).await });
        }
        Effect::ReadTotals => {
            link.spawn(async move { own.shutdown.closing.run_until_cancelled(ledger::review_caps(&own)).await });
        }
    }
}

async fn run_and_report(link: Arc<Link>, job: Job) {
    let was_round = matches!(job, Job::Round(_));
    let running = AssertUnwindSafe(run_job(&link, job)).catch_unwind();
    let done = match link.shutdown.abandoned.run_until_cancelled(running).await {
        Some(Ok(done)) => done.ok(),
        Some(Err(panic)) => {
            let why = panic_message(&*panic).to_owned();
            link.remote.tell(move |bot| bot.crash(&why));
            None
        }
        None => None,
    };
    link.remote.tell_quietly(move |bot| bot.conversation.done(done, was_round, &mut bot.commons));
}

/// A panic halts the conversation, and not the task, so that events are still kept and the operator is told.
fn guarded<T>(bot: &mut BotState, input: impl FnOnce(&mut BotState) -> T) -> Option<T> {
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| input(bot)));
    outcome.inspect_err(|panic| bot.crash(panic_message(&**panic))).ok()
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}

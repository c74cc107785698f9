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

use super::guests;
use crate::conversation::job::Job;
use crate::ports::Store;
use crate::state::advance::advance;
use crate::state::bot_state::{BotState, Effect};
use crate::state::link::Link;
use crate::state::remote::Command;
use crate::types::{Error, Receipt, Result, Update};
use crate::work::jobs::run_job;
use crate::work::ledger;
use crate::work::letters::tell_owners;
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
        Effect::Run(stay, job, span) => drop(stay.spawn(run_and_report(link.with(stay.clone()), job).instrument(span))),
        Effect::Fire(stay, mount, timer) => {
            until_closing(link.with(stay), |link| async move { fire_timer(&link, &mount, timer).await });
        }
        Effect::ReadTotals => until_closing(own, |link| async move { ledger::review_caps(&link).await }),
        Effect::ReadDue => until_closing(own, |link| async move { guests::read_due(&link).await }),
        Effect::Wake { stay, through } => {
            until_closing(link.with(stay), move |link| async move { guests::wake(&link, through).await });
        }
        // It waits for the guest's tasks, so it cannot be one of them.
        Effect::Sleep { stay, is_in_order } => {
            let span = stay.span.clone();
            link.spawn(guests::put_to_sleep(link.with(stay), is_in_order).instrument(span));
        }
        Effect::TellOwners(message) => until_closing(own, |link| async move { tell_owners(&link, message).await }),
    }
}

fn until_closing<F: Future<Output = ()> + Send + 'static>(link: Arc<Link>, work: impl FnOnce(Arc<Link>) -> F) {
    link.spawn(link.stay.closing.clone().run_until_cancelled_owned(work(link.clone())));
}

async fn run_and_report(link: Arc<Link>, job: Job) {
    let was_round = matches!(job, Job::Round(_));
    let running = AssertUnwindSafe(run_job(&link, job)).catch_unwind();
    let done = match link.stay.abandoned.run_until_cancelled(running).await {
        Some(Ok(done)) => done.ok(),
        Some(Err(panic)) => {
            let (id, why) = (link.id().clone(), panic_message(&*panic).to_owned());
            link.remote.tell(move |bot| bot.crash(&id, &why));
            None
        }
        None => None,
    };
    let id = link.id().clone();
    link.remote.tell_quietly(move |bot| bot.in_conversation(&id, |own, commons| own.done(done, was_round, commons)));
}

/// A panic halts the conversation that was being decided for, or else `main`, and not the task, so that events
/// are still kept and the operator is told.
fn guarded<T>(bot: &mut BotState, input: impl FnOnce(&mut BotState) -> T) -> Option<T> {
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| input(bot)));
    let crash = |panic: &Box<dyn Any + Send>| {
        let at_fault = std::mem::take(&mut bot.commons.health.about);
        bot.crash(&at_fault, panic_message(&**panic));
    };
    outcome.inspect_err(crash).ok()
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}

use super::stamp::stamp_push;
use crate::mounts::mount::Mount;
use crate::ports::Timer;
use crate::state::link::Link;
use crate::state::timers;
use crate::subsystems::journal::Manner;
use crate::types::{Errand, NewEvent, WakeUp};

/// Calls a plugin for its timer, and stores what it answers. After a failure the timer is tried again later.
pub(crate) async fn fire_timer(link: &Link, mount: &Mount, timer: Timer) {
    let fired = async {
        let ticket = link.open_call(mount, Errand::default());
        let WakeUp { events, again } =
            mount.hook(ticket.finishing(mount.plugin.timer_due(timer.clone(), ticket.handle.clone()))).await?;
        let events = events.into_iter().map(|event| NewEvent { durable: true, ..event }).collect();
        let push = stamp_push(link, &mount.terms, Some(&ticket.handle), events).await?;
        let (conversation, of, timer) = (link.id().clone(), mount.terms.clone(), timer.clone());
        link.remote
            .on_behalf_of(&mount.terms)
            .store(Manner::InTurn, move |bot| timers::fired(bot, (conversation, &of), timer, again, push))
            .await
    };
    let failure = fired.await.err();
    if let Some(why) = &failure {
        tracing::warn!(mount = &*mount.terms.id, "the timer {:?} failed and will be tried again: {why}", timer.id);
    }
    let (id, owner, failed) = (link.id().clone(), mount.terms.owner.clone(), failure.map(|_| timer));
    link.remote.tell_quietly(move |bot| {
        let now = bot.commons.now.wall;
        timers::change(bot, &id, |timers| timers.end_firing(&owner, failed, now));
    });
}

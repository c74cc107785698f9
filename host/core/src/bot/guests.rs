//! Wakes a guest, and puts one to sleep, as `state/comings.rs` has decided.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::closing::DRAIN;
use super::{mounting, restoring};
use crate::mounts::mount::Occupant;
use crate::ports::{Due, Persona};
use crate::state::bot_state::BotState;
use crate::state::guests::Stage;
use crate::state::link::Link;
use crate::types::{AlarmKind, ConversationId, Cursor, Error, Moment, MountSpec, PERSONA, Result, limits};
use crate::work::ledger::close_open_attempts;
use crate::work::prefix::keep_prefix;

/// A guest whose Persona does not start stays this long, so that whoever waits is told, and is then tried again.
const WITHOUT_PERSONA: Duration = Duration::from_secs(30);

pub(super) async fn read_due(link: &Link) {
    let Ok(Due { now, next }) = link.insist_on(|| link.ports.store.due(link.now().wall)).await else { return };
    link.remote.tell_quietly(move |bot| {
        bot.guests.is_asking_store = false;
        bot.guests.expect_at(next);
        now.into_iter().for_each(|id| bot.guests.call_up(id));
    });
}

/// Its events up to `through` are read from the store, but for those that have been kept for it.
pub(super) async fn wake(link: &Arc<Link>, through: Cursor) {
    let id = link.id().clone();
    let outcome = match owners_persona(link).await {
        Ok((persona, spec)) => match restore(link, &spec, through).await {
            Ok(Some(moments)) => Some(start_persona(link, &*persona, spec).await.map(|()| moments)),
            Ok(None) => return link.remote.tell(move |bot| bot.guests.give_up_on(&id, false)),
            Err(why) => {
                let message = format!("the conversation {id} could not be read, and is tried again later: {why}");
                let id = id.clone();
                link.remote
                    .tell(move |bot| bot.in_conversation(&id, |_, commons| commons.raise(AlarmKind::Crashed, message)));
                None
            }
        },
        Err(why) => {
            tracing::warn!("it cannot wake yet: {why}");
            None
        }
    };
    link.remote.tell(move |bot| match outcome {
        Some(started) => open(bot, &id, started),
        None => bot.guests.give_up_on(&id, true),
    });
}

/// It may be in the middle of being replaced.
async fn owners_persona(link: &Link) -> Result<(Arc<dyn Persona>, MountSpec)> {
    let ready = link.until(|bot| bot.roster().get(PERSONA).ok().map(|seat| (seat.mount.clone(), seat.present_spec())));
    let gone = |_| Error::unavailable("the bot has no Persona that runs");
    let (mount, spec) = timeout(limits::STOP + limits::HOOK, ready).await.map_err(gone)?;
    mount.settled().await;
    Ok((mount.persona()?, spec))
}

/// None if the guest has been forgotten meanwhile.
async fn restore(link: &Link, persona: &MountSpec, through: Cursor) -> Result<Option<Vec<Moment>>> {
    if link.ports.store.name_of(link.id().clone()).await?.is_none() {
        return Ok(None);
    }
    restoring::restore(link, &persona.plugin, true).await?;
    let kept: HashSet<Cursor> = link.read(|bot| {
        let arrived = bot.guests.present.get(link.id()).into_iter().flat_map(|guest| &guest.arrived);
        arrived.flat_map(|(item, _)| item.cursors()).copied().collect()
    });
    restoring::requeue(link, true, |cursor| cursor <= through && !kept.contains(&cursor)).await.map(Some)
}

async fn start_persona(link: &Arc<Link>, owners: &dyn Persona, spec: MountSpec) -> Result<()> {
    mounting::start(link, Occupant::Persona(owners.for_guest(link.id()).await?), spec).await
}

fn open(bot: &mut BotState, id: &ConversationId, started: Result<Vec<Moment>>) {
    let Some(guest) = bot.guests.present.get_mut(id).filter(|guest| guest.stage == Stage::Waking) else { return };
    (guest.stage, guest.was_awake) = (Stage::Awake, true);
    guest.leave_at = started.is_err().then(|| bot.commons.now.instant + WITHOUT_PERSONA);
    if bot.is_started {
        guest.resident.conversation.start();
    }
    let arrived = std::mem::take(&mut guest.arrived);
    let mut moments = started.unwrap_or_else(|why| {
        tracing::error!("the Persona did not start for a guest: {why}");
        Vec::new()
    });
    moments.extend(arrived.into_iter().flat_map(|(item, text)| bot.queue_quietly(id, item, &text)));
    bot.in_conversation(id, |conversation, commons| {
        conversation.bus_mut().put_in_order();
        commons.health.clear_own(AlarmKind::Crashed);
    });
    moments.into_iter().for_each(|moment| bot.commons.company(id).tell_persona(moment));
}

pub(super) async fn put_to_sleep(link: Arc<Link>, is_in_order: bool) {
    let (stay, id) = (&link.stay, link.id().clone());
    let kept = if is_in_order { stay.closing.run_until_cancelled(keep_prefix(&link)).await.flatten() } else { None };
    stay.closing.cancel();
    let has_ended =
        || link.until(|bot| bot.resident(&id).ok().is_none_or(|own| own.conversation.has_ended()).then_some(()));
    if timeout(DRAIN, has_ended()).await.is_err() {
        stay.abandoned.cancel();
        link.shutdown.sealed.run_until_cancelled(has_ended()).await;
    }
    let persona = link.read(|bot| bot.roster().persona_of(&id).map(|seat| seat.mount.clone()));
    if let Some(persona) = persona.filter(|_| !link.read(|bot| bot.commons.is_closing))
        && let Some(why) = mounting::stop(&link, &persona).await.failure
    {
        tracing::warn!("its Persona did not stop cleanly: {why}");
    }
    stay.tasks.close();
    link.shutdown.sealed.run_until_cancelled(stay.tasks.wait()).await;
    // The next stay reads what this one wrote, so all of that must have had its try. Losing these two costs little.
    let progress = link.read_own(|own, _| own.conversation.parting_write()).ok().filter(|_| is_in_order);
    let _tried = link.remote.write(kept.into_iter().chain(progress.flatten()).collect()).await;
    if !is_in_order && let Err(why) = close_open_attempts(&link).await {
        tracing::warn!("a call that was cut short is put on the ledger at the next start: {why}");
    }
    link.remote.tell(move |bot| bot.guests.note_left(&id));
}

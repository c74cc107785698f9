//! Starts, hides, stops and replaces mounts. Watchers are told at the end, since no plugin would answer halfway.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::join_all;

use crate::capability::handle::MountHandle;
use crate::mounts::mount::{Mount, Occupant};
use crate::mounts::tenancy::Tenancy;
use crate::mounts::terms::Terms;
use crate::ports::{Persona, Plugin, Write, load};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::state::remote::Remote;
use crate::state::{questions, timers};
use crate::subsystems::journal::Manner;
use crate::types::{
    ConversationId, Cursor, Halted, MountSpec, PERSONA, Receipt, Result, StopReport, Undo, WorldChange, keys,
};
use crate::work::mail::carry_mail;
use crate::work::prefix::describe;

/// Gives out the mounts' serials.
static MOUNTS: AtomicU64 = AtomicU64::new(0);

/// Ends a mount and frees its id when it is dropped, so also if the work of starting or stopping it is dropped halfway.
fn release(remote: &Remote, terms: &Terms) -> Undo {
    let (remote, ended, serial) = (remote.clone(), terms.ended.clone(), terms.serial);
    Undo::new(move || {
        ended.cancel();
        remote.tell_quietly(move |bot| bot.commons.roster.vacate(serial));
    })
}

pub(super) async fn start(link: &Arc<Link>, occupant: Occupant, spec: MountSpec) -> Result<()> {
    let terms = Terms::new(
        spec,
        link.id().clone(),
        MOUNTS.fetch_add(1, Ordering::Relaxed),
        link.shutdown.sealed.child_token(),
        link.ports.clock.clone(),
    );
    let (mount, mail) = Mount::new(terms, occupant);
    let (release, seated) = (release(&link.remote, &mount.terms), mount.clone());
    let seat = |bot: &mut BotState| {
        if bot.commons.is_closing { Err(Halted.into()) } else { bot.commons.roster.take_seat(seated) }
    };
    link.remote.ask_quietly(seat).await??;
    mount.terms.set_tenancy(take_tenancy(link, &mount.terms.spec).await?);
    let started = async {
        let host = Arc::new(MountHandle::new(link, &mount.terms));
        mount.hook(mount.plugin.start(host)).await.map_err(|why| why.context("it did not start"))?;
        describe(link, &mount).await.map_err(|why| why.context("it gave no usable description"))?;
        let terms = mount.terms.clone();
        link.remote.ask(move |bot| bot.commons.roster.make_ready(&terms)).await?
    };
    if let Err(why) = started.await {
        stop(link, &mount).await;
        return Err(why);
    }
    release.dismiss();
    link.spawn(carry_mail(link.clone(), mount, mail));
    Ok(())
}

/// Records that the id is this plugin's from the next event on.
async fn take_tenancy(link: &Link, MountSpec { id, plugin, .. }: &MountSpec) -> Result<Tenancy> {
    let (store, key) = (&*link.ports.store, format!("{}{id}", keys::TENANTS));
    let mut tenants: Vec<(String, Cursor)> = load(store, &key).await?;
    match tenants.last() {
        // A guest's Persona follows `main`'s, which keeps this record.
        _ if !link.id().is_main() => {}
        Some((last, _)) if last == plugin => {}
        Some(_) => {
            // The last one's pushes may still be on their way to the store.
            link.remote.write(Vec::new()).await?;
            tenants.push((plugin.clone(), store.latest().await? + 1));
            link.remote.write(vec![Write::save(&key, &tenants)]).await?;
        }
        // Not waited for, so that a start needs neither a sync nor room on the disk. It precedes any push.
        None => {
            let first = Plan::new(vec![Write::save(&key, &[(plugin, 0)])], |_, _| ());
            link.remote.tell_quietly(|bot| bot.store(Manner::Once, Ok(first), |_, _| ()));
        }
    }
    Ok(Tenancy::among(&tenants, plugin))
}

pub(super) async fn stop(link: &Link, mount: &Mount) -> StopReport {
    let (release, terms) = (release(&link.remote, &mount.terms), mount.terms.clone());
    let _is_gone =
        link.remote.ask_quietly(move |bot| bot.commons.roster.seat_mut(&terms).map(|seat| seat.is_ready = false)).await;
    let report = mount.stop().await;
    drop(release);
    let _id_is_free = link.remote.ask_quietly(|_| ()).await;
    report
}

pub(super) async fn stop_all(link: &Link) -> Vec<StopReport> {
    let mounts: Vec<_> = link.read(|bot| bot.roster().all().map(|seat| seat.mount.clone()).collect());
    let mut reports = join_all(mounts.iter().map(|mount| stop(link, mount))).await;
    reports.retain(|report| report.failure.is_some() || !report.checks.is_empty());
    reports
}

async fn announce(link: &Link, id: &str, change: WorldChange) {
    let id = id.to_owned();
    let _has_ended = link.remote.ask(move |bot| bot.announce(&id, change)).await;
}

fn world(link: &Link, id: &str) -> Result<Arc<Mount>> {
    MountSpec::check_id(id)?;
    link.mount(id)
}

pub(super) async fn mount_world(link: &Arc<Link>, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
    MountSpec::check_id(&spec.id)?;
    let id = spec.id.clone();
    start(link, Occupant::World(plugin), spec).await?;
    announce(link, &id, WorldChange::Mounted).await;
    Ok(())
}

pub(super) async fn remount_world(link: &Arc<Link>, plugin: Arc<dyn Plugin>, spec: MountSpec) -> Result<()> {
    let id = spec.id.clone();
    let Ok(old) = link.mount(&id) else { return mount_world(link, plugin, spec).await };
    if let Some(why) = stop(link, &old).await.failure {
        tracing::warn!(mount = id, "it did not stop cleanly: {why}");
    }
    let started = start(link, Occupant::World(plugin), spec).await;
    announce(link, &id, if started.is_ok() { WorldChange::Restarted } else { WorldChange::Unmounted }).await;
    started
}

pub(super) async fn stop_world(link: &Link, id: &str) -> Option<StopReport> {
    let mount = world(link, id).ok()?;
    let report = stop(link, &mount).await;
    announce(link, id, WorldChange::Unmounted).await;
    Some(report)
}

pub(super) async fn unmount_world(link: &Link, id: &str) -> Result<StopReport> {
    MountSpec::check_id(id)?;
    let running = link.mount(id).ok();
    let mut report = match &running {
        Some(mount) => stop(link, mount).await,
        None => StopReport { id: id.into(), failure: None, checks: Vec::new() },
    };
    let (removal, mount) = (timers::remove_all_of(id), id.to_owned());
    let timers = link.remote.store(Manner::InTurn, |_| Ok(removal)).await;
    let withdrawal = move |bot: &mut BotState| Ok(questions::withdraw_all(bot, |question| question.mount == mount));
    let questions = link.remote.store(Manner::InTurn, withdrawal).await;
    if let Err(why) = timers.and(questions).and(store_visibility(link, id, true).await) {
        report.failure.get_or_insert(why.context("forgetting its timers, questions and visibility").message);
    }
    if running.is_some() {
        announce(link, id, WorldChange::Unmounted).await;
    }
    Ok(report)
}

pub(super) async fn set_visible(link: &Link, id: &str, visible: bool) -> Result<()> {
    world(link, id)?;
    if store_visibility(link, id, visible).await? {
        announce(link, id, if visible { WorldChange::Shown } else { WorldChange::Hidden }).await;
    }
    Ok(())
}

/// Returns whether that changed anything.
async fn store_visibility(link: &Link, id: &str, visible: bool) -> Result<bool> {
    let id = id.to_owned();
    let plan = move |bot: &mut BotState| {
        let mut hidden = bot.roster().hidden.clone();
        if !(if visible { hidden.remove(&id) } else { hidden.insert(id) }) {
            return Ok(Plan::done(false));
        }
        Ok(Plan::new(vec![Write::save(keys::HIDDEN, &hidden)], |bot, _| {
            bot.commons.roster.hidden = hidden;
            true
        }))
    };
    link.remote.store(Manner::InTurn, plan).await
}

/// Only the Persona that set a gate knows when to clear it, so the gate goes with it.
pub(super) fn new_persona(conversation: &ConversationId, plugin: &str) -> Vec<Write> {
    vec![Write::save_in(conversation, keys::PERSONA, &plugin), Write::forget_in(conversation, keys::GATE)]
}

pub(super) async fn replace_persona(link: &Arc<Link>, new: Arc<dyn Persona>, spec: MountSpec) -> Result<()> {
    let plugin = spec.plugin.clone();
    let old = link.read(|bot| {
        bot.forks.cancel(|fork| fork.conversation.is_main());
        bot.roster().get(PERSONA).ok().map(|seat| (seat.mount.clone(), seat.present_spec()))
    });
    if let Some((old, _)) = &old {
        stop(link, old).await;
    }
    let started = start(link, Occupant::Persona(new), spec).await;
    link.remote.tell_quietly(|bot| bot.guests.ask_all_to_leave());
    match old {
        Some((old, spec)) if started.is_err() => start(link, Occupant::Persona(old.persona()?), spec).await?,
        Some((_, spec)) if spec.plugin == plugin => {}
        _ => {
            let open_gate =
                |bot: &mut BotState, _: &[Receipt]| bot.main.bus_mut().clear_gate(true, bot.commons.now.instant);
            let writes = new_persona(link.id(), &plugin);
            link.remote.store(Manner::InTurn, move |_| Ok(Plan::new(writes, open_gate))).await?;
        }
    }
    started
}

//! Brings the mounts in line with the settings in force, at a bot's start and after an edit.

use std::collections::BTreeSet;

use futures::future::join_all;
use insula_core::{Error, PERSONA, Result};

use super::apply::{self, Outcome};
use super::plan::Choice;
use super::table::{Attempt, Mounts, Pending};
use crate::settings::MountSettings;

/// Fails with a change that a running World could not be given.
pub(crate) async fn worlds(mounts: &Mounts) -> Result<()> {
    let wanted = mounts.settings.worlds();
    // The record also knows of tables that were deleted while no host ran.
    let known = mounts.world_ids().into_iter().chain(mounts.belongings.mounted_ids());
    let gone: BTreeSet<String> = known.filter(|id| id != PERSONA && !wanted.contains_key(id)).collect();
    join_all(gone.iter().map(|id| remove_by_hand(mounts, id))).await;
    let refusals = join_all(wanted.iter().map(|(id, mount)| apply::put_or_note(mounts, id, mount))).await;
    match wanted.keys().zip(refusals).find_map(|(id, why)| Some((id, why?))) {
        Some((id, why)) => Err(mounts.settings.locate(&["worlds", id], why.context(format!("in [worlds.{id}]")))),
        None => Ok(()),
    }
}

/// It is only stopped, and its secrets are only set aside, since a slip in an editor must lose nothing.
async fn remove_by_hand(mounts: &Mounts, id: &str) {
    mounts.core.stop_world(id).await;
    // Secrets that were set aside for a misspelt name would never come back.
    let named = mounts.remove_slot(id).and_then(|slot| mounts.place(id).listed(&slot.settings).ok());
    let owner = named.and_then(|file| file.id().map(String::from)).or_else(|| mounts.belongings.mounted_as(id));
    if let Some(Err(why)) = owner.map(|plugin| mounts.belongings.release(id, &plugin)) {
        tracing::error!(mount = id, "its secrets could not be set aside: {why}");
    }
}

/// A Persona is only stopped between batches. At another time such a change is left waiting.
pub(crate) async fn persona(mounts: &Mounts, between_batches: bool) {
    let mount = mounts.settings.get().persona_in_full();
    let outcome = try_persona(mounts, &mount, between_batches).await;
    if !matches!(outcome, Ok(Outcome::Applied)) {
        apply::narrow(mounts, PERSONA, &mount).await;
    }
    let located = |why: Error| mounts.settings.locate(&[PERSONA], why.context("in [persona]"));
    mounts.shared.note_of(&mounts.belongings.bot, PERSONA, outcome.map(drop).map_err(located));
    mounts.shared.changed();
}

async fn try_persona(mounts: &Mounts, mount: &MountSettings, between_batches: bool) -> Result<Outcome> {
    let is_live = mounts.running(PERSONA)?.0.can_change_live_to(mount, PERSONA);
    let before = mounts.set_pending_persona(None);
    let attempt = if is_live { None } else { Some(attempt(mounts, mount)?) };
    let outcome = match before {
        Some(Pending::Failed(tried, why)) if Some(&tried) == attempt.as_ref() => Err(why),
        _ => apply::converge(mounts, PERSONA, mount, Choice::Follow, between_batches).await,
    };
    mounts.set_pending_persona(match &outcome {
        Ok(Outcome::Applied) => None,
        Ok(Outcome::Waiting(file)) => Some(Pending::Waiting(file.clone())),
        Err(why) => attempt.map(|tried| Pending::Failed(tried, why.clone())),
    });
    outcome
}

/// Fails at once with what is sure to fail after the batch.
fn attempt(mounts: &Mounts, mount: &MountSettings) -> Result<Box<Attempt>> {
    let file = mounts.place(PERSONA).first_choice(mount)?;
    let secrets = mounts.place(PERSONA).terms(mount, &file)?.secrets;
    let mount = MountSettings { tools: Default::default(), ..mount.clone() };
    Ok(Box::new(Attempt { mount, digest: file.digest.clone(), secrets }))
}

//! Unmounting and restarting.

use std::sync::Arc;

use insula_core::{Error, PERSONA, Result, StopReport};

use crate::mount::apply;
use crate::mount::plan::Choice;
use crate::mount::table::Mounts;

pub(crate) async fn unmount(mounts: &Mounts, id: &str) -> Result<StopReport> {
    if id == PERSONA {
        return Err(Error::invalid("a bot cannot be without a Persona; mount another in its place"));
    }
    mounts.begin_change()?;
    let mount = mounts.slot(id)?.settings;
    mounts.settings.save_world(id, None).await?;
    let report = apply::take_down(mounts, id).await;
    mounts.belongings.release(id, mount.plugin_of(id))?;
    mounts.belongings.delete_secrets_aside(id, mount.plugin_of(id))?;
    Ok(report)
}

pub(crate) async fn restart(mounts: &Mounts, id: &str) -> Result<()> {
    let slot = mounts.slot(id)?;
    let Ok(before) = slot.mounted else { return apply::put(mounts, id, &slot.settings, Choice::Follow).await };
    let restarted = apply::start(mounts, id, &slot.settings, before.file.clone()).await;
    let followed = apply::put(mounts, id, &slot.settings, Choice::Follow).await;
    // A restart can be refused before anything has stopped, as for a secret that is missing.
    let is_as_before = mounts
        .running(id)
        .is_ok_and(|(_, now)| Arc::ptr_eq(&now.plugin, &before.plugin) && now.file.digest == before.file.digest);
    if followed.is_err() || is_as_before { restarted.and(followed) } else { Ok(()) }
}

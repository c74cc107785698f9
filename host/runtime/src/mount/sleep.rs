//! Whether a bot's mounts can be stopped unnoticed, and bringing them back as they were.

use std::sync::Arc;

use futures::future::join_all;
use insula_core::Result;
use insula_sandbox::PluginFile;

use super::apply;
use super::table::{Mounts, Slot};
use super::update::Update;
use crate::settings::MountSettings;

/// A mount that runs other code than its plugin's file holds.
#[derive(Clone)]
pub(crate) struct Held {
    pub id: String,
    /// Holding it keeps its compiled code.
    pub serving: Arc<PluginFile>,
    pub update: Update,
    /// Kept so that an upgrade which failed is not tried again at each waking.
    failed: Option<(String, MountSettings)>,
}

/// Cheap enough to ask of every bot.
pub(crate) fn may_sleep(mounts: &Mounts) -> bool {
    let each = mounts.map_slots(|_, slot| slot.mounted.as_ref().is_ok_and(|serving| serving.plugin.may_sleep()));
    each.into_iter().all(|may| may) && !mounts.has_pending_persona()
}

/// Whether each would start again with the code that it runs, and none has an upgrade before it. Blocks.
pub(crate) fn would_resume(mounts: &Mounts) -> bool {
    let would = |(id, Slot { settings, mounted }): (String, Slot)| -> Result<bool> {
        let (place, serving) = (mounts.place(&id), mounted?);
        place.check_secrets(&settings, &serving.plugin.manifest())?;
        let is_serving = |file: Arc<PluginFile>| file.digest == serving.file.digest;
        let is_settled = serving.update.is_some() || place.listed(&settings).is_ok_and(is_serving);
        Ok(is_settled && is_serving(place.first_choice(&settings)?))
    };
    mounts.map_slots(|id, slot| (id.to_owned(), slot.clone())).into_iter().all(|slot| would(slot) == Ok(true))
}

pub(crate) fn held(mounts: &Mounts) -> Vec<Held> {
    let held = mounts.map_slots(|id, slot| {
        let serving = slot.mounted.as_ref().ok()?;
        let (update, failed) = (serving.update.clone()?, serving.failed.clone());
        Some(Held { id: id.into(), serving: serving.file.clone(), update, failed })
    });
    held.into_iter().flatten().collect()
}

/// Starts the Worlds with the code that they ran. What has changed since is left to a reload, as for any bot that
/// runs, so the Persona hears of it.
pub(crate) async fn resume(mounts: &Mounts, held: &[Held]) {
    let worlds = mounts.settings.worlds();
    join_all(worlds.iter().map(|(id, mount)| resume_world(mounts, id, mount))).await;
    for Held { id, update, failed, .. } in held {
        if let Ok((settings, mut serving)) = mounts.running(id) {
            (serving.update, serving.failed) = (Some(update.clone()), failed.clone());
            mounts.set_slot(id, &settings, Ok(serving));
        }
    }
}

async fn resume_world(mounts: &Mounts, id: &str, mount: &MountSettings) {
    let starting = async { apply::start(mounts, id, mount, mounts.place(id).first_choice(mount)?).await };
    if let Err(why) = starting.await {
        tracing::error!(mount = id, "it cannot be mounted: {why}");
        mounts.set_slot(id, mount, Err(why));
    }
}

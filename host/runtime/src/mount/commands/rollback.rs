//! Takes a mount back to the code, state, settings and secrets that it had before its last upgrade.

use std::collections::BTreeSet;
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::{Change, PluginFile, Secrets};
use secrecy::SecretString;
use serde::Serialize;
use utoipa::ToSchema;

use crate::catalog::{SecretChange, exposed};
use crate::mount::table::{Mounts, Slot};
use crate::mount::{apply, view};
use crate::settings::MountSettings;

/// What a rollback would change, beside the key-value state.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    /// That it goes back to.
    version: String,
    /// The keys of the settings that get their earlier value, or are removed.
    settings: Vec<String>,
    /// The names of the secrets that get their earlier value.
    restored_secrets: Vec<String>,
    /// The names of those that had none.
    deleted_secrets: Vec<String>,
}

struct WayBack {
    newer: Arc<PluginFile>,
    previous: Arc<PluginFile>,
    mount: MountSettings,
    /// By their short names. None deletes one.
    secrets: Vec<(String, Option<SecretString>)>,
}

fn way_back(mounts: &Mounts, id: &str, slot: &Slot) -> Result<WayBack> {
    let now = &slot.settings;
    let (versions, library) = (mounts.place(id).versions(), &mounts.shared.library);
    let name = now.file.clone().or_else(|| Some(view::file_of(mounts, id, slot)?.name.clone()));
    let files = name.and_then(|name| versions.serving(library, &name).zip(versions.previous(library, &name)));
    let files = files.filter(|(_, previous)| previous.id() == Some(now.plugin_of(id)));
    let (newer, previous) =
        files.ok_or_else(|| Error::conflict(format!("`{id}` has no earlier version to go back to")))?;
    let manifest = previous.manifest.clone()?;
    let (asked, mut mount) = (manifest.requested(), now.clone());
    mount.approved.retain(|id| asked.iter().any(|grant| grant.id == *id));
    let Some(config) = versions.previous_config() else {
        return Ok(WayBack { newer, previous, mount, secrets: Vec::new() });
    };
    mount.config = config;

    let (present, earlier) = (mounts.belongings.in_place(id), &versions.previous_secrets);
    let stays = |name: &String| {
        // What the plugin renews by itself, such as a login, has made the earlier value useless.
        let is_renewed = mount.approved.contains(&format!("secret:{name}:write")) && present.get(name).is_some();
        let is_needed = manifest.secrets.get(name).is_some_and(|secret| secret.required);
        is_renewed || (is_needed && earlier.get(name).is_none())
    };
    let names = BTreeSet::from_iter(present.names().into_iter().chain(earlier.names()));
    let changed =
        names.iter().filter(|name| !stays(name) && exposed(&present.get(name)) != exposed(&earlier.get(name)));
    let secrets = changed.map(|name| (name.clone(), earlier.get(name))).collect();
    Ok(WayBack { newer, previous, mount, secrets })
}

/// Blocks.
pub(crate) fn preview(mounts: &Mounts, id: &str) -> Result<Rollback> {
    let slot = mounts.slot(id)?;
    let (WayBack { previous, mount, secrets, .. }, now) = (way_back(mounts, id, &slot)?, slot.settings);
    let keys = BTreeSet::from_iter(now.config.keys().chain(mount.config.keys()));
    let named = |has_value: bool| {
        secrets.iter().filter(|(_, value)| value.is_some() == has_value).map(|(name, _)| name.clone()).collect()
    };
    Ok(Rollback {
        version: previous.manifest.clone()?.version.clone(),
        settings: keys.into_iter().filter(|key| now.config.get(*key) != mount.config.get(*key)).cloned().collect(),
        restored_secrets: named(true),
        deleted_secrets: named(false),
    })
}

/// Writes all three or none.
async fn write_together(
    mounts: &Mounts,
    id: &str,
    mount: &MountSettings,
    secrets: &[SecretChange],
    swap_code: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let checkpoint = mounts.place(id).checkpoint();
    let read = mounts.settings.saved()?.mount(id);
    checkpoint.begin(read.clone(), mount, secrets)?;
    let written = swap_code().and_then(|()| mounts.shared.secrets.change(secrets));
    let written =
        if written.is_ok() { mounts.settings.save_mount(id, mount, read.as_ref(), None).await } else { written };
    if written.is_err() {
        checkpoint.restore()?;
    }
    checkpoint.end().and(written)
}

/// Also for a mount that could not start. What only the newer version asked for is no longer approved.
pub(crate) async fn roll_back(mounts: &Mounts, id: &str) -> Result<()> {
    mounts.begin_change()?;
    let slot = mounts.slot(id)?;
    let WayBack { newer, previous, mount, secrets } = way_back(mounts, id, &slot)?;
    let Slot { settings: now, mounted } = slot;
    let (versions, manifest) = (mounts.place(id).versions(), previous.manifest.clone()?);
    mounts.place(id).terms(&mount, &previous)?;
    previous.compile().await?;

    let present = mounts.belongings.in_place(id);
    let secrets = Vec::from_iter(secrets.into_iter().map(|(name, value)| (present.full_name(&name), value)));
    let secrets_now = Vec::from_iter(secrets.iter().map(|(name, _)| (name.clone(), mounts.shared.secrets.get(name))));
    let mut running = mounted.ok();
    // On disk first, so that a host that is killed meanwhile starts the old code with all that belongs to it.
    mounts.core.begin_rollback(id, &manifest.id, &previous.digest).await?;
    let mut changed = write_together(mounts, id, &mount, &secrets, || versions.rolled_back(&newer)).await;
    if let Some(running) = running.as_mut().filter(|_| changed.is_ok()) {
        changed = apply::replace_instance(mounts, id, running, &mount, &previous, Change::Rollback).await;
        if changed.is_err() {
            write_together(mounts, id, &now, &secrets_now, || versions.upgraded(&previous, &newer)).await?;
        }
    }
    if let Err(why) = changed {
        if let Some(running) = running {
            running.plugin.confirm_upgrade().await?;
        }
        return Err(why);
    }
    versions.forget_previous_terms();
    mounts.core.span().in_scope(|| tracing::info!(mount = id, "rolled back to version {}", manifest.version));
    if let Some(running) = running {
        mounts.set_slot(id, &mount, Ok(running));
    }
    // This starts one that was not running, and notes the newer file as held back.
    apply::put_or_note(mounts, id, &mount).await.map_or(Ok(()), Err)
}

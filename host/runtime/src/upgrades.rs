//! Brings a running mount in line with its settings and its plugin's file, with no call lost. Whoever changes the
//! Persona's code is `between_batches`.

use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::{Change, Grant, PluginFile};
use serde::Serialize;
use tracing::Instrument;
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::mounting::{Prepared, unapproved};
use crate::settings::MountSettings;

/// The plugin's file differs from what serves.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = PluginUpdate)]
pub struct Update {
    pub digest: Option<String>,
    pub version: Option<String>,
    /// Why it does not serve.
    pub reason: String,
    /// What it asks for beyond what is approved. Mounting it again with approval upgrades it.
    pub grants: Vec<Grant>,
}

impl Update {
    pub(crate) fn of(file: Option<&PluginFile>, reason: impl ToString, grants: Vec<Grant>) -> Self {
        let version = file.and_then(|file| file.manifest.as_ref().ok()).map(|manifest| manifest.version.clone());
        Self { digest: file.map(|file| file.digest.clone()), version, reason: reason.to_string(), grants }
    }
}

fn note_update(running: &mut Prepared, update: Option<Update>) {
    if let Some(Update { reason, .. }) = update.as_ref().filter(|_| update != running.update) {
        tracing::warn!(mount = running.spec.id, "its file has changed, and the old version goes on serving: {reason}");
    }
    running.update = update;
}

impl Bot {
    /// Upgrades to the plugin's file as it is now, unless there is a reason not to, which is then noted.
    pub(crate) async fn follow_file(&self, running: &mut Prepared, mount: &MountSettings) {
        if let Some(file) = self.due_upgrade(running, mount)
            && let Err(why) = self.upgrade(running, mount, &file).await
        {
            note_update(running, Some(Update::of(Some(&file), why, Vec::new())));
        }
    }

    /// The plugin's file, if it is newer and nothing holds it back. Whatever does is noted.
    pub(crate) fn due_upgrade(&self, running: &mut Prepared, mount: &MountSettings) -> Option<Arc<PluginFile>> {
        let id = running.spec.id.clone();
        let update = match self.shared.plugin_for(&id, mount) {
            Err(why) => Some(Update::of(None, why, Vec::new())),
            Ok((file, _)) if file.digest == running.file.digest => None,
            Ok((file, manifest)) if self.shared.versions(&self.name, &id).is_declined(&file) => {
                let grants = unapproved(&file, &manifest, mount);
                Some(Update::of(Some(&file), "you rolled back from it; mount it again to upgrade", grants))
            }
            Ok((file, manifest)) => match unapproved(&file, &manifest, mount) {
                grants if !grants.is_empty() => {
                    Some(Update::of(Some(&file), "it asks for grants that are not approved", grants))
                }
                // Trying again would restart the old code at every reload.
                _ if running.failed.as_ref() == Some(&(file.digest.clone(), mount.clone())) => return None,
                _ => match self.shared.check_secrets(&self.belongings, &id, &manifest.without(&mount.revoked)) {
                    Ok(()) => return Some(file),
                    Err(why) => Some(Update::of(Some(&file), why, Vec::new())),
                },
            },
        };
        note_update(running, update);
        None
    }

    pub(crate) async fn upgrade(
        &self,
        running: &mut Prepared,
        mount: &MountSettings,
        file: &Arc<PluginFile>,
    ) -> Result<()> {
        let old = running.file.clone();
        self.shared.check_secrets(
            &self.belongings,
            &running.spec.id,
            &file.manifest.clone()?.without(&mount.revoked),
        )?;
        running.failed = Some((file.digest.clone(), mount.clone()));
        self.change(running, mount, file, Change::Upgrade).await?;
        (running.failed, running.update) = (None, None);
        self.core.span().in_scope(|| tracing::info!(mount = running.spec.id, "upgraded from {}", file.name));
        self.shared.versions(&self.name, &running.spec.id).upgraded(&old, file)?;
        self.claim(&running.spec.id, &running.plugin.manifest());
        running.plugin.confirm_upgrade().await
    }

    pub(crate) async fn roll_back_to_previous(&self, running: &mut Prepared, mount: &MountSettings) -> Result<()> {
        let (versions, newer) = (self.shared.versions(&self.name, &running.spec.id), running.file.clone());
        let previous = versions.previous(&self.shared.library, &newer.name);
        let previous = previous
            .ok_or_else(|| Error::conflict(format!("`{}` has no earlier version to go back to", running.spec.id)))?;
        self.shared.terms(&self.belongings, &running.spec.id, mount, &previous)?;
        previous.compile().await?;
        // On disk first, so that a host that is killed meanwhile starts the old code with the old state.
        running.plugin.begin_rollback(&previous).await?;
        versions.rolled_back(&newer)?;
        let changed = self.change(running, mount, &previous, Change::Rollback).await;
        if changed.is_err() {
            versions.upgraded(&previous, &newer)?;
            running.plugin.confirm_upgrade().await?;
        }
        changed
    }

    /// Gives a running plugin new settings, secrets, policies or grants.
    pub(crate) async fn reconfigure(&self, running: &mut Prepared, mount: &MountSettings) -> Result<()> {
        let (id, file) = (running.spec.id.clone(), running.file.clone());
        let new = self.shared.terms(&self.belongings, &id, mount, &file)?;
        self.core.set_tool_policies(&id, &mount.tools)?;
        let (old, settings) = (&running.given.environment, &new.environment.settings);
        if old.revoked != new.environment.revoked || running.plugin.manifest().grants_differ(&old.settings, settings) {
            return self.change(running, mount, &file, Change::Terms).await;
        }
        if old.settings != *settings || running.given.secrets != new.secrets {
            if let Err(why) = running.plugin.reconfigure(settings).await {
                tracing::warn!(mount = id, "it failed to take its new settings: {why}");
            }
            running.given = new;
            self.core.reload_prefix();
        }
        Ok(())
    }

    async fn change(
        &self,
        running: &mut Prepared,
        mount: &MountSettings,
        file: &Arc<PluginFile>,
        change: Change,
    ) -> Result<()> {
        let given = self.shared.terms(&self.belongings, &running.spec.id, mount, file)?;
        file.compile().await?;
        running.plugin.change(file, given.environment.clone(), change).instrument(self.core.span()).await?;
        (running.file, running.given) = (file.clone(), given);
        Ok(())
    }
}

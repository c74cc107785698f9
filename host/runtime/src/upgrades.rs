//! Brings a running mount in line with its settings and its plugin's file, with no call lost. Whoever changes the
//! Persona's code is `between_batches`.

use std::sync::Arc;

use insula_core::{ErrorKind, Result};
use insula_sandbox::{Change, Grant, Manifest, PluginFile};
use serde::Serialize;
use tracing::Instrument;
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::misfits::checked_settings;
use crate::mounting::{Prepared, unapproved};
use crate::settings::MountSettings;

/// What keeps a plugin's file from serving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = UpdateObstacle)]
pub enum Obstacle {
    /// It is gone, or is no plugin that could take this place.
    Unusable,
    /// The operator rolled back from it.
    Declined,
    Grants,
    /// It needs a secret, or other settings.
    Input,
    /// It did not start.
    Failed,
    /// A turn is under way.
    Turn,
}

/// The plugin's file differs from what serves.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PluginUpdate)]
pub struct Update {
    pub digest: Option<String>,
    pub version: Option<String>,
    pub obstacle: Obstacle,
    /// Why it does not serve.
    pub reason: String,
    /// What it asks for beyond what is approved. Mounting it again with approval upgrades it.
    pub grants: Vec<Grant>,
    /// Whether the mount that upgrades it must also give a secret or other settings.
    pub needs_input: bool,
}

impl Update {
    pub(crate) fn of(file: Option<&PluginFile>, obstacle: Obstacle, reason: impl ToString) -> Self {
        let version = file.and_then(|file| file.manifest.as_ref().ok()).map(|manifest| manifest.version.clone());
        let (digest, reason) = (file.map(|file| file.digest.clone()), reason.to_string());
        Self { digest, version, obstacle, reason, grants: Vec::new(), needs_input: false }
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
            note_update(running, Some(Update::of(Some(&file), Obstacle::Failed, why)));
        }
    }

    /// The plugin's file, if it is newer and nothing holds it back. Whatever does is noted.
    pub(crate) fn due_upgrade(&self, running: &mut Prepared, mount: &MountSettings) -> Option<Arc<PluginFile>> {
        let update = match self.shared.plugin_for(&running.spec.id, mount) {
            Err(why) => Some(Update::of(None, Obstacle::Unusable, why)),
            Ok((file, _)) if file.digest == running.file.digest => None,
            Ok((file, manifest)) => match self.held_back(&running.spec.id, mount, &file, &manifest) {
                // Trying again would restart the old code at every reload.
                None if running.failed.as_ref() == Some(&(file.digest.clone(), mount.clone())) => return None,
                None => return Some(file),
                update => update,
            },
        };
        note_update(running, update);
        None
    }

    /// What can be told without starting the file.
    fn held_back(&self, id: &str, mount: &MountSettings, file: &PluginFile, manifest: &Manifest) -> Option<Update> {
        let grants = unapproved(file, manifest, mount);
        let secrets = self.shared.check_secrets(&self.belongings, id, &manifest.without(&mount.revoked));
        let lacking = secrets.and_then(|()| checked_settings(manifest, &mount.config)).err();
        let (obstacle, reason) = if self.shared.versions(&self.name, id).is_declined(file) {
            (Obstacle::Declined, "you rolled back from it; mount it again to upgrade")
        } else if !grants.is_empty() {
            (Obstacle::Grants, "it asks for grants that are not approved")
        } else {
            (Obstacle::Input, lacking.as_ref()?.message.as_str())
        };
        Some(Update { grants, needs_input: lacking.is_some(), ..Update::of(Some(file), obstacle, reason) })
    }

    pub(crate) async fn upgrade(
        &self,
        running: &mut Prepared,
        mount: &MountSettings,
        file: &Arc<PluginFile>,
    ) -> Result<()> {
        let (id, old, was_given) = (running.spec.id.clone(), running.file.clone(), running.given.clone());
        let (before, checkpoint) = (self.slot(&id)?.settings, self.checkpoint(&id));
        self.shared.check_secrets(&self.belongings, &id, &file.manifest.clone()?.without(&mount.revoked))?;
        running.failed = Some((file.digest.clone(), mount.clone()));
        // The operator's request has opened it, and its settings are not saved yet.
        let is_requested = checkpoint.is_open();
        if !is_requested {
            checkpoint.begin(None, mount, &[])?;
        }
        let write_down = || {
            let versions = self.shared.versions(&self.name, &id);
            versions.keep_previous_terms(&was_given)?;
            versions.upgraded(&old, file)?;
            if is_requested { self.save_mount(&id, mount, None) } else { Ok(()) }
        };
        let started = self.change(running, mount, file, Change::Upgrade).await;
        let written = started.clone().and_then(|()| write_down());
        if started.is_ok() && written.is_err() {
            // What runs must be what the next start would find.
            let restored = checkpoint.restore_versions();
            self.change(running, &before, &old, Change::Rollback).await?;
            restored?;
        }
        if written.is_ok() || !is_requested {
            checkpoint.end()?;
        }
        written?;
        (running.failed, running.update) = (None, None);
        self.core.span().in_scope(|| tracing::info!(mount = id, "upgraded from {}", file.name));
        self.claim(&id, &running.plugin.manifest());
        running.plugin.confirm_upgrade().await
    }

    /// Gives a running plugin new settings, secrets, policies or grants.
    pub(crate) async fn reconfigure(&self, running: &mut Prepared, mount: &MountSettings) -> Result<()> {
        let (id, file) = (running.spec.id.clone(), running.file.clone());
        let new = self.shared.terms(&self.belongings, &id, mount, &file)?;
        self.shared.versions(&self.name, &id).forget_deleted_secrets(&running.given, &new)?;
        self.core.set_tool_policies(&id, &mount.tools)?;
        let (old, settings) = (&running.given.environment, &new.environment.settings);
        if old.revoked != new.environment.revoked || running.plugin.manifest().grants_differ(&old.settings, settings) {
            return self.change(running, mount, &file, Change::Terms).await;
        }
        if old.settings != *settings || running.given.secrets != new.secrets {
            let failure = running.plugin.reconfigure(settings).await.err();
            failure.iter().for_each(|why| tracing::warn!(mount = id, "it failed to take its new settings: {why}"));
            // An instance that has ended is followed by one that starts with them.
            let has_ended = |kind| matches!(kind, ErrorKind::Crashed | ErrorKind::TimedOut | ErrorKind::Unavailable);
            running.refusal = failure.filter(|why| !has_ended(why.kind)).map(|why| why.message);
            self.core.reload_prefix();
        }
        running.given = new;
        Ok(())
    }

    pub(crate) async fn change(
        &self,
        running: &mut Prepared,
        mount: &MountSettings,
        file: &Arc<PluginFile>,
        change: Change,
    ) -> Result<()> {
        let given = self.shared.terms(&self.belongings, &running.spec.id, mount, file)?;
        file.compile().await?;
        running.plugin.change(file, given.environment.clone(), change).instrument(self.core.span()).await?;
        (running.file, running.given, running.refusal) = (file.clone(), given, None);
        Ok(())
    }
}

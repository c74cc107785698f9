//! Mounts and unmounts a bot's Worlds, as `bot.toml` or the operator asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use insula_core::{Error, MountSpec, PERSONA, Result, StopReport, Tool};
use insula_sandbox::{Grant, Health, PluginFile, Secrets, WasmPlugin};
use secrecy::SecretString;
use serde::Serialize;
use serde_json::{Map, Value};
use tracing::Instrument;
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::mounting::{Prepared, unapproved};
use crate::runtime::Mode;
use crate::secrets::MountSecrets;
use crate::settings::{self, BotSettings, MountSettings};

#[derive(Clone)]
pub(crate) struct Slot {
    settings: MountSettings,
    mounted: Result<Prepared>,
}

pub struct MountRequest {
    pub plugin: String,
    /// None keeps what a mount already has. So does leaving out a secret.
    pub config: Option<Map<String, Value>>,
    pub tool_prefix: Option<String>,
    pub secrets: BTreeMap<String, SecretString>,
    pub approve: bool,
    /// Of the file that the operator was shown.
    pub digest: Option<String>,
}

pub enum MountError {
    NeedsApproval { grants: Vec<Grant>, digest: String },
    Refused(Error),
}

impl From<Error> for MountError {
    fn from(why: Error) -> Self {
        Self::Refused(why)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorldState {
    Running,
    Restarting,
    Parked,
    /// It could not be mounted.
    Failed,
}

pub struct WorldView {
    pub id: String,
    pub plugin: String,
    pub state: WorldState,
    pub error: Option<String>,
    pub visible: bool,
    pub drifted: bool,
    pub tools: Vec<Tool>,
    pub running: Option<Arc<WasmPlugin>>,
    pub digest: Option<String>,
}

impl Bot {
    pub(crate) fn world_ids(&self) -> Vec<String> {
        self.worlds.lock().keys().cloned().collect()
    }

    pub fn worlds(&self) -> Vec<WorldView> {
        self.world_ids().iter().filter_map(|id| self.world(id).ok()).collect()
    }

    pub fn world(&self, id: &str) -> Result<WorldView> {
        let Slot { settings, mounted } = self.slot(id)?;
        let (state, error) = match mounted.as_ref().map(|mounted| mounted.plugin.health()) {
            Ok(Health::Running) => (WorldState::Running, None),
            Ok(Health::Stopped) => (WorldState::Restarting, None),
            Ok(Health::Restarting(why)) => (WorldState::Restarting, Some(why)),
            Ok(Health::Parked(why)) => (WorldState::Parked, Some(why)),
            Err(why) => (WorldState::Failed, Some(why.message.clone())),
        };
        let status = self.core.mount_status(id);
        Ok(WorldView {
            id: id.into(),
            plugin: settings.plugin.unwrap_or_else(|| id.into()),
            state,
            error,
            visible: status.as_ref().is_none_or(|status| status.visible),
            drifted: status.as_ref().is_some_and(|status| status.drifted),
            tools: status.map(|status| status.tools).unwrap_or_default(),
            digest: mounted.as_ref().ok().map(|mounted| mounted.file.digest.clone()),
            running: mounted.ok().map(|mounted| mounted.plugin),
        })
    }

    /// The plugin behind a World's id, or behind `persona`.
    pub fn plugin(&self, id: &str) -> Result<Arc<WasmPlugin>> {
        if id == PERSONA {
            return Ok(self.persona());
        }
        let not_running = |why: Error| Error::unavailable(format!("`{id}` is not running: {why}"));
        self.slot(id)?.mounted.map(|mounted| mounted.plugin).map_err(not_running)
    }

    fn slot(&self, id: &str) -> Result<Slot> {
        self.worlds.lock().get(id).cloned().ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    /// Mounts a World, or changes a mount of the same plugin. If that fails, nothing is saved.
    pub async fn mount(&self, id: &str, request: MountRequest) -> Result<(), MountError> {
        MountSpec::check_id(id)?;
        let _changing = self.begin_change().await?;
        let old = self.slot(id).ok();
        let mut mount = old.as_ref().map(|old| old.settings.clone()).unwrap_or_default();
        let mounted_plugin = mount.plugin.replace(request.plugin.clone()).unwrap_or_else(|| id.into());
        if old.is_some() && mounted_plugin != request.plugin {
            let advice = "unmount it first, or choose another id";
            return Err(Error::conflict(format!("{id:?} is taken by the plugin `{mounted_plugin}`; {advice}")).into());
        }
        let bound = mount.file.take();
        let (file, manifest) = self.shared.plugin_for(id, &mount)?;
        if request.digest.is_some_and(|shown| shown.trim_start_matches("sha256:") != file.digest) {
            return Err(Error::conflict(format!("{} has changed since you saw it; look at it again", file.name)).into());
        }
        mount.file = (!file.bundled).then(|| file.name.clone());
        if bound.is_some() && bound != mount.file {
            mount.approved.clear();
        }
        let grants = unapproved(&file, &manifest, &mount.approved);
        if !grants.is_empty() && !request.approve {
            return Err(MountError::NeedsApproval { grants, digest: file.digest.clone() });
        }
        mount.approved.extend(grants.into_iter().map(|grant| grant.id));
        mount.config = request.config.unwrap_or(mount.config);
        mount.tool_prefix = request.tool_prefix.unwrap_or(mount.tool_prefix);
        if let Some(name) = request.secrets.keys().find(|name| !manifest.secrets.contains_key(*name)) {
            return Err(Error::invalid(format!("`{}` has no secret named {name:?}", manifest.id)).into());
        }

        let secrets = MountSecrets::new(&self.shared.secrets, &self.name, id);
        let undo: Vec<_> = request.secrets.keys().map(|name| (secrets.full_name(name), secrets.get(name))).collect();
        let new: Vec<_> =
            request.secrets.into_iter().map(|(name, value)| (secrets.full_name(&name), Some(value))).collect();
        self.shared.secrets.change(&new)?;
        let saved = self.put(id, &mount, Some(file)).await.and_then(|()| self.save_world(id, Some(&mount)));
        if saved.is_err() {
            self.shared.secrets.change(&undo)?;
            match old {
                Some(old) => drop(self.put_or_note(id, &old.settings).await),
                None => drop(self.take_down(id).await),
            }
        }
        self.shared.changed();
        Ok(saved?)
    }

    /// Also forgets its approval and its secrets. Its events and its state stay.
    pub async fn unmount(&self, id: &str) -> Result<StopReport> {
        let _changing = self.begin_change().await?;
        self.slot(id)?;
        self.save_world(id, None)?;
        let report = self.take_down(id).await;
        self.shared.secrets.change(&MountSecrets::new(&self.shared.secrets, &self.name, id).removals())?;
        Ok(report)
    }

    /// Starts a World again, from its file as that is now.
    pub async fn restart_world(&self, id: &str) -> Result<()> {
        let _changing = self.changing.lock().await;
        let mount = self.slot(id)?.settings;
        self.start_world(id, &mount, self.shared.plugin_for(id, &mount)?.0).await
    }

    /// Refuses early what could be carried out but not saved.
    async fn begin_change(&self) -> Result<tokio::sync::MutexGuard<'_, ()>> {
        if self.shared.mode != Mode::Serve {
            return Err(Error::unavailable("the host is not running"));
        }
        let changing = self.changing.lock().await;
        let read = settings::read::<BotSettings>(&self.settings_file());
        read.map(|_| changing).map_err(|why| Error::conflict(format!("mend the settings first: {why}")))
    }

    /// Makes the mounts agree with the settings. Returns a change that a running World could not be given.
    pub(crate) async fn apply_worlds(&self, wanted: &BTreeMap<String, MountSettings>) -> Option<Error> {
        let gone = self.world_ids().into_iter().filter(|id| !wanted.contains_key(id));
        join_all(gone.map(async |id| self.take_down(&id).await)).await;
        join_all(wanted.iter().map(|(id, mount)| self.put_or_note(id, mount))).await.into_iter().flatten().next()
    }

    /// A World that cannot be mounted is listed with the reason, and harms nothing else.
    async fn put_or_note(&self, id: &str, mount: &MountSettings) -> Option<Error> {
        let why = self.put(id, mount, None).await.err()?;
        if self.core.mount_status(id).is_some() {
            // Taking an approval away must stop the World. Any other bad edit leaves it as it was.
            if why.kind != insula_core::ErrorKind::Denied {
                return Some(why.context(format!("in [worlds.{id}]")));
            }
            self.take_down(id).await;
        }
        let slot = Slot { settings: mount.clone(), mounted: Err(why.clone()) };
        let before = self.worlds.lock().insert(id.into(), slot);
        if before.and_then(|slot| slot.mounted.err()).as_ref() != Some(&why) {
            tracing::error!(bot = self.name, mount = id, "it cannot be mounted: {why}");
        }
        None
    }

    /// With `file`, that very version must run. Without, a running World keeps the code that it has.
    async fn put(&self, id: &str, mount: &MountSettings, file: Option<Arc<PluginFile>>) -> Result<()> {
        if let Ok(Slot { settings, mounted: Ok(mut running) }) = self.slot(id)
            && settings.differs_only_in_config(mount)
            && file.as_ref().is_none_or(|file| file.digest == running.file.digest)
        {
            if self.shared.reconfigure(&self.name, &mut running, mount).await? {
                self.core.reload_prefix();
            }
            self.worlds.lock().insert(id.into(), Slot { settings: mount.clone(), mounted: Ok(running) });
            return Ok(());
        }
        let file = file.map_or_else(|| self.shared.plugin_for(id, mount).map(|(file, _)| file), Ok)?;
        self.start_world(id, mount, file).await
    }

    async fn start_world(&self, id: &str, mount: &MountSettings, file: Arc<PluginFile>) -> Result<()> {
        let prepared = self.shared.prepare(&self.name, id, mount, file).await?;
        let mounting = self.core.remount_world(prepared.plugin.clone(), prepared.spec.clone());
        let started = mounting.instrument(tracing::info_span!("bot", name = %self.name)).await;
        self.worlds
            .lock()
            .insert(id.into(), Slot { settings: mount.clone(), mounted: started.clone().map(|()| prepared) });
        self.shared.changed();
        started
    }

    async fn take_down(&self, id: &str) -> StopReport {
        let never_ran = StopReport { id: id.into(), failure: None, checks: Vec::new() };
        let report = self.core.unmount_world(id).await.unwrap_or(never_ran);
        self.worlds.lock().remove(id);
        self.shared.changed();
        report
    }
}

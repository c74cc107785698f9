//! Keeps a bot's Persona and Worlds as their settings say. Whoever puts the Persona is `between_batches`.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::join_all;
use insula_core::{Error, ErrorKind, Incident, PERSONA, Result, StopReport, Tool, ToolPolicy};
use insula_sandbox::{Grant, Health, Manifest, PluginFile, WasmPlugin};
use serde::Serialize;
use tracing::Instrument;
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::files;
use crate::mounting::{Prepared, unapproved};
use crate::settings::{MountLimits, MountSettings};
use crate::upgrades::Update;

#[derive(Clone)]
pub(crate) struct Slot {
    pub settings: MountSettings,
    pub mounted: Result<Prepared>,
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
    pub tools: Vec<(Tool, ToolPolicy)>,
    pub running: Option<Arc<WasmPlugin>>,
    /// Of what serves, or else of the file that it would be mounted from.
    pub manifest: Option<Arc<Manifest>>,
    pub digest: Option<String>,
    pub grants: Vec<Grant>,
    /// The ids of those that wait for approval.
    pub unapproved: Vec<String>,
    pub revoked: Vec<String>,
    pub incidents: Vec<Incident>,
    pub update: Option<Update>,
    pub can_roll_back: bool,
    pub config: serde_json::Map<String, serde_json::Value>,
    pub tool_prefix: String,
    pub limits: MountLimits,
    pub default_policy: ToolPolicy,
    /// By its own name, each tool that has a policy of its own.
    pub policies: BTreeMap<String, ToolPolicy>,
    /// The names of those that have a value.
    pub secrets: Vec<String>,
    /// Of the plugin's name, settings, prefix and limits. A save that gives it is refused if they have changed since.
    pub revision: String,
}

impl Slot {
    fn state(&self) -> (WorldState, Option<String>) {
        match self.mounted.as_ref().map(|mounted| mounted.plugin.health()) {
            Ok(Health::Running) => {
                let refusal = self.mounted.as_ref().ok().and_then(|mounted| mounted.refusal.as_ref());
                (WorldState::Running, refusal.map(|why| format!("it failed to take its new settings: {why}")))
            }
            Ok(Health::Stopped) => (WorldState::Restarting, None),
            Ok(Health::Restarting(why)) => (WorldState::Restarting, Some(why)),
            Ok(Health::Parked(why)) => (WorldState::Parked, Some(why)),
            Err(why) => (WorldState::Failed, Some(why.message.clone())),
        }
    }
}

/// Of what is in force and of what the file says, since they differ after an edit by hand that was refused.
pub(crate) fn revision(id: &str, in_force: Option<&MountSettings>, saved: Option<&MountSettings>) -> String {
    let of = |mount: &MountSettings| {
        files::revision_of(&(mount.plugin_of(id), &mount.config, &mount.tool_prefix, MountLimits::of(mount)))
    };
    match (in_force.map(of), saved.map(of)) {
        (None, None) => "none".into(),
        both => files::revision_of(&both),
    }
}

impl Bot {
    pub(crate) fn world_ids(&self) -> Vec<String> {
        self.slots.lock().keys().filter(|id| *id != PERSONA).cloned().collect()
    }

    pub fn worlds(&self) -> Vec<WorldView> {
        self.world_ids().iter().filter_map(|id| self.world(id).ok()).collect()
    }

    /// By id, the Persona included. Much cheaper than their views.
    pub fn mount_states(&self) -> Vec<(String, WorldState)> {
        self.slots.lock().iter().map(|(id, slot)| (id.clone(), slot.state().0)).collect()
    }

    /// The id of the plugin that is the Persona.
    pub fn persona(&self) -> String {
        self.slots.lock().get(PERSONA).map(|slot| slot.settings.plugin_of(PERSONA).into()).unwrap_or_default()
    }

    /// A World, or `persona`.
    pub fn world(&self, id: &str) -> Result<WorldView> {
        let slot = self.slot(id)?;
        let (file, grants) = (self.file_of(id, &slot), self.grants_of(id, &slot));
        let ((state, error), Slot { settings, mounted }) = (slot.state(), slot);
        let manifest = file.as_ref().and_then(|file| file.manifest.clone().ok());
        let lacking = file.zip(manifest.as_ref()).map(|(file, manifest)| unapproved(&file, manifest, &settings));
        let waiting = self.waiting_update().filter(|_| id == PERSONA);
        let (status, mounted) = (self.core.mount_status(id), mounted.ok());
        Ok(WorldView {
            id: id.into(),
            plugin: settings.plugin_of(id).into(),
            state,
            error,
            manifest,
            grants,
            unapproved: lacking.into_iter().flatten().map(|grant| grant.id).collect(),
            visible: status.as_ref().is_none_or(|status| status.visible),
            drifted: status.as_ref().is_some_and(|status| status.drifted),
            incidents: status.as_ref().map(|status| status.incidents.clone()).unwrap_or_default(),
            tools: status.map(|status| status.tools).unwrap_or_default(),
            digest: mounted.as_ref().map(|mounted| mounted.file.digest.clone()),
            update: waiting.or_else(|| mounted.as_ref()?.update.clone()),
            revision: revision(id, Some(&settings), self.wanted(id).as_ref()),
            can_roll_back: self.shared.versions(&self.name, id).can_roll_back(),
            limits: MountLimits::of(&settings),
            revoked: settings.revoked,
            default_policy: settings.tools.get("*").copied().unwrap_or_default(),
            policies: settings.tools.into_iter().filter(|(tool, _)| tool != "*").collect(),
            config: settings.config,
            tool_prefix: settings.tool_prefix,
            secrets: self.belongings.in_place(id).names(),
            running: mounted.map(|mounted| mounted.plugin),
        })
    }

    pub(crate) fn file_of(&self, id: &str, slot: &Slot) -> Option<Arc<PluginFile>> {
        match &slot.mounted {
            Ok(running) => Some(running.file.clone()),
            Err(_) => self.shared.plugin_for(id, &slot.settings).ok().map(|(file, _)| file),
        }
    }

    /// All that it asks for. If its file cannot say, all that was approved.
    pub(crate) fn grants_of(&self, id: &str, slot: &Slot) -> Vec<Grant> {
        let bare =
            |id: &String| Grant { id: id.clone(), description: "Approved for a file that cannot be read.".into() };
        match self.file_of(id, slot).and_then(|file| file.manifest.clone().ok()) {
            Some(manifest) => manifest.requested(),
            None => slot.settings.approved.iter().map(bare).collect(),
        }
    }

    /// Where the host listens for hooks alone, if it does.
    pub fn hooks_address(&self) -> Option<SocketAddr> {
        self.shared.listeners.get(1).copied()
    }

    /// The plugin behind a World's id, or behind `persona`.
    pub fn plugin(&self, id: &str) -> Result<Arc<WasmPlugin>> {
        self.running(id).map(|(_, running)| running.plugin)
    }

    pub(crate) fn slot(&self, id: &str) -> Result<Slot> {
        self.slots.lock().get(id).cloned().ok_or_else(|| Error::not_found(format!("no World is mounted as {id:?}")))
    }

    pub(crate) fn running(&self, id: &str) -> Result<(MountSettings, Prepared)> {
        let Slot { settings, mounted } = self.slot(id)?;
        Ok((settings, mounted.map_err(|why| Error::unavailable(format!("`{id}` is not running: {why}")))?))
    }

    pub(crate) fn set_slot(&self, id: &str, settings: &MountSettings, mounted: Result<Prepared>) -> Option<Slot> {
        let before = self.slots.lock().insert(id.into(), Slot { settings: settings.clone(), mounted });
        self.shared.changed();
        before
    }

    /// Makes the Worlds agree with the settings. Returns a change that a running one could not be given.
    pub(crate) async fn apply_worlds(&self, wanted: &BTreeMap<String, MountSettings>) -> Option<(String, Error)> {
        // The record also knows of tables that were deleted while no host ran.
        let known = self.world_ids().into_iter().chain(self.belongings.mounted_ids());
        let gone = known.filter(|id| id != PERSONA && !wanted.contains_key(id));
        let gone: BTreeSet<String> = gone.collect();
        join_all(gone.iter().map(|id| self.remove_by_hand(id))).await;
        let refusals = join_all(wanted.iter().map(|(id, mount)| self.put_or_note(id, mount))).await;
        wanted.keys().zip(refusals).find_map(|(id, why)| Some((id.clone(), why?)))
    }

    /// It is only stopped, and its secrets are only set aside, since a slip in an editor must lose nothing.
    async fn remove_by_hand(&self, id: &str) {
        self.core.stop_world(id).await;
        let slot = self.slots.lock().remove(id);
        self.shared.changed();
        // Secrets that were set aside for a misspelt name would never come back.
        let named = slot.and_then(|slot| self.shared.plugin_for(id, &slot.settings).ok());
        let owner = named.map(|(_, manifest)| manifest.id.clone()).or_else(|| self.belongings.mounted_as(id));
        if let Some(Err(why)) = owner.map(|plugin| self.belongings.release(id, &plugin)) {
            tracing::error!(mount = id, "its secrets could not be set aside: {why}");
        }
    }

    /// A World that cannot be mounted is listed with the reason, and harms nothing else.
    pub(crate) async fn put_or_note(&self, id: &str, mount: &MountSettings) -> Option<Error> {
        let why = self.put(id, mount, None).await.err()?;
        if self.core.mount_status(id).is_some() {
            // Taking an approval away must stop a World. Any other bad edit leaves it as it was.
            if why.kind != ErrorKind::Denied || id == PERSONA {
                self.narrow(id, mount).await;
                return Some(why);
            }
            self.core.stop_world(id).await;
        }
        if self.set_slot(id, mount, Err(why.clone())).and_then(|before| before.mounted.err()).as_ref() != Some(&why) {
            tracing::error!(mount = id, "it cannot be mounted: {why}");
        }
        None
    }

    /// With `file`, that very version must run, or it is an error. Without, the mount follows its file if it can.
    pub(crate) async fn put(&self, id: &str, mount: &MountSettings, file: Option<Arc<PluginFile>>) -> Result<()> {
        let Ok((old, mut running)) = self.running(id) else { return self.start_afresh(id, mount, file).await };
        if !old.can_change_live_to(mount, id) {
            // New code proves itself as an upgrade before the restart that the other changes need.
            let is_newer = |file: &&Arc<PluginFile>| {
                file.name == running.file.name && file.id() == running.file.id() && file.digest != running.file.digest
            };
            if let Some(file) = file.as_ref().filter(is_newer) {
                self.upgrade(&mut running, mount, file).await?;
                self.set_slot(id, &old, Ok(running));
            }
            return self.start_afresh(id, mount, file).await;
        }
        let changed = async {
            match file {
                Some(file) if file.digest != running.file.digest => self.upgrade(&mut running, mount, &file).await?,
                _ => self.follow_file(&mut running, mount).await,
            }
            self.reconfigure(&mut running, mount).await
        };
        let changed = changed.await;
        self.set_slot(id, if changed.is_ok() { mount } else { &old }, Ok(running));
        changed
    }

    /// For settings that a mount can take live. It keeps its code, so the Persona need not be between batches.
    pub(crate) async fn adjust(&self, id: &str, mount: &MountSettings) -> Result<()> {
        let Ok((old, mut running)) = self.running(id) else { return self.start_afresh(id, mount, None).await };
        let changed = self.reconfigure(&mut running, mount).await;
        self.set_slot(id, if changed.is_ok() { mount } else { &old }, Ok(running));
        changed
    }

    /// What served last comes first, so that a newer file has to prove itself as an upgrade.
    async fn start_afresh(&self, id: &str, mount: &MountSettings, file: Option<Arc<PluginFile>>) -> Result<()> {
        if let Some(kept) = self.shared.last_serving(&self.name, id, mount).filter(|_| file.is_none()) {
            // If it does not start, no other code takes its place unasked: mounting again does that.
            self.start_from(id, mount, kept).await?;
            return Box::pin(self.put(id, mount, None)).await;
        }
        let file = file.map_or_else(|| self.shared.plugin_for(id, mount).map(|(file, _)| file), Ok)?;
        self.start_from(id, mount, file).await
    }

    pub(crate) async fn start_from(&self, id: &str, mount: &MountSettings, file: Arc<PluginFile>) -> Result<()> {
        let prepared = self.shared.prepare(&self.belongings, id, mount, file.clone()).await?;
        let (plugin, spec) = (prepared.plugin.clone(), prepared.spec.clone());
        let mounting = async {
            match id {
                PERSONA => self.core.replace_persona(plugin, spec).await,
                _ => self.core.remount_world(plugin, spec).await,
            }
        };
        let started = mounting.instrument(self.core.span()).await;
        if started.is_ok() || id != PERSONA {
            self.set_slot(id, mount, started.clone().map(|()| prepared));
        }
        started?;
        self.shared.keep_serving(&self.name, id, &file);
        self.claim(id, &*file.manifest.clone()?);
        Ok(())
    }

    /// For a plugin that has started: its own secrets and prompts take the place of those that were under its id.
    pub(crate) fn claim(&self, id: &str, manifest: &Manifest) {
        if let Err(why) = self.belongings.claim(id, manifest) {
            tracing::error!(mount = id, "its secrets and prompts could not be put in their place: {why}");
        }
        let _reported_by_the_watcher = self.reload_prompts();
    }

    /// Its timers, questions, hidden flag and kept versions go too, whether or not it runs.
    pub(crate) async fn take_down(&self, id: &str) -> StopReport {
        let never_ran = StopReport { id: id.into(), failure: None, checks: Vec::new() };
        let report = self.core.unmount_world(id).await.unwrap_or(never_ran);
        self.slots.lock().remove(id);
        self.shared.versions(&self.name, id).forget();
        self.shared.changed();
        report
    }
}

//! What the operator is shown of a bot's mounts. It only reads, so it waits for no change.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{Incident, PERSONA, Prompt, Result, Tool, ToolPolicy};
use insula_sandbox::{Grant, Health, Manifest, PluginFile, WasmPlugin};
use serde::Serialize;
use utoipa::ToSchema;

use super::approval::unapproved;
use super::code::Code;
use super::table::{Mounts, Slot};
use super::update::{Obstacle, Update};
use crate::catalog::NOTHING;
use crate::files;
use crate::settings::{MountLimits, MountSettings};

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
    /// Whether all guests are offered its tools, or none. Without it the manifest decides.
    pub guests: Option<bool>,
    pub limits: MountLimits,
    pub default_policy: ToolPolicy,
    /// By its own name, each tool that has a policy of its own.
    pub policies: BTreeMap<String, ToolPolicy>,
    /// The names of those that have a value.
    pub secrets: Vec<String>,
    /// Of the plugin's name, settings, prefix, `guests` and limits. A save that gives it is refused if they have changed since.
    pub revision: String,
}

pub struct PromptView {
    pub mount: String,
    pub prompt: Prompt,
    /// The operator's version, which replaces `template`.
    pub overridden: Option<String>,
    /// The placeholders in that version which the plugin does not have. They reach the model as typed.
    pub unknown: Vec<String>,
    /// Where that is, or would go.
    pub file: String,
    /// Of `overridden`, or `none`. A save that gives it is refused if the prompt has changed since.
    pub revision: String,
}

fn state(slot: &Slot) -> (WorldState, Option<String>) {
    match slot.mounted.as_ref().map(|mounted| mounted.plugin.health()) {
        Ok(Health::Running) => {
            let refusal = slot.mounted.as_ref().ok().and_then(|mounted| mounted.refusal.as_ref());
            (WorldState::Running, refusal.map(|why| format!("it failed to take its new settings: {why}")))
        }
        Ok(Health::Stopped) => (WorldState::Restarting, None),
        Ok(Health::Restarting(why)) => (WorldState::Restarting, Some(why)),
        Ok(Health::Parked(why)) => (WorldState::Parked, Some(why)),
        Err(why) => (WorldState::Failed, Some(why.message.clone())),
    }
}

/// Of what is in force and of what the file says, since they differ after an edit by hand that was refused.
pub(super) fn revision(id: &str, in_force: Option<&MountSettings>, saved: Option<&MountSettings>) -> String {
    let of = |mount: &MountSettings| {
        files::revision_of(&(
            mount.plugin_of(id),
            &mount.config,
            &mount.tool_prefix,
            mount.guests,
            MountLimits::of(mount),
        ))
    };
    match (in_force.map(of), saved.map(of)) {
        (None, None) => NOTHING.into(),
        both => files::revision_of(&both),
    }
}

pub(crate) fn worlds(mounts: &Mounts) -> Vec<WorldView> {
    mounts.world_ids().iter().filter_map(|id| world(mounts, id).ok()).collect()
}

/// By id, the Persona included. Much cheaper than their views.
pub(crate) fn states(mounts: &Mounts) -> Vec<(String, WorldState)> {
    mounts.map_slots(|id, slot| (id.to_owned(), state(slot).0))
}

fn waiting_update(mounts: &Mounts) -> Option<Update> {
    let file = mounts.waiting_persona()?;
    let reason = format!("{} takes over when the turn under way has ended", file.name);
    // With no digest, since there is nothing for the operator to approve.
    Some(Update { digest: None, ..Update::of(Code::of(&file).ok(), Obstacle::Turn, reason) })
}

/// A World, or `persona`.
pub(crate) fn world(mounts: &Mounts, id: &str) -> Result<WorldView> {
    let slot = mounts.slot(id)?;
    let (file, grants) = (file_of(mounts, id, &slot), grants_of(mounts, id, &slot));
    let ((state, error), Slot { settings, mounted }) = (state(&slot), slot);
    let manifest = file.as_ref().and_then(|file| file.manifest.clone().ok());
    let lacking = file.as_deref().and_then(|file| Code::of(file).ok()).map(|code| unapproved(code, &settings));
    let waiting = waiting_update(mounts).filter(|_| id == PERSONA);
    let (status, mounted) = (mounts.core.mount_status(id), mounted.ok());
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
        revision: revision(id, Some(&settings), mounts.settings.mount(id).as_ref()),
        can_roll_back: mounts.place(id).versions().can_roll_back(),
        guests: settings.guests,
        limits: MountLimits::of(&settings),
        revoked: settings.revoked,
        default_policy: settings.tools.get("*").copied().unwrap_or_default(),
        policies: settings.tools.into_iter().filter(|(tool, _)| tool != "*").collect(),
        config: settings.config,
        tool_prefix: settings.tool_prefix,
        secrets: mounts.belongings.in_place(id).names(),
        running: mounted.map(|mounted| mounted.plugin),
    })
}

pub(super) fn file_of(mounts: &Mounts, id: &str, slot: &Slot) -> Option<Arc<PluginFile>> {
    match &slot.mounted {
        Ok(running) => Some(running.file.clone()),
        Err(_) => mounts.place(id).listed(&slot.settings).ok(),
    }
}

/// All that it asks for. If its file cannot say, all that was approved.
pub(super) fn grants_of(mounts: &Mounts, id: &str, slot: &Slot) -> Vec<Grant> {
    let bare = |id: &String| Grant { id: id.clone(), description: "Approved for a file that cannot be read.".into() };
    match file_of(mounts, id, slot).and_then(|file| file.manifest.clone().ok()) {
        Some(manifest) => manifest.requested(),
        None => slot.settings.approved.iter().map(bare).collect(),
    }
}

/// Each with the folder that has the operator's version of it.
pub(crate) async fn prompts(mounts: &Mounts) -> Vec<(String, PromptView)> {
    let mut views = Vec::new();
    let worlds = mounts.settings.worlds();
    for mount in [PERSONA.to_owned()].into_iter().chain(worlds.keys().cloned()) {
        // A World that is not running is asked without being started.
        let unmounted = async { mounts.place(&mount).listed(worlds.get(&mount)?).ok()?.preview().await.ok() };
        let (prompts, folder) = match mounts.core.mount_status(&mount) {
            Some(status) => (status.prompts, mount.clone()),
            None => {
                let plugin = worlds.get(&mount).map_or(mount.as_str(), |world| world.plugin_of(&mount));
                (unmounted.await.unwrap_or_default().prompts, mounts.belongings.prompts_of(&mount, plugin))
            }
        };
        for prompt in prompts {
            let overridden = mounts.prompts.get(&folder, &prompt.key);
            let unknown = prompt.unknown_placeholders(overridden.as_deref().unwrap_or_default());
            let view = PromptView {
                unknown: unknown.into_iter().map(String::from).collect(),
                revision: overridden.as_ref().map_or(NOTHING.into(), files::revision),
                file: mounts.prompts.place(&folder, &prompt.key),
                overridden,
                mount: mount.clone(),
                prompt,
            };
            views.push((folder.clone(), view));
        }
    }
    views
}

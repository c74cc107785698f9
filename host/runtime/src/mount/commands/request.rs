//! The operator's request to mount a World, to change or upgrade a mount, or to swap the Persona.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{Error, MountSpec, PERSONA, Result};
use insula_sandbox::{Manifest, PluginFile, Secrets};
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::files;
use crate::mount::approval::{self, MountError};
use crate::mount::code::Code;
use crate::mount::plan::Choice;
use crate::mount::table::Mounts;
use crate::mount::{apply, view};
use crate::settings::{LimitChanges, MountSettings};

/// What it leaves out stays as the mount has it.
pub struct MountRequest {
    pub plugin: String,
    /// Replaces all the settings.
    pub config: Option<Map<String, Value>>,
    /// A JSON Merge Patch for them.
    pub config_patch: Map<String, Value>,
    pub tool_prefix: Option<String>,
    /// `Some(None)` leaves it to the manifest again.
    pub guests: Option<Option<bool>>,
    pub limits: LimitChanges,
    pub secrets: BTreeMap<String, SecretString>,
    pub approve: bool,
    /// Of the file that the operator was shown.
    pub digest: Option<String>,
    /// Of the mount that the operator was shown, or `none`.
    pub revision: Option<String>,
}

/// A request that has passed every check which needs no plugin to start.
pub(crate) struct Accepted {
    mount: MountSettings,
    pub file: Arc<PluginFile>,
    pub stops_persona: bool,
    /// Of the mount as it was found.
    pub revision: String,
}

fn patch(settings: &mut Map<String, Value>, changes: &Map<String, Value>) {
    for (key, change) in changes {
        match change {
            Value::Null => settings.retain(|other, _| other != key),
            Value::Object(changes) => {
                let mut inner = settings.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
                patch(&mut inner, changes);
                settings.insert(key.clone(), inner.into());
            }
            _ => drop(settings.insert(key.clone(), change.clone())),
        }
    }
}

fn is_a_chat_world(manifest: &Manifest) -> bool {
    let has_setting = |name| manifest.settings.as_ref().is_some_and(|schema| schema["properties"].get(name).is_some());
    has_setting("owners") && has_setting("conversations")
}

/// Changes nothing.
pub(crate) fn accept(mounts: &Mounts, id: &str, request: &MountRequest) -> Result<Accepted, MountError> {
    if id != PERSONA {
        MountSpec::check_id(id)?;
    }
    let mut saved = mounts.begin_change()?;
    let (old, table) = (mounts.slot(id).ok().map(|slot| slot.settings), saved.mount(id));
    let revision = view::revision(id, old.as_ref(), table.as_ref());
    files::refuse_other_revision(&format!("the mount `{id}`"), &revision, request.revision.as_deref())?;
    if let Some(taken_by) =
        old.as_ref().map(|old| old.plugin_of(id)).filter(|old| *old != request.plugin && id != PERSONA)
    {
        let advice = "name that plugin to change its mount, or choose another id";
        return Err(Error::conflict(format!("{id:?} is taken by the plugin `{taken_by}`; {advice}")).into());
    }
    let own = table.into_iter().chain(old.clone()).find(|own| own.plugin_of(id) == request.plugin);
    let own = own.or_else(|| saved.personas.remove(&request.plugin).filter(|_| id == PERSONA));
    let is_new = own.is_none();
    let mut mount = MountSettings { plugin: Some(request.plugin.clone()), ..own.unwrap_or_default() };
    let shown = request.digest.as_deref().map(|shown| shown.trim_start_matches("sha256:"));
    let serving = mounts.running(id).ok().map(|(_, running)| running.file);
    let is_shown = |file: &Arc<PluginFile>| Some(file.digest.as_str()) == shown && file.id() == Some(&request.plugin);
    let file = match serving.clone().filter(is_shown) {
        Some(serving) => serving,
        None => mounts.place(id).listed(&MountSettings { file: None, ..mount.clone() })?,
    };
    let manifest = file.manifest.clone()?;
    approval::approve(&mut mount, Code::of(&file)?, shown, request.approve)?;
    mount.config = request.config.clone().unwrap_or(mount.config);
    patch(&mut mount.config, &request.config_patch);
    if is_new && saved.one_mind && is_a_chat_world(&manifest) {
        mount.config.entry("conversations").or_insert("shared".into());
    }
    mount.tool_prefix = request.tool_prefix.clone().unwrap_or(mount.tool_prefix);
    mount.guests = request.guests.unwrap_or(mount.guests);
    if id == PERSONA {
        mount.check_as_persona().map_err(|(_, why)| Error::invalid(why))?;
    }
    request.limits.set_in(&mut mount);
    if let Some(name) = request.secrets.keys().find(|name| !manifest.secrets.contains_key(*name)) {
        return Err(Error::invalid(format!("`{}` has no secret named {name:?}", manifest.id)).into());
    }
    mounts.place(id).terms(&mount, &file)?;
    let is_live = old.is_some_and(|old| old.can_change_live_to(&mount, id))
        && serving.is_some_and(|serving| serving.digest == file.digest);
    Ok(Accepted { mount, file, stops_persona: id == PERSONA && !is_live, revision })
}

/// If it fails, nothing is saved.
pub(crate) async fn carry_out(
    mounts: &Mounts,
    id: &str,
    accepted: Accepted,
    secrets: BTreeMap<String, SecretString>,
) -> Result<()> {
    let Accepted { mount, file, stops_persona, .. } = accepted;
    let (old, keeps_code) = (mounts.slot(id).ok().map(|slot| slot.settings), id == PERSONA && !stops_persona);
    let own = mounts.belongings.secrets_of(id, mount.plugin_of(id));
    let names: Vec<String> = secrets.keys().cloned().collect();
    let before: Vec<_> = names.iter().map(|name| own.get(name)).collect();
    // Their place is looked up each time, since a plugin that has started has had them moved.
    let set_secrets = |values: Vec<Option<SecretString>>| {
        mounts.shared.secrets.change(&Vec::from_iter(names.iter().map(|name| own.full_name(name)).zip(values)))
    };
    let new = Vec::from_iter(secrets.into_iter().map(|(name, value)| (own.full_name(&name), Some(value))));
    let (checkpoint, table) = (mounts.place(id).checkpoint(), mounts.settings.saved()?.mount(id));
    let has_past = old.as_ref().is_some_and(|old| old.plugin_of(id) == mount.plugin_of(id));
    let can_lose = has_past && !(file.bundled && new.is_empty());
    if can_lose {
        checkpoint.begin(table.clone(), &mount, &new)?;
    }
    if let Err(why) = mounts.shared.secrets.change(&new) {
        return checkpoint.end().and(Err(why));
    }
    // What a table that was deleted by hand has left waits for that table, and is not for a new mount.
    if old.is_none() && mounts.settings.mount(id).is_none() {
        apply::take_down(mounts, id).await;
    }
    let choice = if keeps_code { Choice::Same } else { Choice::Exactly(file) };
    let mut saved = apply::put_requested(mounts, id, &mount, choice, table.as_ref()).await;
    if saved.is_ok() {
        saved = mounts.settings.save_mount(id, &mount, table.as_ref(), old.as_ref()).await;
    }
    // An upgrade ends the checkpoint. It stands with its settings and secrets, even if the rest then fails.
    let is_upgraded = can_lose && !checkpoint.is_open();
    if let Some(old) = old.clone().filter(|_| saved.is_err() && is_upgraded) {
        let upgraded = MountSettings { config: mount.config.clone(), approved: mount.approved.clone(), ..old };
        apply::put_or_note(mounts, id, &upgraded).await;
        return mounts.settings.save_mount(id, &upgraded, Some(&mount), None).await.and(saved);
    }
    if saved.is_err() {
        checkpoint.restore()?;
        set_secrets(before)?;
    }
    checkpoint.end()?;
    if saved.is_err() {
        match old {
            Some(old) if keeps_code => drop(apply::put(mounts, id, &old, Choice::Same).await),
            Some(old) => drop(apply::put_or_note(mounts, id, &old).await),
            None => drop(apply::take_down(mounts, id).await),
        }
    } else if id == PERSONA {
        mounts.set_pending_persona(None);
    }
    saved
}

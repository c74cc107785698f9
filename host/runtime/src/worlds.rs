//! What the operator does to a bot's mounts. Where it makes sense, `persona` can stand for a World's id.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{Error, MountSpec, PERSONA, Result, StopReport};
use insula_sandbox::{Grant, PluginFile, Secrets};
use secrecy::SecretString;
use serde_json::{Map, Value};
use tokio::sync::MutexGuard;

use crate::bot::Bot;
use crate::mounting::{refuse_changed, unapproved};
use crate::runtime::Mode;
use crate::settings::{BotSettings, LimitChanges, MountSettings};
use crate::{files, mounts};

/// What it leaves out stays as the mount has it.
pub struct MountRequest {
    pub plugin: String,
    /// Replaces all the settings.
    pub config: Option<Map<String, Value>>,
    /// A JSON Merge Patch for them.
    pub config_patch: Map<String, Value>,
    pub tool_prefix: Option<String>,
    pub limits: LimitChanges,
    pub secrets: BTreeMap<String, SecretString>,
    pub approve: bool,
    /// Of the file that the operator was shown.
    pub digest: Option<String>,
    /// Of the mount that the operator was shown, or `none`.
    pub revision: Option<String>,
}

/// A request that has passed every check which needs no plugin to start.
struct Plan {
    mount: MountSettings,
    file: Arc<PluginFile>,
    stops_persona: bool,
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

pub enum MountError {
    /// For an upgrade, only the grants that are new.
    NeedsApproval {
        grants: Vec<Grant>,
        digest: String,
    },
    Refused(Error),
}

impl From<Error> for MountError {
    fn from(why: Error) -> Self {
        Self::Refused(why)
    }
}

impl Bot {
    /// Mounts a World, changes or upgrades a mount, or swaps the Persona. If that fails, nothing is saved.
    pub async fn mount(&self, id: &str, request: MountRequest) -> Result<(), MountError> {
        if id != PERSONA {
            MountSpec::check_id(id)?;
        }
        let mut between_batches = None;
        loop {
            let (changing, saved) = self.begin_change().await?;
            let plan = self.plan(id, &request, saved)?;
            if plan.file.is_compiled() && (between_batches.is_some() || !plan.stops_persona) {
                return Ok(self.carry_out(id, plan, request.secrets).await?);
            }
            // Other changes go ahead during these waits, so the plan is then made again.
            drop((changing, between_batches.take()));
            plan.file.compile().await?;
            between_batches = self.between_batches_if(plan.stops_persona).await?;
        }
    }

    fn plan(&self, id: &str, request: &MountRequest, mut saved: BotSettings) -> Result<Plan, MountError> {
        let (old, table) = (self.slot(id).ok().map(|slot| slot.settings), saved.mount(id));
        let revision = mounts::revision(id, old.as_ref(), table.as_ref());
        files::refuse_other_revision(&format!("the mount `{id}`"), &revision, request.revision.as_deref())?;
        if let Some(taken_by) =
            old.as_ref().map(|old| old.plugin_of(id)).filter(|old| *old != request.plugin && id != PERSONA)
        {
            let advice = "name that plugin to change its mount, or choose another id";
            return Err(Error::conflict(format!("{id:?} is taken by the plugin `{taken_by}`; {advice}")).into());
        }
        let own = table.into_iter().chain(old.clone()).find(|own| own.plugin_of(id) == request.plugin);
        let own = own.or_else(|| saved.personas.remove(&request.plugin).filter(|_| id == PERSONA));
        let mut mount = MountSettings { plugin: Some(request.plugin.clone()), ..own.unwrap_or_default() };
        let bound = mount.file.take();
        let shown = request.digest.as_deref().map(|shown| shown.trim_start_matches("sha256:"));
        let serving = self.running(id).ok().map(|(_, running)| running.file);
        let (file, manifest) = match serving
            .clone()
            .filter(|file| Some(file.digest.as_str()) == shown && file.id() == mount.plugin.as_deref())
        {
            Some(serving) => (serving.clone(), serving.manifest.clone()?),
            None => self.shared.plugin_for(id, &mount)?,
        };
        refuse_changed(&file, shown)?;
        mount.file = (!file.bundled).then(|| file.name.clone());
        if bound.is_some() && bound != mount.file {
            mount.approved.clear();
        }
        let grants = unapproved(&file, &manifest, &mount);
        if !grants.is_empty() && !request.approve {
            return Err(MountError::NeedsApproval { grants, digest: file.digest.clone() });
        }
        mount.approved.extend(grants.into_iter().map(|grant| grant.id));
        mount.config = request.config.clone().unwrap_or(mount.config);
        patch(&mut mount.config, &request.config_patch);
        mount.tool_prefix = request.tool_prefix.clone().unwrap_or(mount.tool_prefix);
        request.limits.set_in(&mut mount);
        if let Some(name) = request.secrets.keys().find(|name| !manifest.secrets.contains_key(*name)) {
            return Err(Error::invalid(format!("`{}` has no secret named {name:?}", manifest.id)).into());
        }
        self.shared.terms(&self.belongings, id, &mount, &file)?;
        let is_live = old.is_some_and(|old| old.can_change_live_to(&mount, id))
            && serving.is_some_and(|serving| serving.digest == file.digest);
        Ok(Plan { mount, file, stops_persona: id == PERSONA && !is_live })
    }

    async fn carry_out(&self, id: &str, plan: Plan, secrets: BTreeMap<String, SecretString>) -> Result<()> {
        let Plan { mount, file, stops_persona } = plan;
        let (old, keeps_code) = (self.slot(id).ok().map(|slot| slot.settings), id == PERSONA && !stops_persona);
        let own = self.belongings.secrets_of(id, mount.plugin_of(id));
        let names: Vec<String> = secrets.keys().cloned().collect();
        let before: Vec<_> = names.iter().map(|name| own.get(name)).collect();
        // Their place is looked up each time, since a plugin that has started has had them moved.
        let set_secrets = |values: Vec<Option<SecretString>>| {
            self.shared.secrets.change(&Vec::from_iter(names.iter().map(|name| own.full_name(name)).zip(values)))
        };
        let new = Vec::from_iter(secrets.into_iter().map(|(name, value)| (own.full_name(&name), Some(value))));
        let (checkpoint, table) = (self.checkpoint(id), self.saved()?.mount(id));
        let has_past = old.as_ref().is_some_and(|old| old.plugin_of(id) == mount.plugin_of(id));
        let can_lose = has_past && !(file.bundled && new.is_empty());
        if can_lose {
            checkpoint.begin(table, &mount, &new)?;
        }
        if let Err(why) = self.shared.secrets.change(&new) {
            return checkpoint.end().and(Err(why));
        }
        // What a table that was deleted by hand has left waits for that table, and is not for a new mount.
        if old.is_none() && self.wanted(id).is_none() {
            self.take_down(id).await;
        }
        let applied = if keeps_code { self.adjust(id, &mount).await } else { self.put(id, &mount, Some(file)).await };
        let saved = applied.and_then(|()| self.save_mount(id, &mount, old.as_ref()));
        // An upgrade ends the checkpoint. It stands with its settings and secrets, even if the rest then fails.
        let is_upgraded = can_lose && !checkpoint.is_open();
        if let Some(old) = old.clone().filter(|_| saved.is_err() && is_upgraded) {
            let upgraded = MountSettings { config: mount.config, approved: mount.approved, ..old };
            self.put_or_note(id, &upgraded).await;
            return self.save_mount(id, &upgraded, None).and(saved);
        }
        if saved.is_err() {
            checkpoint.restore()?;
            set_secrets(before)?;
        }
        checkpoint.end()?;
        if saved.is_err() {
            match old {
                Some(old) if keeps_code => drop(self.adjust(id, &old).await),
                Some(old) => drop(self.put_or_note(id, &old).await),
                None => drop(self.take_down(id).await),
            }
        } else if id == PERSONA {
            self.pending_persona.lock().take();
        }
        saved
    }

    /// Its settings, approval, policies, secrets, timers and questions go. Its events and all that is `kept` stay.
    pub async fn unmount(&self, id: &str) -> Result<StopReport> {
        if id == PERSONA {
            return Err(Error::invalid("a bot cannot be without a Persona; mount another in its place"));
        }
        let _changing = self.begin_change().await?;
        let mount = self.slot(id)?.settings;
        self.save_world(id, None)?;
        let report = self.take_down(id).await;
        self.belongings.release(id, mount.plugin_of(id))?;
        self.belongings.delete_secrets_aside(id, mount.plugin_of(id))?;
        Ok(report)
    }

    /// Starts it again, and gives a newer file that failed another try.
    pub async fn restart_world(&self, id: &str) -> Result<()> {
        let _between_batches = self.between_batches_if(id == PERSONA).await?;
        let _changing = self.changing.lock().await;
        let slot = self.slot(id)?;
        let Ok(before) = slot.mounted else { return self.put(id, &slot.settings, None).await };
        let restarted = self.start_from(id, &slot.settings, before.file.clone()).await;
        let followed = self.put(id, &slot.settings, None).await;
        // A restart can be refused before anything has stopped, as for a secret that is missing.
        let is_as_before = self
            .running(id)
            .is_ok_and(|(_, now)| Arc::ptr_eq(&now.plugin, &before.plugin) && now.file.digest == before.file.digest);
        if followed.is_err() || is_as_before { restarted.and(followed) } else { Ok(()) }
    }

    /// Refuses early what could be carried out but not saved. Also gives what the file says.
    pub(crate) async fn begin_change(&self) -> Result<(MutexGuard<'_, ()>, BotSettings)> {
        if self.shared.mode != Mode::Serve {
            return Err(Error::unavailable("the host is not running"));
        }
        let changing = self.changing.lock().await;
        Ok((changing, self.saved()?))
    }
}

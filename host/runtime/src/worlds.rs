//! What the operator does to a bot's mounts. Where it makes sense, `persona` can stand for a World's id.

use std::collections::BTreeMap;

use insula_core::{Error, MountSpec, PERSONA, Result, StopReport, ToolPolicy};
use insula_sandbox::Grant;
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::bot::Bot;
use crate::mounting::{refuse_changed, unapproved};
use crate::runtime::Mode;
use crate::secrets::MountSecrets;
use crate::settings::{self, BotSettings, MountLimits, MountSettings};

pub struct MountRequest {
    pub plugin: String,
    /// None keeps what a mount already has. So does leaving out a secret.
    pub config: Option<Map<String, Value>>,
    pub tool_prefix: Option<String>,
    pub limits: Option<MountLimits>,
    pub secrets: BTreeMap<String, SecretString>,
    pub approve: bool,
    /// Of the file that the operator was shown.
    pub digest: Option<String>,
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
        let _changing = self.begin_change().await?;
        let old = self.slot(id).ok().map(|slot| slot.settings);
        let same_plugin = old.clone().filter(|old| old.plugin_of(id) == request.plugin);
        if let Some(old) = old.as_ref().filter(|_| same_plugin.is_none() && id != PERSONA) {
            let advice = "unmount it first, or choose another id";
            return Err(
                Error::conflict(format!("{id:?} is taken by the plugin `{}`; {advice}", old.plugin_of(id))).into()
            );
        }
        let secrets = MountSecrets::new(&self.shared.secrets, &self.name, id);
        // Another Persona must not inherit the secrets of the last.
        let mut changes = if old.is_some() && same_plugin.is_none() { secrets.removals() } else { Vec::new() };
        let mut mount = MountSettings { plugin: Some(request.plugin), ..same_plugin.unwrap_or_default() };
        let bound = mount.file.take();
        let shown = request.digest.as_deref().map(|shown| shown.trim_start_matches("sha256:"));
        let serving = self.running(id).ok().map(|(_, running)| running.file);
        let (file, manifest) =
            match serving.filter(|file| Some(file.digest.as_str()) == shown && file.id() == mount.plugin.as_deref()) {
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
        mount.config = request.config.unwrap_or(mount.config);
        mount.tool_prefix = request.tool_prefix.unwrap_or(mount.tool_prefix);
        if let Some(limits) = request.limits {
            limits.set_in(&mut mount);
        }
        if let Some(name) = request.secrets.keys().find(|name| !manifest.secrets.contains_key(*name)) {
            return Err(Error::invalid(format!("`{}` has no secret named {name:?}", manifest.id)).into());
        }

        changes.extend(request.secrets.into_iter().map(|(name, value)| (secrets.full_name(&name), Some(value))));
        let undo: BTreeMap<_, _> =
            changes.iter().map(|(name, _)| (name.clone(), self.shared.secrets.get(name))).collect();
        self.shared.secrets.change(&changes)?;
        let saved = self.put(id, &mount, Some(file)).await.and_then(|()| self.save_mount(id, Some(&mount)));
        if saved.is_err() {
            self.shared.secrets.change(&Vec::from_iter(undo))?;
            match old {
                Some(old) => drop(self.put_or_note(id, &old).await),
                None => drop(self.take_down(id).await),
            }
        }
        Ok(saved?)
    }

    /// Also forgets its approval and its secrets. Its events, its state and its private folder stay.
    pub async fn unmount(&self, id: &str) -> Result<StopReport> {
        if id == PERSONA {
            return Err(Error::invalid("a bot cannot be without a Persona; mount another in its place"));
        }
        let _changing = self.begin_change().await?;
        self.slot(id)?;
        self.save_mount(id, None)?;
        let report = self.take_down(id).await;
        self.shared.secrets.change(&MountSecrets::new(&self.shared.secrets, &self.name, id).removals())?;
        Ok(report)
    }

    /// Starts it again, and gives a newer file that failed another try.
    pub async fn restart_world(&self, id: &str) -> Result<()> {
        let _changing = self.changing.lock().await;
        let slot = self.slot(id)?;
        let restarted = match slot.mounted {
            Ok(running) => self.start_from(id, &slot.settings, running.file).await,
            Err(_) => Ok(()),
        };
        self.put(id, &slot.settings, None).await.map_err(|why| restarted.err().unwrap_or(why))
    }

    /// Goes back to the version before the last upgrade, and to its state as it was then. What only the newer one
    /// asked for is no longer approved.
    pub async fn roll_back(&self, id: &str) -> Result<()> {
        let _changing = self.begin_change().await?;
        let (mut mount, mut running) = self.running(id)?;
        let rolled_back = self.roll_back_to_previous(&mut running, &mount).await;
        if rolled_back.is_ok() {
            let asked = running.plugin.manifest().requested();
            mount.approved.retain(|id| asked.iter().any(|grant| grant.id == *id));
            self.follow_file(&mut running, &mount).await;
        }
        self.set_slot(id, &mount, Ok(running));
        rolled_back.and_then(|()| self.save_mount(id, Some(&mount)))
    }

    /// Takes a grant away from a running mount, or gives one back that was approved before.
    pub async fn set_revoked(&self, id: &str, grant: &str, revoked: bool) -> Result<()> {
        let asked: Vec<String> = self.plugin(id)?.manifest().requested().into_iter().map(|grant| grant.id).collect();
        if !asked.iter().any(|id| id == grant) || grant == PERSONA {
            return Err(Error::not_found(format!("`{id}` has no grant {grant:?} to take away; it asks for {asked:?}")));
        }
        self.edit_mount(id, |mount| {
            mount.revoked.retain(|other| other != grant);
            mount.revoked.extend(revoked.then(|| grant.into()));
        })
        .await
    }

    /// For a tool by its own name or the model's name for it, or with `*` for all that have no policy of their own.
    pub async fn set_tool_policy(&self, id: &str, tool: &str, policy: ToolPolicy) -> Result<()> {
        let prefix = self.slot(id)?.settings.tool_prefix;
        let mut own_names = self
            .world(id)?
            .tools
            .into_iter()
            .filter_map(|(tool, _)| Some(tool.schema.name.strip_prefix(&prefix)?.to_owned()));
        let name = own_names
            .find(|own| own == tool || format!("{prefix}{own}") == tool)
            .or((tool == "*").then(|| tool.into()));
        let name = name.ok_or_else(|| Error::not_found(format!("`{id}` has no tool {tool:?}")))?;
        self.edit_mount(id, |mount| mount.tools.extend([(name, policy)])).await
    }

    async fn edit_mount(&self, id: &str, edit: impl FnOnce(&mut MountSettings)) -> Result<()> {
        let _changing = self.begin_change().await?;
        let mut mount = self.slot(id)?.settings;
        edit(&mut mount);
        self.put(id, &mount, None).await?;
        self.save_mount(id, Some(&mount))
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
}

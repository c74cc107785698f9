//! From a mount's settings to a plugin that is ready to start. Every check that approval depends on is here.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{Error, MountSpec, PERSONA, Result};
use insula_sandbox::{Environment, Grant, Manifest, PluginFile, PluginKind, Secrets, WasmPlugin};
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::belongings::Belongings;
use crate::misfits::checked_settings;
use crate::runtime::{Mode, Shared};
use crate::settings::{BotSettings, MountSettings};
use crate::upgrades::Update;
use crate::versions::Versions;

/// A plugin with the settings that it was last given.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub plugin: Arc<WasmPlugin>,
    pub file: Arc<PluginFile>,
    pub spec: MountSpec,
    pub given: Given,
    pub update: Option<Update>,
    /// The digest of an upgrade that did not start, and the settings that it was tried with.
    pub failed: Option<(String, MountSettings)>,
    /// What it answered when it was last told of new settings, if that was an error.
    pub refusal: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Given {
    pub environment: Environment,
    /// Changes when one of its secrets does.
    pub secrets: String,
    /// These two are what a rollback brings back.
    pub config: Map<String, Value>,
    pub secret_values: BTreeMap<String, SecretString>,
}

/// What the plugin asks for and has not been given. Bundled Personas and `terminal` come approved.
pub(crate) fn unapproved(file: &PluginFile, manifest: &Manifest, mount: &MountSettings) -> Vec<Grant> {
    let trusted = file.bundled && (manifest.kind == PluginKind::Persona || manifest.id == "terminal");
    // A system that could not confine programs at the time of approval may be able to now.
    let in_force = || mount.approved.iter().filter(|id| !mount.revoked.contains(id));
    let was_unconfined = |grant: &Grant| {
        let mut programs = in_force().filter_map(|id| id.strip_suffix("unconfined"));
        file.bundled && programs.any(|program| program.starts_with("process:") && grant.id.starts_with(program))
    };
    let is_decided = |id: &String| mount.approved.contains(id) || mount.revoked.contains(id);
    // A release may add an optional secret. It gives nothing until the operator sets it, so it stops no mount.
    let is_of_added_secret = |grant: &Grant| {
        let Some(name) = grant.id.strip_prefix("secret:").and_then(|rest| rest.split(':').next()) else { return false };
        let is_optional = manifest.secrets.get(name).is_some_and(|secret| !secret.required);
        file.bundled && is_optional && !mount.approved.is_empty() && !is_decided(&format!("secret:{name}"))
    };
    let is_settled =
        |grant: &Grant| trusted || is_decided(&grant.id) || was_unconfined(grant) || is_of_added_secret(grant);
    manifest.requested().into_iter().filter(|grant| !is_settled(grant)).collect()
}

/// `shown` is the digest of the file that the operator looked at, if they gave one.
pub(crate) fn refuse_changed(file: &PluginFile, shown: Option<&str>) -> Result<()> {
    if shown.is_some_and(|shown| shown.trim_start_matches("sha256:") != file.digest) {
        return Err(Error::conflict(format!("{} has changed since you saw it; look at it again", file.name)));
    }
    Ok(())
}

impl Shared {
    /// The file for a mount, if it holds the right kind of plugin.
    pub fn plugin_for(&self, id: &str, mount: &MountSettings) -> Result<(Arc<PluginFile>, Arc<Manifest>)> {
        let is_persona = id == PERSONA;
        let plugin = mount.plugin_of(id);
        let file = self.library.find(plugin, mount.file.as_deref())?;
        let manifest = file.manifest.clone()?;
        match manifest.kind {
            PluginKind::World if is_persona => Err(Error::invalid(format!("`{plugin}` is a World, not a Persona"))),
            PluginKind::Persona if !is_persona => Err(Error::invalid(format!("`{plugin}` is a Persona, not a World"))),
            _ => Ok((file, manifest)),
        }
    }

    /// What served last, or else the plugin's file.
    pub fn first_choice(&self, bot: &str, id: &str, mount: &MountSettings) -> Result<Arc<PluginFile>> {
        self.last_serving(bot, id, mount).map_or_else(|| self.plugin_for(id, mount).map(|(file, _)| file), Ok)
    }

    /// The approved files that a bot would have to wait for the compiler for.
    pub fn uncompiled(&self, settings: &BotSettings) -> Vec<Arc<PluginFile>> {
        let persona = settings.persona_in_full();
        let worlds =
            settings.worlds.iter().filter(|_| self.mode == Mode::Serve).map(|(id, mount)| (id.as_str(), mount));
        let files = worlds.chain([(PERSONA, &persona)]).filter_map(|(id, mount)| {
            let (file, manifest) = self.plugin_for(id, mount).ok()?;
            (!file.is_compiled() && unapproved(&file, &manifest, mount).is_empty()).then_some(file)
        });
        files.collect()
    }

    pub fn private_folder(&self, bot: &str, id: &str, plugin: &str) -> PathBuf {
        self.home.bots().join(bot).join("data/folders").join(id).join(plugin)
    }

    pub fn versions(&self, bot: &str, id: &str) -> Versions {
        Versions::new(self.home.bots().join(bot).join("data/versions").join(id), &self.secrets, bot, id)
    }

    /// The mount's own copy of what served last, as long as its file is still in the plugins directory.
    pub fn last_serving(&self, bot: &str, id: &str, mount: &MountSettings) -> Option<Arc<PluginFile>> {
        let name = mount.file.clone().or_else(|| Some(self.plugin_for(id, mount).ok()?.0.name.clone()))?;
        let kept =
            self.home.plugins().join(&name).exists().then(|| self.versions(bot, id).serving(&self.library, &name));
        kept.flatten().filter(|kept| kept.id() == Some(mount.plugin_of(id)))
    }

    pub fn keep_serving(&self, bot: &str, id: &str, file: &PluginFile) {
        if let Err(why) = self.versions(bot, id).begin_with(file) {
            tracing::warn!(mount = id, "no copy of it was kept, so it cannot outlast a broken upgrade: {why}");
        }
    }

    /// What a file would be given under these settings, if it is approved and they fit it.
    pub fn terms(&self, own: &Arc<Belongings>, id: &str, mount: &MountSettings, file: &PluginFile) -> Result<Given> {
        let manifest = file.manifest.clone()?;
        insula_masking::remember_settings(&mount.config.clone().into(), manifest.settings.as_ref());
        let lacking: Vec<String> = unapproved(file, &manifest, mount).into_iter().map(|grant| grant.id).collect();
        if !lacking.is_empty() {
            let (plugin, lacking) = (&manifest.id, lacking.join("`, `"));
            return Err(Error::denied(format!(
                "`{plugin}` asks for grants that are not approved (`{lacking}`); mount it again to approve them"
            )));
        }
        if let Some(name) =
            manifest.inbound_secrets().find(|name| mount.approved.contains(&format!("secret:{name}:write")))
        {
            let advice = "unmount the World, and mount it again with a new value";
            return Err(Error::invalid(format!(
                "an earlier version could write `{name}`, so it cannot guard requests; {advice}"
            )));
        }
        let secrets = Arc::new(own.secrets_of(id, &manifest.id));
        let home = self.home.path().canonicalize().unwrap_or_else(|_| self.home.path().into());
        let environment = Environment {
            settings: checked_settings(&manifest, &mount.config)?,
            secrets: Some(secrets.clone()),
            limits: mount.limits(),
            revoked: mount.revoked.clone(),
            private_folder: self.private_folder(&own.bot, id, &manifest.id),
            listeners: self.listeners.clone(),
            home,
        };
        let (config, secret_values) = (mount.config.clone(), secrets.values(&manifest));
        Ok(Given { environment, secrets: secrets.fingerprint(&manifest), config, secret_values })
    }

    pub async fn prepare(
        &self,
        own: &Arc<Belongings>,
        id: &str,
        mount: &MountSettings,
        file: Arc<PluginFile>,
    ) -> Result<Prepared> {
        let given = self.terms(own, id, mount, &file)?;
        let manifest = file.manifest.clone()?.without(&mount.revoked);
        self.check_secrets(own, id, &manifest)?;
        let spec = match id {
            PERSONA => MountSpec { grants: manifest.core_grants().of_persona(), ..MountSpec::persona(&manifest.id) },
            _ => MountSpec {
                grants: manifest.core_grants(),
                is_chat: file.bundled && manifest.id == "terminal",
                ..MountSpec::world(id, &manifest.id)
            },
        };
        let plugin = WasmPlugin::new(&file, given.environment.clone()).await?;
        Ok(Prepared { plugin, file, spec: mount.applied_to(spec), given, update: None, failed: None, refusal: None })
    }

    pub fn check_secrets(&self, own: &Arc<Belongings>, id: &str, manifest: &Manifest) -> Result<()> {
        let secrets = own.secrets_of(id, &manifest.id);
        if let Some((name, _)) =
            manifest.secrets.iter().find(|(name, spec)| spec.required && secrets.get(name).is_none())
        {
            return Err(Error::invalid(format!("it needs the secret `{name}`, which has no value")));
        }
        Ok(())
    }
}

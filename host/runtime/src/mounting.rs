//! From a mount's settings to a plugin that is ready to start. Every check that approval depends on is here.

use std::sync::Arc;

use insula_core::{Error, MountSpec, PERSONA, Result};
use insula_sandbox::{Environment, Grant, Manifest, PluginFile, PluginKind, Secrets, WasmPlugin};
use serde_json::Value;

use crate::runtime::Shared;
use crate::secrets::MountSecrets;
use crate::settings::{MountSettings, closest};

/// A plugin with the settings that it was last given.
#[derive(Clone)]
pub(crate) struct Prepared {
    pub plugin: Arc<WasmPlugin>,
    pub file: Arc<PluginFile>,
    pub spec: MountSpec,
    settings: Value,
    secrets: Vec<u8>,
}

/// What the plugin asks for and has not been given. Bundled Personas and `terminal` come approved.
pub(crate) fn unapproved(file: &PluginFile, manifest: &Manifest, approved: &[String]) -> Vec<Grant> {
    let trusted = file.bundled && (manifest.kind == PluginKind::Persona || manifest.id == "terminal");
    manifest.requested().into_iter().filter(|grant| !trusted && !approved.contains(&grant.id)).collect()
}

/// The operator's settings with defaults filled in, if they fit the plugin's schema.
fn checked_settings(manifest: &Manifest, mount: &MountSettings) -> Result<Value> {
    let settings = manifest.with_defaults(mount.config.clone().into());
    let Some(schema) = &manifest.settings else {
        return match mount.config.keys().next() {
            Some(key) => Err(Error::invalid(format!("`{}` has no settings, so `{key}` is not known", manifest.id))),
            None => Ok(settings),
        };
    };
    let validator = jsonschema::validator_for(schema);
    let validator = validator.map_err(|why| Error::invalid(format!("the plugin's settings schema is wrong: {why}")))?;
    let Some(fault) = validator.iter_errors(&settings).next() else { return Ok(settings.clone()) };
    let known = || schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let mut unknown = mount.config.keys().filter(|key| !known().any(|name| name == *key));
    Err(Error::invalid(match unknown.find_map(|key| Some((key, closest(key, known())?))) {
        Some((key, meant)) => format!("the setting `{key}` is not known; did you mean `{meant}`?"),
        None => match fault.instance_path().to_string().strip_prefix('/') {
            Some(name) => format!("the setting `{name}` is wrong: {fault}"),
            None => format!("the settings are wrong: {fault}"),
        },
    }))
}

impl Shared {
    /// The file for a mount, if it holds the right kind of plugin.
    pub fn plugin_for(&self, id: &str, mount: &MountSettings) -> Result<(Arc<PluginFile>, Arc<Manifest>)> {
        let is_persona = id == PERSONA;
        let plugin = mount.plugin.as_deref().unwrap_or(if is_persona { "companion" } else { id });
        let file = self.library.find(plugin, mount.file.as_deref())?;
        let manifest = file.manifest.clone()?;
        match manifest.kind {
            PluginKind::World if is_persona => Err(Error::invalid(format!("`{plugin}` is a World, not a Persona"))),
            PluginKind::Persona if !is_persona => Err(Error::invalid(format!("`{plugin}` is a Persona, not a World"))),
            _ => Ok((file, manifest)),
        }
    }

    pub async fn prepare(&self, bot: &str, id: &str, mount: &MountSettings, file: Arc<PluginFile>) -> Result<Prepared> {
        let manifest = file.manifest.clone()?;
        let lacking: Vec<String> =
            unapproved(&file, &manifest, &mount.approved).into_iter().map(|grant| grant.id).collect();
        if !lacking.is_empty() {
            let advice = "mount it from the console, or add them to its `approved` in bot.toml";
            return Err(Error::denied(format!(
                "`{}` asks for grants that are not approved: {lacking:?}; {advice}",
                manifest.id
            )));
        }
        let settings = checked_settings(&manifest, mount)?;
        let secrets = MountSecrets::new(&self.secrets, bot, id);
        if let Some((name, _)) =
            manifest.secrets.iter().find(|(name, spec)| spec.required && secrets.get(name).is_none())
        {
            let command = format!("insula secret set {}", secrets.full_name(name));
            return Err(Error::invalid(format!(
                "it needs the secret `{name}`; give that when mounting, or run `{command}`"
            )));
        }
        let spec = match id {
            PERSONA => MountSpec::persona(&manifest.id),
            _ => MountSpec { grants: manifest.core_grants(), ..MountSpec::world(id, &manifest.id) },
        };
        let fingerprint = secrets.fingerprint();
        let plugin = WasmPlugin::new(&file, Environment::new(&settings, Arc::new(secrets), mount.limits())).await?;
        Ok(Prepared { plugin, file, spec: mount.applied_to(spec), settings, secrets: fingerprint })
    }

    /// Tells a running plugin of new settings or secrets. Returns whether there were any.
    pub async fn reconfigure(&self, bot: &str, running: &mut Prepared, mount: &MountSettings) -> Result<bool> {
        let settings = checked_settings(running.plugin.manifest(), mount)?;
        let secrets = MountSecrets::new(&self.secrets, bot, &running.spec.id).fingerprint();
        if (&settings, &secrets) == (&running.settings, &running.secrets) {
            return Ok(false);
        }
        if let Err(why) = running.plugin.reconfigure(&settings).await {
            tracing::warn!(mount = running.spec.id, "it failed to take its new settings: {why}");
        }
        (running.settings, running.secrets) = (settings, secrets);
        Ok(true)
    }
}

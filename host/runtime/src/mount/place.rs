//! One id of one bot: the files that could run under it, and what a plugin is given there. It needs no running bot.

use std::path::PathBuf;
use std::sync::Arc;

use insula_core::{ConversationId, Error, MountSpec, PERSONA, Result};
use insula_sandbox::{Environment, Library, Manifest, PluginFile, PluginKind, Secrets, WasmPlugin};

use super::approval;
use super::code::Code;
use super::records::{Belongings, Checkpoint, Versions};
use super::serving::{Given, Serving};
use crate::home::guests;
use crate::settings::{BotSettings, MountSettings, checked_config};
use crate::shared::{Mode, Shared};

/// The library's file for a mount, if it holds the right kind of plugin.
fn listed(library: &Library, id: &str, mount: &MountSettings) -> Result<Arc<PluginFile>> {
    let (is_persona, plugin) = (id == PERSONA, mount.plugin_of(id));
    let file = library.find(plugin, mount.file.as_deref())?;
    match file.manifest.clone()?.kind {
        PluginKind::World if is_persona => Err(Error::invalid(format!("`{plugin}` is a World, not a Persona"))),
        PluginKind::Persona if !is_persona => Err(Error::invalid(format!("`{plugin}` is a Persona, not a World"))),
        _ => Ok(file),
    }
}

/// The approved files that a bot would have to wait for the compiler for.
pub(crate) fn uncompiled(shared: &Shared, settings: &BotSettings) -> Vec<Arc<PluginFile>> {
    let persona = settings.persona_in_full();
    let worlds = settings.worlds.iter().filter(|_| shared.mode == Mode::Serve).map(|(id, mount)| (id.as_str(), mount));
    let files = worlds.chain([(PERSONA, &persona)]).filter_map(|(id, mount)| {
        let file = listed(&shared.library, id, mount).ok()?;
        (!file.is_compiled() && approval::unapproved(Code::of(&file).ok()?, mount).is_empty()).then_some(file)
    });
    files.collect()
}

/// Has the credentials among a mount's settings masked, whether or not it gets to run with them.
pub(super) fn mask_config(mount: &MountSettings, manifest: &Manifest) {
    insula_masking::remember_settings(&mount.config.clone().into(), manifest.settings.as_ref());
}

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub shared: &'a Shared,
    pub own: &'a Arc<Belongings>,
    pub id: &'a str,
}

impl Place<'_> {
    pub fn listed(self, mount: &MountSettings) -> Result<Arc<PluginFile>> {
        listed(&self.shared.library, self.id, mount)
    }

    /// The mount's own copy of what served last, as long as its file is still in the plugins directory.
    pub fn last_serving(self, mount: &MountSettings) -> Option<Arc<PluginFile>> {
        let name = mount.file.clone().or_else(|| Some(self.listed(mount).ok()?.name.clone()))?;
        let is_listed = self.shared.home.plugins().join(&name).exists();
        let kept = is_listed.then(|| self.versions().serving(&self.shared.library, &name));
        kept.flatten().filter(|kept| kept.id() == Some(mount.plugin_of(self.id)))
    }

    /// What served last, or else the plugin's file.
    pub fn first_choice(self, mount: &MountSettings) -> Result<Arc<PluginFile>> {
        self.last_serving(mount).map_or_else(|| self.listed(mount), Ok)
    }

    pub fn keep_serving(self, file: &PluginFile) {
        if let Err(why) = self.versions().begin_with(file) {
            tracing::warn!(mount = self.id, "no copy of it was kept, so it cannot outlast a broken upgrade: {why}");
        }
    }

    pub fn private_folder(self, plugin: &str) -> PathBuf {
        self.shared.home.bot_directory(&self.own.bot).join("data/folders").join(self.id).join(plugin)
    }

    pub fn versions(self) -> Versions {
        Versions::of(self.shared, &self.own.bot, self.id)
    }

    pub fn checkpoint(self) -> Checkpoint {
        Checkpoint::of(self.shared, &self.own.bot, self.id)
    }

    /// Of the secrets that a file declares, those that have a value.
    pub fn secrets_set(self, file: &PluginFile) -> Vec<String> {
        let Ok(manifest) = &file.manifest else { return Vec::new() };
        self.own.secrets_of(self.id, &manifest.id).values(manifest).into_keys().collect()
    }

    /// Changes when one of those does.
    pub fn fingerprint(self, file: &PluginFile) -> String {
        let Ok(manifest) = &file.manifest else { return String::new() };
        self.own.secrets_of(self.id, &manifest.id).fingerprint(manifest)
    }

    pub fn check_secrets(self, mount: &MountSettings, manifest: &Manifest) -> Result<()> {
        let secrets = self.own.secrets_of(self.id, &manifest.id);
        approval::check_secrets(manifest, mount, |name| secrets.get(name).is_some())
    }

    /// What a file would be given under these settings, if it is approved and they fit it. No plugin is given
    /// anything in another way.
    pub fn terms(self, mount: &MountSettings, file: &PluginFile) -> Result<Given> {
        let code = Code::of(file)?;
        let manifest = code.manifest;
        mask_config(mount, manifest);
        approval::check(code, mount)?;
        let secrets = Arc::new(self.own.secrets_of(self.id, &manifest.id));
        let home = self.shared.home.path();
        let (bot, plugin) = (self.shared.home.bot_directory(&self.own.bot), manifest.id.clone());
        let environment = Environment {
            settings: checked_config(manifest, &mount.config)?,
            secrets: Some(secrets.clone()),
            limits: mount.limits(),
            revoked: mount.revoked.clone(),
            private_folder: self.private_folder(&manifest.id),
            guest_folder: Some(Arc::new(move |guest: &ConversationId| guests::private_folder(&bot, guest, &plugin))),
            listeners: self.shared.listeners.clone(),
            home: home.canonicalize().unwrap_or_else(|_| home.into()),
        };
        let (config, secret_values) = (mount.config.clone(), secrets.values(manifest));
        Ok(Given { environment, secrets: secrets.fingerprint(manifest), config, secret_values })
    }

    /// A plugin that is ready to start, and what Core is to know of it.
    pub async fn prepare(self, mount: &MountSettings, file: Arc<PluginFile>) -> Result<(Serving, MountSpec)> {
        let (given, code) = (self.terms(mount, &file)?, Code::of(&file)?);
        self.check_secrets(mount, code.manifest)?;
        let (plugin, grants) = (&code.manifest.id, code.manifest.without(&mount.revoked).core_grants());
        let spec = match self.id {
            PERSONA => MountSpec { grants: grants.of_persona(), ..MountSpec::persona(plugin) },
            id => MountSpec { grants, is_chat: approval::is_terminal(code), ..MountSpec::world(id, plugin) },
        };
        let plugin = WasmPlugin::new(&file, given.environment.clone()).await?;
        Ok((Serving { plugin, file, given, update: None, failed: None, refusal: None }, mount.applied_to(spec)))
    }
}

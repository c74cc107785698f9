//! Checks plugin files, and adds them to the plugins directory or takes them out.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use insula_core::{
    Description, Error, PERSONA, Result, WORLD_PROMPT, estimate_text, estimate_tool, fill, limits, placeholders,
};
use insula_sandbox::{Engine, Manifest, PluginFile};
use serde::Serialize;
use utoipa::ToSchema;

use crate::files::{self, explain};
use crate::runtime::Runtime;
use crate::upgrades::Update;

const SOURCE_BYTES: usize = 2000;
/// How long an upload waits for its mounts, which first let their calls finish.
const UPGRADES: Duration = Duration::from_secs(120);

/// What a plugin would put before the model.
pub struct Offer {
    pub description: Description,
    pub prompt: Option<String>,
    /// About what its prompt and tools add to each request.
    pub tokens: u64,
}

impl Offer {
    pub async fn of(file: &PluginFile) -> Result<Self> {
        let description = file.preview().await?;
        let template = description.prompts.iter().find(|prompt| prompt.key == WORLD_PROMPT);
        let prompt =
            template.map(|prompt| fill(&prompt.template, description.variables.as_deref().unwrap_or_default()));
        let tools = description.tools.iter().map(|tool| estimate_tool(&tool.schema));
        Ok(Self { tokens: tools.chain(prompt.as_deref().map(estimate_text)).sum(), description, prompt })
    }
}

pub struct Checked {
    pub manifest: Arc<Manifest>,
    pub offer: Offer,
    /// Each would keep it from being mounted, or its tools from being called.
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

/// A mount that goes on with another version than its file holds.
#[derive(Serialize, ToSchema)]
pub struct HeldBack {
    bot: String,
    /// Its id, or `persona`.
    world: String,
    /// The version that it runs.
    serving: String,
    /// None while the upgrade is under way.
    update: Option<Update>,
}

fn schema_fault(what: &str, schema: &serde_json::Value) -> Option<String> {
    let why = jsonschema::validator_for(schema).err()?;
    Some(format!("{what} is not a valid JSON Schema, at `{}`: {why}", why.instance_path()))
}

/// Fails if the file cannot even be asked what it offers.
pub async fn check_plugin(cache: &Path, name: &str, bytes: Bytes) -> Result<Checked> {
    let file = PluginFile::loose(&Engine::new(cache)?, name, bytes);
    let manifest = file.manifest.clone().map_err(|why| why.context(name))?;
    let offer = Offer::of(&file).await?;
    let Description { tools, prompts, .. } = &offer.description;

    let mut faults: Vec<String> = offer.description.faults("").into_iter().map(|why| why.message).collect();
    faults.extend(manifest.empty_grants());
    let mut warnings = Vec::new();
    for tool in tools.iter().map(|tool| &tool.schema) {
        faults.extend(schema_fault(&format!("the schema of the tool {:?}", tool.name), &tool.parameters));
        if tool.description.trim().is_empty() {
            warnings.push(format!("the tool {:?} has no description, so the model must guess", tool.name));
        }
    }
    if let Some(schema) = &manifest.settings {
        faults.extend(schema_fault("the schema of its settings", schema));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let fits = |default| jsonschema::validator_for(property).ok().is_none_or(|check| check.is_valid(default));
            faults.extend(
                property.get("default").filter(|default| !fits(default)).map(|default| {
                    format!("the default {default} of the setting `{name}` does not fit its own schema")
                }),
            );
        }
    }
    for prompt in prompts {
        for name in placeholders(&prompt.template)
            .filter(|name| !prompt.variables.iter().any(|declared| declared.name == *name))
        {
            warnings.push(format!("the prompt {:?} uses {{{{{name}}}}} without declaring it", prompt.key));
        }
    }
    Ok(Checked { manifest, offer, faults, warnings })
}

impl Runtime {
    fn source_file(&self, name: &str) -> PathBuf {
        self.home().plugins().join(format!("{name}.source"))
    }

    /// Where a file was fetched from, if it still is what was fetched.
    pub fn plugin_source(&self, file: &PluginFile) -> Option<String> {
        let noted = fs::read_to_string(self.source_file(&file.name)).ok()?;
        Some(noted.strip_prefix(&file.digest)?.trim().into())
    }

    /// Each as `BOT/WORLD`.
    pub fn mounts_of(&self, file: &PluginFile) -> Vec<String> {
        let mut mounts = Vec::new();
        for bot in self.bots().into_values().flatten() {
            let mut wanted = bot.wanted_worlds();
            wanted.extend(bot.slot(PERSONA).map(|slot| (PERSONA.into(), slot.settings)));
            wanted.retain(|id, mount| match &mount.file {
                Some(name) => !file.bundled && *name == file.name,
                None => file.id() == Some(mount.plugin_of(id)),
            });
            mounts.extend(wanted.keys().map(|id| format!("{}/{id}", bot.name)));
        }
        mounts
    }

    pub fn held_back(&self, file: &PluginFile) -> Vec<HeldBack> {
        let mut held = Vec::new();
        for bot in self.bots().into_values().flatten().filter(|_| !file.bundled) {
            for (id, _) in bot.mount_states() {
                let Ok((_, running)) = bot.running(&id) else { continue };
                if running.file.name == file.name && !running.file.bundled && running.file.digest != file.digest {
                    let (serving, update) = (running.plugin.manifest().version.clone(), bot.world(&id).ok());
                    let update = update.and_then(|world| world.update);
                    held.push(HeldBack { bot: bot.name.clone(), world: id, serving, update });
                }
            }
        }
        held
    }

    /// Saves it only if it can run here. Replacing a file upgrades its mounts, with their approvals, before this returns.
    pub async fn add_plugin(&self, bytes: Bytes, replace: bool, source: Option<&str>) -> Result<Arc<PluginFile>> {
        limits::fits("the source", source.map_or(0, str::len), SOURCE_BYTES)?;
        let unusable = |why: Error| why.context("the file cannot be used");
        let id = Manifest::of_component(&bytes).map_err(unusable)?.id;
        self.scan_plugins().await;
        let known = self.library().list().into_iter().map(|(file, _)| file);
        let old = known.filter(|file| file.id() == Some(&id) || file.name == format!("{id}.wasm"));
        let old = old.min_by_key(|file| (!file.bundled, file.id() != Some(&id)));
        let name = old.as_ref().map_or(format!("{id}.wasm"), |old| old.name.clone());
        let new = self.library().loose(&name, bytes);
        match old {
            Some(old) if old.bundled => {
                return Err(Error::invalid(format!("the id {id:?} belongs to a bundled plugin")));
            }
            Some(old) if !replace && old.digest != new.digest => {
                let advice =
                    "replace it only with a version that you trust, since that inherits its approvals and secrets";
                let mounts = Some(self.mounts_of(&old).join(", ")).filter(|mounts| !mounts.is_empty());
                let mounted = mounts.map(|mounts| format!(", mounted as {mounts}")).unwrap_or_default();
                return Err(Error::conflict(format!("{name} is already there{mounted}; {advice}")));
            }
            _ => new.compile().await?,
        }
        let saved = self.edit_home(|| {
            source
                .map(|source| files::write(&self.source_file(&name), format!("{} {source}\n", new.digest)))
                .transpose()?;
            files::write(&self.home().plugins().join(&name), &new.bytes)
        });
        saved.await?.wait_at_most(UPGRADES).await;
        Ok(new)
    }

    /// By its id or its file's name.
    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        self.scan_plugins().await;
        let mut files = self.library().list().into_iter().map(|(file, _)| file);
        let file = files.find(|file| if file.bundled { file.id() == Some(name) } else { file.name == name });
        let file = file.map_or_else(|| self.library().find(name, None), Ok)?;
        if file.bundled {
            return Err(Error::invalid(format!("{name:?} is bundled, and cannot be removed")));
        }
        if let mounts @ [_, ..] = &self.mounts_of(&file)[..] {
            return Err(Error::conflict(format!(
                "{} is mounted as {}; unmount it first",
                file.name,
                mounts.join(", ")
            )));
        }
        let path = self.home().plugins().join(&file.name);
        let _there_may_be_none = fs::remove_file(self.source_file(&file.name));
        self.edit_and_reload(|| fs::remove_file(&path).map_err(|why| explain(&path, why))).await
    }
}

//! The operator's versions of plugins' prompts: `prompts/MOUNT/KEY.md` in a bot's directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use insula_core::{Error, PERSONA, Prompt, Prompts, Result, limits};
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use crate::bot::Bot;
use crate::files;

type Overrides = BTreeMap<(String, String), String>;

pub(crate) struct PromptFiles {
    pub directory: PathBuf,
    overrides: Mutex<Overrides>,
    saving: tokio::sync::Mutex<()>,
}

#[derive(Serialize, ToSchema)]
pub struct PromptView {
    pub mount: String,
    #[serde(flatten)]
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

impl PromptFiles {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, overrides: Mutex::default(), saving: Default::default() }
    }

    /// Returns whether anything changed. After an error everything stays as it was.
    pub fn reload(&self) -> Result<bool> {
        let inside =
            |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let name = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
        let mut overrides = Overrides::new();
        for mount in inside(&self.directory) {
            for file in inside(&mount).filter(|file| name(file.extension()) == "md" && file.is_file()) {
                let text = files::read_text(&file)?.unwrap_or_default();
                limits::fits(&file.display().to_string(), text.len(), limits::PROMPT_BYTES)?;
                overrides.insert((name(mount.file_name()), name(file.file_stem())), text.trim_end().into());
            }
        }
        Ok(std::mem::replace(&mut *self.overrides.lock(), overrides.clone()) != overrides)
    }

    /// By key.
    pub fn in_folder(&self, name: &str) -> BTreeMap<String, String> {
        let overrides = self.overrides.lock();
        let own = overrides.iter().filter(|((folder, _), _)| folder == name);
        own.map(|((_, key), text)| (key.clone(), text.clone())).collect()
    }

    fn get(&self, mount: &str, key: &str) -> Option<String> {
        self.overrides.lock().get(&(mount.into(), key.to_lowercase())).cloned()
    }
}

#[async_trait]
impl Prompts for PromptFiles {
    async fn overridden(&self, mount: &str, key: &str) -> Option<String> {
        self.get(mount, key)
    }
}

impl Bot {
    pub async fn prompts(&self) -> Vec<PromptView> {
        let mut views = Vec::new();
        let worlds = self.wanted_worlds();
        for mount in [PERSONA.to_owned()].into_iter().chain(worlds.keys().cloned()) {
            // A World that is not running is asked without being started.
            let unmounted = async { self.shared.plugin_for(&mount, worlds.get(&mount)?).ok()?.0.preview().await.ok() };
            let (prompts, folder) = match self.core.mount_status(&mount) {
                Some(status) => (status.prompts, mount.clone()),
                None => {
                    let plugin = worlds.get(&mount).map_or(mount.as_str(), |world| world.plugin_of(&mount));
                    (unmounted.await.unwrap_or_default().prompts, self.belongings.prompts_of(&mount, plugin))
                }
            };
            for prompt in prompts {
                let file =
                    self.prompt_files.directory.join(&folder).join(format!("{}.md", prompt.key)).display().to_string();
                let overridden = self.prompt_files.get(&folder, &prompt.key);
                let unknown = prompt.unknown_placeholders(overridden.as_deref().unwrap_or_default());
                let unknown = unknown.into_iter().map(String::from).collect();
                views.push(PromptView {
                    unknown,
                    revision: overridden.as_ref().map_or("none".into(), files::revision),
                    overridden,
                    mount: mount.clone(),
                    prompt,
                    file,
                });
            }
        }
        views
    }

    /// With no text, the plugin's own applies again.
    pub async fn override_prompt(
        &self,
        mount: &str,
        key: &str,
        text: Option<&str>,
        revision: Option<&str>,
    ) -> Result<()> {
        let _saving = self.prompt_files.saving.lock().await;
        // An edit by hand that the watcher has not seen yet counts too.
        let _reported_by_the_watcher = self.reload_prompts();
        let view = self.prompts().await.into_iter().find(|view| view.mount == mount && view.prompt.key == key);
        let view = view.ok_or_else(|| Error::not_found(format!("{mount:?} has no prompt {key:?}")))?;
        files::refuse_stale("the prompt", view.overridden.as_deref().map(str::as_bytes), revision)?;
        let path = Path::new(&view.file);
        match text {
            Some(text) => {
                limits::fits("the prompt", text.len(), limits::PROMPT_BYTES)?;
                files::refuse_zero_bytes(text).and_then(|()| files::write(path, text))?;
            }
            None if view.overridden.is_some() => fs::remove_file(path).map_err(|why| files::explain(path, why))?,
            None => {}
        }
        self.reload_prompts()
    }

    pub(crate) fn reload_prompts(&self) -> Result<()> {
        if self.prompt_files.reload()? {
            self.core.reload_prefix();
        }
        Ok(())
    }
}

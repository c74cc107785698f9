//! The operator's versions of plugins' prompts.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use insula_core::{Prompts, Result, limits};
use parking_lot::Mutex;

use crate::catalog::{Catalog, Entry, PromptTexts};
use crate::files;

pub(crate) struct Overrides {
    catalog: Arc<dyn Catalog>,
    bot: String,
    texts: Mutex<PromptTexts>,
    /// Held from comparing a prompt's revision until its new text is known here.
    saving: Mutex<()>,
}

impl Overrides {
    /// There are none until `reload`.
    pub fn new(catalog: Arc<dyn Catalog>, bot: &str) -> Arc<Self> {
        Arc::new(Self { catalog, bot: bot.into(), texts: Mutex::default(), saving: Mutex::default() })
    }

    /// Returns whether anything changed. After an error everything stays as it was.
    pub fn reload(&self) -> Result<bool> {
        let _saving = self.saving.lock();
        self.take_in()
    }

    fn take_in(&self) -> Result<bool> {
        let texts = self.catalog.prompts(&self.bot)?;
        Ok(std::mem::replace(&mut *self.texts.lock(), texts.clone()) != texts)
    }

    /// By key.
    pub fn in_folder(&self, name: &str) -> BTreeMap<String, String> {
        let texts = self.texts.lock();
        let own = texts.iter().filter(|((folder, _), _)| folder == name);
        own.map(|((_, key), text)| (key.clone(), text.clone())).collect()
    }

    pub fn get(&self, folder: &str, key: &str) -> Option<String> {
        self.texts.lock().get(&(folder.into(), key.to_lowercase())).cloned()
    }

    /// Where a prompt is, or would go.
    pub fn place(&self, folder: &str, key: &str) -> String {
        self.catalog.place(Entry::Prompt { bot: &self.bot, folder, key })
    }

    /// With no text, removes it. With a revision, only if it is still at that. Returns whether anything changed.
    pub fn set(&self, folder: &str, key: &str, text: Option<&str>, revision: Option<&str>) -> Result<bool> {
        let _saving = self.saving.lock();
        let now = self.get(folder, key);
        files::refuse_stale("the prompt", now.as_deref().map(str::as_bytes), revision)?;
        if let Some(text) = text {
            limits::fits("the prompt", text.len(), limits::PROMPT_BYTES)?;
            files::refuse_zero_bytes(text)?;
        }
        // Whatever is there now, so that a text which cannot be read can be replaced.
        if text.is_some() || now.is_some() {
            self.catalog.replace(Entry::Prompt { bot: &self.bot, folder, key }, None, text)?;
        }
        self.take_in()
    }
}

#[async_trait]
impl Prompts for Overrides {
    async fn overridden(&self, mount: &str, key: &str) -> Option<String> {
        self.get(mount, key)
    }
}

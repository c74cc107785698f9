//! A bot's settings: reads them, saves changes to them, and puts all in force but the mounts.

use std::collections::BTreeMap;
use std::sync::Arc;

use insula_core::{Core, Error, PERSONA, Result};
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use toml_edit::DocumentMut;

use super::models::{ChosenModels, ProviderInUse, unknown_provider};
use crate::catalog::Entry;
use crate::files;
use crate::settings::{self, BotSettings, ConversationSettings, MountSettings, Preferences};
use crate::shared::Shared;

pub(crate) struct SettingsInForce {
    shared: Arc<Shared>,
    bot: String,
    core: Arc<Core>,
    /// Held from reading or writing the catalog until what it says is in force.
    saving: tokio::sync::Mutex<()>,
    applied: Mutex<Applied>,
}

struct Applied {
    settings: BotSettings,
    models: ChosenModels,
}

impl SettingsInForce {
    /// With what Core was opened with.
    pub fn new(shared: Arc<Shared>, bot: &str, core: Arc<Core>, settings: BotSettings, models: ChosenModels) -> Self {
        let applied = Mutex::new(Applied { settings, models });
        Self { shared, bot: bot.into(), core, saving: Default::default(), applied }
    }

    pub fn get(&self) -> BotSettings {
        self.applied.lock().settings.clone()
    }

    pub fn mount(&self, id: &str) -> Option<MountSettings> {
        self.applied.lock().settings.mount(id)
    }

    pub fn worlds(&self) -> BTreeMap<String, MountSettings> {
        self.applied.lock().settings.worlds.clone()
    }

    pub fn conversations(&self) -> ConversationSettings {
        self.applied.lock().settings.conversations
    }

    pub fn provider(&self) -> ProviderInUse {
        self.applied.lock().models.view()
    }

    fn entry(&self) -> Entry<'_> {
        Entry::Bot(&self.bot)
    }

    /// What the catalog says now, with edits by hand that have not been applied yet.
    pub fn saved(&self) -> Result<BotSettings> {
        self.shared.catalog.settings(self.entry()).map_err(settings::must_be_mended)
    }

    /// Adds where a key is to a fault of it.
    pub fn locate(&self, keys: &[&str], why: Error) -> Error {
        self.shared.catalog.locate(self.entry(), keys, why)
    }

    /// After an error the settings stay as they were.
    pub async fn reload(&self) -> Result<()> {
        let saving = self.saving.lock().await;
        let settings = self.shared.catalog.settings(self.entry())?;
        self.take(&saving, settings).await;
        Ok(())
    }

    /// For when the providers have changed.
    pub async fn choose_models(&self) {
        let saving = self.saving.lock().await;
        self.take_models(&saving).await;
    }

    async fn take(&self, saving: &MutexGuard<'_, ()>, settings: BotSettings) {
        self.core.set_settings(settings.for_core()).await;
        self.applied.lock().settings = settings;
        self.take_models(saving).await;
        self.note_unfit_waits();
    }

    async fn take_models(&self, _saving: &MutexGuard<'_, ()>) {
        let (settings, old) = (self.get(), self.applied.lock().models.clone());
        let (new, models) = old.next(&self.shared, &settings);
        if !new.has_providers_of(&old) {
            self.core.set_models(models).await;
            // A Persona may fit its prefix to the window.
            if new.window() != old.window() {
                self.core.reload_prefix().await;
            }
        }
        self.applied.lock().models = new;
        let fault = unknown_provider(&self.shared, &settings).map(|(key, why)| self.locate(&[key], why));
        self.shared.note_of(&self.bot, "provider", fault.map_or(Ok(()), Err));
    }

    /// Settings with such waits still apply, and the longest wait holds.
    pub fn note_unfit_waits(&self) {
        let located = |why: Error| self.locate(&["batching"], why.context("in [batching]"));
        self.shared.note_of(&self.bot, "batching", settings::check_waits(&self.get().batching).map_err(located));
    }

    /// `prepare` is given what the catalog says now, and answers with the edit to make.
    async fn save<E>(&self, prepare: impl FnOnce(BotSettings) -> Result<E>) -> Result<()>
    where
        E: Fn(&mut DocumentMut) -> Result<()>,
    {
        let saving = self.saving.lock().await;
        let settings = self.shared.catalog.edit(self.entry(), prepare(self.saved()?)?)?;
        self.take(&saving, settings).await;
        self.shared.changed();
        Ok(())
    }

    /// Writes only the keys that `change` changes.
    pub async fn save_preferences(
        &self,
        revision: Option<&str>,
        change: impl FnOnce(&mut Preferences) -> Result<()>,
    ) -> Result<()> {
        self.save(|saved| {
            let old = Preferences::of(saved);
            files::refuse_other_revision("one of the bot's settings", &old.revision(), revision)?;
            let mut new = old.clone();
            change(&mut new)?;
            Ok(move |document: &mut DocumentMut| old.write_changes(&new, document))
        })
        .await
    }

    pub async fn save_provider(&self, provider: Option<&str>, as_fallback: bool) -> Result<()> {
        provider.map(|name| self.shared.providers.get(name)).transpose()?;
        let edit = |document: &mut DocumentMut| -> Result<()> {
            settings::set_text(document, if as_fallback { "fallback_provider" } else { "provider" }, provider);
            Ok(())
        };
        self.save(|_| Ok(edit)).await
    }

    /// Saves a change to `[worlds]` that has already been carried out.
    pub async fn save_world(&self, id: &str, mount: Option<&MountSettings>) -> Result<()> {
        let edit = |document: &mut DocumentMut| settings::set_world(document, id, mount);
        self.save(|_| Ok(edit)).await
    }

    /// The same for a World or the Persona. What has been edited by hand since its table was `read` stays as edited.
    /// `replaced` is what ran before it.
    pub async fn save_mount(
        &self,
        id: &str,
        mount: &MountSettings,
        read: Option<&MountSettings>,
        replaced: Option<&MountSettings>,
    ) -> Result<()> {
        self.save(|before| {
            let mount = mount.with_edits(id, read, before.mount(id).as_ref())?;
            Ok(move |document: &mut DocumentMut| -> Result<()> {
                if id != PERSONA {
                    return settings::set_world(document, id, Some(&mount));
                }
                for other in replaced.into_iter().chain([&before.persona_in_full()]) {
                    settings::set_aside(document, other)?;
                }
                settings::set_persona(document, &mount)
            })
        })
        .await
    }

    /// Saves or forgets the settings of a Persona that `[persona]` does not name.
    pub async fn save_aside(&self, plugin: &str, persona: Option<&MountSettings>) -> Result<()> {
        let edit = |document: &mut DocumentMut| -> Result<()> {
            settings::clear_aside(document, plugin);
            persona.map_or(Ok(()), |persona| settings::set_aside(document, persona))
        };
        self.save(|_| Ok(edit)).await
    }
}

//! One bot: its directory, its Core, and keeping that in step with `bot.toml`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use insula_core::{Core, Cursor, Model, Models, NewAttachment, PERSONA, Parts, Result, StopReport, SystemClock};
use insula_providers::{Kind, Provider};

use insula_store::SqliteStore;
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use crate::files::{self, explain};
use crate::home::DATABASE;
use crate::memory::FileMemory;
use crate::mounting::Prepared;
use crate::mounts::Slot;
use crate::prompts::PromptFiles;
use crate::runtime::{Mode, Shared};
use crate::settings::{self, BotSettings, MountSettings};

pub struct Bot {
    pub name: String,
    pub core: Arc<Core>,
    pub memory: Arc<FileMemory>,
    pub store: SqliteStore,
    pub(crate) shared: Arc<Shared>,
    pub(crate) prompt_files: Arc<PromptFiles>,
    /// The Worlds, and the Persona as `persona`.
    pub(crate) slots: Mutex<BTreeMap<String, Slot>>,
    /// Held through any change of settings or mounts.
    pub(crate) changing: tokio::sync::Mutex<()>,
    directory: PathBuf,
    applied: Mutex<Applied>,
}

/// What is in force, which after a bad edit is not what the file says.
#[derive(Clone)]
struct Applied {
    settings: BotSettings,

    providers: [Option<Arc<Provider>>; 2],
    protected_changed: Vec<Option<SystemTime>>,
}

#[derive(Serialize, ToSchema)]
pub struct ProviderInUse {
    pub name: String,
    /// None if there is no provider of that name.
    pub kind: Option<Kind>,
    pub model: Option<String>,
    pub fallback: Option<String>,
}

impl Shared {
    fn providers_of(&self, settings: &BotSettings) -> (Models, [Option<Arc<Provider>>; 2]) {
        let names = [Some(&settings.provider), settings.fallback_provider.as_ref()];
        if self.mode == Mode::Serve {
            names.into_iter().flatten().for_each(|name| self.providers.take_into_use(name));
        }
        let primary = self.providers.get(&settings.provider);
        let fallback = settings.fallback_provider.as_ref().and_then(|name| self.providers.get(name).ok());
        let as_model = |provider: Arc<Provider>| -> Arc<dyn Model> { provider };
        (
            Models { primary: primary.clone().map(as_model), fallback: fallback.clone().map(as_model) },
            [primary.ok(), fallback],
        )
    }

    async fn prepare_persona(&self, bot: &str, mount: &MountSettings) -> Result<Prepared> {
        let prepared = async {
            let file = self
                .last_serving(bot, PERSONA, mount)
                .map_or_else(|| self.plugin_for(PERSONA, mount).map(|(file, _)| file), Ok)?;
            self.prepare(bot, PERSONA, mount, file).await
        };
        prepared.await.map_err(|why| why.context("its Persona"))
    }
}

impl Bot {
    pub(crate) async fn start(shared: Arc<Shared>, name: &str) -> Result<Arc<Self>> {
        let directory = shared.home.bots().join(name);
        let settings: BotSettings = settings::read(&directory.join("bot.toml"))?;
        let persona = shared.prepare_persona(name, &settings.persona).await?;
        let prompt_files = Arc::new(PromptFiles::new(directory.join("prompts")));
        let (root, prompts) = (directory.clone(), prompt_files.clone());
        let (store, memory) = files::blocking(move || {
            for path in ["data", "memory", "prompts"].map(|part| root.join(part)) {
                fs::create_dir_all(&path).map_err(|why| explain(&path, why))?;
            }
            // A prompt that cannot be read is reported by the reload that follows.
            let _reported_later = prompts.reload();
            let memory = FileMemory::new(root.join("memory"), root.join("data/memory.git"));
            Ok((SqliteStore::open(&root.join(DATABASE))?, Arc::new(memory)))
        })
        .await?;

        let (models, providers) = shared.providers_of(&settings);
        let core = Core::open(Parts {
            name: name.into(),
            run: shared.logs.run.clone(),
            store: Arc::new(store.clone()),
            clock: Arc::new(SystemClock),
            memory: memory.clone(),
            prompts: prompt_files.clone(),
            settings: settings.for_core(),
            models,
            persona: persona.plugin.clone(),
            persona_spec: persona.spec.clone(),
        })
        .await?;
        let protected_changed = memory.changed(&persona.plugin.manifest().protected);
        let applied = Mutex::new(Applied { settings: settings.clone(), providers, protected_changed });
        shared.keep_serving(name, PERSONA, &persona.file);
        let slots =
            Mutex::new([(PERSONA.into(), Slot { settings: settings.persona.clone(), mounted: Ok(persona) })].into());
        let changing = Default::default();
        let bot = Arc::new(Self {
            name: name.into(),
            core,
            memory,
            store,
            shared,
            prompt_files,
            slots,
            changing,
            directory,
            applied,
        });
        if bot.shared.mode == Mode::Serve {
            bot.put_or_note(PERSONA, &settings.persona).await;
            bot.apply_worlds(&settings.worlds).await;
            bot.core.start();
        }
        Ok(bot)
    }

    /// Applies all of the bot's files that it can, and then fails with the first thing that it could not.
    pub(crate) async fn reload(&self) -> Result<()> {
        let _changing = self.changing.lock().await;
        let applied = self.applied.lock().clone();
        let read = settings::read::<BotSettings>(&self.settings_file());
        let mut settings = read.clone().unwrap_or_else(|_| applied.settings.clone());
        let at = |keys: &[&str], why| settings::locate(&self.settings_file(), keys, why);
        let named =
            [("provider", Some(&settings.provider)), ("fallback_provider", settings.fallback_provider.as_ref())];
        let known = named
            .into_iter()
            .find_map(|(key, name)| Some(at(&[key], self.shared.providers.get(name?).err()?)))
            .map_or(Ok(()), Err);
        if known.is_err() && self.shared.providers.get(&applied.settings.provider).is_ok() {
            (settings.provider, settings.fallback_provider) =
                (applied.settings.provider.clone(), applied.settings.fallback_provider.clone());
        }

        let (models, providers) = self.shared.providers_of(&settings);
        let identity =
            |providers: &[Option<Arc<Provider>>; 2]| providers.each_ref().map(|one| one.as_ref().map(Arc::as_ptr));
        if identity(&providers) != identity(&applied.providers) {
            self.core.set_models(models);
        }
        self.core.set_settings(settings.for_core());
        let protected_changed = self
            .memory
            .changed(&self.plugin(PERSONA).map(|persona| persona.manifest().protected.clone()).unwrap_or_default());
        if protected_changed != applied.protected_changed {
            self.core.reload_prefix();
        }
        *self.applied.lock() = Applied { settings: settings.clone(), providers, protected_changed };
        if settings.retention != applied.settings.retention && self.shared.mode == Mode::Serve {
            self.apply_retention().await;
        }
        let prompts = self.reload_prompts();
        let mut refused = None;
        if self.shared.mode == Mode::Serve {
            let persona = self
                .put_or_note(PERSONA, &settings.persona)
                .await
                .map(|why| at(&["persona"], why.context("in [persona]")));
            let world = self
                .apply_worlds(&settings.worlds)
                .await
                .map(|(id, why)| at(&["worlds", &id], why.context(format!("in [worlds.{id}]"))));
            refused = persona.or(world);
        }
        read.and(known).and(refused.map_or(prompts, Err))
    }

    pub(crate) fn settings_file(&self) -> PathBuf {
        self.directory.join("bot.toml")
    }

    /// Saves a change to `[persona]` or `[worlds]` that has already been carried out.
    pub(crate) fn save_mount(&self, id: &str, mount: Option<&MountSettings>) -> Result<()> {
        let saved: BotSettings = settings::edit(&self.settings_file(), |document| {
            if let Some(mount) = mount.filter(|_| id == PERSONA) {
                return settings::set_table(document.as_table_mut(), PERSONA, mount);
            }
            if !document.contains_key("worlds") {
                let terminal = MountSettings { plugin: Some("terminal".into()), ..MountSettings::default() };
                settings::set_entry(document, "worlds", "terminal", &terminal)?;
            }
            match mount {
                Some(mount) => settings::set_entry(document, "worlds", id, mount)?,
                None => settings::remove_entry(document, "worlds", id),
            }
            Ok(())
        })?;
        let applied = &mut self.applied.lock().settings;
        (applied.persona, applied.worlds) = (saved.persona, saved.worlds);
        Ok(())
    }

    pub(crate) async fn shutdown(&self) -> Vec<StopReport> {
        self.core.shutdown().await
    }

    pub(crate) fn settings(&self) -> BotSettings {
        self.applied.lock().settings.clone()
    }

    pub(crate) fn wanted_worlds(&self) -> BTreeMap<String, MountSettings> {
        self.applied.lock().settings.worlds.clone()
    }

    pub fn provider(&self) -> ProviderInUse {
        let applied = self.applied.lock();
        let primary = applied.providers[0].as_ref();
        ProviderInUse {
            name: applied.settings.provider.clone(),
            kind: primary.map(|provider| provider.config().kind),
            model: primary.map(|provider| provider.facts().maker.model),
            fallback: applied.settings.fallback_provider.clone(),
        }
    }

    pub(crate) fn uses_provider(&self, name: &str) -> bool {
        let used = self.provider();
        used.name == name || used.fallback.as_deref() == Some(name)
    }

    /// Hands a line from the operator to the World mounted as `terminal`.
    pub async fn chat(&self, text: String, attachments: Vec<NewAttachment>) -> Result<Cursor> {
        let terminal = self.plugin("terminal").map_err(|why| why.context("chat needs the World `terminal`"))?;
        terminal.chat(text, attachments).await
    }
}

//! One bot: its directory, its Core, and keeping that in step with `bot.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use insula_core::{Core, Cursor, Model, Models, NewAttachment, PERSONA, Parts, Result, StopReport, SystemClock};
use insula_providers::{Kind, Provider};

use insula_store::SqliteStore;
use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use crate::belongings::Belongings;
use crate::checkpoint::Checkpoint;
use crate::files;
use crate::memory::FileMemory;
use crate::mounts::Slot;
use crate::persona::Pending;
use crate::pictures::Codecs;
use crate::prompts::PromptFiles;
use crate::runtime::{Mode, Shared};
use crate::settings::{self, BotSettings, MountSettings};
use crate::upkeep::Retention;

pub struct Bot {
    pub name: String,
    pub core: Arc<Core>,
    pub memory: Arc<FileMemory>,
    pub store: SqliteStore,
    pub(crate) shared: Arc<Shared>,
    pub(crate) prompt_files: Arc<PromptFiles>,
    /// The Worlds, and the Persona as `persona`.
    pub(crate) slots: Mutex<BTreeMap<String, Slot>>,
    pub(crate) belongings: Arc<Belongings>,
    /// Held through any change of mounts, but never while waiting for a batch to end.
    pub(crate) changing: tokio::sync::Mutex<()>,
    /// Held from reading or writing `bot.toml` until that is in force.
    pub(crate) saving: Mutex<()>,
    pub(crate) pending_persona: Mutex<Option<Pending>>,
    /// Held by the task that waits to change the Persona.
    pub(crate) awaiting_batch: tokio::sync::Mutex<()>,
    directory: PathBuf,
    applied: Mutex<Applied>,
}

/// What is in force, which after a bad edit is not what the file says.
struct Applied {
    settings: BotSettings,
    chosen: Choice,
    providers: [Option<Arc<Provider>>; 2],
    protected_changed: Vec<Option<SystemTime>>,
}

/// The names of a provider and its fallback.
#[derive(Clone)]
struct Choice {
    provider: String,
    fallback: Option<String>,
}

impl Choice {
    fn of(settings: &BotSettings) -> Self {
        Self { provider: settings.provider.clone(), fallback: settings.fallback_provider.clone() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct ProviderInUse {
    pub name: String,
    /// None if there is no provider of that name.
    pub kind: Option<Kind>,
    pub model: Option<String>,
    /// The model is shown the pictures that people send.
    pub images: bool,
    pub fallback: Option<String>,
}

impl Shared {
    fn providers_of(&self, chosen: &Choice) -> (Models, [Option<Arc<Provider>>; 2]) {
        let names = [Some(&chosen.provider), chosen.fallback.as_ref()];
        if self.mode == Mode::Serve {
            names.into_iter().flatten().for_each(|name| self.providers.take_into_use(name));
        }
        let primary = self.providers.get(&chosen.provider);
        let fallback = chosen.fallback.as_ref().and_then(|name| self.providers.get(name).ok());
        let as_model = |provider: Arc<Provider>| -> Arc<dyn Model> { provider };
        (
            Models { primary: primary.clone().map(as_model), fallback: fallback.clone().map(as_model) },
            [primary.ok(), fallback],
        )
    }
}

impl Bot {
    pub(crate) async fn start(shared: Arc<Shared>, name: &str) -> Result<Arc<Self>> {
        let directory = shared.home.bots().join(name);
        let settings: BotSettings = settings::read(&directory.join("bot.toml"))?;
        // Before anything is written to `data/`, which may be all that has gone.
        crate::data::refuse_missing(&directory)?;
        Checkpoint::recover_all(&shared, name, &settings)?;
        let (belongings, mount) =
            (Belongings::open(name, directory.clone(), &shared.secrets)?, settings.persona_in_full());
        let prepared =
            async { shared.prepare(&belongings, PERSONA, &mount, shared.first_choice(name, PERSONA, &mount)?).await };
        let persona = prepared.await.map_err(|why| why.context("its Persona"))?;
        // A full disk must not keep a bot from starting and telling of it.
        if let Err(why) = belongings.claim(PERSONA, &persona.plugin.manifest()) {
            tracing::error!("its Persona's secrets and prompts could not be put in their place: {why}");
        }
        let prompt_files = Arc::new(PromptFiles::new(directory.join("prompts")));
        let (store, memory) = crate::data::open(&directory).await?;
        let prompts = prompt_files.clone();
        let _reported_once_it_runs = files::blocking(move || Ok(prompts.reload())).await;

        let chosen = Choice::of(&settings);
        let (models, providers) = shared.providers_of(&chosen);
        let core = Core::open(Parts {
            name: name.into(),
            run: shared.logs.run.clone(),
            serials: shared.serials.clone(),
            store: Arc::new(store.clone()),
            clock: Arc::new(SystemClock),
            memory: memory.clone(),
            prompts: prompt_files.clone(),
            pictures: Arc::new(Codecs),
            settings: settings.for_core(),
            models,
            persona: persona.plugin.clone(),
            persona_spec: persona.spec.clone(),
        })
        .await?;
        let protected_changed = memory.changed(&persona.plugin.manifest().protected);
        let applied = Mutex::new(Applied { settings: settings.clone(), chosen, providers, protected_changed });
        shared.keep_serving(name, PERSONA, &persona.file);
        let slots = Mutex::new([(PERSONA.into(), Slot { settings: mount, mounted: Ok(persona) })].into());
        let (changing, saving, pending_persona, awaiting_batch) = Default::default();
        let bot = Arc::new(Self {
            name: name.into(),
            core,
            memory,
            store,
            shared,
            prompt_files,
            slots,
            belongings,
            changing,
            saving,
            pending_persona,
            awaiting_batch,
            directory,
            applied,
        });
        if bot.shared.mode == Mode::Serve {
            let between_batches = bot.core.between_batches().await;
            bot.apply_persona(true).await;
            drop(between_batches);
            bot.apply_worlds(&settings.worlds).await;
            bot.core.start();
        }
        Ok(bot)
    }

    /// Applies all of the bot's files that it can, and notes what it could not. Another Persona is left waiting.
    pub(crate) async fn reload(&self) {
        let retention = self.settings().retention;
        let read = self.read_settings();
        self.follow_protected_files();
        self.follow_retention(&retention).await;
        let prompts = self.reload_prompts();
        let refused = if self.shared.mode == Mode::Serve { Box::pin(self.apply_mounts()).await } else { Ok(()) };
        self.note("", read.and(refused).and(prompts));
    }

    fn read_settings(&self) -> Result<()> {
        let _saving = self.saving.lock();
        settings::read(&self.settings_file()).map(|settings| self.take_settings(settings))
    }

    async fn apply_mounts(&self) -> Result<()> {
        self.apply_persona(false).await;
        // Before the lock, so that a grant can be revoked meanwhile.
        for file in self.shared.uncompiled(&self.settings()) {
            let _told_when_it_is_mounted = self.shared.unless_closing(file.compile()).await?;
        }
        let _changing = self.changing.lock().await;
        self.apply_worlds(&self.wanted_worlds()).await.map_or(Ok(()), |(id, why)| {
            Err(settings::locate(&self.settings_file(), &["worlds", &id], why.context(format!("in [worlds.{id}]"))))
        })
    }

    /// Puts all in force but the mounts. The caller holds `saving`.
    pub(crate) fn take_settings(&self, settings: BotSettings) {
        self.core.set_settings(settings.for_core());
        self.applied.lock().settings = settings;
        self.choose_models();
        self.note_unfit_waits();
    }

    /// A provider that does not exist does not take the place of one that does.
    pub(crate) fn choose_models(&self) {
        let mut applied = self.applied.lock();
        let wanted = Choice::of(&applied.settings);
        let named = [("provider", Some(&wanted.provider)), ("fallback_provider", wanted.fallback.as_ref())];
        let unknown = named.into_iter().find_map(|(key, name)| Some((key, self.shared.providers.get(name?).err()?)));
        if unknown.is_none() || self.shared.providers.get(&applied.chosen.provider).is_err() {
            applied.chosen = wanted;
        }
        let (models, providers) = self.shared.providers_of(&applied.chosen);
        let identity =
            |providers: &[Option<Arc<Provider>>; 2]| providers.each_ref().map(|one| one.as_ref().map(Arc::as_ptr));
        if identity(&providers) != identity(&applied.providers) {
            self.core.set_models(models);
            // A Persona may fit its prefix to the window.
            let window = |providers: &[Option<Arc<Provider>>; 2]| providers[0].as_ref()?.facts().window;
            if window(&providers) != window(&applied.providers) {
                self.core.reload_prefix();
            }
        }
        applied.providers = providers;
        self.note(
            "provider",
            unknown.map_or(Ok(()), |(key, why)| Err(settings::locate(&self.settings_file(), &[key], why))),
        );
    }

    pub(crate) async fn follow_retention(&self, before: &Retention) {
        if self.settings().retention != *before && self.shared.mode == Mode::Serve {
            self.apply_retention().await;
        }
    }

    /// The Persona puts these files of Memory into the prefix, so an edit by hand renews that.
    pub(crate) fn follow_protected_files(&self) {
        let protected = self.plugin(PERSONA).map(|persona| persona.manifest().protected.clone()).unwrap_or_default();
        let changed = self.memory.changed(&protected);
        if std::mem::replace(&mut self.applied.lock().protected_changed, changed.clone()) != changed {
            self.core.reload_prefix();
        }
    }

    /// Lists or clears a problem with one part of the bot's files.
    pub(crate) fn note(&self, part: &str, outcome: Result<()>) {
        self.shared.note(&format!("bots/{}/{part}", self.name), outcome);
    }

    pub(crate) fn checkpoint(&self, id: &str) -> Checkpoint {
        Checkpoint::of(&self.shared, &self.name, id)
    }

    pub(crate) fn settings_file(&self) -> PathBuf {
        self.directory.join("bot.toml")
    }

    pub(crate) async fn shutdown(&self) -> Vec<StopReport> {
        self.core.shutdown().await
    }

    pub(crate) fn settings(&self) -> BotSettings {
        self.applied.lock().settings.clone()
    }

    pub(crate) fn wanted(&self, id: &str) -> Option<MountSettings> {
        self.applied.lock().settings.mount(id)
    }

    /// Whether its settings name this plugin, or the file of this name.
    pub(crate) fn wants_plugin(&self, plugin: &str, file: &str) -> bool {
        let mounts = self.wanted_worlds().into_iter().chain(self.wanted(PERSONA).map(|mount| (PERSONA.into(), mount)));
        let mut mounts = mounts.chain(self.slot(PERSONA).ok().map(|slot| (PERSONA.into(), slot.settings)));
        mounts.any(|(id, mount)| mount.plugin_of(&id) == plugin || mount.file.as_deref() == Some(file))
    }

    pub(crate) fn wanted_worlds(&self) -> BTreeMap<String, MountSettings> {
        self.applied.lock().settings.worlds.clone()
    }

    pub fn provider(&self) -> ProviderInUse {
        let applied = self.applied.lock();
        let primary = applied.providers[0].as_ref();
        ProviderInUse {
            name: applied.chosen.provider.clone(),
            kind: primary.map(|provider| provider.config().kind),
            model: primary.map(|provider| provider.facts().maker.model),
            images: primary.is_some_and(|provider| !provider.facts().accepts.is_empty()),
            fallback: applied.chosen.fallback.clone(),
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

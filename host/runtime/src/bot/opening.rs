//! Puts a bot together from its settings and its directory.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use insula_core::{Core, PERSONA, Result, SystemClock};
use insula_store::BotStore;

use crate::catalog::Entry;
use crate::files::{self, explain};
use crate::home::data::{self, REPOSITORY};
use crate::in_force::{ChosenModels, Overrides, SettingsInForce};
use crate::memory::{self, FileMemory};
use crate::mount::{Belongings, Checkpoint, Mounts, Place};
use crate::pictures::Codecs;
use crate::settings::BotSettings;
use crate::shared::Shared;

pub(super) struct Parts {
    pub core: Arc<Core>,
    pub store: Arc<dyn BotStore>,
    pub memory: Arc<FileMemory>,
    pub settings: Arc<SettingsInForce>,
    pub prompts: Arc<Overrides>,
    pub mounts: Arc<Mounts>,
}

/// It has its Persona, but no World yet, and nothing is delivered.
pub(super) async fn open(shared: &Arc<Shared>, name: &str) -> Result<Parts> {
    let directory = shared.home.bot_directory(name);
    let settings: BotSettings = shared.catalog.settings(Entry::Bot(name))?;
    // Before anything is written to `data/`, which may be all that has gone.
    data::refuse_missing(&directory)?;
    Checkpoint::recover_all(shared, name, &settings)?;
    let (belongings, mount) = (Belongings::open(shared, name)?, settings.persona_in_full());
    let place = Place { shared, own: &belongings, id: PERSONA };
    let prepared = async { place.prepare(&mount, place.first_choice(&mount)?).await };
    let (persona, persona_spec) = prepared.await.map_err(|why| why.context("its Persona"))?;
    // A full disk must not keep a bot from starting and telling of it.
    if let Err(why) = belongings.claim(PERSONA, &persona.plugin.manifest()) {
        tracing::error!("its Persona's secrets and prompts could not be put in their place: {why}");
    }
    let (store, memory) = open_data(&directory).await?;
    let prompts = Overrides::new(shared.catalog.clone(), name);
    let reading = prompts.clone();
    let _reported_once_it_runs = files::blocking(move || reading.reload()).await;

    let (chosen, models) = ChosenModels::of(shared, &settings);
    let core = Core::open(insula_core::Parts {
        name: name.into(),
        run: shared.logs.run.clone(),
        serials: shared.serials.clone(),
        store: store.clone(),
        clock: Arc::new(SystemClock),
        memory: memory.clone(),
        prompts: prompts.clone(),
        pictures: Arc::new(Codecs),
        settings: settings.for_core(),
        models,
        persona: persona.plugin.clone(),
        persona_spec,
    })
    .await?;
    place.keep_serving(&persona.file);
    let settings = Arc::new(SettingsInForce::new(shared.clone(), name, core.clone(), settings, chosen));
    let mounts = Mounts::new(
        shared.clone(),
        core.clone(),
        store.clone(),
        settings.clone(),
        prompts.clone(),
        belongings,
        persona,
    );
    Ok(Parts { core, store, memory, settings, prompts, mounts })
}

/// Takes a bot's directory, and makes what a new one lacks.
async fn open_data(bot: &Path) -> Result<(Arc<dyn BotStore>, Arc<FileMemory>)> {
    let root = bot.to_owned();
    files::blocking(move || {
        data::refuse_missing(&root)?;
        for path in ["data", "memory", "prompts"].map(|part| root.join(part)) {
            fs::create_dir_all(&path).map_err(|why| explain(&path, why))?;
        }
        Ok(())
    })
    .await?;
    let store = data::database(bot).open().await?;
    let (root, history) = (bot.to_owned(), store.memory_history());
    let memory = files::blocking(move || {
        data::expect_database(&root)
            .unwrap_or_else(|why| tracing::warn!("a loss of the database would go unnoticed: {why}"));
        data::remove_exports(&root);
        FileMemory::open(root, history).map(Arc::new)
    })
    .await?;
    if bot.join(REPOSITORY).exists() {
        move_history(bot, &*store).await.map_err(|why| why.context("Memory's history is to move into the database"))?;
    }
    store.resume_indexing().await?;
    Ok((store, memory))
}

/// After a kill between its two steps it runs again, and finds the versions there.
async fn move_history(bot: &Path, store: &dyn BotStore) -> Result<()> {
    let unread = memory::read_repository(&store.memory_history(), bot.join(REPOSITORY)).await?;
    data::retire_repository(bot, &unread)
}

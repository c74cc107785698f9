//! Puts a bot together from its settings and its directory.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use insula_core::{ConversationId, Core, MountSpec, PERSONA, Result, SystemClock};
use insula_store::BotStore;

use crate::files::{self, explain};
use crate::home::data::{self, REPOSITORY};
use crate::in_force::{ChosenModels, Overrides, SettingsInForce};
use crate::memory::{self, BotMemories};
use crate::mount::{Belongings, Checkpoint, Mounts, Place, Serving};
use crate::pictures::Codecs;
use crate::settings::{BotSettings, MountSettings};
use crate::shared::Shared;

pub(super) struct Parts {
    pub core: Arc<Core>,
    pub store: Arc<dyn BotStore>,
    pub memories: Arc<BotMemories>,
    pub settings: Arc<SettingsInForce>,
    pub prompts: Arc<Overrides>,
    pub mounts: Arc<Mounts>,
}

/// It has its Persona, but no World yet, and nothing is delivered.
pub(super) async fn open(shared: &Arc<Shared>, name: &str, settings: BotSettings, is_waking: bool) -> Result<Parts> {
    let directory = shared.home.bot_directory(name);
    // Before anything is written to `data/`, which may be all that has gone.
    data::refuse_missing(&directory)?;
    Checkpoint::recover_all(shared, name, &settings)?;
    let (belongings, mount) = (Belongings::open(shared, name)?, settings.persona_in_full());
    let place = Place { shared, own: &belongings, id: PERSONA };
    let (persona, persona_spec, store) = if is_waking {
        // The database opens on another thread meanwhile. A start must not make one for a bot that cannot run.
        let database = data::database(&directory);
        let (store, (persona, spec)) = tokio::try_join!(database.open(), prepare_persona(place, &mount))?;
        (persona, spec, store)
    } else {
        let (persona, spec) = prepare_persona(place, &mount).await?;
        make_directories(&directory)?;
        (persona, spec, data::database(&directory).open().await?)
    };
    let memories = Arc::new(BotMemories::new(directory.clone(), store.clone()));
    // A bot that fell asleep has left nothing half done.
    if !is_waking {
        tidy(&directory, &*store, &memories).await?;
    }
    memories.protect(&persona.plugin.manifest().protected);
    let prompts = Overrides::new(shared.catalog.clone(), name);
    let reading = prompts.clone();
    let reading = files::blocking(move || {
        let _reported_once_it_runs = reading.reload();
        // They may have been removed while it slept.
        if is_waking { make_directories(&directory) } else { Ok(()) }
    });
    tokio::try_join!(reading, store.resume_indexing())?;

    let (chosen, models) = ChosenModels::of(shared, &settings);
    let core = Core::open(insula_core::Parts {
        name: name.into(),
        run: shared.logs.run.clone(),
        serials: shared.serials.clone(),
        store: store.clone(),
        clock: Arc::new(SystemClock),
        memories: memories.clone(),
        prompts: prompts.clone(),
        pictures: Arc::new(Codecs),
        settings: settings.for_core(),
        models,
        persona: persona.plugin.clone(),
        persona_spec,
        is_waking,
    })
    .await?;
    place.keep_serving(&persona.file);
    let settings = Arc::new(SettingsInForce::new(shared.clone(), name, core.clone(), settings, chosen));
    let mounts = Mounts::new(
        shared.clone(),
        core.clone(),
        memories.clone(),
        settings.clone(),
        prompts.clone(),
        belongings,
        persona,
    );
    Ok(Parts { core, store, memories, settings, prompts, mounts })
}

async fn prepare_persona(place: Place<'_>, mount: &MountSettings) -> Result<(Serving, MountSpec)> {
    let prepared = async { place.prepare(mount, place.first_choice(mount)?).await };
    let (persona, spec) = prepared.await.map_err(|why| why.context("its Persona"))?;
    // A full disk must not keep a bot from starting and telling of it.
    if let Err(why) = place.own.claim(PERSONA, &persona.plugin.manifest()) {
        tracing::error!("its Persona's secrets and prompts could not be put in their place: {why}");
    }
    Ok((persona, spec))
}

/// Takes a bot's directory, and makes what a new one lacks.
fn make_directories(bot: &Path) -> Result<()> {
    data::refuse_missing(bot)?;
    let mut paths = ["data", "memory", "prompts"].into_iter().map(|part| bot.join(part));
    paths.try_for_each(|path| fs::create_dir_all(&path).map_err(|why| explain(&path, why)))
}

/// Clears up after a kill, or after an earlier release.
async fn tidy(bot: &Path, store: &dyn BotStore, memories: &BotMemories) -> Result<()> {
    let root = bot.to_owned();
    files::blocking(move || {
        data::expect_database(&root)
            .unwrap_or_else(|why| tracing::warn!("a loss of the database would go unnoticed: {why}"));
        data::remove_exports(&root);
        Ok(())
    })
    .await?;
    memories.main().remove_drafts().await?;
    if bot.join(REPOSITORY).exists() {
        move_history(bot, store).await.map_err(|why| why.context("Memory's history is to move into the database"))?;
    }
    Ok(())
}

/// After a kill between its two steps it runs again, and finds the versions there.
async fn move_history(bot: &Path, store: &dyn BotStore) -> Result<()> {
    let unread = memory::read_repository(&store.memory_history(&ConversationId::MAIN), bot.join(REPOSITORY)).await?;
    data::retire_repository(bot, &unread)
}

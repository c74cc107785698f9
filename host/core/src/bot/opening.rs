//! Opens a bot: reads what the last run left, starts the bot's task, and starts the Persona.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::watch;
use tokio::time::Instant;
use tracing::Instrument;

use super::driver::drive;
use super::{mounting, restoring};
use crate::mounts::mount::Occupant;
use crate::mounts::roster::Roster;
use crate::mounts::stay::Stay;
use crate::ports::{Clock, Memories, Models, Persona, Pictures, Prompts, Store, load};
use crate::state::bot_state::BotState;
use crate::state::hub::{Hub, Ports};
use crate::state::link::Link;
use crate::state::remote::Remote;
use crate::state::resident::Resident;
use crate::subsystems::budget::Budget;
use crate::subsystems::commons::Commons;
use crate::subsystems::desk::{AnswerGoes, Posted};
use crate::subsystems::health::Health;
use crate::subsystems::herald::Herald;
use crate::subsystems::model_choice::ModelChoice;
use crate::subsystems::turns::Turns;
use crate::types::{CORE, ConversationId, Cursor, MountSpec, Now, Result, Settings, keys};
use crate::work::ledger::close_open_attempts;

pub struct Parts {
    pub name: String,
    /// Names this process lifetime.
    pub run: Arc<str>,
    /// Counts the ids of the whole run, since one process can open a bot many times.
    pub serials: Arc<AtomicU64>,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub memories: Arc<dyn Memories>,
    pub prompts: Arc<dyn Prompts>,
    pub pictures: Arc<dyn Pictures>,
    pub settings: Settings,
    pub models: Models,
    pub persona: Arc<dyn Persona>,
    pub persona_spec: MountSpec,
    /// It was last closed by `Core::fall_asleep`, and is to go on as if it had been running.
    pub is_waking: bool,
}

/// Also returns the last cursor of the earlier runs.
pub(super) async fn open(parts: Parts) -> Result<(Arc<Link>, Cursor)> {
    let stay = Stay::of_main(&parts.name, parts.memories.clone());
    let state = stored_state(&parts, stay.clone()).await?;
    let latest = state.commons.latest;
    let Parts { name, serials, store, clock, prompts, pictures, persona, persona_spec, is_waking, .. } = parts;
    let ((remote, commands), (state, readers)) = (Remote::new(), watch::channel(state));
    let hub = Hub::new(name, serials, Ports { store: store.clone(), clock, prompts, pictures }, remote, readers);
    let link = Arc::new(Link { hub, stay });
    tokio::spawn(drive(link.clone(), store, state, commands).instrument(link.stay.span.clone()));
    let steps = [&link.stay.closing, &link.shutdown.sealed, &link.shutdown.over];
    let unless_opened = steps.map(|step| step.clone().drop_guard());

    close_open_attempts(&link).await?;
    restoring::restore(&link, &persona_spec.plugin, is_waking).await?;
    let moments = restoring::requeue(&link, is_waking, |_| true).await?;
    reopen_questions(&link).await?;
    mounting::start(&link, Occupant::Persona(persona), persona_spec).await.map_err(|why| why.context("the Persona"))?;
    link.read_company(|company| moments.into_iter().for_each(|moment| company.tell_persona(moment)));
    unless_opened.into_iter().for_each(|guard| drop(guard.disarm()));
    Ok((link, latest))
}

async fn stored_state(parts: &Parts, stay: Arc<Stay>) -> Result<BotState> {
    let store = &*parts.store;
    let commons = Commons {
        now: Now { instant: Instant::now(), wall: parts.clock.now() },
        run: parts.run.clone(),
        latest: store.latest().await?,
        is_closing: false,
        settings: parts.settings.clone(),
        models: ModelChoice::new(parts.models.clone()),
        budget: Budget::new(load(store, keys::GUESTS_OUTLAY).await?),
        health: Health::new(load(store, keys::FAILURES).await?, load(store, keys::LAPSES).await?),
        roster: Roster::new(load(store, keys::HIDDEN).await?, load(store, keys::LINKS).await?),
        turns: Turns::default(),
    };
    Ok(BotState::new(commons, Resident::new(stay), Herald::new(load(store, keys::OWNER_TOLD).await?)))
}

async fn reopen_questions(link: &Link) -> Result<()> {
    let store = &*link.ports.store;
    for key in store.keys(ConversationId::MAIN, CORE.into(), keys::QUESTION.into()).await? {
        let Some(Posted { question, vouched }) = load(store, &key).await? else { continue };
        link.remote.tell(move |bot| bot.desk.add_question(question, AnswerGoes::ToBus { vouched }, bot.commons.now));
    }
    Ok(())
}

//! Opens a bot: reads what the last run left, starts the bot's task, and starts the Persona.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::watch;
use tokio::time::Instant;
use tracing::Instrument;

use super::driver::drive;
use super::mounting;
use crate::conversation::cycle::Conversation;
use crate::conversation::scene::Orders;
use crate::conversation::session::Session;
use crate::inbox::bus::Bus;
use crate::inbox::queued::{Queued, spare_sources};
use crate::mounts::roster::Roster;
use crate::ports::{Clock, Memory, Models, Persona, Pictures, Prompts, Store, Write, load};
use crate::state::bot_state::BotState;
use crate::state::link::{Link, Ports, Shutdown};
use crate::state::remote::Remote;
use crate::subsystems::budget::Budget;
use crate::subsystems::commons::Commons;
use crate::subsystems::desk::{AnswerGoes, Posted};
use crate::subsystems::health::Health;
use crate::subsystems::model_choice::ModelChoice;
use crate::subsystems::timers::Timers;
use crate::types::{
    Address, CORE, Cursor, Delivery, Event, EventFilter, Gate, Halted, Moment, MountSpec, Now, Origin, Result,
    Settings, Speech, Trigger, keys, limits,
};
use crate::work::ledger::close_open_attempts;
use crate::work::open_round::close_open_round;

pub struct Parts {
    pub name: String,
    /// Names this process lifetime.
    pub run: Arc<str>,
    /// Counts the ids of the whole run, since one process can open a bot many times.
    pub serials: Arc<AtomicU64>,
    pub store: Arc<dyn Store>,
    pub clock: Arc<dyn Clock>,
    pub memory: Arc<dyn Memory>,
    pub prompts: Arc<dyn Prompts>,
    pub pictures: Arc<dyn Pictures>,
    pub settings: Settings,
    pub models: Models,
    pub persona: Arc<dyn Persona>,
    pub persona_spec: MountSpec,
}

/// Also returns the last cursor of the earlier runs.
pub(super) async fn open(parts: Parts) -> Result<(Arc<Link>, Cursor)> {
    let is_new_persona = load::<String>(&*parts.store, keys::PERSONA).await? != parts.persona_spec.plugin;
    let state = stored_state(&parts, is_new_persona).await?;
    let latest = state.commons.latest;
    let Parts { name, serials, store, clock, memory, prompts, pictures, persona, persona_spec, .. } = parts;
    let ((remote, commands), (state, readers)) = (Remote::new(), watch::channel(state));
    let link = Arc::new(Link::new(
        name,
        serials,
        Ports { store: store.clone(), clock, memory, prompts, pictures },
        remote,
        readers,
    ));
    tokio::spawn(drive(link.clone(), store, state, commands).instrument(link.span.clone()));
    let Shutdown { closing, sealed, over, .. } = &link.shutdown;
    let unless_opened = [closing, sealed, over].map(|step| step.clone().drop_guard());

    if is_new_persona {
        link.remote.write(mounting::new_persona(&persona_spec.plugin)).await?;
    }
    close_open_attempts(&link).await?;
    let moments = requeue(&link).await?;
    restore_session(&link).await?;
    reopen_questions(&link).await?;
    mounting::start(&link, persona, persona_spec).await.map_err(|why| why.context("the Persona"))?;
    link.read(|bot| moments.into_iter().for_each(|moment| bot.roster().tell_persona(moment)));
    unless_opened.into_iter().for_each(|guard| drop(guard.disarm()));
    Ok((link, latest))
}

async fn stored_state(parts: &Parts, is_new_persona: bool) -> Result<BotState> {
    let store = &*parts.store;
    let gate = load::<Option<Gate>>(store, keys::GATE).await?.filter(|_| !is_new_persona);
    let bus = Bus::new(parts.settings.batching, load(store, keys::PAUSED).await?, gate);
    let (stopped_turn, clear) = (load(store, keys::STOPPED_TURN).await?, load(store, keys::CLEAR).await?);
    let conversation = Conversation::new(bus, Orders { stopped_turn, clear, ..Orders::default() });
    let commons = Commons {
        now: Now { instant: Instant::now(), wall: parts.clock.now() },
        run: parts.run.clone(),
        latest: store.latest().await?,
        is_closing: false,
        settings: parts.settings.clone(),
        models: ModelChoice::new(parts.models.clone()),
        budget: Budget::default(),
        health: Health::new(load(store, keys::FAILURES).await?, load(store, keys::LAPSES).await?),
        roster: Roster::new(parts.persona.clone(), load(store, keys::HIDDEN).await?),
    };
    Ok(BotState::new(commons, conversation, Timers::new(store.timers().await?)))
}

/// Queues what the last run left waiting, and returns what the Persona is to be told of it.
async fn requeue(link: &Link) -> Result<Vec<Moment>> {
    let (mut lapsed, mut sources, mut moments, mut after) = (Vec::new(), Vec::new(), Vec::new(), 0);
    loop {
        let events = link.ports.store.waiting(after, limits::QUERY_EVENTS).await?;
        let Some(last) = events.last() else { break };
        after = last.cursor;
        let mut pending = Vec::new();
        for event in events {
            if event.origin == Origin::Internal && !event.durable {
                lapsed.push(event.cursor);
            } else if event.delivery == Delivery::Candidate {
                sources.push((Address::of(&event).is_some(), event.cursor));
            } else {
                pending.push(event);
            }
        }
        moments.extend(queue_again(link, pending).await?);
    }
    let (newest, sources) = spare_sources(sources);
    for cursor in newest {
        moments.extend(queue_again(link, link.ports.store.events(vec![cursor]).await?).await?);
    }
    moments.dedup();
    if !sources.is_empty() {
        moments.push(Moment::PassedOver(sources.len() as u64));
    }
    lapsed.extend(sources);
    if !lapsed.is_empty() {
        link.remote.write(vec![Write::Settle { cursors: lapsed, to: Delivery::PassedOver }]).await?;
    }
    Ok(moments)
}

async fn queue_again(link: &Link, events: Vec<Event>) -> Result<Vec<Moment>, Halted> {
    let queue = move |bot: &mut BotState| {
        let now = bot.commons.now.instant;
        let item = |event: &Event| Queued::of(event, event.source.as_str().into(), Trigger::Flush, now);
        events.iter().flat_map(|event| bot.queue_quietly(item(event), &event.text)).collect()
    };
    link.remote.ask(queue).await
}

async fn restore_session(link: &Link) -> Result<()> {
    let (store, saved) = (&*link.ports.store, close_open_round(link).await?);
    let mut session = Session::restored(saved, load(store, keys::PROGRESS).await?);
    let mut after = session.progress.waiting.heard_through;
    while !session.progress.waiting.chats.is_empty() {
        let filter = EventFilter {
            from_cursor: Some(after + 1),
            delivery: Some(Delivery::StoreOnly),
            from_start: true,
            most_bytes: Some(limits::PAGE_BYTES),
            ..EventFilter::default()
        };
        let events = store.range(filter, limits::QUERY_EVENTS).await?;
        let Some(last) = events.last() else { break };
        after = last.cursor;
        events.iter().filter_map(|event| Speech::of(event, event.cursor)).for_each(|speech| session.overhear(speech));
    }
    Ok(link.remote.ask(|bot| bot.conversation.restore(session, bot.commons.now.instant)).await?)
}

async fn reopen_questions(link: &Link) -> Result<()> {
    let store = &*link.ports.store;
    for key in store.keys(CORE.into(), keys::QUESTION.into()).await? {
        let Some(Posted { question, vouched }) = load(store, &key).await? else { continue };
        link.remote.tell(move |bot| bot.desk.add_question(question, AnswerGoes::ToBus { vouched }, bot.commons.now));
    }
    Ok(())
}

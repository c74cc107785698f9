//! Brings a conversation back from the store: its session, its orders, its timers and what waits for it.

use super::mounting;
use crate::conversation::scene::Orders;
use crate::conversation::session::Session;
use crate::inbox::bus::Bus;
use crate::inbox::queued::{Queued, spare_sources};
use crate::ports::{Write, load_in};
use crate::state::bot_state::{BotState, Plan};
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::subsystems::timers::Timers;
use crate::types::{
    Address, Cursor, Delivery, Event, EventFilter, Gate, Moment, Origin, Result, Speech, Trigger, keys, limits,
};
use crate::work::open_round::close_open_round;

/// `plugin` is the Persona that it is about to get.
pub(super) async fn restore(link: &Link, plugin: &str, is_waking: bool) -> Result<()> {
    let (store, id) = (&*link.ports.store, link.id().clone());
    let is_new_persona = load_in::<String>(store, &id, keys::PERSONA).await? != plugin;
    let gate = load_in::<Option<Gate>>(store, &id, keys::GATE).await?.filter(|_| !is_new_persona);
    let (paused, clear) = (load_in(store, &id, keys::PAUSED).await?, load_in(store, &id, keys::CLEAR).await?);
    let stopped_turn = load_in(store, &id, keys::STOPPED_TURN).await?;
    let orders = Orders { stopped_turn, clear, is_waking, ..Orders::default() };
    let (session, timers) = (stored_session(link, is_waking).await?, Timers::new(store.timers(id.clone()).await?));
    if is_new_persona && id.is_main() {
        link.remote.write(mounting::new_persona(&id, plugin)).await?;
    } else if is_new_persona {
        // Not waited for, since each guest's first message would take a sync longer.
        let noted = Plan::new(mounting::new_persona(&id, plugin), |_, _| ());
        link.remote.tell_quietly(|bot| bot.store(Manner::Once, Ok(noted), |_, _| ()));
    }
    let install = move |bot: &mut BotState| {
        let (own, commons) = bot.resident_and_commons(&id)?;
        own.timers = timers;
        own.conversation.restore(
            session,
            Bus::new(commons.settings.batching, paused, gate),
            orders,
            commons.now.instant,
        );
        Ok(())
    };
    link.remote.ask(install).await?
}

async fn stored_session(link: &Link, is_waking: bool) -> Result<Session> {
    let (store, id, saved) = (&*link.ports.store, link.id(), close_open_round(link).await?);
    let mut session = Session::restored(id.clone(), saved, load_in(store, id, keys::PROGRESS).await?);
    if !id.is_main() {
        session.outlay = load_in(store, id, keys::OUTLAY).await?;
    }
    if is_waking {
        session.kept_prefix = load_in(store, id, keys::KEPT_PREFIX).await?;
    }
    let mut after = session.progress.waiting.heard_through;
    while !session.progress.waiting.chats.is_empty() {
        let filter = EventFilter {
            conversation: Some(id.clone()),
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
    Ok(session)
}

/// Queues those of the conversation's waiting events that are `wanted`, and returns what the Persona is to be told of
/// them. After a sleep, those that waited for a batch go on doing so.
pub(super) async fn requeue(link: &Link, is_waking: bool, wanted: impl Fn(Cursor) -> bool) -> Result<Vec<Moment>> {
    let (mut lapsed, mut sources, mut moments, mut after) = (Vec::new(), Vec::new(), Vec::new(), 0);
    loop {
        let events = link.ports.store.waiting(Some(link.id().clone()), after, limits::QUERY_EVENTS).await?;
        let Some(last) = events.last() else { break };
        after = last.cursor;
        let mut pending = Vec::new();
        for event in events.into_iter().filter(|event| wanted(event.cursor)) {
            let was_left_to_sleep = is_waking && (event.quiet || event.run == link.run);
            if event.origin == Origin::Internal && !event.durable && !was_left_to_sleep {
                lapsed.push(event.cursor);
            } else if event.delivery == Delivery::Candidate {
                sources.push((Address::of(&event).is_some(), event.cursor));
            } else {
                pending.push(event);
            }
        }
        moments.extend(queue_again(link, pending, is_waking).await?);
    }
    let (newest, sources) = spare_sources(sources);
    for cursor in newest {
        moments.extend(queue_again(link, link.ports.store.events(vec![cursor]).await?, is_waking).await?);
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

async fn queue_again(link: &Link, events: Vec<Event>, is_waking: bool) -> Result<Vec<Moment>> {
    let id = link.id().clone();
    let queue = move |bot: &mut BotState| {
        let now = bot.commons.now.instant;
        let trigger = |event: &Event| if is_waking && event.quiet { Trigger::Piggyback } else { Trigger::Flush };
        let item = |event: &Event| Queued::of(event, event.source.as_str().into(), trigger(event), now);
        events.iter().flat_map(|event| bot.queue_quietly(&id, item(event), &event.text)).collect()
    };
    Ok(link.remote.ask(queue).await?)
}

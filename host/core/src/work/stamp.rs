//! Checks the events that a plugin hands over, and stamps each with the time, its source and its conversation.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::Instant;

use super::attachments::{Reader, attach};
use crate::inbox::queued::Queued;
use crate::mounts::allowance::Cost;
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::state::admission;
use crate::state::admission::{Push, Stamped};
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::types::{
    CallHandle, ConversationId, Delivery, Error, Event, EventTag, GuestRoute, NewEvent, Origin, Result, Route, Trigger,
    check_address, limits, markers, meta_bytes,
};

/// Takes the route out of an event, and gives its conversation, with that one's name if the route is its own.
fn route(link: &Link, from: &Terms, new: &mut NewEvent) -> Result<(ConversationId, Option<String>)> {
    let Some(route) = new.meta.as_mut().map(Route::take_from).transpose()?.flatten() else {
        return Ok((link.id().clone(), None));
    };
    if from.is_persona() {
        return Err(from.deny("a Persona cannot send an event to another conversation"));
    }
    new.meta.take_if(|meta| meta.is_empty());
    let Route::Guest(GuestRoute { key, name }) = route else { return Ok((ConversationId::MAIN, None)) };
    let routed = ConversationId::of_guest(&from.router(), &key);
    let conversation = link.read(|bot| bot.roster().follow_link(routed.clone()));
    let name = (conversation == routed).then_some(name);
    Ok((conversation, name))
}

/// For an event that is made for a batch of the link's conversation. Attachments are added to `writes`.
pub(crate) async fn stamp_here(link: &Link, from: &Terms, mut new: NewEvent, writes: &mut Vec<Write>) -> Result<Event> {
    if route(link, from, &mut new)?.0 != *link.id() {
        return Err(Error::invalid("an event that is made for one conversation cannot go to another"));
    }
    stamp(link, Reader { mount: from, is_bound: true }, link.id().clone(), new, writes).await
}

async fn stamp(
    link: &Link,
    reader: Reader<'_>,
    conversation: ConversationId,
    new: NewEvent,
    writes: &mut Vec<Write>,
) -> Result<Event> {
    let from = reader.mount;
    let origin = if new.operator_line { Origin::Internal } else { new.origin };
    if origin == Origin::Internal {
        link.read(|bot| bot.roster().seat(from)?.may_push(origin))?;
    }
    if new.kind.is_empty() {
        return Err(Error::invalid("an event needs a kind"));
    }
    limits::fits("an event's kind", new.kind.len(), limits::NAME_BYTES)?;
    limits::fits("an event's text", new.text.len(), limits::EVENT_TEXT_BYTES)?;
    limits::fits("an event's sender", new.sender.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
    limits::fits("a dedupe key", new.dedupe_key.as_ref().map_or(0, String::len), limits::NAME_BYTES)?;
    limits::fits("an event's meta", meta_bytes(new.meta.as_ref()), limits::JSON_BYTES)?;
    new.meta.iter().try_for_each(check_address)?;
    let mut text = new.text;
    let blobs = attach(link, reader, &conversation, new.attachments, &mut text, writes).await?;
    let mut tags = new.tags;
    tags.sort_by_key(|tag| *tag as u8);
    tags.dedup();
    Ok(Event {
        cursor: 0,
        conversation,
        run: link.run.clone(),
        kind: new.kind,
        ts: link.ports.clock.now(),
        source: from.id.to_string(),
        origin,
        text,
        tags,
        sender: new.sender,
        meta: new.meta,
        blobs,
        archive_only: false,
        durable: new.durable || new.operator_line,
        ephemeral: new.ephemeral,
        operator_line: new.operator_line,
        quiet: false,
        delivery: Delivery::Pending,
    })
}

/// Does the costly part of a push, so that the bot's task has only to admit it. `call` is the one that it is
/// made in.
pub(crate) async fn stamp_push(
    link: &Link,
    from: &Arc<Terms>,
    call: Option<&CallHandle>,
    mut events: Vec<NewEvent>,
) -> Result<Push> {
    limits::at_most("events in one push", events.len(), limits::EVENTS_PER_PUSH)?;
    let routes: Vec<_> = events.iter_mut().map(|new| route(link, from, new)).collect::<Result<_>>()?;
    let cost = |is_for_guests: bool| {
        let meant = events.iter().zip(&routes).filter(|(_, (conversation, _))| conversation.is_main() != is_for_guests);
        let (events, bytes) = meant.fold((0, 0), |(events, bytes), (new, _)| (events + 1, bytes + new.bytes()));
        Cost { events, bytes, is_for_guests }
    };
    let mut push = Push { unpaid: vec![cost(false), cost(true)], ..Push::default() };
    // Attachments are hashed and looked up, which a mount that is over its allowance must not get for nothing.
    if events.iter().any(|new| !new.attachments.is_empty()) {
        let (terms, costs) = (from.clone(), std::mem::take(&mut push.unpaid));
        let pay = move |bot: &mut BotState| costs.into_iter().try_for_each(|cost| admission::pay(bot, &terms, cost));
        link.remote.on_behalf_of(from).ask_quietly(pay).await??;
    }
    let now = Instant::now();
    let reader = Reader { mount: from, is_bound: call.is_some() };
    let (mut met, mut writes) = (BTreeMap::new(), Vec::new());
    for (mut new, (mut conversation, name)) in events.into_iter().zip(routes) {
        met.extend(name.map(|name| (conversation.clone(), name)));
        if call.is_some_and(CallHandle::is_tiding) {
            new.tags.retain(|tag| *tag != EventTag::Speak);
        }
        let is_speech = new.store_only && new.tags.contains(&EventTag::Speak);
        if is_speech && call.is_some() && conversation != *link.id() {
            let room = std::mem::replace(&mut conversation, link.id().clone());
            push.echoes.push(stamp_one(link, reader, room, echo_of(&new), now, &mut writes).await?);
        }
        push.events.push(stamp_one(link, reader, conversation, new, now, &mut writes).await?);
    }
    push.writes =
        met.into_iter().map(|(conversation, name)| Write::Meet { conversation, name }).chain(writes).collect();
    Ok(push)
}

async fn stamp_one(
    link: &Link,
    reader: Reader<'_>,
    conversation: ConversationId,
    new: NewEvent,
    now: Instant,
    writes: &mut Vec<Write>,
) -> Result<Stamped> {
    let asked = (!new.store_only).then(|| new.trigger.unwrap_or(new.origin.default_trigger()));
    let dedupe_key = new.dedupe_key.clone();
    let event = stamp(link, reader, conversation, new, writes).await?;
    let wake = asked.map(|asked| (asked, Queued::of(&event, reader.mount.id.clone(), asked, now)));
    Ok(Stamped { event, dedupe_key, wake })
}

/// What a room's own conversation reads, with its next batch, of something that another has said there.
fn echo_of(speech: &NewEvent) -> NewEvent {
    NewEvent {
        trigger: Some(Trigger::Piggyback),
        attachments: speech.attachments.clone(),
        dedupe_key: speech
            .dedupe_key
            .as_ref()
            .map(|key| format!("{}\u{1D}", &key[..key.floor_char_boundary(limits::NAME_BYTES - 1)])),
        ..NewEvent::external(&speech.kind, markers::said_from_elsewhere(&speech.text))
    }
}

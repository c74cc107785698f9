//! Checks the events that a plugin hands over, and stamps each with the time and its source.

use std::sync::Arc;

use tokio::time::Instant;

use super::attachments::attach;
use crate::inbox::queued::Queued;
use crate::mounts::terms::Terms;
use crate::ports::Write;
use crate::state::admission;
use crate::state::admission::{Push, Stamped};
use crate::state::link::Link;
use crate::types::{Delivery, Error, Event, NewEvent, Origin, Result, check_address, limits, meta_bytes};

/// Attachments are added to `writes`.
pub(crate) async fn stamp(link: &Link, from: &Terms, new: NewEvent, writes: &mut Vec<Write>) -> Result<Event> {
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
    let blobs = attach(link, from, new.attachments, &mut text, writes).await?;
    let mut tags = new.tags;
    tags.sort_by_key(|tag| *tag as u8);
    tags.dedup();
    Ok(Event {
        cursor: 0,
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
        delivery: Delivery::Pending,
    })
}

/// Does the costly part of a push, so that the bot's task has only to admit it.
pub(crate) async fn stamp_push(link: &Link, from: &Arc<Terms>, events: Vec<NewEvent>) -> Result<Push> {
    limits::at_most("events in one push", events.len(), limits::EVENTS_PER_PUSH)?;
    let (count, bytes) = (events.len(), events.iter().map(NewEvent::bytes).sum());
    let mut push = Push { unpaid: Some((count, bytes)), ..Push::default() };
    // Attachments are hashed and looked up, which a mount that is over its allowance must not get for nothing.
    if events.iter().any(|new| !new.attachments.is_empty()) {
        let terms = from.clone();
        link.remote.on_behalf_of(from).ask_quietly(move |bot| admission::pay(bot, &terms, count, bytes)).await??;
        push.unpaid = None;
    }
    let now = Instant::now();
    for new in events {
        let asked = (!new.store_only).then(|| new.trigger.unwrap_or(new.origin.default_trigger()));
        let dedupe_key = new.dedupe_key.clone();
        let event = stamp(link, from, new, &mut push.writes).await?;
        let wake = asked.map(|asked| (asked, Queued::of(&event, from.id.clone(), asked, now)));
        push.events.push(Stamped { event, dedupe_key, wake });
    }
    Ok(push)
}

//! Turns a batch from the bus into the events that are to enter the session.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;

use super::stamp::stamp_here;
use crate::conversation::job::{Gathered, Gathering};
use crate::inbox::queued::{Asker, Payload, Queued, spare_sources};
use crate::mounts::mount::{Mail, Mount};
use crate::ports::Write;
use crate::state::link::Link;
use crate::types::{
    Cursor, Delivery, Errand, Error, Event, Grants, Halted, Moment, NewEvent, Observation, Origin, PERSONA,
    QueuedCandidate, Result, Role, Step, limits,
};

/// What deferred items and candidates came to.
#[derive(Default)]
struct Rendered {
    /// Each with the position in the batch of the item that it stands for.
    events: Vec<(usize, Event)>,
    writes: Vec<Write>,
    /// Sources whose projector could not run.
    raw: Vec<Cursor>,
}

pub(super) async fn gather(
    link: &Link,
    Gathering { batch, step, announces_turn, introduction }: Gathering,
) -> Result<Gathered, Halted> {
    let mut events = events_of(link, &batch).await?;
    if events.is_empty() {
        return Ok(Gathered::default());
    }
    let input = events.iter().map(|event| event.text.as_str()).collect::<Vec<_>>().join("\n");
    if announces_turn {
        link.read_company(|company| company.observe(step.clone(), Observation::BeforeTurn(input.clone())));
    }
    let mut added = Vec::new();
    if let Some((model, tools)) = introduction {
        added = observers_lines(link, &step, Observation::SessionStarted { model, tools, input: input.clone() }).await;
    }
    added.extend(observers_lines(link, &step, Observation::Message(Role::User, input)).await);
    let added = store_pending(link, added, Vec::new()).await?;

    let (own, mut writes) = persona_lines(link, &events).await;
    writes.extend(own.iter().cloned().map(Write::append));
    let lines = events.len()..events.len() + own.len();
    events.extend(own.into_iter().chain(added));
    let cause = batch.iter().min_by_key(|item| (!item.wakes(), *item.source == *PERSONA));
    Ok(Gathered { events, lines, writes, cause: cause.map(|item| item.source.to_string()) })
}

/// The batch's stored events, then its projections and renders, which are stored here.
async fn events_of(link: &Link, batch: &[Queued]) -> Result<Vec<Event>, Halted> {
    let mut groups: BTreeMap<(u64, &str, bool), Vec<usize>> = BTreeMap::new();
    let mut renders = Vec::new();
    for (position, item) in batch.iter().enumerate() {
        match &item.payload {
            Payload::Event(_) => {}
            Payload::Deferred { .. } => renders.push(render(link, position, item)),
            Payload::Candidate { mount, projector, .. } => {
                groups.entry((*mount, projector, item.origin == Origin::Internal)).or_default().push(position);
            }
        }
    }
    let projections: Vec<_> = groups.values().map(|positions| project(link, batch, positions)).collect();
    let (renders, projections) = tokio::join!(biased; join_all(renders), join_all(projections));
    let mut all = Rendered::default();
    for part in renders.into_iter().map(Ok).chain(projections) {
        let Rendered { events, writes, raw } = part?;
        all.events.extend(events);
        all.writes.extend(writes);
        all.raw.extend(raw);
    }

    let asked: BTreeSet<_> =
        batch.iter().filter(|item| item.asker == Asker::Person).flat_map(Queued::cursors).collect();
    let (raw, passed_over) = spare_sources(all.raw.iter().map(|cursor| (asked.contains(cursor), *cursor)).collect());
    if !passed_over.is_empty() {
        link.read_company(|company| company.tell_persona(Moment::PassedOver(passed_over.len() as u64)));
        all.writes.push(Write::Settle { cursors: passed_over, to: Delivery::PassedOver });
    }
    all.events.sort_by_key(|(position, _)| *position);
    let made = store_pending(link, all.events.into_iter().map(|(_, event)| event).collect(), all.writes).await?;
    let mut events = link.events(batch.iter().filter_map(Queued::event).chain(raw).collect()).await?;
    // The operator may have discarded some while the conversation was waking.
    events.retain(|event| event.delivery.is_waiting());
    events.extend(made);
    Ok(events)
}

/// Waits for the observers that have the `prompt` grant, and makes an internal event of each one's text.
async fn observers_lines(link: &Link, step: &Step, observation: Observation) -> Vec<Event> {
    let seen = Arc::new((step.clone(), observation));
    let observers: Vec<_> =
        link.read_company(|company| company.observers().map(|seat| (seat.mount.clone(), seat.grants)).collect());
    let lines = observers.iter().map(|(mount, grants)| line_of(link, mount, *grants, seen.clone()));
    join_all(lines).await.into_iter().flatten().collect()
}

async fn line_of(link: &Link, mount: &Mount, grants: Grants, seen: Arc<(Step, Observation)>) -> Option<Event> {
    if !grants.prompt {
        mount.post(Mail::Observation(seen, None));
        return None;
    }
    let text = mount.ask_observer(seen).await.filter(|text| !text.trim().is_empty())?;
    mount.shrug("a hook's text", limits::fits("it", text.len(), limits::HOOK_TEXT_BYTES))?;
    let line = Event::internal(link.run.clone(), link.now().wall, &mount.terms.id, "hook.prompt", text);
    Some(Event { conversation: link.id().clone(), ..line })
}

/// The lines, which are yet to be stored, and the writes of their attachments.
async fn persona_lines(link: &Link, events: &[Event]) -> (Vec<Event>, Vec<Write>) {
    let Ok(persona) = link.mount(PERSONA) else { return Default::default() };
    let lines = link
        .ask_persona("on-delivery", |persona| async move { persona.on_delivery(events).await })
        .await
        .unwrap_or_default();
    let (mut stamped, mut writes) = (Vec::new(), Vec::new());
    for line in lines.into_iter().take(limits::EVENTS_PER_PUSH) {
        let line = NewEvent { origin: Origin::Internal, durable: false, operator_line: false, ..line };
        stamped.extend(
            persona.shrug("a line from on-delivery", stamp_here(link, &persona.terms, line, &mut writes).await),
        );
    }
    (stamped, writes)
}

/// Stores events as pending, and gives them their cursors.
async fn store_pending(link: &Link, mut events: Vec<Event>, mut writes: Vec<Write>) -> Result<Vec<Event>, Halted> {
    writes.extend(events.iter().cloned().map(Write::append));
    if !writes.is_empty() {
        let receipts = link.remote.commit(writes, None).await?;
        events.iter_mut().zip(receipts).for_each(|(event, receipt)| event.cursor = receipt.cursor);
    }
    Ok(events)
}

/// The very mount that queued an item, if it is still there.
fn owner(link: &Link, item: &Queued, serial: u64) -> Result<Arc<Mount>> {
    link.mount(&item.source)
        .ok()
        .filter(|mount| mount.terms.serial == serial)
        .ok_or_else(|| Error::not_found("it has gone"))
}

async fn render(link: &Link, position: usize, item: &Queued) -> Rendered {
    let mut rendered = Rendered::default();
    let Payload::Deferred { mount, key, payload } = &item.payload else { return rendered };
    let Ok(mount) = owner(link, item, *mount) else { return rendered };
    let made = async {
        let ticket = link.open_call(&mount, Errand::default());
        let rendering = mount.plugin.render(key.clone(), payload.clone(), ticket.handle.clone());
        let new = mount.within(limits::RENDER, ticket.finishing(rendering)).await?;
        let Some(new) = new.filter(|new| !new.text.trim().is_empty() || !new.attachments.is_empty()) else {
            return Ok(None);
        };
        let new = NewEvent { origin: item.origin, operator_line: false, ..new };
        stamp_here(link, &mount.terms, new, &mut rendered.writes).await.map(Some)
    };
    let event = mount.shrug("rendering a deferred event", made.await).flatten();
    rendered.events.extend(event.map(|event| (position, event)));
    rendered
}

async fn project(link: &Link, batch: &[Queued], positions: &[usize]) -> Result<Rendered, Halted> {
    let items: Vec<&Queued> = positions.iter().map(|position| &batch[*position]).collect();
    let sources: Vec<Cursor> = items.iter().flat_map(|item| item.cursors()).copied().collect();
    let unprojected = Rendered { raw: sources.clone(), ..Rendered::default() };
    let Some(first @ Queued { payload: Payload::Candidate { mount, projector, .. }, .. }) = items.first() else {
        return Ok(unprojected);
    };
    let Ok(mount) = owner(link, first, *mount) else { return Ok(unprojected) };
    let mut candidates = Vec::new();
    for item in &items {
        let Payload::Candidate { sources, value, .. } = &item.payload else { continue };
        candidates.push(QueuedCandidate { sources: link.events(sources.clone()).await?, value: value.clone() });
    }
    let ticket = link.open_call(&mount, Errand::default());
    let projecting = mount.plugin.project(projector.clone(), candidates, ticket.handle.clone());
    let projected = mount.within(limits::RENDER, ticket.finishing(projecting)).await;
    let Some(projections) = mount.shrug("projecting candidates", projected) else { return Ok(unprojected) };

    let mut rendered = Rendered::default();
    let mut unclaimed: BTreeSet<usize> = (0..items.len()).collect();
    for projection in projections {
        let indexes: BTreeSet<usize> = projection.candidates.into_iter().collect();
        let Some(first_index) = indexes.first().filter(|_| indexes.is_subset(&unclaimed)) else {
            tracing::warn!(mount = &*mount.terms.id, "a projection claimed no, unknown or already claimed candidates");
            continue;
        };
        unclaimed.retain(|index| !indexes.contains(index));
        let new = NewEvent { origin: first.origin, operator_line: false, ..projection.event };
        let stamped = stamp_here(link, &mount.terms, new, &mut rendered.writes).await;
        let Some(mut event) = mount.shrug("a projection", stamped) else { return Ok(unprojected) };
        let cursors: Vec<Cursor> = indexes.iter().flat_map(|index| items[*index].cursors()).copied().collect();
        event.meta.get_or_insert_default().insert("sourceCursors".into(), cursors.into());
        rendered.events.push((positions[*first_index], event));
    }
    rendered.writes.push(Write::Settle { cursors: sources, to: Delivery::Projected });
    Ok(rendered)
}

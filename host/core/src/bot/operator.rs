//! The operator's commands that take more than one step.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::conversation::place::Place;
use crate::inbox::queued::{Payload, Queued};
use crate::mounts::seat::Seat;
use crate::mounts::table::Offered;
use crate::ports::Write;
use crate::schema::arguments::check_arguments;
use crate::state::bot_state::Plan;
use crate::state::link::Link;
use crate::subsystems::journal::Manner;
use crate::types::{Call, Cursor, Delivery, Error, Event, Halted, Item, Notice, OPERATOR, Result, Trigger, limits};
use crate::work::tool_call::run_tool;

const LOG_WITHIN: Duration = Duration::from_millis(500);

/// For `main` that is the whole bot's.
pub(super) async fn discard_pending(link: &Link) -> Result<usize> {
    let discarded = link.remote.settle(link.remote.take(link.id(), |_| true).await?, Delivery::Discarded).await?;
    let mut by_source: BTreeMap<Arc<str>, Vec<Cursor>> = BTreeMap::new();
    for item in discarded.iter().filter(|item| !item.cursors().is_empty()) {
        by_source.entry(item.source.clone()).or_default().extend(item.cursors());
    }
    let count = by_source.values().map(Vec::len).sum();
    link.read_company(|company| {
        by_source.into_iter().for_each(|(source, cursors)| company.tell(&source, Notice::Discarded(cursors)));
    });
    if !link.id().is_main() {
        return Ok(count);
    }
    link.remote.ask(|bot| bot.watchdog.forget_inflow(&mut bot.commons.health)).await?;
    Ok(count + discard_for_guests(link).await?)
}

/// Straight from the store, so that a crowd is not woken for it.
async fn discard_for_guests(link: &Link) -> Result<usize> {
    let (mut count, mut after, through) = (0, 0, link.ports.store.latest().await?);
    loop {
        let events = link.ports.store.waiting(None, after, limits::QUERY_EVENTS).await?;
        let Some(last) = events.last().filter(|_| after < through) else { return Ok(count) };
        after = last.cursor;
        let is_meant = |event: &&Event| !event.conversation.is_main() && event.cursor <= through;
        let cursors: Vec<_> = events.iter().filter(is_meant).map(|event| event.cursor).collect();
        count += cursors.len();
        let plan =
            Plan::new(vec![Write::Settle { cursors: cursors.clone(), to: Delivery::Discarded }], move |bot, _| {
                bot.guests.drop_items(|item| item.cursors().iter().any(|cursor| cursors.binary_search(cursor).is_ok()));
            });
        link.remote.store(Manner::Once, |_| Ok(plan)).await?;
    }
}

pub(super) async fn write_line(link: &Link, text: String) -> Result<Cursor> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the line is empty"));
    }
    limits::fits("the line", text.len(), limits::EVENT_TEXT_BYTES)?;
    let (id, now) = (link.id().clone(), link.now());
    // Not from `core`, whose events Personas take for notices.
    let event = Event::internal(link.run.clone(), now.wall, OPERATOR, "operator.line", text.clone());
    let event = Event { conversation: id.clone(), durable: true, operator_line: true, ..event };
    let item = Queued::of(&event, OPERATOR.into(), Trigger::Flush, now.instant);
    let plan = Plan::new(vec![Write::append(event)], move |bot, receipts| {
        let cursor = receipts.first().map_or(0, |receipt| receipt.cursor);
        bot.enqueue(&id, Queued { payload: Payload::Event(cursor), ..item }, &text);
        cursor
    });
    link.remote.store(Manner::Once, |_| Ok(plan)).await
}

pub(super) async fn call_tool(link: &Arc<Link>, mount: &str, name: &str, arguments: String) -> Result<(String, bool)> {
    let offered = link.read(|bot| bot.roster().get(mount).map(Seat::offered))?;
    let tool = offered.iter().find(|tool| tool.schema.name == name);
    let tool = tool.or_else(|| offered.iter().find(|tool| tool.tool.schema.name == name)).cloned();
    let tool = tool.ok_or_else(|| {
        let names: Vec<_> = offered.iter().map(|tool| tool.schema.name.as_str()).collect();
        let has = if names.is_empty() { "it has none".into() } else { format!("it has {}", names.join(", ")) };
        Error::not_found(format!("`{mount}` has no tool {name:?}; {has}"))
    })?;
    check_arguments(&arguments).map_err(|why| Error::invalid(format!("the arguments are not a JSON object: {why}")))?;
    // The log finds a call's lines by its id.
    let call =
        Call { id: format!("{OPERATOR}-{}", link.short_id()), name: tool.schema.name.clone(), arguments, opaque: None };
    // In a task of its own, so that a client that hangs up does not abandon the plugin in mid-call.
    Ok(link.spawn(run_for_operator(link.clone(), tool, call)).await.map_err(|_| Halted)?)
}

async fn run_for_operator(link: Arc<Link>, tool: Offered, call: Call) -> (String, bool) {
    let place = Place { session: OPERATOR.into(), by_operator: true, ..Place::default() };
    let ran = run_tool(&link, &tool, &call, &place, link.stay.closing.cancelled()).await;
    let (result, own) = (ran.result.clone(), link.clone());
    // The answer does not wait for a disk that is full.
    let _logged_later = timeout(LOG_WITHIN, link.spawn(async move { ran.store_now(&own).await })).await;
    let failed = matches!(result.item, Item::Result { failed: true, .. });
    if failed {
        // The tool log has the rest, which can be a program's whole output.
        let why = result.text().lines().next().unwrap_or_default();
        tracing::warn!(mount = &*tool.owner, call = call.id, "your call of `{}` failed: {why}", call.name);
    }
    (result.text().to_owned(), failed)
}

/// `only_one` keeps lines from taking each other's keys.
pub(super) async fn hand_line(
    link: &Link,
    only_one: Arc<Semaphore>,
    expected: Option<(&'static str, String)>,
    handing: impl Future<Output = Result<Cursor>> + Send + 'static,
) -> Result<Cursor> {
    let remote = link.remote.clone();
    // In a task of its own, or a client that hangs up would leave its key to the next line.
    let task = link.spawn(async move {
        let _permit = only_one.acquire().await;
        remote.tell_quietly(|bot| bot.expected_line = expected);
        let cursor = handing.await;
        remote.tell_quietly(|bot| bot.expected_line = None);
        cursor
    });
    task.await.map_err(|_| Halted)?
}

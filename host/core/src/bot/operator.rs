//! The operator's commands that take more than one step.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::conversation::place::Place;
use crate::mounts::seat::Seat;
use crate::mounts::table::Offered;
use crate::schema::arguments::check_arguments;
use crate::state::bot_state::BotState;
use crate::state::link::Link;
use crate::types::{Call, Cursor, Delivery, Error, Halted, Item, Notice, OPERATOR, Result};
use crate::work::tool_call::run_tool;

const LOG_WITHIN: Duration = Duration::from_millis(500);

pub(super) async fn discard_pending(link: &Link) -> Result<usize> {
    let discarded = link.remote.settle(link.remote.take(|_| true).await?, Delivery::Discarded).await?;
    let mut by_source: BTreeMap<Arc<str>, Vec<Cursor>> = BTreeMap::new();
    for item in discarded.iter().filter(|item| !item.cursors().is_empty()) {
        by_source.entry(item.source.clone()).or_default().extend(item.cursors());
    }
    let count = by_source.values().map(Vec::len).sum();
    let tell_sources = |bot: &mut BotState| {
        by_source.into_iter().for_each(|(source, cursors)| bot.roster().tell(&source, Notice::Discarded(cursors)));
        bot.watchdog.forget_inflow(&mut bot.commons.health);
    };
    link.remote.ask(tell_sources).await?;
    Ok(count)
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
    let ran = run_tool(&link, &tool, &call, &place, link.shutdown.closing.cancelled()).await;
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

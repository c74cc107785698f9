//! What a conversation has done and is doing: transcript, tool log, forks and timers.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use insula_core::Error;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::paging::Paging;
use super::scope::{MainByDefault, Scope};
use crate::answers::mirror::each;
use crate::answers::mounts::Timer;
use crate::answers::records::{Record, TranscriptEntry};
use crate::answers::tools::ToolLogRow;
use crate::answers::turns::EndedTurn;
use crate::app::{App, Routes};
use crate::extract::{Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_transcript))
        .routes(routes!(list_turns))
        .routes(routes!(list_tool_log))
        .routes(routes!(get_fork, cancel_fork))
        .routes(routes!(list_timers))
        .routes(routes!(cancel_timer))
}

#[derive(Serialize, ToSchema)]
struct Transcript {
    entries: Vec<TranscriptEntry>,
}

/// Every record that a conversation's session has had, and every boundary between them.
#[utoipa::path(get, path = "/bots/{bot}/transcript", params(MainByDefault, Paging), responses((status = 200, body = Transcript)))]
async fn list_transcript(Query(paging): Query<Paging>, scope: Scope) -> Answer<Json<Transcript>> {
    let entries = scope.bot.conversations().transcript(&scope.id(), paging.page()?).await?;
    Ok(Json(Transcript { entries: each(entries) }))
}

#[derive(Serialize, ToSchema)]
struct Turns {
    turns: Vec<EndedTurn>,
}

/// The last 100 turns that have ended since the conversation woke. One that sleeps has none.
#[utoipa::path(get, path = "/bots/{bot}/turns", params(MainByDefault, Paging), responses((status = 200, body = Turns)))]
async fn list_turns(Query(paging): Query<Paging>, scope: Scope) -> Answer<Json<Turns>> {
    let (page, is_awake) = (paging.page()?, scope.bot.core().presence(&scope.id()).is_some());
    let mut turns = if is_awake { scope.visit().await?.ended_turns() } else { Vec::new() };
    turns.retain(|turn| Some(turn.report.id) > page.after && page.before.is_none_or(|before| turn.report.id < before));
    turns.drain(..if page.after.is_some() { 0 } else { turns.len().saturating_sub(page.limit) });
    turns.truncate(page.limit);
    Ok(Json(Turns { turns: each(turns) }))
}

#[derive(Serialize, ToSchema)]
struct ToolLog {
    calls: Vec<ToolLogRow>,
}

/// Every tool call in a conversation: of its session, of its forks and, in `main`, of the operator.
#[utoipa::path(get, path = "/bots/{bot}/tool-log", params(MainByDefault, Paging), responses((status = 200, body = ToolLog)))]
async fn list_tool_log(Query(paging): Query<Paging>, scope: Scope) -> Answer<Json<ToolLog>> {
    let calls = scope.bot.conversations().tool_log(&scope.id(), paging.page()?).await?;
    Ok(Json(ToolLog { calls: each(calls) }))
}

#[derive(Serialize, ToSchema)]
struct ForkContext {
    records: Vec<Record>,
}

fn no_fork(id: u64) -> Error {
    Error::not_found(format!("no fork {id} is running"))
}

/// A running fork's context so far. The bot's status lists the forks.
#[utoipa::path(get, path = "/bots/{bot}/forks/{id}", responses((status = 200, body = ForkContext)))]
async fn get_fork(State(app): State<App>, Path((bot, id)): Path<(String, u64)>) -> Answer<Json<ForkContext>> {
    Ok(Json(ForkContext {
        records: each(app.runtime.bot(&bot).await?.core().fork_records(id).ok_or_else(|| no_fork(id))?),
    }))
}

/// Cancels a fork.
#[utoipa::path(delete, path = "/bots/{bot}/forks/{id}", responses((status = 204)))]
async fn cancel_fork(State(app): State<App>, Path((bot, id)): Path<(String, u64)>) -> Answer<StatusCode> {
    Ok(app
        .runtime
        .bot(&bot)
        .await?
        .core()
        .cancel_fork(id)
        .then_some(StatusCode::NO_CONTENT)
        .ok_or_else(|| no_fork(id))?)
}

#[derive(Serialize, ToSchema)]
struct MountTimer {
    mount: String,
    #[serde(flatten)]
    timer: Timer,
}

#[derive(Serialize, ToSchema)]
struct Timers {
    timers: Vec<MountTimer>,
}

/// The timers that plugins have set in a conversation, which this wakes.
#[utoipa::path(get, path = "/bots/{bot}/timers", params(MainByDefault), responses((status = 200, body = Timers)))]
async fn list_timers(scope: Scope) -> Answer<Json<Timers>> {
    let timers =
        scope.visit().await?.all_timers().into_iter().map(|(mount, timer)| MountTimer { mount, timer: timer.into() });
    Ok(Json(Timers { timers: timers.collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct TimerName {
    mount: String,
    id: String,
}

/// Cancels a timer. The plugin is not told.
#[utoipa::path(delete, path = "/bots/{bot}/timers/{mount}/{id}", params(MainByDefault, TimerName), responses((status = 204)))]
async fn cancel_timer(Path(timer): Path<TimerName>, scope: Scope) -> Answer<StatusCode> {
    scope.visit().await?.cancel_timer(&timer.mount, &timer.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

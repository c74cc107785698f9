//! What a bot has done and is doing: transcript, tool log, forks and timers.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use insula_core::Error;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::paging::Paging;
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

/// Every record that the main session has had, and every boundary between them.
#[utoipa::path(get, path = "/bots/{bot}/transcript", params(Paging), responses((status = 200, body = Transcript)))]
async fn list_transcript(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Transcript>> {
    Ok(Json(Transcript { entries: each(app.runtime.bot(&bot)?.transcript(paging.page()?).await?) }))
}

#[derive(Serialize, ToSchema)]
struct Turns {
    turns: Vec<EndedTurn>,
}

/// The last 100 turns that have ended since the host started.
#[utoipa::path(get, path = "/bots/{bot}/turns", params(Paging), responses((status = 200, body = Turns)))]
async fn list_turns(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Turns>> {
    let (page, mut turns) = (paging.page()?, app.runtime.bot(&bot)?.core().ended_turns());
    turns.retain(|turn| Some(turn.report.id) > page.after && page.before.is_none_or(|before| turn.report.id < before));
    turns.drain(..if page.after.is_some() { 0 } else { turns.len().saturating_sub(page.limit) });
    turns.truncate(page.limit);
    Ok(Json(Turns { turns: each(turns) }))
}

#[derive(Serialize, ToSchema)]
struct ToolLog {
    calls: Vec<ToolLogRow>,
}

/// Every tool call, of the main session, of forks and of the operator.
#[utoipa::path(get, path = "/bots/{bot}/tool-log", params(Paging), responses((status = 200, body = ToolLog)))]
async fn list_tool_log(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<ToolLog>> {
    Ok(Json(ToolLog { calls: each(app.runtime.bot(&bot)?.tool_log(paging.page()?).await?) }))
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
    Ok(Json(ForkContext { records: each(app.runtime.bot(&bot)?.core().fork_records(id).ok_or_else(|| no_fork(id))?) }))
}

/// Cancels a fork.
#[utoipa::path(delete, path = "/bots/{bot}/forks/{id}", responses((status = 204)))]
async fn cancel_fork(State(app): State<App>, Path((bot, id)): Path<(String, u64)>) -> Answer<StatusCode> {
    Ok(app.runtime.bot(&bot)?.core().cancel_fork(id).then_some(StatusCode::NO_CONTENT).ok_or_else(|| no_fork(id))?)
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

/// The timers that plugins have set.
#[utoipa::path(get, path = "/bots/{bot}/timers", responses((status = 200, body = Timers)))]
async fn list_timers(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Timers>> {
    let timers = app
        .runtime
        .bot(&bot)?
        .core()
        .all_timers()
        .into_iter()
        .map(|(mount, timer)| MountTimer { mount, timer: timer.into() });
    Ok(Json(Timers { timers: timers.collect() }))
}

/// Cancels a timer. The plugin is not told.
#[utoipa::path(delete, path = "/bots/{bot}/timers/{mount}/{id}", responses((status = 204)))]
async fn cancel_timer(
    State(app): State<App>,
    Path((bot, mount, id)): Path<(String, String, String)>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot)?.core().cancel_timer(&mount, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

//! What a bot's model is given and does: prefix, prompts, transcript, tool log, forks, timers, and the live stream.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures::{StreamExt, stream};
use insula_core::{Error, Output, Record, Segment, Timer, ToolLogRow, TranscriptEntry, Update};
use insula_runtime::PromptView;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::error::RecvError;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Paging, Routes};
use crate::App;
use crate::extract::{Body, Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(prefix))
        .routes(routes!(list_prompts))
        .routes(routes!(override_prompt, reset_prompt))
        .routes(routes!(transcript))
        .routes(routes!(tool_log))
        .routes(routes!(fork, cancel_fork))
        .routes(routes!(timers))
        .routes(routes!(follow))
}

#[derive(Serialize, ToSchema)]
struct Prefix {
    segments: Vec<Segment>,
}

/// The system prefix as the model has it now.
#[utoipa::path(get, path = "/bots/{bot}/prefix", responses((status = 200, body = Prefix)))]
async fn prefix(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Prefix>> {
    Ok(Json(Prefix { segments: app.runtime.bot(&bot)?.core.prefix() }))
}

#[derive(Serialize, ToSchema)]
struct Prompts {
    prompts: Vec<PromptView>,
}

/// The editable prompts of the Persona and the Worlds.
#[utoipa::path(get, path = "/bots/{bot}/prompts", responses((status = 200, body = Prompts)))]
async fn list_prompts(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Prompts>> {
    Ok(Json(Prompts { prompts: app.runtime.bot(&bot)?.prompts().await }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PromptText {
    text: String,
}

/// Replaces a prompt with the operator's version.
#[utoipa::path(put, path = "/bots/{bot}/prompts/{mount}/{key}", request_body = PromptText, responses((status = 204)))]
async fn override_prompt(
    State(app): State<App>,
    Path((bot, mount, key)): Path<(String, String, String)>,
    Body(new): Body<PromptText>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot)?.override_prompt(&mount, &key, Some(&new.text)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Goes back to the plugin's own version of a prompt.
#[utoipa::path(delete, path = "/bots/{bot}/prompts/{mount}/{key}", responses((status = 204)))]
async fn reset_prompt(
    State(app): State<App>,
    Path((bot, mount, key)): Path<(String, String, String)>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot)?.override_prompt(&mount, &key, None).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
struct Transcript {
    entries: Vec<TranscriptEntry>,
}

/// Every record that the main session has had, and every boundary between them.
#[utoipa::path(get, path = "/bots/{bot}/transcript", params(Paging), responses((status = 200, body = Transcript)))]
async fn transcript(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<Transcript>> {
    Ok(Json(Transcript { entries: app.runtime.bot(&bot)?.core.store().transcript(paging.page()?).await? }))
}

#[derive(Serialize, ToSchema)]
struct ToolLog {
    calls: Vec<ToolLogRow>,
}

/// Every tool call, of the main session, of forks and of the operator.
#[utoipa::path(get, path = "/bots/{bot}/tool-log", params(Paging), responses((status = 200, body = ToolLog)))]
async fn tool_log(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(paging): Query<Paging>,
) -> Answer<Json<ToolLog>> {
    Ok(Json(ToolLog { calls: app.runtime.bot(&bot)?.core.store().tool_log(paging.page()?).await? }))
}

#[derive(Serialize, ToSchema)]
struct ForkContext {
    records: Vec<Arc<Record>>,
}

fn no_fork(id: u64) -> Error {
    Error::not_found(format!("no fork {id} is running"))
}

/// A running fork's context so far. The bot's status lists the forks.
#[utoipa::path(get, path = "/bots/{bot}/forks/{id}", responses((status = 200, body = ForkContext)))]
async fn fork(State(app): State<App>, Path((bot, id)): Path<(String, u64)>) -> Answer<Json<ForkContext>> {
    Ok(Json(ForkContext { records: app.runtime.bot(&bot)?.core.fork_records(id).ok_or_else(|| no_fork(id))? }))
}

/// Cancels a fork.
#[utoipa::path(delete, path = "/bots/{bot}/forks/{id}", responses((status = 204)))]
async fn cancel_fork(State(app): State<App>, Path((bot, id)): Path<(String, u64)>) -> Answer<StatusCode> {
    Ok(app.runtime.bot(&bot)?.core.cancel_fork(id).then_some(StatusCode::NO_CONTENT).ok_or_else(|| no_fork(id))?)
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
async fn timers(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Timers>> {
    let timers = app.runtime.bot(&bot)?.core.all_timers().into_iter().map(|(mount, timer)| MountTimer { mount, timer });
    Ok(Json(Timers { timers: timers.collect() }))
}

#[derive(PartialEq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum StreamMessage {
    /// Something is different: ask again for what you show.
    Changed,
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    RoundEnded,
}

/// Server-sent events, starting with `changed`. A client that falls behind loses pieces and gets `changed`.
#[utoipa::path(get, path = "/bots/{bot}/stream", responses((status = 200, body = StreamMessage, content_type = "text/event-stream")))]
async fn follow(State(app): State<App>, Path(bot): Path<String>) -> Answer<impl IntoResponse> {
    let sources = (app.runtime.bot(&bot)?.core.subscribe(), app.runtime.changes());
    let messages = stream::unfold(sources, async |(mut updates, mut host)| {
        loop {
            let update =
                tokio::select! { update = updates.recv() => update, Ok(()) = host.changed() => Ok(Update::Changed) };
            let message = match update {
                Ok(Update::Changed) | Err(RecvError::Lagged(_)) => StreamMessage::Changed,
                Ok(Update::Output(Output::Text(text) | Output::Refusal(text))) => StreamMessage::Text { text },
                Ok(Update::Output(Output::Reasoning(text))) => StreamMessage::Reasoning { text },
                Ok(Update::Output(Output::RoundEnded | Output::Aborted(_))) => StreamMessage::RoundEnded,
                Ok(Update::Output(_)) => continue,
                Err(RecvError::Closed) => return None,
            };
            return Some((message, (updates, host)));
        }
    });
    let messages = stream::iter([StreamMessage::Changed]).chain(messages).ready_chunks(256).flat_map(|mut ready| {
        ready.dedup_by(|next, last| *next == StreamMessage::Changed && next == last);
        stream::iter(ready)
    });
    let events =
        messages.map(|message| Ok::<_, Infallible>(sse::Event::default().json_data(message).unwrap_or_default()));
    Ok(Sse::new(events.take_until(app.closing.cancelled_owned())).keep_alive(KeepAlive::default()))
}

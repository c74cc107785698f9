//! A bot's Memory and its history.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use insula_core::{Memory, MemoryFile};
use insula_runtime::{MemoryVersion, revision};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::events::download;
use super::{Routes, limit};
use crate::App;
use crate::extract::{Body, Path, Query, Raw};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_memory))
        .routes(routes!(read_memory, write_memory, delete_memory))
        .routes(routes!(list_memory_history))
        .routes(routes!(restore_memory))
}

#[derive(Serialize, ToSchema)]
struct MemoryFiles {
    files: Vec<MemoryFile>,
}

/// The files in Memory.
#[utoipa::path(get, path = "/bots/{bot}/memory", responses((status = 200, body = MemoryFiles)))]
async fn list_memory(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<MemoryFiles>> {
    Ok(Json(MemoryFiles { files: app.runtime.bot(&bot)?.memory.files().await? }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    path: String,
    /// A version's id, or its first few characters. By default the file as it is now.
    version: Option<String>,
}

/// A file's bytes. The `ETag` holds its revision.
#[utoipa::path(get, path = "/bots/{bot}/memory/file", params(FileQuery), responses((status = 200, content_type = "*/*")))]
async fn read_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(file): Query<FileQuery>,
) -> Answer<impl IntoResponse> {
    let memory = &app.runtime.bot(&bot)?.memory;
    let blob = match file.version {
        Some(version) => memory.read_version(version, &file.path).await?,
        None => memory.read(&file.path).await?,
    };
    Ok(([(header::ETAG, format!("\"{}\"", revision(&blob.bytes)))], download(blob)))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FileChange {
    path: String,
    /// Refuses the change with 409 unless the file still has this revision. `none` means that there is no file.
    revision: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Saved {
    revision: String,
}

async fn change(app: &App, bot: &str, file: FileChange, bytes: Option<Bytes>) -> Answer<Json<Saved>> {
    let (bot, revision) = (app.runtime.bot(bot)?, bytes.as_ref().map_or("none".into(), revision));
    bot.memory.edit(&file.path, bytes, file.revision).await?;
    bot.core.reload_prefix();
    Ok(Json(Saved { revision }))
}

/// Replaces or creates a file with the body, as a new version.
#[utoipa::path(put, path = "/bots/{bot}/memory/file", params(FileChange), request_body(content_type = "application/octet-stream"), responses((status = 200, body = Saved)))]
async fn write_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(file): Query<FileChange>,
    Raw(bytes): Raw,
) -> Answer<Json<Saved>> {
    change(&app, &bot, file, Some(bytes)).await
}

/// Deletes a file, as a new version.
#[utoipa::path(delete, path = "/bots/{bot}/memory/file", params(FileChange), responses((status = 200, body = Saved)))]
async fn delete_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(file): Query<FileChange>,
) -> Answer<Json<Saved>> {
    change(&app, &bot, file, None).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// Only versions older than this one.
    before: Option<String>,
    /// Only versions that changed this file.
    path: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct MemoryHistory {
    versions: Vec<MemoryVersion>,
}

/// Memory's versions, newest first.
#[utoipa::path(get, path = "/bots/{bot}/memory/history", params(HistoryQuery), responses((status = 200, body = MemoryHistory)))]
async fn list_memory_history(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(query): Query<HistoryQuery>,
) -> Answer<Json<MemoryHistory>> {
    Ok(Json(MemoryHistory {
        versions: app
            .runtime
            .bot(&bot)?
            .memory
            .versions(query.before, query.path.as_deref(), limit(query.limit)?)
            .await?,
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Restore {
    version: String,
    /// One file. By default all of Memory, which also deletes files made since.
    path: Option<String>,
}

/// Brings back an earlier version, as a new one.
#[utoipa::path(post, path = "/bots/{bot}/memory/restore", request_body = Restore, responses((status = 200, body = MemoryFiles)))]
async fn restore_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(restore): Body<Restore>,
) -> Answer<Json<MemoryFiles>> {
    let bot = app.runtime.bot(&bot)?;
    bot.memory.restore(restore.version, restore.path.as_deref()).await?;
    bot.core.reload_prefix();
    Ok(Json(MemoryFiles { files: bot.memory.files().await? }))
}

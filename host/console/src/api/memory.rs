//! A bot's Memory and its history.

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use insula_core::{Memory, MemoryFile};
use insula_runtime::MemoryVersion;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::events::download;
use super::{Routes, limit};
use crate::App;
use crate::extract::{Body, Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_memory))
        .routes(routes!(read_memory))
        .routes(routes!(memory_history))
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

/// A file's bytes.
#[utoipa::path(get, path = "/bots/{bot}/memory/file", params(FileQuery), responses((status = 200, content_type = "*/*")))]
async fn read_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(file): Query<FileQuery>,
) -> Answer<impl IntoResponse> {
    let memory = &app.runtime.bot(&bot)?.memory;
    Ok(download(match file.version {
        Some(version) => memory.read_version(version, &file.path).await?,
        None => memory.read(&file.path).await?,
    }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct HistoryQuery {
    /// Only versions older than this one.
    before: Option<String>,
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct MemoryHistory {
    versions: Vec<MemoryVersion>,
}

/// Memory's versions, newest first.
#[utoipa::path(get, path = "/bots/{bot}/memory/history", params(HistoryQuery), responses((status = 200, body = MemoryHistory)))]
async fn memory_history(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(query): Query<HistoryQuery>,
) -> Answer<Json<MemoryHistory>> {
    Ok(Json(MemoryHistory {
        versions: app.runtime.bot(&bot)?.memory.versions(query.before, limit(query.limit)?).await?,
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

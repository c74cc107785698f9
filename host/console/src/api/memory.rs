//! A bot's Memory and its history.

use std::io::Read;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use insula_core::{Millis, parse_bound};
use insula_runtime::{MemorySize, MemoryVersion, revision};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::events::download;
use super::paging::{Older, limit};
use crate::answers::memory::MemoryFile;
use crate::answers::mirror::each;
use crate::app::{App, Routes};
use crate::extract::{Body, Path, Query, Raw};
use crate::problem::Answer;

const CHUNK_BYTES: u64 = 256 << 10;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_memory))
        .routes(routes!(read_memory, write_memory, delete_memory))
        .routes(routes!(list_memory_history, clear_memory_history))
        .routes(routes!(get_memory_storage))
        .routes(routes!(export_memory))
        .routes(routes!(forget_memory))
        .routes(routes!(restore_memory))
}

#[derive(Serialize, ToSchema)]
struct MemoryFiles {
    files: Vec<MemoryFile>,
}

/// The files in Memory.
#[utoipa::path(get, path = "/bots/{bot}/memory", responses((status = 200, body = MemoryFiles)))]
async fn list_memory(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<MemoryFiles>> {
    Ok(Json(MemoryFiles { files: each(app.runtime.bot(&bot)?.memory_files().await?) }))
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
    let blob = app.runtime.bot(&bot)?.read_memory(&file.path, file.version).await?;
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
    bot.edit_memory(&file.path, bytes, file.revision).await?;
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
            .memory_versions(query.before, query.path.as_deref(), limit(query.limit)?)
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
    bot.restore_memory(restore.version, restore.path.as_deref()).await?;
    Ok(Json(MemoryFiles { files: each(bot.memory_files().await?) }))
}

/// How much room Memory's history takes.
#[utoipa::path(get, path = "/bots/{bot}/memory/storage", responses((status = 200, body = MemorySize)))]
async fn get_memory_storage(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<MemorySize>> {
    Ok(Json(app.runtime.bot(&bot)?.memory_size().await?))
}

#[derive(Serialize, ToSchema)]
struct Erased {
    /// The versions that it was taken from.
    deleted: u64,
    /// Git repositories from before the history moved into the database, which may still hold it. Remove them by hand.
    leftovers: Vec<String>,
}

/// Deletes old versions for good. The last one before the time stays, and so does every file's present content.
#[utoipa::path(delete, path = "/bots/{bot}/memory/history", params(Older), responses((status = 200, body = Erased)))]
async fn clear_memory_history(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(older): Query<Older>,
) -> Answer<Json<Erased>> {
    let bot = app.runtime.bot(&bot)?;
    let before = older.before.map(|text| parse_bound(&text, bot.core().zone(), false)).transpose()?;
    let deleted = bot.delete_memory_history_before(before.unwrap_or(Millis::MAX)).await?;
    Ok(Json(Erased { deleted, leftovers: bot.memory_leftovers() }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    path: String,
}

/// Deletes a file for good, with all its versions, also under the names that it was moved from.
///
/// What the bot read or wrote of it stays in the session, the transcript, the tool log and the requests.
#[utoipa::path(post, path = "/bots/{bot}/memory/forget", request_body = Forget, responses((status = 200, body = Erased)))]
async fn forget_memory(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(forget): Body<Forget>,
) -> Answer<Json<Erased>> {
    let bot = app.runtime.bot(&bot)?;
    let deleted = bot.forget_memory(&forget.path).await?;
    Ok(Json(Erased { deleted, leftovers: bot.memory_leftovers() }))
}

/// Memory's history as the bare git repository `memory.git`, in a tar file.
#[utoipa::path(get, path = "/bots/{bot}/memory/export", responses((status = 200, content_type = "application/x-tar")))]
async fn export_memory(State(app): State<App>, Path(bot): Path<String>) -> Answer<impl IntoResponse> {
    let archive = app.runtime.bot(&bot)?.export_memory().await?;
    let next = |archive: std::fs::File| async move {
        let read = move || -> std::io::Result<Option<(Vec<u8>, std::fs::File)>> {
            let mut chunk = Vec::new();
            (&archive).take(CHUNK_BYTES).read_to_end(&mut chunk)?;
            Ok((!chunk.is_empty()).then_some((chunk, archive)))
        };
        tokio::task::spawn_blocking(read).await.unwrap_or_else(|why| Err(std::io::Error::other(why)))
    };
    let body = axum::body::Body::from_stream(futures::stream::try_unfold(archive, next));
    Ok(([(header::CONTENT_TYPE, "application/x-tar")], body))
}

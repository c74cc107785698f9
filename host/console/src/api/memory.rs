//! A conversation's Memory and its history. A guest's is its own files, without those that `main` shares.

use axum::Json;
use axum::body::Bytes;
use axum::http::header;
use axum::response::IntoResponse;
use insula_core::{Millis, parse_bound};
use insula_runtime::{MemorySize, MemoryVersion, revision};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::downloads::{download, streamed};
use super::paging::{Older, limit};
use super::scope::{MainByDefault, Scope};
use crate::answers::memory::MemoryFile;
use crate::answers::mirror::each;
use crate::app::Routes;
use crate::extract::{Body, Query, Raw};
use crate::problem::Answer;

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
#[utoipa::path(get, path = "/bots/{bot}/memory", params(MainByDefault), responses((status = 200, body = MemoryFiles)))]
async fn list_memory(scope: Scope) -> Answer<Json<MemoryFiles>> {
    Ok(Json(MemoryFiles { files: each(scope.memory().await?.files().await?) }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    path: String,
    /// A version's id, or its first few characters. By default the file as it is now.
    version: Option<String>,
}

/// A file's bytes. The `ETag` holds its revision.
#[utoipa::path(get, path = "/bots/{bot}/memory/file", params(MainByDefault, FileQuery), responses((status = 200, content_type = "*/*")))]
async fn read_memory(Query(file): Query<FileQuery>, scope: Scope) -> Answer<impl IntoResponse> {
    let blob = scope.memory().await?.read(&file.path, file.version).await?;
    Ok(([(header::ETAG, format!("\"{}\"", revision(&blob.bytes)))], download(blob)))
}

#[derive(Deserialize, IntoParams)]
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

async fn change(scope: &Scope, file: FileChange, bytes: Option<Bytes>) -> Answer<Json<Saved>> {
    let revision = bytes.as_ref().map_or("none".into(), revision);
    scope.memory().await?.edit(&file.path, bytes, file.revision).await?;
    Ok(Json(Saved { revision }))
}

/// Replaces or creates a file with the body, as a new version.
#[utoipa::path(put, path = "/bots/{bot}/memory/file", params(MainByDefault, FileChange), request_body(content_type = "application/octet-stream"), responses((status = 200, body = Saved)))]
async fn write_memory(Query(file): Query<FileChange>, scope: Scope, Raw(bytes): Raw) -> Answer<Json<Saved>> {
    change(&scope, file, Some(bytes)).await
}

/// Deletes a file, as a new version.
#[utoipa::path(delete, path = "/bots/{bot}/memory/file", params(MainByDefault, FileChange), responses((status = 200, body = Saved)))]
async fn delete_memory(Query(file): Query<FileChange>, scope: Scope) -> Answer<Json<Saved>> {
    change(&scope, file, None).await
}

#[derive(Deserialize, IntoParams)]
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
#[utoipa::path(get, path = "/bots/{bot}/memory/history", params(MainByDefault, HistoryQuery), responses((status = 200, body = MemoryHistory)))]
async fn list_memory_history(Query(query): Query<HistoryQuery>, scope: Scope) -> Answer<Json<MemoryHistory>> {
    let (memory, limit) = (scope.memory().await?, limit(query.limit)?);
    Ok(Json(MemoryHistory { versions: memory.versions(query.before, query.path.as_deref(), limit).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Restore {
    version: String,
    /// One file. By default all of Memory, which also deletes files made since.
    path: Option<String>,
}

/// Brings back an earlier version, as a new one.
#[utoipa::path(post, path = "/bots/{bot}/memory/restore", params(MainByDefault), request_body = Restore, responses((status = 200, body = MemoryFiles)))]
async fn restore_memory(scope: Scope, Body(restore): Body<Restore>) -> Answer<Json<MemoryFiles>> {
    let memory = scope.memory().await?;
    memory.restore(restore.version, restore.path.as_deref()).await?;
    Ok(Json(MemoryFiles { files: each(memory.files().await?) }))
}

/// How much room Memory's history takes.
#[utoipa::path(get, path = "/bots/{bot}/memory/storage", params(MainByDefault), responses((status = 200, body = MemorySize)))]
async fn get_memory_storage(scope: Scope) -> Answer<Json<MemorySize>> {
    Ok(Json(scope.memory().await?.size().await?))
}

#[derive(Serialize, ToSchema)]
struct Erased {
    /// The versions that it was taken from.
    deleted: u64,
    /// Git repositories from before the history moved into the database, which may still hold it. Remove them by hand.
    leftovers: Vec<String>,
}

/// Deletes old versions for good. The last one before the time stays, and so does every file's present content.
#[utoipa::path(delete, path = "/bots/{bot}/memory/history", params(MainByDefault, Older), responses((status = 200, body = Erased)))]
async fn clear_memory_history(Query(older): Query<Older>, scope: Scope) -> Answer<Json<Erased>> {
    let memory = scope.memory().await?;
    let before = older.before.map(|text| parse_bound(&text, scope.bot.core().zone(), false)).transpose()?;
    let deleted = memory.delete_history_before(before.unwrap_or(Millis::MAX)).await?;
    Ok(Json(Erased { deleted, leftovers: memory.leftovers() }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    path: String,
}

/// Deletes a file for good, with all its versions, also under the names that it was moved from.
///
/// What the bot read or wrote of it stays in the session, the transcript, the tool log and the requests.
#[utoipa::path(post, path = "/bots/{bot}/memory/forget", params(MainByDefault), request_body = Forget, responses((status = 200, body = Erased)))]
async fn forget_memory(scope: Scope, Body(forget): Body<Forget>) -> Answer<Json<Erased>> {
    let memory = scope.memory().await?;
    let deleted = memory.forget(&forget.path).await?;
    Ok(Json(Erased { deleted, leftovers: memory.leftovers() }))
}

/// Memory's history as the bare git repository `memory.git`, in a tar file.
#[utoipa::path(get, path = "/bots/{bot}/memory/export", params(MainByDefault), responses((status = 200, content_type = "application/x-tar")))]
async fn export_memory(scope: Scope) -> Answer<impl IntoResponse> {
    let archive = scope.memory().await?.export().await?;
    Ok(([(header::CONTENT_TYPE, "application/x-tar")], streamed(archive)))
}

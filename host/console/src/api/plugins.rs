//! The plugins that can be mounted.

use axum::Json;
use axum::extract::{DefaultBodyLimit, State};
use insula_core::{Error, ToolPolicy};
use insula_runtime::{HeldBack, Offer, Runtime};
use insula_sandbox::{Grant, Manifest, PLUGIN_BYTES, PluginFile, PluginKind, SecretSpec};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::answers::tools::Tool;
use crate::app::{App, Routes};
use crate::extract::{Path, Query, Raw};
use crate::problem::Answer;

pub fn routes() -> Routes {
    let upload = Routes::new().routes(routes!(list_plugins, add_plugin)).layer(DefaultBodyLimit::max(PLUGIN_BYTES));
    upload.routes(routes!(remove_plugin)).routes(routes!(preview_plugin))
}

#[derive(Serialize, ToSchema)]
pub struct SecretInfo {
    name: String,
    description: String,
    required: bool,
}

impl SecretInfo {
    pub fn all(manifest: &Manifest) -> Vec<Self> {
        let info = |(name, secret): (&String, &SecretSpec)| Self {
            name: name.clone(),
            description: secret.description.clone(),
            required: secret.required,
        };
        manifest.secrets.iter().map(info).collect()
    }
}

/// A file whose manifest cannot be read has no `id`, `version` or `kind`.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Plugin {
    id: Option<String>,
    version: Option<String>,
    kind: Option<PluginKind>,
    description: Option<String>,
    file: String,
    bundled: bool,
    /// The file's SHA-256.
    digest: String,
    /// Why it cannot be mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    grants: Vec<Grant>,
    secrets: Vec<SecretInfo>,
    settings_schema: Option<Value>,
    /// It keeps each guest to their own room, so the conversations that it routes are offered its tools.
    keeps_rooms: bool,
    /// It may be stopped while its bot sleeps.
    sleeps: bool,
    /// Where it was fetched from.
    source: Option<String>,
    /// Each as `BOT/WORLD`.
    mounts: Vec<String>,
    /// Those of them that run another version.
    held_back: Vec<HeldBack>,
}

impl From<&Manifest> for Plugin {
    fn from(manifest: &Manifest) -> Self {
        Self {
            id: Some(manifest.id.clone()),
            version: Some(manifest.version.clone()),
            kind: Some(manifest.kind),
            description: Some(manifest.description.clone()),
            grants: manifest.requested(),
            secrets: SecretInfo::all(manifest),
            settings_schema: manifest.settings.clone(),
            keeps_rooms: manifest.keeps_rooms(),
            sleeps: manifest.sleeps,
            ..Self::default()
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Plugins {
    plugins: Vec<Plugin>,
}

/// The bundled plugins, and the files in the plugins directory.
#[utoipa::path(get, path = "/plugins", responses((status = 200, body = Plugins)))]
async fn list_plugins(State(app): State<App>) -> Json<Plugins> {
    app.runtime.scan_plugins().await;
    let plugins = app.runtime.library().list().into_iter().map(|(file, error)| describe(&app.runtime, &file, error));
    Json(Plugins { plugins: plugins.collect() })
}

fn describe(runtime: &Runtime, file: &PluginFile, error: Option<Error>) -> Plugin {
    Plugin {
        file: file.name.clone(),
        bundled: file.bundled,
        digest: file.digest.clone(),
        error: error.map(|why| why.message),
        source: runtime.plugin_source(file),
        mounts: runtime.mounts_of(file),
        held_back: runtime.held_back(file),
        ..file.manifest.as_deref().map(Plugin::from).unwrap_or_default()
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Upload {
    /// Replace the file that has the same id, which upgrades its mounts. Without this, that is refused with 409.
    replace: Option<bool>,
    /// Where it came from, to be shown beside it.
    source: Option<String>,
}

/// Saves the body in the plugins directory, if it is a plugin that can run here. It can be 128 MiB at most.
#[utoipa::path(post, path = "/plugins", params(Upload), request_body(content_type = "application/wasm"), responses((status = 200, body = Plugin)))]
async fn add_plugin(State(app): State<App>, Query(upload): Query<Upload>, Raw(bytes): Raw) -> Answer<Json<Plugin>> {
    let file = app.runtime.add_plugin(bytes, upload.replace == Some(true), upload.source.as_deref()).await?;
    Ok(Json(describe(&app.runtime, &file, None)))
}

/// Deletes a file that is not mounted, by its plugin's id or its own name.
#[utoipa::path(delete, path = "/plugins/{id}", responses((status = 200, body = Plugins)))]
async fn remove_plugin(State(app): State<App>, Path(id): Path<String>) -> Answer<Json<Plugins>> {
    app.runtime.remove_plugin(&id).await?;
    Ok(list_plugins(State(app)).await)
}

#[derive(Serialize, ToSchema)]
struct Preview {
    digest: String,
    tools: Vec<Tool>,
    prompt: Option<String>,
    /// About what its prompt and tools add to each request.
    tokens: u64,
}

/// What a plugin would put before the model. It is asked with every import denied.
#[utoipa::path(get, path = "/plugins/{id}/preview", responses((status = 200, body = Preview)))]
async fn preview_plugin(State(app): State<App>, Path(id): Path<String>) -> Answer<Json<Preview>> {
    let file = app.runtime.library().find(&id, None)?;
    let Offer { description, prompt, tokens } = Offer::of(&file).await?;
    let tools = description.tools.into_iter().map(|tool| (tool, ToolPolicy::Allow).into()).collect();
    Ok(Json(Preview { digest: file.digest.clone(), tools, prompt, tokens }))
}

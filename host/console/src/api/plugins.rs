//! The plugins that can be mounted.

use axum::Json;
use axum::extract::State;
use insula_core::{Tool, ToolPolicy, ToolTag, WORLD_PROMPT, estimate_text, estimate_tool, fill};
use insula_sandbox::{Grant, Manifest, PluginKind};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::App;
use crate::extract::Path;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_plugins)).routes(routes!(preview_plugin))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tool)]
pub struct ToolInfo {
    name: String,
    description: String,
    /// A JSON Schema.
    parameters: Value,
    tags: Vec<ToolTag>,
    policy: ToolPolicy,
}

impl From<(Tool, ToolPolicy)> for ToolInfo {
    fn from((Tool { schema, tags, .. }, policy): (Tool, ToolPolicy)) -> Self {
        Self { name: schema.name, description: schema.description, parameters: schema.parameters, tags, policy }
    }
}

#[derive(Serialize, ToSchema)]
struct SecretInfo {
    name: String,
    description: String,
    required: bool,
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
}

impl From<&Manifest> for Plugin {
    fn from(manifest: &Manifest) -> Self {
        let secrets = manifest.secrets.iter().map(|(name, secret)| SecretInfo {
            name: name.clone(),
            description: secret.description.clone(),
            required: secret.required,
        });
        Self {
            id: Some(manifest.id.clone()),
            version: Some(manifest.version.clone()),
            kind: Some(manifest.kind),
            description: Some(manifest.description.clone()),
            grants: manifest.requested(),
            secrets: secrets.collect(),
            settings_schema: manifest.settings.clone(),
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
    let plugins = app.runtime.library().list().into_iter().map(|(file, error)| Plugin {
        file: file.name.clone(),
        bundled: file.bundled,
        digest: file.digest.clone(),
        error: error.map(|why| why.message),
        ..file.manifest.as_deref().map(Plugin::from).unwrap_or_default()
    });
    Json(Plugins { plugins: plugins.collect() })
}

#[derive(Serialize, ToSchema)]
struct Preview {
    digest: String,
    tools: Vec<ToolInfo>,
    prompt: Option<String>,
    /// About what its prompt and tools add to each request.
    tokens: u64,
}

/// What a plugin would put before the model. It is asked with every import denied.
#[utoipa::path(get, path = "/plugins/{id}/preview", responses((status = 200, body = Preview)))]
async fn preview_plugin(State(app): State<App>, Path(id): Path<String>) -> Answer<Json<Preview>> {
    let file = app.runtime.library().find(&id, None)?;
    let offered = file.preview().await?;
    let template = offered.prompts.iter().find(|prompt| prompt.key == WORLD_PROMPT);
    let prompt = template.map(|prompt| fill(&prompt.template, &offered.variables.unwrap_or_default()));
    let tokens =
        offered.tools.iter().map(|tool| estimate_tool(&tool.schema)).chain(prompt.as_deref().map(estimate_text)).sum();
    let tools = offered.tools.into_iter().map(|tool| (tool, ToolPolicy::Allow).into()).collect();
    Ok(Json(Preview { digest: file.digest.clone(), tools, prompt, tokens }))
}

//! Model providers.

use axum::extract::State;
use axum::{Extension, Json};
use insula_core::Error;
use insula_providers::{ModelInfo, ProviderConfig, presets};
use insula_runtime::ProviderView;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::abandonment::Abandoned;
use crate::answers::usage::Probe;
use crate::app::{App, Routes};
use crate::extract::{Body, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_providers))
        .routes(routes!(save_provider, remove_provider))
        .routes(routes!(list_provider_models))
        .routes(routes!(list_endpoint_models))
        .routes(routes!(test_provider))
}

#[derive(Serialize, ToSchema)]
struct PresetInfo {
    name: &'static str,
    label: &'static str,
    /// What to save for it, with the key names of `insula.toml`.
    #[schema(value_type = Object)]
    settings: ProviderConfig,
}

#[derive(Serialize, ToSchema)]
struct Providers {
    providers: Vec<ProviderView>,
    presets: Vec<PresetInfo>,
}

/// The providers, and the presets for new ones.
#[utoipa::path(get, path = "/providers", responses((status = 200, body = Providers)))]
async fn list_providers(State(app): State<App>) -> Json<Providers> {
    let presets =
        presets().iter().map(|preset| PresetInfo { name: preset.name, label: preset.label, settings: preset.config() });
    Json(Providers { providers: app.runtime.providers(), presets: presets.collect() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewProvider {
    /// Its table in `insula.toml`, with that file's key names.
    #[schema(value_type = Object)]
    settings: ProviderConfig,
    /// Its key, which goes into `secrets.env`.
    key: Option<String>,
    /// Refuses the save with 409 unless the provider still has this `revision`, or with `none` if it exists.
    revision: Option<String>,
}

/// Adds or replaces a provider.
#[utoipa::path(put, path = "/providers/{name}", request_body = NewProvider, responses((status = 200, body = Providers)))]
async fn save_provider(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(new): Body<NewProvider>,
) -> Answer<Json<Providers>> {
    app.runtime.save_provider(&name, new.settings, new.key.map(Into::into), new.revision.as_deref()).await?;
    Ok(list_providers(State(app)).await)
}

/// Removes a provider that no bot uses. Its key stays.
#[utoipa::path(delete, path = "/providers/{name}", responses((status = 200, body = Providers)))]
async fn remove_provider(State(app): State<App>, Path(name): Path<String>) -> Answer<Json<Providers>> {
    app.runtime.remove_provider(&name).await?;
    Ok(list_providers(State(app)).await)
}

#[derive(Serialize, ToSchema)]
struct Models {
    models: Vec<ModelInfo>,
}

/// The models that a provider's endpoint offers.
#[utoipa::path(get, path = "/providers/{name}/models", responses((status = 200, body = Models)))]
async fn list_provider_models(State(app): State<App>, Path(name): Path<String>) -> Answer<Json<Models>> {
    Ok(Json(Models { models: app.runtime.provider_models(&name).await? }))
}

/// The models of an endpoint that has not been saved.
#[utoipa::path(post, path = "/models", request_body = NewProvider, responses((status = 200, body = Models)))]
async fn list_endpoint_models(State(app): State<App>, Body(new): Body<NewProvider>) -> Answer<Json<Models>> {
    Ok(Json(Models { models: app.runtime.endpoint_models(new.settings, new.key.map(Into::into)).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProviderTest {
    /// Whose ledger and caps the call falls under.
    bot: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ProviderTestResult {
    #[serde(flatten)]
    probe: Probe,
    window: Option<u64>,
    /// The window to start Ollama with, while it serves a smaller one than it should.
    ollama_window_to_set: Option<u64>,
}

/// Makes one metered call with a frame, the bot's tools and, if the model takes them, a picture. Says whether the model called the tool that it was asked to. Hanging up ends the call.
#[utoipa::path(post, path = "/providers/{name}/test", request_body = ProviderTest, responses((status = 200, body = ProviderTestResult)))]
async fn test_provider(
    State(app): State<App>,
    Path(name): Path<String>,
    Extension(Abandoned(abandoned)): Extension<Abandoned>,
    Body(test): Body<ProviderTest>,
) -> Answer<Json<ProviderTestResult>> {
    let tested = abandoned.run_until_cancelled(app.runtime.test_provider(&name, &test.bot)).await;
    let (probe, figures) = tested.ok_or_else(|| Error::cancelled("the test was cancelled"))??;
    let window = figures.window.map(|window| window.tokens);
    Ok(Json(ProviderTestResult { probe: probe.into(), window, ollama_window_to_set: figures.ollama_window_to_set }))
}

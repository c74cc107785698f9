//! The system prefix, and the prompts that it is made from.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use insula_core::limits;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::scope::{MainByDefault, Scope};
use crate::answers::mirror::each;
use crate::answers::prompts::{PromptView, Segment};
use crate::app::{App, Routes};
use crate::extract::{Body, Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_prefix))
        .routes(routes!(list_prompts))
        .routes(routes!(override_prompt, reset_prompt))
        .routes(routes!(preview_prompt))
}

#[derive(Serialize, ToSchema)]
struct Prefix {
    segments: Vec<Segment>,
}

/// The system prefix as the model has it now. Asking wakes the conversation.
#[utoipa::path(get, path = "/bots/{bot}/prefix", params(MainByDefault), responses((status = 200, body = Prefix)))]
async fn get_prefix(scope: Scope) -> Answer<Json<Prefix>> {
    Ok(Json(Prefix { segments: each(scope.visit().await?.prefix()) }))
}

#[derive(Serialize, ToSchema)]
struct Prompts {
    prompts: Vec<PromptView>,
}

/// The editable prompts of the Persona and the Worlds.
#[utoipa::path(get, path = "/bots/{bot}/prompts", responses((status = 200, body = Prompts)))]
async fn list_prompts(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Prompts>> {
    Ok(Json(Prompts { prompts: each(app.runtime.bot(&bot).await?.prompts().await) }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PromptText {
    text: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Unchanged {
    /// Refuses the change with 409 unless the prompt still has this `revision`.
    revision: Option<String>,
}

/// Replaces a prompt with the operator's version.
#[utoipa::path(put, path = "/bots/{bot}/prompts/{mount}/{key}", params(Unchanged), request_body = PromptText, responses((status = 204)))]
async fn override_prompt(
    State(app): State<App>,
    Path((bot, mount, key)): Path<(String, String, String)>,
    Query(unchanged): Query<Unchanged>,
    Body(new): Body<PromptText>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.override_prompt(&mount, &key, Some(&new.text), unchanged.revision.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Goes back to the plugin's own version of a prompt.
#[utoipa::path(delete, path = "/bots/{bot}/prompts/{mount}/{key}", params(Unchanged), responses((status = 204)))]
async fn reset_prompt(
    State(app): State<App>,
    Path((bot, mount, key)): Path<(String, String, String)>,
    Query(unchanged): Query<Unchanged>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.override_prompt(&mount, &key, None, unchanged.revision.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct PromptPreview {
    /// The whole prefix.
    segments: Vec<Segment>,
    /// The text, filled in with the values that the prompt last had.
    text: String,
    /// False for a prompt that is used elsewhere, or not just now.
    in_prefix: bool,
}

/// What a text for a prompt would come to. Nothing is saved.
#[utoipa::path(post, path = "/bots/{bot}/prompts/{mount}/{key}/preview", request_body = PromptText, responses((status = 200, body = PromptPreview)))]
async fn preview_prompt(
    State(app): State<App>,
    Path((bot, mount, key)): Path<(String, String, String)>,
    Body(new): Body<PromptText>,
) -> Answer<Json<PromptPreview>> {
    limits::fits("the prompt", new.text.len(), limits::PROMPT_BYTES)?;
    let bot = app.runtime.bot(&bot).await?;
    let (variables, now) = bot.core().last_render(&mount, &key)?;
    let (mut segments, text) = (bot.core().prefix(), insula_core::fill(new.text.trim_end(), &variables));
    let made_from_it =
        |segment: &insula_core::Segment| mount == insula_core::PERSONA && segment.prompt.as_ref() == Some(&key);
    let holds_it = |segment: &insula_core::Segment| !now.trim().is_empty() && segment.text.contains(now.trim());
    let place = segments.iter().position(made_from_it).or_else(|| segments.iter().position(holds_it));
    if let Some(segment) = place.map(|place| &mut segments[place]) {
        segment.text = if holds_it(segment) { segment.text.replacen(now.trim(), text.trim(), 1) } else { text.clone() };
    }
    Ok(Json(PromptPreview { segments: each(segments), text, in_prefix: place.is_some() }))
}

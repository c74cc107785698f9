//! The page that a World or the Persona declares, and its panels, actions and stored data.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use insula_core::Error;
use insula_sandbox::Page;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::extract::{Body, Language, Path};
use crate::headers::header_text;
use crate::problem::Answer;
use crate::tickets::Ticket;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_world_page))
        .routes(routes!(open_panel))
        .routes(routes!(run_action))
        .routes(routes!(clear_world_storage))
}

/// What a World or `persona` declares for its page, in the language of `Accept-Language`.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}/page", responses((status = 200, body = Page)))]
async fn get_world_page(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
) -> Answer<Json<Page>> {
    let bot = app.runtime.bot(&bot).await?;
    Ok(Json(bot.plugin(&world)?.page(language.0).await?))
}

#[derive(Serialize, ToSchema)]
struct OpenPanel {
    /// For a sandboxed frame. It needs no sign-in, reaches only this panel, and is good for 12 hours or until a sign-out.
    url: String,
}

/// Opens a panel that the page lists.
#[utoipa::path(post, path = "/bots/{bot}/worlds/{world}/panels/{panel}", responses((status = 200, body = OpenPanel)))]
async fn open_panel(
    State(app): State<App>,
    Path((bot, world, panel)): Path<(String, String, String)>,
    Language(language): Language,
    headers: HeaderMap,
) -> Answer<Json<OpenPanel>> {
    let awake = app.runtime.bot(&bot).await?;
    let plugin = awake.plugin(&world)?;
    if !plugin.page(language.clone()).await?.panels.iter().any(|listed| listed.id == panel) {
        return Err(Error::not_found(format!("`{world}` has no panel {panel:?}")).into());
    }
    let origin = header_text(&headers, header::ORIGIN).and_then(|origin| Some(origin.split_once("://")?.1));
    let site = origin.or(header_text(&headers, header::HOST)).unwrap_or_default().into();
    let ticket =
        app.tickets.issue(Ticket { bot, world, plugin: plugin.manifest().id.clone(), panel, language, site })?;
    Ok(Json(OpenPanel { url: format!("/panels/{ticket}/index.html") }))
}

#[derive(Serialize, ToSchema)]
struct ActionAnswer {
    text: String,
}

/// Does an action that the page lists, with the body as its arguments.
#[utoipa::path(post, path = "/bots/{bot}/worlds/{world}/actions/{key}", request_body = Object, responses((status = 200, body = ActionAnswer)))]
async fn run_action(
    State(app): State<App>,
    Path((bot, world, key)): Path<(String, String, String)>,
    language: Language,
    Body(arguments): Body<Value>,
) -> Answer<Json<ActionAnswer>> {
    let bot = app.runtime.bot(&bot).await?;
    Ok(Json(ActionAnswer { text: bot.plugin(&world)?.act(key, arguments.to_string(), language.0).await? }))
}

/// Clears stored data that the page lists.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}/storage/{key}", responses((status = 200, body = ActionAnswer)))]
async fn clear_world_storage(
    State(app): State<App>,
    Path((bot, world, key)): Path<(String, String, String)>,
    language: Language,
) -> Answer<Json<ActionAnswer>> {
    let bot = app.runtime.bot(&bot).await?;
    Ok(Json(ActionAnswer { text: bot.plugin(&world)?.clear(key, language.0).await? }))
}

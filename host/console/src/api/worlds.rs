//! A bot's Worlds. Where a route says so, `persona` can stand for a World's id.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use futures::future::join_all;
use insula_core::{Error, Incident, StopReport, ToolPolicy};
use insula_runtime::{Bot, MountLimits, MountRequest, Update, WorldState, WorldView};
use insula_sandbox::{Grant, Lamp, Page};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::plugins::{SecretInfo, ToolInfo};
use crate::App;
use crate::door::header_text;
use crate::extract::{Body, Path, Text};
use crate::panels::Ticket;
use crate::problem::Answer;

/// A World that is busy must not hold up its bot's status.
const LAMPS_WITHIN: Duration = Duration::from_millis(250);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_world, mount_world, unmount_world))
        .routes(routes!(roll_back))
        .routes(routes!(set_grant))
        .routes(routes!(set_policy))
        .routes(routes!(hide_world))
        .routes(routes!(show_world))
        .routes(routes!(restart_world))
        .routes(routes!(call_tool))
        .routes(routes!(world_page))
        .routes(routes!(open_panel))
        .routes(routes!(run_action))
        .routes(routes!(clear_storage))
}

/// The first language of `Accept-Language`, or English.
pub struct Language(String);

impl<S: Sync> FromRequestParts<S> for Language {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let first =
            header_text(&parts.headers, header::ACCEPT_LANGUAGE).and_then(|list| list.split([',', ';', '-']).next());
        let tag = first.map(str::trim).filter(|tag| (2..=3).contains(&tag.len()));
        Ok(Self(tag.unwrap_or("en").to_ascii_lowercase()))
    }
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct World {
    id: String,
    plugin: String,
    version: Option<String>,
    digest: Option<String>,
    state: WorldState,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    visible: bool,
    /// The model does not have its latest prompt and tools yet.
    drifted: bool,
    tools: Vec<ToolInfo>,
    /// All that it asks for.
    grants: Vec<Grant>,
    /// The ids of those that it runs without.
    revoked: Vec<String>,
    /// What it was denied, and how its prompt and tools have changed, newest first.
    incidents: Vec<Incident>,
    /// Set while its file differs from what serves.
    update: Option<Update>,
    can_roll_back: bool,
    /// The operator's settings, without the defaults.
    #[schema(value_type = Object, additional_properties)]
    config: Map<String, Value>,
    tool_prefix: String,
    limits: MountLimits,
    /// The names of its secrets that have a value. Among the host's secrets, each is `BOT.WORLD.NAME`.
    secrets_set: Vec<String>,
    /// Those that the serving version declares.
    secrets: Vec<SecretInfo>,
    /// Of the serving version.
    settings_schema: Option<Value>,
    /// For tools with no policy of their own.
    default_policy: ToolPolicy,
    /// Where it takes requests.
    hook_path: Option<String>,
    lamps: Vec<Lamp>,
}

async fn describe(bot: &Bot, view: WorldView, Language(language): &Language) -> World {
    let WorldView {
        id,
        plugin,
        state,
        error,
        visible,
        drifted,
        tools,
        running,
        digest,
        revoked,
        incidents,
        update,
        can_roll_back,
        config,
        tool_prefix,
        limits,
        secrets: secrets_set,
        default_policy,
    } = view;
    let mut lamps = Vec::new();
    if let Some(plugin) = running.clone().filter(|_| state == WorldState::Running) {
        // In a task of its own, because a call that is dropped counts as cancelled.
        let language = language.clone();
        let page = tokio::spawn(async move { plugin.page(language).await });
        if let Ok(Ok(Ok(page))) = tokio::time::timeout(LAMPS_WITHIN, page).await {
            lamps = page.lamps;
        }
    }
    let manifest = running.map(|plugin| plugin.manifest());
    let manifest = manifest.as_deref();
    World {
        default_policy,
        secrets: manifest.map(SecretInfo::all).unwrap_or_default(),
        settings_schema: manifest.and_then(|manifest| manifest.settings.clone()),
        version: manifest.map(|manifest| manifest.version.clone()),
        grants: manifest.map(|manifest| manifest.requested()).unwrap_or_default(),
        hook_path: manifest
            .filter(|manifest| manifest.without(&revoked).takes_requests())
            .map(|_| format!("/hooks/{}/{id}", bot.name)),
        tools: tools.into_iter().map(ToolInfo::from).collect(),
        id,
        plugin,
        digest,
        state,
        error,
        visible,
        drifted,
        lamps,
        revoked,
        incidents,
        update,
        can_roll_back,
        config,
        tool_prefix,
        limits,
        secrets_set,
    }
}

pub async fn worlds_of(bot: &Bot, language: &Language) -> Vec<World> {
    join_all(bot.worlds().into_iter().map(|view| describe(bot, view, language))).await
}

async fn world_of(bot: &Bot, id: &str, language: Language) -> Answer<Json<World>> {
    Ok(Json(describe(bot, bot.world(id)?, &language).await))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Mount {
    plugin: String,
    /// The plugin's settings.
    #[schema(value_type = Option<Object>, additional_properties)]
    config: Option<Map<String, Value>>,
    #[serde(default)]
    secrets: BTreeMap<String, String>,
    /// Approves all that the plugin asks for.
    #[serde(default)]
    approve: bool,
    /// Refuses the mount unless the file still has this digest. The serving version's keeps that version.
    digest: Option<String>,
    tool_prefix: Option<String>,
    /// Replaces all of them. Left out, they are kept.
    limits: Option<MountLimits>,
}

/// A World, or `persona`.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}", responses((status = 200, body = World)))]
async fn get_world(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
) -> Answer<Json<World>> {
    world_of(&*app.runtime.bot(&bot)?, &world, language).await
}

/// Mounts a World and saves that, changes or upgrades a mount, or with `persona` swaps the Persona.
///
/// A plugin that needs approval gets 409 and the grants that are not approved yet.
#[utoipa::path(put, path = "/bots/{bot}/worlds/{world}", request_body = Mount, responses((status = 200, body = World)))]
async fn mount_world(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
    Body(mount): Body<Mount>,
) -> Answer<Json<World>> {
    let Mount { plugin, config, secrets, approve, digest, tool_prefix, limits } = mount;
    let secrets = secrets.into_iter().map(|(name, value)| (name, value.into())).collect();
    let bot = app.runtime.bot(&bot)?;
    app.runtime.scan_plugins().await;
    bot.mount(&world, MountRequest { plugin, config, tool_prefix, limits, secrets, approve, digest }).await?;
    world_of(&bot, &world, language).await
}

/// Unmounts a World, and forgets its approval, secrets and timers. Its events and state stay.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}", responses((status = 200, body = StopReport)))]
async fn unmount_world(State(app): State<App>, Path((bot, world)): Path<(String, String)>) -> Answer<Json<StopReport>> {
    Ok(Json(app.runtime.bot(&bot)?.unmount(&world).await?))
}

/// Declares a route that does something to a World and answers with that World.
macro_rules! command {
    ($(#[doc = $doc:tt])* $name:ident, $path:tt, |$bot:ident, $world:ident| $action:expr) => {
        $(#[doc = $doc])*
        #[utoipa::path(post, path = $path, responses((status = 200, body = World)))]
        async fn $name(State(app): State<App>, Path((bot, world)): Path<(String, String)>, language: Language) -> Answer<Json<World>> {
            app.runtime.scan_plugins().await;
            let ($bot, $world) = (app.runtime.bot(&bot)?, &world);
            $action.await?;
            world_of(&$bot, $world, language).await
        }
    };
}

command! {
    /// Hides a World from the bot. It keeps running, and its events are only archived.
    hide_world, "/bots/{bot}/worlds/{world}/hide", |bot, world| bot.core.set_visible(world, false)
}
command! {
    /// Makes a World visible again. What it pushed meanwhile is not delivered.
    show_world, "/bots/{bot}/worlds/{world}/show", |bot, world| bot.core.set_visible(world, true)
}
command! {
    /// Goes back to the version before the last upgrade, and to its key-value state as that was then.
    roll_back, "/bots/{bot}/worlds/{world}/rollback", |bot, world| bot.roll_back(world)
}
command! {
    /// Starts a World or `persona` again, and gives a newer file that failed another try.
    restart_world, "/bots/{bot}/worlds/{world}/restart", |bot, world| bot.restart_world(world)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GrantChange {
    id: String,
    revoked: bool,
}

/// Takes a grant away, or gives it back. The plugin is started again, so that nothing that it had opened stays open.
#[utoipa::path(post, path = "/bots/{bot}/worlds/{world}/grants", request_body = GrantChange, responses((status = 200, body = World)))]
async fn set_grant(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
    Body(grant): Body<GrantChange>,
) -> Answer<Json<World>> {
    let bot = app.runtime.bot(&bot)?;
    bot.set_revoked(&world, &grant.id, grant.revoked).await?;
    world_of(&bot, &world, language).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PolicyChange {
    policy: ToolPolicy,
}

/// Sets the policy of a tool, or with `*` of all that have none of their own.
#[utoipa::path(put, path = "/bots/{bot}/worlds/{world}/tools/{name}/policy", request_body = PolicyChange, responses((status = 200, body = World)))]
async fn set_policy(
    State(app): State<App>,
    Path((bot, world, name)): Path<(String, String, String)>,
    language: Language,
    Body(change): Body<PolicyChange>,
) -> Answer<Json<World>> {
    let bot = app.runtime.bot(&bot)?;
    bot.set_tool_policy(&world, &name, change.policy).await?;
    world_of(&bot, &world, language).await
}

#[derive(Serialize, ToSchema)]
struct ToolAnswer {
    text: String,
    failed: bool,
}

/// Calls a tool of a World or of `persona`, with the body as its arguments, and gives what the model would get.
#[utoipa::path(post, path = "/bots/{bot}/worlds/{world}/tools/{name}", request_body(content = Object, content_type = "application/json"), responses((status = 200, body = ToolAnswer)))]
async fn call_tool(
    State(app): State<App>,
    Path((bot, world, name)): Path<(String, String, String)>,
    Text(arguments): Text,
) -> Answer<Json<ToolAnswer>> {
    let bot = app.runtime.bot(&bot)?;
    bot.plugin(&world)?;
    let (text, failed) = bot.core.call_tool(&world, &name, arguments).await?;
    Ok(Json(ToolAnswer { text, failed }))
}

/// What a World or `persona` declares for its page, in the language of `Accept-Language`.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}/page", responses((status = 200, body = Page)))]
async fn world_page(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
) -> Answer<Json<Page>> {
    Ok(Json(app.runtime.bot(&bot)?.plugin(&world)?.page(language.0).await?))
}

#[derive(Serialize, ToSchema)]
struct OpenPanel {
    /// For a sandboxed frame. It needs no sign-in, reaches only this panel, and is good for 12 hours.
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
    let plugin = app.runtime.bot(&bot)?.plugin(&world)?;
    if !plugin.page(language.clone()).await?.panels.iter().any(|listed| listed.id == panel) {
        return Err(Error::not_found(format!("`{world}` has no panel {panel:?}")).into());
    }
    let origin = header_text(&headers, header::ORIGIN).and_then(|origin| Some(origin.split_once("://")?.1));
    let site = origin.or(header_text(&headers, header::HOST)).unwrap_or_default().into();
    let ticket =
        app.panels.issue(Ticket { bot, world, plugin: plugin.manifest().id.clone(), panel, language, site })?;
    Ok(Json(OpenPanel { url: format!("/panels/{ticket}/index.html") }))
}

#[derive(Serialize, ToSchema)]
struct Said {
    text: String,
}

/// Does an action that the page lists, with the body as its arguments.
#[utoipa::path(post, path = "/bots/{bot}/worlds/{world}/actions/{key}", request_body = Object, responses((status = 200, body = Said)))]
async fn run_action(
    State(app): State<App>,
    Path((bot, world, key)): Path<(String, String, String)>,
    language: Language,
    Body(arguments): Body<Value>,
) -> Answer<Json<Said>> {
    Ok(Json(Said { text: app.runtime.bot(&bot)?.plugin(&world)?.act(key, arguments.to_string(), language.0).await? }))
}

/// Clears stored data that the page lists.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}/storage/{key}", responses((status = 200, body = Said)))]
async fn clear_storage(
    State(app): State<App>,
    Path((bot, world, key)): Path<(String, String, String)>,
    language: Language,
) -> Answer<Json<Said>> {
    Ok(Json(Said { text: app.runtime.bot(&bot)?.plugin(&world)?.clear(key, language.0).await? }))
}

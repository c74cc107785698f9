//! A bot's Worlds. Where a route says so, `persona` can stand for a World's id.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use insula_core::Error;
use insula_runtime::{LimitChanges, MountRequest, Rollback, present};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::world_view::{World, world_of};
use crate::answers::mounts::{Kept, StopReport};
use crate::answers::tools::ToolPolicy;
use crate::app::{App, Routes};
use crate::extract::{Body, Language, Path, Text};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_world, mount_world, unmount_world))
        .routes(routes!(get_kept, forget_kept))
        .routes(routes!(get_rollback, roll_back_world))
        .routes(routes!(set_grant))
        .routes(routes!(set_policy, reset_policy))
        .routes(routes!(hide_world))
        .routes(routes!(show_world))
        .routes(routes!(restart_world))
        .routes(routes!(call_tool))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Mount {
    plugin: String,
    /// Replaces all of the plugin's settings.
    #[schema(value_type = Option<Object>, additional_properties)]
    config: Option<Map<String, Value>>,
    /// Changes only the settings that it names, as a JSON Merge Patch: null gives one its default.
    #[schema(value_type = Option<Object>, additional_properties)]
    config_patch: Option<Map<String, Value>>,
    #[serde(default)]
    secrets: BTreeMap<String, String>,
    /// Approves all that the plugin asks for.
    #[serde(default)]
    approve: bool,
    /// Refuses the mount unless the file still has this digest. The serving version's keeps that version.
    digest: Option<String>,
    tool_prefix: Option<String>,
    /// Whether all guests' conversations are offered its tools, or none. Null leaves that to its `keepsRooms`.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<bool>)]
    guests: Option<Option<bool>>,
    limits: Option<LimitChanges>,
    /// Refuses the change with 409 unless the mount still has this `revision`, or with `none` if the id is taken.
    revision: Option<String>,
}

/// A World, or `persona`.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}", responses((status = 200, body = World)))]
async fn get_world(
    State(app): State<App>,
    Path((bot, world)): Path<(String, String)>,
    language: Language,
) -> Answer<Json<World>> {
    world_of(&*app.runtime.bot(&bot).await?, &world, language).await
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
    let Mount { plugin, config, config_patch, secrets, approve, digest, tool_prefix, guests, limits, revision } = mount;
    let (config_patch, limits) = (config_patch.unwrap_or_default(), limits.unwrap_or_default());
    let secrets = secrets.into_iter().map(|(name, value)| (name, value.into())).collect();
    let bot = app.runtime.bot(&bot).await?;
    app.runtime.scan_plugins().await;
    let request =
        MountRequest { plugin, config, config_patch, tool_prefix, guests, limits, secrets, approve, digest, revision };
    bot.mount(&world, request).await?;
    world_of(&bot, &world, language).await
}

/// Unmounts a World.
///
/// Its settings, approval, policies, secrets, timers and questions go. Its events, state, private folder and edited
/// prompts stay.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}", responses((status = 200, body = StopReport)))]
async fn unmount_world(State(app): State<App>, Path((bot, world)): Path<(String, String)>) -> Answer<Json<StopReport>> {
    Ok(Json(app.runtime.bot(&bot).await?.unmount(&world).await?.into()))
}

/// What a plugin has left under a World's id or `persona`, and would find if it were mounted there.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}/kept/{plugin}", responses((status = 200, body = Kept)))]
async fn get_kept(
    State(app): State<App>,
    Path((bot, world, plugin)): Path<(String, String, String)>,
) -> Answer<Json<Kept>> {
    Ok(Json(app.runtime.bot(&bot).await?.kept(&world, &plugin).await?.into()))
}

/// Deletes what a plugin has left under an id, so that it starts afresh. Refused while it is mounted there.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}/kept/{plugin}", responses((status = 204)))]
async fn forget_kept(
    State(app): State<App>,
    Path((bot, world, plugin)): Path<(String, String, String)>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.forget(&world, &plugin).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// What a rollback would change. 409 if there is no earlier version.
#[utoipa::path(get, path = "/bots/{bot}/worlds/{world}/rollback", responses((status = 200, body = Rollback)))]
async fn get_rollback(State(app): State<App>, Path((bot, world)): Path<(String, String)>) -> Answer<Json<Rollback>> {
    let bot = app.runtime.bot(&bot).await?;
    let rollback = tokio::task::spawn_blocking(move || bot.rollback_of(&world)).await;
    Ok(Json(rollback.map_err(|why| Error::failed(why.to_string()))??))
}

/// Declares a route that does something to a World and answers with that World.
macro_rules! command {
    ($(#[doc = $doc:tt])* $name:ident, $path:tt, |$bot:ident, $world:ident| $action:expr) => {
        $(#[doc = $doc])*
        #[utoipa::path(post, path = $path, responses((status = 200, body = World)))]
        async fn $name(State(app): State<App>, Path((bot, world)): Path<(String, String)>, language: Language) -> Answer<Json<World>> {
            app.runtime.scan_plugins().await;
            let ($bot, $world) = (app.runtime.bot(&bot).await?, &world);
            $action.await?;
            world_of(&$bot, $world, language).await
        }
    };
}

command! {
    /// Hides a World from the bot. It keeps running, and its events are only archived.
    hide_world, "/bots/{bot}/worlds/{world}/hide", |bot, world| bot.core().set_visible(world, false)
}
command! {
    /// Makes a World visible again. What it pushed meanwhile is not delivered.
    show_world, "/bots/{bot}/worlds/{world}/show", |bot, world| bot.core().set_visible(world, true)
}
command! {
    /// Goes back to the version before the last upgrade, with the key-value state, settings and secrets that it had.
    roll_back_world, "/bots/{bot}/worlds/{world}/rollback", |bot, world| bot.roll_back(world)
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
    let bot = app.runtime.bot(&bot).await?;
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
    let bot = app.runtime.bot(&bot).await?;
    bot.set_tool_policy(&world, &name, Some(change.policy.into())).await?;
    world_of(&bot, &world, language).await
}

/// Takes a tool's own policy away, so that it follows that of `*`.
#[utoipa::path(delete, path = "/bots/{bot}/worlds/{world}/tools/{name}/policy", responses((status = 200, body = World)))]
async fn reset_policy(
    State(app): State<App>,
    Path((bot, world, name)): Path<(String, String, String)>,
    language: Language,
) -> Answer<Json<World>> {
    let bot = app.runtime.bot(&bot).await?;
    bot.set_tool_policy(&world, &name, None).await?;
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
    let bot = app.runtime.bot(&bot).await?;
    bot.plugin(&world)?;
    let (text, failed) = bot.core().call_tool(&world, &name, arguments).await?;
    Ok(Json(ToolAnswer { text, failed }))
}

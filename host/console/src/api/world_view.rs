//! A mount as the API shows it.

use std::time::Duration;

use axum::Json;
use futures::future::join_all;
use insula_core::{Incident, ToolPolicy};
use insula_runtime::{Bot, MountLimits, Update, WorldState, WorldView};
use insula_sandbox::{Grant, Lamp};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::plugins::{SecretInfo, ToolInfo};
use crate::extract::Language;
use crate::problem::Answer;

/// A World that is busy must not hold up its bot's status.
const LAMPS_WITHIN: Duration = Duration::from_millis(250);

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
    /// Of its plugin, settings, prefix and limits. A save that gives it is refused if they have changed since.
    revision: String,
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
        revision,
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
        revision,
        tool_prefix,
        limits,
        secrets_set,
    }
}

pub async fn worlds_of(bot: &Bot, language: &Language) -> Vec<World> {
    join_all(bot.worlds().into_iter().map(|view| describe(bot, view, language))).await
}

pub async fn world_of(bot: &Bot, id: &str, language: Language) -> Answer<Json<World>> {
    Ok(Json(describe(bot, bot.world(id)?, &language).await))
}

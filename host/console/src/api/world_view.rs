//! A mount as the API shows it.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use futures::future::join_all;
use insula_runtime::{Bot, MountLimits, Update, WorldState, WorldView};
use insula_sandbox::{Grant, Lamp};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::plugins::SecretInfo;
use crate::answers::mirror::each;
use crate::answers::mounts::Incident;
use crate::answers::tools::{Tool, ToolPolicy};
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
    tools: Vec<Tool>,
    /// Whether all guests' conversations are offered its tools, or none. If null, `keepsRooms` decides.
    guests: Option<bool>,
    /// It keeps each guest to their own room, so the conversations that it routes are offered its tools.
    keeps_rooms: bool,
    /// All that it asks for.
    grants: Vec<Grant>,
    /// The ids of those that it runs without.
    revoked: Vec<String>,
    /// The ids of those that are not approved, which keeps it from starting.
    unapproved: Vec<String>,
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
    /// Those that the serving version declares, or else its file.
    secrets: Vec<SecretInfo>,
    /// Of the serving version, or else of its file.
    settings_schema: Option<Value>,
    /// For tools with no policy of their own.
    default_policy: ToolPolicy,
    /// By its name without the prefix, each tool that has a policy of its own.
    policies: BTreeMap<String, ToolPolicy>,
    /// Where it takes requests.
    hook_path: Option<String>,
    /// The address and port of `hooks_listen`, if it takes requests and that is set.
    hook_address: Option<String>,
    /// The files in Memory that a Persona cannot move or delete.
    protected: Vec<String>,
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
        guests,
        running,
        manifest,
        digest,
        grants,
        unapproved,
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
        policies,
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
    let manifest = manifest.as_deref();
    let takes_requests = running.is_some() && manifest.is_some_and(|all| all.without(&revoked).takes_requests());
    World {
        default_policy: default_policy.into(),
        policies: policies.into_iter().map(|(tool, policy)| (tool, policy.into())).collect(),
        secrets: manifest.map(SecretInfo::all).unwrap_or_default(),
        settings_schema: manifest.and_then(|manifest| manifest.settings.clone()),
        version: manifest.map(|manifest| manifest.version.clone()),
        grants,
        unapproved,
        hook_path: takes_requests.then(|| format!("/hooks/{}/{id}", bot.name())),
        hook_address: bot.hooks_address().filter(|_| takes_requests).map(|address| address.to_string()),
        protected: manifest.map(|manifest| manifest.protected.clone()).unwrap_or_default(),
        tools: each(tools),
        guests,
        keeps_rooms: manifest.is_some_and(|manifest| manifest.keeps_rooms()),
        id,
        plugin,
        digest,
        state,
        error,
        visible,
        drifted,
        lamps,
        revoked,
        incidents: each(incidents),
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

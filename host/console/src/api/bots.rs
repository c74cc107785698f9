//! Bots: which there are, and how each is doing.

use axum::Json;
use axum::extract::State;
use insula_core::{Millis, PERSONA};
use insula_runtime::defaults::{OFFLINE, PERSONA_PLUGIN};
use insula_runtime::{Bot, Listed, ProviderInUse, Sleeper, WorldState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::scope::{MainByDefault, Scope};
use super::world_view::{World, worlds_of};
use crate::answers::alarms::Alarm;
use crate::answers::mirror::each;
use crate::answers::records::Maker;
use crate::answers::status::{Phase, Status};
use crate::answers::usage::CapStatus;
use crate::app::{App, Routes};
use crate::extract::{Body, Language, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_bots)).routes(routes!(get_bot, add_bot, remove_bot)).routes(routes!(use_provider))
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BotSummary {
    name: String,
    /// When its directory was made, which tells it from an earlier bot of its name.
    created: Option<Millis>,
    phase: Option<Phase>,
    /// It has left memory, and wakes when it is needed.
    asleep: bool,
    paused: bool,
    persona: Option<String>,
    provider: Option<ProviderInUse>,
    worlds: usize,
    /// The ids of the mounts that are not running.
    troubled_mounts: Vec<String>,
    alarms: Vec<Alarm>,
    /// These three are as in the bot's status, but for an error in a guest's conversation, which is left out.
    last_error: Option<String>,
    retry_at: Option<Millis>,
    stand_in: Option<Maker>,
    /// Approvals and questions that wait for the operator.
    waiting: usize,
    /// It is not ready yet, and `error` says what it waits for.
    starting: bool,
    /// Why it could not start.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Bots {
    bots: Vec<BotSummary>,
}

impl BotSummary {
    fn of_awake(bot: &Bot) -> Self {
        let (core, mounts) = (bot.core(), bot.mount_states());
        let troubled = mounts.iter().filter(|(_, state)| *state != WorldState::Running);
        Self {
            phase: Some(core.activity().into()),
            paused: core.is_paused(),
            troubled_mounts: troubled.map(|(id, _)| id.clone()).collect(),
            persona: Some(bot.persona()),
            provider: Some(bot.provider()),
            worlds: mounts.iter().filter(|(id, _)| id != PERSONA).count(),
            alarms: each(core.alarms()),
            last_error: core.last_error(),
            retry_at: core.retry_at(),
            stand_in: core.stand_in().map(Into::into),
            waiting: core.approvals().len() + core.questions().len(),
            ..Self::default()
        }
    }

    /// Only a bot with nothing wrong sleeps.
    fn of_asleep(bot: &Sleeper) -> Self {
        Self {
            phase: Some(Phase::Idle),
            asleep: true,
            paused: bot.is_paused(),
            persona: Some(bot.persona().into()),
            provider: Some(bot.provider()),
            worlds: bot.worlds().len(),
            waiting: bot.questions(),
            ..Self::default()
        }
    }
}

/// Every bot, by name. It wakes none.
#[utoipa::path(get, path = "/bots", responses((status = 200, body = Bots)))]
async fn list_bots(State(app): State<App>) -> Json<Bots> {
    let bots = app.runtime.bots().into_iter().map(|(name, bot)| {
        let summary = match bot {
            Ok(Listed::Awake(bot)) => BotSummary::of_awake(&bot),
            Ok(Listed::Asleep(bot)) => BotSummary::of_asleep(&bot),
            Err(why) => {
                let starting = app.runtime.is_starting(&name);
                BotSummary { starting, error: Some(why.message), ..BotSummary::default() }
            }
        };
        BotSummary { created: app.runtime.home().bot_created(&name), name, ..summary }
    });
    Json(Bots { bots: bots.collect() })
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BotStatus {
    name: String,
    /// The one whose session this tells of.
    conversation: String,
    /// The guests' conversations that are in memory.
    awake_guests: usize,
    timezone: &'static str,
    /// The Persona's plugin.
    persona: String,
    provider: ProviderInUse,
    #[serde(flatten)]
    status: Status,
    caps: Vec<CapStatus>,
    worlds: Vec<World>,
}

/// What a bot is doing, in `main` or in another conversation, which this wakes.
///
/// For `main` it has the lapses, forks, approvals and questions of every conversation.
#[utoipa::path(get, path = "/bots/{bot}", params(MainByDefault), responses((status = 200, body = BotStatus)))]
async fn get_bot(scope: Scope, language: Language) -> Answer<Json<BotStatus>> {
    let (bot, visit) = (&scope.bot, scope.visit().await?);
    Ok(Json(BotStatus {
        name: bot.name().into(),
        conversation: scope.id().into(),
        awake_guests: bot.core().awake_guests().len(),
        timezone: bot.core().zone().name(),
        persona: bot.persona(),
        provider: bot.provider(),
        worlds: worlds_of(bot, &language).await,
        caps: each(bot.core().caps().await?),
        status: Status::of(visit.status().await?, bot.core().zone()),
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewBot {
    /// `offline` by default.
    provider: Option<String>,
    /// `companion` by default.
    persona: Option<String>,
    /// The full path of a folder. The World `workspace` is mounted on it, read-only, with its grants approved.
    workspace: Option<String>,
    /// Approves what the Persona asks for. Without it, one that is not bundled gets 409 and its grants.
    #[serde(default)]
    approve: bool,
    /// Refuses the bot unless the Persona's file still has this digest.
    digest: Option<String>,
}

/// Adds a bot and starts it.
#[utoipa::path(put, path = "/bots/{bot}", request_body = NewBot, responses((status = 200, body = Bots)))]
async fn add_bot(State(app): State<App>, Path(bot): Path<String>, Body(new): Body<NewBot>) -> Answer<Json<Bots>> {
    let NewBot { provider, persona, workspace, approve, digest } = new;
    let (provider, persona) = (provider.unwrap_or(OFFLINE.into()), persona.unwrap_or(PERSONA_PLUGIN.into()));
    app.runtime.add_bot(&bot, insula_runtime::NewBot { provider, persona, workspace, approve, digest }).await?;
    Ok(list_bots(State(app)).await)
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Removed {
    moved_to: String,
}

/// Stops a bot, moves its directory to `removed/` in the home, and deletes its Worlds' secrets.
#[utoipa::path(delete, path = "/bots/{bot}", responses((status = 200, body = Removed)))]
async fn remove_bot(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Removed>> {
    Ok(Json(Removed { moved_to: app.runtime.remove_bot(&bot).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProviderChoice {
    /// Null removes the fallback.
    name: Option<String>,
    /// Use it only while the bot's provider is failing.
    #[serde(default)]
    fallback: bool,
}

/// Changes a bot's provider or fallback, from its next request on.
#[utoipa::path(put, path = "/bots/{bot}/provider", request_body = ProviderChoice, responses((status = 200, body = ProviderInUse)))]
async fn use_provider(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(choice): Body<ProviderChoice>,
) -> Answer<Json<ProviderInUse>> {
    let bot = app.runtime.bot(&bot).await?;
    bot.use_provider(choice.name.as_deref(), choice.fallback).await?;
    Ok(Json(bot.provider()))
}

//! Bots: which there are, how each is doing, and what the operator can tell one to do.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_core::usage::CapStatus;
use insula_core::{Alarm, AttachmentContent, Blob, Cursor, Error, NewAttachment, PERSONA, Phase, Status};
use insula_runtime::{ProviderInUse, WorldState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::world_view::{World, worlds_of};
use crate::App;
use crate::extract::{Body, Language, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_bots))
        .routes(routes!(bot_status, add_bot, remove_bot))
        .routes(routes!(use_provider))
        .routes(routes!(chat))
        .routes(routes!(decide))
        .routes(routes!(answer))
        .routes(routes!(pause))
        .routes(routes!(resume))
        .routes(routes!(stop))
        .routes(routes!(handoff))
        .routes(routes!(clear))
        .routes(routes!(discard_pending))
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct BotSummary {
    name: String,
    phase: Option<Phase>,
    paused: bool,
    persona: Option<String>,
    provider: Option<ProviderInUse>,
    worlds: usize,
    /// The ids of the mounts that are not running.
    troubled_mounts: Vec<String>,
    alarms: Vec<Alarm>,
    /// Approvals and questions that wait for the operator.
    waiting: usize,
    /// Why it could not start.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Bots {
    bots: Vec<BotSummary>,
}

/// Every bot, by name.
#[utoipa::path(get, path = "/bots", responses((status = 200, body = Bots)))]
async fn list_bots(State(app): State<App>) -> Json<Bots> {
    let bots = app.runtime.bots().into_iter().map(|(name, bot)| match bot {
        Ok(bot) => {
            let (persona, worlds) = (bot.world(PERSONA).ok(), bot.worlds());
            let troubled = persona.iter().chain(&worlds).filter(|mount| mount.state != WorldState::Running);
            BotSummary {
                name,
                phase: Some(bot.core.phase()),
                paused: bot.core.is_paused(),
                troubled_mounts: troubled.map(|mount| mount.id.clone()).collect(),
                persona: persona.map(|persona| persona.plugin),
                provider: Some(bot.provider()),
                worlds: worlds.len(),
                alarms: bot.core.alarms(),
                waiting: bot.core.approvals().len() + bot.core.questions().len(),
                error: None,
            }
        }
        Err(why) => BotSummary { name, error: Some(why.message), ..BotSummary::default() },
    });
    Json(Bots { bots: bots.collect() })
}

#[derive(Serialize, ToSchema)]
struct BotStatus {
    name: String,
    timezone: &'static str,
    /// The Persona's plugin.
    persona: String,
    provider: ProviderInUse,
    #[serde(flatten)]
    status: Status,
    caps: Vec<CapStatus>,
    worlds: Vec<World>,
}

/// What a bot is doing.
#[utoipa::path(get, path = "/bots/{bot}", responses((status = 200, body = BotStatus)))]
async fn bot_status(State(app): State<App>, Path(bot): Path<String>, language: Language) -> Answer<Json<BotStatus>> {
    let bot = app.runtime.bot(&bot)?;
    Ok(Json(BotStatus {
        name: bot.name.clone(),
        timezone: bot.core.zone().name(),
        persona: bot.world(PERSONA)?.plugin,
        provider: bot.provider(),
        worlds: worlds_of(&bot, &language).await,
        caps: bot.core.caps().await?,
        status: bot.core.status().await?,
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
    let (provider, persona) = (provider.unwrap_or("offline".into()), persona.unwrap_or("companion".into()));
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
    app.runtime.use_provider(&bot, choice.name.as_deref(), choice.fallback).await?;
    Ok(Json(app.runtime.bot(&bot)?.provider()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ChatAttachment {
    mime: String,
    name: Option<String>,
    /// In base64.
    data: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ChatLine {
    text: String,
    #[serde(default)]
    attachments: Vec<ChatAttachment>,
}

#[derive(Serialize, ToSchema)]
struct Accepted {
    cursor: Cursor,
}

/// Says something to the bot as its operator. The answer comes once the line is on disk.
#[utoipa::path(post, path = "/bots/{bot}/chat", request_body = ChatLine, responses((status = 202, body = Accepted)))]
async fn chat(
    State(app): State<App>,
    Path(bot): Path<String>,
    Body(line): Body<ChatLine>,
) -> Answer<(StatusCode, Json<Accepted>)> {
    let decode = |ChatAttachment { mime, name, data }| {
        let bytes = BASE64_STANDARD
            .decode(data)
            .map_err(|why| Error::invalid(format!("an attachment is not base64: {why}")))?;
        let content = AttachmentContent::Fresh(Blob { mime, bytes: bytes.into() });
        Ok(NewAttachment { content, name, fallback_text: String::new() })
    };
    let attachments = line.attachments.into_iter().map(decode).collect::<Result<_, Error>>()?;
    let cursor = app.runtime.bot(&bot)?.chat(line.text, attachments).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { cursor })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    allow: bool,
}

/// Answers one of the `approvals` in the bot's status. A yes covers that one call.
#[utoipa::path(post, path = "/bots/{bot}/approvals/{id}", request_body = Decision, responses((status = 204)))]
async fn decide(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(decision): Body<Decision>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot)?.core.decide(&id, decision.allow)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QuestionAnswer {
    /// Up to 8,000 characters. Without it the question is skipped.
    text: Option<String>,
}

/// Answers or skips one of the `questions` in the bot's status.
#[utoipa::path(post, path = "/bots/{bot}/questions/{id}", request_body = QuestionAnswer, responses((status = 204)))]
async fn answer(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(answer): Body<QuestionAnswer>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot)?.core.answer(&id, answer.text.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Declares a route that does something to a bot's Core and answers with its status.
macro_rules! command {
    ($(#[doc = $doc:tt])* $name:ident, $path:tt, |$core:ident| $action:expr) => {
        $(#[doc = $doc])*
        #[utoipa::path(post, path = $path, responses((status = 200, body = Status)))]
        async fn $name(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Status>> {
            let $core = &app.runtime.bot(&bot)?.core;
            $action;
            Ok(Json($core.status().await?))
        }
    };
}

command! {
    /// Holds all delivery, also across restarts. Events are still stored, and a turn under way goes on.
    pause, "/bots/{bot}/pause", |core| core.set_paused(true).await?
}
command! {
    /// Ends a pause, and delivers what has waited.
    resume, "/bots/{bot}/resume", |core| core.set_paused(false).await?
}
command! {
    /// Ends the turn under way, or the one that waits to be tried again.
    stop, "/bots/{bot}/stop", |core| core.stop().await?
}
command! {
    /// Asks for a handoff at the next boundary.
    handoff, "/bots/{bot}/handoff", |core| core.request_handoff()
}
command! {
    /// Asks for the session to be emptied at the next boundary. Events, transcript and Memory stay.
    clear, "/bots/{bot}/clear", |core| core.request_clear()
}

#[derive(Serialize, ToSchema)]
struct Discarded {
    discarded: usize,
}

/// Settles every waiting event without delivering it.
#[utoipa::path(post, path = "/bots/{bot}/discard-pending", responses((status = 200, body = Discarded)))]
async fn discard_pending(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Discarded>> {
    Ok(Json(Discarded { discarded: app.runtime.bot(&bot)?.core.discard_pending().await? }))
}

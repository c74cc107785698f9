//! What the operator says to a bot, answers it, and tells it to do.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_core::{AttachmentContent, Blob, Cursor, Error, NewAttachment};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::scope::{MainByDefault, Scope};
use crate::answers::status::Status;
use crate::app::{App, Routes};
use crate::extract::{Body, Path};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(send_chat))
        .routes(routes!(decide_approval))
        .routes(routes!(answer_question))
        .routes(routes!(pause_bot))
        .routes(routes!(resume_bot))
        .routes(routes!(stop_turn))
        .routes(routes!(request_handoff))
        .routes(routes!(clear_session))
        .routes(routes!(discard_pending))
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
    /// Chosen by the client. A line with an id that was used before is not stored again, and gets the first's cursor.
    id: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Accepted {
    pub cursor: Cursor,
}

/// Says something to the bot as its operator. The answer comes once the line is on disk.
#[utoipa::path(post, path = "/bots/{bot}/chat", request_body = ChatLine, responses((status = 202, body = Accepted)))]
async fn send_chat(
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
    let cursor = app.runtime.bot(&bot).await?.chat(line.id, line.text, attachments).await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { cursor })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    allow: bool,
}

/// Answers one of the `approvals` in the bot's status. A yes covers that one call.
#[utoipa::path(post, path = "/bots/{bot}/approvals/{id}", request_body = Decision, responses((status = 204)))]
async fn decide_approval(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(decision): Body<Decision>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.core().decide(&id, decision.allow).await?;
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
async fn answer_question(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(answer): Body<QuestionAnswer>,
) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.core().answer(&id, answer.text.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Declares a route that does something to a conversation and answers with its status.
macro_rules! command {
    ($(#[doc = $doc:tt])* $name:ident, $path:tt, |$visit:ident| $action:expr) => {
        $(#[doc = $doc])*
        #[utoipa::path(post, path = $path, params(MainByDefault), responses((status = 200, body = Status)))]
        async fn $name(scope: Scope) -> Answer<Json<Status>> {
            let $visit = scope.visit().await?;
            $action;
            Ok(Json(Status::of($visit.status().await?, scope.bot.core().zone())))
        }
    };
}

command! {
    /// Holds all delivery, also across restarts. Events are still stored, and a turn under way goes on.
    ///
    /// Pausing `main` pauses every conversation.
    pause_bot, "/bots/{bot}/pause", |visit| visit.set_paused(true).await?
}
command! {
    /// Ends a pause, and delivers what has waited.
    resume_bot, "/bots/{bot}/resume", |visit| visit.set_paused(false).await?
}
command! {
    /// Ends the turn under way, or the one that waits to be tried again.
    stop_turn, "/bots/{bot}/stop", |visit| visit.stop().await?
}
command! {
    /// Asks for a handoff at the next boundary.
    request_handoff, "/bots/{bot}/handoff", |visit| visit.request_handoff().await
}
command! {
    /// Asks for the session to be emptied at the next boundary. Events, transcript and Memory stay.
    clear_session, "/bots/{bot}/clear", |visit| visit.clear().await?
}

#[derive(Serialize, ToSchema)]
struct Discarded {
    discarded: usize,
}

/// Settles every waiting event of a conversation without delivering it. For `main`, those of all.
#[utoipa::path(post, path = "/bots/{bot}/discard-pending", params(MainByDefault), responses((status = 200, body = Discarded)))]
async fn discard_pending(scope: Scope) -> Answer<Json<Discarded>> {
    Ok(Json(Discarded { discarded: scope.visit().await?.discard_pending().await? }))
}

//! A bot's conversations: which there are, what is held of each, and erasing that. Only writing into one wakes it.

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use insula_core::{Error, limits};
use insula_runtime::Holdings;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::downloads::streamed;
use super::paging::limit;
use super::scope::{Scope, check_exists, parse_id};
use super::steering::Accepted;
use crate::answers::conversations::Conversation;
use crate::answers::mirror::each;
use crate::app::{App, Routes};
use crate::extract::{Body, Path, Query};
use crate::headers::SANDBOX;
use crate::problem::Answer;

/// Room for the longest id.
pub const SEARCH_BYTES: usize = limits::CONVERSATION_ID_BYTES;
/// File systems take 255 bytes.
const FILE_NAME_CHARS: usize = 100;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_conversations))
        .routes(routes!(get_conversation, forget_conversation))
        .routes(routes!(export_conversation))
        .routes(routes!(write_into_conversation))
        .routes(routes!(link_conversation, unlink_conversation))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// Part of an id or a name, in any letter case.
    q: Option<String>,
    /// The `next` of the page before.
    before: Option<String>,
    /// 100 by default, and 1000 at most.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Conversations {
    conversations: Vec<Conversation>,
    /// Only if there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// `main`, and then the guests' conversations, the last to be active first.
#[utoipa::path(get, path = "/bots/{bot}/conversations", params(Listing), responses((status = 200, body = Conversations)))]
async fn list_conversations(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(listing): Query<Listing>,
) -> Answer<Json<Conversations>> {
    let searched = listing.q.as_ref().map_or(0, String::len);
    limits::fits("the text to search for", searched, SEARCH_BYTES).map_err(|why| Error::invalid(why.message))?;
    let limit = limit(listing.limit)?;
    let bot = app.runtime.bot(&bot).await?;
    let page = bot.conversations().list(listing.q, listing.before, limit).await?;
    let links = bot.core().links();
    let conversations = page.conversations.into_iter().map(|stored| Conversation::of(stored, bot.core(), &links));
    Ok(Json(Conversations { conversations: conversations.collect(), next: page.next }))
}

async fn row_of(scope: &Scope) -> Answer<Conversation> {
    let (stored, core) = (scope.bot.conversations().get(&scope.id()).await?, scope.bot.core());
    Ok(Conversation::of(stored, core, &core.links()))
}

#[derive(Serialize, ToSchema)]
struct ConversationDetail {
    #[serde(flatten)]
    conversation: Conversation,
    held: Holdings,
    /// It, and the guests' conversations that are linked with it either way. Exporting and erasing cover them all.
    person: Vec<String>,
}

/// A conversation, and how much is held of it.
#[utoipa::path(get, path = "/bots/{bot}/conversations/{id}", responses((status = 200, body = ConversationDetail)))]
async fn get_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
) -> Answer<Json<ConversationDetail>> {
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    let (conversations, id) = (scope.bot.conversations(), scope.id());
    Ok(Json(ConversationDetail {
        conversation: row_of(&scope).await?,
        held: conversations.held(&id).await?,
        person: each(conversations.person(&id)),
    }))
}

#[derive(Serialize, ToSchema)]
struct Forgotten {
    /// The ids of the conversations that were erased.
    forgotten: Vec<String>,
}

/// Erases a guest's conversation for good, with those that are linked with it. Sums of cost stay.
#[utoipa::path(delete, path = "/bots/{bot}/conversations/{id}", responses((status = 200, body = Forgotten)))]
async fn forget_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
) -> Answer<Json<Forgotten>> {
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    let forgotten = scope.bot.conversations().forget(&scope.id()).await?;
    Ok(Json(Forgotten { forgotten: each(forgotten) }))
}

/// All that is held of a conversation and of those that are linked with it, as one JSON document.
#[utoipa::path(get, path = "/bots/{bot}/conversations/{id}/export", responses((status = 200, body = Object)))]
async fn export_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
) -> Answer<impl IntoResponse> {
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    let document = scope.bot.conversations().export(&scope.id()).await?;
    // An id that was parsed has no quote, slash or control character.
    let name: String = id.replace(':', "-").chars().take(FILE_NAME_CHARS).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/json".to_owned()),
        (header::CONTENT_DISPOSITION, format!(r#"attachment; filename="{name}.json""#)),
    ];
    Ok((headers, SANDBOX, streamed(document)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OperatorLine {
    text: String,
}

/// Writes into a conversation as the operator. The bot reads it there, and the guest does not.
#[utoipa::path(post, path = "/bots/{bot}/conversations/{id}/messages", request_body = OperatorLine, responses((status = 202, body = Accepted)))]
async fn write_into_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(line): Body<OperatorLine>,
) -> Answer<(StatusCode, Json<Accepted>)> {
    if line.text.trim().is_empty() {
        return Err(Error::invalid("the text is empty").into());
    }
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    let cursor = match scope.id().is_main() {
        // So that the bot's answer finds its way to the chat.
        true => scope.bot.chat(None, line.text, Vec::new()).await?,
        false => scope.visit().await?.write_line(line.text).await?,
    };
    Ok((StatusCode::ACCEPTED, Json(Accepted { cursor })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ConversationLink {
    /// A conversation's id. With `main`, whoever writes here shares the operator's session and Memory.
    into: String,
}

/// Has a guest's new events go to another conversation. What it holds stays with it.
#[utoipa::path(put, path = "/bots/{bot}/conversations/{id}/link", request_body = ConversationLink, responses((status = 200, body = Conversation)))]
async fn link_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
    Body(link): Body<ConversationLink>,
) -> Answer<Json<Conversation>> {
    let into = parse_id(&link.into)?;
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    check_exists(&scope.bot, &into).await?;
    scope.bot.core().link(scope.id(), Some(into)).await?;
    Ok(Json(row_of(&scope).await?))
}

/// Has a conversation get its own events again.
#[utoipa::path(delete, path = "/bots/{bot}/conversations/{id}/link", responses((status = 200, body = Conversation)))]
async fn unlink_conversation(
    State(app): State<App>,
    Path((bot, id)): Path<(String, String)>,
) -> Answer<Json<Conversation>> {
    let scope = Scope::find(&app, &bot, Some(&id)).await?;
    scope.bot.core().link(scope.id(), None).await?;
    Ok(Json(row_of(&scope).await?))
}

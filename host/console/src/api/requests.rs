//! What was sent to the model, what that cost, and why.

use axum::Json;
use axum::extract::State;
use insula_core::{Error, Page};
use insula_providers::{Provider, Wording};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::scope::{MainByDefault, Scope};
use crate::answers::events::Event;
use crate::answers::mirror::each;
use crate::answers::records::Record;
use crate::answers::tools::ToolSchema;
use crate::answers::usage::UsageRow;
use crate::app::{App, Routes};
use crate::extract::Path;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_request)).routes(routes!(get_round_request))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ModelRequest {
    id: String,
    conversation: String,
    /// The ledger's row. None while the model is still answering.
    attempt: Option<UsageRow>,
    /// The first 100 events that the turn had taken in. A fork has none, nor has a turn that was taken up again.
    woken_by: Vec<Event>,
    system: String,
    tools: Vec<ToolSchema>,
    records: Vec<Record>,
    /// The body in the provider's protocol, worded by the settings that it had then. Of a request that 0.1.0 made,
    /// by its present ones, and none if it has gone or has another model.
    body: Option<Value>,
    /// `body` is surely what was sent. Not so if another version of Insula made it, or if one of its attachments has
    /// been deleted or is a file of Memory.
    exact: bool,
}

fn gone(what: String) -> Error {
    Error::not_found(format!("{what} is not on record; it was never made, or has been deleted"))
}

/// A request to the model, by the `request` of a row of the ledger.
#[utoipa::path(get, path = "/bots/{bot}/requests/{id}", responses((status = 200, body = ModelRequest)))]
async fn get_request(State(app): State<App>, Path((bot, id)): Path<(String, String)>) -> Answer<Json<ModelRequest>> {
    let bot = app.runtime.bot(&bot).await?;
    let (logged, mut request) = bot.request(id.clone()).await?.ok_or_else(|| gone(format!("the request {id:?}")))?;
    let rows = bot.usage_rows(None, logged.ts, logged.ts, Page { limit: 1000, ..Page::default() }).await?;
    let attempt = rows.into_iter().map(|(_, row)| row).find(|row| row.request.as_ref() == Some(&id));
    let wording = logged.wording.and_then(|kept| serde_json::from_value::<Wording>(kept).ok());
    let mut exact = wording.as_ref().is_some_and(Wording::is_of_this_version);
    bot.core().restore_pictures_in(&logged.conversation, &mut request, &logged.attached).await;
    exact &= logged.attached.iter().all(|handle| request.blobs.contains_key(handle) && !handle.starts_with("mem:"));
    let present = || attempt.as_ref().and_then(|row| app.runtime.provider_with(row.provider.as_ref()?, &row.model));
    let provider = wording.map(Provider::as_worded).or_else(present);
    Ok(Json(ModelRequest {
        body: provider.and_then(|provider| serde_json::from_slice(&provider.render(&request).ok()?).ok()),
        exact,
        conversation: logged.conversation.into(),
        woken_by: Event::all(bot.events(logged.woken_by).await?, bot.core().zone()),
        system: request.system.to_string(),
        tools: each(request.tools.iter().cloned()),
        records: each(request.records),
        attempt: attempt.map(Into::into),
        id,
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Round {
    round: u64,
}

/// The request of a round of a conversation's session, by the `round` of the transcript's entries that answer it.
#[utoipa::path(get, path = "/bots/{bot}/rounds/{round}", params(MainByDefault, Round), responses((status = 200, body = ModelRequest)))]
async fn get_round_request(
    State(app): State<App>,
    Path(path): Path<Round>,
    scope: Scope,
) -> Answer<Json<ModelRequest>> {
    let Round { round } = path;
    let id = scope.bot.conversations().request_of_round(&scope.id(), round).await?;
    let id = id.ok_or_else(|| gone(format!("the request of round {round}")))?;
    get_request(State(app), Path((scope.bot.name().into(), id))).await
}

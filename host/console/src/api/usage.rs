//! What a bot's model calls used and cost.

use axum::Json;
use insula_core::{Millis, parse_bound};
use insula_runtime::{UsageAggregate, UsageQuery};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::paging::Paging;
use super::scope::{AllByDefault, Scope};
use crate::answers::usage::UsageRow;
use crate::app::Routes;
use crate::extract::Query;
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_usage)).routes(routes!(list_attempts))
}

/// Tokens and cost over time, and by role, model, provider, World and conversation.
#[utoipa::path(get, path = "/bots/{bot}/usage", params(("bot" = String, Path), UsageQuery), responses((status = 200, body = UsageAggregate)))]
async fn get_usage(Query(query): Query<UsageQuery>, scope: Scope) -> Answer<Json<UsageAggregate>> {
    Ok(Json(scope.bot.usage_report(query).await?))
}

#[derive(Serialize, ToSchema)]
struct Attempt {
    id: u64,
    #[serde(flatten)]
    row: UsageRow,
}

#[derive(Serialize, ToSchema)]
struct Ledger {
    attempts: Vec<Attempt>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LedgerQuery {
    /// ISO 8601. With no offset it is in the bot's zone.
    from: Option<String>,
    /// As `from`. A bare date means the end of that day.
    to: Option<String>,
    /// Only ids below this.
    before: Option<u64>,
    /// Only ids above this, and then the oldest in place of the newest.
    after: Option<u64>,
    /// 100 by default, and 1000 at most.
    limit: Option<usize>,
}

/// Every attempt at a model call. `cause` says what broke the provider's cache.
#[utoipa::path(get, path = "/bots/{bot}/usage/attempts", params(AllByDefault, LedgerQuery), responses((status = 200, body = Ledger)))]
async fn list_attempts(Query(query): Query<LedgerQuery>, scope: Scope) -> Answer<Json<Ledger>> {
    let (Scope { bot, named }, LedgerQuery { from, to, before, after, limit }) = (scope, query);
    let core = bot.core();
    let bound = |text: Option<String>, upper| text.map(|text| parse_bound(&text, core.zone(), upper)).transpose();
    let (from, to) = (bound(from, false)?.unwrap_or(Millis::MIN), bound(to, true)?.unwrap_or(Millis::MAX));
    let rows = bot.usage_rows(named, from, to, Paging { before, after, limit }.page()?).await?;
    Ok(Json(Ledger { attempts: rows.into_iter().map(|(id, row)| Attempt { id, row: row.into() }).collect() }))
}

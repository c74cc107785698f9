//! What a bot's model calls used and cost.

use axum::Json;
use axum::extract::State;
use insula_core::Millis;
use insula_core::usage::{UsageAggregate, UsageQuery, UsageRow, report};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Paging, Routes};
use crate::App;
use crate::extract::{Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(usage)).routes(routes!(ledger))
}

/// Tokens and cost over time, and by role, model, provider and World.
#[utoipa::path(get, path = "/bots/{bot}/usage", params(UsageQuery), responses((status = 200, body = UsageAggregate)))]
async fn usage(
    State(app): State<App>,
    Path(bot): Path<String>,
    Query(query): Query<UsageQuery>,
) -> Answer<Json<UsageAggregate>> {
    let core = &app.runtime.bot(&bot)?.core;
    Ok(Json(report(core.store(), core.zone(), query).await?))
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

/// Every attempt at a model call. `cause` says what broke the provider's cache.
#[utoipa::path(get, path = "/bots/{bot}/usage/attempts", params(Paging), responses((status = 200, body = Ledger)))]
async fn ledger(State(app): State<App>, Path(bot): Path<String>, Query(paging): Query<Paging>) -> Answer<Json<Ledger>> {
    let rows = app.runtime.bot(&bot)?.core.store().usage_rows(0, Millis::MAX, paging.page()?).await?;
    Ok(Json(Ledger { attempts: rows.into_iter().map(|(id, row)| Attempt { id, row }).collect() }))
}

//! A bot's event history.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use insula_core::{Core, Cursor, Error, ErrorKind, EventFilter, History, parse_bound};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::downloads::download;
use super::paging::limit;
use super::scope::{AllByDefault, MainByDefault, Scope};
use crate::answers::events::{Delivery, Event, Origin};
use crate::app::{App, Routes};
use crate::extract::{Path, Query};
use crate::problem::Answer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_events))
        .routes(routes!(grep_events))
        .routes(routes!(list_events_around))
        .routes(routes!(delete_run_events))
        .routes(routes!(read_attachment))
}

/// Asking for too much is a bad request. 413 is for a body that is too large.
fn bad_query(why: Error) -> Error {
    if why.kind == ErrorKind::Limit { Error::invalid(why.message) } else { why }
}

fn history(scope: &Scope) -> History {
    scope.bot.core().all_history().within(scope.named.clone())
}

/// Bounds are inclusive.
#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
struct Filter {
    from_cursor: Option<Cursor>,
    to_cursor: Option<Cursor>,
    /// ISO 8601. With no offset it is in the bot's zone.
    from_ts: Option<String>,
    /// As `fromTs`. A bare date means the end of that day.
    to_ts: Option<String>,
    sender_key: Option<String>,
    source: Option<String>,
    origin: Option<Origin>,
    #[serde(rename = "type")]
    kind: Option<String>,
    delivery: Option<Delivery>,
    /// 100 by default, and 1000 at most.
    limit: Option<usize>,
}

impl Filter {
    fn read(self, core: &Core) -> Answer<(EventFilter, usize)> {
        let bound = |text: Option<String>, upper| text.map(|text| parse_bound(&text, core.zone(), upper)).transpose();
        let Self { from_cursor, to_cursor, source, origin, kind, delivery, .. } = self;
        let (from_ts, to_ts) = (bound(self.from_ts, false)?, bound(self.to_ts, true)?);
        Ok((
            EventFilter {
                from_cursor,
                to_cursor,
                from_ts,
                to_ts,
                sender: self.sender_key,
                source,
                origin: origin.map(Into::into),
                kind,
                delivery: delivery.map(Into::into),
                ..EventFilter::default()
            },
            limit(self.limit)?,
        ))
    }
}

#[derive(Serialize, ToSchema)]
struct Events {
    events: Vec<Event>,
}

/// The newest events that match, oldest first. For the page before, ask again with `toCursor` below the first.
#[utoipa::path(get, path = "/bots/{bot}/events", params(AllByDefault, Filter), responses((status = 200, body = Events)))]
async fn list_events(Query(filter): Query<Filter>, scope: Scope) -> Answer<Json<Events>> {
    let core = scope.bot.core();
    let (filter, limit) = filter.read(core)?;
    Ok(Json(Events { events: Event::all(history(&scope).range(filter, limit).await?, core.zone()) }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Literal text, in any letter case.
    keyword: String,
    /// Neighbours on each side of a hit, 50 at most. They are of its conversation, and the filter does not apply to them.
    context: Option<usize>,
    /// The newest hits, newest first. For the next page, ask again with `toCursor` below the last.
    newest: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Hit {
    hit_cursor: Cursor,
    events: Vec<Event>,
}

#[derive(Serialize, ToSchema)]
struct Hits {
    hits: Vec<Hit>,
}

/// The oldest events that contain a keyword. For the next page, ask again with `fromCursor` above the last hit.
#[utoipa::path(get, path = "/bots/{bot}/events/grep", params(AllByDefault, Search, Filter), responses((status = 200, body = Hits)))]
async fn grep_events(Query(search): Query<Search>, Query(filter): Query<Filter>, scope: Scope) -> Answer<Json<Hits>> {
    let core = scope.bot.core();
    let (filter, limit) = filter.read(core)?;
    let filter = EventFilter { newest_hits: search.newest == Some(true), ..filter };
    let hits =
        history(&scope).grep(&search.keyword, filter, search.context.unwrap_or(0), limit).await.map_err(bad_query)?;
    Ok(Json(Hits {
        hits: hits
            .into_iter()
            .map(|hit| Hit { hit_cursor: hit.cursor, events: Event::all(hit.events, core.zone()) })
            .collect(),
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Around {
    /// One outside the log means its nearest end.
    cursor: Cursor,
    before: Option<usize>,
    after: Option<usize>,
}

/// An event and its neighbours in its conversation.
#[utoipa::path(get, path = "/bots/{bot}/events/around", params(AllByDefault, Around), responses((status = 200, body = Events)))]
async fn list_events_around(Query(around): Query<Around>, scope: Scope) -> Answer<Json<Events>> {
    let core = scope.bot.core();
    let events = history(&scope)
        .around(around.cursor, around.before.unwrap_or(0), around.after.unwrap_or(0))
        .await
        .map_err(bad_query)?;
    Ok(Json(Events { events: Event::all(events, core.zone()) }))
}

/// Deletes the events stored since the host started, in every conversation. Their cursors are not used again.
#[utoipa::path(delete, path = "/bots/{bot}/events/current-run", responses((status = 204)))]
async fn delete_run_events(State(app): State<App>, Path(bot): Path<String>) -> Answer<StatusCode> {
    app.runtime.bot(&bot).await?.clear_run().await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Handle {
    handle: String,
}

/// An attachment's bytes.
#[utoipa::path(get, path = "/bots/{bot}/attachments/{handle}", params(MainByDefault, Handle), responses((status = 200, content_type = "*/*")))]
async fn read_attachment(Path(path): Path<Handle>, scope: Scope) -> Answer<impl IntoResponse> {
    Ok(download(scope.bot.core().attachment_in(&scope.id(), &path.handle).await?))
}

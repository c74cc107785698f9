//! What the host has done, and what it keeps.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use insula_core::{Millis, parse_bound, past_deadline};
use insula_runtime::{DataKind, DataSize, Listed, LogLine, LogQuery, Run};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::anonymity::hide_guests;
use super::paging::{Older, limit};
use crate::answers::alarms::Alarm;
use crate::answers::mirror::each;
use crate::answers::mounts::Incident;
use crate::answers::status::Status;
use crate::app::{App, Routes};
use crate::extract::{Path, Query};
use crate::problem::Answer;

/// A bot whose database fails is the one that the report is needed for.
const STATUS_WITHIN: Duration = Duration::from_secs(2);
pub const EXPORTED_LINES: usize = 1000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_logs, clear_logs))
        .routes(routes!(list_runs))
        .routes(routes!(export_diagnostics))
        .routes(routes!(get_bot_storage))
        .routes(routes!(clear_bot_storage))
}

#[derive(Serialize, ToSchema)]
struct Log {
    lines: Vec<LogLine>,
}

/// The newest lines of the log that match, oldest first.
#[utoipa::path(get, path = "/logs", params(LogQuery), responses((status = 200, body = Log)))]
async fn list_logs(State(app): State<App>, Query(query): Query<LogQuery>) -> Answer<Json<Log>> {
    let limit = limit(query.limit)?;
    Ok(Json(Log { lines: app.runtime.logs().read(query, limit).await? }))
}

#[derive(Serialize, ToSchema)]
struct Runs {
    current: String,
    runs: Vec<Run>,
}

/// The host's last 200 lifetimes, newest first.
#[utoipa::path(get, path = "/runs", responses((status = 200, body = Runs)))]
async fn list_runs(State(app): State<App>) -> Json<Runs> {
    let logs = app.runtime.logs();
    Json(Runs { current: logs.run.to_string(), runs: logs.runs() })
}

/// Deletes the log's files.
#[utoipa::path(delete, path = "/logs", responses((status = 204)))]
async fn clear_logs(State(app): State<App>) -> StatusCode {
    app.runtime.logs().clear();
    StatusCode::NO_CONTENT
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Stored {
    data: Vec<DataSize>,
    /// The host's log, which all bots share.
    log_bytes: u64,
}

/// How much of each kind of data a bot has.
#[utoipa::path(get, path = "/bots/{bot}/storage", responses((status = 200, body = Stored)))]
async fn get_bot_storage(State(app): State<App>, Path(bot): Path<String>) -> Answer<Json<Stored>> {
    Ok(Json(Stored { data: app.runtime.bot(&bot).await?.data_sizes().await?, log_bytes: app.runtime.logs().bytes() }))
}

#[derive(Serialize, ToSchema)]
struct Deleted {
    deleted: u64,
}

/// Deletes data of one kind, in every conversation. Waiting events, sessions and their attachments stay.
#[utoipa::path(delete, path = "/bots/{bot}/storage/{kind}", params(("bot" = String, Path), ("kind" = DataKind, Path), Older), responses((status = 200, body = Deleted)))]
async fn clear_bot_storage(
    State(app): State<App>,
    Path((bot, kind)): Path<(String, DataKind)>,
    Query(older): Query<Older>,
) -> Answer<Json<Deleted>> {
    let bot = app.runtime.bot(&bot).await?;
    let before = older.before.map(|text| parse_bound(&text, bot.core().zone(), false)).transpose()?;
    Ok(Json(Deleted { deleted: bot.delete_before(kind, before.unwrap_or(Millis::MAX)).await? }))
}

/// Settings, health and the newest 1000 lines of the log, with secrets masked, for a report of a fault.
///
/// It has no events, transcript or Memory, though a plugin's line in the log can quote those. Lines about guests'
/// conversations are left out, their ids are hidden, and no bot is woken.
#[utoipa::path(get, path = "/diagnostics", responses((status = 200, body = Object)))]
async fn export_diagnostics(State(app): State<App>) -> Answer<Json<Value>> {
    let (runtime, mut bots, mut worlds) = (&app.runtime, Vec::new(), BTreeSet::new());
    for (name, bot) in runtime.bots() {
        let bot = match bot {
            Ok(Listed::Awake(bot)) => bot,
            Ok(Listed::Asleep(bot)) => {
                worlds.extend(bot.worlds());
                bots.push(json!({ "name": name, "provider": bot.provider(), "asleep": true, "wakeAt": bot.wake_at() }));
                continue;
            }
            Err(why) => {
                bots.push(json!({ "name": name, "error": why.message }));
                continue;
            }
        };
        worlds.extend(bot.mount_states().into_iter().map(|(id, _)| id));
        let mounts = bot.world(insula_core::PERSONA).into_iter().chain(bot.worlds()).map(|mount| {
            let incidents: Vec<Incident> = each(mount.incidents);
            json!({ "id": mount.id, "plugin": mount.plugin, "digest": mount.digest, "state": mount.state, "error": mount.error, "incidents": incidents })
        });
        let mounts: Vec<_> = mounts.collect();
        let status = tokio::time::timeout(STATUS_WITHIN, bot.core().status()).await;
        let status = match status.unwrap_or_else(|_| Err(past_deadline(STATUS_WITHIN))) {
            Ok(status) => json!(Status::without_content(status, bot.core().zone())),
            Err(why) => {
                let alarms: Vec<Alarm> = bot.core().alarms().into_iter().map(Alarm::without_guests).collect();
                json!({ "error": why.message, "alarms": alarms })
            }
        };
        let (provider, guests) = (bot.provider(), bot.core().awake_guests().len());
        bots.push(
            json!({ "name": name, "provider": provider, "status": status, "awakeGuests": guests, "mounts": mounts }),
        );
    }
    let mut report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "system": format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        "problems": runtime.problems(),
        "runs": runtime.logs().runs(),
        "settings": Vec::from_iter(runtime.settings_files()),
        "bots": bots,
        "log": runtime.logs().read(LogQuery { without_guests: true, ..LogQuery::default() }, EXPORTED_LINES).await?,
    });
    hide_guests(&mut report, &worlds);
    Ok(Json(runtime.masked(report)))
}

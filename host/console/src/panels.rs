//! Serves plugins' panels under `/panels/TICKET/`.
//!
//! A panel's frame has no origin, so it has no cookie either. Its ticket opens one panel of one World and nothing
//! else, and its content policy lets it load only from below that ticket.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use insula_core::{Blob, Error, limits};
use insula_runtime::BotInUse;
use insula_sandbox::WasmPlugin;
use serde::Deserialize;

use crate::app::App;
use crate::extract::{Path, Text, parse_json};
use crate::headers::header_text;
use crate::hooks::websocket;
use crate::problem::{Answer, Problem};
use crate::strangers::Visit;
use crate::tickets::Ticket;

/// Chromium ignores the content policy's `webrtc`, and takes this.
const NO_WEBRTC: (&str, &str) = ("connection-allowlist", "(response-origin); webrtc=block");

#[derive(Deserialize)]
struct Target {
    ticket: String,
    #[serde(default)]
    rest: String,
}

pub fn routes() -> Router<App> {
    let script = ([(header::CONTENT_TYPE, "text/javascript")], include_str!("panel.js"));
    Router::new()
        .route("/panels/{ticket}/insula.js", get(script))
        .route(
            "/panels/{ticket}/insula/invoke/{rest}",
            post(invoke).layer(DefaultBodyLimit::max(limits::EVENT_TEXT_BYTES)),
        )
        .route("/panels/{ticket}/insula/stream", get(stream))
        .route("/panels/{ticket}/{*rest}", get(asset))
        .layer(axum::middleware::map_response(async |mut response: Response| {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("null"));
            response
        }))
}

/// The plugin runs for as long as its bot is held.
async fn open(app: &App, key: &str) -> Answer<(Ticket, Arc<WasmPlugin>, BotInUse)> {
    let expired = || Error::not_found("this panel has expired; open it again from the console");
    let ticket = app.tickets.find(key).ok_or_else(expired)?;
    let bot = app.runtime.bot(&ticket.bot).await?;
    let plugin = bot.plugin(&ticket.world)?;
    if plugin.manifest().id == ticket.plugin { Ok((ticket, plugin, bot)) } else { Err(expired().into()) }
}

fn confined(key: &str, site: &str, Blob { mime, bytes }: Blob) -> Response {
    // A policy cannot name an IPv6 address. The API refuses a frame with no origin all the same.
    let own = match site.starts_with('[') {
        true => "'self'".into(),
        false => ["http", "https", "ws", "wss"].map(|scheme| format!("{scheme}://{site}/panels/{key}/")).join(" "),
    };
    let policy = format!(
        "sandbox allow-scripts allow-forms; default-src {own} data: blob: 'unsafe-inline' 'wasm-unsafe-eval'; \
         frame-src 'none'; form-action 'none'; base-uri 'none'; frame-ancestors 'self'; webrtc 'block'"
    );
    let mime = HeaderValue::try_from(mime).unwrap_or(HeaderValue::from_static("application/octet-stream"));
    ([(header::CONTENT_TYPE, mime)], [(header::CONTENT_SECURITY_POLICY, policy)], [NO_WEBRTC], bytes).into_response()
}

async fn asset(State(app): State<App>, Path(target): Path<Target>, headers: HeaderMap) -> Answer<Response> {
    // Outside the console's frame, nothing would keep it from going to another site.
    if header_text(&headers, header::HeaderName::from_static("sec-fetch-dest")) == Some("document") {
        return Err(Problem::new(StatusCode::FORBIDDEN, "a panel opens only inside the console"));
    }
    let (Ticket { panel, language, site, .. }, plugin, _awake) = open(&app, &target.ticket).await?;
    Ok(confined(&target.ticket, &site, plugin.panel_asset(panel, target.rest, language).await?))
}

async fn invoke(
    State(app): State<App>,
    Path(target): Path<Target>,
    Extension(visit): Extension<Visit>,
    request: Request,
) -> Answer<Response> {
    let (Ticket { panel, language, site, .. }, plugin, _awake) = open(&app, &target.ticket).await?;
    visit.trust();
    let arguments: serde_json::Value = parse_json(&Text::from_request(request, &app).await?.0)?;
    Ok(confined(&target.ticket, &site, plugin.panel_invoke(panel, target.rest, arguments.to_string(), language).await?))
}

async fn stream(State(app): State<App>, Path(target): Path<Target>, request: Request) -> Answer<Response> {
    let (ticket, plugin, _awake) = open(&app, &target.ticket).await?;
    let handshake = websocket(&mut request.into_parts().0);
    let (agreed, connection) = handshake.ok_or_else(|| Error::invalid("this is for a WebSocket"))?;
    plugin.panel_stream(ticket.panel, connection).await?;
    Ok(agreed)
}

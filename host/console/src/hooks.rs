//! Passes requests under `/hooks/BOT/WORLD` to Worlds that have the `inbound` grant.

use std::time::Duration;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use insula_core::{Error, ErrorKind, PERSONA};
use insula_sandbox::{INBOUND_BODY_BYTES, InboundRequest, Io, accept_key};
use serde::Deserialize;
use tokio::time::timeout;

use crate::App;
use crate::door::{SANDBOX, header_text};
use crate::extract::Path;
use crate::problem::{Answer, Problem};

const READ_BODY_WITHIN: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
pub struct Target {
    bot: String,
    world: String,
    #[serde(default)]
    rest: String,
}

pub async fn answer(State(app): State<App>, Path(target): Path<Target>, request: Request) -> Answer<Response> {
    // The caller is a stranger so far, so it learns nothing of what exists or why it is down.
    let unknown = || Problem::new(StatusCode::NOT_FOUND, "no World takes requests here");
    let plugin =
        app.runtime.bot(&target.bot).and_then(|bot| bot.plugin(&target.world)).map_err(|why| match why.kind {
            ErrorKind::Unavailable => {
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, "this World is not running; try again later")
            }
            _ => unknown(),
        })?;
    let (mut parts, body) = request.into_parts();
    let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    let headers: Vec<_> = parts.headers.iter().map(as_text).collect();
    match plugin.admit(&headers) {
        Ok(()) if target.world != PERSONA => {}
        Err(why) if why.kind == ErrorKind::Denied => return Err(Problem::new(StatusCode::UNAUTHORIZED, why.message)),
        _ => return Err(unknown()),
    }

    let too_slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within a minute");
    let too_long = |_| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is cut short or over {INBOUND_BODY_BYTES} bytes"))
    };
    let body =
        timeout(READ_BODY_WITHIN, to_bytes(body, INBOUND_BODY_BYTES)).await.map_err(too_slow)?.map_err(too_long)?;

    let request = InboundRequest {
        method: parts.method.to_string(),
        path: format!("/{}", target.rest),
        query: parts.uri.query().unwrap_or_default().into(),
        headers,
        body: body.into(),
    };
    // Only now is a signature checked, and a wrong one is a failure to sign in like any other.
    let refusal = |why: Error| {
        if why.kind == ErrorKind::Denied { Problem::new(StatusCode::UNAUTHORIZED, why.message) } else { why.into() }
    };
    let key = header_text(&parts.headers, header::SEC_WEBSOCKET_KEY).map(|key| accept_key(key.as_bytes()));
    if let Some((accept, upgrade)) = key.zip(parts.extensions.remove::<OnUpgrade>()) {
        let connection = async { Some(Box::new(TokioIo::new(upgrade.await.ok()?)) as Box<dyn Io>) };
        plugin.accept(request, connection).await.map_err(refusal)?;
        let agreed =
            [(header::CONNECTION, "Upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_ACCEPT, &accept)];
        return Ok((StatusCode::SWITCHING_PROTOCOLS, agreed).into_response());
    }
    let response = plugin.answer(request).await.map_err(refusal)?;

    let status = StatusCode::from_u16(response.status).ok().filter(|status| (200..600).contains(&status.as_u16()));
    let status =
        status.ok_or_else(|| Problem::new(StatusCode::BAD_GATEWAY, "the World answered with no valid status"))?;
    let valid =
        |(name, value): (String, String)| Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?));
    let headers: HeaderMap = response.headers.into_iter().filter_map(valid).collect();
    Ok((status, headers, SANDBOX, response.body).into_response())
}

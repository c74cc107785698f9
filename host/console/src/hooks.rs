//! Passes requests under `/hooks/BOT/WORLD` to Worlds that have the `inbound` grant.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use insula_core::{Error, ErrorKind, PERSONA};
use insula_sandbox::{INBOUND_BODY_BYTES, InboundRequest, Io, accept_key};
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::App;
use crate::door::{SANDBOX, header_text};
use crate::extract::{BODY_WITHIN, Path, too_slow};
use crate::problem::{Answer, Problem};

/// For all bodies together, since a signature can only be checked once a stranger's body has been read.
static ROOM: Semaphore = Semaphore::const_new(256 << 20);

async fn read_body(body: Body) -> Answer<(Vec<u8>, Vec<SemaphorePermit<'static>>)> {
    let (mut pieces, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), Vec::new());
    while let Some(piece) = pieces.next().await {
        let piece = piece.ok().filter(|piece| bytes.len() + piece.len() <= INBOUND_BODY_BYTES).ok_or_else(|| {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is cut short or over {INBOUND_BODY_BYTES} bytes"),
            )
        })?;
        let busy = |_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many bodies are being read; try again later");
        room.push(ROOM.try_acquire_many((piece.len() + size_of::<SemaphorePermit>()) as u32).map_err(busy)?);
        bytes.extend(piece);
    }
    Ok((bytes, room))
}

/// If the request is a WebSocket handshake: the response that agrees to it, and the connection that follows.
pub fn websocket(request: &mut Parts) -> Option<(Response, impl Future<Output = Option<Box<dyn Io>>> + use<>)> {
    let accept = accept_key(header_text(&request.headers, header::SEC_WEBSOCKET_KEY)?.as_bytes());
    let upgrade = request.extensions.remove::<OnUpgrade>()?;
    let agreed =
        [(header::CONNECTION, "Upgrade"), (header::UPGRADE, "websocket"), (header::SEC_WEBSOCKET_ACCEPT, &accept)];
    let connection = async { Some(Box::new(TokioIo::new(upgrade.await.ok()?)) as Box<dyn Io>) };
    Some(((StatusCode::SWITCHING_PROTOCOLS, agreed).into_response(), connection))
}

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

    let (body, _room) = timeout(BODY_WITHIN, read_body(body)).await.map_err(too_slow)??;

    let request = InboundRequest {
        method: parts.method.to_string(),
        path: format!("/{}", target.rest),
        query: parts.uri.query().unwrap_or_default().into(),
        headers,
        body,
    };
    // Only now is a signature checked, and a wrong one is a failure to sign in like any other.
    let refusal = |why: Error| {
        if why.kind == ErrorKind::Denied { Problem::new(StatusCode::UNAUTHORIZED, why.message) } else { why.into() }
    };
    if let Some((agreed, connection)) = websocket(&mut parts) {
        plugin.accept(request, connection).await.map_err(refusal)?;
        return Ok(agreed);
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

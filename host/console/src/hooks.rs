//! Passes requests under `/hooks/BOT/WORLD` to Worlds that have the `inbound` grant.

use std::time::Duration;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::{FutureExt, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use insula_core::{Error, ErrorKind};
use insula_sandbox::{Admission, INBOUND_BODY_BYTES, InboundRequest, Io, accept_key};
use serde::Deserialize;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::extract::{BODY_WITHIN, Path, too_slow};
use crate::headers::{SANDBOX, header_text};
use crate::problem::{Answer, Problem};
use crate::strangers::{Refusal, Visit};

/// For the bodies of senders who have shown a credential.
static ROOM: Semaphore = Semaphore::const_new(256 << 20);
/// For those that Worlds with no credential are answering.
static OPEN_ROOM: Semaphore = Semaphore::const_new(STRANGERS_BYTES);
/// For those that strangers are still sending, since a signature can only be checked at the end.
const STRANGERS_BYTES: usize = 64 << 20;
/// A request waits this long for a bot that is starting or waking, since senders such as GitHub do not try again.
const START_WITHIN: Duration = Duration::from_secs(30);

fn busy() -> Problem {
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many bodies are being read; try again later")
}

fn take(room: &'static Semaphore, bytes: usize) -> Answer<SemaphorePermit<'static>> {
    room.try_acquire_many(bytes as u32).map_err(|_| busy())
}

async fn read_body(body: Body, mut make_room: impl FnMut(usize) -> Answer<()>) -> Answer<Vec<u8>> {
    let (mut pieces, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(piece) = pieces.next().await {
        let piece = piece.ok().filter(|piece| bytes.len() + piece.len() <= INBOUND_BODY_BYTES).ok_or_else(|| {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is cut short or over {INBOUND_BODY_BYTES} bytes"),
            )
        })?;
        make_room(piece.len())?;
        bytes.extend_from_slice(&piece);
    }
    Ok(bytes)
}

async fn read_senders_body(body: Body) -> Answer<Vec<u8>> {
    let mut room = take(&ROOM, 0)?;
    let make_room = move |bytes: usize| take(&ROOM, bytes).map(|more| room.merge(more));
    timeout(BODY_WITHIN, read_body(body, make_room)).await.map_err(too_slow)?
}

/// Bodies that stall give way to those that come after them.
async fn read_strangers_body(app: &App, visit: &Visit, body: Body) -> Answer<Vec<u8>> {
    let (crowd, evicted) = (&app.unverified_bodies, CancellationToken::new());
    let place = crowd.join(visit.peer, 0, &evicted);
    let make_room = |bytes: usize| {
        place.grow(bytes);
        while crowd.weight() > STRANGERS_BYTES
            && let Some(peer) = crowd.evict(Duration::ZERO)
        {
            app.refusals.note(Refusal::Body, format!("from {peer}"));
        }
        if evicted.is_cancelled() { Err(busy()) } else { Ok(()) }
    };
    let read = evicted.run_until_cancelled(timeout(BODY_WITHIN, read_body(body, make_room))).await;
    read.ok_or_else(busy)?.map_err(too_slow)?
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

fn not_running() -> Problem {
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "this World is not running; try again later")
}

/// The caller may be a stranger, so it learns nothing of what exists or why it is down.
fn vague(why: Error) -> Problem {
    match why.kind {
        ErrorKind::Unavailable => not_running(),
        _ => Problem::new(StatusCode::NOT_FOUND, "no World takes requests here"),
    }
}

async fn admit(
    app: &App,
    target: &Target,
    caller: &str,
    headers: &[(String, String)],
    body: Option<&[u8]>,
) -> Answer<Admission> {
    let admitting = timeout(START_WITHIN, app.runtime.admit(&target.bot, &target.world, headers, body));
    admitting.await.map_err(|_| not_running())?.map_err(|why| {
        if why.kind != ErrorKind::Denied {
            return vague(why);
        }
        app.refusals.note(Refusal::HookCredential, format!("for {}/{}, from {caller}", target.bot, target.world));
        Problem::new(StatusCode::UNAUTHORIZED, why.message)
    })
}

pub async fn answer(
    State(app): State<App>,
    Path(target): Path<Target>,
    Extension(visit): Extension<Visit>,
    request: Request,
) -> Answer<Response> {
    let _then_503 = timeout(START_WITHIN, app.runtime.until_started(&target.bot)).await;
    let (mut parts, body) = request.into_parts();
    let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into())
    };
    let headers: Vec<_> = parts.headers.iter().map(as_text).collect();
    let caller = visit.caller(&parts.headers);
    let body = if admit(&app, &target, &caller, &headers, None).await? == Admission::Bearer {
        visit.trust();
        read_senders_body(body).await?
    } else {
        read_strangers_body(&app, &visit, body).await?
    };
    let _room = if admit(&app, &target, &caller, &headers, Some(&body)).await? == Admission::Open {
        take(&OPEN_ROOM, body.len())?
    } else {
        visit.trust();
        take(&ROOM, body.len())?
    };
    // Only now, so that neither a wrong credential nor a body that never ends wakes a bot.
    let bot = timeout(START_WITHIN, app.runtime.bot(&target.bot)).await.map_err(|_| not_running())?.map_err(vague)?;
    let plugin = bot.plugin(&target.world).map_err(vague)?;

    let request = InboundRequest {
        method: parts.method.to_string(),
        path: format!("/{}", target.rest),
        query: parts.uri.query().unwrap_or_default().into(),
        headers,
        body,
    };
    // The secret may have changed while the request waited.
    let refusal = |why: Error| {
        if why.kind == ErrorKind::Denied { Problem::new(StatusCode::UNAUTHORIZED, why.message) } else { why.into() }
    };
    if let Some((agreed, connection)) = websocket(&mut parts) {
        let hold = bot.into_hold();
        plugin.accept(request, connection.inspect(move |_| drop(hold))).await.map_err(refusal)?;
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

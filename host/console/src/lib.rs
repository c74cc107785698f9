//! The HTTP side of the host: the API, the web app that uses it, and the Worlds' hooks.

mod api;
mod assets;
mod door;
mod extract;
mod hooks;
mod listener;
mod panels;
mod problem;
mod strangers;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use insula_core::Error;
use insula_runtime::Runtime;
use secrecy::SecretString;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::door::Door;
use crate::problem::Problem;
use crate::strangers::{Crowd, Refusals};

/// Room for a chat line with an attachment of the largest size, in base64.
const BODY_BYTES: usize = 48 << 20;

#[derive(Clone)]
struct App {
    runtime: Arc<Runtime>,
    door: Arc<Door>,
    panels: Arc<panels::Tickets>,
    refusals: Refusals,
    /// The bodies under `/hooks` that are being read before any credential has been checked.
    unverified_bodies: Crowd,
    closing: CancellationToken,
}

/// The OpenAPI document, as JSON.
pub fn openapi() -> String {
    api::document()
}

/// Serves until `closing` is cancelled and the requests under way are answered. `for_hooks` serves nothing but those.
pub async fn serve(
    listener: TcpListener,
    for_hooks: Option<TcpListener>,
    runtime: Arc<Runtime>,
    token: SecretString,
    closing: CancellationToken,
) -> std::io::Result<()> {
    let door = Arc::new(Door::new(token, listener.local_addr()?.port()));
    let (panels, refusals, unverified_bodies) = Default::default();
    let app = App { runtime, door, panels, refusals, unverified_bodies, closing: closing.clone() };
    let hooks = Router::new()
        .route("/hooks/{bot}/{world}", any(hooks::answer))
        .route("/hooks/{bot}/{world}/", any(hooks::answer))
        .route("/hooks/{bot}/{world}/{*rest}", any(hooks::answer))
        .route("/healthz", get(health));
    let console = api::router(&app)
        .fallback(assets::serve)
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), door::check_site))
        .merge(panels::routes())
        .merge(hooks.clone());
    let served = [(listener, console)].into_iter().chain(for_hooks.zip(Some(hooks))).map(|(listener, routes)| {
        let routes =
            routes.layer(middleware::from_fn(finish_even_if_abandoned)).layer(middleware::map_response(door::harden));
        listener::serve(listener, routes.with_state(app.clone()), app.refusals.clone(), closing.clone())
    });
    futures::future::join_all(served).await;
    Ok(())
}

async fn health(State(app): State<App>) -> (StatusCode, &'static str) {
    if app.runtime.is_up() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "starting\n") }
}

/// Cancelled once the client has hung up, for the routes whose work is then of no use.
#[derive(Clone)]
struct Abandoned(CancellationToken);

/// A client that hangs up must not leave a mount half done or a plugin in mid-call.
async fn finish_even_if_abandoned(mut request: Request, next: Next) -> Response {
    let abandoned = CancellationToken::new();
    request.extensions_mut().insert(Abandoned(abandoned.clone()));
    let _cancel_when_dropped = abandoned.drop_guard();
    let answered = tokio::spawn(next.run(request)).await;
    answered.unwrap_or_else(|_| {
        Problem::from(Error::failed("the host failed while answering; see its log")).into_response()
    })
}

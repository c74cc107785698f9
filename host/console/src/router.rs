//! What each listener serves.

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Router, middleware};

use crate::abandonment::finish_even_if_abandoned;
use crate::app::App;
use crate::{api, assets, guards, headers, hooks, panels};

/// Room for a chat line with an attachment of the largest size, in base64.
pub const BODY_BYTES: usize = 48 << 20;

pub fn everything(app: &App) -> Router {
    let routes = api::router(app)
        .fallback(assets::serve)
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(middleware::from_fn_with_state(app.clone(), guards::check_site))
        .merge(panels::routes())
        .merge(hook_routes());
    finish(routes, app)
}

pub fn only_hooks(app: &App) -> Router {
    finish(hook_routes(), app)
}

fn hook_routes() -> Router<App> {
    Router::new()
        .route("/hooks/{bot}/{world}", any(hooks::answer))
        .route("/hooks/{bot}/{world}/", any(hooks::answer))
        .route("/hooks/{bot}/{world}/{*rest}", any(hooks::answer))
        .route("/healthz", get(health))
}

fn finish(routes: Router<App>, app: &App) -> Router {
    routes
        .layer(middleware::from_fn(finish_even_if_abandoned))
        .layer(middleware::map_response(headers::harden))
        .with_state(app.clone())
}

async fn health(State(app): State<App>) -> (StatusCode, &'static str) {
    if app.runtime.is_up() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "starting\n") }
}

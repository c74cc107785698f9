//! Everything under `/api/v1`. The OpenAPI document is made from the same declarations as the routes.

mod anonymity;
mod bots;
mod conversations;
mod declared;
mod diagnostics;
mod downloads;
mod events;
mod host;
mod limits;
mod masking;
mod memory;
mod metrics;
mod pages;
mod paging;
mod plugins;
mod prompts;
mod providers;
mod requests;
mod scope;
mod session;
mod settings;
mod steering;
mod stream;
mod translations;
mod usage;
mod world_view;
mod worlds;

use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::routing::get;
use axum::{Router, middleware};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};

use crate::app::{App, Routes};
use crate::guards;
use crate::problem::Problem;

const PREFIX: &str = "/api/v1";
pub const SIGN_IN_BYTES: usize = 4096;

#[derive(OpenApi)]
#[openapi(
    info(title = "Insula", version = "1", description = "Runs and watches the bots of one Insula host.", license(name = "MIT")),
    servers((url = "/api/v1")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct Document;

fn guarded() -> Routes {
    let reporting = |routes: Routes| routes.layer(middleware::map_response(masking::reports));
    let parts = [
        reporting(bots::routes()),
        conversations::routes(),
        diagnostics::routes(),
        events::routes(),
        reporting(host::routes()),
        memory::routes(),
        metrics::routes(),
        pages::routes(),
        reporting(plugins::routes()),
        prompts::routes(),
        reporting(providers::routes()),
        requests::routes(),
        session::routes(),
        settings::routes(),
        reporting(steering::routes()),
        stream::routes(),
        translations::routes(),
        usage::routes(),
        reporting(worlds::routes()),
    ];
    parts.into_iter().fold(Routes::with_openapi(Document::openapi()), Routes::merge)
}

pub fn document() -> String {
    let mut document = guarded().merge(host::sign_in_routes()).into_openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure =
        ResponseBuilder::new().description("What went wrong.").content("application/problem+json", problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
    document.extensions = Some([("x-limits", limits::described())].into_iter().collect());
    document.to_pretty_json().unwrap_or_default()
}

pub fn router(app: &App) -> Router<App> {
    let wrong_method = async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    let sign_in = declared::strict(PREFIX, host::sign_in_routes()).layer(DefaultBodyLimit::max(SIGN_IN_BYTES));
    let api = declared::strict(PREFIX, guarded())
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], document())))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them")
        })
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::map_response(masking::problems))
        .layer(middleware::from_fn_with_state(app.clone(), guards::require_token))
        .merge(sign_in.method_not_allowed_fallback(wrong_method));
    let scraped = get(metrics::get_metrics).layer(middleware::from_fn_with_state(app.clone(), guards::require_token));
    Router::new().nest(PREFIX, api).route("/metrics", scraped)
}

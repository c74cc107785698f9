//! Everything under `/api/v1`. The OpenAPI document is made from the same declarations as the routes.

mod bots;
mod declared;
mod diagnostics;
mod events;
mod host;
mod masking;
mod memory;
mod metrics;
mod pages;
mod plugins;
mod prompts;
mod providers;
mod requests;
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
use insula_core::{Page, limits};
use serde::Deserialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use crate::problem::{Answer, Problem};
use crate::{App, door};

const PREFIX: &str = "/api/v1";
const SIGN_IN_BYTES: usize = 4096;
const USUAL_LIMIT: usize = 100;

type Routes = OpenApiRouter<App>;

#[derive(OpenApi)]
#[openapi(
    info(title = "Insula", version = "1", description = "Runs and watches the bots of one Insula host.", license(name = "MIT")),
    servers((url = "/api/v1")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct Document;

/// With `after`, the oldest rows after that id. Otherwise the newest. Ascending either way.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// Only ids below this.
    before: Option<u64>,
    /// Only ids above this.
    after: Option<u64>,
    /// 100 by default, and 1000 at most.
    limit: Option<usize>,
}

fn limit(asked: Option<usize>) -> Answer<usize> {
    match asked.unwrap_or(USUAL_LIMIT) {
        limit @ ..=limits::QUERY_EVENTS => Ok(limit),
        _ => Err(Problem::new(
            StatusCode::BAD_REQUEST,
            format!("`limit` can be {} at most; ask page by page", limits::QUERY_EVENTS),
        )),
    }
}

impl Paging {
    fn page(&self) -> Answer<Page> {
        Ok(Page { before: self.before, after: self.after, limit: limit(self.limit)? })
    }
}

fn guarded() -> Routes {
    let reporting = |routes: Routes| routes.layer(middleware::map_response(masking::reports));
    let parts = [
        reporting(bots::routes()),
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
    document.to_pretty_json().unwrap_or_default()
}

pub fn router(app: &App) -> Router<App> {
    let wrong_method = async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method");
    let sign_in = declared::strict(host::sign_in_routes()).layer(DefaultBodyLimit::max(SIGN_IN_BYTES));
    let api = declared::strict(guarded())
        .route("/openapi.json", get(async || ([(header::CONTENT_TYPE, "application/json")], document())))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them")
        })
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::map_response(masking::problems))
        .layer(middleware::from_fn_with_state(app.clone(), door::require_token))
        .merge(sign_in.method_not_allowed_fallback(wrong_method));
    let scraped = get(metrics::get_metrics).layer(middleware::from_fn_with_state(app.clone(), door::require_token));
    Router::new().nest(PREFIX, api).route("/metrics", scraped)
}

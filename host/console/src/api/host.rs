//! The host itself: signing in, its places, and its secrets.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::extract::{Body, Path};
use crate::problem::{Answer, Problem};
use crate::strangers::{Refusal, Visit};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_host)).routes(routes!(list_secrets)).routes(routes!(set_secret, remove_secret))
}

pub fn sign_in_routes() -> Routes {
    Routes::new().routes(routes!(sign_in, sign_out))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    token: String,
}

/// Trades the token for the console's session cookie.
#[utoipa::path(post, path = "/session", request_body = SignIn, responses((status = 204)), security(()))]
async fn sign_in(
    State(app): State<App>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    Body(body): Body<SignIn>,
) -> Answer<impl IntoResponse> {
    let Some(cookie) = app.door.sign_in(&body.token, &headers) else {
        app.refusals.note(Refusal::Token, format!("at sign-in, from {}", visit.caller(&headers)));
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "that is not the token; it is in the file `token` in the home",
        ));
    };
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]))
}

/// Removes the session cookie from this browser, and closes the panels that are open.
#[utoipa::path(delete, path = "/session", responses((status = 204)), security(()))]
async fn sign_out(State(app): State<App>, headers: HeaderMap) -> impl IntoResponse {
    if app.door.admits(&headers) {
        app.tickets.revoke_all();
    }
    (StatusCode::NO_CONTENT, [(header::SET_COOKIE, app.door.sign_out(&headers))])
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct HostInfo {
    version: &'static str,
    home: String,
    plugins_dir: String,
    /// Edits to settings that could not be applied, and bots that could not start.
    problems: Vec<String>,
    /// What each of `problems` is about: `insula.toml`, `secrets.env`, or `bots/NAME/` with one of `provider`,
    /// `persona`, `batching` or nothing after it.
    problem_topics: Vec<String>,
}

/// The host's version, places and problems.
#[utoipa::path(get, path = "/host", responses((status = 200, body = HostInfo)))]
async fn get_host(State(app): State<App>) -> Json<HostInfo> {
    let home = app.runtime.home();
    let (problem_topics, problems) = app.runtime.problems_by_topic().into_iter().unzip();
    Json(HostInfo {
        version: env!("CARGO_PKG_VERSION"),
        home: home.path().display().to_string(),
        plugins_dir: home.plugins().display().to_string(),
        problems,
        problem_topics,
    })
}

#[derive(Serialize, ToSchema)]
struct SecretNames {
    secrets: Vec<String>,
}

/// The names of the secrets. No route gives their values.
#[utoipa::path(get, path = "/secrets", responses((status = 200, body = SecretNames)))]
async fn list_secrets(State(app): State<App>) -> Json<SecretNames> {
    Json(SecretNames { secrets: app.runtime.secret_names() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SecretValue {
    value: String,
}

/// Sets a secret.
#[utoipa::path(put, path = "/secrets/{name}", request_body = SecretValue, responses((status = 200, body = SecretNames)))]
async fn set_secret(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(body): Body<SecretValue>,
) -> Answer<Json<SecretNames>> {
    app.runtime.set_secret(&name, Some(body.value.into())).await?;
    Ok(list_secrets(State(app)).await)
}

/// Removes a secret.
#[utoipa::path(delete, path = "/secrets/{name}", responses((status = 200, body = SecretNames)))]
async fn remove_secret(State(app): State<App>, Path(name): Path<String>) -> Answer<Json<SecretNames>> {
    app.runtime.set_secret(&name, None).await?;
    Ok(list_secrets(State(app)).await)
}

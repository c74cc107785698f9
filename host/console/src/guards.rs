//! Who gets in: with a credential, under a name of ours, from no other site.

use std::net::IpAddr;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::app::App;
use crate::headers::header_text;
use crate::problem::{Answer, Problem};
use crate::strangers::{Refusal, Visit};

pub async fn require_token(
    State(app): State<App>,
    Extension(visit): Extension<Visit>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if !app.door.admits(request.headers()) {
        // A browser that has not signed in yet sends none, which is no news.
        if request.headers().contains_key(header::AUTHORIZATION) {
            app.refusals.note(Refusal::Token, format!("at the API, from {}", visit.caller(request.headers())));
        }
        let detail =
            "send the content of the file `token` in the home as `Authorization: Bearer`, or sign in to the console";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, detail));
    }
    visit.trust();
    Ok(next.run(request).await)
}

/// A page elsewhere can point a name of its own at this machine, or simply send it requests. Both are refused.
pub async fn check_site(
    State(app): State<App>,
    Extension(visit): Extension<Visit>,
    request: Request,
    next: Next,
) -> Answer<Response> {
    if let Err(problem) = refuse_other_sites(&app, request.headers()) {
        app.refusals.note(Refusal::Site, format!("from {}", visit.caller(request.headers())));
        return Err(problem);
    }
    Ok(next.run(request).await)
}

fn refuse_other_sites(app: &App, headers: &HeaderMap) -> Answer<()> {
    let host = header_text(headers, header::HOST).unwrap_or_default();
    let name = host.parse::<Authority>().map(|authority| authority.host().to_ascii_lowercase()).unwrap_or_default();
    let is_allowed = |name: &str| app.runtime.allowed_hosts().iter().any(|allowed| allowed.eq_ignore_ascii_case(name));
    if name != "localhost" && name.trim_matches(['[', ']']).parse::<IpAddr>().is_err() && !is_allowed(&name) {
        let detail =
            format!("the console is not served under the name {name:?}; add it to `allowed_hosts` in insula.toml");
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    if let Some(origin) = headers.get(header::ORIGIN) {
        let site = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map_or("", |(_, site)| site);
        // Behind a proxy that rewrites `Host`, the origin is the name that the operator has allowed.
        if !site.eq_ignore_ascii_case(host) && !is_allowed(site) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
        }
    }
    Ok(())
}

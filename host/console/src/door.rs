//! Who gets in: the token or a session made from it, under a name of ours, from no other site.

use std::net::IpAddr;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::App;
use crate::problem::{Answer, Problem};
use crate::strangers::{Refusal, Visit};

const SESSION_SECONDS: u32 = 30 * 24 * 3600;
const CONSOLE_POLICY: &str = "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// For content that a plugin or a sender made: no script runs, and the page has no origin.
pub const SANDBOX: [(HeaderName, &str); 1] = [(header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'")];

pub struct Door {
    token: SecretString,
    /// Made from the token, so that it outlives a restart and ends when the token is replaced.
    session: SecretString,
    /// Cookies are shared between ports, so two hosts on one machine need two names.
    cookie: String,
}

fn same(secret: &SecretString, presented: &str) -> bool {
    Sha256::digest(secret.expose_secret()).ct_eq(&Sha256::digest(presented.trim())).into()
}

pub fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// The host itself speaks plain HTTP. A browser's `Origin` tells of TLS even if the proxy adds no header.
fn is_behind_tls(headers: &HeaderMap) -> bool {
    let mut names = [header::ORIGIN, HeaderName::from_static("x-forwarded-proto")].into_iter();
    names.any(|name| header_text(headers, name).is_some_and(|value| value.starts_with("https")))
}

impl Door {
    pub fn new(token: SecretString, port: u16) -> Self {
        let session =
            hex::encode(Sha256::new().chain_update("insula session\0").chain_update(token.expose_secret()).finalize());
        insula_masking::remember(token.expose_secret());
        insula_masking::remember(&session);
        Self { token, session: session.into(), cookie: format!("insula_{port}") }
    }

    /// The `Set-Cookie` value that starts a session, if the token is right. Wrong ones never close the door, since a
    /// stranger could then keep the operator out. It is the token's length that defeats guessing.
    pub fn sign_in(&self, token: &str, headers: &HeaderMap) -> Option<String> {
        same(&self.token, &insula_masking::unwrap_pasted(token))
            .then(|| self.set_cookie(self.session.expose_secret(), SESSION_SECONDS, headers))
    }

    pub fn sign_out(&self, headers: &HeaderMap) -> String {
        self.set_cookie("", 0, headers)
    }

    fn set_cookie(&self, value: &str, seconds: u32, headers: &HeaderMap) -> String {
        let secure = if is_behind_tls(headers) { "; Secure" } else { "" };
        format!("{}={value}; Path=/api; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}", self.cookie)
    }

    pub fn admits(&self, headers: &HeaderMap) -> bool {
        if let Some((scheme, token)) =
            header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '))
            && scheme.eq_ignore_ascii_case("bearer")
        {
            return same(&self.token, token);
        }
        let cookies = headers.get_all(header::COOKIE).iter().filter_map(|value| value.to_str().ok());
        let mut cookies = cookies.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        cookies.any(|(name, value)| name == self.cookie && same(&self.session, value))
    }
}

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

pub async fn harden(mut response: Response) -> Response {
    let defaults = [
        (header::CONTENT_SECURITY_POLICY, CONSOLE_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

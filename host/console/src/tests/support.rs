use std::fs::File;
use std::net::Ipv4Addr;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use insula_runtime::{Home, Logs, Mode, Runtime};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::app::App;
use crate::door::Door;
use crate::router;
use crate::strangers::{Crowd, Visit};

/// As a browser would name the host. Nothing listens there.
pub const SITE: &str = "127.0.0.1:7788";

pub struct Console {
    pub token: String,
    pub bearer: String,
    pub home: TempDir,
    app: App,
    routes: Router,
    _claim: File,
}

#[derive(Debug)]
pub struct Reply {
    asked: String,
    pub status: u16,
    headers: HeaderMap,
    /// Null unless it is JSON.
    pub body: Value,
}

pub fn description() -> Value {
    serde_json::from_str(&crate::openapi()).unwrap()
}

/// Each method and path that the API describes, with `main` for every parameter.
pub fn operations() -> Vec<(String, String)> {
    let mut all = Vec::new();
    for (path, methods) in description()["paths"].as_object().unwrap() {
        let parts: Vec<_> = path.split('/').map(|part| if part.starts_with('{') { "main" } else { part }).collect();
        all.extend(methods.as_object().unwrap().keys().map(|method| (method.to_uppercase(), parts.join("/"))));
    }
    assert!(all.len() > 60, "{all:?}");
    all
}

impl Console {
    pub async fn open() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let home = Home::at(directory.path()).unwrap();
        let (claim, secret, logs) = (home.claim().unwrap(), home.token().unwrap(), Logs::new(&home).unwrap());
        let runtime = Runtime::start(home, &[], Mode::Serve, Vec::new(), logs).await.unwrap();
        let token = secret.expose_secret().to_owned();
        let app = App::new(runtime, Door::new(secret, 7788), CancellationToken::new());
        let routes = router::everything(&app);
        Self { bearer: format!("Bearer {token}"), token, home: directory, app, routes, _claim: claim }
    }

    /// As it is at `hooks_listen`.
    pub fn only_hooks(self) -> Self {
        Self { routes: router::only_hooks(&self.app), ..self }
    }

    /// With no headers but these, and `Host` if they lack it.
    pub async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let visit = Visit::begin(Ipv4Addr::LOCALHOST.into(), &Crowd::default());
        let mut request = Request::builder().method(method).uri(path).extension(visit);
        let host = headers.iter().all(|(name, _)| *name != "host").then_some(("host", SITE));
        for (name, value) in headers.iter().copied().chain(host) {
            request = request.header(name, value);
        }
        let request = request.body(Body::from(body.to_owned())).unwrap();
        let (parts, body) = self.routes.clone().oneshot(request).await.unwrap().into_parts();
        let body = serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap_or_default();
        Reply {
            asked: format!("{method} {path} {headers:?}"),
            status: parts.status.as_u16(),
            headers: parts.headers,
            body,
        }
    }

    /// To a route of the API, with the token.
    pub async fn api(&self, method: &str, route: &str, body: &str) -> Reply {
        self.send(method, &format!("/api/v1{route}"), &[("authorization", &self.bearer)], body).await
    }

    pub async fn list_bots(&self, headers: &[(&str, &str)]) -> Reply {
        self.send("GET", "/api/v1/bots", headers, "").await
    }

    pub async fn sign_in(&self, token: &str, headers: &[(&str, &str)]) -> Reply {
        self.send("POST", "/api/v1/session", headers, &json!({ "token": token }).to_string()).await
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// It is a problem document with this status, and its detail holds this text.
    #[track_caller]
    pub fn is_problem(&self, status: u16, part: &str) {
        let (asked, detail) = (&self.asked, self.body["detail"].as_str().unwrap_or_default());
        assert_eq!((self.status, &self.body["status"]), (status, &json!(status)), "{asked}: {detail}");
        assert_eq!(self.header("content-type"), "application/problem+json", "{asked}");
        assert!(!detail.is_empty() && detail.contains(part), "{asked}: {detail:?} lacks {part:?}");
    }
}

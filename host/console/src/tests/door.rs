//! Who gets in.

use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::support::{Console, SITE, operations};

#[tokio::test]
async fn every_route_but_sign_in_is_refused_without_the_token() {
    let console = Console::open().await;
    let described = operations().into_iter().filter(|(_, route)| route != "/session");
    let described = described.map(|(method, route)| (method, format!("/api/v1{route}")));
    let others = ["/api/v1/openapi.json", "/metrics"].map(|path| ("GET".to_owned(), path.to_owned()));
    for (method, path) in described.chain(others) {
        let reply = console.send(&method, &path, &[], "").await;
        reply.is_problem(401, "token");
        assert_eq!(reply.header("www-authenticate"), "Bearer", "{method} {path}");
    }
}

#[tokio::test]
async fn only_the_whole_token_is_taken_and_not_from_the_address() {
    let console = Console::open().await;
    let (bearer, token) = (console.bearer.as_str(), console.token.as_str());
    assert_eq!(console.list_bots(&[("authorization", bearer)]).await.status, 200);
    for wrong in ["Bearer ", &bearer[..bearer.len() - 1], &format!("{bearer}0"), &format!("Basic {token}")] {
        console.list_bots(&[("authorization", wrong)]).await.is_problem(401, "token");
    }
    console.send("GET", &format!("/api/v1/bots?token={token}"), &[], "").await.is_problem(401, "token");
}

#[tokio::test]
async fn the_token_is_traded_for_a_cookie_that_scripts_and_other_sites_cannot_use() {
    let console = Console::open().await;
    let reply = console.sign_in(&console.token, &[]).await;
    let cookie = reply.header("set-cookie");
    assert!(cookie.contains("; HttpOnly") && cookie.contains("; SameSite=Strict"), "{cookie}");
    assert!(!cookie.contains(&console.token));
    let session = cookie.split(';').next().unwrap();
    assert_eq!(console.list_bots(&[("cookie", session)]).await.status, 200);
    console.list_bots(&[("cookie", &format!("{session}0"))]).await.is_problem(401, "token");
}

#[tokio::test]
async fn the_cookie_is_secure_only_behind_tls_as_a_browser_would_drop_it_otherwise() {
    let console = Console::open().await;
    let (plain, tls) = (format!("http://{SITE}"), format!("https://{SITE}"));
    let cases =
        [("origin", plain.as_str(), false), ("origin", tls.as_str(), true), ("x-forwarded-proto", "https", true)];
    for (name, value, is_secure) in cases {
        let reply = console.sign_in(&console.token, &[(name, value)]).await;
        assert_eq!((reply.status, reply.header("set-cookie").contains("; Secure")), (204, is_secure), "{value}");
    }
}

#[tokio::test]
async fn the_right_token_is_taken_after_any_number_of_wrong_ones() {
    let console = Console::open().await;
    for _ in 0..12 {
        console.sign_in("mistyped", &[]).await.is_problem(401, "not the token");
    }
    assert_eq!(console.sign_in(&console.token, &[]).await.status, 204);
    assert_eq!(console.api("GET", "/bots", "").await.status, 200);
}

#[tokio::test]
async fn a_name_that_is_not_its_own_is_refused_until_allowed_hosts_has_it() {
    let console = Console::open().await;
    let under = |name| [("authorization", console.bearer.as_str()), ("host", name)];
    console.list_bots(&under("bots.example")).await.is_problem(403, "allowed_hosts");
    console.send("GET", "/", &under("bots.example"), "").await.is_problem(403, "allowed_hosts");
    for own in ["localhost", "LOCALHOST:80", "[::1]:7788"] {
        assert_eq!(console.list_bots(&under(own)).await.status, 200, "{own}");
    }

    std::fs::write(console.home.path().join("insula.toml"), "allowed_hosts = [\"bots.example\"]\n").unwrap();
    let allowed = async {
        while console.list_bots(&under("bots.example")).await.status != 200 {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(Duration::from_secs(30), allowed).await.expect("the name is allowed");
}

#[tokio::test]
async fn a_request_from_another_site_is_refused_even_with_the_token() {
    let (console, own) = (Console::open().await, format!("http://{SITE}"));
    let from = |origin| [("authorization", console.bearer.as_str()), ("origin", origin)];
    let (path, body, longer) = ("/api/v1/secrets/KEY", r#"{"value": "a-long-enough-value"}"#, format!("{own}.example"));
    for origin in ["https://elsewhere.example", "null", "http://127.0.0.1", longer.as_str()] {
        console.send("PUT", path, &from(origin), body).await.is_problem(403, "other sites");
    }
    assert_eq!(console.api("GET", "/secrets", "").await.body, json!({ "secrets": [] }));
    assert_eq!(console.send("PUT", path, &from(own.as_str()), body).await.body, json!({ "secrets": ["KEY"] }));
}

#[tokio::test]
async fn the_web_app_is_served_under_a_policy_that_allows_only_its_own_files() {
    let reply = Console::open().await.send("GET", "/", &[], "").await;
    let policy = reply.header("content-security-policy");
    assert_eq!(reply.status, 200);
    assert!(policy.starts_with("default-src 'self'") && policy.contains("frame-ancestors 'none'"), "{policy}");
    assert!(!policy.contains("unsafe"), "{policy}");
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
}

#[tokio::test]
async fn the_listener_for_hooks_serves_nothing_else() {
    let console = Console::open().await.only_hooks();
    for path in ["/", "/api/v1/bots", "/metrics", "/panels/ticket/insula.js"] {
        let reply = console.send("GET", path, &[("authorization", &console.bearer)], "").await;
        assert_eq!(reply.status, 404, "{path}");
    }
    console.send("POST", "/hooks/nobody/webhook", &[], "").await.is_problem(404, "no World takes requests here");
}

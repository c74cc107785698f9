//! The imports that reach out of the sandbox.

use crate::bindings::Result;
use crate::bindings::insula::plugin::types::*;
use crate::bindings::insula::plugin::{folders, http, process, secrets, tcp, websocket};
use crate::records::{pair, text};
use crate::seen::saw;

/// `web` serves HTTP and WebSocket, `tcp` plain TCP. Both echo.
pub async fn tour(web: &str, tcp: &str, call: CallId) -> Result {
    let key = secrets::open("key")?;
    saw("secrets.open", matches!(secrets::open("undeclared"), Err(Error::Denied(_) | Error::NotFound(_))));
    saw("secrets.secret.is-set", (key.is_set(), secrets::open("login")?.is_set()));
    saw("secrets.store", secrets::store("login".into(), "made-up-login".into()).await?);
    saw("secrets.secret.reveal", (secrets::open("login")?.reveal()?, matches!(key.reveal(), Err(Error::Denied(_)))));

    for folder in folders::all() {
        let file = format!("{}/note.txt", folder.path);
        saw("folders.all", (folder, std::fs::write(&file, "noted").and_then(|()| std::fs::read_to_string(file)).ok()));
    }
    request(web, &key).await?;
    frames(web, &key).await?;
    stream(tcp, &key).await?;
    program(&key, call).await
}

async fn request(address: &str, key: &secrets::Secret) -> Result {
    let request = http::Request {
        method: "POST".into(),
        url: format!("http://{address}/page"),
        headers: vec![pair("x-witness", "yes")],
        body: "ping".into(),
        timeout_ms: Some(30_000),
        follow_redirects: true,
    };
    let response = http::send(request, vec![key]).await?;
    saw("http.send", ());
    saw("http.response.status", response.status());
    saw("http.response.url", response.url().ends_with("/page"));
    saw("http.response.headers", response.headers().iter().any(|header| header.name == "date"));
    let mut body = Vec::new();
    while let Some(piece) = response.read().await? {
        body.extend(piece);
    }
    saw("http.response.read", text(&body));
    Ok(())
}

async fn frames(address: &str, key: &secrets::Secret) -> Result {
    let options = websocket::Options {
        url: format!("ws://{address}/socket"),
        headers: Vec::new(),
        protocols: vec!["witness".into()],
        idle_timeout_ms: Some(30_000),
    };
    let socket = websocket::connect(options, Vec::new()).await?;
    saw("websocket.connect", ());
    saw("websocket.socket.protocol", socket.protocol());
    let frame = websocket::Frame::Text(r#"{"key":"","op":2}"#.into());
    saw("websocket.socket.send", socket.send(frame, vec![key]).await?);
    saw("websocket.socket.receive", socket.receive().await?);
    saw("websocket.socket.close", socket.close(websocket::Closing { code: 1000, reason: "done".into() }).await);
    Ok(())
}

async fn stream(address: &str, key: &secrets::Secret) -> Result {
    let port = address.rsplit(':').next().and_then(|port| port.parse().ok()).unwrap_or_default();
    let options = || tcp::Options { host: "127.0.0.1".into(), port, tls: false, idle_timeout_ms: Some(30_000) };
    let connection = tcp::connect(options()).await?;
    saw("tcp.connect", ());
    saw("tcp.connection.write", connection.write("HELLO\r\n".into()).await?);
    saw("tcp.connection.write-secret", connection.write_secret(key).await?);
    saw("tcp.connection.shutdown", connection.shutdown().await);
    let mut heard = Vec::new();
    while let Some(piece) = connection.read().await? {
        heard.extend(piece);
    }
    saw("tcp.connection.read", text(&heard));
    // An echo is no TLS server.
    saw("tcp.connection.start-tls", tcp::connect(options()).await?.start_tls().await.is_err());
    Ok(())
}

async fn program(key: &secrets::Secret, call: CallId) -> Result {
    let granted = process::granted()?;
    saw("process.granted", (granted.level, granted.network));
    let cat = || process::Command {
        program: "cat".into(),
        arguments: vec!["-".into()],
        directory: Some("/folders/shelf".into()),
        environment: vec![pair("LANG", "C")],
        input: None,
        level: Some(process::Level::ReadOnly),
        network: false,
        background: false,
        time_limit_ms: Some(30_000),
        reason: Some("To hear an echo.".into()),
    };
    let child = process::spawn(cat(), vec![key], Some(call)).await?;
    saw("process.spawn", ());
    saw("process.child.write", child.write("!".into()).await?);
    saw("process.child.close-input", child.close_input());
    saw("process.child.read", (child.read().await?, child.read().await?));
    let child = process::spawn(cat(), Vec::new(), Some(call)).await?;
    child.stop().await;
    saw("process.child.stop", child.read().await?);
    Ok(())
}

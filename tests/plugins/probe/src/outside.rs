//! The steps that reach outside the sandbox. `secrets` lists the secrets that a step asks the host to put in place.

use std::io::Read;

use insula_sdk::websocket::{Frame, Incoming, Socket};
use insula_sdk::*;
use serde_json::{Value, json};

use crate::fields::{debug, maybe, number, text, texts};
use crate::sockets;

fn pairs(object: &Value) -> Vec<Pair> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| Pair::new(name, value.as_str().unwrap_or_default()))
        .collect()
}

fn lossy(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(bytes).into()
}

pub async fn perform(step: &Value, call: Option<u64>) -> Result<Value> {
    let handles: Vec<_> =
        texts(step, "secrets").unwrap_or_default().iter().map(|name| secrets::open(name)).collect::<Result<_>>()?;
    let secrets = || handles.iter().collect::<Vec<_>>();
    let silence = step["timeoutMs"].as_u64().map(|ms| ms as u32);
    let times = step["times"].as_u64().unwrap_or(1) as usize;
    let script = || step["script"].as_array().into_iter().flatten();
    let mut heard = Vec::new();
    Ok(match text(step, "op").as_str() {
        "http" => {
            let request = http::Request {
                headers: pairs(&step["headers"]),
                body: text(step, "body").repeat(times).into(),
                timeout_ms: silence,
                follow_redirects: step["follow"] != false,
                ..http::Request::new(&maybe(step, "method").unwrap_or("GET".into()), text(step, "url"))
            };
            let response = http::send(request, secrets()).await?;
            let headers: Value = response.headers().into_iter().map(|pair| (pair.name, pair.value)).collect();
            let body = if step["firstPiece"] == true {
                response.read().await?.unwrap_or_default()
            } else {
                response.bytes(1 << 20).await?
            };
            json!({ "status": response.status(), "url": response.url(), "headers": headers, "body": lossy(&body) })
        }
        // Its `script` is a list of `{"send": TEXT, "withSecrets": BOOL}` and `"receive"`.
        "websocket" => {
            let options = websocket::Options {
                url: text(step, "url"),
                headers: Vec::new(),
                protocols: Vec::new(),
                idle_timeout_ms: silence,
            };
            let socket =
                websocket::connect(options, if step["inHandshake"] == true { secrets() } else { Vec::new() }).await?;
            for line in script() {
                match maybe(line, "send") {
                    Some(frame) => {
                        socket
                            .send(Frame::Text(frame), if line["withSecrets"] == true { secrets() } else { Vec::new() })
                            .await?
                    }
                    None => heard.push(debug(socket.receive().await?)),
                }
            }
            heard.into()
        }
        // Its `script` is a list of `{"send": TEXT}`, `"secret"`, `"start-tls"`, `"receive"` and `"keep"`.
        "tcp" => {
            let options = tcp::Options {
                host: text(step, "host"),
                port: number(step, "port") as u16,
                tls: step["tls"] == true,
                idle_timeout_ms: silence,
            };
            let connection = tcp::connect(options).await?;
            for line in script() {
                match (line.as_str(), handles.first()) {
                    (Some("secret"), Some(secret)) => connection.write_secret(secret).await?,
                    (Some("start-tls"), _) => connection.start_tls().await?,
                    (Some("keep"), _) => return Ok(json!(std::mem::forget(connection))),
                    (Some(_), _) => heard.push(lossy(&connection.read().await?.unwrap_or_default())),
                    (None, _) => connection.write(text(line, "send").into()).await?,
                }
            }
            heard.into()
        }
        "wasi-tcp" => debug(sockets::blocking(step)),
        "wasi3-tcp" => debug(sockets::concurrent(step).await),
        "wasi-listen" => debug(std::net::TcpListener::bind(text(step, "address")).map(drop)),
        "wasi-http" => debug(wasi_get(&text(step, "authority"), &text(step, "path"))),
        "folders" => folders::all().iter().map(|folder| json!([folder.name, folder.path, folder.writable])).collect(),
        "write-file" => debug(std::fs::write(text(step, "path"), text(step, "text").repeat(times))),
        "process" => run(step, secrets(), call).await?,
        unknown => return Err(Error::Invalid(format!("there is no step {unknown:?}"))),
    })
}

/// With `background`, returns the program's first output and leaves it running.
async fn run(step: &Value, secrets: Vec<&secrets::Secret>, call: Option<u64>) -> Result<Value> {
    let levels = [
        ("read-only", process::Level::ReadOnly),
        ("workspace-write", process::Level::WorkspaceWrite),
        ("full", process::Level::Full),
    ];
    let command = process::Command {
        program: text(step, "program"),
        arguments: texts(step, "arguments").unwrap_or_default(),
        directory: maybe(step, "directory"),
        environment: pairs(&step["environment"]),
        input: Some(text(step, "input").into()),
        level: levels.into_iter().find(|(name, _)| step["level"] == *name).map(|(_, level)| level),
        network: step["network"] == true,
        background: step["background"] == true,
        time_limit_ms: step["timeLimitMs"].as_u64(),
        reason: maybe(step, "reason"),
    };
    let child = process::spawn(command, secrets, call).await?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        match child.read().await? {
            process::Output::Stdout(bytes) if step["background"] == true => {
                std::mem::forget(child);
                return Ok(lossy(&bytes));
            }
            process::Output::Stdout(bytes) => stdout.extend(bytes),
            process::Output::Stderr(bytes) => stderr.extend(bytes),
            process::Output::Exit(exit) => {
                return Ok(json!({ "stdout": lossy(&stdout), "stderr": lossy(&stderr), "exit": debug(exit) }));
            }
        }
    }
}

/// A plain GET through standard `wasi:http`: the status and the body.
fn wasi_get(authority: &str, path: &str) -> Result<(u16, String), String> {
    use wasip2::http::types::{Fields, OutgoingRequest, Scheme};
    let request = OutgoingRequest::new(Fields::new());
    let set = request
        .set_scheme(Some(&Scheme::Http))
        .and(request.set_authority(Some(authority)))
        .and(request.set_path_with_query(Some(path)));
    set.map_err(|()| "a bad address")?;
    let pending = wasip2::http::outgoing_handler::handle(request, None).map_err(|why| why.to_string())?;
    pending.subscribe().block();
    let response = pending.get().and_then(Result::ok).ok_or("no response")?.map_err(|why| why.to_string())?;
    let (body, mut text) = (response.consume().map_err(|()| "no body")?, String::new());
    body.stream().map_err(|()| "no stream")?.read_to_string(&mut text).map_err(|why| why.to_string())?;
    Ok((response.status(), text))
}

/// Sends back each text, with `echo: ` before it.
pub async fn echo(socket: Socket) -> Result<()> {
    while let Incoming::Frame(Frame::Text(text)) = socket.receive().await? {
        socket.send(Frame::Text(format!("echo: {text}")), Vec::new()).await?;
    }
    Ok(())
}

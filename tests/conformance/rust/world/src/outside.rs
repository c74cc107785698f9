//! Tools that use what the host keeps, and the network.

use insula_sdk::websocket::{self, Closing, Frame, Incoming};
use insula_sdk::{
    Error, NoArguments, Pair, Result, StateWrite, Timer, Tool, cancellable, clock, http, load, log, save, secrets,
    state, timers,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Text, word};

const BODY_LIMIT: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
struct Remember {
    key: String,
    value: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Recall {
    key: String,
}

#[derive(Deserialize, JsonSchema)]
struct Login {
    value: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
    body: Option<String>,
    signed: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Exchange {
    url: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct NewTimer {
    id: String,
    ms: i64,
    text: String,
}

async fn remember(Remember { key, value }: Remember) -> Result<&'static str> {
    match value {
        Some(value) => save(&key, &value).await?,
        None => state::write(vec![StateWrite { key, value: None }]).await?,
    }
    Ok("ok")
}

async fn login(Login { value }: Login) -> Result<String> {
    if let Some(value) = value {
        secrets::store("login".into(), value).await?;
    }
    secrets::open("login")?.reveal()
}

async fn fetch(Fetch { url, body, signed }: Fetch) -> Result<String> {
    let mut request = http::Request::new(if body.is_some() { "POST" } else { "GET" }, url);
    request.headers.push(Pair::new("x-guest", "conformance"));
    request.body = body.unwrap_or_default().into();
    let key = (signed == Some(true)).then(|| secrets::open("key")).transpose()?;
    let response = http::send(request, key.iter().collect()).await?;
    let body = response.bytes(BODY_LIMIT).await?;
    Ok(format!("{} {}", response.status(), String::from_utf8_lossy(&body)))
}

async fn exchange(Exchange { url, text }: Exchange) -> Result<String> {
    let options = websocket::Options { url, headers: Vec::new(), protocols: Vec::new(), idle_timeout_ms: None };
    let socket = websocket::connect(options, Vec::new()).await?;
    socket.send(Frame::Text(text), Vec::new()).await?;
    let Incoming::Frame(Frame::Text(answer)) = socket.receive().await? else {
        return Err(Error::Failed("the peer did not answer with text".into()));
    };
    socket.close(Closing { code: 1000, reason: String::new() }).await;
    Ok(answer)
}

async fn set_timer(NewTimer { id, ms, text }: NewTimer) -> Result<&'static str> {
    timers::set(Timer { id, at: clock::now() + ms, payload: serde_json::to_string(&Text { text })? }).await?;
    Ok("ok")
}

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new("remember", "Stores or deletes a value.", |arguments, _| remember(arguments)),
        Tool::new("recall", "Reads a stored value.", async |Recall { key }, _| {
            Ok(load::<String>(&key).await?.unwrap_or_else(|| "nothing".into()))
        }),
        Tool::new("word", "Reads the setting.", async |NoArguments {}, _| word()),
        Tool::new("login", "Stores and reveals a secret.", |arguments, _| login(arguments)),
        Tool::new("fetch", "Sends a request.", async |arguments, call| cancellable(call.id, fetch(arguments)).await?)
            .interruptible(),
        Tool::new("socket", "Exchanges one message.", |arguments, _| exchange(arguments)),
        Tool::new("timer", "Sets a timer.", |arguments, _| set_timer(arguments)),
        Tool::new("log", "Logs a warning.", async |Text { text }, _| {
            log::write(log::Level::Warn, &text);
            Ok("ok")
        }),
    ]
}

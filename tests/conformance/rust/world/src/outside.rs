//! Tools that use what the host keeps, and the network.

use insula_sdk::history::{self, End, Filter};
use insula_sdk::websocket::{Closing, Options};
use insula_sdk::{
    Error, NoArguments, Result, StateWrite, Timer, Tool, cancellable, clock, http, load, mount, save, secrets, state,
    timers,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::common::{Text, word};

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

#[derive(Deserialize, JsonSchema)]
struct Past {
    kind: String,
    text: Option<String>,
    oldest: Option<bool>,
}

async fn past(Past { kind, text, oldest }: Past) -> Result<String> {
    let keep = if oldest == Some(true) { End::Oldest } else { End::default() };
    let filter = Filter { kind: Some(kind), keep, ..Filter::default() };
    let cursors: Vec<_> = match text {
        Some(text) => history::grep(text, filter, 0, 2).await?.iter().map(|hit| hit.cursor).collect(),
        None => history::range(filter, 2).await?.iter().map(|event| event.cursor).collect(),
    };
    Ok(serde_json::to_string(&cursors)?)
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
    let request = match body {
        Some(body) => http::Request::post(url).body("text/plain", body),
        None => http::Request::get(url),
    }
    .header("x-guest", "conformance");
    let response = match signed {
        Some(true) => request.send_with(&secrets::open("key")?).await?,
        _ => request.send().await?,
    };
    Ok(format!("{} {}", response.status(), response.text().await?))
}

async fn exchange(Exchange { url, text }: Exchange) -> Result<String> {
    let socket = Options::new(url).connect().await?;
    socket.send_text(text).await?;
    let answer = socket.next_text().await?.ok_or_else(|| Error::Failed("the peer did not answer".into()))?;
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
        Tool::new("prefix", "Tells the prefix.", async |NoArguments {}, _| Ok(format!("[{}]", mount::tool_prefix()))),
        Tool::new("past", "Finds stored events.", |arguments, _| past(arguments)),
        Tool::new("login", "Stores and reveals a secret.", |arguments, _| login(arguments)),
        Tool::new("fetch", "Sends a request.", async |arguments, call| cancellable(call.id, fetch(arguments)).await?)
            .interruptible(),
        Tool::new("socket", "Exchanges one message.", |arguments, _| exchange(arguments)),
        Tool::new("timer", "Sets a timer.", |arguments, _| set_timer(arguments)),
        Tool::new("log", "Logs a warning.", async |Text { text }, _| {
            log::warn!("{text}");
            Ok("ok")
        }),
    ]
}

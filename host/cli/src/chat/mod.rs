//! `insula chat` and `insula send`.

pub mod asking;
mod conversation;
mod markdown;
mod piped;
mod stream;
mod terminal;
mod work;

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use crate::client::Client;

pub async fn talk(client: &Client) -> Result<()> {
    let is_capable = std::env::var("TERM").map_or(cfg!(windows), |kind| kind != "dumb");
    match std::io::stdin().is_terminal() && std::io::stdout().is_terminal() && is_capable && !client.json {
        true => terminal::talk(client).await,
        false => piped::talk(client).await,
    }
}

pub async fn send(client: &Client, line: String, wait: bool) -> Result<()> {
    if wait {
        return piped::send_and_wait(client, &line).await;
    }
    let answer = client.post(&["bots", &client.bot().await?, "chat"], json!({ "text": line })).await?;
    client.show(&answer, || format!("Sent as event {}.", answer["cursor"]))
}

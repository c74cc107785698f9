use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::chat::asking;
use crate::client::Client;
use crate::print::{list, text, time};

#[derive(Subcommand)]
pub enum Command {
    /// Show the calls that wait for you, with their real arguments
    List,
    /// Let one call run
    Allow { id: String },
    /// Refuse one call
    Deny { id: String },
}

fn in_words(approval: &Value) -> String {
    format!("{}, until {}: {}", text(&approval["id"]), time(&approval["expires"]), asking::approval(approval))
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let (id, allow) = match self {
            Self::Allow { id } => (id, true),
            Self::Deny { id } => (id, false),
            Self::List => {
                let answer = json!({ "approvals": client.get(&["bots", &bot]).await?["approvals"] });
                let waiting: Vec<_> = list(&answer["approvals"]).iter().map(in_words).collect();
                return client.show(&answer, || {
                    if waiting.is_empty() { "Nothing waits for you.".into() } else { waiting.join("\n") }
                });
            }
        };
        let answer = client.post(&["bots", &bot, "approvals", &id], json!({ "allow": allow })).await?;
        client.show(&answer, || if allow { "Allowed." } else { "Refused." }.into())
    }
}

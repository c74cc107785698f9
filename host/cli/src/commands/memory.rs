use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{list, table, text, time};

#[derive(Subcommand)]
pub enum Command {
    /// List the versions, newest first
    History {
        #[arg(long, default_value_t = 30)]
        limit: usize,
    },
    /// Bring back one file, or all of Memory, as it was in a version
    Restore { version: String, path: Option<String> },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        match self {
            Self::History { limit } => {
                let answer =
                    client.query(&["bots", &bot, "memory", "history"], &[("limit", Some(limit.to_string()))]).await?;
                let row = |version: &Value| {
                    [text(&version["id"]).chars().take(10).collect(), time(&version["ts"]), text(&version["message"])]
                };
                client.show(&answer, || table(["VERSION", "TIME", "CHANGE"], list(&answer["versions"]).iter().map(row)))
            }
            Self::Restore { version, path } => {
                let answer = client
                    .post(&["bots", &bot, "memory", "restore"], json!({ "version": version, "path": path }))
                    .await?;
                client.show(&answer, || format!("Restored {} to {version}.", path.as_deref().unwrap_or("Memory")))
            }
        }
    }
}

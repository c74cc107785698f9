use std::io::{Seek, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use reqwest::Method;
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{list, table, text, time};

#[derive(Args)]
pub struct Memory {
    #[command(subcommand)]
    command: Command,
    /// Whose Memory [default: main]
    #[arg(long, global = true, value_name = "ID")]
    conversation: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// List the versions, newest first
    History {
        #[arg(long, default_value_t = 30)]
        limit: usize,
    },
    /// Bring back one file, or all of Memory, as it was in a version
    Restore { version: String, path: Option<String> },
    /// Delete a file and all its versions, for good
    Forget { path: String },
    /// Write the history as a bare git repository
    Export {
        /// A new or empty directory
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
}

fn forgotten(path: &str, answer: &Value) -> String {
    let mut lines = vec![format!("Forgot {path}, and its versions: {}.", answer["deleted"])];
    let warning = |place: &Value| format!("{} may still hold it; remove that by hand.", text(place));
    lines.extend(list(&answer["leftovers"]).iter().map(warning));
    lines.push("What the bot read or wrote of it stays in the session and the transcript.".into());
    lines.join("\n")
}

impl Memory {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let whose = [("conversation", self.conversation)];
        let request = |method, route: &str| client.request(method, &["bots", &bot, "memory", route]).query(&whose);
        match self.command {
            Command::History { limit } => {
                let answer = client.send(request(Method::GET, "history").query(&[("limit", limit)])).await?;
                let row = |version: &Value| {
                    [text(&version["id"]).chars().take(10).collect(), time(&version["ts"]), text(&version["message"])]
                };
                client.show(&answer, || table(["VERSION", "TIME", "CHANGE"], list(&answer["versions"]).iter().map(row)))
            }
            Command::Restore { version, path } => {
                let body = json!({ "version": version, "path": path });
                let answer = client.send(request(Method::POST, "restore").json(&body)).await?;
                client.show(&answer, || format!("Restored {} to {version}.", path.as_deref().unwrap_or("Memory")))
            }
            Command::Forget { path } => {
                let answer = client.send(request(Method::POST, "forget").json(&json!({ "path": path }))).await?;
                client.show(&answer, || forgotten(&path, &answer))
            }
            Command::Export { directory } => {
                let mut response = client.open(request(Method::GET, "export")).await?;
                let mut archive = tempfile::tempfile()?;
                while let Some(chunk) = response.chunk().await? {
                    archive.write_all(&chunk)?;
                }
                archive.rewind()?;
                insula_runtime::unpack_repository(archive, &directory)?;
                let said = format!("Wrote {}. Read it with `git log` there, or `git clone` it.", directory.display());
                client.show(&json!({ "directory": directory }), || said)
            }
        }
    }
}

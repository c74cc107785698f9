//! What a bot is made of beside its settings: Memory and prompts.

use anyhow::{Context, Result};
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

#[derive(Subcommand)]
pub enum PromptCommand {
    /// List the prompts, and the file that overrides each
    List,
    /// Print a prompt's template as it is in force
    Show { mount: String, key: String },
}

impl PromptCommand {
    pub async fn run(self, client: &Client) -> Result<()> {
        let answer = client.get(&["bots", &client.bot().await?, "prompts"]).await?;
        let prompts = list(&answer["prompts"]);
        let Self::Show { mount, key } = self else {
            let row = |prompt: &Value| {
                let edited = if prompt["overridden"].is_null() { "" } else { "yes" };
                [text(&prompt["mount"]), text(&prompt["key"]), edited.into(), text(&prompt["file"])]
            };
            return client.show(&answer, || table(["MOUNT", "KEY", "EDITED", "FILE"], prompts.iter().map(row)));
        };
        let prompt = prompts.iter().find(|prompt| prompt["mount"] == mount && prompt["key"] == key);
        let prompt =
            prompt.with_context(|| format!("{mount:?} has no prompt {key:?}; `insula prompt list` shows them"))?;
        client.show(prompt, || text(&prompt[if prompt["overridden"].is_null() { "template" } else { "overridden" }]))
    }
}

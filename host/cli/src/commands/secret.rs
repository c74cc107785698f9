use std::io::{IsTerminal, Read, stdin};

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::json;

use crate::client::Client;
use crate::print::{list, text};

/// Above the host's own limit, which then gives the reason.
const READ_BYTES: u64 = 1 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Set a secret
    Set {
        name: String,
        /// Leave it out to be asked, or to pipe it in, which keeps it out of your shell's history
        value: Option<String>,
    },
    /// List the secrets' names
    List,
    /// Remove a secret
    Remove { name: String },
}

/// Asks without echo on a terminal, and otherwise reads all of standard input.
pub fn read(what: &str) -> Result<String> {
    if stdin().is_terminal() {
        return rpassword::prompt_password(format!("{what}: ")).context("the terminal could not be read");
    }
    let mut value = Vec::new();
    stdin().take(READ_BYTES).read_to_end(&mut value).context("standard input could not be read")?;
    Ok(insula_runtime::decode_text(&value).context("standard input is not text")?.trim().into())
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self {
            Self::Set { name, value } => {
                let value = value.map_or_else(|| read(&name), Ok)?;
                client.show(&client.put(&["secrets", &name], json!({ "value": value })).await?, || {
                    format!("Saved {name}.")
                })
            }
            Self::Remove { name } => {
                client.show(&client.delete(&["secrets", &name]).await?, || format!("Removed {name}."))
            }
            Self::List => {
                let answer = client.get(&["secrets"]).await?;
                let names: Vec<_> = list(&answer["secrets"]).iter().map(text).collect();
                client
                    .show(&answer, || if names.is_empty() { "There are no secrets.".into() } else { names.join("\n") })
            }
        }
    }
}

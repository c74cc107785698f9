use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::Value;

use crate::client::Client;
use crate::print::{list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// List the prompts, and the file that overrides each
    List,
    /// Print a prompt's template as it is in force
    Show { mount: String, key: String },
}

/// None if the operator's version of the prompt has no placeholder that is unknown.
pub fn about_placeholders(prompt: &Value) -> Option<String> {
    let braced = |name: &Value| format!("{{{{{}}}}}", text(name));
    let unknown: Vec<_> = list(&prompt["unknown"]).iter().map(braced).collect();
    let known: Vec<_> = list(&prompt["variables"]).iter().map(|variable| braced(&variable["name"])).collect();
    let has = if known.is_empty() { "no placeholders".into() } else { known.join(", ") };
    let (file, names) = (text(&prompt["file"]), unknown.join(", "));
    (!unknown.is_empty()).then(|| format!("nothing fills in {names} in {file}; that prompt has {has}"))
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let answer = client.get(&["bots", &client.bot().await?, "prompts"]).await?;
        let prompts = list(&answer["prompts"]);
        let Self::Show { mount, key } = self else {
            let row = |prompt: &Value| {
                let edited = if prompt["overridden"].is_null() { "" } else { "yes" };
                [text(&prompt["mount"]), text(&prompt["key"]), edited.into(), text(&prompt["file"])]
            };
            let warnings: String =
                prompts.iter().filter_map(about_placeholders).map(|line| format!("\nWarning: {line}")).collect();
            return client
                .show(&answer, || table(["MOUNT", "KEY", "EDITED", "FILE"], prompts.iter().map(row)) + &warnings);
        };
        let prompt = prompts.iter().find(|prompt| prompt["mount"] == mount && prompt["key"] == key);
        let prompt =
            prompt.with_context(|| format!("{mount:?} has no prompt {key:?}; `insula prompt list` shows them"))?;
        client.show(prompt, || text(&prompt[if prompt["overridden"].is_null() { "template" } else { "overridden" }]))
    }
}

use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};
use clap::Subcommand;
use insula_core::ConversationId;
use reqwest::Method;
use serde_json::{Value, json};

use super::consent;
use crate::client::Client;
use crate::print::{JsonPieces, list, table, text, time};

/// The members of `held`, and their labels.
const HELD: [(&str, &str); 9] = [
    ("events", "Events"),
    ("attachments", "Attachments"),
    ("transcript", "Transcript entries"),
    ("toolLog", "Tool calls"),
    ("usage", "Model calls"),
    ("requests", "Stored requests"),
    ("memoryVersions", "Versions of Memory"),
    ("state", "Entries of state"),
    ("timers", "Timers"),
];

#[derive(Subcommand)]
pub enum Command {
    /// List them: main, and then the most recently active
    List {
        /// Only those whose id or name contains this
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        #[arg(long, default_value_t = 50)]
        limit: usize,
        /// Go on where an earlier list ended
        #[arg(long, value_name = "PLACE")]
        before: Option<String>,
    },
    /// Show one, and how much is held of it
    Show {
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// Print all that is held of one and of those linked with it, as JSON
    Export {
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// Erase a guest's, and those linked with it, for good. Sums of cost stay
    Forget {
        #[arg(value_parser = parse_id)]
        id: String,
        /// Do not ask. Without a terminal, nothing is asked anyway
        #[arg(long, short)]
        yes: bool,
    },
    /// Hold its delivery; events are still stored. Pausing main pauses the bot
    Pause {
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// End its pause
    Resume {
        #[arg(value_parser = parse_id)]
        id: String,
    },
    /// Write into it as the operator
    Send {
        #[arg(value_parser = parse_id)]
        id: String,
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
    },
    /// Have its future events go to another, as for one person's second account
    Link {
        #[arg(value_parser = parse_id)]
        id: String,
        /// With main, whoever writes there is taken for you
        #[arg(value_parser = parse_id)]
        into: String,
    },
    /// Have it get its own events again
    Unlink {
        #[arg(value_parser = parse_id)]
        id: String,
    },
}

/// As a part of a URL, an empty id or `..` would name another route.
fn parse_id(written: &str) -> Result<String> {
    Ok(ConversationId::parse(written)?.into())
}

fn state(conversation: &Value) -> String {
    let activity = conversation["activity"].as_str().unwrap_or("asleep");
    let paused = if conversation["paused"] == true { ", paused" } else { "" };
    let link = conversation["linkedTo"].as_str().map(|into| format!(", linked to {into}"));
    format!("{activity}{paused}{}", link.unwrap_or_default())
}

fn joined(ids: &Value) -> String {
    list(ids).iter().map(text).collect::<Vec<_>>().join(", ")
}

fn cost(conversation: &Value) -> String {
    let amount = |sum: &Value| format!("{:.6} {}", sum["amount"].as_f64().unwrap_or(0.0), text(&sum["currency"]));
    list(&conversation["cost"]).iter().map(amount).collect::<Vec<_>>().join(", ")
}

/// The name comes last, so that a long one moves no other column.
fn listed(answer: &Value) -> String {
    let conversations = list(&answer["conversations"]);
    if conversations.is_empty() {
        return "No conversation matches.".into();
    }
    let row = |one: &Value| {
        [text(&one["id"]), state(one), time(&one["lastActivity"]), text(&one["tokens"]), cost(one), text(&one["name"])]
    };
    let more = answer["next"].as_str().map(|next| format!("\nThere are more. Go on with --before={next}"));
    table(["CONVERSATION", "STATE", "LAST ACTIVITY", "TOKENS", "COST", "NAME"], conversations.iter().map(row))
        + &more.unwrap_or_default()
}

fn shown(conversation: &Value) -> String {
    let facts = [
        ("Name", text(&conversation["name"])),
        ("Began", time(&conversation["created"])),
        ("Last activity", time(&conversation["lastActivity"])),
        ("Linked here", joined(&conversation["linked"])),
        ("Tokens", text(&conversation["tokens"])),
        ("Cost", cost(conversation)),
    ];
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]);
    let held = HELD.map(|(member, label)| [label.into(), text(&conversation["held"][member])]);
    table([&text(&conversation["id"]), &state(conversation)], facts.chain(held))
}

async fn export(client: &Client, bot: &str, id: &str) -> Result<()> {
    let mut response = client.open(client.request(Method::GET, &["bots", bot, "conversations", id, "export"])).await?;
    let mut output = JsonPieces::default();
    while let Some(piece) = response.chunk().await? {
        output.print(&piece)?;
    }
    output.end()
}

async fn forget(client: &Client, bot: &str, id: &str, is_sure: bool) -> Result<()> {
    let path = ["bots", bot, "conversations", id];
    // The host refuses `main`, so there is nothing to ask.
    if !is_sure && stdin().is_terminal() && id != ConversationId::MAIN.as_str() {
        let mut held = Vec::new();
        for part in list(&client.get(&path).await?["person"]) {
            held.push(shown(&client.get(&["bots", bot, "conversations", &text(part)]).await?));
        }
        let question = format!("{}\n\nErase all of this for good?", held.join("\n\n"));
        ensure!(consent::is_given(&question)?, "nothing was erased");
    }
    let answer = client.delete(&path).await?;
    client.show(&answer, || {
        format!("Forgot {}. Earlier backups and exports are as they were.", joined(&answer["forgotten"]))
    })
}

async fn steer(client: &Client, bot: &str, id: &str, route: &str, done: &str) -> Result<()> {
    let request = client.request(Method::POST, &["bots", bot, route]).query(&[("conversation", id)]);
    client.show(&client.send(request).await?, || format!("{done} {id}."))
}

impl Command {
    pub fn needs_running_host(&self) -> bool {
        matches!(self, Self::Send { .. })
    }

    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        match self {
            Self::List { search, limit, before } => {
                let query = [("q", search), ("before", before), ("limit", Some(limit.to_string()))];
                let answer = client.query(&["bots", &bot, "conversations"], &query).await?;
                client.show(&answer, || listed(&answer))
            }
            Self::Show { id } => {
                let answer = client.get(&["bots", &bot, "conversations", &id]).await?;
                client.show(&answer, || shown(&answer))
            }
            Self::Export { id } => export(client, &bot, &id).await,
            Self::Forget { id, yes } => forget(client, &bot, &id, yes).await,
            Self::Pause { id } => steer(client, &bot, &id, "pause", "Paused").await,
            Self::Resume { id } => steer(client, &bot, &id, "resume", "Resumed").await,
            Self::Send { id, words } => {
                let line = json!({ "text": words.join(" ") });
                let answer = client.post(&["bots", &bot, "conversations", &id, "messages"], line).await?;
                client.show(&answer, || format!("Sent as event {}.", answer["cursor"]))
            }
            Self::Link { id, into } => {
                let answer = client.put(&["bots", &bot, "conversations", &id, "link"], json!({ "into": into })).await?;
                client.show(&answer, || {
                    format!("New events of {id} now go to {}. What it holds stays with it.", text(&answer["linkedTo"]))
                })
            }
            Self::Unlink { id } => {
                let answer = client.delete(&["bots", &bot, "conversations", &id, "link"]).await?;
                client.show(&answer, || format!("{id} gets its own events."))
            }
        }
    }
}

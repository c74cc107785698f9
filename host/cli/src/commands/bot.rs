use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// Add a bot
    Add {
        name: String,
        #[arg(long, default_value = "companion")]
        persona: String,
        #[arg(long, default_value = "offline")]
        provider: String,
        /// Mount the World `workspace` on this folder, read-only, with its grants approved
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// Approve the grants that the Persona asks for
        #[arg(long)]
        approve: bool,
    },
    /// List the bots
    List,
    /// Stop a bot and move its directory to removed/ in the home
    Remove { name: String },
    /// Hold all delivery; events are still stored
    Pause,
    /// End a pause
    Resume,
    /// End the turn under way
    Stop,
    /// Have the session condensed now
    Handoff,
    /// Empty the session; events and Memory stay
    Clear,
    /// Settle all waiting events without delivering them
    DiscardPending,
}

impl Command {
    pub fn needs_running_host(&self) -> bool {
        matches!(self, Self::Stop | Self::Handoff | Self::Clear)
    }

    pub async fn run(self, client: &Client) -> Result<()> {
        let (route, done) = match self {
            Self::Add { name, persona, provider, workspace, approve } => {
                let workspace = workspace.map(std::path::absolute).transpose()?;
                let body =
                    json!({ "persona": persona, "provider": provider, "workspace": workspace, "approve": approve });
                let answer = super::world::put_with_approval(client, &["bots", &name], &persona, body).await?;
                return client.show(&answer, || format!("Added the bot {name}."));
            }
            Self::Remove { name } => {
                let answer = client.delete(&["bots", &name]).await?;
                return client.show(&answer, || {
                    format!("Removed the bot {name}. Its files are in {}.", text(&answer["movedTo"]))
                });
            }
            Self::List => {
                let answer = client.get(&["bots"]).await?;
                let row = |bot: &Value| [text(&bot["name"]), state(bot), text(&bot["error"])];
                return client.show(&answer, || table(["BOT", "STATE", ""], list(&answer["bots"]).iter().map(row)));
            }
            Self::Pause => ("pause", "Paused."),
            Self::Resume => ("resume", "Resumed."),
            Self::Stop => ("stop", "Stopped the turn."),
            Self::Handoff => ("handoff", "A handoff follows at the next boundary."),
            Self::Clear => ("clear", "The session is emptied at the next boundary."),
            Self::DiscardPending => ("discard-pending", "Discarded what was waiting."),
        };
        client.show(&client.post(&["bots", &client.bot().await?, route], json!({})).await?, || done.into())
    }
}

fn state(bot: &Value) -> String {
    let phase = bot["phase"].as_str().unwrap_or("failed");
    if bot["paused"] == true { format!("{phase}, paused") } else { phase.into() }
}

pub async fn status(client: &Client) -> Result<()> {
    let bot = client.get(&["bots", &client.bot().await?]).await?;
    let host = client.get(&["host"]).await?;
    let provider = &bot["provider"];
    let window = bot["context"]["hardTokens"].as_u64().map(|hard| format!(" of {hard}")).unwrap_or_default();
    let mut rows = vec![
        ("Persona", text(&bot["persona"])),
        ("Provider", format!("{}, model {}", text(&provider["name"]), text(&provider["model"]))),
        ("Fallback", text(&provider["fallback"])),
        ("Context", format!("{}{window} tokens", bot["estTokens"])),
        ("Waiting", format!("{} events", bot["behind"])),
        ("Gate", text(&bot["gate"]["id"])),
        ("Failure", text(&bot["lastError"])),
    ];
    let about_world =
        |world: &Value| format!("{} ({}) {}", text(&world["id"]), text(&world["state"]), text(&world["error"]));
    let about_cap = |cap: &Value| {
        let [used, limit] = ["used", "limit"].map(|key| cap[key].as_f64().unwrap_or(0.0));
        format!("{}: {used} of {limit} {}", text(&cap["key"]), text(&cap["unit"]))
    };
    rows.extend(list(&bot["worlds"]).iter().map(|world| ("World", about_world(world))));
    rows.extend(
        list(&bot["approvals"])
            .iter()
            .map(|asked| ("Approval", format!("{} waits; see `insula approval list`", text(&asked["name"])))),
    );
    rows.extend(list(&bot["questions"]).iter().map(|_| ("Question", "one waits; see `insula question list`".into())));
    rows.extend(list(&bot["caps"]).iter().map(|cap| ("Cap", about_cap(cap))));
    rows.extend(list(&bot["alarms"]).iter().map(|alarm| ("Alarm", text(&alarm["message"]))));
    rows.extend(list(&host["problems"]).iter().map(|problem| ("Problem", text(problem))));
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]);
    client.show(&bot, || table([&text(&bot["name"]), &state(&bot)], rows))
}

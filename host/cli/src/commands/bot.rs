use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use insula_core::{ConversationId, PERSONA};
use insula_runtime::defaults::{OFFLINE, PERSONA_PLUGIN};
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{guest_of, list, table, text};

#[derive(Subcommand)]
pub enum Command {
    /// Add a bot
    Add {
        name: String,
        #[arg(long, default_value = PERSONA_PLUGIN)]
        persona: String,
        #[arg(long, default_value = OFFLINE)]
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
    let phase = bot["phase"].as_str().unwrap_or(if bot["starting"] == true { "starting" } else { "failed" });
    let phase = if bot["asleep"] == true { "asleep" } else { phase };
    if bot["paused"] == true { format!("{phase}, paused") } else { phase.into() }
}

fn about_alarm(alarm: &Value) -> String {
    let command = match text(&alarm["cure"]).as_str() {
        "provider" | "price" => "provider list",
        "caps" => "cap show",
        "worlds" | "prefix" => "world list",
        "storage" => "doctor",
        _ => "logs --level warn",
    };
    format!("{} (see `insula {command}`)", text(&alarm["message"]))
}

fn weekday_and_time(bot: &Value, millis: i64) -> String {
    let zone = bot["timezone"].as_str().and_then(|zone| zone.parse().ok()).unwrap_or_default();
    insula_core::zoned(millis, zone).format("%a %H:%M").to_string()
}

/// A gate's id means something only to its Persona. A timer of the same id is taken to end it.
async fn about_gate(client: &Client, bot: &Value) -> Result<String> {
    let gate = &bot["gate"];
    if gate.is_null() {
        return Ok(String::new());
    }
    let timers = client.get(&["bots", &text(&bot["name"]), "timers"]).await?;
    let ends_it = |timer: &&Value| timer["mount"] == PERSONA && timer["id"] == gate["id"];
    let end = list(&timers["timers"]).iter().find(ends_it).and_then(|timer| timer["at"].as_i64());
    let end = end.map_or("its Persona wakes it".into(), |at| weekday_and_time(bot, at));
    let word = gate["keyword"].as_str().map(|word| format!(", or until an event holds {word:?}"));
    Ok(format!("until {end}{}", word.unwrap_or_default()))
}

pub async fn status(client: &Client) -> Result<()> {
    let mut bot = client.get(&["bots", &client.bot().await?]).await?;
    // People paste this when they ask for help, and a World's settings can hold keys.
    for world in bot.get_mut("worlds").and_then(Value::as_array_mut).into_iter().flatten() {
        insula_masking::remember_settings(&world["config"], Some(&world["settingsSchema"]));
        insula_masking::mask_json(&mut world["config"]);
    }
    let host = client.get(&["host"]).await?;
    let persona = client.get(&["bots", &text(&bot["name"]), "worlds", PERSONA]).await?;
    let provider = &bot["provider"];
    let window = bot["context"]["hardTokens"].as_u64().map(|hard| format!(" of {hard}")).unwrap_or_default();
    let mut rows = vec![
        ("Persona", text(&bot["persona"])),
        ("Update", text(&persona["update"]["reason"])),
        ("Provider", format!("{}, model {}", text(&provider["name"]), text(&provider["model"]))),
        ("Fallback", text(&provider["fallback"]) + if bot["standIn"].is_null() { "" } else { " (answering now)" }),
        ("Context", format!("{}{window} tokens", bot["estTokens"])),
        ("Waiting", format!("{} events", bot["behind"])),
        (
            "Guests",
            bot["awakeGuests"]
                .as_u64()
                .filter(|count| *count > 0)
                .map(|count| format!("{count} awake"))
                .unwrap_or_default(),
        ),
        ("Asleep", about_gate(client, &bot).await?),
        (
            "Failure",
            match bot["lastErrorConversation"].as_str().filter(|id| *id != ConversationId::MAIN.as_str()) {
                Some(guest) => format!("in {guest}: {}", text(&bot["lastError"])),
                None => text(&bot["lastError"]),
            },
        ),
    ];
    let about_cap = |cap: &Value| {
        let [used, limit] = ["used", "limit"].map(|key| cap[key].as_f64().unwrap_or(0.0));
        let default = if cap["default"] == true { " (the default)" } else { "" };
        format!("{}: {used} of {limit} {}{default}", text(&cap["key"]), text(&cap["unit"]))
    };
    for world in list(&bot["worlds"]) {
        let red: Vec<_> = list(&world["lamps"]).iter().filter(|lamp| lamp["state"] == "error").collect();
        let state = if red.is_empty() { text(&world["state"]) } else { "failing".into() };
        rows.push(("World", format!("{} ({state}) {}", text(&world["id"]), text(&world["error"]))));
        rows.extend(red.into_iter().map(|lamp| ("", format!("{}: {}", text(&lamp["label"]), text(&lamp["hint"])))));
        rows.push(("Update", text(&world["update"]["reason"])));
    }
    rows.extend(
        list(&bot["approvals"])
            .iter()
            .map(|asked| ("Approval", format!("{} waits; see `insula approval list`", text(&asked["name"])))),
    );
    rows.extend(list(&bot["questions"]).iter().map(|_| ("Question", "one waits; see `insula question list`".into())));
    rows.extend(list(&bot["caps"]).iter().map(|cap| ("Cap", about_cap(cap))));
    rows.extend(list(&bot["alarms"]).iter().map(|alarm| ("Alarm", about_alarm(alarm))));
    let about_lapse = |lapse: &Value| {
        let guest = guest_of(lapse).map(|id| format!(" in {id}:")).unwrap_or_default();
        format!("{}{guest} {}", weekday_and_time(&bot, lapse["ts"].as_i64().unwrap_or(0)), text(&lapse["message"]))
    };
    rows.extend(list(&bot["lapses"]).iter().map(|lapse| ("Lapse", about_lapse(lapse))));
    rows.extend(list(&host["problems"]).iter().map(|problem| ("Problem", text(problem))));
    let rows = rows.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]);
    client.show(&bot, || table([&text(&bot["name"]), &state(&bot)], rows))
}

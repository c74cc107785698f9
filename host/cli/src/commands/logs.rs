use std::time::Duration;

use anyhow::Result;
use clap::Args;
use insula_core::limits::QUERY_EVENTS;
use serde_json::Value;

use crate::client::Client;
use crate::print::{self, indented, list, text};

const POLL: Duration = Duration::from_millis(250);

type Filter = Vec<(&'static str, Option<String>)>;

#[derive(Args)]
pub struct Logs {
    /// Only lines that contain this
    text: Option<String>,
    /// Go on printing new lines
    #[arg(short, long)]
    follow: bool,
    /// This level and those above it
    #[arg(long, value_parser = ["trace", "debug", "info", "warn", "error"], ignore_case = true)]
    level: Option<String>,
    #[arg(long, value_parser = ["host", "core", "store", "providers", "sandbox", "plugins", "console"], ignore_case = true)]
    area: Option<String>,
    /// A World's id, or `persona`
    #[arg(long)]
    world: Option<String>,
    /// Only lines about this guest's conversation
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    #[arg(long)]
    run: Option<String>,
    #[arg(long)]
    round: Option<u64>,
    /// The model's id for a tool call
    #[arg(long)]
    call: Option<String>,
    /// How many of the newest lines
    #[arg(short = 'n', long, default_value_t = 100)]
    limit: usize,
}

fn in_words(line: &Value) -> String {
    let place = ["bot", "mount"].map(|key| text(&line[key])).join("/");
    let place = Some(place.trim_matches('/').to_owned()).filter(|place| !place.is_empty());
    let ties = ["conversation", "round", "call"].into_iter().filter(|key| !line[key].is_null());
    let ties: String = ties.map(|key| format!(" {key}={}", text(&line[key]))).collect();
    let (level, place) = (text(&line["level"]).to_uppercase(), place.unwrap_or_else(|| text(&line["area"])));
    indented(&format!("{} {level:5} {place}{ties}: {}", print::time(&line["ts"]), text(&line["message"])))
}

fn last_id(answer: &Value) -> Option<u64> {
    list(&answer["lines"]).last()?["id"].as_u64()
}

pub async fn newest(client: &Client) -> Result<u64> {
    Ok(last_id(&client.query(&["logs"], &[("limit", Some("1".into()))]).await?).unwrap_or(0))
}

/// Returns only when the host has stopped.
pub async fn follow(client: &Client, filter: Filter, mut after: u64) -> Result<()> {
    loop {
        let paging = [("after", Some(after.to_string())), ("limit", Some(QUERY_EVENTS.to_string()))];
        let answer = client.query(&["logs"], &[&filter[..], &paging].concat()).await?;
        list(&answer["lines"]).iter().try_for_each(|line| print::item(client.json, line, || in_words(line)))?;
        match last_id(&answer) {
            Some(last) => after = last,
            None => tokio::time::sleep(POLL).await,
        }
    }
}

impl Logs {
    pub fn needs_running_host(&self) -> bool {
        self.follow
    }

    pub async fn run(self, client: &Client) -> Result<()> {
        let filter = vec![
            ("text", self.text),
            ("level", self.level.map(|level| level.to_lowercase())),
            ("area", self.area.map(|area| area.to_lowercase())),
            ("bot", client.named_bot()),
            ("mount", self.world),
            ("conversation", self.conversation),
            ("run", self.run),
            ("round", self.round.map(|round| round.to_string())),
            ("call", self.call),
        ];
        let now = newest(client).await?;
        let paging = [("limit", Some(self.limit.to_string())), ("before", Some((now + 1).to_string()))];
        let answer = client.query(&["logs"], &[&filter[..], &paging].concat()).await?;
        let lines: Vec<_> = list(&answer["lines"]).iter().map(in_words).collect();
        if !lines.is_empty() || !self.follow {
            client.show(&answer, || if lines.is_empty() { "No line matches.".into() } else { lines.join("\n") })?;
        }
        if self.follow { follow(client, filter, now).await } else { Ok(()) }
    }
}

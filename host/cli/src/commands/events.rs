use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::client::Client;
use crate::print::{guest_of, indented, list, text};

#[derive(Args)]
pub struct Events {
    #[command(subcommand)]
    search: Option<Search>,
    /// Only of this conversation, such as main
    #[arg(long, global = true, value_name = "ID")]
    conversation: Option<String>,
    /// Only from this World
    #[arg(long, global = true)]
    source: Option<String>,
    /// Only from this sender
    #[arg(long, global = true)]
    sender: Option<String>,
    /// Only external or only internal events
    #[arg(long, global = true, value_parser = ["external", "internal"])]
    origin: Option<String>,
    /// From this date or time on, in the bot's zone
    #[arg(long, global = true, value_name = "TIME")]
    from: Option<String>,
    /// Up to this date or time
    #[arg(long, global = true, value_name = "TIME")]
    to: Option<String>,
    /// How many: the newest events, or the oldest hits
    #[arg(long, global = true, default_value_t = 50)]
    limit: usize,
}

#[derive(Subcommand)]
enum Search {
    /// Find the events that contain some text, in any letter case
    Grep {
        keyword: String,
        /// Also show this many events before and after each
        #[arg(long, default_value_t = 0)]
        context: usize,
    },
}

fn lines(events: &Value) -> String {
    let line = |event: &Value| {
        let time: String = text(&event["ts"]).replace('T', " ").chars().take("2026-01-01 00:00:00".len()).collect();
        let guest = guest_of(event).map(|id| format!(" {id}")).unwrap_or_default();
        format!("{} {time}{guest} [{}] {}", event["cursor"], text(&event["source"]), indented(&text(&event["text"])))
    };
    list(events).iter().map(line).collect::<Vec<_>>().join("\n")
}

fn or_none(text: String) -> String {
    if text.is_empty() { "No events match.".into() } else { text }
}

impl Events {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let mut query = vec![
            ("conversation", self.conversation),
            ("source", self.source),
            ("senderKey", self.sender),
            ("origin", self.origin),
            ("fromTs", self.from),
            ("toTs", self.to),
            ("limit", Some(self.limit.to_string())),
        ];
        let Some(Search::Grep { keyword, context }) = self.search else {
            let answer = client.query(&["bots", &bot, "events"], &query).await?;
            return client.show(&answer, || or_none(lines(&answer["events"])));
        };
        query.extend([("keyword", Some(keyword)), ("context", Some(context.to_string()))]);
        let answer = client.query(&["bots", &bot, "events", "grep"], &query).await?;
        let hits: Vec<_> = list(&answer["hits"]).iter().map(|hit| lines(&hit["events"])).collect();
        client.show(&answer, || or_none(hits.join(if context == 0 { "\n" } else { "\n--\n" })))
    }
}

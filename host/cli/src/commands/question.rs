use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::chat::asking;
use crate::client::Client;
use crate::print::{list, text, time};

#[derive(Subcommand)]
pub enum Command {
    /// Show the questions that wait for you
    List,
    /// Answer one, in your own words or with an option's number
    Answer {
        id: String,
        #[arg(required = true, value_name = "TEXT")]
        words: Vec<String>,
    },
    /// Leave one to the bot's judgement
    Skip { id: String },
}

impl Command {
    pub async fn run(self, client: &Client) -> Result<()> {
        let bot = client.bot().await?;
        let open = json!({ "questions": client.get(&["bots", &bot]).await?["questions"] });
        let questions = list(&open["questions"]);
        let (id, answer) = match self {
            Self::Skip { id } => (id, None),
            Self::Answer { id, words } => {
                let question = questions.iter().find(|question| question["id"] == id).cloned().unwrap_or_default();
                (id, Some(asking::chosen(&question, &words.join(" "))))
            }
            Self::List => {
                let in_words = |asked: &serde_json::Value| {
                    format!("{}, until {}: {}", text(&asked["id"]), time(&asked["expires"]), asking::question(asked))
                };
                let lines: Vec<_> = questions.iter().map(in_words).collect();
                return client
                    .show(&open, || if lines.is_empty() { "Nothing waits for you.".into() } else { lines.join("\n") });
            }
        };
        let done = client.post(&["bots", &bot, "questions", &id], json!({ "text": answer })).await?;
        client.show(&done, || if answer.is_some() { "Answered." } else { "Skipped." }.into())
    }
}

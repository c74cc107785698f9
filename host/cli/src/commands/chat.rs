use std::io::IsTerminal;

use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

use crate::client::Client;
use crate::print::{self, indented, list, text};

pub async fn send(client: &Client, line: String) -> Result<()> {
    let answer = client.post(&["bots", &client.bot().await?, "chat"], json!({ "text": line })).await?;
    client.show(&answer, || format!("Sent as event {}.", answer["cursor"]))
}

struct Conversation<'a> {
    client: &'a Client,
    bot: String,
    /// The newest event that has been looked at.
    seen: u64,
    trouble: String,
}

impl Conversation<'_> {
    /// Prints what is new. Returns whether the bot has nothing more to say to the lines sent.
    async fn catch_up(&mut self, sent: Option<u64>) -> Result<bool> {
        let status = self.client.get(&["bots", &self.bot]).await?;
        let since = [
            ("source", Some("terminal".into())),
            ("fromCursor", Some((self.seen + 1).to_string())),
            ("limit", Some("1000".into())),
        ];
        for event in list(&self.client.query(&["bots", &self.bot, "events"], &since).await?["events"]) {
            self.seen = event["cursor"].as_u64().unwrap_or(self.seen);
            if event["type"] == "terminal.reply" {
                self.client.show(event, || format!("{}: {}", self.bot, indented(&text(&event["text"]))))?;
            }
        }
        let alarm = list(&status["alarms"])
            .iter()
            .find(|alarm| ["provider", "budget", "prefix", "persona", "store"].contains(&&*text(&alarm["kind"])));
        let paused =
            (status["paused"] == true).then(|| Value::from("the bot is paused; `insula bot resume` ends that"));
        let held = alarm.map(|alarm| &alarm["message"]).or(paused.as_ref());
        let trouble = text(held.unwrap_or(&status["lastError"]));
        if !trouble.is_empty() && trouble != self.trouble {
            eprintln!("({})", print::plain(&trouble));
        }
        self.trouble = trouble;
        let answered =
            |cursor: u64| list(&status["lastTurn"]["cursors"]).iter().any(|taken| taken.as_u64() >= Some(cursor));
        Ok(sent.is_none_or(answered) || (held.is_some() && status["phase"] == "idle"))
    }
}

/// Sends each line of standard input and prints the bot's answers. At the end of input, waits for the last.
pub async fn talk(client: &Client) -> Result<()> {
    let bot = client.bot().await?;
    let mut changes = client.open(client.request(Method::GET, &["bots", &bot, "stream"])).await?;
    let newest = client.query(&["bots", &bot, "events"], &[("limit", Some("1".into()))]).await?;
    if stdin_is_terminal() {
        let model = text(&client.get(&["bots", &bot]).await?["provider"]["model"]);
        print::line(format!("Talking with {bot}, on {model}. Ctrl-D leaves."))?;
    }
    let seen = newest["events"][0]["cursor"].as_u64().unwrap_or(0);
    let mut conversation = Conversation { client, bot: bot.clone(), seen, trouble: String::new() };
    let mut lines = Some(BufReader::new(stdin()).lines());
    let mut sent = None;
    loop {
        tokio::select! {
            line = async { lines.as_mut()?.next_line().await.transpose() }, if lines.is_some() => match line.transpose()? {
                Some(line) if line.trim().is_empty() => {}
                Some(line) => sent = client.post(&["bots", &bot, "chat"], json!({ "text": line })).await?["cursor"].as_u64(),
                None if stdin_is_terminal() => return Ok(()),
                None => lines = None,
            },
            change = changes.chunk() => if !matches!(change, Ok(Some(_))) {
                bail!("the host has stopped");
            },
        }
        if conversation.catch_up(sent).await? && lines.is_none() {
            return Ok(());
        }
    }
}

fn stdin_is_terminal() -> bool {
    std::io::stdin().is_terminal()
}

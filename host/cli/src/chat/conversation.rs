//! Keeps track of what a client has shown, and fetches what is new.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use insula_core::ConversationId;
use insula_runtime::defaults::TERMINAL;
use serde_json::{Value, json};

use crate::client::Client;
use crate::print::{guest_of, list, text};

const PAGE: usize = insula_core::limits::QUERY_EVENTS;
/// The kinds of alarm under which the model is not asked.
const HOLDING: [&str; 5] = ["provider", "budget", "prefix", "persona", "store"];
/// How often, and how many times, to look whether a bot under an alarm takes up a line after all.
const LOOK_AGAIN: (Duration, u32) = (Duration::from_millis(100), 20);

pub struct Conversation<'a> {
    pub client: &'a Client,
    pub bot: String,
    pub status: Value,
    event: u64,
    call: u64,
    turn: u64,
    announced: HashSet<String>,
    trouble: String,
}

#[derive(Default)]
pub struct News {
    pub calls: Vec<Value>,
    /// Events in which the bot spoke to its operator.
    pub replies: Vec<Value>,
    pub approvals: Vec<Value>,
    pub questions: Vec<Value>,
    pub turns: Vec<Value>,
    pub trouble: Option<String>,
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Whether a turn has taken in this event.
pub fn took(turn: &Value, cursor: u64) -> bool {
    list(&turn["cursors"]).iter().any(|taken| number(taken) == cursor)
}

/// Without it, the events of every conversation would come.
fn only_main() -> (&'static str, Option<String>) {
    ("conversation", Some(ConversationId::MAIN.into()))
}

/// Without what waits in guests' conversations, or a line meant for the bot could be taken for the answer to a guest.
/// What went wrong in one of them may quote the guest, so that goes too.
async fn own_status(client: &Client, bot: &str) -> Result<Value> {
    let mut status = client.get(&["bots", bot]).await?;
    for key in ["approvals", "questions"] {
        if let Some(waiting) = status.get_mut(key).and_then(Value::as_array_mut) {
            waiting.retain(|asked| guest_of(asked).is_none());
        }
    }
    if status["lastErrorConversation"].as_str().is_some_and(|id| id != ConversationId::MAIN.as_str()) {
        status["lastError"].take();
    }
    Ok(status)
}

impl<'a> Conversation<'a> {
    pub async fn begin(client: &'a Client, bot: String) -> Result<Self> {
        let newest = async |route: &str, rows: &str, id: &str| {
            let answer = client.query(&["bots", &bot, route], &[("limit", Some("1".into())), only_main()]).await?;
            anyhow::Ok(number(&answer[rows][0][id]))
        };
        let turn = newest("turns", "turns", "id").await?;
        let (event, call) = (newest("events", "events", "cursor").await?, newest("tool-log", "calls", "id").await?);
        let (status, (announced, trouble)) = (own_status(client, &bot).await?, Default::default());
        Ok(Self { client, bot, status, event, call, turn, announced, trouble })
    }

    pub async fn post(&self, route: &[&str], body: Value) -> Result<Value> {
        self.client.post(&[&["bots", &self.bot], route].concat(), body).await
    }

    pub async fn say(&self, line: &str) -> Result<u64> {
        Ok(number(&self.post(&["chat"], json!({ "text": line })).await?["cursor"]))
    }

    async fn rows(&self, route: &str, key: &str, query: &[(&str, String)]) -> Result<Vec<Value>> {
        let query: Vec<_> = query.iter().map(|(name, value)| (*name, Some(value.clone()))).collect();
        let query = [query, vec![("limit", Some(PAGE.to_string())), only_main()]].concat();
        Ok(list(&self.client.query(&["bots", &self.bot, route], &query).await?[key]).into())
    }

    /// Why the bot cannot take up what it is told.
    fn held(&self) -> Option<String> {
        let alarm = list(&self.status["alarms"]).iter().find(|alarm| HOLDING.contains(&&*text(&alarm["kind"])));
        let paused = (self.status["paused"] == true).then(|| "the bot is paused; `insula bot resume` ends that".into());
        let in_words = |alarm: &Value| match guest_of(alarm) {
            Some(_) => format!("the bot has raised the alarm `{}`; `insula status` says why", text(&alarm["kind"])),
            None => text(&alarm["message"]),
        };
        alarm.map(in_words).or(paused)
    }

    pub fn is_idle(&self) -> bool {
        self.status["phase"] == "idle"
    }

    async fn delivery(&self, cursor: u64) -> Result<String> {
        let only = [("fromCursor", cursor.to_string()), ("toCursor", cursor.to_string())];
        Ok(self.rows("events", "events", &only).await?.first().map_or(String::new(), |event| text(&event["delivery"])))
    }

    /// Why waiting for a turn with this event would be in vain, if it would.
    pub async fn obstacle(&self, cursor: u64) -> Result<Option<String>> {
        if !self.is_idle() {
            return Ok(None);
        }
        // The alarm of a failed turn stays up until a model call works, and does not keep the bot from trying one.
        let (pause, mut looks) = (LOOK_AGAIN.0, if self.status["paused"] == true { 0 } else { LOOK_AGAIN.1 });
        loop {
            match (self.delivery(cursor).await?.as_str(), self.held()) {
                ("delivered", _) | ("pending", None) => return Ok(None),
                ("pending", Some(_)) if looks > 0 => looks -= 1,
                ("pending", Some(why)) => return Ok(Some(format!("the line waits as event {cursor}, but {why}"))),
                _ => return Ok(Some("the line was discarded or hidden before the bot had it".into())),
            }
            tokio::time::sleep(pause).await;
        }
    }

    /// Turns are read first, so that all which an ended turn said and did is among the news.
    pub async fn catch_up(&mut self) -> Result<News> {
        let was_retrying = self.status["phase"] == "backoff";
        self.status = own_status(self.client, &self.bot).await?;
        let turns = self.rows("turns", "turns", &[("after", self.turn.to_string())]).await?;
        let calls = self.rows("tool-log", "calls", &[("after", self.call.to_string())]).await?;
        let spoken = [("fromCursor", (self.event + 1).to_string()), ("delivery", "store-only".into())];
        let mut replies = self.rows("events", "events", &spoken).await?;
        let last = |rows: &[Value], id: &str, known: u64| rows.last().map_or(known, |row| number(&row[id]));
        (self.turn, self.call) = (last(&turns, "id", self.turn), last(&calls, "id", self.call));
        self.event = last(&replies, "cursor", self.event);
        replies.retain(|event| {
            matches!(
                (event["source"].as_str(), event["type"].as_str()),
                (Some(TERMINAL), Some("terminal.reply")) | (Some("persona"), Some("reply"))
            )
        });

        let mut fresh = |key: &str| {
            let is_new = |asked: &&Value| self.announced.insert(format!("{key} {}", asked["id"]));
            list(&self.status[key]).iter().filter(is_new).cloned().collect()
        };
        let (approvals, questions) = (fresh("approvals"), fresh("questions"));
        let trouble = self.held().unwrap_or_else(|| text(&self.status["lastError"]));
        // The same failure again is news too, or the wait that follows it would look like a hang.
        let failed_again = self.status["phase"] == "backoff" && !was_retrying;
        let differs = std::mem::replace(&mut self.trouble, trouble.clone()) != trouble;
        let is_new = (differs || failed_again) && !trouble.is_empty();
        Ok(News { calls, replies, approvals, questions, turns, trouble: is_new.then_some(trouble) })
    }
}

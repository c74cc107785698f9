//! The chat on a terminal. The line being typed stays at the bottom while the bot's work is printed above it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::asking;
use super::conversation::{Conversation, News};
use super::markdown::{DIM, Markdown, NOTICE};
use super::stream::{Stream, is_output};
use super::work::{summary, tool_call, tool_result};
use crate::client::{Client, Refusal};
use crate::print::{list, text};

const RECONNECT: Duration = Duration::from_secs(1);
/// Its call shows as the reply that it makes.
const SPEAKING_TOOL: &str = "terminal_send";

enum Key {
    Line(String),
    Interrupt,
}

/// Reads in a thread of its own until Ctrl-D, which closes the channel.
fn read_lines() -> Result<(mpsc::UnboundedReceiver<Key>, impl ExternalPrinter)> {
    let mut editor = DefaultEditor::with_config(Config::builder().auto_add_history(true).build())?;
    let (printer, (keys, typed)) = (editor.create_external_printer()?, mpsc::unbounded_channel());
    std::thread::spawn(move || {
        loop {
            let key = match editor.readline("> ") {
                Ok(line) if line.trim() == "/quit" => return,
                Ok(line) => Key::Line(line),
                Err(ReadlineError::Interrupted) => Key::Interrupt,
                Err(_) => return,
            };
            let _the_chat_is_over = keys.send(key);
        }
    });
    Ok((typed, printer))
}

fn width() -> usize {
    terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0).max(20))
}

struct Chat<'a, P> {
    conversation: Conversation<'a>,
    printer: P,
    markdown: Markdown,
    /// The text of the response under way, and of earlier ones that may yet be stored as replies.
    streaming: String,
    streamed: Vec<String>,
    /// The calls of the response under way, and those of the last one that have no result yet: id, name and arguments.
    calls: Vec<(String, String, String)>,
    unfinished: Vec<(String, String, String)>,
    /// The host has more to fetch.
    changed: bool,
    /// Fetched and not yet shown. The store can be ahead of the stream, whose pieces must be shown first.
    held: News,
    /// By id, those whose line has been printed.
    begun: HashSet<String>,
    /// What the next line answers: `approvals` or `questions`, and which.
    asked: Option<(&'static str, Value)>,
}

impl<P: ExternalPrinter> Chat<'_, P> {
    fn print(&mut self, lines: impl IntoIterator<Item = String>) {
        let text: String = lines.into_iter().map(|line| line + "\n").collect();
        if !text.is_empty() {
            let _the_terminal_is_gone = self.printer.print(text);
        }
    }

    fn end_text(&mut self) {
        let rest = self.markdown.finish(width());
        self.print(rest);
    }

    fn begin_call(&mut self, id: String, name: &str, arguments: &str) {
        if self.begun.insert(id) && name != SPEAKING_TOOL {
            self.print([tool_call(name, arguments)]);
        }
    }

    /// Calls run one at a time, so each result stands under its own call.
    fn begin_next_call(&mut self) {
        if let Some((id, name, arguments)) = self.unfinished.first().cloned() {
            self.begin_call(id, &name, &arguments);
        }
    }

    async fn take(&mut self, messages: Vec<Value>, stream: Option<&mut Stream>) -> Result<()> {
        for message in messages {
            let (kind, piece, id) = (text(&message["type"]), text(&message["text"]), text(&message["id"]));
            // The results that led to a response are shown before it.
            if self.changed && is_output(&message) && self.streaming.is_empty() && self.calls.is_empty() {
                self.fetch().await?;
                self.show_results_of_begun_calls();
            }
            match kind.as_str() {
                "text" if self.conversation.status["textIsReply"] == true => {
                    let lines = self.markdown.push(&piece, width());
                    self.print(lines);
                    self.streaming += &piece;
                }
                "call" => self.calls.push((id, text(&message["name"]), String::new())),
                "arguments" => self.calls.iter_mut().filter(|call| call.0 == id).for_each(|call| call.2 += &piece),
                "round-ended" => {
                    self.end_text();
                    if !self.streaming.is_empty() {
                        self.streamed.push(std::mem::take(&mut self.streaming));
                    }
                    self.unfinished = std::mem::take(&mut self.calls);
                    self.begin_next_call();
                    self.changed = true;
                }
                "lagged" => self.forget_response(),
                _ => self.changed |= kind == "changed",
            }
        }
        if let Some(stream) = stream.filter(|_| self.changed && self.streaming.is_empty()) {
            self.fetch().await?;
            self.show_results_of_begun_calls();
            if !stream.has_output_ahead().await {
                self.show_held();
            }
        }
        Ok(())
    }

    /// The stream had a gap. What was missed shows once it is stored.
    fn forget_response(&mut self) {
        self.end_text();
        (self.streaming, self.calls) = Default::default();
    }

    async fn fetch(&mut self) -> Result<()> {
        self.changed = false;
        let News { calls, replies, turns, trouble, .. } = self.conversation.catch_up().await?;
        self.held.calls.extend(calls.into_iter().filter(|call| !call["turn"].is_null()));
        self.held.replies.extend(replies);
        self.held.turns.extend(turns);
        self.held.trouble = trouble.or(self.held.trouble.take());
        Ok(())
    }

    fn show_result(&mut self, call: &Value) {
        let id = text(&call["callId"]);
        self.unfinished.retain(|unfinished| unfinished.0 != id);
        self.begin_call(id, &text(&call["name"]), &text(&call["arguments"]));
        self.print((call["name"] != SPEAKING_TOOL || call["outcome"] != "ok").then(|| tool_result(call)));
        self.begin_next_call();
    }

    fn show_results_of_begun_calls(&mut self) {
        while self.held.calls.first().is_some_and(|call| self.begun.contains(&text(&call["callId"]))) {
            let call = self.held.calls.remove(0);
            self.show_result(&call);
        }
    }

    fn show_held(&mut self) {
        let news = std::mem::take(&mut self.held);
        news.calls.iter().for_each(|call| self.show_result(call));
        for reply in &news.replies {
            let said = text(&reply["text"]);
            if let Some(shown) = self.streamed.iter().position(|streamed| *streamed == said) {
                self.streamed.drain(..=shown);
            } else {
                let lines = self.markdown.push(&said, width());
                self.print(lines);
                self.end_text();
            }
        }
        self.print(news.trouble.map(|trouble| NOTICE.on(&format!("({trouble})"))));
        self.print(news.turns.iter().map(summary));
        self.ask_next();
    }

    /// One at a time, so that an answer cannot meet something that the person has not seen last.
    fn ask_next(&mut self) {
        let open =
            |kind: &'static str| list(&self.conversation.status[kind]).iter().map(move |asked| (kind, asked.clone()));
        let open: Vec<_> = open("approvals").chain(open("questions")).collect();
        let is_open =
            |(kind, asked): &(&str, Value)| open.iter().any(|other| other.0 == *kind && other.1["id"] == asked["id"]);
        let first = match &self.asked {
            Some(asked @ ("approvals", _)) if is_open(asked) => return,
            _ => open.first().cloned(),
        };
        if self.asked.as_ref().is_some_and(|asked| !is_open(asked)) {
            self.print([DIM.on("(That was answered elsewhere, withdrawn, or its time ran out.)")]);
        }
        if std::mem::replace(&mut self.asked, first.clone()) != first {
            self.print(first.map(|(kind, asked)| match kind {
                "approvals" => NOTICE.on(&format!("{}\nAllow it once? Type y or n.", asking::approval(&asked))),
                _ => NOTICE.on(&format!("{}\nType a number or your own answer, or /skip.", asking::question(&asked))),
            }));
        }
    }

    async fn press(&mut self, key: Key) -> Result<()> {
        // The status at hand may be from before the turn began.
        if matches!(key, Key::Interrupt) {
            self.fetch().await?;
        }
        let line = match key {
            Key::Line(line) if line.trim().is_empty() => return Ok(()),
            Key::Line(line) => line,
            Key::Interrupt if self.conversation.is_idle() && self.conversation.status["lastError"].is_null() => {
                self.print([DIM.on("(Nothing is under way. Ctrl-D leaves.)")]);
                return Ok(());
            }
            Key::Interrupt => return self.conversation.post(&["stop"], json!({})).await.map(drop),
        };
        let answer = match (&self.asked, line.trim().to_lowercase().as_str()) {
            (Some(("approvals", _)), word @ ("y" | "yes" | "n" | "no")) => json!({ "allow": word.starts_with('y') }),
            (Some(("questions", _)), "/skip") => json!({}),
            (Some(("questions", question)), _) => json!({ "text": asking::chosen(question, &line) }),
            _ => return self.conversation.say(&line).await.map(drop),
        };
        if let Some((kind, asked)) = &self.asked {
            self.conversation.post(&[kind, &text(&asked["id"])], answer).await?;
        }
        self.asked = None;
        Ok(())
    }
}

pub async fn talk(client: &Client) -> Result<()> {
    let bot = client.bot().await?;
    let mut stream = Some(Stream::open(client, &bot).await?);
    let conversation = Conversation::begin(client, bot.clone()).await?;
    let model = text(&conversation.status["provider"]["model"]);
    println!("{}", DIM.on(&format!("Talking with {bot}, on {model}. Ctrl-C stops a turn, and Ctrl-D leaves.")));
    let ((mut keys, printer), (markdown, streaming, streamed, calls, begun)) = (read_lines()?, Default::default());
    let (unfinished, changed, held, asked) = Default::default();
    let mut chat =
        Chat { conversation, printer, markdown, streaming, streamed, calls, unfinished, changed, held, begun, asked };
    // Only the person ends the chat, because the editor must put the terminal back as it was.
    loop {
        let done = tokio::select! {
            key = keys.recv() => match key {
                Some(key) => chat.press(key).await,
                None => return Ok(()),
            },
            Some(messages) = async { Some(stream.as_mut()?.next().await) }, if stream.is_some() => match messages {
                Ok(messages) => chat.take(messages, stream.as_mut()).await,
                Err(why) => {
                    stream = None;
                    chat.forget_response();
                    Err(why.context("waiting for the host to come back"))
                }
            },
            () = tokio::time::sleep(RECONNECT), if stream.is_none() => {
                stream = Stream::open(client, &bot).await.ok();
                chat.print(stream.as_ref().map(|_| DIM.on("(The host is back.)")));
                Ok(())
            }
        };
        if let Err(why) = done {
            let said = why.downcast_ref::<Refusal>().map_or_else(|| format!("{why:#}"), Refusal::to_string);
            chat.print([NOTICE.on(&format!("({said})"))]);
        }
    }
}

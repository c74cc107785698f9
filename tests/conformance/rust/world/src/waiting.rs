//! Tools that wait, overlap and are cancelled.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures::channel::oneshot;
use insula_sdk::{NewEvent, NoArguments, Result, Tool, ToolCall, cancellable, cognition, sleep, spawn};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::common::{Text, event};

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Nap {
    ms: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Push {
    text: String,
    until: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Think {
    brief: String,
}

/// An instance's notes and signals.
#[derive(Default)]
pub struct Board {
    notes: RefCell<Vec<String>>,
    raised: RefCell<HashSet<String>>,
    waiters: RefCell<HashMap<String, Vec<oneshot::Sender<()>>>>,
}

impl Board {
    pub fn note(&self, text: impl Into<String>) {
        self.notes.borrow_mut().push(text.into());
    }

    pub async fn wait(&self, name: &str) {
        if !self.raised.borrow().contains(name) {
            let (waiter, dropped) = oneshot::channel();
            self.waiters.borrow_mut().entry(name.into()).or_default().push(waiter);
            let _ = dropped.await;
        }
    }

    fn raise(&self, name: String) {
        self.waiters.borrow_mut().remove(&name);
        self.raised.borrow_mut().insert(name);
    }

    async fn push(&self, Push { text, until }: Push) -> Result<&'static str> {
        let meta = Some(serde_json::json!({ "text": text }).to_string());
        NewEvent { sender: Some("tester".into()), meta, ..event(text) }.push().await?;
        if let Some(name) = until {
            self.wait(&name).await;
        }
        Ok("ok")
    }

    async fn push_later(&self, text: String) {
        self.wait("later").await;
        sleep(Duration::from_millis(10)).await;
        if let Err(why) = event(text).push().await {
            log::error!("{}", why.message());
        }
    }

    async fn stall(&self, call: ToolCall) -> Result<&'static str> {
        self.note("stalling");
        let slept = cancellable(call.id, sleep(Duration::from_secs(3600))).await;
        slept.inspect_err(|_| self.note("stall cancelled"))?;
        Ok("ok")
    }

    pub fn tools(&'static self) -> Vec<Tool> {
        vec![
            Tool::new("notes", "Lists the notes.", async |NoArguments {}, _| Ok(serde_json::to_string(&self.notes)?)),
            Tool::new("nap", "Sleeps.", async |Nap { ms }, _| {
                sleep(Duration::from_millis(ms)).await;
                Ok("ok")
            }),
            Tool::new("signal", "Raises a signal.", async |Name { name }, _| {
                self.raise(name);
                Ok("ok")
            }),
            Tool::new("wait", "Waits for a signal.", async |Name { name }, _| {
                self.note(format!("waiting {name}"));
                self.wait(&name).await;
                Ok("ok")
            }),
            Tool::new("push", "Pushes an event.", |arguments, _| self.push(arguments)),
            Tool::new("later", "Pushes an event in the background.", async |Text { text }, _| {
                spawn(self.push_later(text));
                Ok("ok")
            }),
            Tool::new("stall", "Waits to be cancelled.", |NoArguments {}, call| self.stall(call)).interruptible(),
            Tool::new("hasty", "Misses its deadline.", |NoArguments {}, call| self.stall(call))
                .deadline(Duration::from_millis(500)),
            Tool::new("think", "Asks the Persona.", |Think { brief }, call| {
                let request = cognition::Request { brief, tools: vec!["echo".into(), "nap".into()], rounds: None };
                cognition::think(request, Some(call.id))
            })
            .interruptible()
            .deadline(Duration::from_secs(2)),
        ]
    }
}

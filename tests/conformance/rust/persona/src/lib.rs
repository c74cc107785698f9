//! The Persona that `tests/conformance/README.md` describes.

use std::time::Duration;

use insula_sdk::context::{Entry, Role};
use insula_sdk::mind::{self, Fork};
use insula_sdk::{
    Error, Event, HandoffRequest, NewEvent, Persona, Plugin, Result, Segment, Session, Tail, Task, Tool, WorldPrompt,
    conversations, memory, sleep,
};

#[derive(Default)]
struct Conformist;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Jot {
    text: String,
}

async fn jot(Jot { text }: Jot) -> Result<String> {
    sleep(Duration::from_millis(10)).await;
    memory::write("jot.md".into(), text.into()).await?;
    memory::read_text("jot.md".into()).await
}

async fn think_aside(brief: String, tools: Vec<String>, within: u64) -> Result<String> {
    let fork = Fork { tools: Some(tools), ..Fork::new("side", vec![Entry::message(Role::User, brief)]) };
    mind::run_fork(fork, Some(within)).await
}

impl Plugin for Conformist {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::new("jot", "Keeps a note in Memory.", |arguments, _| jot(arguments))]
    }
}

impl Persona for Conformist {
    async fn sessions(&self) -> Result<Vec<Session>> {
        Ok(vec![
            Session { text_is_reply: true, ..Session::main() },
            Session { hard_rounds: Some(4), ..Session::new("side", "Side") },
        ])
    }

    async fn prefix(&self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>> {
        let text = if conversations::is_main() { "I conform. 世界" } else { "I receive guests." };
        let own = WorldPrompt { id: "self".into(), text: text.into() };
        let parts = std::iter::once(own).chain(worlds);
        Ok(parts.map(|part| Segment { title: part.id, text: part.text, prompt: None }).collect())
    }

    async fn on_delivery(&self, events: Vec<Event>) -> Result<Vec<NewEvent>> {
        if events.iter().any(|event| event.text.contains("boom")) {
            return Err(Error::Failed("boom".into()));
        }
        let pings = events.iter().filter(|event| event.text.contains("ping"));
        Ok(pings.map(|_| NewEvent::internal("conformance.pong", "pong")).collect())
    }

    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        let brief = format!("Sum up {} entries.", request.snapshot.len());
        let summary = think_aside(brief, vec!["jot".into()], request.id).await?;
        Ok(Some(Tail { entries: vec![Entry::message(Role::User, summary)], trim: false }))
    }

    async fn think(&self, task: Task) -> Result<String> {
        think_aside(task.brief, task.tools, task.id).await
    }
}

insula_sdk::export_persona!(Conformist, r#"id = "conformance-persona""#);

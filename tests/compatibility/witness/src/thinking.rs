//! Asking the operator and the Persona, and being the Persona.

use crate::bindings::exports::insula::plugin::{fork_hooks, persona, persona_hooks, thinker};
use crate::bindings::insula::plugin::context::{Entry, Item, Message, Role};
use crate::bindings::insula::plugin::types::*;
use crate::bindings::insula::plugin::{ask, cognition, memory, mind};
use crate::bindings::{Result, Witness};
use crate::records::event;
use crate::seen::saw;

pub fn question(text: &str) -> ask::Question {
    ask::Question { text: text.into(), options: vec!["red".into(), "blue".into()], timeout_ms: None }
}

pub async fn consult(call: CallId) -> Result {
    saw("ask.wait", ask::wait(question("Which colour?"), Some(call)).await?);
    saw("ask.post", !ask::post(question("Which colour later?")).await?.is_empty());
    let request =
        cognition::Request { brief: "Think of a word.".into(), tools: vec!["report".into()], rounds: Some(2) };
    saw("cognition.think", cognition::think(request, Some(call)).await?);
    Ok(())
}

fn said(text: &str) -> Vec<Entry> {
    let item = Item::Message(Message { role: Role::User, text: text.into() });
    vec![Entry { item, time: None, attachments: Vec::new(), events: Vec::new(), head: false, notes: None }]
}

pub async fn tour(call: CallId) -> Result {
    saw("memory.write", memory::write("KEEP.md".into(), "one\r\ntwo".into()).await?);
    memory::write("draft.md".into(), "draft".into()).await?;
    saw("memory.rename", memory::rename("draft.md".into(), "old/draft.md".into()).await?);
    saw("memory.files", memory::files().await?.iter().map(|file| (&file.path, file.size)).collect::<Vec<_>>());
    saw("memory.read", memory::read("KEEP.md".into()).await?);
    saw("memory.read-text", memory::read_text("KEEP.md".into()).await?);
    saw(
        "memory.delete",
        (memory::delete("old/draft.md".into()).await?, memory::delete("KEEP.md".into()).await.is_err()),
    );

    let gate = mind::Gate { id: "nap".into(), keyword: Some("wake".into()), overflow_limit: 9 };
    saw("mind.set-gate", mind::set_gate(gate).await?);
    saw("mind.current-gate", mind::current_gate());
    saw("mind.clear-gate", mind::clear_gate("nap".into(), true).await?);
    saw("mind.session", mind::session("main").map(|info| (info.running, info.estimated_tokens.is_some()))?);
    saw("mind.snapshot", mind::snapshot().iter().filter(|entry| entry.head).count());
    saw("mind.tools-tagged", mind::tools_tagged(ToolTag::Read).contains(&"mind_report".into()));
    saw("mind.cancel-fork", mind::cancel_fork("none"));
    saw("mind.complete", mind::complete("side".into(), said("Complete this."), Some(call)).await?);
    saw("mind.request-handoff", mind::request_handoff());
    Ok(())
}

pub fn reset() {
    saw("mind.request-clear", mind::request_clear());
}

impl persona::Guest for Witness {
    async fn sessions() -> Result<Vec<persona::Session>> {
        saw("persona.sessions", ());
        let session = |id: &str, tools| persona::Session {
            id: id.into(),
            label: id.to_uppercase(),
            main: id == "main",
            soft_rounds: Some(8),
            hard_rounds: Some(9),
            hint: Some("Finish now.".into()),
            tools,
            delivery: persona::EventDelivery::Frame,
            text_is_reply: false,
        };
        Ok(vec![session("main", persona::ToolChoice::All), session("side", persona::ToolChoice::PersonaOnly)])
    }

    async fn prefix(worlds: Vec<persona::WorldPrompt>) -> Result<Vec<persona::Segment>> {
        let own =
            worlds.into_iter().filter(|world| world.id == "witness").inspect(|world| saw("persona.prefix", world));
        let texts = ["You are a witness.".into()].into_iter().chain(own.map(|world| world.text));
        Ok(texts.map(|text| persona::Segment { title: "Witness".into(), text, prompt: None }).collect())
    }
}

impl persona_hooks::Guest for Witness {
    async fn on_moment(moment: persona_hooks::Moment) -> Result {
        Ok(saw("persona-hooks.on-moment", moment))
    }

    async fn on_delivery(events: Vec<Event>) -> Result<Vec<NewEvent>> {
        let own = events.iter().filter(|event| event.source == "witness");
        own.for_each(|event| saw("persona-hooks.on-delivery", (&event.kind, event.text.lines().next())));
        Ok(vec![NewEvent { origin: Origin::Internal, ..event("witness.line", "A line with each batch.") }])
    }

    async fn session_head() -> Result<Vec<Entry>> {
        saw("persona-hooks.session-head", ());
        Ok(said("The head of each request."))
    }

    async fn on_handoff(request: persona_hooks::HandoffRequest) -> Result<Option<persona_hooks::Tail>> {
        saw("persona-hooks.on-handoff", (request.snapshot.len() > 2, request.hard_tokens.is_some()));
        Ok(Some(persona_hooks::Tail { entries: said("The tail of a handoff."), trim: false }))
    }
}

impl fork_hooks::Guest for Witness {
    async fn should_stop(key: String) -> Result<bool> {
        saw("fork-hooks.should-stop", key);
        Ok(false)
    }

    async fn nudge(key: String, last_text: String) -> Result<Option<String>> {
        saw("fork-hooks.nudge", (key, last_text));
        Ok(Some("Think again.".into()))
    }
}

impl thinker::Guest for Witness {
    async fn think(task: thinker::Task) -> Result<String> {
        saw("thinker.think", (&task.world_id, &task.brief, &task.tools, task.rounds, task.running));
        let fork = mind::Fork {
            key: "thought".into(),
            session: "side".into(),
            context: said(&task.brief),
            tools: Some(task.tools),
            stop_test: true,
            wrap_up_hint: Some("Wrap up.".into()),
            cap_note: Some("Capped.".into()),
            nudge: true,
        };
        mind::run_fork(fork, Some(task.id)).await.inspect(|text| saw("mind.run-fork", text))
    }
}

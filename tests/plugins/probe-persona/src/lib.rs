//! The probe as a Persona, with the sessions `main` and `side`.
//!
//! Its settings `soft`, `hard`, `hint`, `userDelivery` and `reply` shape the sessions. `head` and `tail` are lists of
//! texts, `line` is an event for each delivery, and `stop` and `nudge` answer the fork hooks.

use insula_sdk::context::Entry;
use insula_sdk::*;
use probe::{entries, event, hook, setting};
use serde_json::json;

probe::plugin!(Mind, "mind");

impl Persona for Mind {
    async fn sessions(&self) -> Result<Vec<Session>> {
        let shaped = |session| Session {
            soft_rounds: setting("soft").as_u64().map(|rounds| rounds as u32),
            hard_rounds: setting("hard").as_u64().map(|rounds| rounds as u32),
            hint: setting("hint").as_str().map(String::from),
            delivery: if setting("userDelivery") == true { EventDelivery::User } else { EventDelivery::Frame },
            text_is_reply: setting("reply") == true,
            ..session
        };
        Ok(vec![shaped(Session::main()), shaped(Session::new("side", "Side"))])
    }

    async fn prefix(&self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>> {
        let own = Segment { title: "Probe".into(), text: "You are a probe.".into(), prompt: None };
        Ok([own]
            .into_iter()
            .chain(worlds.into_iter().map(|world| Segment { title: world.id, text: world.text, prompt: None }))
            .collect())
    }

    async fn on_moment(&self, moment: Moment) -> Result<()> {
        hook("moment", moment, None).await.map(drop)
    }

    async fn on_delivery(&self, events: Vec<Event>) -> Result<Vec<NewEvent>> {
        hook("delivery", events.iter().map(|event| event.cursor).collect::<Vec<_>>(), None).await?;
        Ok(Some(setting("line")).filter(|line| line.is_object()).iter().map(event).collect())
    }

    async fn session_head(&self) -> Result<Vec<Entry>> {
        Ok(entries(&setting("head")))
    }

    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        let done = hook("handoff", request.snapshot.len(), Some(request.id)).await?;
        let tail = if done.is_string() { json!([done]) } else { setting("tail") };
        Ok(tail.is_array().then(|| Tail { entries: entries(&tail), trim: false }))
    }

    async fn should_stop(&self, fork: String) -> Result<bool> {
        hook("should-stop", fork, None).await.map(|_| setting("stop") == true)
    }

    async fn nudge(&self, _fork: String, last_text: String) -> Result<Option<String>> {
        hook("nudge", last_text, None).await.map(|_| setting("nudge").as_str().map(String::from))
    }

    async fn think(&self, task: Task) -> Result<String> {
        hook("think", (&task.world_id, task.running), Some(task.id)).await?;
        let fork = mind::Fork { tools: Some(task.tools), ..mind::Fork::new("side", entries(&json!([task.brief]))) };
        mind::run_fork(fork, Some(task.id)).await
    }
}

export_persona!(Mind, "id = \"probe-persona\"\nprotected = [\"KEEP.md\"]\nsettings = { type = \"object\" }\n");

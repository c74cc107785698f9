//! A Persona for tasks: it takes steps until one is done, and its last text is the reply.

mod handoff;
mod prompts;
#[cfg(test)]
mod tests;

use std::time::Duration;

use insula_sdk::ask::{self, Answer};
use insula_sdk::{
    Asking, Event, HandoffRequest, Moment, NewEvent, Notice, Persona, Plugin, Prompt, Result, Segment, Session, Tail,
    Tool, ToolCall, ToolChoice, ToolResult, ToolTag, TurnOutcome, WorldPrompt, clock, events, mount,
};
use serde::Deserialize;

const TOLD_DATE: &str = "told-date";

#[derive(Deserialize)]
struct Settings {
    max_steps: Option<u32>,
    context_budget: u64,
    ask_seconds: u64,
}

fn settings() -> Result<Settings> {
    insula_sdk::settings()
}

#[derive(Default)]
struct Assistant;

async fn ask(asking: Asking, call: ToolCall) -> Result<ToolResult> {
    // Waiting would hold one of the few places for guests' turns.
    if !insula_sdk::conversations::is_main() {
        let id = ask::post(asking.open_for(None)).await?;
        return Ok(format!("Asked, as the question {id}. Do not wait: the answer comes as an event.").into());
    }
    let question = asking.open_for(Some(Duration::from_secs(settings()?.ask_seconds)));
    Ok(match ask::wait(question, Some(call.id)).await? {
        Answer::Answered(text) => format!("The operator answered: {text}").into(),
        Answer::Skipped => "The operator skipped the question. Use your own judgement.".into(),
        Answer::Unanswered => {
            let text = "Nobody answered in time. Go on with what you know, or say what you still need.";
            ToolResult { failed: true, ..text.into() }
        }
    })
}

async fn end_turn(_: insula_sdk::NoArguments) -> Result<&'static str> {
    Ok("Done.")
}

impl Plugin for Assistant {
    fn tools(&self) -> Vec<Tool> {
        let about = "Asks the operator one short question, and waits for the answer.";
        let end = Tool::new("end_turn", "Ends your turn with no reply.", |arguments, _| end_turn(arguments));
        vec![
            Tool::new("ask", about, ask).tag(ToolTag::Flow).barrier().interruptible(),
            end.tag(ToolTag::Flow).ends_turn(),
        ]
    }

    fn prompts(&self) -> Vec<Prompt> {
        prompts::declared()
    }

    async fn notify(&self, notice: Notice) -> Result<()> {
        match notice {
            Notice::TurnEnded(turn) if turn.outcome == TurnOutcome::Capped => {
                let steps = settings()?.max_steps.unwrap_or_default().to_string();
                let text = prompts::render(prompts::STEP_LIMIT, &[("steps", &steps)]).await?;
                let to_model =
                    NewEvent::internal("assistant.step-limit", &text).trigger(insula_sdk::Trigger::Piggyback);
                let to_operator = NewEvent::speech("reply", text);
                events::push(vec![to_operator, NewEvent { durable: true, ..to_model }], Vec::new()).await.map(drop)
            }
            Notice::HandoffEnded => insula_sdk::save(TOLD_DATE, &"").await,
            _ => Ok(()),
        }
    }
}

impl Persona for Assistant {
    async fn sessions(&self) -> Result<Vec<Session>> {
        let main = Session { hard_rounds: settings()?.max_steps, text_is_reply: true, ..Session::main() };
        let summary = Session { tools: ToolChoice::Named(Vec::new()), ..Session::new(handoff::SESSION, "Summarising") };
        Ok(vec![main, summary])
    }

    async fn prefix(&self, worlds: Vec<WorldPrompt>) -> Result<Vec<Segment>> {
        let text = prompts::render(prompts::CORE, &[("name", &mount::bot())]).await?;
        let own = Segment { title: "How the assistant works".into(), text, prompt: Some(prompts::CORE.into()) };
        let guest = prompts::for_guest(prompts::WITH_GUEST).await?.map(|text| Segment {
            title: "In a guest's conversation".into(),
            text,
            prompt: Some(prompts::WITH_GUEST.into()),
        });
        let section =
            |WorldPrompt { id, text }| Segment { text: format!("## {id}\n\n{}", text.trim()), title: id, prompt: None };
        Ok([own]
            .into_iter()
            .chain(guest)
            .chain(worlds.into_iter().filter(|world| !world.text.trim().is_empty()).map(section))
            .collect())
    }

    async fn on_moment(&self, moment: Moment) -> Result<()> {
        match moment {
            Moment::BatchEnded => handoff::request_if_full(settings()?.context_budget),
            Moment::Opening(insula_sdk::Opening::Cleared) => insula_sdk::save(TOLD_DATE, &"").await,
            _ => Ok(()),
        }
    }

    /// The date goes with the input and not into the prefix, which providers cache.
    async fn on_delivery(&self, _: Vec<Event>) -> Result<Vec<NewEvent>> {
        let clock::LocalTime { year, month, day, .. } = clock::to_local(clock::now())?.local;
        let date = format!("{year}-{month:02}-{day:02}");
        if insula_sdk::load::<String>(TOLD_DATE).await?.as_ref() == Some(&date) {
            return Ok(Vec::new());
        }
        insula_sdk::save(TOLD_DATE, &date).await?;
        let text = prompts::render(prompts::DATE, &[("date", &date), ("zone", &clock::time_zone())]).await?;
        Ok(Vec::from_iter((!text.is_empty()).then(|| NewEvent::internal("assistant.date", text))))
    }

    async fn on_handoff(&self, request: HandoffRequest) -> Result<Option<Tail>> {
        handoff::summarise(request, settings()?.context_budget).await
    }
}

insula_sdk::export_persona!(Assistant, include_str!("../plugin.toml"));

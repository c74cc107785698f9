//! A plugin that does what a test tells it: through its tools' arguments, or for a hook, through its settings.
//!
//! The setting `on.HOOK` is a step or a list of steps (see `steps.rs`) to run in that hook. Every hook call is also
//! noted, and the step `seen` returns the notes.

mod fields;
mod notes;
mod outside;
mod sockets;
mod steps;

use insula_sdk::*;
pub use notes::note;
pub use outside::echo;
use serde_json::{Map, Value, json};
pub use steps::{entries, event, perform};

pub fn setting(name: &str) -> Value {
    settings::<Value>().unwrap_or_default()[name].take()
}

/// Notes a hook and runs its steps.
pub async fn hook(name: &str, detail: impl std::fmt::Debug, call: Option<u64>) -> Result<Value> {
    note(format!("{name} {detail:?}"));
    perform(&setting("on")[name], call).await
}

/// Notes what it is shown only if it has the setting `observer`, which holds the text to add for each hook.
pub fn observed(hook: &str, detail: impl std::fmt::Debug) -> Option<String> {
    let texts = Some(setting("observer")).filter(Value::is_object)?;
    note(format!("observer {hook} {detail:?}"));
    texts[hook].as_str().map(String::from)
}

/// The setting `moreTools` adds that many. With `speaks`, the first is tagged as a way to reply must be.
pub fn tools(stem: &str) -> Vec<Tool> {
    let tool = |suffix: &str| {
        let name = format!("{}{suffix}", setting("stem").as_str().unwrap_or(stem));
        Tool::new(name, "Does what its arguments say.", async |step: Map<String, Value>, call: ToolCall| {
            let step = Value::Object(step);
            note(format!("call {} {}", call.name, call.session));
            let done = perform(&step, Some(call.id)).await?;
            let hand_back = serde_json::from_value(step["handBack"].clone()).unwrap_or_default();
            let attachments = event(&step).attachments;
            Ok(ToolResult { hand_back, attachments, ..done.to_string().into() })
        })
    };
    let more = (0..setting("moreTools").as_u64().unwrap_or(0)).map(|index| tool(&format!("_{index}")));
    let usual = [
        tool("").tag(if setting("speaks") == true { ToolTag::Speak } else { ToolTag::Act }),
        tool("_barrier").barrier(),
        tool("_ends").ends_turn(),
        tool("_interruptible").interruptible(),
        tool("_hasty").deadline(std::time::Duration::from_millis(500)),
    ];
    usual.into_iter().chain(more).collect()
}

/// Implements `Plugin` for a probe's own type.
#[macro_export]
macro_rules! plugin {
    ($name:ident, $tools:literal) => {
        #[derive(Default)]
        struct $name;

        impl Plugin for $name {
            fn tools(&self) -> Vec<Tool> {
                $crate::tools($tools)
            }

            fn prompts(&self) -> Vec<Prompt> {
                let for_guests = $crate::setting("guestPrompt").as_str().map(Prompt::guest);
                [Prompt::world("Probe prompt: {{word | none}}.")].into_iter().chain(for_guests).collect()
            }

            async fn variables(&self) -> Option<Vec<Pair>> {
                Some(vec![Pair::new("word", $crate::setting("word").as_str().unwrap_or_default())])
            }

            fn tap_mode(&self) -> TapMode {
                match $crate::setting("tap").as_str() {
                    Some("watching") => TapMode::Watching,
                    Some("acting") => TapMode::Acting(TapEffects { text: true, refusal: true, calls: true }),
                    _ => TapMode::Off,
                }
            }

            async fn start(&self) -> Result<()> {
                $crate::hook("start", (), None).await.map(drop)
            }

            async fn run(&self) -> Result<()> {
                $crate::hook("run", (), None).await.map(drop)
            }

            async fn settings_changed(&self) -> Result<()> {
                $crate::hook("settings", (), None).await.map(drop)
            }

            async fn stop(&self) -> Result<Vec<OutsideCheck>> {
                $crate::stop().await
            }

            async fn timer_due(&self, timer: Timer) -> Result<WakeUp> {
                $crate::hook("timer", &timer.id, None).await?;
                Ok(WakeUp { events: vec![$crate::later(&timer.payload).await?], again: None })
            }

            async fn render(&self, key: String, payload: String) -> Result<Option<NewEvent>> {
                $crate::hook("render", key, None).await?;
                Ok(Some($crate::later(&payload).await?))
            }

            async fn project(&self, projector: String, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
                $crate::project(projector, candidates).await
            }

            async fn notify(&self, notice: Notice) -> Result<()> {
                $crate::hook("notice", notice, None).await.map(drop)
            }

            async fn tap(&self, steps: Vec<Output>) -> Result<()> {
                steps.iter().for_each(|step| $crate::note(format!("tap {step:?}")));
                Ok(())
            }

            async fn observe(&self, _place: Place, observation: Observation) -> Result<()> {
                $crate::observed("step", observation);
                Ok(())
            }

            async fn session_started(&self, _place: Place, facts: SessionFacts) -> Result<Option<String>> {
                Ok($crate::observed("session", facts))
            }

            async fn message_added(&self, _place: Place, message: context::Message) -> Result<Option<String>> {
                Ok($crate::observed("message", message))
            }

            async fn inbound(&self, request: Request) -> Result<Response> {
                $crate::inbound(request).await
            }

            async fn serve_socket(&self, _request: Request, socket: websocket::Socket) -> Result<()> {
                $crate::echo(socket).await
            }

            async fn page(&self, language: String) -> Result<PageContent> {
                let lamps = (0..9).map(|index| Lamp::new(format!("{language} {index}"), LampState::Online)).collect();
                Ok(PageContent { lamps, ..PageContent::default() })
            }
        }
    };
}

/// The event of a `timer` or `defer` step. The steps in its `then` run first, and their result is added to the text.
pub async fn later(payload: &str) -> Result<NewEvent> {
    let step: Value = serde_json::from_str(payload)?;
    let mut event = event(&step);
    if let Some(steps) = step.get("then") {
        event.text += &format!(" {}", perform(steps, None).await?);
    }
    Ok(event)
}

/// Reports a check if the setting `outside` names one.
pub async fn stop() -> Result<Vec<OutsideCheck>> {
    hook("stop", (), None).await?;
    let check = |label: &str| OutsideCheck {
        label: label.into(),
        status: OutsideStatus::StillLive,
        detail: "The probe says so.".into(),
        manual_action: "End it by hand.".into(),
    };
    Ok(setting("outside").as_str().map(check).into_iter().collect())
}

/// Merges the candidates whose value is `true` into one event.
pub async fn project(projector: String, candidates: Vec<QueuedCandidate>) -> Result<Vec<Projection>> {
    hook("project", projector, None).await?;
    let chosen: Vec<_> = (0..).zip(&candidates).filter(|(_, candidate)| candidate.value == "true").collect();
    let texts: Vec<_> =
        chosen.iter().flat_map(|(_, candidate)| &candidate.sources).map(|source| source.text.as_str()).collect();
    let event = NewEvent::external("probe.merged", format!("merged: {}", texts.join(" + ")));
    Ok(vec![Projection { candidates: chosen.iter().map(|(index, _)| *index).collect(), event }])
}

/// Runs the body as steps, and answers with what it was sent and with a cookie that the host must not pass on.
pub async fn inbound(request: Request) -> Result<Response> {
    let done = perform(&serde_json::from_slice(&request.body).unwrap_or_default(), None).await?;
    let headers: Map<_, _> = request.headers.into_iter().map(|header| (header.name, header.value.into())).collect();
    let mut response = Response::json(
        200,
        &json!({ "path": request.path, "query": request.query, "headers": headers, "done": done }),
    )?;
    response.headers.push(Pair::new("Set-Cookie", "probe=1"));
    Ok(response)
}

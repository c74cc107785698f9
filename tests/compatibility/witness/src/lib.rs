//! Built from the WIT alone, and mounted both as a World and as a Persona.
//!
//! Each call of an import or an export leaves a line, `INTERFACE.FUNCTION: VALUE`. A line holds only what is the same
//! in every run and that every later host owes: no time, id, estimate or wording of the host's.

mod bindings;
mod home;
mod hooks;
mod inside;
mod outside;
mod records;
mod seen;
mod thinking;

use crate::bindings::exports::insula::plugin::plugin;
use crate::bindings::insula::plugin::mount;
use crate::bindings::insula::plugin::types::*;
use crate::bindings::{Result, Witness};
use crate::records::pair;
use crate::seen::saw;

fn is_persona() -> bool {
    mount::id() == "persona"
}

impl plugin::Guest for Witness {
    async fn describe() -> Result<plugin::Description> {
        saw("plugin.describe", ());
        let names: &[&str] = match is_persona() {
            true => &["mind_report", "mind_tour", "mind_reset"],
            false => &["report", "inside", "outside", "consult", "keep", "recall", "remind"],
        };
        let tool = |name: &&str| Tool {
            name: (*name).into(),
            description: format!("Does {name}."),
            parameters: r#"{"type":"object"}"#.into(),
            tags: vec![if name.ends_with("report") { ToolTag::Read } else { ToolTag::Act }],
            barrier: false,
            ends_turn: false,
            interruptible: true,
            deadline_ms: Some(50_000),
        };
        let prompt = plugin::Prompt {
            key: "world".into(),
            title: "Witness".into(),
            description: "Says what the witness is.".into(),
            template: "The witness is {{mood}}.".into(),
            variables: vec![plugin::PromptVariable { name: "mood".into(), description: "How it is.".into() }],
        };
        Ok(plugin::Description {
            tools: names.iter().map(tool).collect(),
            prompts: vec![prompt],
            variables: Some(vec![pair("mood", "calm")]),
            tap: if is_persona() { plugin::TapMode::Off } else { plugin::TapMode::Watching },
        })
    }

    async fn call(call: ToolCall) -> Result<ToolResult> {
        saw("plugin.call", &call.name);
        // Strings are the only arguments, so this can do without a JSON parser.
        let strings: Vec<_> = call.arguments.split('"').skip(3).step_by(4).collect();
        match (call.name.as_str(), &strings[..]) {
            ("report" | "mind_report", _) => {}
            ("inside", _) => inside::tour(call.id).await?,
            ("outside", [web, tcp]) => outside::tour(web, tcp, call.id).await?,
            ("consult", _) => thinking::consult(call.id).await?,
            ("mind_tour", _) => thinking::tour(call.id).await?,
            ("mind_reset", _) => thinking::reset(),
            ("keep", _) => home::keep().await?,
            ("recall", _) => return Ok(answer(home::recall().await?)),
            ("remind", _) => home::remind().await?,
            _ => return Err(Error::Invalid(format!("{} does not take {}", call.name, call.arguments))),
        }
        let lines = seen::lines();
        Ok(answer(if call.name.ends_with("report") { lines.join("\n") } else { "Done.".into() }))
    }
}

fn answer(text: String) -> ToolResult {
    ToolResult { text, attachments: Vec::new(), failed: false, hand_back: Vec::new() }
}

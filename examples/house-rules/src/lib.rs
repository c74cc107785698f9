//! Hooks: tells each session the house rules, explains the operator's jargon when it comes up, and logs tool calls.

use std::collections::BTreeMap;

use insula_sdk::context::{Message, Role};
use insula_sdk::{Observation, Place, Plugin, Result, SessionFacts, settings};

#[derive(serde::Deserialize)]
struct Settings {
    rules: String,
    glossary: BTreeMap<String, String>,
}

#[derive(Default)]
struct HouseRules;

impl Plugin for HouseRules {
    async fn session_started(&self, _: Place, _: SessionFacts) -> Result<Option<String>> {
        Ok(Some(settings::<Settings>()?.rules))
    }

    async fn message_added(&self, _: Place, message: Message) -> Result<Option<String>> {
        let (glossary, text) = (settings::<Settings>()?.glossary, message.text.to_lowercase());
        let used = glossary.iter().filter(|(term, _)| text.contains(&term.to_lowercase()));
        let notes: Vec<_> = used.map(|(term, meaning)| format!("\"{term}\" means {meaning}")).collect();
        Ok((message.role == Role::User).then(|| notes.join("\n")))
    }

    async fn observe(&self, place: Place, observation: Observation) -> Result<()> {
        if let Observation::ToolCall(call) = observation {
            log::info!("turn {}, step {}: {}", place.turn, place.step, call.name);
        }
        Ok(())
    }
}

insula_sdk::export_world!(
    HouseRules,
    r#"
id = "house-rules"
description = "Adds your rules to each session, and your glossary to the messages that need it."
grants = { observe = true, prompt = true }

[settings]
type = "object"
properties.rules = { type = "string", default = "" }
properties.glossary = { type = "object", default = {}, additionalProperties = { type = "string" } }
"#
);

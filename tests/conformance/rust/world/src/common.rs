//! What several groups of tools use.

use insula_sdk::{NewEvent, Result, Trigger, settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Text {
    /// What to give back.
    pub text: String,
}

pub fn event(text: impl Into<String>) -> NewEvent {
    NewEvent::external("conformance.note", text).trigger(Trigger::Flush)
}

pub fn word() -> Result<String> {
    #[derive(Deserialize)]
    struct Settings {
        word: String,
    }
    Ok(settings::<Settings>()?.word)
}

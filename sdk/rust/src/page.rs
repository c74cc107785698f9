//! Short ways to make a plugin's page.

use serde_json::Value;

use crate::{Action, Badge, Lamp, LampState, Tone};

/// The language in which the operator reads the console.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    /// From the tag that the host passes, such as `zh-CN`. English stands in for any language that is not listed.
    pub fn of(tag: &str) -> Self {
        if tag.starts_with("zh") { Self::Chinese } else { Self::English }
    }

    pub fn say(self, english: impl Into<String>, chinese: impl Into<String>) -> String {
        if self == Self::Chinese { chinese.into() } else { english.into() }
    }

    /// For [`PageContent::settings_schema`](crate::PageContent), from each setting's name and Chinese description.
    pub fn settings(self, chinese: &[(&str, &str)]) -> Option<String> {
        let object = |key: &str, value: Value| Value::from_iter([(key, value)]);
        let described = chinese.iter().map(|&(name, text)| (name, object("description", text.into())));
        (self == Self::Chinese).then(|| object("properties", described.collect()).to_string())
    }
}

impl Lamp {
    pub fn new(label: impl Into<String>, state: LampState) -> Self {
        Self { label: label.into(), state, hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl Badge {
    pub fn new(label: impl Into<String>, value: impl ToString) -> Self {
        Self { label: label.into(), value: value.to_string(), tone: Tone::Plain }
    }
}

impl Action {
    pub fn new(key: &str, label: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            label: label.into(),
            description: description.into(),
            parameters: None,
            dangerous: false,
        }
    }

    /// The JSON Schema of a form to fill in first.
    pub fn form(self, schema: &Value) -> Self {
        Self { parameters: Some(schema.to_string()), ..self }
    }
}

//! Reads a step's fields, and writes its result.

use serde_json::Value;

pub fn text(step: &Value, key: &str) -> String {
    step[key].as_str().unwrap_or_default().into()
}

pub fn maybe(step: &Value, key: &str) -> Option<String> {
    step[key].as_str().map(String::from)
}

pub fn number(step: &Value, key: &str) -> u64 {
    step[key].as_u64().unwrap_or_default()
}

pub fn texts(step: &Value, key: &str) -> Option<Vec<String>> {
    serde_json::from_value(step[key].clone()).ok()
}

pub fn debug(value: impl std::fmt::Debug) -> Value {
    format!("{value:?}").into()
}

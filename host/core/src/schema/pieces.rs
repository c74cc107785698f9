//! Small things that every walk through a schema needs.

use serde_json::{Map, Value};

/// What a `$ref` within the schema points to.
pub(super) fn target<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str()?.strip_prefix('#')?)
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Keeps for the model in words what a keyword said.
pub(super) fn add_to_description(schema: &mut Map<String, Value>, sentence: &str) {
    let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    schema.insert("description".into(), format!("{before} {sentence}").trim_start().into());
}

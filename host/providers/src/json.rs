//! Lenient reading of JSON: servers leave fields out, set them to null, or give them another type.

use serde_json::{Map, Value};

use crate::limits;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

pub fn tokens(value: &Value) -> Option<u64> {
    value.as_f64().filter(|count| *count >= 0.0).map(|count| (count as u64).min(limits::TOKENS))
}

/// A full parse, because merely skipping values accepts lone surrogates and huge numbers, which servers refuse.
pub fn is_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<Map<String, Value>>(text).is_ok()
}

/// Whether this is the start of a JSON value, and not the whole of one.
pub fn is_unfinished(text: &str) -> bool {
    !text.trim().is_empty() && serde_json::from_str::<Value>(text).is_err_and(|error| error.is_eof())
}

/// Objects are merged key by key, a null removes its key, and anything else replaces what was there.
pub fn merge(base: &mut Map<String, Value>, changes: &Map<String, Value>) {
    for (key, change) in changes {
        if let (Some(Value::Object(inner)), Value::Object(more)) = (base.get_mut(key), change) {
            merge(inner, more);
        } else if change.is_null() {
            base.shift_remove(key);
        } else {
            base.insert(key.clone(), change.clone());
        }
    }
}

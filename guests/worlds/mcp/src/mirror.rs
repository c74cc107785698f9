//! The parts of a request that revision 2026-07-28 repeats in HTTP headers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use insula_sdk::Pair;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MARK: &str = "x-mcp-header";

/// An argument that a tool wants as a header too.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mirror {
    name: String,
    path: Vec<String>,
}

fn marks(value: &Value) -> usize {
    match value {
        Value::Object(members) => usize::from(value[MARK].is_string()) + members.values().map(marks).sum::<usize>(),
        Value::Array(items) => items.iter().map(marks).sum(),
        _ => 0,
    }
}

fn gather(schema: &mut Value, path: &[String], found: &mut Vec<Mirror>) {
    let is_token = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c))
    };
    for (key, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        let path = [path, std::slice::from_ref(key)].concat();
        let is_simple = ["string", "integer", "boolean"].iter().any(|kind| property["type"] == *kind);
        if let Some(name) = property[MARK].as_str().filter(is_token).filter(|_| is_simple)
            && !found.iter().any(|other| other.name.eq_ignore_ascii_case(name))
        {
            found.push(Mirror { name: name.into(), path: path.clone() });
            property.as_object_mut().map(|property| property.shift_remove(MARK));
        }
        gather(property, &path, found);
    }
}

/// Takes the marks out of a schema. Gives none if one breaks the protocol's rules.
pub fn extract(schema: &mut Value) -> Option<Vec<Mirror>> {
    let mut found = Vec::new();
    gather(schema, &[], &mut found);
    (marks(schema) == 0).then_some(found)
}

fn header(name: &str, value: &str) -> Pair {
    let is_plain = value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && value.trim() == value
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    Pair::new(name, if is_plain { value.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(value)) })
}

pub fn headers(method: &str, parameters: &Value, mirrors: &[Mirror]) -> Vec<Pair> {
    let mirrored = mirrors.iter().filter_map(|Mirror { name, path }| {
        let text = match path.iter().fold(&parameters["arguments"], |value, key| &value[key]) {
            Value::String(text) => text.clone(),
            other @ (Value::Number(_) | Value::Bool(_)) => other.to_string(),
            _ => return None,
        };
        Some(header(&format!("mcp-param-{name}"), &text))
    });
    let name = parameters["name"].as_str().map(|name| header("mcp-name", name));
    [header("mcp-method", method)].into_iter().chain(name).chain(mirrored).collect()
}

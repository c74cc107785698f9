//! What Core checks of a call's arguments before any tool runs.

use serde_json::{Map, Value};

use crate::types::Result;

/// Deeper than any schema that a model can follow, and an end to one that refers to itself.
const DEPTH: usize = 16;

/// The empty string of a completed call means `{}`.
pub(crate) fn check_arguments(arguments: &str) -> Result<&str, serde_json::Error> {
    if arguments.trim().is_empty() {
        return Ok("{}");
    }
    serde_json::from_str::<Map<String, Value>>(arguments).map(|_| arguments)
}

/// An object in the arguments with members that its schema does not name.
pub(crate) struct Unknown {
    /// With their paths.
    pub names: Vec<String>,
    pub known: Vec<String>,
}

/// A tool would ignore them, and so do something other than was meant.
pub(crate) fn unknown_arguments(schema: &Value, arguments: &str) -> Option<Unknown> {
    find(schema, schema, &serde_json::from_str(arguments).ok()?, "", 0)
}

fn find(root: &Value, schema: &Value, value: &Value, path: &str, depth: usize) -> Option<Unknown> {
    if depth > DEPTH {
        return None;
    }
    let within = |schema: &Value, value: &Value, path: &str| find(root, schema, value, path, depth + 1);
    let mut ways_on = ["anyOf", "oneOf", "allOf"]
        .into_iter()
        .filter_map(|key| schema[key].as_array())
        .flatten()
        .filter(|other| other["type"] != "null");
    let target = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
    // An optional value is written as "this or null". Among real alternatives only the tool can tell.
    match (schema["properties"].is_object(), target.or_else(|| ways_on.next()), ways_on.next()) {
        (false, Some(only), None) => return within(only, value, path),
        (_, Some(_), _) => return None,
        _ => {}
    }
    if let Value::Array(items) = value {
        return items.iter().find_map(|item| within(&schema["items"], item, path));
    }
    let (members, properties) = (value.as_object()?, schema["properties"].as_object()?);
    let takes_more = ["additionalProperties", "unevaluatedProperties", "patternProperties", "if", "dependentSchemas"];
    let is_open = takes_more.iter().any(|key| schema.get(key).is_some_and(|more| *more != false));
    // At the top that is a tool with no arguments. Below, it is how many schemas say "any object".
    let is_open = is_open || (properties.is_empty() && !path.is_empty() && schema["additionalProperties"] != false);
    let unknown = members.keys().filter(|name| !is_open && !properties.contains_key(*name));
    let names: Vec<_> = unknown.map(|name| format!("{path}{name}")).collect();
    if !names.is_empty() {
        return Some(Unknown { names, known: properties.keys().map(|name| format!("{path}{name}")).collect() });
    }
    members.iter().find_map(|(name, member)| within(properties.get(name)?, member, &format!("{path}{name}.")))
}

//! Reads a value that a model wrote in the wrong JSON type, where the schema leaves no doubt about what it meant.

use serde_json::Value;

use super::mend::types_in;
use super::pieces::{list, target};

/// Deeper than any schema that a model can follow.
const DEPTH: usize = 16;
/// The most schemas that are looked at for one value.
const FORMS: usize = 256;
/// Up to here a float holds every whole number.
const EXACT: f64 = (1_u64 << 53) as f64;

pub(crate) fn read_as_meant(root: &Value, arguments: &mut Value) {
    read(root, vec![root], arguments, 0);
}

fn read(root: &Value, schemas: Vec<&Value>, value: &mut Value, depth: usize) {
    if schemas.is_empty() || depth > DEPTH {
        return;
    }
    let Some(forms) = forms(root, schemas) else { return };
    if let Some(meant) = admitted_types(&forms).and_then(|types| meant(value, &types)) {
        *value = meant;
    }
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                let schemas = forms.iter().filter_map(|form| member_schema(form, name));
                read(root, schemas.collect(), member, depth + 1);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let schemas = forms.iter().filter_map(|form| item_schema(form, index));
                read(root, schemas.collect(), item, depth + 1);
            }
        }
        _ => {}
    }
}

fn member_schema<'a>(form: &'a Value, name: &str) -> Option<&'a Value> {
    let others = form.get("additionalProperties").filter(|_| form.get("patternProperties").is_none());
    form["properties"].get(name).or(others.filter(|others| others.is_object()))
}

fn item_schema(form: &Value, index: usize) -> Option<&Value> {
    let all = form.get("items").filter(|items| items.is_object());
    form["prefixItems"].get(index).or(form["items"].get(index)).or(all)
}

fn parts<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| list(&schema[keyword]));
    target(root, &schema["$ref"]).into_iter().chain(listed)
}

/// These schemas, and all that they refer to or are made of. None if that is too many.
fn forms<'a>(root: &'a Value, mut forms: Vec<&'a Value>) -> Option<Vec<&'a Value>> {
    let mut index = 0;
    while let Some(form) = forms.get(index).copied() {
        for part in parts(root, form) {
            if forms.len() >= FORMS {
                return None;
            }
            if !forms.iter().any(|known| std::ptr::eq(*known, part)) {
                forms.push(part);
            }
        }
        index += 1;
    }
    Some(forms)
}

/// None if one of the forms takes any value.
fn admitted_types(forms: &[&Value]) -> Option<Vec<&'static str>> {
    let mut types = Vec::new();
    for form in forms {
        let values = form.get("const").into_iter().chain(list(&form["enum"]));
        let own = types_in(&form["type"]).unwrap_or_else(|| values.map(type_of).collect());
        let has_parts = ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|keyword| form.get(keyword).is_some());
        if own.is_empty() && !has_parts {
            return None;
        }
        types.extend(own);
    }
    Some(types)
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// None if the value is right as it is, or no reading of it is.
fn meant(value: &Value, types: &[&str]) -> Option<Value> {
    let fits = |value: &Value| types.contains(&type_of(value)) || (value.is_number() && types.contains(&"number"));
    if fits(value) {
        return None;
    }
    let unquoted = match value {
        Value::String(text) => unquote(text.trim())?,
        Value::Number(number) if number.is_f64() => value.clone(),
        // Such as an id, which is text to the tool.
        Value::Number(_) => value.to_string().into(),
        _ => return None,
    };
    let whole = unquoted.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < EXACT);
    [Some(unquoted), whole.map(|number| Value::from(number as i64))].into_iter().flatten().find(fits)
}

fn unquote(text: &str) -> Option<Value> {
    let boolean = || text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from);
    let padded = || text.parse::<i64>().ok().map(Value::from);
    serde_json::from_str(text).ok().or_else(boolean).or_else(padded)
}

//! Brings a schema, at every depth, within draft 2020-12 and what vendors ask beyond it.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::pieces::{add_to_description, list, target};
use crate::types::limits;

type Schema = Map<String, Value>;

pub(crate) fn mended(mut top: Schema, declared: &Value) -> Schema {
    let mut mender = Mender { declared, moved: Vec::new(), room: limits::TOOL_SCHEMA_BYTES };
    mender.mend_keywords(&mut top);
    let mut index = 0;
    while let Some(mut definition) = mender.moved.get(index).map(|moved| (*moved).clone()) {
        mender.mend(&mut definition);
        top.entry("$defs").or_insert_with(|| json!({}))[moved_name(index)] = definition;
        index += 1;
    }
    top
}

struct Mender<'a> {
    declared: &'a Value,
    /// Targets of `$ref` that stand outside the definitions, where mending may move or rename them.
    moved: Vec<&'a Value>,
    /// The bytes that copies of them may still take.
    room: usize,
}

fn moved_name(index: usize) -> String {
    format!("referred-{}", index + 1)
}

impl Mender<'_> {
    fn mend(&mut self, schema: &mut Value) {
        if !schema.is_object() {
            // A type's bare name is a common slip.
            *schema = json!({ "type": schema.take() });
        }
        if let Value::Object(schema) = schema {
            self.mend_keywords(schema);
        }
    }

    fn mend_keywords(&mut self, schema: &mut Schema) {
        update_older_drafts(schema);
        schema.retain(|keyword, value| is_well_formed(keyword, value));
        mend_type(schema);
        mend_pattern(schema);
        self.mend_reference(schema);
        for (keyword, value) in schema.iter_mut() {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                    named.retain(|_, inner| *inner != false);
                    named.values_mut().for_each(|inner| self.mend(inner));
                }
                ("$defs" | "definitions", Value::Object(named)) => {
                    named.values_mut().for_each(|inner| self.mend(inner))
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(parts)) => {
                    parts.iter_mut().for_each(|inner| self.mend(inner));
                }
                ("additionalProperties" | "unevaluatedProperties", Value::Bool(_)) => {}
                ("additionalProperties" | "unevaluatedProperties" | "propertyNames", inner) => self.mend(inner),
                ("items" | "contains" | "not" | "if" | "then" | "else", inner) => self.mend(inner),
                _ => {}
            }
        }
        mend_required(schema);
    }

    /// What lies outside the schema cannot be fetched, so any value may stand there.
    fn mend_reference(&mut self, schema: &mut Schema) {
        let Some(reference) = schema.get_mut("$ref") else { return };
        let steps: Vec<_> = reference.as_str().unwrap_or_default().split('/').collect();
        let stays = matches!(steps[..], ["#"] | ["#", "$defs" | "definitions", _]);
        let found = target(self.declared, reference);
        if stays && found.is_some() {
            return;
        }
        let index = found.and_then(|found| {
            self.moved.iter().position(|moved| std::ptr::eq(*moved, found)).or_else(|| {
                self.room = self.room.checked_sub(found.to_string().len())?;
                self.moved.push(found);
                Some(self.moved.len() - 1)
            })
        });
        match index {
            Some(index) => *reference = format!("#/$defs/{}", moved_name(index)).into(),
            None => drop(schema.shift_remove("$ref")),
        }
    }
}

fn update_older_drafts(schema: &mut Schema) {
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.get(flag).is_some_and(|flag| *flag == true)
            && let Some(bound) = schema.shift_remove(bound)
        {
            schema.insert(flag.into(), bound);
        }
    }
    if let Some(tuple) = schema.get_mut("items").filter(|items| items.is_array()).map(Value::take) {
        schema.insert("prefixItems".into(), tuple);
    }
    let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    let flagged = properties.filter(|(_, property)| property["required"] == true);
    let flagged: Vec<Value> = flagged.map(|(name, _)| name.as_str().into()).collect();
    if !flagged.is_empty() {
        let listed = schema.get("required").map(list).unwrap_or_default();
        schema.insert("required".into(), [listed, &flagged].concat().into());
    }
}

/// Generators write null, a quoted number or an empty list for what they have nothing to say about.
fn is_well_formed(keyword: &str, value: &Value) -> bool {
    match keyword {
        "$schema" | "$id" | "id" | "additionalItems" => false,
        "title" | "description" | "format" | "pattern" | "$comment" => value.is_string(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_u64(),
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        "required" | "examples" => value.is_array(),
        "enum" | "allOf" | "anyOf" | "oneOf" | "prefixItems" => !list(value).is_empty(),
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => value.is_object(),
        "not" | "if" | "then" | "else" | "contains" | "propertyNames" => value.is_object(),
        _ => true,
    }
}

/// By the names that JSON Schema or a programming language has for it.
fn type_named(name: &Value) -> Option<&'static str> {
    Some(match name.as_str()?.to_ascii_lowercase().as_str() {
        "string" | "str" => "string",
        "integer" | "int" | "long" => "integer",
        "number" | "float" | "double" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" => "array",
        "object" | "dict" => "object",
        "null" => "null",
        _ => return None,
    })
}

/// None if it names none, or one that is unknown.
pub(crate) fn types_in(declared: &Value) -> Option<Vec<&'static str>> {
    let mut types = Vec::new();
    for name in declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice) {
        let name = type_named(name)?;
        if !types.contains(&name) {
            types.push(name);
        }
    }
    Some(types).filter(|types| !types.is_empty())
}

fn mend_type(schema: &mut Schema) {
    let types = schema.get("type").and_then(types_in).unwrap_or_default();
    match types[..] {
        [] => schema.shift_remove("type"),
        [only] => schema.insert("type".into(), only.into()),
        _ => schema.insert("type".into(), types.clone().into()),
    };
    if types.contains(&"array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
}

/// OpenAI compiles a pattern as Python does, and llama.cpp makes a grammar of it, for which it must be anchored.
fn mend_pattern(schema: &mut Schema) {
    let Some(pattern) = schema.get("pattern").and_then(Value::as_str) else { return };
    let is_exotic = ["\\p", "\\P", "\\0", "\\u{", "(?<", "(?=", "(?!"].iter().any(|syntax| pattern.contains(syntax));
    if is_exotic || !pattern.starts_with('^') || !pattern.ends_with('$') {
        let sentence = format!("Must match /{pattern}/.");
        add_to_description(schema, &sentence);
        schema.shift_remove("pattern");
    }
}

/// Each name once, and for Gemini none that the properties beside it lack.
fn mend_required(schema: &mut Schema) {
    let Some(required) = schema.get("required") else { return };
    let is_described = |name: &str| schema.get("properties").is_none_or(|properties| properties.get(name).is_some());
    let mut seen = HashSet::new();
    let names = list(required).iter().filter_map(Value::as_str).filter(|name| is_described(name) && seen.insert(*name));
    let names: Value = names.collect();
    schema.insert("required".into(), names);
}

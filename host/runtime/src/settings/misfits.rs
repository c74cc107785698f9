//! Checks a mount's settings against its plugin's schema, and says in words what does not fit.
//!
//! A setting is named by its path in backticks, which the console replaces with its label. No value is repeated,
//! since it may be a credential.

use std::collections::VecDeque;
use std::sync::Arc;

use insula_core::{Error, Result};
use insula_sandbox::Manifest;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError, Validator};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::patterns;
use crate::spelling::closest;

const VALIDATORS_KEPT: usize = 16;

/// The operator's settings with defaults filled in, if they fit the plugin's schema.
pub(crate) fn checked_config(manifest: &Manifest, config: &Map<String, Value>) -> Result<Value> {
    let settings = manifest.with_defaults(config.clone().into());
    match (&manifest.settings, config.keys().next()) {
        (Some(schema), _) => check(schema, &settings)?,
        (None, Some(key)) => {
            return Err(Error::invalid(format!("`{}` has no settings, so `{key}` is not known", manifest.id)));
        }
        (None, None) => {}
    }
    Ok(settings)
}

/// The last few are kept, since a bot's plugins are checked each time that it wakes.
fn validator_for(schema: &Value) -> Result<Arc<Validator>> {
    static KEPT: Mutex<VecDeque<(Value, Arc<Validator>)>> = Mutex::new(VecDeque::new());
    if let Some((_, validator)) = KEPT.lock().iter().find(|(known, _)| known == schema) {
        return Ok(validator.clone());
    }
    let validator = jsonschema::validator_for(schema).map(Arc::new);
    let validator = validator.map_err(|why| Error::invalid(format!("the plugin's settings schema is wrong: {why}")))?;
    let mut kept = KEPT.lock();
    kept.push_front((schema.clone(), validator.clone()));
    kept.truncate(VALIDATORS_KEPT);
    Ok(validator)
}

fn check(schema: &Value, settings: &Value) -> Result<()> {
    let validator = validator_for(schema)?;
    let Some(fault) = validator.iter_errors(settings).next() else { return Ok(()) };
    // A misspelt key explains more than the faults that follow from it.
    let known = || schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let given = settings.as_object().into_iter().flatten().map(|(key, _)| key);
    let mut unknown = given.filter(|key| !known().any(|name| name == *key));
    Err(Error::invalid(match unknown.find_map(|key| Some((key, closest(key, known())?))) {
        Some((key, meant)) => format!("the setting `{key}` is not known; did you mean `{meant}`?"),
        None => explain(schema, &fault),
    }))
}

fn explain(schema: &Value, fault: &ValidationError) -> String {
    let path = fault.instance_path().as_str().trim_start_matches('/');
    let member = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}/{name}") };
    match fault.kind() {
        Kind::Required { property } => {
            format!("the setting `{}` needs a value", member(property.as_str().unwrap_or_default()))
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            format!("the setting `{}` is not known", member(unexpected.first().map_or("", String::as_str)))
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } if meant(context).is_some() => {
            meant(context).map(|inner| explain(schema, inner)).unwrap_or_default()
        }
        _ if path.is_empty() => format!("the settings are wrong: {}", rule(schema, fault)),
        _ => format!("the setting `{path}` is wrong: {}", rule(schema, fault)),
    }
}

/// The fault of the only alternative that takes a value of this type.
fn meant<'a>(alternatives: &'a [Vec<ValidationError<'static>>]) -> Option<&'a ValidationError<'static>> {
    let is_of_type = |faults: &&Vec<ValidationError<'static>>| {
        !faults.iter().any(|fault| matches!(fault.kind(), Kind::Type { .. } | Kind::Constant { .. }))
    };
    match alternatives.iter().filter(is_of_type).collect::<Vec<_>>()[..] {
        [faults] => faults.first(),
        _ => None,
    }
}

fn rule(schema: &Value, fault: &ValidationError) -> String {
    let holder = fault.schema_path().as_str().rsplit_once('/').and_then(|(holder, _)| schema.pointer(holder));
    let holder = holder.unwrap_or(&Value::Null);
    match fault.kind() {
        Kind::Type { kind: TypeKind::Single(kind) } => format!("it must be {}", type_in_words(*kind)),
        Kind::Type { kind: TypeKind::Multiple(kinds) } => {
            format!("it must be {}", Vec::from_iter(kinds.iter().map(type_in_words)).join(" / "))
        }
        Kind::Constant { expected_value } => format!("it must be {expected_value}"),
        Kind::Enum { options } => one_of(options.as_array().into_iter().flatten()),
        Kind::Minimum { limit } => format!("it must be at least {limit}"),
        Kind::Maximum { limit } => format!("it must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("it must be above {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("it must be below {limit}"),
        Kind::MultipleOf { multiple_of } => format!("it must be a multiple of {multiple_of}"),
        Kind::MinLength { limit: 1 } | Kind::MinItems { limit: 1 } | Kind::MinProperties { limit: 1 } => {
            "it cannot be empty".into()
        }
        Kind::MinLength { limit } => format!("it needs at least {limit} characters"),
        Kind::MaxLength { limit } => format!("it can have {limit} characters at most"),
        Kind::MinItems { limit } | Kind::MinProperties { limit } => format!("it needs at least {limit} entries"),
        Kind::MaxItems { limit } | Kind::MaxProperties { limit } => format!("it can have {limit} entries at most"),
        Kind::UniqueItems => "it has the same entry twice".into(),
        Kind::Format { format } => format!("it must be {}", format_in_words(format)),
        Kind::Pattern { pattern } => unmatched(holder, pattern, fault.instance().as_str().unwrap_or_default()),
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => {
            let alternatives = holder[fault.kind().keyword()].as_array().into_iter().flatten();
            let constants: Option<Vec<&Value>> = alternatives.map(|each| each.get("const")).collect();
            constants.filter(|all| !all.is_empty()).map_or_else(|| not_accepted(holder), one_of)
        }
        _ => not_accepted(holder),
    }
}

fn one_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    format!("it must be one of {}", Vec::from_iter(values.into_iter().map(Value::to_string)).join(", "))
}

fn unmatched(holder: &Value, pattern: &str, text: &str) -> String {
    let is_masked = holder["writeOnly"] == true || holder["format"] == "password";
    match (patterns::mismatch(pattern, text).filter(|_| !is_masked), holder["examples"].get(0)) {
        (Some(mismatch), Some(example)) => format!("{mismatch} (an example is {example})"),
        (Some(mismatch), None) => mismatch,
        (None, _) => not_accepted(holder),
    }
}

/// For a rule that has no words of its own, the author's stand in.
fn not_accepted(holder: &Value) -> String {
    match (holder["examples"].get(0), holder["description"].as_str()) {
        (Some(example), _) => format!("the plugin does not take it in this form (an example is {example})"),
        (None, Some(description)) => format!("the plugin does not take it in this form: {description}"),
        (None, None) => "the plugin does not take it in this form".into(),
    }
}

fn type_in_words(kind: JsonType) -> &'static str {
    match kind {
        JsonType::Null => "left out",
        JsonType::Boolean => "true or false",
        JsonType::Integer => "a whole number",
        JsonType::Number => "a number",
        JsonType::String => "text",
        JsonType::Array => "a list",
        JsonType::Object => "a table of names and values",
    }
}

fn format_in_words(format: &str) -> &'static str {
    match format {
        "date" => "a date, such as 2030-01-31",
        "time" => "a time with its offset, such as 09:30:00+01:00",
        "date-time" => "a date and time, such as 2030-01-31T09:30:00Z",
        "duration" => "a duration, such as PT90M",
        "email" | "idn-email" => "an email address",
        "hostname" | "idn-hostname" => "a host name, such as example.org",
        "ipv4" => "an IPv4 address, such as 192.0.2.1",
        "ipv6" => "an IPv6 address, such as 2001:db8::1",
        "uri" | "iri" => "a whole address, such as https://example.org/",
        "uri-reference" | "iri-reference" | "uri-template" => "an address or a part of one",
        "uuid" => "a UUID",
        "regex" => "a regular expression",
        "json-pointer" | "relative-json-pointer" => "a JSON Pointer",
        _ => "in the form that its description gives",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(property: Value, value: Value) -> String {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "properties": { "it": property },
            "definitions": { "id": { "pattern": "^[0-9]+$", "examples": ["42"] } },
        });
        check(&schema, &json!({ "it": value })).unwrap_err().message
    }

    #[test]
    fn every_rule_is_told_in_words() {
        let nullable = json!({ "anyOf": [{ "type": "string", "pattern": "^#" }, { "type": "null" }] });
        for (property, value, words) in [
            (json!({ "type": "integer" }), json!(1.5), "it must be a whole number"),
            (json!({ "exclusiveMinimum": 0 }), json!(0), "it must be above 0"),
            (json!({ "minLength": 1 }), json!(""), "it cannot be empty"),
            (json!({ "uniqueItems": true }), json!([1, 1]), "it has the same entry twice"),
            (json!({ "enum": ["a", 2] }), json!("b"), r#"it must be one of "a", 2"#),
            (json!({ "oneOf": [{ "const": "a" }, { "const": "b" }] }), json!("c"), r#"it must be one of "a", "b""#),
            (json!({ "format": "email" }), json!("nobody"), "it must be an email address"),
            (json!({ "$ref": "#/definitions/id" }), json!("x"), r#"it must begin with a digit (an example is "42")"#),
            (nullable, json!("room"), r##"it must begin with "#""##),
            (
                json!({ "pattern": "^(?!root)", "description": "Any user but root." }),
                json!("root"),
                "the plugin does not take it in this form: Any user but root.",
            ),
            (
                json!({ "pattern": "^[^!]+$", "writeOnly": true }),
                json!("a!"),
                "the plugin does not take it in this form",
            ),
        ] {
            assert_eq!(refusal(property, value), format!("the setting `it` is wrong: {words}"));
        }
    }

    #[test]
    fn a_setting_is_named_by_its_whole_path() {
        let list =
            json!({ "items": { "required": ["port"], "properties": { "port": {} }, "additionalProperties": false } });
        assert_eq!(refusal(list.clone(), json!([{ "port": 1 }, {}])), "the setting `it/1/port` needs a value");
        assert_eq!(refusal(list, json!([{ "port": 1, "x": 2 }])), "the setting `it/0/x` is not known");
    }
}

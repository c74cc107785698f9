//! Tools' JSON Schemas: the form in which every vendor takes them, and reading a model's arguments by them.

use serde_json::{Map, Value};

use super::pieces::add_to_description;
use super::{mend, quoted, top};

/// Anthropic's limit on the name of an argument.
const NAME_CHARS: usize = 64;

/// The arguments that the model knows by another name than the tool does: its name, then the tool's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases(Vec<(String, String)>);

/// One schema that a vendor refuses fails the whole request. This form may admit more than the declared one, which
/// the tool still checks its arguments against.
pub(crate) fn portable(declared: &Value) -> (Value, Aliases) {
    let mut schema = mend::mended(top::flattened(declared), declared);
    let aliases = rename_arguments(&mut schema);
    (schema.into(), aliases)
}

/// The arguments as the tool is to get them, or None if that is as they were written.
pub(crate) fn read_arguments(declared: &Value, aliases: &Aliases, written: &str) -> Option<String> {
    let written: Map<String, Value> = serde_json::from_str(written).ok()?;
    let own_name =
        |name: &String| aliases.0.iter().find(|(alias, _)| alias == name).map_or(name, |(_, own)| own).clone();
    let mut read: Value = written.iter().map(|(name, value)| (own_name(name), value.clone())).collect();
    quoted::read_as_meant(declared, &mut read);
    (read.as_object() != Some(&written)).then(|| read.to_string())
}

fn rename_arguments(schema: &mut Map<String, Value>) -> Aliases {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let is_legal = |name: &str| (1..=NAME_CHARS).contains(&name.len()) && name.chars().all(is_plain);
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return Aliases::default() };
    let declared = std::mem::take(properties);
    let mut aliases = Vec::new();
    for (name, mut property) in declared.clone() {
        if is_legal(&name) {
            properties.insert(name, property);
            continue;
        }
        let words: Vec<_> = name.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
        let mut stem = if words.is_empty() { "argument".into() } else { words.join("_") };
        stem.truncate(NAME_CHARS - "_99999".len());
        let mut alias = stem.clone();
        let mut number = 1;
        while declared.contains_key(&alias) || properties.contains_key(&alias) {
            number += 1;
            alias = format!("{stem}_{number}");
        }
        if let Some(property) = property.as_object_mut() {
            add_to_description(property, &format!("Stands for {name:?}."));
        }
        properties.insert(alias.clone(), property);
        aliases.push((alias, name));
    }
    for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some((alias, _)) = aliases.iter().find(|(_, own)| *name == *own) {
            *name = alias.as_str().into();
        }
    }
    Aliases(aliases)
}

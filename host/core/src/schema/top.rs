//! Makes the top of a schema one plain object, since OpenAI and Anthropic refuse anything else there.

use serde_json::{Map, Value, json};

use super::pieces::{add_to_description, list, target};

/// More parts than any real schema has at its top, and an end to one that refers to itself.
const PARTS: usize = 128;
const NOT_AT_THE_TOP: [&str; 10] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const", "if", "then", "else"];

#[derive(Default)]
struct Members {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// What the alternatives ask for, in words.
    choices: Vec<String>,
}

pub(crate) fn flattened(declared: &Value) -> Map<String, Value> {
    let mut parts_left = PARTS;
    let Members { properties, required, choices } = members(declared, declared, &mut parts_left);
    let mut top = declared.as_object().cloned().unwrap_or_default();
    top.retain(|keyword, _| !NOT_AT_THE_TOP.contains(&keyword.as_str()));
    top.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    if !required.is_empty() {
        top.insert("required".into(), required.into());
    }
    choices.iter().for_each(|choice| add_to_description(&mut top, choice));
    top
}

fn members(root: &Value, schema: &Value, parts_left: &mut usize) -> Members {
    let Some(left) = parts_left.checked_sub(1) else { return Members::default() };
    *parts_left = left;
    let mut all = Members {
        properties: schema["properties"].as_object().cloned().unwrap_or_default(),
        required: list(&schema["required"]).to_vec(),
        choices: Vec::new(),
    };
    for part in target(root, &schema["$ref"]).into_iter().chain(list(&schema["allOf"])) {
        all.add(members(root, part, parts_left));
    }
    for keyword in ["anyOf", "oneOf"] {
        let objects = list(&schema[keyword]).iter().filter(|alternative| alternative["type"] != "null");
        let alternatives: Vec<_> = objects.map(|alternative| members(root, alternative, parts_left)).collect();
        all.add(Members::any_of(&alternatives));
    }
    for branch in ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword)) {
        all.add(Members { properties: members(root, branch, parts_left).properties, ..Members::default() });
    }
    all
}

impl Members {
    /// The first description of a property stands, as later ones only narrow it.
    fn add(&mut self, more: Self) {
        for (name, property) in more.properties {
            let known = self.properties.entry(name).or_insert(Value::Bool(true));
            if *known == true || known.as_object().is_some_and(Map::is_empty) {
                *known = property;
            }
        }
        self.required.extend(more.required);
        self.choices.extend(more.choices);
    }

    /// The properties of any, and as required those that all require.
    fn any_of(alternatives: &[Self]) -> Self {
        let mut properties = Map::new();
        for name in alternatives.iter().flat_map(|alternative| alternative.properties.keys()) {
            properties.entry(name).or_insert_with(|| {
                let forms = distinct(alternatives.iter().filter_map(|alternative| alternative.properties.get(name)));
                if let [only] = forms[..] { only.clone() } else { json!({ "anyOf": forms }) }
            });
        }
        let mut required = alternatives.first().map(|first| first.required.clone()).unwrap_or_default();
        required.retain(|name| alternatives.iter().all(|alternative| alternative.required.contains(name)));
        let sets = distinct(alternatives.iter().map(Self::needs));
        let differ = sets.len() > 1 && !sets.contains(&String::new());
        let choice = differ.then(|| format!("Give one of these sets of arguments: {}.", sets.join("; ")));
        Self { properties, required, choices: choice.into_iter().collect() }
    }

    fn needs(&self) -> String {
        let described = |name: &str| match self.properties.get(name).and_then(|property| property.get("const")) {
            Some(value) => format!("{name} = {value}"),
            None => name.into(),
        };
        distinct(self.required.iter().filter_map(Value::as_str).map(described)).join(", ")
    }
}

fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

//! A manifest's schema of settings, through which a grant can leave a name to the operator.

use serde_json::Value;

/// Before a name in a grant, it means the value of that setting.
pub(super) const SETTING: &str = "setting:";

/// A name in a grant, with its settings looked up.
pub(crate) struct Named {
    pub value: String,
    /// The operator wrote it, not the plugin's author.
    pub by_operator: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Schema<'a>(pub Option<&'a Value>);

impl Schema<'_> {
    pub fn with_defaults(&self, mut settings: Value) -> Value {
        fn fill(value: &mut Value, schema: &Value) {
            let Some((members, properties)) = value.as_object_mut().zip(schema["properties"].as_object()) else {
                return;
            };
            for (name, property) in properties {
                if let Some(default) = property.get("default") {
                    members.entry(name).or_insert_with(|| default.clone());
                }
                members.get_mut(name).into_iter().for_each(|member| fill(member, property));
            }
        }
        self.0.iter().for_each(|schema| fill(&mut settings, schema));
        settings
    }

    fn default_of(&self, name: &str) -> Option<&Value> {
        self.0?["properties"][name.strip_prefix(SETTING)?].get("default")
    }

    /// A setting's default is the author's choice, so it is part of what is approved.
    pub fn with_default(&self, name: &str) -> String {
        self.default_of(name).map_or_else(|| name.into(), |default| format!("{name}={default}"))
    }

    pub fn in_words(&self, name: &str, what: &str) -> String {
        let Some(setting) = name.strip_prefix(SETTING) else { return format!("`{name}`") };
        let default = self.default_of(name).map(|default| format!(" (by default {default})"));
        format!("{what} in its setting `{setting}`{}", default.unwrap_or_default())
    }

    /// A setting may hold one name or a list of them.
    pub fn resolve(&self, names: &[String], settings: &Value) -> Vec<Named> {
        let texts = |value: &Value| match value {
            Value::Array(list) => list.iter().filter_map(Value::as_str).map(String::from).collect(),
            single => Vec::from_iter(single.as_str().map(String::from)),
        };
        let mut resolved = Vec::new();
        for name in names {
            let Some(setting) = name.strip_prefix(SETTING) else {
                resolved.push(Named { value: name.clone(), by_operator: false });
                continue;
            };
            let defaults = self.default_of(name).map(texts).unwrap_or_default();
            let values = texts(&settings[setting]).into_iter().filter(|value| !value.trim().is_empty());
            resolved.extend(
                values.map(|value| Named { by_operator: !defaults.contains(&value), value: value.trim().into() }),
            );
        }
        resolved
    }
}

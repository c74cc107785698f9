use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// An id among a tool's arguments. The model is asked for a string, and a whole number does as well.
pub struct Id(pub String);

impl Id {
    /// Models often fill in an optional argument with an empty string.
    pub fn given(id: Option<Self>) -> Option<String> {
        id.map(|Self(id)| id).filter(|id| !id.is_empty())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(id) => Ok(Self(id.trim().into())),
            Value::Number(id) if !id.is_f64() => Ok(Self(id.to_string())),
            _ => Err(D::Error::custom("an id must be a string")),
        }
    }
}

impl JsonSchema for Id {
    fn schema_name() -> Cow<'static, str> {
        "Id".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

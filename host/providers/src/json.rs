//! Lenient reading of JSON: servers leave fields out, set them to null, or give them another type.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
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

/// Every call in the history is checked for each request, so this builds nothing. It still reads each value, because
/// merely skipping them accepts lone surrogates and huge numbers, which servers refuse.
pub fn is_object(text: &str) -> bool {
    text == "{}" || (text.trim_end().ends_with('}') && serde_json::from_str::<Valid>(text).is_ok())
}

/// Any JSON value, read in full and dropped.
struct Valid;

impl<'de> Deserialize<'de> for Valid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Valid {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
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

pub fn size(value: &Value) -> Option<u64> {
    tokens(value).filter(|size| *size > 0)
}

pub fn lists(features: &Value, wanted: &str) -> Option<bool> {
    features.as_array().map(|features| features.iter().any(|feature| text(feature) == wanted))
}

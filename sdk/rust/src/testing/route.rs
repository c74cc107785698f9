//! Where a pushed event says that it goes.

use serde_json::{Map, Value};

use crate::{Error, NewEvent, Result};

const MEMBER: &str = "insula:conversation";
const KEY_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// To the conversation of the call that pushed it, or else to `main`.
    Unrouted,
    Main,
    Guest {
        key: String,
        name: String,
    },
}

impl Route {
    pub fn guest(key: &str, name: &str) -> Self {
        Self::Guest { key: key.into(), name: name.into() }
    }

    /// Panics on a route that the host would refuse.
    pub fn of(event: &NewEvent) -> Self {
        Self::split_off(event.meta.clone()).expect("the route is not valid").0
    }

    /// The route, and the `meta` that the host stores.
    pub(super) fn split_off(meta: Option<String>) -> Result<(Self, Option<String>)> {
        let members: Option<Map<String, Value>> = meta.as_deref().and_then(|meta| serde_json::from_str(meta).ok());
        let mut members = members.unwrap_or_default();
        let route = match members.remove(MEMBER) {
            None => return Ok((Self::Unrouted, meta)),
            Some(route) if route == "main" => Self::Main,
            Some(route) => {
                let key = route["key"].as_str().filter(|key| (1..=KEY_BYTES).contains(&key.len()));
                let refusal = || Error::Invalid(format!("a route needs a key of 1 to {KEY_BYTES} bytes"));
                Self::guest(key.ok_or_else(refusal)?, route["name"].as_str().unwrap_or_default())
            }
        };
        Ok((route, (!members.is_empty()).then(|| Value::from(members).to_string())))
    }
}

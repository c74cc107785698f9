//! What names a conversation, and how an event says which one it is for.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::{Error, Result};
use super::limits;
use super::time::Millis;

const MAIN: &str = "main";
/// The member of an event's `meta` that routes it.
const ROUTE: &str = "insula:conversation";

/// `main`, or a guest's: who routed it, a colon, and their key for it. It is safe in a URL and in a shell.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ConversationId(Option<Arc<str>>);

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._@".contains(&byte)
}

impl ConversationId {
    /// The operator's.
    pub const MAIN: Self = Self(None);

    /// `router` is a mount's id, with its plugin's after a dot if the id was another plugin's before.
    pub fn of_guest(router: &str, key: &str) -> Self {
        let mut id = format!("{router}:");
        for byte in key.bytes() {
            let _cannot_fail = if is_plain(byte) { id.write_char(byte.into()) } else { write!(id, "~{byte:02X}") };
        }
        Self(Some(id.into()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        limits::fits("a conversation's id", text.len(), limits::CONVERSATION_ID_BYTES)?;
        if text == MAIN {
            return Ok(Self::MAIN);
        }
        let is_part = |part: &str| !part.is_empty() && part.bytes().all(|byte| is_plain(byte) || byte == b'~');
        match text.split_once(':') {
            Some((router, key)) if is_part(router) && is_part(key) => Ok(Self(Some(text.into()))),
            _ => Err(Error::invalid(format!("{text:?} is not a conversation's id, such as main or webhook:KEY"))),
        }
    }

    pub fn is_main(&self) -> bool {
        self.0.is_none()
    }

    pub fn as_str(&self) -> &str {
        self.0.as_deref().unwrap_or(MAIN)
    }

    /// What `of_guest` was given.
    pub fn router_and_key(&self) -> Option<(&str, String)> {
        let (router, key) = self.0.as_deref()?.split_once(':')?;
        let mut parts = key.split('~');
        let mut bytes = Vec::from(parts.next()?);
        for part in parts {
            let (byte, plain) = part.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(byte, 16).ok()?);
            bytes.extend(plain.bytes());
        }
        Some((router, String::from_utf8(bytes).ok()?))
    }
}

impl Display for ConversationId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl From<ConversationId> for String {
    fn from(id: ConversationId) -> Self {
        id.as_str().into()
    }
}

impl TryFrom<String> for ConversationId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

/// For whom a call is made, as its World is told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Audience {
    Owner,
    /// With the keys by which that World routes into the conversation.
    Guest(Vec<String>),
}

/// A bot that has gone to sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slumber {
    /// When it has something to do, if nothing wakes it before.
    pub wake_at: Option<Millis>,
}

/// Where a World sends an event.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GuestRoute {
    pub key: String,
    #[serde(default)]
    pub name: String,
}

pub(crate) enum Route {
    Main,
    Guest(GuestRoute),
}

impl Route {
    pub fn take_from(meta: &mut Map<String, Value>) -> Result<Option<Self>> {
        let Some(route) = meta.shift_remove(ROUTE) else { return Ok(None) };
        if route == MAIN {
            return Ok(Some(Self::Main));
        }
        let refusal = || Error::invalid(format!("`{ROUTE}` in an event's meta must be \"main\", or have a `key`"));
        let GuestRoute { key, name } =
            GuestRoute::deserialize(route).ok().filter(|route| !route.key.is_empty()).ok_or_else(refusal)?;
        limits::fits("a conversation's key", key.len(), limits::CONVERSATION_KEY_BYTES)?;
        let name = name.chars().filter(|c| !c.is_control()).take(limits::CONVERSATION_NAME_CHARS).collect();
        Ok(Some(Self::Guest(GuestRoute { key, name })))
    }
}

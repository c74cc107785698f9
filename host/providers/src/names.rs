//! Call ids and tool names that every vendor accepts. Legal ones are left as they are.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

const MAX_ID: usize = 40;
const MAX_NAME: usize = 64;
const MISTRAL_ID: usize = 9;

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn is_legal(name: &str, max: usize) -> bool {
    (1..=max).contains(&name.len()) && name.bytes().map(char::from).all(is_plain)
}

/// A model may have called a tool by any name at all, and that call stays in history.
pub fn tool_name(name: &str) -> Cow<'_, str> {
    if is_legal(name, MAX_NAME) {
        Cow::Borrowed(name)
    } else if name.is_empty() {
        Cow::Borrowed("unnamed")
    } else {
        Cow::Owned(name.chars().take(MAX_NAME).map(|c| if is_plain(c) { c } else { '_' }).collect())
    }
}

/// What an id becomes depends only on the ids before it, so a growing history keeps its rendering.
pub struct CallIds<'a> {
    mistral: bool,
    taken: HashSet<Cow<'a, str>>,
    replaced: HashMap<&'a str, String>,
}

impl<'a> CallIds<'a> {
    pub fn new(mistral: bool, expected: usize) -> Self {
        Self { mistral, taken: HashSet::with_capacity(expected), replaced: HashMap::new() }
    }

    pub fn for_call(&mut self, id: &'a str) -> Cow<'a, str> {
        let legal = if self.mistral {
            id.len() == MISTRAL_ID && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
        } else {
            is_legal(id, MAX_ID)
        };
        if legal && self.taken.insert(Cow::Borrowed(id)) {
            return Cow::Borrowed(id);
        }
        let mut fresh = self.derive(self.replaced.get(id).map_or(id, String::as_str));
        while !self.taken.insert(Cow::Owned(fresh.clone())) {
            fresh = self.derive(&fresh);
        }
        self.replaced.insert(id, fresh.clone());
        Cow::Owned(fresh)
    }

    /// A result answers the latest call with its id.
    pub fn for_result(&self, id: &'a str) -> Cow<'a, str> {
        self.replaced.get(id).map_or(Cow::Borrowed(id), |fresh| Cow::Owned(fresh.clone()))
    }

    fn derive(&self, seed: &str) -> String {
        let mut id = hex::encode(Sha256::digest(seed.as_bytes()));
        id.truncate(if self.mistral { MISTRAL_ID } else { 24 });
        id
    }
}

//! Keeps apart the events of plugins that have had one id at different times.

use crate::types::Cursor;

/// What tells a plugin's own events from the others under its id.
#[derive(Debug, Default)]
pub(crate) struct Tenancy {
    /// The cursors from the times when the id was another plugin's.
    pub foreign: Vec<(Cursor, Cursor)>,
    /// Empty for the id's first plugin.
    key_prefix: String,
}

impl Tenancy {
    /// `tenants` are the plugins that have had the id, oldest first, each with its first cursor.
    pub fn among(tenants: &[(String, Cursor)], plugin: &str) -> Self {
        let spans = tenants.iter().zip(tenants.iter().skip(1)).filter(|((tenant, _), _)| tenant != plugin);
        let is_first = tenants.first().is_none_or(|(first, _)| first == plugin);
        Self {
            foreign: spans.map(|((_, from), (_, next))| (*from, next - 1)).collect(),
            key_prefix: if is_first { String::new() } else { format!("{plugin}\u{1F}") },
        }
    }

    pub fn is_first(&self) -> bool {
        self.key_prefix.is_empty()
    }

    pub fn owns(&self, cursor: Cursor) -> bool {
        !self.foreign.iter().any(|(first, last)| (*first..=*last).contains(&cursor))
    }

    pub fn own_key(&self, dedupe_key: &str) -> String {
        format!("{}{dedupe_key}", self.key_prefix)
    }
}

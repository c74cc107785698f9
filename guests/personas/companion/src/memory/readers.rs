//! Keeps one session from overwriting what another wrote after it last looked.

use std::collections::{BTreeMap, BTreeSet};

use insula_sdk::{Error, Result};

/// Letter case and stray separators are ignored, because some file systems ignore them.
fn key(path: &str) -> String {
    let parts = path.split(['/', '\\']).map(str::trim).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/").to_lowercase()
}

pub fn same_path(one: &str, other: &str) -> bool {
    key(one) == key(other)
}

/// For each file that this instance has changed, the sessions that have missed none of those changes.
#[derive(Default)]
pub struct Readers(BTreeMap<String, BTreeSet<String>>);

impl Readers {
    /// As if another session had changed each of these files.
    pub fn with_unread(paths: &[String]) -> Self {
        Self(paths.iter().map(|path| (key(path), BTreeSet::new())).collect())
    }

    /// The files that this session must read before it replaces them.
    pub fn unread_by(&self, session: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |(_, sessions)| !sessions.contains(session)).map(|(path, _)| path.clone())
    }

    fn is_current(&self, path: &str, session: &str) -> bool {
        self.0.get(&key(path)).is_none_or(|sessions| sessions.contains(session))
    }

    pub fn may_replace(&self, path: &str, session: &str) -> Result<()> {
        if self.is_current(path, session) {
            return Ok(());
        }
        Err(Error::Invalid(format!("another session of yours has changed {path}; read it, then try again")))
    }

    pub fn read(&mut self, path: &str, session: &str) {
        if let Some(sessions) = self.0.get_mut(&key(path)) {
            sessions.insert(session.into());
        }
    }

    pub fn changed(&mut self, path: &str, session: &str) {
        self.moved(path, path, session);
    }

    pub fn moved(&mut self, path: &str, to: &str, session: &str) {
        let current = self.is_current(path, session).then(|| session.to_owned());
        self.deleted(path);
        self.0.insert(key(to), current.into_iter().collect());
    }

    pub fn deleted(&mut self, path: &str) {
        self.0.remove(&key(path));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewrite_from_a_stale_reading_is_refused() {
        let mut readers = Readers::default();
        readers.read("notes.md", "tidy");
        readers.changed("./Notes.md", "main");
        assert!(readers.may_replace("notes.md", "main").is_ok());
        assert!(readers.may_replace("notes.md", "tidy").is_err());
        readers.read("notes.md", "tidy");
        assert!(readers.may_replace("notes.md", "tidy").is_ok());
    }

    #[test]
    fn adding_to_a_file_or_moving_it_is_not_reading_it() {
        let mut readers = Readers::default();
        readers.changed("a.md", "main");
        readers.changed("a.md", "tidy");
        readers.moved("a.md", "b.md", "tidy");
        assert!(readers.may_replace("b.md", "tidy").is_err() && readers.may_replace("b.md", "main").is_err());
        assert!(readers.may_replace("a.md", "main").is_ok());
    }
}

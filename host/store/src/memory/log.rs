//! Adds versions.

use insula_core::{Millis, Result};
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::{NOW, content_at};
use crate::rows::set_meta;
use crate::{Sql, explain};

pub struct NewVersion {
    pub id: String,
    pub ts: Millis,
    pub message: String,
}

/// The end of the history, within one transaction.
pub struct MemoryLog<'db>(pub(super) &'db Connection);

impl MemoryLog<'_> {
    /// Takes files as they now are, with none for one that is gone. If none of them has changed, nothing is added.
    pub fn add(&self, version: &NewVersion, files: impl IntoIterator<Item = (String, Option<Vec<u8>>)>) -> Result<()> {
        let mut number: Option<i64> = None;
        let added: Sql<()> = files.into_iter().try_for_each(|(path, bytes)| {
            let content = bytes.map(|bytes| self.store(&bytes)).transpose()?;
            if content != content_at(self.0, &path, NOW)? {
                number = Some(number.map_or_else(|| self.begin(version), Ok)?);
                let mut insert = self.0.prepare_cached("INSERT INTO memory_changes VALUES (?, ?, ?)")?;
                insert.execute(params![path, number, content])?;
            }
            Ok(())
        });
        added.map_err(explain)
    }

    /// One that changed nothing is not listed, but its id can be used.
    pub fn add_empty(&self, version: &NewVersion) -> Result<()> {
        self.begin(version).map(drop).map_err(explain)
    }

    pub fn has(&self, id: &str) -> Result<bool> {
        let known = self.0.prepare_cached("SELECT 1 FROM memory_versions WHERE id = ?");
        known.and_then(|mut known| known.exists([id])).map_err(explain)
    }

    pub fn mark_adopted(&self, now: Millis) -> Result<()> {
        set_meta(self.0, "memory_adopted", now).map_err(explain)
    }

    fn begin(&self, NewVersion { id, ts, message }: &NewVersion) -> Sql<i64> {
        let sql = "INSERT INTO memory_versions (id, ts, message) VALUES (?, ?, ?)";
        self.0.prepare_cached(sql)?.insert(params![id, ts, message])
    }

    fn store(&self, bytes: &[u8]) -> Sql<i64> {
        let hash = Sha256::digest(bytes).to_vec();
        let mut known = self.0.prepare_cached("SELECT id FROM memory_contents WHERE sha256 = ?")?;
        if let Some(id) = known.query_one([&hash], |row| row.get(0)).optional()? {
            return Ok(id);
        }
        self.0.prepare_cached("INSERT INTO memory_contents (sha256, bytes) VALUES (?, ?)")?.insert(params![hash, bytes])
    }
}

//! Adds versions.

use insula_core::{Millis, Result};
use rusqlite::{Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::read::{NOW, content_at};
use crate::memory_history::{MemoryLog, NewVersion};
use crate::sqlite::error::{Sql, explain};
use crate::sqlite::number::Number;
use crate::sqlite::rows::set_meta;

pub struct Log<'db>(pub &'db Connection, pub Number);

impl MemoryLog for Log<'_> {
    fn add(&self, version: &NewVersion, files: &mut dyn Iterator<Item = (String, Option<Vec<u8>>)>) -> Result<()> {
        self.add_changed(version, files).map_err(explain)
    }

    fn add_empty(&self, version: &NewVersion) -> Result<()> {
        self.begin(version).map(drop).map_err(explain)
    }

    fn has(&self, id: &str) -> Result<bool> {
        let known = self.0.prepare_cached("SELECT 1 FROM memory_versions WHERE id = ? AND conversation = ?");
        known.and_then(|mut known| known.exists(params![id, self.1])).map_err(explain)
    }

    fn mark_adopted(&self, now: Millis) -> Result<()> {
        set_meta(self.0, "memory_adopted", now).map_err(explain)
    }
}

impl Log<'_> {
    fn add_changed(&self, version: &NewVersion, files: impl Iterator<Item = (String, Option<Vec<u8>>)>) -> Sql<()> {
        let mut number: Option<i64> = None;
        for (path, bytes) in files {
            let content = bytes.map(|bytes| self.store(&bytes)).transpose()?;
            if content != content_at(self.0, self.1, &path, NOW)? {
                number = Some(number.map_or_else(|| self.begin(version), Ok)?);
                let mut insert = self.0.prepare_cached("INSERT INTO memory_changes VALUES (?, ?, ?, ?)")?;
                insert.execute(params![path, number, content, self.1])?;
            }
        }
        Ok(())
    }

    fn begin(&self, NewVersion { id, ts, message }: &NewVersion) -> Sql<i64> {
        let sql = "INSERT INTO memory_versions (id, ts, message, conversation) VALUES (?, ?, ?, ?)";
        self.0.prepare_cached(sql)?.insert(params![id, ts, message, self.1])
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

//! How much of each kind of data a bot has.

use rusqlite::Connection;

use super::deleting::{spare, table};
use super::error::Sql;
use super::rows::unsigned;
use crate::bot_store::{DataKind, DataSize};

const KINDS: [DataKind; 7] = [
    DataKind::Events,
    DataKind::Attachments,
    DataKind::Transcript,
    DataKind::ToolLog,
    DataKind::Requests,
    DataKind::Usage,
    DataKind::State,
];

/// The room that the tables whose names begin so take, with their indexes. Reads all their pages.
pub fn bytes_of(db: &Connection, family: &str) -> Sql<u64> {
    let pages = "SELECT coalesce(sum((SELECT pgsize FROM dbstat(?2, 1) WHERE name = known.name)), 0)
                 FROM sqlite_schema AS known WHERE tbl_name LIKE ?1 || '%' AND rootpage > 0";
    db.query_one(pages, [family, "main"], |row| unsigned(row, 0))
}

pub fn all(db: &Connection) -> Sql<Vec<DataSize>> {
    let size = |kind: DataKind| {
        let (table, family) = table(kind);
        let bytes = bytes_of(db, family)?;
        let rows = db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| unsigned(row, 0))?;
        Ok(DataSize { kind, rows, bytes, clearable: spare(kind).is_some() })
    };
    KINDS.into_iter().map(size).collect()
}

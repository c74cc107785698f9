//! How much of each kind of data a bot has, and deleting what is old.

use insula_core::{Millis, Result};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::rows::unsigned;
use crate::{Sql, SqliteStore, search};

/// Rows deleted in one transaction, which pushes have to wait for.
const BATCH: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DataKind {
    Events,
    Attachments,
    Transcript,
    ToolLog,
    Requests,
    Usage,
    State,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DataSize {
    pub kind: DataKind,
    pub rows: u64,
    pub bytes: u64,
    /// Caps stand on the ledger and plugins on their state, so those are not.
    pub clearable: bool,
}

impl DataKind {
    const ALL: [Self; 7] =
        [Self::Events, Self::Attachments, Self::Transcript, Self::ToolLog, Self::Requests, Self::Usage, Self::State];

    /// Its table, and how the names of all its tables and indexes begin.
    fn table(self) -> (&'static str, &'static str) {
        match self {
            Self::Events => ("events", "event"),
            Self::Attachments => ("blobs", "blob"),
            Self::Transcript => ("transcript", "transcript"),
            Self::ToolLog => ("tool_log", "tool_log"),
            Self::Requests => ("requests", "requests"),
            Self::Usage => ("usage", "usage"),
            Self::State => ("state", "state"),
        }
    }

    /// Which old rows can go. Those that the bot still needs never do.
    fn spare(self) -> Option<&'static str> {
        Some(match self {
            Self::Events => "state > 1",
            Self::Attachments => {
                "handle NOT IN (SELECT value ->> 'handle' FROM events, json_each(blobs) WHERE state <= 1
                  UNION SELECT value ->> 'handle' FROM session CROSS JOIN transcript USING (id), json_each(body, '$.record.blobs'))"
            }
            // The last row holds the count that new ids go on from.
            Self::Transcript => "id NOT IN session AND id < (SELECT max(id) FROM transcript)",
            Self::ToolLog | Self::Requests => "true",
            Self::Usage | Self::State => return None,
        })
    }
}

fn delete_some(db: &mut Connection, kind: DataKind, spare: &str, before: Millis) -> Sql<usize> {
    let (transaction, (table, _)) = (db.transaction()?, kind.table());
    let old = format!("SELECT rowid FROM {table} WHERE ts < ? AND {spare} LIMIT {BATCH}");
    let rows: Vec<i64> = transaction.prepare(&old)?.query_map([before], |row| row.get(0))?.collect::<Sql<_>>()?;
    for row in &rows {
        match kind {
            DataKind::Events => search::unindex(&transaction, *row)?,
            DataKind::Attachments => {
                let owners = "DELETE FROM blob_owners WHERE handle = (SELECT handle FROM blobs WHERE rowid = ?)";
                transaction.prepare_cached(owners)?.execute([row])?;
            }
            _ => {}
        }
        transaction.prepare_cached(&format!("DELETE FROM {table} WHERE rowid = ?"))?.execute([row])?;
    }
    transaction.prepare("PRAGMA incremental_vacuum")?.query_map([], |_| Ok(()))?.collect::<Sql<()>>()?;
    transaction.commit().map(|()| rows.len())
}

impl SqliteStore {
    /// Reads every page of the database.
    pub async fn sizes(&self) -> Result<Vec<DataSize>> {
        let size = |db: &Connection, kind: DataKind| {
            let (table, family) = kind.table();
            let pages = "SELECT coalesce(sum((SELECT pgsize FROM dbstat(?2, 1) WHERE name = known.name)), 0)
                         FROM sqlite_schema AS known WHERE tbl_name LIKE ?1 || '%' AND rootpage > 0";
            let bytes = db.query_one(pages, [family, "main"], |row| unsigned(row, 0))?;
            let rows = db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| unsigned(row, 0))?;
            Ok(DataSize { kind, rows, bytes, clearable: kind.spare().is_some() })
        };
        self.on_reader(move |db| DataKind::ALL.into_iter().map(|kind| size(db, kind)).collect()).await
    }

    /// Returns how many rows went. Waiting events, the session and their attachments stay.
    pub async fn delete_before(&self, kind: DataKind, before: Millis) -> Result<u64> {
        let kept = || insula_core::Error::invalid("caps stand on the ledger and plugins on their state, so those stay");
        let (spare, mut deleted) = (kind.spare().ok_or_else(kept)?, 0);
        loop {
            let some = self.on_writer(move |db| delete_some(db, kind, spare, before)).await?;
            deleted += some as u64;
            if some < BATCH {
                return Ok(deleted);
            }
        }
    }
}
